//! The slow read behind the refreshes. It finds what they cannot: very late commits, and closed rows that
//! changed without a trace or were deleted.

use std::collections::HashSet;
use std::time::Instant;

use super::session::{Queue, Session};
use crate::cause::grouped;
use crate::config::{Field, SourceKind};
use crate::store::sql;
use crate::{Error, Result, orders};

/// Their ids are held in memory.
const MOST_ROWS: usize = 1_000_000;

pub(super) struct FullPass {
    pub queue: Queue,
    older: Option<i64>,
    without_id: i64,
}

impl FullPass {
    pub async fn start(session: &mut Session) -> Result<Self> {
        let (mut db, name) = (session.read().await?, &session.shelf.source);
        let start = session.window(db.now().await?);
        let unfinished = session.shelf.unfinished(&mut db).await?;
        let unreadable = sql("SELECT id FROM unstuck_unreadable_rows WHERE source = $1").bind(name);
        let mut known: Vec<String> = unreadable.values(&mut db).await?;
        let has_orders = session.shelf.kind == SourceKind::Orders;
        if has_orders {
            known.extend(orders::mirrored::placed_since(&mut db, name, start).await?);
        }
        drop(db);

        let (started, Session { table, connection, .. }) = (Instant::now(), session);
        let (window, open) =
            (table.window(connection, start).await?, table.unfinished(connection, start).await?);
        let listed = table.list(connection, &format!("{window} AND {open}"), None, MOST_ROWS + 1).await?;
        if listed.len() > MOST_ROWS {
            return Err(Error::config(format!(
                "It has more than {} rows to watch. Narrow its `watch_from` or its `filter`",
                grouped(MOST_ROWS as u64)
            )));
        }
        let mut older = Some(0);
        if !has_orders && table.source.has(Field::CreatedAt) {
            let counting = table.select("count(*)", &table.filtered(&format!("NOT {window} AND {open}")));
            // The history may be too long to count within the timeout, which takes nothing from the rest.
            let counted =
                connection.read(&counting).await.ok().and_then(|rows| rows.concat().pop()??.integer());
            let grown_old = unfinished.iter().filter(|(_, created_at)| *created_at < start).count() as i64;
            older = counted.map(|count| (count - grown_old).max(0));
        }
        let without_id = listed.iter().filter(|(id, _)| id.is_none()).count() as i64;
        let refreshed: HashSet<_> = unfinished.into_iter().map(|(id, _)| id).collect();
        let ids =
            listed.into_iter().filter_map(|(id, _)| id).chain(known).filter(|id| !refreshed.contains(id));
        Ok(Self { queue: Queue::new(ids, started.elapsed()), older, without_id })
    }

    pub async fn finish(&self, session: &Session) -> Result<()> {
        let mut tx = session.write().await?;
        let noting = sql(
            "UPDATE unstuck_sources SET full_pass_at = @now, older = $2, without_id = $3 WHERE name = $1",
        );
        noting.bind(&session.shelf.source).bind(self.older).bind(self.without_id).execute(&mut tx).await?;
        tx.commit().await
    }
}
