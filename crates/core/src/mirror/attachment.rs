//! What anyone may know of a source, from the registry: no SQL, and no login.

use serde::{Deserialize, Serialize};

use crate::config::LinkTemplate;
use crate::item::Verb;
use crate::store::Json;
use crate::time::Timestamp;

/// Its kind in the registry.
pub const SOURCE: &str = "source";
/// A condition on a row of `unstuck_sources`.
pub(super) const STALE: &str = "(error IS NOT NULL OR fresh_until < @now)";

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Summary {
    pub database: String,
    /// The table, the preset or "a query".
    pub reads: String,
    pub link: Option<LinkTemplate>,
    /// The verbs that it takes.
    pub write_backs: Vec<Verb>,
}

/// It is empty for local work.
#[derive(Debug, Clone, Default, sqlx::FromRow)]
pub struct Attachment {
    source_summary: Option<Json<Summary>>,
    /// When the source was last read, if that is too long ago.
    pub stale_since: Option<Timestamp>,
}

impl Attachment {
    /// Its columns, for the source whose name is in the column `name`.
    pub fn columns(name: &str) -> String {
        format!(
            "(SELECT summary FROM unstuck_definitions sd WHERE {name} <> 'local' AND sd.kind = '{SOURCE}' AND sd.name = {name}) AS source_summary,
             (SELECT coalesce(read_at, ss.created_at) FROM unstuck_sources ss
              WHERE {name} <> 'local' AND ss.name = {name} AND {STALE}) AS stale_since"
        )
    }

    pub fn summary(&self) -> Option<&Summary> {
        self.source_summary.as_ref().map(|summary| &summary.0)
    }

    pub fn takes(&self, verb: Verb) -> bool {
        self.summary().is_some_and(|summary| summary.write_backs.contains(&verb))
    }
}
