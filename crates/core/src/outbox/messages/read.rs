use std::collections::HashMap;

use super::describe::{Stored, describe};
use super::{Delivery, MessageFacts, MessageMore};
use crate::Result;
use crate::erased::ERASED_PAYLOAD;
use crate::item::{Event, Item, Tone};
use crate::mirror::Attachment;
use crate::store::{Db, sql};
use crate::time::Timestamp;

const SHOWN_BYTES: i64 = 256 << 10;

/// One row number, or none.
pub(super) async fn row_of(db: &mut Db, id: &str) -> Result<Vec<i64>> {
    sql("SELECT id FROM unstuck_outbox WHERE public_id = $1").bind(id.trim()).values(db).await
}

pub(super) async fn find(db: &mut Db, id: &str) -> Result<Option<Item<MessageFacts>>> {
    let row = row_of(db, id).await?;
    Ok(load(db, &row).await?.pop())
}

/// Messages are read before their deliveries: a command that commits in between then makes the version
/// look old, never new.
pub(super) async fn load(db: &mut Db, rows: &[i64]) -> Result<Vec<Item<MessageFacts>>> {
    let mut messages: Vec<Stored> =
        sql(format!("SELECT id, public_id, @bytes(topic) AS topic, @bytes(ordering_key) AS ordering_key, created_at,
           source, version + (SELECT count(*) FROM unstuck_command_targets WHERE kind = 'message' AND target = o.public_id) AS version,
           (SELECT state FROM unstuck_unrouted WHERE message_id = o.id) AS unrouted, mirror, {},
           CASE octet_length(payload) WHEN {} THEN payload = '{ERASED_PAYLOAD}' ELSE false END AS is_erased
         FROM unstuck_outbox o WHERE id @in(id)", Attachment::columns("o.source"), ERASED_PAYLOAD.len()))
        .ints("id", rows.iter().copied())
        .all(db)
        .await?;
    let mut deliveries: Vec<Delivery> = sql("SELECT message_id, position, destination, state, attempts, next_attempt_at,
           CAST(NULL AS BIGINT) AS sent_at, d.last_error, cause, key_hash,
           (SELECT public_id FROM unstuck_outbox WHERE d.state IN ('held', 'pending') AND id <> d.message_id AND id =
              (SELECT message_id FROM unstuck_deliveries p WHERE p.key_hash = d.key_hash AND p.parked_position IS NOT NULL
               ORDER BY p.parked_position LIMIT 1)) AS waits_behind,
           CASE WHEN NOT EXISTS (SELECT 1 FROM unstuck_definitions WHERE kind = 'destination' AND name = d.destination) THEN 'forgotten'
                WHEN t.paused_because IS NOT NULL THEN 'paused' WHEN t.down_since IS NOT NULL THEN 'down' END AS destination_trouble
         FROM unstuck_deliveries d JOIN unstuck_destinations t ON t.name = d.destination WHERE message_id @in(id)
         UNION ALL SELECT message_id, 0, destination, 'sent', attempts, NULL, sent_at, NULL, NULL, 0, NULL, NULL
         FROM unstuck_receipts WHERE message_id @in(id)")
    .ints("id", rows.iter().copied())
    .all(db)
    .await?;
    // Unsorted rows arrive while the database is still finding the rest.
    messages.sort_by_key(|message| -message.id);
    deliveries.sort_by(|a, b| a.destination.cmp(&b.destination));
    let mut by_message = HashMap::<_, Vec<_>>::new();
    for delivery in deliveries {
        by_message.entry(delivery.message_id).or_default().push(delivery);
    }
    let with_deliveries = |message: Stored| {
        let own = by_message.remove(&message.id).unwrap_or_default();
        describe(message, own)
    };
    Ok(messages.into_iter().map(with_deliveries).collect())
}

pub(super) async fn details(db: &mut Db, message: &Item<MessageFacts>) -> Result<(Vec<Event>, MessageMore)> {
    let mut events = vec![Event { at: message.at, tone: Tone::Quiet, text: "Written to the outbox".into() }];
    let failures = sql(
        "SELECT destination, attempt, error, at FROM unstuck_delivery_failures WHERE message_id = $1 ORDER BY at, attempt",
    );
    for (destination, attempt, error, at) in
        failures.bind(message.facts.row).all::<(String, i64, String, Timestamp)>(db).await?
    {
        events.push(Event {
            at,
            tone: Tone::Warn,
            text: format!("Attempt {attempt} to {destination} failed: {error}"),
        });
    }
    for Delivery { destination, attempts, sent_at, .. } in &message.facts.deliveries {
        let text = format!("Delivered to {destination} on attempt {attempts}");
        events.extend(sent_at.map(|at| Event { at, tone: Tone::Good, text }));
    }
    if let Some(origin) = &message.facts.origin {
        events = origin.mirror.timeline(message);
    }
    let stored = format!(
        "SELECT substr(@bytes(payload), 1, {SHOWN_BYTES}), octet_length(payload) FROM unstuck_outbox WHERE id = $1"
    );
    let (shown, payload_bytes): (Option<Vec<u8>>, i64) = sql(stored).bind(message.facts.row).one(db).await?;
    let payload = String::from_utf8_lossy(&shown.unwrap_or_default()).into_owned();
    Ok((events, MessageMore { payload, payload_bytes, payload_cut: payload_bytes > SHOWN_BYTES }))
}
