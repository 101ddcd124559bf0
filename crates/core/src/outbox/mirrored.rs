//! Messages that stand for rows of someone else's outbox.
//!
//! Their deliveries belong to a destination that no config can name, so no relay ever takes them. They
//! are never parked and never due.

use std::collections::HashMap;

use super::queue::{self, Entry};
use super::{MessageState, definitions, keeper};
use crate::config::Stage;
use crate::mirror::{Change, Mirror, item_id};
use crate::store::{Db, Json, Tx, sql};
use crate::time::Timestamp;
use crate::{Result, cause};

pub(super) const ATTACHED: &str = " (attached)";

pub(super) fn destination(source: &str) -> String {
    format!("{source}{ATTACHED}")
}

/// A subquery for when the first unsent message was written, of the source named in the column `name`.
pub fn oldest_at(name: &str) -> String {
    format!(
        "(SELECT created_at FROM unstuck_outbox WHERE id = (SELECT (SELECT message_id FROM unstuck_deliveries
            WHERE position >= t.first_position AND position < t.next_position AND state <> 'failed' ORDER BY position LIMIT 1)
          FROM unstuck_destinations t WHERE t.name = {name} || '{ATTACHED}' AND t.backlog > 0))"
    )
}

fn state(mirror: &Mirror) -> MessageState {
    match mirror.row.stage {
        Stage::Open if mirror.is_retrying() => MessageState::Retrying,
        Stage::Open | Stage::Running => MessageState::Pending,
        Stage::Failed => MessageState::Stuck,
        Stage::Cancelled => MessageState::Failed,
        Stage::Done | Stage::Paid => MessageState::Sent,
    }
}

pub async fn register(tx: &mut Tx, source: &str) -> Result<()> {
    definitions::add_queue(tx, &destination(source)).await
}

/// Every command on a message takes this lock too.
pub async fn lock(tx: &mut Tx) -> Result<()> {
    queue::lock_routing(tx).await.map(drop)
}

pub async fn load(db: &mut Db, source: &str, ids: &[String]) -> Result<Vec<Mirror>> {
    let stored =
        sql("SELECT mirror FROM unstuck_outbox WHERE public_id @in(id) AND source = $1").bind(source);
    let stored = stored.texts("id", ids.iter().map(|id| item_id(source, id))).values::<Json<_>>(db).await?;
    Ok(stored.into_iter().map(|mirror| mirror.0).collect())
}

