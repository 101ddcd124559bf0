//! A payment that matches no mirrored order may belong to one outside a source's window or filter. So
//! each source is asked, and the payment lacks an order only once all of them have said no.

use std::collections::HashSet;
use std::time::Duration;

use crate::Result;
pub use crate::orders::review::may_mean;
use crate::payments::ledger::Ledger;
use crate::payments::{self, Charge, REVIEW_TOPIC};
use crate::store::{Db, Tx, sql};

/// A shop often writes its order a moment after the payment.
const USUALLY_MATCHED_WITHIN: Duration = Duration::from_secs(300);

/// Of the payment `p`, as `record` writes them.
const CLUES: &str = "coalesce(p.order_ref, p.client_ref, '') || coalesce(p.session_id, '')";

/// A condition on a payment `p` with no order: some source has its order, or has yet to answer.
pub(in crate::orders) fn may_be_elsewhere() -> String {
    format!(
        "EXISTS (SELECT 1 FROM unstuck_sources s WHERE s.kind = 'orders' AND NOT {})",
        answered("s.name", "t.found = 0")
    )
}

fn answered(source: &str, how: &str) -> String {
    format!(
        "EXISTS (SELECT 1 FROM unstuck_payment_traces t
           WHERE t.payment_id = p.id AND t.source = {source} AND t.clues = {CLUES} AND {how})"
    )
}

fn unasked(source: &str) -> String {
    format!("p.matched = 0 AND NOT {}", answered(source, "true"))
}

pub(in crate::orders) async fn shops(db: &mut Db) -> Result<i64> {
    sql("SELECT count(*) FROM unstuck_sources WHERE kind = 'orders'").value(db).await
}

pub(in crate::orders) async fn elsewhere(db: &mut Db, ids: Vec<String>) -> Result<HashSet<String>> {
    if ids.is_empty() {
        return Ok(HashSet::new());
    }
    let among =
        sql(format!("SELECT id FROM unstuck_payments p WHERE id @in(payment) AND {}", may_be_elsewhere()));
    Ok(among.texts("payment", ids).values(db).await?.into_iter().collect())
}

/// Until they are traced, it is not known whether payments match their orders at all.
pub(in crate::orders) async fn any_overdue(db: &mut Db) -> Result<bool> {
    let overdue = format!(
        "SELECT p.id FROM unstuck_sources s CROSS JOIN unstuck_payments p
         WHERE s.kind = 'orders' AND s.trace_error IS NULL AND p.created_at < @now - $1 AND {} LIMIT 1",
        unasked("s.name")
    );
    Ok(sql(overdue).bind(USUALLY_MATCHED_WITHIN).optional_value::<String>(db).await?.is_some())
}

/// The charges that this source has not been asked about.
pub async fn due(db: &mut Db, source: &str, most: usize) -> Result<Vec<Charge>> {
    let due = sql(format!(
        "SELECT id FROM unstuck_payments p WHERE {} ORDER BY created_at DESC LIMIT $2",
        unasked("$1")
    ));
    let ids = due.bind(source).bind(most as i64).values(db).await?;
    charges(db, ids).await
}

/// The charges that are reported as having no order, which a shop may have written since.
pub async fn reported(db: &mut Db, most: usize) -> Result<Vec<Charge>> {
    let open = sql("SELECT payment_id FROM unstuck_findings WHERE kind = 'no_order' AND state = 'open'
                    ORDER BY id DESC LIMIT $1");
    let ids = open.bind(most as i64).values(db).await?;
    charges(db, ids).await
}

async fn charges(db: &mut Db, ids: Vec<String>) -> Result<Vec<Charge>> {
    if ids.is_empty() {
        return Ok(Vec::new());
    }
    Ok(payments::table::by_id(db, ids).await?.into_values().map(|payment| payment.charge).collect())
}

/// Each answer is a charge, and whether the source has its order.
pub async fn record(tx: &mut Tx, source: &str, answers: &[(&Charge, bool)]) -> Result<()> {
    let ids = || answers.iter().map(|(charge, _)| charge.id.clone());
    let clues = |charge: &Charge| {
        [charge.order_ref.as_ref().or(charge.client_ref.as_ref()), charge.session.as_ref()]
            .into_iter()
            .flatten()
            .cloned()
            .collect::<String>()
    };
    Ledger::lock(tx).await?;
    sql("INSERT INTO unstuck_payment_traces (payment_id, source, clues, found) SELECT id, $1, clues, found FROM @batch WHERE true
         ON CONFLICT (payment_id, source) DO UPDATE SET clues = excluded.clues, found = excluded.found")
    .bind(source)
    .texts("id", ids())
    .texts("clues", answers.iter().map(|(charge, _)| clues(charge)))
    .ints("found", answers.iter().map(|(_, found)| i64::from(*found)))
    .execute(tx)
    .await?;
    sql("UPDATE unstuck_payments SET review_at = @now WHERE id @in(id)")
        .texts("id", ids())
        .execute(tx)
        .await?;
    tx.wake(REVIEW_TOPIC).await
}

/// A changed mapping may find what the last one did not.
pub async fn ask_again(tx: &mut Tx, source: &str) -> Result<()> {
    sql("DELETE FROM unstuck_payment_traces WHERE source = $1 AND found = 0")
        .bind(source)
        .execute(tx)
        .await
        .map(drop)
}

pub async fn forget(tx: &mut Tx, source: &str) -> Result<()> {
    Ledger::lock(tx).await?;
    sql("DELETE FROM unstuck_payment_traces WHERE source = $1").bind(source).execute(tx).await?;
    sql("UPDATE unstuck_payments SET review_at = @now WHERE matched = 0").execute(tx).await.map(drop)
}
