//! Where a source's rows are kept: among the messages, the runs or the orders.

use std::collections::HashMap;

use crate::config::SourceKind::{self, Messages, Orders, Runs};
use crate::mirror::{Change, Mirror};
use crate::store::{Db, Tx};
use crate::time::Timestamp;
use crate::{Result, orders, outbox, schedule};

const REMOVED_AT_ONCE: usize = 2000;

#[derive(Clone)]
pub(super) struct Shelf {
    pub source: String,
    pub kind: SourceKind,
}

impl Shelf {
    pub async fn load(&self, db: &mut Db, ids: &[String]) -> Result<HashMap<String, Mirror>> {
        let mirrors = match self.kind {
            Messages => outbox::mirrored::load(db, &self.source, ids).await?,
            Runs => schedule::mirrored::load(db, &self.source, ids).await?,
            Orders => orders::mirrored::load(db, &self.source, ids).await?,
        };
        Ok(mirrors.into_iter().map(|mirror| (mirror.row.id.clone(), mirror)).collect())
    }

    /// `load`, keeping commands from these rows until the transaction ends. Writes need it.
    pub async fn lock(&self, tx: &mut Tx, ids: &[String]) -> Result<HashMap<String, Mirror>> {
        match self.kind {
            Messages => outbox::mirrored::lock(tx).await?,
            Runs => schedule::mirrored::lock(tx, &self.source, ids).await?,
            Orders => orders::mirrored::lock(tx, &self.source, ids).await?,
        }
        self.load(tx, ids).await
    }

    /// The rows that every refresh reads again, and when each was created.
    pub async fn unfinished(&self, db: &mut Db) -> Result<Vec<(String, Timestamp)>> {
        match self.kind {
            Messages => outbox::mirrored::unfinished(db, &self.source).await,
            Runs => schedule::mirrored::unfinished(db, &self.source).await,
            Orders => orders::mirrored::unfinished(db, &self.source).await,
        }
    }

    /// Returns the ids whose place a local item has taken.
    pub async fn save(&self, tx: &mut Tx, changes: &[Change]) -> Result<Vec<String>> {
        match self.kind {
            _ if changes.is_empty() => {}
            Messages => outbox::mirrored::save(tx, &self.source, changes).await?,
            Runs => schedule::mirrored::save(tx, &self.source, changes).await?,
            Orders => return orders::mirrored::save(tx, &self.source, changes).await,
        }
        Ok(Vec::new())
    }

    pub async fn remove(&self, tx: &mut Tx, ids: &[String]) -> Result<()> {
        match self.kind {
            _ if ids.is_empty() => Ok(()),
            Messages => outbox::mirrored::remove(tx, &self.source, ids).await,
            Runs => schedule::mirrored::remove(tx, &self.source, ids).await,
            Orders => orders::mirrored::remove(tx, &self.source, ids).await,
        }
    }

    pub async fn clear(&self, tx: &mut Tx) -> Result<()> {
        let ids = match self.kind {
            Messages => outbox::mirrored::all(tx, &self.source).await?,
            Runs => schedule::mirrored::all(tx, &self.source).await?,
            Orders => orders::mirrored::placed_since(tx, &self.source, Timestamp(i64::MIN)).await?,
        };
        for some in ids.chunks(REMOVED_AT_ONCE) {
            self.lock(tx, some).await?;
            self.remove(tx, some).await?;
        }
        Ok(())
    }
}
