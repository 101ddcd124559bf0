//! How far behind the outbox is and how much has left it, at a cost that does not grow with either.

use crate::Result;
use crate::store::{Db, sql};
use crate::time::Timestamp;

/// The id of the message that has waited longest, and when it was written.
pub async fn oldest_unsent(db: &mut Db) -> Result<Option<(String, Timestamp)>> {
    sql("SELECT public_id, created_at FROM (
           SELECT (SELECT message_id FROM unstuck_deliveries
                   WHERE position >= t.first_position AND position < t.next_position AND state <> 'failed'
                   ORDER BY position LIMIT 1) AS first_id FROM unstuck_destinations t WHERE backlog > 0
           UNION ALL SELECT min(message_id) FROM unstuck_arrivals
           UNION ALL SELECT min(message_id) FROM unstuck_unrouted WHERE state = 'unrouted'
         ) AS firsts JOIN unstuck_outbox ON id = first_id ORDER BY created_at LIMIT 1")
    .optional(db)
    .await
}

/// What Unstuck's own relays have delivered so far. Pruning does not lower it.
pub async fn delivered(db: &mut Db) -> Result<i64> {
    let own =
        sql("SELECT CAST(coalesce(sum(sent), 0) AS BIGINT) FROM unstuck_destinations WHERE name NOT LIKE $1");
    own.bind(super::mirrored::destination("%")).value(db).await
}
