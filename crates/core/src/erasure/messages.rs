//! A customer's messages: those that hold their address, and those under the key of one of their orders.

use super::records::Records;
use super::sweep::{self, Table};
use super::words::Words;
use crate::Result;
use crate::erased::{ERASED, ERASED_PAYLOAD};
use crate::store::{Flag, Store, Tx, sql};

/// A condition on the message `m`: it is on its way, and nobody has given up on it.
pub(super) const ON_ITS_WAY: &str = "(EXISTS (SELECT 1 FROM unstuck_arrivals WHERE message_id = m.id)
    OR EXISTS (SELECT 1 FROM unstuck_deliveries WHERE message_id = m.id AND state <> 'failed'))";
const UNROUTED: &str =
    "EXISTS (SELECT 1 FROM unstuck_unrouted WHERE message_id = m.id AND state = 'unrouted')";
/// A key that is a bare number may as well be a user's or an invoice's.
const MAY_BE_AN_ORDERS: &str = "(ltrim(ordering_key, '0123456789') <> '' OR lower(topic) LIKE '%order%')";
/// Unstuck wrote it, so it is known to be whole without the address.
const ORDER_EVENT: &str = r#"(m.topic IN ('order.paid', 'order.failed', 'order.compensated') AND m.source = 'local'
    AND m.payload LIKE '{"order_id":%,"flow":%,"customer_email":%,"amount":%,"currency":"___"}')"#;

#[derive(sqlx::FromRow)]
pub(super) struct Message {
    id: i64,
    pub public_id: String,
    pub version: i64,
    key: Option<Vec<u8>>,
    event: Option<String>,
    /// A receiver is still to get what would be erased.
    #[sqlx(try_from = "Flag")]
    pub is_awaited: bool,
}

/// It reads every payload, so it runs outside any transaction.
pub(super) async fn mentioning(store: &Store, words: &Words) -> Result<Vec<i64>> {
    let outbox = Table::numbered("unstuck_outbox", "id", &["payload", "ordering_key"]);
    let mut ids = Vec::new();
    for column in outbox.columns {
        ids.extend(
            sweep::find(store, &outbox, column, words)
                .await?
                .into_iter()
                .filter_map(|(id, _)| id.parse::<i64>().ok()),
        );
    }
    Ok(ids)
}

pub(super) async fn of(tx: &mut Tx, records: &Records, mentioning: Vec<i64>) -> Result<Vec<Message>> {
    let (local, attached) = records.order_keys();
    // The index holds the first 100 characters of a key.
    let starts: Vec<String> =
        local.iter().chain(&attached).map(|id| id.chars().take(100).collect()).collect();
    sql(format!(
        "SELECT id, public_id, version, @bytes(ordering_key) AS key, CASE WHEN {ORDER_EVENT} THEN payload END AS event,
           ({ON_ITS_WAY} OR {UNROUTED} AND NOT {ORDER_EVENT}) AS is_awaited
         FROM unstuck_outbox m WHERE id IN (SELECT id FROM unstuck_outbox WHERE id @in(id)
           UNION SELECT id FROM unstuck_outbox
           WHERE ordering_key IS NOT NULL AND substr(ordering_key, 1, 100) @in(start) AND {MAY_BE_AN_ORDERS}
             AND (source = 'local' AND ordering_key @in(local) OR source <> 'local' AND ordering_key @in(attached)))"
    ))
    .ints("id", mentioning)
    .texts("start", starts)
    .texts("local", local)
    .texts("attached", attached)
    .all(tx)
    .await
}

/// An application's payload may hold more of the customer than Unstuck knows to look for, so all of it goes.
pub(super) async fn strip(tx: &mut Tx, messages: &[Message], words: &Words) -> Result<()> {
    let messages = || messages.iter().filter(|message| !message.is_awaited);
    let payload = |message: &Message| match &message.event {
        Some(event) if let Ok(mut event) = serde_json::from_str::<serde_json::Map<_, _>>(event) => {
            event.insert("customer_email".into(), serde_json::Value::Null);
            serde_json::Value::from(event).to_string()
        }
        _ => ERASED_PAYLOAD.into(),
    };
    let key = |message: &Message| {
        message
            .key
            .as_ref()
            .filter(|key| words.points_to_them(&String::from_utf8_lossy(key)))
            .map(|_| ERASED.to_owned())
    };
    sql("UPDATE unstuck_outbox SET payload = batch.erased, ordering_key = coalesce(batch.key, ordering_key), version = version + 1
         FROM @batch WHERE unstuck_outbox.id = batch.id")
    .ints("id", messages().map(|message| message.id))
    .texts("erased", messages().map(payload))
    .texts("key", messages().map(key))
    .execute(tx)
    .await
    .map(drop)
}
