use std::collections::HashMap;
use std::time::Duration;

use futures_util::future::BoxFuture;

use super::{outbound, transition};
use crate::config::AlertSettings;
use crate::item::{Category, Problem};
use crate::store::{Db, Tx, sql};
use crate::time::Timestamp;
use crate::worker::pause::Pause;
use crate::worker::{Loop, Worker, presence, registry};
use crate::{Result, health, orders, outbox, schedule, sources};

const PAUSE: Duration = Duration::from_secs(2);
/// Longer than any agent's pause, so that where agents' thresholds differ the strictest holds.
const GONE_AFTER: Duration = Duration::from_secs(5);
/// A little longer than the Health screen looks back.
const KEEP_RESOLVED: Duration = Duration::from_secs(92 * 86_400);
const PRUNE_EVERY: Duration = Duration::from_secs(3600);

/// The loop that keeps condition alerts in step with the modules' problems.
pub struct Raiser {
    worker: Worker,
    /// The registry's stamp when it last had no problem.
    registry_sound_at: Option<Vec<String>>,
    next_pruning: Timestamp,
}

impl Raiser {
    pub fn new(worker: &Worker) -> Self {
        Self { worker: worker.clone(), registry_sound_at: None, next_pruning: Timestamp(0) }
    }

    async fn registry_problems(&mut self, db: &mut Db) -> Result<Vec<Problem>> {
        let stamp = Some(registry::stamp(db).await?);
        let problems =
            if stamp == self.registry_sound_at { Vec::new() } else { registry::problems(db).await? };
        self.registry_sound_at = stamp.filter(|_| problems.is_empty());
        Ok(problems)
    }
}

impl Loop for Raiser {
    fn name(&self) -> String {
        "alerts".into()
    }

    fn pass(&mut self) -> BoxFuture<'_, Result<Duration>> {
        Box::pin(async {
            let mut db = self.worker.store.read().await?;
            let mut problems = problems(&mut db, &self.worker.config.alerts).await?;
            problems.extend(self.registry_problems(&mut db).await?);
            let open: Vec<Problem> =
                sql("SELECT * FROM unstuck_alerts WHERE resolved_at IS NULL AND incident = 0")
                    .all(&mut db)
                    .await?;
            let now = db.now().await?;
            drop(db);
            if !(problems.is_empty() && open.is_empty()) {
                let mut tx = self.worker.store.write().await?;
                keep_in_step(&mut tx, problems, open, self.worker.config.alerts.settle.0).await?;
                tx.commit().await?;
            }
            if now >= self.next_pruning {
                let mut tx = self.worker.store.write().await?;
                prune(&mut tx, now - KEEP_RESOLVED).await?;
                tx.commit().await?;
                self.next_pruning = now + PRUNE_EVERY;
            }
            Ok(PAUSE)
        })
    }
}

async fn problems(db: &mut Db, settings: &AlertSettings) -> Result<Vec<Problem>> {
    let mut problems = presence::problems(db).await?;
    problems.extend(Pause::read(db).await?.problem());
    problems.extend(outbound::problems(db, settings).await?);
    problems.extend(Category::Outbox.of(health::problems(db, settings).await?));
    problems.extend(Category::Outbox.of(outbox::problems(db, settings).await?));
    problems.extend(Category::Schedule.of(schedule::problems(db, settings).await?));
    problems.extend(orders::problems(db).await?);
    problems.extend(crate::team::approvals::problems(db).await?);
    problems.extend(Category::Sources.of(sources::problems(db, settings).await?));
    Ok(problems)
}

async fn keep_in_step(
    tx: &mut Tx,
    mut problems: Vec<Problem>,
    open: Vec<Problem>,
    settle: Duration,
) -> Result<()> {
    // One order for every agent, so that their writes cannot deadlock.
    problems.sort_by(|a, b| a.key.cmp(&b.key));
    let open: HashMap<_, _> = open.iter().map(|problem| (&problem.key, problem)).collect();
    for problem in problems.iter().filter(|problem| open.get(&problem.key) != Some(problem)) {
        transition::raise(tx, problem, false).await?;
    }
    let unlocked = |condition| {
        format!(
            "SELECT id FROM unstuck_alerts WHERE resolved_at IS NULL AND incident = 0 AND {condition} @lock_or_skip"
        )
    };
    let change = |assignments, condition| {
        sql(format!("UPDATE unstuck_alerts SET {assignments} WHERE id IN ({})", unlocked(condition)))
    };
    let keys = problems.into_iter().map(|problem| problem.key);
    change("seen_at = @now, cleared_at = NULL", "key @in(key)").texts("key", keys).execute(tx).await?;
    let gone = change("cleared_at = seen_at", "cleared_at IS NULL AND seen_at < @now - $1");
    gone.bind(GONE_AFTER).execute(tx).await?;
    let settled =
        unlocked("cleared_at IS NOT NULL AND (coalesce(quiet_before, $1) >= $1 OR cleared_at < @now - $1)");
    let settled = sql(settled).bind(settle).values(tx).await?;
    transition::resolve(tx, settled).await
}

async fn prune(tx: &mut Tx, before: Timestamp) -> Result<()> {
    for statement in [
        "DELETE FROM unstuck_alert_events WHERE at < $1",
        "DELETE FROM unstuck_alert_posts WHERE alert_id IN (SELECT id FROM unstuck_alerts WHERE resolved_at < $1)",
        "DELETE FROM unstuck_alerts WHERE id IN (SELECT id FROM unstuck_alerts WHERE resolved_at < $1 @lock_or_skip)",
    ] {
        sql(statement).bind(before).execute(tx).await?;
    }
    Ok(())
}
