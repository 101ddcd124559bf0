//! Orders that stand for rows of a shop's own table. The shop says whether one is paid, and Unstuck only
//! says where Stripe disagrees.

mod actions;
pub mod traces;

use std::collections::HashMap;

use super::order::Order;
use super::plan::{self, Plans};
use super::review::keepers;
use super::table;
use super::transition::{Effects, Funds, Input, transition};
use crate::Result;
use crate::item::{Instruction, Verb};
use crate::mirror::{Change, Mirror, item_id};
use crate::payments::ledger::{DAY, Ledger};
use crate::payments::{self, Charge};
use crate::store::{Db, Tx, sql};
use crate::time::Timestamp;

const OWN: &str = "source = $1 AND external_id IS NOT NULL";

fn item_ids<'a>(source: &'a str, ids: &'a [String]) -> impl Iterator<Item = String> + 'a {
    ids.iter().map(move |id| item_id(source, id))
}

pub async fn lock(tx: &mut Tx, source: &str, ids: &[String]) -> Result<()> {
    Ledger::lock(tx).await?;
    table::lock(tx, item_ids(source, ids).collect::<Vec<_>>()).await.map(drop)
}

pub async fn load(db: &mut Db, source: &str, ids: &[String]) -> Result<Vec<Mirror>> {
    let with_email = |order: Order| {
        let mut mirror = order.progress.mirror?;
        mirror.row.email = order.email;
        Some(*mirror)
    };
    Ok(table::by_id(db, item_ids(source, ids).collect::<Vec<_>>())
        .await?
        .into_iter()
        .filter_map(with_email)
        .collect())
}

/// Those that may change at any moment, and when each was placed. An old or abandoned cart is not among
/// them until a payment revives it.
pub async fn unfinished(db: &mut Db, source: &str) -> Result<Vec<(String, Timestamp)>> {
    let those = |condition| {
        format!("SELECT external_id, created_at FROM unstuck_orders WHERE source = $1 AND {condition}")
    };
    let ways = [
        "state IN ('stuck', 'compensating', 'undo_stuck')",
        "state = 'open' AND created_at > @now - $2",
        "state = 'open' AND review_at > @now",
        "id IN (SELECT order_id FROM unstuck_findings WHERE state = 'open')",
    ];
    sql(ways.map(those).join(" UNION ")).bind(source).bind(DAY).all(db).await
}

pub async fn placed_since(db: &mut Db, source: &str, start: Timestamp) -> Result<Vec<String>> {
    let placed = sql(format!("SELECT external_id FROM unstuck_orders WHERE {OWN} AND created_at >= $2"));
    placed.bind(source).bind(start).values(db).await
}

/// Returns the ids that could not be saved, because a local order has taken their place.
pub async fn save(tx: &mut Tx, source: &str, changes: &[Change]) -> Result<Vec<String>> {
    let rows = || changes.iter().map(|change| &change.after.row);
    let ids = || rows().map(|row| item_id(source, &row.id)).collect::<Vec<_>>();
    sql("INSERT INTO unstuck_orders (id, source, external_id, flow, customer_email, amount, currency, payment_id, created_at, due_at)
         SELECT id, $1, external_id, $2, email, amount, currency, payment_id, created_at, NULL FROM @batch WHERE true
         ON CONFLICT (id) DO UPDATE SET customer_email = excluded.customer_email, amount = excluded.amount,
           currency = excluded.currency, payment_id = excluded.payment_id, created_at = excluded.created_at
         WHERE unstuck_orders.source = $1")
    .bind(source)
    .bind(plan::flow_of_source(source))
    .texts("id", ids())
    .texts("external_id", rows().map(|row| row.id.clone()))
    .texts("email", rows().map(|row| row.email.clone()))
    .ints("amount", rows().map(|row| row.amount))
    .texts("currency", rows().map(|row| row.currency.clone()))
    .texts("payment_id", rows().map(|row| row.payment_id.clone()))
    .ints("created_at", changes.iter().map(|change| change.after.created_at().0))
    .execute(tx)
    .await?;
    let mirrors: HashMap<_, _> = ids().into_iter().zip(changes.iter().map(|change| &change.after)).collect();
    let (mut own, local): (Vec<_>, Vec<_>) =
        table::lock(tx, ids()).await?.into_iter().partition(|order| order.source == source);
    let (plans, now, mut effects) = (Plans::load(tx).await?, tx.now().await?, Effects::default());
    for order in &mut own {
        transition(order, plans.of(&order.flow), Input::Mirror(mirrors[&order.id]), now, &mut effects);
    }
    table::save(tx, &own.iter().collect::<Vec<_>>(), effects).await?;
    Ok(local.iter().map(|order| mirrors[&order.id].row.id.clone()).collect())
}

/// One with a refund or a person's check under way stays until that has ended.
pub async fn remove(tx: &mut Tx, source: &str, ids: &[String]) -> Result<()> {
    let mut orders = table::lock(tx, item_ids(source, ids).collect::<Vec<_>>()).await?;
    orders.retain(|order| {
        order.source == source && !order.state.is_undoing() && order.progress.check.command_id.is_none()
    });
    for statement in [
        "DELETE FROM unstuck_orders WHERE id @in(id)",
        "DELETE FROM unstuck_payment_traces WHERE payment_id IN (SELECT id FROM unstuck_payments WHERE order_id @in(id))",
        "UPDATE unstuck_payments SET review_at = @now WHERE order_id @in(id)",
        "UPDATE unstuck_findings SET state = 'resolved', version = version + 1, closed_at = @now
         WHERE order_id @in(id) AND payment_id IS NULL AND state = 'open'",
    ] {
        sql(statement).texts("id", orders.iter().map(|order| order.id.clone())).execute(tx).await?;
    }
    Ok(())
}

/// The charge that pays for an order, or why its money no longer allows telling the shop this.
pub async fn payment_for(
    db: &mut Db,
    source: &str,
    id: &str,
    verb: Verb,
) -> Result<Result<Option<Charge>, String>> {
    let Some(order) = table::find(db, &item_id(source, id)).await? else {
        return Ok(Err("The order is no longer mirrored.".into()));
    };
    let payments = payments::table::by(db, "order_id", [order.id.clone()]).await?;
    let payments: Vec<_> = payments.iter().collect();
    let objection = match verb {
        Verb::Reconcile if !Funds::of(&order, &payments).covers() => {
            Some("Stripe no longer has its money.".into())
        }
        Verb::Fail => order.why_not_fail(),
        _ => None,
    };
    Ok(objection
        .map_or_else(|| Ok(keepers(&order, &payments).first().map(|keeper| keeper.charge.clone())), Err))
}

/// Goes on with a compensation to which the shop has agreed.
pub async fn refund(tx: &mut Tx, source: &str, id: &str, instruction: &Instruction<'_>) -> Result<()> {
    let (plans, now, mut effects) = (Plans::load(tx).await?, tx.now().await?, Effects::default());
    let mut orders = table::lock(tx, [item_id(source, id)]).await?;
    for order in &mut orders {
        transition(order, plans.of(&order.flow), Input::CancelledInShop(instruction), now, &mut effects);
    }
    table::save(tx, &orders.iter().collect::<Vec<_>>(), effects).await
}
