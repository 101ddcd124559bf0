//! The audit log: every command, allowed or refused, with its latest outcome.

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::CommandRequest;
use crate::Result;
use crate::item::listing::{self, Key, Listing, PLACE, TEXT};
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
    /// The second person, if it needed one and got one.
    pub approved_by: Option<String>,
    pub at: Timestamp,
    pub state: CommandState,
    pub detail: String,
    pub outcome_at: Timestamp,
}

const SELECT: &str =
    "SELECT CAST(c.id AS TEXT) AS id, c.key, c.verb, c.kind, c.target, c.seen_version, c.reason,
        c.actor, c.at, o.state, o.detail, o.at AS outcome_at,
        (SELECT decided_by FROM unstuck_approvals a WHERE a.command_id = c.id AND a.state = 'approved') AS approved_by
    FROM unstuck_commands c JOIN unstuck_command_outcomes o
      ON o.id = (SELECT max(id) FROM unstuck_command_outcomes WHERE command_id = c.id)";

/// `None` if the key is taken. A concurrent insert of the same key waits here for the first to end.
pub(super) async fn insert(
    tx: &mut Tx,
    actor: &str,
    request: &CommandRequest,
    part_of: Option<i64>,
) -> Result<Option<i64>> {
    sql("INSERT INTO unstuck_commands (key, verb, kind, target, seen_version, reason, actor, part_of, at)
         VALUES ($1, $2, $3, $4, $5, $6, $7, $8, @now) ON CONFLICT (key) DO NOTHING RETURNING id")
    .bind(&request.key)
    .bind(request.verb)
    .bind(request.kind)
    .bind(&request.id)
    .bind(request.if_version)
    .bind(&request.reason)
    .bind(actor)
    .bind(part_of)
    .optional_value(tx)
    .await
}

/// Records the items that one command changed together, each with the version that it had.
pub async fn add_targets(
    tx: &mut Tx,
    command_id: i64,
    kind: Kind,
    items: impl Iterator<Item = (&String, i64)> + Clone,
) -> Result<()> {
    sql("INSERT INTO unstuck_command_targets (kind, target, seen_version, command_id) SELECT $1, target, version, $2 FROM @batch")
        .bind(kind)
        .bind(command_id)
        .texts("target", items.clone().map(|(id, _)| id.clone()))
        .ints("version", items.map(|(_, version)| version))
        .execute(tx)
        .await
        .map(drop)
}

/// How many parts of a command have each latest outcome.
pub async fn outcomes_of_parts(db: &mut Db, whole: Option<i64>) -> Result<Vec<(CommandState, i64)>> {
    let parts =
        format!("SELECT state, count(*) FROM ({SELECT} WHERE c.part_of = $1) AS parts GROUP BY state");
    sql(parts).bind(whole).all(db).await
}

/// The commands on the item `$1` `$2` that saw at least version `$3`.
const ON_ITEM: &str = "c.id IN (SELECT id FROM unstuck_commands WHERE kind = $1 AND target = $2 AND seen_version >= $3
    UNION ALL SELECT command_id FROM unstuck_command_targets WHERE kind = $1 AND target = $2 AND seen_version >= $3)";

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
    let latest = format!("{SELECT} WHERE {ON_ITEM} ORDER BY c.id DESC LIMIT 200");
    Ok(sql(latest).bind(kind).bind(id).bind(i64::MIN).all(db).await?.into_iter().rev().collect())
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
        "{SELECT} WHERE {ON_ITEM} AND o.state NOT IN ('refused', 'awaiting_approval') AND c.verb <> 'note'
         ORDER BY c.id DESC LIMIT 1"
    );
    sql(last).bind(kind).bind(id).bind(version).optional(db).await
}

/// Narrows the audit log beyond what a `ListQuery` can say.
#[derive(Debug, Clone, Default, Deserialize, TS, schemars::JsonSchema)]
#[ts(optional_fields = nullable)]
pub struct CommandFilter {
    /// Any part of the name, in any letter case.
    pub actor: Option<String>,
    pub verb: Option<Verb>,
    pub kind: Option<Kind>,
}

pub async fn list(db: &mut Db, query: &ListQuery, filter: &CommandFilter) -> Result<Page<Command>> {
    if query.cause.is_some() || query.place.is_some() {
        return Err(crate::Error::invalid("Commands have no cause or place to filter by."));
    }
    let latest = |column: &str| {
        format!(
            "(SELECT {column} FROM unstuck_command_outcomes WHERE command_id = t.id ORDER BY id DESC LIMIT 1)"
        )
    };
    let query = &ListQuery { place: filter.actor.as_deref().map(listing::pattern), ..query.clone() };
    let sieves = [
        query.state::<CommandState>()?.map(|state| format!("{} = '{state}'", latest("state"))),
        filter.actor.as_ref().map(|_| format!("lower(actor) LIKE lower({PLACE}) ESCAPE '!'")),
        filter.verb.map(|verb| format!("verb = '{verb}'")),
        filter.kind.map(|kind| format!("kind = '{kind}'")),
        listing::in_period(query, "at"),
    ];
    let kinds: Vec<_> = Kind::ALL.iter().map(|kind| format!("'{kind}'")).collect();
    let on_target = format!("WHERE kind IN ({}) AND target = {TEXT}", kinds.join(", "));
    let listing = Listing {
        streams: vec![("unstuck_commands", "true".into())],
        key: Key::Serial("id"),
        sieves: sieves.into_iter().flatten().collect(),
        named: &format!(
            "SELECT id FROM unstuck_commands WHERE key = {TEXT} UNION ALL SELECT id FROM unstuck_commands {on_target}
             UNION ALL SELECT command_id FROM unstuck_command_targets {on_target}"
        ),
        mentions: listing::mentioned_in(query, &["target", "actor", "reason", &latest("detail")]),
    };
    let ids = listing.ids(db, query).await?;
    let commands = sql(format!("{SELECT} WHERE c.id @in(id) ORDER BY c.id DESC"));
    let commands = commands.ints("id", listing::numbers(&ids.items)).all(db).await?;
    Ok(ids.holding(commands))
}
