//! Reads deliveries from the database, within the room that the buffer has.

use std::collections::HashSet;

use sqlx::any::AnyRow;
use sqlx::{FromRow, Row};

use super::buffer::{MAX_CHAIN, MAX_CHAIN_BYTES, Parcel, Room};
use crate::Result;
use crate::outbox::MAX_PAYLOAD_BYTES;
use crate::store::{Db, Flag, Query, sql};
use crate::worker::lanes::LANES;

#[derive(FromRow)]
pub(super) struct Queue {
    pub first_position: i64,
    pub next_position: i64,
    pub revision: i64,
    #[sqlx(try_from = "Flag")]
    pub paused: bool,
    #[sqlx(try_from = "Flag")]
    pub down: bool,
    #[sqlx(try_from = "Flag")]
    pub any_due: bool,
    /// At any destination.
    #[sqlx(try_from = "Flag")]
    pub any_parked: bool,
    /// Milliseconds.
    pub next_due_in: Option<i64>,
}

pub(super) async fn queue(db: &mut Db, destination: &str) -> Result<Queue> {
    let first_due =
        "SELECT min(next_attempt_at) FROM unstuck_deliveries WHERE destination = $1 AND next_attempt_at";
    sql(format!(
        "SELECT first_position, next_position, revision, paused_because IS NOT NULL AS paused, down_since IS NOT NULL AS down,
           ({first_due} <= @now) IS NOT NULL AS any_due, ({first_due} > @now) - @now AS next_due_in,
           (SELECT min(key_hash) FROM unstuck_deliveries WHERE parked_position IS NOT NULL) IS NOT NULL AS any_parked
         FROM unstuck_destinations WHERE name = $1"
    ))
    .bind(destination)
    .one(db)
    .await
}

/// Those of `positions` that are no longer to be sent.
pub(super) async fn withdrawn(db: &mut Db, positions: Vec<i64>) -> Result<HashSet<i64>> {
    let open =
        sql("SELECT position FROM unstuck_deliveries WHERE position @in(position) AND state <> 'failed'");
    let open: HashSet<i64> =
        open.ints("position", positions.iter().copied()).values(db).await?.into_iter().collect();
    Ok(positions.into_iter().filter(|position| !open.contains(position)).collect())
}

pub(super) async fn pending(
    db: &mut Db,
    queue: &Queue,
    from: i64,
    lanes: i64,
    room: Room,
) -> Result<Vec<Parcel>> {
    let key_is_parked = "(SELECT 1 FROM unstuck_deliveries p WHERE p.key_hash = d.key_hash AND p.parked_position IS NOT NULL LIMIT 1)";
    let selection = Selection {
        condition: format!("position >= $3 AND position < $4 AND state = 'pending' AND {}", in_lanes("$5")),
        order: "position",
        blocked: if queue.any_parked { key_is_parked } else { NEVER },
    };
    read(db, selection.query(room).bind(from).bind(queue.next_position).bind(lanes)).await
}

/// The parked deliveries that are due. Where a key has just been freed, some of those behind it too.
pub(super) async fn due(
    db: &mut Db,
    destination: &str,
    lanes: i64,
    busy_keys: &[i64],
    room: Room,
) -> Result<Vec<Parcel>> {
    let firsts = Selection {
        condition: format!(
            "destination = $3 AND next_attempt_at <= @now AND {} AND NOT (key_hash @in(busy))",
            in_lanes("$4")
        ),
        order: "next_attempt_at",
        blocked: NEVER,
    };
    let firsts = firsts.query(room).bind(destination).bind(lanes).ints("busy", busy_keys.iter().copied());
    let mut parcels = read(db, firsts).await?;

    let freed: Vec<_> = parcels
        .iter()
        .filter(|first| first.attempts == 0)
        .map(|first| (first.key_hash, first.position))
        .collect();
    let mut bytes = room.bytes - parcels.iter().map(|parcel| parcel.size).sum::<i64>();
    let behind = Selection {
        condition: "key_hash = $3 AND parked_position > $4".into(),
        order: "parked_position",
        blocked: NEVER,
    };
    for (key, position) in freed {
        if bytes <= 0 || parcels.len() as i64 >= 4 * room.parcels {
            break;
        }
        let room = Room { parcels: MAX_CHAIN - 1, bytes: bytes.min(MAX_CHAIN_BYTES) };
        let followers = read(db, behind.query(room).bind(key).bind(position)).await?;
        bytes -= followers.iter().map(|parcel| parcel.size).sum::<i64>();
        parcels.extend(followers);
    }
    Ok(parcels)
}

fn in_lanes(mask: &str) -> String {
    format!("({mask} >> CAST(key_hash % {LANES} AS INTEGER)) & 1 = 1")
}

const NEVER: &str = "CAST(NULL AS INTEGER)";

struct Selection {
    /// Its parameters start at `$3`.
    condition: String,
    order: &'static str,
    /// Not NULL for a delivery that will only be parked, whose payload is not needed.
    blocked: &'static str,
}

impl Selection {
    /// The first row comes whatever its size, so that a large message cannot stop the queue.
    fn query(&self, room: Room) -> Query {
        let Self { condition, order, blocked } = self;
        sql(format!(
            "SELECT d.position, d.key_hash, d.size, d.attempts, d.failing_since, d.blocked, o.public_id, @bytes(o.topic),
               @bytes(o.ordering_key), CASE WHEN d.blocked IS NULL AND d.size <= {MAX_PAYLOAD_BYTES} THEN @bytes(o.payload) END
             FROM (SELECT *, sum(CAST(size AS INTEGER)) OVER (ORDER BY place ROWS UNBOUNDED PRECEDING) - size AS before
                   FROM (SELECT position, message_id, key_hash, size, attempts, failing_since, {order} AS place, {blocked} AS blocked
                         FROM unstuck_deliveries d WHERE {condition} ORDER BY {order} LIMIT $1) AS d) AS d
             CROSS JOIN unstuck_outbox o WHERE o.id = d.message_id AND d.before < $2"
        ))
        .bind(room.parcels)
        .bind(room.bytes)
    }
}

async fn read(db: &mut Db, query: Query) -> Result<Vec<Parcel>> {
    let mut parcels: Vec<Parcel> = query.all(db).await?;
    parcels.sort_by_key(|parcel| parcel.position);
    Ok(parcels)
}

impl FromRow<'_, AnyRow> for Parcel {
    fn from_row(row: &AnyRow) -> sqlx::Result<Self> {
        Ok(Self {
            position: row.try_get(0)?,
            key_hash: row.try_get(1)?,
            size: row.try_get(2)?,
            attempts: row.try_get(3)?,
            failing_since: row.try_get(4)?,
            blocked: row.try_get::<Option<i64>, _>(5)?.is_some(),
            id: row.try_get(6)?,
            topic: row.try_get(7)?,
            ordering_key: row.try_get(8)?,
            payload: row.try_get::<Option<Vec<u8>>, _>(9)?.map(Into::into),
        })
    }
}
