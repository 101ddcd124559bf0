use std::collections::HashMap;
use std::time::Duration;

use futures_util::future::BoxFuture;

use crate::item::Problem;
use crate::store::{Db, Query, Tx, sql};
use crate::worker::{Loop, Worker, registry};
use crate::{Result, orders, outbox, schedule};

const PAUSE: Duration = Duration::from_secs(2);
/// A problem that returns within this time is the same alert, and notifies nobody again.
const SETTLE: Duration = Duration::from_secs(5);

/// The loop that keeps condition alerts in step with the modules' problems.
pub struct Raiser {
    worker: Worker,
    /// The registry's stamp when it last had no problem.
    registry_sound_at: Option<Vec<String>>,
}

impl Raiser {
    pub fn new(worker: &Worker) -> Self {
        Self { worker: worker.clone(), registry_sound_at: None }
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
            let mut problems = problems(&mut db).await?;
            problems.extend(self.registry_problems(&mut db).await?);
            let open: Vec<Problem> =
                sql("SELECT * FROM unstuck_alerts WHERE resolved_at IS NULL AND incident = 0")
                    .all(&mut db)
                    .await?;
            drop(db);
            if !(problems.is_empty() && open.is_empty()) {
                let mut tx = self.worker.store.write().await?;
                keep_in_step(&mut tx, problems, open).await?;
                tx.commit().await?;
            }
            Ok(PAUSE)
        })
    }
}

async fn problems(db: &mut Db) -> Result<Vec<Problem>> {
    let mut problems = outbox::problems(db).await?;
    problems.extend(schedule::problems(db).await?);
    problems.extend(orders::problems(db).await?);
    Ok(problems)
}

async fn keep_in_step(tx: &mut Tx, mut problems: Vec<Problem>, open: Vec<Problem>) -> Result<()> {
    // One order for every agent, so that their writes cannot deadlock.
    problems.sort_by(|a, b| a.key.cmp(&b.key));
    let open: HashMap<_, _> = open.iter().map(|problem| (&problem.key, problem)).collect();
    for problem in problems.iter().filter(|problem| open.get(&problem.key) != Some(problem)) {
        upsert(problem, false).execute(tx).await?;
    }
    let unlocked = |condition| {
        format!(
            "id IN (SELECT id FROM unstuck_alerts WHERE resolved_at IS NULL AND incident = 0 AND {condition} @lock_or_skip)"
        )
    };
    let keys = problems.into_iter().map(|problem| problem.key);
    let seen = format!("UPDATE unstuck_alerts SET seen_at = @now WHERE {}", unlocked("key @in(key)"));
    sql(seen).texts("key", keys.clone()).execute(tx).await?;
    let ended = unlocked("seen_at < @now - $1 AND NOT (key @in(key))");
    let resolve =
        format!("UPDATE unstuck_alerts SET resolved_at = @now, version = version + 1 WHERE {ended}");
    sql(resolve).bind(SETTLE).texts("key", keys).execute(tx).await.map(drop)
}

/// Records something that happened. While an alert with its key is open, that one counts it instead.
pub async fn incident(tx: &mut Tx, problem: &Problem) -> Result<()> {
    upsert(problem, true).execute(tx).await.map(drop)
}

fn upsert(problem: &Problem, incident: bool) -> Query {
    sql("INSERT INTO unstuck_alerts
           (key, incident, severity, title, detail, look_at, look_at_state, look_at_id, opened_at, seen_at)
         VALUES ($1, $2, $3, $4, $5, $6, $7, $8, @now, @now)
         ON CONFLICT (key) WHERE resolved_at IS NULL DO UPDATE SET
           severity = excluded.severity, title = excluded.title, detail = excluded.detail,
           look_at = excluded.look_at, look_at_state = excluded.look_at_state, look_at_id = excluded.look_at_id,
           seen_at = excluded.seen_at, occurrences = unstuck_alerts.occurrences + excluded.incident,
           version = unstuck_alerts.version + excluded.incident")
    .bind(&problem.key)
    .bind(incident)
    .bind(problem.severity)
    .bind(&problem.title)
    .bind(&problem.detail)
    .bind(problem.look_at.map(|kind| kind.as_str()))
    .bind(problem.look_at_state.as_ref())
    .bind(problem.look_at_id.as_ref())
}
