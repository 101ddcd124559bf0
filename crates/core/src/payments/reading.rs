//! Reads charges from the provider and records them. Every way of learning about a charge ends here.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::time::Duration;

use super::provider::Checkout;
use super::{Charge, Clue, Link, Payment, Snag, events, refund, table};
use crate::Result;
use crate::erased::{self, Mark};
use crate::item::{Kind, Outcome, outcome};
use crate::store::{Tx, sql};
use crate::time::Timestamp;

const REREADS_IN_A_ROUND: i64 = 20;

/// Reads a charge, or the charges of an intent or a session, and records them. Returns their ids.
pub async fn refresh(link: &Link, reference: &str) -> Result<Vec<String>, Snag> {
    let read_at = link.now().await?;
    let charges = link.provider().await?.read(reference).await?;
    take_in(link, charges, read_at, Some(reference)).await
}

/// Records the charges that the provider's search finds and that were not known. Returns all their ids.
pub async fn discover(link: &Link, clue: &Clue) -> Result<Vec<String>, Snag> {
    let read_at = link.now().await?;
    let mut charges = link.provider().await?.search(clue).await?;
    let ids: Vec<_> = charges.iter().map(|charge| charge.id.clone()).collect();
    let known = table::by_id(&mut link.worker.store.read().await?, ids.clone()).await?;
    // Search may answer from a lagging index, which must not overwrite a direct read.
    charges.retain(|charge| !known.contains_key(&charge.id));
    take_in(link, charges, read_at, None).await?;
    Ok(ids)
}

/// Works through the queue of rereads, people's first.
pub async fn pass(link: &Link) -> Result<Duration, Snag> {
    let (ledger, now) = link.ledger().await?;
    // A listing, which a long feed leads to, reads a hundred charges at a time and empties the queue.
    let all = ledger.budget.allows_reading(now) && ledger.listing.is_none() && ledger.feed_pass.is_none();
    Ok(if drain(link, all).await? { Duration::from_secs(2) } else { Duration::ZERO })
}

/// One round of rereads. True if that was all that the queue held when it began.
pub(super) async fn drain(link: &Link, all: bool) -> Result<bool, Snag> {
    let _turn = link.turn.lock().await;
    let next = format!(
        "SELECT reference FROM unstuck_rereads WHERE command_id IS NOT NULL OR {all}
         ORDER BY command_id IS NULL, asked_at, reference LIMIT $1"
    );
    let queued: Vec<String> =
        sql(next).bind(REREADS_IN_A_ROUND).values(&mut link.worker.store.read().await?).await?;
    for reference in &queued {
        let waiting = sql("SELECT reference FROM unstuck_rereads WHERE reference = $1").bind(reference);
        if waiting.optional_value::<String>(&mut link.worker.store.read().await?).await?.is_none() {
            continue;
        }
        if let Err(failure) = Snag::split(refresh(link, reference).await)? {
            put_off(link, reference, failure.cause()).await?;
            return Err(failure.into());
        }
    }
    Ok((queued.len() as i64) < REREADS_IN_A_ROUND)
}

/// Sends a read to the back of the queue. Nobody is kept waiting through an outage, so their commands fail.
async fn put_off(link: &Link, reference: &str, cause: &str) -> Result<()> {
    let (mut tx, _) = link.write().await?;
    sql("UPDATE unstuck_rereads SET asked_at = @now WHERE reference = $1")
        .bind(reference)
        .execute(&mut tx)
        .await?;
    let waiting = sql("SELECT command_id FROM unstuck_rereads WHERE command_id IS NOT NULL");
    for command_id in waiting.values::<i64>(&mut tx).await? {
        outcome::append(&mut tx, command_id, &Outcome::failed(format!("Stripe could not be read: {cause}.")))
            .await?;
    }
    sql("UPDATE unstuck_rereads SET command_id = NULL WHERE command_id IS NOT NULL").execute(&mut tx).await?;
    tx.commit().await
}

pub(super) async fn take_in(
    link: &Link,
    charges: Vec<Charge>,
    read_at: Timestamp,
    asked_for: Option<&str>,
) -> Result<Vec<String>, Snag> {
    let ids = charges.iter().map(|charge| charge.id.clone()).collect();
    let checkouts = unknown_checkouts(link, &charges).await?;
    let (mut tx, now) = link.write().await?;
    events::save_checkouts(&mut tx, checkouts).await?;
    record(link, &mut tx, charges, read_at, now).await?;
    settle_rereads(&mut tx, asked_for.map(str::to_owned), read_at).await?;
    tx.commit().await?;
    Ok(ids)
}

