//! Writes a batch of results in one transaction, fenced by the lanes.

use super::buffer::{FailedAttempt, Health, Results};
use crate::config::Destination;
use crate::outbox::queue;
use crate::outbox::state::{MessageState, after_failure};
use crate::store::{Tx, sql};
use crate::time::Timestamp;
use crate::worker::Worker;
use crate::worker::lanes::Lanes;
use crate::{Result, cause};

const FAILURES_KEPT: i64 = 20;

pub(super) async fn record(
    worker: &Worker,
    destination: &Destination,
    lanes: &Lanes,
    results: &Results,
) -> Result<()> {
    let mut tx = worker.store.write_queue().await?;
    lanes.hold(&mut tx).await?;
    let sent = if results.sent.is_empty() { 0 } else { record_sent(&mut tx, &results.sent).await? };
    if !results.failed.is_empty() {
        record_failures(&mut tx, destination, &results.failed, worker.lease.resumed_at()).await?;
    }
    if !results.parked_keys.is_empty() {
        sql("UPDATE unstuck_deliveries SET state = 'held', parked_position = position
             WHERE position @in(position) AND state = 'pending'")
        .ints("position", results.parked.iter().copied())
        .execute(&mut tx)
        .await?;
        queue::promote(&mut tx, results.parked_keys.iter().copied()).await?;
    }
    if let Some(health) = &results.health {
        record_health(&mut tx, &destination.name, health).await?;
    }
    if sent > 0 {
        let counting =
            sql("UPDATE unstuck_destinations SET sent = sent + $2, backlog = backlog - $2 WHERE name = $1");
        counting.bind(&*destination.name).bind(sent).execute(&mut tx).await?;
    }
    tx.commit().await
}

/// A delivery that a person failed while it was on the wire stays failed: that attempt is superseded.
async fn record_sent(tx: &mut Tx, positions: &[i64]) -> Result<i64> {
    let on_sent = |statement: &str| {
        sql(format!("{statement} unstuck_deliveries WHERE position @in(position) AND state <> 'failed'"))
            .ints("position", positions.iter().copied())
    };
    on_sent("INSERT INTO unstuck_receipts (message_id, destination, sent_at, attempts) SELECT message_id, destination, @now, attempts + 1 FROM")
        .execute(tx)
        .await?;
    Ok(on_sent("DELETE FROM").execute(tx).await? as i64)
}

async fn record_failures(
    tx: &mut Tx,
    destination: &Destination,
    failures: &[FailedAttempt],
    resumed_at: Timestamp,
) -> Result<()> {
    let clocks = sql(
        "SELECT @now, downtime + coalesce(@now - down_since, 0) FROM unstuck_destinations WHERE name = $1",
    );
    let (now, downtime): (Timestamp, i64) = clocks.bind(&*destination.name).one(tx).await?;
    let since = |failure: &FailedAttempt| {
        failure.failing_since.unwrap_or(now.0 - downtime).max(resumed_at.0 - downtime)
    };
    let next_attempts: Vec<_> = failures
        .iter()
        .map(|failure| {
            let FailedAttempt { attempt, rejection, destination_down, .. } = failure;
            let since = Timestamp(since(failure) + downtime);
            after_failure(&destination.retry, rejection, *attempt, since, *destination_down, now)
        })
        .collect();
    let state = |next: &Option<_>| if next.is_some() { MessageState::Retrying } else { MessageState::Stuck };
    sql("UPDATE unstuck_deliveries SET state = batch.new_state, parked_position = position, next_attempt_at = batch.next,
           attempts = batch.attempt, failing_since = batch.since, last_error = batch.error, cause = batch.normal
         FROM @batch WHERE position = batch.failed AND state <> 'failed'")
    .ints("failed", failures.iter().map(|failure| failure.position))
    .ints("attempt", failures.iter().map(|failure| failure.attempt))
    .ints("since", failures.iter().map(since))
    .ints("next", next_attempts.iter().map(|next| next.map(|next| next.0)))
    .texts("new_state", next_attempts.iter().map(|next| state(next).to_string()))
    .texts("error", failures.iter().map(|failure| failure.rejection.error.clone()))
    .texts("normal", failures.iter().map(|failure| cause::normalise(&failure.rejection.error)))
    .execute(tx)
    .await?;
    sql("INSERT INTO unstuck_delivery_failures (message_id, destination, slot, attempt, error, at)
         SELECT message_id, destination, attempts % $1, attempts, last_error, @now FROM unstuck_deliveries
         WHERE position @in(position) AND state <> 'failed'
         ON CONFLICT (message_id, destination, slot) DO UPDATE SET attempt = excluded.attempt, error = excluded.error, at = excluded.at")
    .bind(FAILURES_KEPT)
    .ints("position", failures.iter().map(|failure| failure.position))
    .execute(tx)
    .await
    .map(drop)
}

async fn record_health(tx: &mut Tx, destination: &str, health: &Health) -> Result<()> {
    let change = match health {
        Health::Up => sql("UPDATE unstuck_destinations SET downtime = downtime + coalesce(@now - down_since, 0),
               down_since = NULL, unreachable = 0, last_error = NULL WHERE name = $1")
        .bind(destination),
        Health::Down { error, unreachable } => {
            sql("UPDATE unstuck_destinations SET down_since = coalesce(down_since, @now), last_error = $2, unreachable = $3 WHERE name = $1")
                .bind(destination)
                .bind(error)
                .bind(*unreachable)
        }
        Health::Retired(error) => sql("UPDATE unstuck_destinations SET down_since = coalesce(down_since, @now), last_error = $2,
               paused_because = 'It asked not to be called again', version = version + 1 WHERE name = $1")
        .bind(destination)
        .bind(error),
    };
    change.execute(tx).await.map(drop)
}
