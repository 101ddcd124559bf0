use super::describe::to_fail;
use super::{Delivery, MessageFacts};
use crate::Result;
use crate::item::{Instruction, Item, Outcome, Verb};
use crate::outbox::queue::{self, Entry, GIVE_UP};
use crate::outbox::{DESTINATION, router};
use crate::store::{Tx, sql};
use crate::worker::claim;
use crate::worker::lanes::{self, LANES};

/// Keeps out the router, other commands, and the relays of the message's lanes.
pub(super) async fn lock(tx: &mut Tx, id: &str) -> Result<()> {
    queue::lock_routing(tx).await?;
    let deliveries = sql("SELECT destination, key_hash FROM unstuck_deliveries
                          WHERE message_id = (SELECT id FROM unstuck_outbox WHERE public_id = $1)");
    let deliveries: Vec<(String, i64)> = deliveries.bind(id.trim()).all(tx).await?;
    claim::lock(
        tx,
        deliveries.iter().map(|(destination, key)| lanes::resource(DESTINATION, destination, key % LANES)),
    )
    .await?;
    Ok(())
}

pub(super) async fn apply(
    tx: &mut Tx,
    message: &Item<MessageFacts>,
    instruction: &Instruction<'_>,
) -> Result<Outcome> {
    let facts = &message.facts;
    sql("UPDATE unstuck_outbox SET version = version + 1 WHERE id = $1").bind(facts.row).execute(tx).await?;
    if instruction.verb == Verb::Fail { fail(tx, facts).await } else { retry(tx, facts).await }
}

const ONE_DELIVERY: &str = "message_id = $1 AND destination = $2";

async fn fail(tx: &mut Tx, MessageFacts { row, topic, deliveries, .. }: &MessageFacts) -> Result<Outcome> {
    if deliveries.is_empty() {
        sql("DELETE FROM unstuck_arrivals WHERE message_id = $1").bind(*row).execute(tx).await?;
        sql("INSERT INTO unstuck_unrouted (message_id, topic, state) VALUES ($1, $2, 'failed')
             ON CONFLICT (message_id) DO UPDATE SET state = 'failed'")
        .bind(*row)
        .bind(topic)
        .execute(tx)
        .await?;
    }
    let chosen = to_fail(deliveries);
    for Delivery { destination, key_hash, .. } in deliveries.iter().filter(|delivery| chosen(delivery)) {
        sql(format!("UPDATE unstuck_deliveries SET {GIVE_UP} WHERE {ONE_DELIVERY}"))
            .bind(*row)
            .bind(destination)
            .execute(tx)
            .await?;
        queue::promote(tx, [*key_hash]).await?;
        queue::revise(tx, destination, 1).await?;
    }
    Ok(Outcome::done("Given up on. It stays in the outbox as failed."))
}

async fn retry(tx: &mut Tx, MessageFacts { row, deliveries, .. }: &MessageFacts) -> Result<Outcome> {
    if deliveries.iter().any(Delivery::is_troubled) {
        for Delivery { destination, .. } in deliveries.iter().filter(|delivery| delivery.is_troubled()) {
            let due_now = "state = 'retrying', next_attempt_at = @now, failing_since = NULL";
            sql(format!("UPDATE unstuck_deliveries SET {due_now} WHERE {ONE_DELIVERY}"))
                .bind(*row)
                .bind(destination)
                .execute(tx)
                .await?;
            queue::revise(tx, destination, 0).await?;
        }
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
