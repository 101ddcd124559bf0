use std::time::Duration;

use futures_util::future::BoxFuture;

use super::reading;
use super::rollup::{self, Rollup};
use crate::store::{Store, sql};
use crate::time::{Timestamp, millis};
use crate::worker::{Loop, Worker};
use crate::{Result, outbox, sources};

const EVERY: Duration = Duration::from_secs(10);
/// A longer time between two readings is one in which nobody watched.
const LONGEST_PAUSE: Duration = Duration::from_secs(30);

/// The loop that takes readings. Every agent runs it, and the first to find one due records it.
pub struct Sampler(Store);

impl Sampler {
    pub fn new(worker: &Worker) -> Self {
        Self(worker.store.clone())
    }
}

impl Loop for Sampler {
    fn name(&self) -> String {
        "health".into()
    }

    fn pass(&mut self) -> BoxFuture<'_, Result<Duration>> {
        Box::pin(async {
            let mut db = self.0.read().await?;
            let (last_at, delivered_before, now): (Timestamp, i64, Timestamp) =
                sql("SELECT at, delivered, @now FROM unstuck_last_reading").one(&mut db).await?;
            // A reading from the future is from before the clock was put back, and holds nothing up.
            if (last_at..last_at + EVERY).contains(&now) {
                return Ok((last_at + EVERY).since(now));
            }
            let reading = reading::take(&mut db).await?;
            let delivered = outbox::delivered(&mut db).await? + sources::progress::delivered(&mut db).await?;
            drop(db);

            let mut tx = self.0.write().await?;
            let turn = sql("UPDATE unstuck_last_reading SET at = $2, delivered = $3 WHERE at = $1");
            if turn.bind(last_at).bind(reading.at).bind(delivered).execute(&mut tx).await? == 1 {
                let pause =
                    Some(reading.at.since(last_at)).filter(|pause| (EVERY..=LONGEST_PAUSE).contains(pause));
                let rollup = Rollup {
                    at: reading.at,
                    watched_ms: millis(pause.unwrap_or(EVERY)),
                    // What left while nobody watched belongs to no rollup.
                    delivered: pause.map_or(0, |_| (delivered - delivered_before).max(0)),
                    last_at: reading.at,
                    last_backlog: reading.levels.backlog,
                    peaks: reading.levels,
                };
                rollup::fold_in(&mut tx, &rollup).await?;
                tx.commit().await?;
            }
            Ok(EVERY)
        })
    }
}
