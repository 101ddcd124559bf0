//! What attached outboxes add to the figures of Unstuck's own.

use crate::Result;
use crate::store::{Db, sql};
use crate::time::Timestamp;

/// Rows are mirrored in no order of age, so a queue's first need not be its oldest.
pub async fn waiting_since(db: &mut Db) -> Result<Option<Timestamp>> {
    sql("SELECT min(waiting_since) FROM unstuck_sources WHERE kind = 'messages'").value(db).await
}

/// Rows seen to leave. Those that had left before the table was attached are not among them.
pub async fn delivered(db: &mut Db) -> Result<i64> {
    sql("SELECT CAST(coalesce(sum(departures), 0) AS BIGINT) FROM unstuck_sources WHERE kind = 'messages'")
        .value(db)
        .await
}
