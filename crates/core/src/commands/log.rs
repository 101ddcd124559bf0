//! The audit log: every command, allowed or refused, with its latest outcome.

use serde::Serialize;
use ts_rs::TS;

use super::CommandRequest;
use crate::Result;
use crate::item::{CommandState, Kind, ListQuery, Page, Verb};
use crate::store::{Db, Tx, sql};
use crate::time::Timestamp;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, TS, sqlx::FromRow)]
pub struct Command {
    pub id: String,
    pub key: String,
    pub verb: Verb,
    pub kind: Kind,
    pub target: String,
    pub seen_version: i64,
    pub reason: String,
    pub actor: String,
    pub at: Timestamp,
    pub state: CommandState,
    pub detail: String,
    pub outcome_at: Timestamp,
}

const SELECT: &str =
    "SELECT CAST(c.id AS TEXT) AS id, c.key, c.verb, c.kind, c.target, c.seen_version, c.reason,
        c.actor, c.at, o.state, o.detail, o.at AS outcome_at
    FROM unstuck_commands c JOIN unstuck_command_outcomes o
      ON o.id = (SELECT max(id) FROM unstuck_command_outcomes WHERE command_id = c.id)";

/// `None` if the key is taken. A concurrent insert of the same key waits here for the first to end.
pub(super) async fn insert(tx: &mut Tx, actor: &str, request: &CommandRequest) -> Result<Option<i64>> {
    sql("INSERT INTO unstuck_commands (key, verb, kind, target, seen_version, reason, actor, at)
         VALUES ($1, $2, $3, $4, $5, $6, $7, @now) ON CONFLICT (key) DO NOTHING RETURNING id")
    .bind(&request.key)
    .bind(request.verb)
    .bind(request.kind)
    .bind(&request.id)
    .bind(request.if_version)
    .bind(&request.reason)
    .bind(actor)
    .optional_value(tx)
    .await
}

/// Completes, before its commit, a command that named no version.
pub(super) async fn note_version(tx: &mut Tx, command_id: i64, version: i64) -> Result<()> {
    let noting = sql("UPDATE unstuck_commands SET seen_version = $2 WHERE id = $1 AND seen_version IS NULL");
    noting.bind(command_id).bind(version).execute(tx).await.map(drop)
}

pub async fn by_key(db: &mut Db, key: &str) -> Result<Option<Command>> {
    sql(format!("{SELECT} WHERE c.key = $1")).bind(key.trim()).optional(db).await
}

/// An item's latest commands, oldest first.
pub async fn on_item(db: &mut Db, kind: Kind, id: &str) -> Result<Vec<Command>> {
    let latest = format!("{SELECT} WHERE c.kind = $1 AND c.target = $2 ORDER BY c.id DESC LIMIT 200");
    Ok(sql(latest).bind(kind).bind(id).all(db).await?.into_iter().rev().collect())
}

/// The latest commands on any of several items, newest first.
pub async fn on_items(db: &mut Db, items: &[(Kind, &String)]) -> Result<Vec<Command>> {
    sql(format!(
        "{SELECT} JOIN @batch ON batch.kind = c.kind AND batch.target = c.target ORDER BY c.id DESC LIMIT 200"
    ))
    .texts("kind", items.iter().map(|(kind, _)| kind.to_string()))
    .texts("target", items.iter().map(|(_, id)| (*id).clone()))
    .all(db)
    .await
}

/// The last command that changed an item at or after a version.
pub(super) async fn last_applied(db: &mut Db, kind: Kind, id: &str, version: i64) -> Result<Option<Command>> {
    let last = format!(
        "{SELECT} WHERE c.kind = $1 AND c.target = $2 AND c.seen_version >= $3 AND o.state <> 'refused'
         ORDER BY c.id DESC LIMIT 1"
    );
    sql(last).bind(kind).bind(id).bind(version).optional(db).await
}

pub async fn list(db: &mut Db, query: &ListQuery) -> Result<Page<Command>> {
    let limit = query.limit()?;
    let page =
        format!("{SELECT} WHERE c.id < $1 AND o.state = coalesce($2, o.state) ORDER BY c.id DESC LIMIT $3");
    let state = query.state::<CommandState>()?.map(CommandState::as_str);
    let rows = sql(page).bind(query.after()?.unwrap_or(i64::MAX)).bind(state).bind(limit).all(db).await?;
    Ok(Page::of(rows, limit, |command: &Command| command.id.clone()))
}
