//! The loop that removes old runs. It keeps those that are going or need a person, and the last good one.

use std::time::Duration;

use futures_util::future::BoxFuture;

use super::activity;
use crate::Result;
use crate::store::sql;
use crate::worker::{Loop, Worker};

const PAUSE: Duration = Duration::from_secs(600);
const BATCH: usize = 2000;

/// A run that was triggered early stays until the schedule has passed it, or its time would run again.
const PRUNABLE: &str = "r.state IN ('succeeded', 'stale', 'skipped', 'given_up', 'compensated')
    AND r.ended_at < @now - $1
    AND NOT EXISTS (SELECT 1 FROM unstuck_activities a WHERE a.name = r.activity
      AND (a.next_at <= r.scheduled_at OR (r.state = 'succeeded' AND NOT EXISTS
        (SELECT 1 FROM unstuck_runs later WHERE later.activity = r.activity AND later.state = 'succeeded'
           AND later.scheduled_at > r.scheduled_at))))";

pub struct Pruner(Worker);

impl Pruner {
    pub fn new(worker: &Worker) -> Self {
        Self(worker.clone())
    }

    async fn prune(&self) -> Result<Duration> {
        let keep = self.0.config.schedule.keep_runs.0;
        // Ids rise with time, so the search ends at the first run that is too young.
        let oldest = format!(
            "SELECT id, activity FROM unstuck_runs r WHERE {PRUNABLE} AND id < coalesce(
               (SELECT id FROM unstuck_runs WHERE created_at >= @now - $1 ORDER BY id LIMIT 1), {})
             ORDER BY id LIMIT {BATCH}",
            i64::MAX
        );
        let oldest: Vec<(i64, String)> = sql(oldest).bind(keep).all(&mut self.0.store.read().await?).await?;
        if oldest.is_empty() {
            return Ok(PAUSE);
        }
        let (ids, activities): (Vec<_>, Vec<_>) = oldest.into_iter().unzip();
        let pause = if ids.len() == BATCH { Duration::from_millis(100) } else { PAUSE };
        let mut tx = self.0.store.write().await?;
        activity::lock(&mut tx, activities).await?;
        let deleting = format!(
            "DELETE FROM unstuck_runs AS r WHERE id @in(id) AND {PRUNABLE} RETURNING id, activity, scheduled_at"
        );
        let deleted: Vec<(i64, String, i64)> = sql(deleting).bind(keep).ints("id", ids).all(&mut tx).await?;
        let steps = sql("DELETE FROM unstuck_run_steps WHERE run_id @in(id)");
        steps.ints("id", deleted.iter().map(|run| run.0)).execute(&mut tx).await?;
        sql("UPDATE unstuck_activities AS a SET pruned_until = pruned.until
             FROM (SELECT name, max(time) AS until FROM @batch GROUP BY name) AS pruned
             WHERE a.name = pruned.name AND coalesce(a.pruned_until, 0) < pruned.until")
        .texts("name", deleted.iter().map(|run| run.1.clone()))
        .ints("time", deleted.iter().map(|run| run.2))
        .execute(&mut tx)
        .await?;
        tx.commit().await?;
        Ok(pause)
    }
}

impl Loop for Pruner {
    fn name(&self) -> String {
        "run pruning".into()
    }

    fn pass(&mut self) -> BoxFuture<'_, Result<Duration>> {
        Box::pin(self.prune())
    }
}
