//! Lists and counts of messages.

use super::{MessageFacts, read};
use crate::Result;
use crate::item::listing::{self, Key, Listing, NEWEST, OLDEST, PLACE, TEXT};
use crate::item::{Item, Kind, ListQuery, Page, StateCount, tally};
use crate::outbox::MessageState;
use crate::store::{Db, sql};

const DELIVERIES: &str = "unstuck_deliveries";

/// A message is listed under a state if it is in that state at any destination, and under `sent` once it
/// is sent at all of them. An unrouted message's place is its topic.
pub(super) async fn list(db: &mut Db, query: &ListQuery) -> Result<Page<Item<MessageFacts>>> {
    // Subqueries that give one value are never planned as joins, which could read a table whole.
    let has = |table: &str, condition: &str| {
        format!(
            "(SELECT 1 FROM {table} x WHERE x.message_id = t.message_id AND {condition} LIMIT 1) IS NOT NULL"
        )
    };
    let wants_cause = query.cause.as_ref().is_some_and(|cause| !cause.is_empty());
    let reads_outbox = query.state.is_none() && !wants_cause;
    let is = |condition: String| match reads_outbox {
        true => condition,
        false => format!("(SELECT {condition} FROM unstuck_outbox o WHERE o.id = t.message_id)"),
    };
    let (place, cause) = (listing::has_place(query, "destination"), listing::has_cause(query, "cause"));
    let mut sieves: Vec<_> = listing::in_period(query, "created_at").map(is).into_iter().collect();
    let mut sieve_by_place = || {
        let at_place =
            [DELIVERIES, "unstuck_receipts"].map(|table| has(table, &format!("destination = {PLACE}")));
        sieves.extend(query.place.as_ref().map(|_| format!("({})", at_place.join(" OR "))));
    };
    // Spelt out, so that the index of troubled deliveries serves it.
    let in_trouble = |state: &MessageState| format!("state = '{state}' AND state <> 'pending'");
    let troubled =
        |state: &MessageState| (DELIVERIES, format!("{} AND {cause} AND {place}", in_trouble(state)));
    let streams = match query.state()? {
        None if wants_cause => MessageState::ALL.iter().map(troubled).collect(),
        None => {
            sieve_by_place();
            sieves.extend(
                query.cause.as_ref().map(|_| format!("NOT {}", has(DELIVERIES, "cause IS NOT NULL"))),
            );
            vec![("(SELECT id AS message_id, * FROM unstuck_outbox)", "true".into())]
        }
        Some(MessageState::Sent) => {
            sieve_by_place();
            vec![("unstuck_receipts", format!("{} AND NOT {}", !wants_cause, has(DELIVERIES, "true")))]
        }
        Some(MessageState::Pending) => {
            let waits_there = has(DELIVERIES, &format!("state = 'pending' AND {place}"));
            sieves.extend(query.place.as_ref().map(|_| waits_there));
            let possible = !wants_cause;
            vec![
                ("unstuck_arrivals", possible.to_string()),
                (DELIVERIES, format!("{possible} AND state = 'pending'")),
            ]
        }
        Some(state) => {
            let topic = listing::has_place(query, "topic");
            vec![
                ("unstuck_unrouted", format!("{} AND state = '{state}' AND {topic}", !wants_cause)),
                troubled(&state),
            ]
        }
    };
    let in_error = format!(
        "t.message_id IN (SELECT message_id FROM {DELIVERIES} WHERE message_id >= {OLDEST} AND message_id < {NEWEST} AND {})",
        listing::mentioned_in(query, &["last_error"])
    );
    let listing = Listing {
        streams,
        key: Key::Serial("message_id"),
        sieves,
        named: &format!(
            "SELECT id FROM unstuck_outbox WHERE public_id = {TEXT} UNION ALL SELECT id FROM unstuck_outbox
             WHERE substr(ordering_key, 1, 100) = substr({TEXT}, 1, 100) AND ordering_key = {TEXT}
             UNION ALL SELECT id FROM unstuck_outbox WHERE public_id IN (SELECT name || ':' || {TEXT} FROM unstuck_sources)"
        ),
        mentions: format!(
            "({} OR {in_error})",
            is(listing::mentioned_in(query, &["public_id", "topic", "ordering_key"]))
        ),
    };
    let ids = listing.ids(db, query).await?;
    let messages = read::load(db, &listing::numbers(&ids.items)).await?;
    Ok(ids.holding(messages))
}

/// A message counts once for each of its destinations.
pub(super) async fn counts(db: &mut Db) -> Result<Vec<StateCount>> {
    // One statement, so that the figures are of one moment. The backlog includes the parked deliveries.
    let rows = sql(format!(
        "SELECT 'pending', backlog FROM unstuck_destinations
         UNION ALL SELECT 'sent', sent - pruned FROM unstuck_destinations
         UNION ALL SELECT 'pending', count(*) FROM unstuck_arrivals UNION ALL {}",
        tally::BY_STATE
    ));
    let mut rows: Vec<(MessageState, i64)> = rows.bind(Kind::Message).all(db).await?;
    let parked = [MessageState::Stuck, MessageState::Retrying, MessageState::Held];
    rows.push((
        MessageState::Pending,
        -rows.iter().filter(|row| parked.contains(&row.0)).map(|row| row.1).sum::<i64>(),
    ));
    Ok(StateCount::tally(MessageState::ALL, &rows, MessageState::tone))
}