/// Asks for the session behind each intent that has not been seen before.
async fn unknown_checkouts(link: &Link, charges: &[Charge]) -> Result<Vec<Checkout>, Snag> {
    let mut intents: HashSet<_> = charges.iter().filter_map(|charge| charge.intent.clone()).collect();
    let seen = sql("SELECT intent FROM unstuck_checkouts WHERE intent @in(intent)
                    UNION SELECT intent_id FROM unstuck_payments WHERE intent_id @in(intent)");
    let seen =
        seen.texts("intent", intents.clone()).values::<String>(&mut link.worker.store.read().await?).await?;
    intents.retain(|intent| !seen.contains(intent));
    let mut checkouts = Vec::new();
    for intent in &intents {
        checkouts.extend(link.provider().await?.checkout_of(intent).await?);
    }
    Ok(checkouts)
}

/// `read_at` is when the request began. A slow answer never overwrites that of a later request.
pub(super) async fn record(
    link: &Link,
    tx: &mut Tx,
    charges: Vec<Charge>,
    read_at: Timestamp,
    now: Timestamp,
) -> Result<()> {
    let charges: BTreeMap<_, _> = charges.into_iter().map(|charge| (charge.id.clone(), charge)).collect();
    if charges.is_empty() {
        return Ok(());
    }
    let intents = charges.values().filter_map(|charge| charge.intent.clone());
    let checkouts = sql("SELECT * FROM unstuck_checkouts WHERE intent @in(intent)").texts("intent", intents);
    let checkouts: HashMap<_, _> =
        checkouts.all::<Checkout>(tx).await?.into_iter().map(|each| (each.intent.clone(), each)).collect();
    let mut known = table::by_id(tx, charges.keys().cloned()).await?;
    let (mut payments, mut changed) = (Vec::new(), Vec::new());
    let marks = |charge: &Charge| {
        let marks = charge
            .email
            .as_deref()
            .map(Mark::of_address)
            .into_iter()
            .chain([Mark::of_item(Kind::Payment, &charge.id)]);
        (marks.collect(), charge.created)
    };
    let erased = erased::which(tx, &charges.values().map(marks).collect::<Vec<_>>()).await?;
    for ((id, mut charge), is_erased) in charges.into_iter().zip(erased) {
        if let Some(checkout) = charge.intent.as_ref().and_then(|intent| checkouts.get(intent)) {
            (charge.session, charge.client_ref) =
                (Some(checkout.session.clone()), checkout.client_ref.clone());
            charge.order_ref = charge.order_ref.or(checkout.order_ref.clone());
        }
        if is_erased {
            charge.forget_payer();
        }
        let payment = match known.remove(&id) {
            // A stored time in the future means that the clock was set back, not that the answer is old.
            Some(payment) if payment.read_at > read_at && payment.read_at <= now => continue,
            Some(mut payment) => {
                let version = payment.version;
                payment.version += i64::from(payment.charge != charge);
                (payment.charge, payment.read_at) = (charge, read_at);
                if let Some((command_id, outcome)) = refund::observe(&mut payment, now) {
                    outcome::append(tx, command_id, &outcome).await?;
                }
                changed.extend((payment.version != version).then_some(id));
                payment
            }
            None => {
                changed.push(id);
                Payment::new(charge, read_at)
            }
        };
        payments.push(payment);
    }
    table::save(tx, &payments.iter().collect::<Vec<_>>()).await?;
    if !changed.is_empty() {
        (link.review)(tx, changed).await?;
    }
    settle_rereads(tx, payments.iter().map(|payment| payment.id().to_owned()), read_at).await
}

/// Drops the rereads that were asked for before `read_at`, and answers the commands behind them.
async fn settle_rereads(
    tx: &mut Tx,
    references: impl IntoIterator<Item = String>,
    read_at: Timestamp,
) -> Result<()> {
    let settling = sql(
        "DELETE FROM unstuck_rereads WHERE reference @in(reference) AND (asked_at <= $1 OR asked_at > @now)
         RETURNING reference, command_id",
    );
    for (id, command_id) in
        settling.bind(read_at).texts("reference", references).all::<(String, Option<i64>)>(tx).await?
    {
        let Some(command_id) = command_id else { continue };
        let outcome = match table::find(tx, &id).await?.filter(|payment| payment.read_at >= read_at) {
            Some(payment) => Outcome::done(format!(
                "Read again from Stripe. It is {}.",
                payment.state().as_str().replace('_', " ")
            )),
            None => Outcome::failed("Stripe has no such payment."),
        };
        outcome::append(tx, command_id, &outcome).await?;
    }
    Ok(())
}
