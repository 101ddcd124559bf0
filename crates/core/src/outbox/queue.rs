//! The writes that keep a destination's queue in order. The router, relays and commands share them.
//!
//! A delivery that is held, retrying or stuck is *parked*. Within one key:
//! - every parked delivery comes before every pending one;
//! - only the first parked one can be due, and it is due, now or later, unless it is stuck.
//!
//! Lock order: routing, lanes, deliveries, destinations by name.

use crate::Result;
use crate::store::{Tx, sql};

pub(super) const POSITIONS_PER_DESTINATION: i64 = 1 << 44;

pub(super) struct Entry {
    pub message_id: i64,
    pub key_hash: i64,
    pub size: i64,
}

/// Returns the routes by which unrouted messages were last judged, and the routes' generation.
pub(super) async fn lock_routing(tx: &mut Tx) -> Result<(String, i64)> {
    sql("SELECT routes, generation FROM unstuck_routing @lock").one(tx).await
}

/// Takes the routing lock, and makes every router read the registry again before it next routes.
pub(super) async fn change_routes(tx: &mut Tx) -> Result<()> {
    sql("UPDATE unstuck_routing SET generation = generation + 1").execute(tx).await.map(drop)
}

/// Adds to the back of a queue. The caller holds the routing lock, so a relay that sees a position has
/// already been able to see every lower one.
pub(super) async fn append(tx: &mut Tx, destination: &str, entries: &[Entry]) -> Result<()> {
    sql("INSERT INTO unstuck_deliveries (position, message_id, destination, key_hash, size)
         SELECT (SELECT next_position FROM unstuck_destinations WHERE name = $1) + place, message_id, $1, key_hash, size
         FROM @batch")
    .bind(destination)
    .ints("place", 0..entries.len() as i64)
    .ints("message_id", entries.iter().map(|entry| entry.message_id))
    .ints("key_hash", entries.iter().map(|entry| entry.key_hash))
    .ints("size", entries.iter().map(|entry| entry.size))
    .execute(tx)
    .await?;
    sql("UPDATE unstuck_destinations SET next_position = next_position + $2, backlog = backlog + $2 WHERE name = $1")
        .bind(destination)
        .bind(entries.len() as i64)
        .execute(tx)
        .await
        .map(drop)
}

/// Makes the first parked delivery of each key due, if nothing is in its way any more.
pub(super) async fn promote(tx: &mut Tx, keys: impl IntoIterator<Item = i64>) -> Result<()> {
    let firsts = sql(
        "SELECT (SELECT min(parked_position) FROM unstuck_deliveries d
                              WHERE d.key_hash = batch.key_hash AND parked_position IS NOT NULL) FROM @batch",
    );
    let firsts: Vec<Option<i64>> = firsts.ints("key_hash", keys).values(tx).await?;
    sql("UPDATE unstuck_deliveries SET next_attempt_at = @now
         WHERE position @in(position) AND next_attempt_at IS NULL AND state <> 'stuck'")
    .ints("position", firsts.into_iter().flatten())
    .execute(tx)
    .await
    .map(drop)
}

/// Tells a destination's relays that a person has changed its queue, taking `removed` off the backlog.
pub(super) async fn revise(tx: &mut Tx, destination: &str, removed: i64) -> Result<()> {
    let revising = sql(
        "UPDATE unstuck_destinations SET revision = revision + 1, backlog = backlog - $2 WHERE name = $1",
    );
    revising.bind(destination).bind(removed).execute(tx).await.map(drop)
}

/// The assignments that give up on a delivery.
pub(super) const GIVE_UP: &str = "state = 'failed', parked_position = NULL, next_attempt_at = NULL";
