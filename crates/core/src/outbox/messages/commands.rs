use std::collections::{BTreeMap, BTreeSet};

use super::describe::to_fail;
use super::{Delivery, MessageFacts};
use crate::item::{Instruction, Item, ListQuery, Outcome, Verb};
use crate::outbox::queue::{self, Entry, GIVE_UP};
use crate::outbox::{DESTINATION, MessageState, mirrored, router};
use crate::store::{Tx, sql};
use crate::worker::claim;
use crate::worker::lanes::{self, LANES};
use crate::{Result, mirror};

/// Keeps out the router, other commands, and the relays of the messages' lanes.
pub(super) async fn lock(tx: &mut Tx, rows: &[i64]) -> Result<()> {
    queue::lock_routing(tx).await?;
    let used = sql(format!(
        "SELECT DISTINCT destination, key_hash % {LANES} FROM unstuck_deliveries WHERE message_id @in(id)"
    ));
    let used: Vec<(String, i64)> = used.ints("id", rows.iter().copied()).all(tx).await?;
    claim::lock(tx, used.iter().map(|(destination, lane)| lanes::resource(DESTINATION, destination, *lane)))
        .await
        .map(drop)
}

impl MessageFacts {
    pub(super) fn troubled(&self) -> impl Iterator<Item = &Delivery> {
        self.deliveries.iter().filter(|delivery| delivery.is_troubled())
    }

    pub(super) fn to_fail(&self) -> impl Iterator<Item = &Delivery> {
        let chosen = to_fail(&self.deliveries);
        self.deliveries.iter().filter(move |delivery| chosen(delivery))
    }
}

/// A command is for a whole message. Meant for one destination, it must not lose or revive it at another.
pub(super) fn outside_of(message: &MessageFacts, query: &ListQuery, verb: Verb) -> Option<&'static str> {
    let is_other = |delivery: &Delivery| {
        query.place.as_ref().is_some_and(|place| *place != delivery.destination)
            || query.state().ok().flatten().is_some_and(|state: MessageState| state != delivery.state)
            || query
                .cause
                .as_deref()
                .is_some_and(|cause| cause != delivery.cause.as_deref().unwrap_or_default())
    };
    let strays = match verb {
        Verb::Fail => message.to_fail().any(is_other),
        _ if message.troubled().next().is_some() => message.troubled().all(is_other),
        _ => message.deliveries.iter().filter(|delivery| delivery.can_be_revived()).any(is_other),
    };
    strays.then_some(
        "The command would reach a destination outside this selection. Send it to this message alone.",
    )
}

pub(super) async fn give_up(tx: &mut Tx, deliveries: Vec<&Delivery>) -> Result<()> {
    change(tx, &deliveries, GIVE_UP).await?;
    queue::promote(tx, deliveries.iter().map(|delivery| delivery.key_hash).collect::<BTreeSet<_>>()).await?;
    for (destination, count) in by_destination(&deliveries) {
        queue::revise(tx, destination, count).await?;
    }
    Ok(())
}

pub(super) async fn make_due(tx: &mut Tx, deliveries: Vec<&Delivery>) -> Result<()> {
    change(tx, &deliveries, "state = 'retrying', next_attempt_at = @now, failing_since = NULL").await?;
    for destination in by_destination(&deliveries).into_keys() {
        queue::revise(tx, destination, 0).await?;
    }
    Ok(())
}

async fn change(tx: &mut Tx, deliveries: &[&Delivery], assignments: &str) -> Result<()> {
    let changing = sql(format!("UPDATE unstuck_deliveries SET {assignments} WHERE position @in(position)"));
    changing.ints("position", deliveries.iter().map(|delivery| delivery.position)).execute(tx).await.map(drop)
}

fn by_destination<'a>(deliveries: &[&'a Delivery]) -> BTreeMap<&'a str, i64> {
    let mut counts = BTreeMap::new();
    for delivery in deliveries {
        *counts.entry(&*delivery.destination).or_default() += 1;
    }
    counts
}

pub(super) async fn apply(
    tx: &mut Tx,
    message: &Item<MessageFacts>,
    instruction: &Instruction<'_>,
) -> Result<Outcome> {
    let facts = &message.facts;
    if let Some(origin) = &facts.origin {
        let change =
            mirror::write_back(tx, &message.source, &origin.mirror, instruction.verb, instruction.command_id)
                .await?;
        mirrored::save(tx, &message.source, &[change]).await?;
        return Ok(mirror::accepted(&message.source));
    }
    sql("UPDATE unstuck_outbox SET version = version + 1 WHERE id = $1").bind(facts.row).execute(tx).await?;
    if instruction.verb == Verb::Fail { fail(tx, facts).await } else { retry(tx, facts).await }
}

const ONE_DELIVERY: &str = "message_id = $1 AND destination = $2";

async fn fail(tx: &mut Tx, message: &MessageFacts) -> Result<Outcome> {
    let MessageFacts { row, topic, deliveries, .. } = message;
    if deliveries.is_empty() {
        sql("DELETE FROM unstuck_arrivals WHERE message_id = $1").bind(*row).execute(tx).await?;
        sql("INSERT INTO unstuck_unrouted (message_id, topic, state) VALUES ($1, $2, 'failed')
             ON CONFLICT (message_id) DO UPDATE SET state = 'failed'")
        .bind(*row)
        .bind(topic)
        .execute(tx)
        .await?;
    }
    give_up(tx, message.to_fail().collect()).await?;
    Ok(Outcome::done("Given up on. It stays in the outbox as failed."))
}

async fn retry(tx: &mut Tx, message: &MessageFacts) -> Result<Outcome> {
    let MessageFacts { row, deliveries, .. } = message;
    if deliveries.iter().any(Delivery::is_troubled) {
        make_due(tx, message.troubled().collect()).await?;
        return Ok(Outcome::done("Queued for delivery now."));
    }
    if deliveries.is_empty() {
        router::arrive_again(tx, &[*row]).await?;
    }
    // A revived delivery joins the back of the queue, so that it cannot jump a key that is held now.
    for Delivery { destination, key_hash, attempts, .. } in
        deliveries.iter().filter(|delivery| delivery.can_be_revived())
    {
        let removal = sql(format!("DELETE FROM unstuck_deliveries WHERE {ONE_DELIVERY} RETURNING size"));
        let size = removal.bind(*row).bind(destination).value(tx).await?;
        queue::append(tx, destination, &[Entry { message_id: *row, key_hash: *key_hash, size }]).await?;
        let counting_on = sql(format!("UPDATE unstuck_deliveries SET attempts = $3 WHERE {ONE_DELIVERY}"));
        counting_on.bind(*row).bind(destination).bind(*attempts).execute(tx).await?;
    }
    Ok(Outcome::done(
        "Queued again. It arrives out of order: later messages with its key may be there already.",
    ))
}