/// The ids of the unsent ones, and when each was written.
pub async fn unfinished(db: &mut Db, source: &str) -> Result<Vec<(String, Timestamp)>> {
    sql("SELECT substr(o.public_id, length($2) + 2), o.created_at FROM unstuck_destinations t
         JOIN unstuck_deliveries d ON d.position >= t.first_position AND d.position < t.next_position
         JOIN unstuck_outbox o ON o.id = d.message_id WHERE t.name = $1 AND d.state <> 'failed' ORDER BY d.position")
    .bind(destination(source))
    .bind(source)
    .all(db)
    .await
}

pub async fn all(db: &mut Db, source: &str) -> Result<Vec<String>> {
    sql("SELECT substr(public_id, length($1) + 2) FROM unstuck_outbox WHERE source = $1")
        .bind(source)
        .values(db)
        .await
}

pub async fn save(tx: &mut Tx, source: &str, changes: &[Change]) -> Result<()> {
    let destination = destination(source);
    let rows = save_messages(tx, source, changes).await?;
    let changes: Vec<_> =
        changes.iter().filter_map(|change| Some((*rows.get(&change.after.row.id)?, change))).collect();
    let states = |change: &Change| (change.before.as_ref().map(state), state(&change.after));
    let those = |wanted: fn(Option<MessageState>, MessageState) -> bool| {
        let is_wanted = |(_, change): &&(i64, &Change)| wanted(states(change).0, states(change).1);
        changes.iter().filter(is_wanted).map(|(row, change)| (*row, &change.after)).collect::<Vec<_>>()
    };
    let rows_of = |some: &[(i64, &Mirror)]| some.iter().map(|(row, _)| *row).collect::<Vec<_>>();

    let sent = those(|before, after| after == MessageState::Sent && before != Some(after));
    sql("DELETE FROM unstuck_deliveries WHERE message_id @in(id)")
        .ints("id", rows_of(&sent))
        .execute(tx)
        .await?;
    sql("INSERT INTO unstuck_receipts (message_id, destination, sent_at, attempts) SELECT id, $1, at, attempts FROM @batch")
        .bind(&destination)
        .ints("id", rows_of(&sent))
        .ints("at", sent.iter().map(|(_, mirror)| mirror.ended_at().0))
        .ints("attempts", sent.iter().map(|(_, mirror)| mirror.row.attempts.max(1)))
        .execute(tx)
        .await?;

    let queued = those(|before, after| {
        after != MessageState::Sent && before.is_none_or(|state| state == MessageState::Sent)
    });
    let unsending = sql("DELETE FROM unstuck_receipts WHERE message_id @in(id)").ints("id", rows_of(&queued));
    let unsent = unsending.execute(tx).await? as i64;
    let entries: Vec<_> =
        queued.iter().map(|(row, _)| Entry { message_id: *row, key_hash: 0, size: 0 }).collect();
    queue::append(tx, &destination, &entries).await?;

    let waiting = those(|_, after| after != MessageState::Sent);
    let mirrors = || waiting.iter().map(|(_, mirror)| *mirror);
    sql("UPDATE unstuck_deliveries SET state = batch.new_state, attempts = batch.tries, last_error = batch.error,
           cause = batch.normal FROM @batch WHERE message_id = batch.id")
    .ints("id", rows_of(&waiting))
    .texts("new_state", mirrors().map(|mirror| state(mirror).to_string()))
    .ints("tries", mirrors().map(|mirror| mirror.row.attempts))
    .texts("error", mirrors().map(Mirror::trouble))
    .texts("normal", mirrors().map(|mirror| mirror.trouble().as_deref().map(cause::normalise)))
    .execute(tx)
    .await?;

    let was_open = those(|before, _| before.is_some_and(MessageState::is_open)).len() as i64;
    let is_open = those(|_, after| after.is_open()).len() as i64;
    // Appending has counted each of its entries into the backlog.
    sql("UPDATE unstuck_destinations SET backlog = backlog + $2, sent = sent + $3, pruned = pruned + $4 WHERE name = $1")
        .bind(destination)
        .bind(is_open - was_open - entries.len() as i64)
        .bind(sent.len() as i64)
        .bind(unsent)
        .execute(tx)
        .await
        .map(drop)
}

/// Returns each one's row in the outbox, by the source's id.
async fn save_messages(tx: &mut Tx, source: &str, changes: &[Change]) -> Result<HashMap<String, i64>> {
    let mirrors = || changes.iter().map(|change| &change.after);
    let saving = sql("INSERT INTO unstuck_outbox (public_id, source, topic, ordering_key, payload, created_at, version, mirror)
         SELECT id, $1, topic, ordering_key, payload, created_at, 1 + step, mirror FROM @batch WHERE true
         ON CONFLICT (public_id) DO UPDATE SET topic = excluded.topic, ordering_key = excluded.ordering_key,
           payload = CASE excluded.payload WHEN '' THEN unstuck_outbox.payload ELSE excluded.payload END,
           created_at = excluded.created_at, version = unstuck_outbox.version + excluded.version - 1, mirror = excluded.mirror
         WHERE unstuck_outbox.source = $1 RETURNING substr(public_id, length($1) + 2), id")
    .bind(source)
    .texts("id", mirrors().map(|mirror| item_id(source, &mirror.row.id)))
    .texts("topic", mirrors().map(|mirror| mirror.row.topic.clone().unwrap_or_else(|| source.to_owned())))
    .texts("ordering_key", mirrors().map(|mirror| mirror.row.ordering_key.clone()))
    .texts("payload", mirrors().map(|mirror| mirror.row.payload.clone().unwrap_or_default()))
    .ints("created_at", mirrors().map(|mirror| mirror.created_at().0))
    .ints("step", changes.iter().map(Change::version_step))
    .texts("mirror", mirrors().map(serde_json::to_string).collect::<Result<Vec<_>, _>>()?);
    Ok(saving.all(tx).await?.into_iter().collect())
}

pub async fn remove(tx: &mut Tx, source: &str, ids: &[String]) -> Result<()> {
    let rows = sql("SELECT id FROM unstuck_outbox WHERE public_id @in(id) AND source = $1").bind(source);
    let rows: Vec<i64> = rows.texts("id", ids.iter().map(|id| item_id(source, id))).values(tx).await?;
    let removal = sql("DELETE FROM unstuck_deliveries WHERE message_id @in(id) RETURNING state");
    let removed: Vec<MessageState> = removal.ints("id", rows.iter().copied()).values(tx).await?;
    queue::revise(tx, &destination(source), removed.iter().filter(|state| state.is_open()).count() as i64)
        .await?;
    keeper::delete(tx, &rows).await
}
