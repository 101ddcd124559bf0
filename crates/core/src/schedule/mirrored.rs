//! Runs that stand for jobs in someone else's queue. No activity can have their activity's name, so no
//! agent ever takes them.

use super::run::RunState;
use crate::config::Stage;
use crate::mirror::{Change, Mirror};
use crate::store::{Db, Json, Query, Tx, sql};
use crate::time::Timestamp;
use crate::{Result, cause};

const OWN: &str = "source = $1 AND external_id IS NOT NULL";

fn state(mirror: &Mirror) -> RunState {
    match mirror.row.stage {
        Stage::Open if mirror.is_retrying() => RunState::Retrying,
        Stage::Open => RunState::Waiting,
        Stage::Running => RunState::Running,
        Stage::Failed => RunState::Failed,
        Stage::Cancelled => RunState::GivenUp,
        Stage::Done | Stage::Paid => RunState::Succeeded,
    }
}

/// `rest` follows the condition.
fn on_ids(start: &str, rest: &str, source: &str, ids: &[String]) -> Query {
    let statement = sql(format!("{start} FROM unstuck_runs WHERE {OWN} AND external_id @in(id) {rest}"));
    statement.bind(source).texts("id", ids.iter().cloned())
}

pub async fn lock(tx: &mut Tx, source: &str, ids: &[String]) -> Result<()> {
    on_ids("SELECT id", "ORDER BY id @lock", source, ids).execute(tx).await.map(drop)
}

pub async fn load(db: &mut Db, source: &str, ids: &[String]) -> Result<Vec<Mirror>> {
    let stored = on_ids("SELECT mirror", "", source, ids).values::<Json<_>>(db).await?;
    Ok(stored.into_iter().map(|mirror| mirror.0).collect())
}

/// The ids of those that are going or have failed, and when each was written.
pub async fn unfinished(db: &mut Db, source: &str) -> Result<Vec<(String, Timestamp)>> {
    let unfinished = sql("SELECT external_id, scheduled_at FROM unstuck_runs
         WHERE state IN ('waiting', 'running', 'retrying', 'failed') AND source = $1");
    unfinished.bind(source).all(db).await
}

pub async fn all(db: &mut Db, source: &str) -> Result<Vec<String>> {
    sql(format!("SELECT external_id FROM unstuck_runs WHERE {OWN}")).bind(source).values(db).await
}

pub async fn save(tx: &mut Tx, source: &str, changes: &[Change]) -> Result<()> {
    let mirrors = || changes.iter().map(|change| &change.after);
    let activity = |mirror: &Mirror| format!("{} ({source})", mirror.row.topic.as_deref().unwrap_or("job"));
    let time_if = |wanted: fn(RunState) -> bool, time: fn(&Mirror) -> Option<Timestamp>| {
        mirrors().map(|mirror| Some(time(mirror).filter(|_| wanted(state(mirror)))?.0)).collect::<Vec<_>>()
    };
    sql("INSERT INTO unstuck_runs (source, external_id, activity, scheduled_at, extra, state, version, error, cause,
           attempts, due_at, started_at, ended_at, created_at, mirror)
         SELECT $1, id, activity, scheduled_at, 1, state, 1 + step, error, cause, attempts, due_at, started_at, ended_at,
           @now, mirror FROM @batch WHERE true
         ON CONFLICT (source, external_id) WHERE external_id IS NOT NULL DO UPDATE SET activity = excluded.activity,
           scheduled_at = excluded.scheduled_at, state = excluded.state, version = unstuck_runs.version + excluded.version - 1,
           error = excluded.error, cause = excluded.cause, attempts = excluded.attempts, due_at = excluded.due_at,
           started_at = excluded.started_at, ended_at = excluded.ended_at, mirror = excluded.mirror")
    .bind(source)
    .texts("id", mirrors().map(|mirror| mirror.row.id.clone()))
    .texts("activity", mirrors().map(activity))
    .ints("scheduled_at", mirrors().map(|mirror| mirror.created_at().0))
    .texts("state", mirrors().map(|mirror| state(mirror).to_string()))
    .ints("step", changes.iter().map(Change::version_step))
    .texts("error", mirrors().map(Mirror::trouble))
    .texts("cause", mirrors().map(|mirror| mirror.trouble().as_deref().map(cause::normalise)))
    .ints("attempts", mirrors().map(|mirror| mirror.row.attempts))
    .ints("due_at", time_if(|state| state == RunState::Retrying, |mirror| mirror.row.next_attempt_at))
    .ints("started_at", time_if(|state| state == RunState::Running, |mirror| Some(mirror.since)))
    .ints("ended_at", time_if(|state| !state.is_going(), |mirror| Some(mirror.ended_at())))
    .texts("mirror", mirrors().map(serde_json::to_string).collect::<Result<Vec<_>, _>>()?)
    .execute(tx)
    .await
    .map(drop)
}

pub async fn remove(tx: &mut Tx, source: &str, ids: &[String]) -> Result<()> {
    on_ids("DELETE", "", source, ids).execute(tx).await.map(drop)
}
