//! What people and alerts did in a period, gathered into a fixed number of slots.

use std::time::Duration;

use serde::Serialize;
use ts_rs::TS;

use crate::Result;
use crate::item::{Kind, Verb};
use crate::store::{Db, sql};
use crate::time::Timestamp;

/// A person's commands that were not refused and have not failed. A bulk command counts once.
const COMMANDS: &str = "unstuck_commands c WHERE c.at >= $1 AND part_of IS NULL
    AND (SELECT state FROM unstuck_command_outcomes WHERE command_id = c.id ORDER BY id DESC LIMIT 1) IN ('done', 'accepted')";
const MOST_FIXES: i64 = 200;

/// The alerts that opened, or the commands that were sent, in one slot.
#[derive(Debug, Clone, Serialize, TS, sqlx::FromRow)]
pub struct Mark {
    first_at: Timestamp,
    last_at: Timestamp,
    count: i64,
    /// One of them, in words, and the item that it is about.
    label: String,
    kind: Kind,
    id: String,
}

/// The alerts that resolved in one slot.
#[derive(Debug, Clone, Serialize, TS, sqlx::FromRow)]
pub struct Resolutions {
    at: Timestamp,
    count: i64,
    /// How long their problems lasted, all together.
    total_ms: i64,
}

#[derive(Debug, Clone, Serialize, TS, sqlx::FromRow)]
pub struct Fixes {
    actor: String,
    verb: Verb,
    kind: Kind,
    /// How many items it changed.
    count: i64,
    last_at: Timestamp,
}

pub(super) async fn alerts(db: &mut Db, from: Timestamp, slot: Duration) -> Result<Vec<Mark>> {
    let marks =
        sql("SELECT first_at, last_at, count, title AS label, 'alert' AS kind, CAST(id AS TEXT) AS id FROM (
           SELECT min(at) AS first_at, max(at) AS last_at, count(*) AS count, max(alert_id) AS one
           FROM unstuck_alert_events WHERE at >= $1 AND change <> 'resolved' GROUP BY at / $2
         ) AS slots JOIN unstuck_alerts ON id = one ORDER BY first_at");
    marks.bind(from).bind(slot).all(db).await
}

pub(super) async fn commands(db: &mut Db, from: Timestamp, slot: Duration) -> Result<Vec<Mark>> {
    let marks = sql(format!(
        "SELECT first_at, last_at, count, actor || ': ' || verb || ' ' || kind || ' ' || target AS label, kind, target AS id
         FROM (SELECT min(at) AS first_at, max(at) AS last_at, count(*) AS count, max(id) AS one
               FROM {COMMANDS} GROUP BY at / $2) AS slots JOIN unstuck_commands ON id = one ORDER BY first_at"
    ));
    marks.bind(from).bind(slot).all(db).await
}

pub(super) async fn resolutions(db: &mut Db, from: Timestamp, slot: Duration) -> Result<Vec<Resolutions>> {
    let resolved = sql("SELECT at / $2 * $2 AS at, count(*) AS count, CAST(sum(lasted) AS BIGINT) AS total_ms
                        FROM unstuck_alert_events WHERE at >= $1 AND change = 'resolved' GROUP BY 1 ORDER BY 1");
    resolved.bind(from).bind(slot).all(db).await
}

/// The most frequent first. Commands that only take note of something fix nothing.
pub(super) async fn fixes(db: &mut Db, from: Timestamp) -> Result<Vec<Fixes>> {
    let fixes = sql(format!(
        "SELECT actor, verb, kind, CAST(sum(items) AS BIGINT) AS count, max(at) AS last_at FROM (
           SELECT actor, verb, kind, 1 AS items, at FROM {COMMANDS}
           UNION ALL SELECT actor, verb, kind, applied, moved_at FROM unstuck_bulks WHERE moved_at >= $1 AND applied > 0
         ) AS sent WHERE kind NOT IN ('alert', 'bulk') AND verb <> 'note'
         GROUP BY actor, verb, kind ORDER BY sum(items) DESC, max(at) DESC LIMIT {MOST_FIXES}"
    ));
    fixes.bind(from).all(db).await
}
