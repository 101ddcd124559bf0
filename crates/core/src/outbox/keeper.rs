//! Prunes sent messages in small batches, and takes the readings behind each destination's rates.

use std::collections::BTreeMap;
use std::time::Duration;

use futures_util::future::BoxFuture;

use super::definitions::RETENTION;
use crate::Result;
use crate::span::Span;
use crate::store::{Flag, Tx, sql};
use crate::time::Timestamp;
use crate::worker::{Loop, Worker, registry};

pub(super) const READING_EVERY: Duration = Duration::from_secs(5);
const BATCH: i64 = 1000;
/// A round passes over every old message that is unsent, so rounds are rare.
const BETWEEN_ROUNDS: Duration = Duration::from_secs(600);
const BETWEEN_BATCHES: Duration = Duration::from_millis(20);

pub struct Keeper {
    worker: Worker,
    /// How far this round over the old messages has come.
    after: i64,
    next_round: Timestamp,
    next_reading: Timestamp,
}

impl Keeper {
    pub fn new(worker: &Worker) -> Self {
        Self { worker: worker.clone(), after: 0, next_round: Timestamp(0), next_reading: Timestamp(0) }
    }

    /// True while this round has more to look at.
    async fn prune(&mut self) -> Result<bool> {
        let mut db = self.worker.store.read_queue().await?;
        // Agents that disagree keep messages for the longest of their times.
        let periods = registry::all_versions::<Span>(&mut db, RETENTION).await?;
        let keep =
            periods.into_iter().map(|(_, keep)| keep).fold(self.worker.config.outbox.keep_sent, Span::max);
        let oldest: Vec<(i64, Flag, Flag)> = sql("SELECT id, created_at < @now - $2,
                  coalesce((SELECT max(sent_at) FROM unstuck_receipts WHERE message_id = o.id) < @now - $2, false)
                  AND (SELECT 1 FROM unstuck_deliveries WHERE message_id = o.id LIMIT 1) IS NULL
                FROM unstuck_outbox o WHERE id > $1 ORDER BY id LIMIT $3")
        .bind(self.after)
        .bind(keep.0)
        .bind(if self.after == 0 { 1 } else { BATCH })
        .all(&mut db)
        .await?;
        drop(db);
        let expired: Vec<_> = oldest.iter().filter(|(.., expired)| expired.0).map(|(id, ..)| *id).collect();
        if !expired.is_empty() {
            let mut tx = self.worker.store.write_queue().await?;
            delete(&mut tx, &expired).await?;
            tx.commit().await?;
        }
        self.after = oldest.last().filter(|(_, old, _)| old.0).map_or(0, |(id, ..)| *id);
        Ok(self.after != 0)
    }

    async fn take_readings(&self) -> Result<()> {
        let mut tx = self.worker.store.write().await?;
        sql("UPDATE unstuck_destinations SET older_at = newer_at, older_position = newer_position, older_sent = newer_sent,
               newer_at = @now, newer_position = next_position, newer_sent = sent
             WHERE name IN (SELECT name FROM unstuck_destinations WHERE newer_at <= @now - $1 @lock_or_skip)")
        .bind(READING_EVERY)
        .execute(&mut tx)
        .await?;
        tx.commit().await
    }
}

impl Loop for Keeper {
    fn name(&self) -> String {
        "outbox keeper".into()
    }

    fn pass(&mut self) -> BoxFuture<'_, Result<Duration>> {
        Box::pin(async {
            let now = self.worker.store.read().await?.now().await?;
            if now >= self.next_reading {
                self.take_readings().await?;
                self.next_reading = now + READING_EVERY;
            }
            if now >= self.next_round {
                if self.prune().await? {
                    return Ok(BETWEEN_BATCHES);
                }
                self.next_round = now + BETWEEN_ROUNDS.min(self.worker.config.outbox.keep_sent.0);
            }
            Ok(READING_EVERY)
        })
    }
}

pub(super) async fn delete(tx: &mut Tx, messages: &[i64]) -> Result<()> {
    let on_messages = |statement| sql(statement).ints("id", messages.iter().copied());
    on_messages("DELETE FROM unstuck_outbox WHERE id @in(id)").execute(tx).await?;
    on_messages("DELETE FROM unstuck_delivery_failures WHERE message_id @in(id)").execute(tx).await?;
    let mut pruned = BTreeMap::<String, i64>::new();
    for destination in
        on_messages("DELETE FROM unstuck_receipts WHERE message_id @in(id) RETURNING destination")
            .values(tx)
            .await?
    {
        *pruned.entry(destination).or_default() += 1;
    }
    for (destination, count) in pruned {
        sql("UPDATE unstuck_destinations SET pruned = pruned + $2 WHERE name = $1")
            .bind(destination)
            .bind(count)
            .execute(tx)
            .await?;
    }
    Ok(())
}
