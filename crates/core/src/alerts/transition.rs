//! The writes that open and resolve an alert. Each leaves an event, for its timeline and the charts.

use std::time::Duration;

use crate::Result;
use crate::item::Problem;
use crate::store::{Flag, Query, Tx, sql, text_enum};
use crate::time::Timestamp;

/// An open alert that keeps happening tells people again no more often than this.
const REMIND_AFTER: Duration = Duration::from_secs(300);

text_enum! {
    pub(super) enum Change {
        Opened = "opened",
        Reopened = "reopened",
        Resolved = "resolved",
    }
}

#[derive(sqlx::FromRow)]
struct Known {
    id: i64,
    occasion: i64,
    resolved_at: Option<Timestamp>,
    /// Whoever saw it last will not look again unless they are told.
    out_of_mind: Flag,
}

/// Records something that happened. While its alert is open, that one counts it.
pub async fn incident(tx: &mut Tx, problem: &Problem) -> Result<()> {
    raise(tx, problem, true).await
}

pub(super) async fn raise(tx: &mut Tx, problem: &Problem, incident: bool) -> Result<()> {
    let opening = describing(
        "INSERT INTO unstuck_alerts (key, category, severity, title, detail, look_at, look_at_state, look_at_id,
           occasion, incident, public_id, opened_at, raised_at, seen_at)
         VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, @now, @now, @now) ON CONFLICT (key) DO NOTHING RETURNING id",
        problem,
    );
    let known = sql("SELECT id, occasion, resolved_at, acknowledged_at IS NOT NULL OR raised_at < @now - $2 AS out_of_mind
                     FROM unstuck_alerts WHERE key = $1 @lock");
    let Some(known) = known.bind(&problem.key).bind(REMIND_AFTER).optional::<Known>(tx).await? else {
        let opened =
            opening.bind(incident).bind(uuid::Uuid::new_v4().simple().to_string()).values(tx).await?;
        return note(tx, Change::Opened, opened).await;
    };
    let reopens = known.resolved_at.is_some();
    let again = reopens || incident || problem.occasion > known.occasion;
    describing(
        "UPDATE unstuck_alerts SET category = $2, severity = $3, title = $4, detail = $5, look_at = $6,
           look_at_state = $7, look_at_id = $8, occasion = $9, seen_at = @now, cleared_at = NULL, resolved_at = NULL,
           quiet_before = coalesce(@now - resolved_at, quiet_before),
           opened_at = CASE WHEN resolved_at IS NULL THEN opened_at ELSE @now END,
           occurrences = occurrences + $10, version = version + $10,
           raised_at = CASE WHEN $11 = 1 THEN @now ELSE raised_at END,
           acknowledged_at = CASE WHEN $11 = 0 THEN acknowledged_at END
         WHERE key = $1",
        problem,
    )
    .bind(again)
    .bind(reopens || again && known.out_of_mind.0)
    .execute(tx)
    .await?;
    note(tx, Change::Reopened, Vec::from_iter(reopens.then_some(known.id))).await
}

fn describing(statement: &'static str, problem: &Problem) -> Query {
    sql(statement)
        .bind(&problem.key)
        .bind(problem.category)
        .bind(problem.severity)
        .bind(&problem.title)
        .bind(&problem.detail)
        .bind(problem.look_at.map(|kind| kind.as_str()))
        .bind(problem.look_at_state.as_ref())
        .bind(problem.look_at_id.as_ref())
        .bind(problem.occasion)
}

/// The caller has locked them.
pub(super) async fn resolve(tx: &mut Tx, ids: Vec<i64>) -> Result<()> {
    if ids.is_empty() {
        return Ok(());
    }
    let resolving =
        sql("UPDATE unstuck_alerts SET resolved_at = @now, version = version + 1 WHERE id @in(id)");
    resolving.ints("id", ids.clone()).execute(tx).await?;
    note(tx, Change::Resolved, ids).await
}

async fn note(tx: &mut Tx, change: Change, ids: Vec<i64>) -> Result<()> {
    if ids.is_empty() {
        return Ok(());
    }
    sql("INSERT INTO unstuck_alert_events (alert_id, change, at, lasted)
         SELECT id, $1, coalesce(resolved_at, opened_at), coalesce(cleared_at, resolved_at) - opened_at
         FROM unstuck_alerts WHERE id @in(id)")
    .bind(change)
    .ints("id", ids)
    .execute(tx)
    .await
    .map(drop)
}
