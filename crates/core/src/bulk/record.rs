//! A bulk's row.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::item::{Kind, Tone, Verb};
use crate::money::Money;
use crate::store::{Db, Json, Tx, sql, text_enum};
use crate::time::Timestamp;
use crate::{Result, cause};

pub(super) const PREVIEW_LASTS: Duration = Duration::from_secs(24 * 3600);
const MOST_REASONS: usize = 30;
const MOST_EXAMPLES: usize = 100;

text_enum! {
    pub enum BulkState {
        Running = "running",
        /// Nothing has been done yet.
        Previewed = "previewed",
        Stopped = "stopped",
        Done = "done",
    }
}

impl BulkState {
    pub(super) fn tone(self) -> Tone {
        match self {
            Self::Running => Tone::Busy,
            Self::Previewed | Self::Stopped => Tone::Quiet,
            Self::Done => Tone::Good,
        }
    }
}

/// Items that were passed over for one reason.
#[derive(Debug, Clone, Serialize, Deserialize, TS)]
pub struct Skipped {
    /// As it was said of the first.
    pub why: String,
    pub count: i64,
    /// The first 100.
    pub ids: Vec<String>,
}

pub(super) fn skip(skipped: &mut Vec<Skipped>, id: &str, why: &str) {
    let why = if skipped.len() < MOST_REASONS { why } else { "Other reasons." };
    let alike = |other: &Skipped| other.why == why || cause::normalise(&other.why) == cause::normalise(why);
    let place = skipped.iter().position(alike).unwrap_or_else(|| {
        skipped.push(Skipped { why: why.into(), count: 0, ids: Vec::new() });
        skipped.len() - 1
    });
    let alike = &mut skipped[place];
    alike.count += 1;
    if alike.ids.len() < MOST_EXAMPLES {
        alike.ids.push(id.into());
    }
}

/// What the preview fixed. It never changes.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Plan {
    pub scope: String,
    pub tag: Option<String>,
    pub total: i64,
    pub steps: i64,
    pub dangerous: i64,
    pub refunds: Vec<Money>,
    pub left_out: Vec<Skipped>,
    /// More items matched than one bulk takes.
    pub cut: bool,
    /// Some of its items, as id and effect.
    pub examples: Vec<(String, String)>,
}

#[derive(Debug, sqlx::FromRow)]
pub(super) struct Bulk {
    pub id: i64,
    pub state: BulkState,
    pub version: i64,
    pub verb: Verb,
    pub kind: Kind,
    pub plan: Json<Plan>,
    pub next_step: i64,
    pub applied: i64,
    pub skipped: Json<Vec<Skipped>>,
    /// Of the command that confirmed it, as are the actor and the reason.
    pub command_id: Option<i64>,
    pub actor: Option<String>,
    pub reason: Option<String>,
    pub created_at: Timestamp,
    pub moved_at: Timestamp,
}

impl Bulk {
    pub async fn find(db: &mut Db, id: Option<i64>) -> Result<Option<Self>> {
        sql("SELECT * FROM unstuck_bulks WHERE id = $1").bind(id).optional(db).await
    }

    pub async fn lock(tx: &mut Tx, id: Option<i64>) -> Result<Option<Self>> {
        sql("SELECT * FROM unstuck_bulks WHERE id = $1 @lock").bind(id).optional(tx).await
    }

    pub fn skipped_count(&self) -> i64 {
        self.skipped.0.iter().map(|skipped| skipped.count).sum()
    }

    /// "Retry 1,204 messages".
    pub fn title(&self) -> String {
        format!(
            "{} {}",
            cause::capitalised(self.verb.as_str()),
            cause::count_of(self.plan.0.total, self.kind.as_str())
        )
    }

    pub fn report(&self) -> String {
        let (applied, skipped) = (self.applied, self.skipped_count());
        let mut report = format!("{}: applied to {}", self.title(), cause::grouped(applied as u64));
        for (count, what) in [(skipped, "skipped"), (self.plan.0.total - applied - skipped, "not reached")] {
            if count > 0 {
                report += &format!(", {} {what}", cause::grouped(count as u64));
            }
        }
        report + "."
    }
}
