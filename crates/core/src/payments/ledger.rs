//! The one row that says how far the provider has been read, and at what cost.
//!
//! Its lock serialises every write to payments and findings. Take it after any claim and before any order.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::Result;
use crate::store::{Db, Json, Tx, sql};
use crate::time::Timestamp;

pub const DAY: Duration = Duration::from_secs(86_400);
pub const MONTH: Duration = Duration::from_secs(30 * 86_400);

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Ledger {
    pub account: Option<String>,
    pub live: Option<bool>,
    /// The key under which charges were matched when they were listed.
    pub metadata_key: Option<String>,
    pub listing: Option<Listing>,
    /// Every charge made since then is known.
    pub listed_from: Option<Timestamp>,
    /// The time of the newest event that has been handled, on the provider's clock.
    pub newest_event: Option<Timestamp>,
    pub feed_pass: Option<FeedPass>,
    /// When the last whole pass over the feed began.
    pub swept_at: Option<Timestamp>,
    pub budget: Budget,
    pub trouble: Option<Trouble>,
    /// An agent whose key is for another account or mode, and how it differs.
    pub foreign_key: Option<(String, String)>,
    /// An agent that cannot receive webhooks, and why.
    pub deaf_agent: Option<(String, String)>,
    pub sent_live_refund: bool,
    /// Few payments match an order, so those without one are not reported.
    pub matching_is_broken: bool,
    /// Payments before this lack orders because matching was broken or orders were not yet kept.
    pub unmatched_before: Option<Timestamp>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Listing {
    pub from: Timestamp,
    pub started_at: Timestamp,
    /// Sessions come first, so that each charge finds its own.
    pub sessions_done: bool,
    pub after: Option<String>,
    pub reached: Timestamp,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct FeedPass {
    pub started_at: Timestamp,
    pub after: Option<String>,
    pub newest_event: Option<Timestamp>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Trouble {
    pub cause: String,
    pub since: Timestamp,
    pub last_at: Timestamp,
    /// The provider said no, so waiting will not mend it.
    pub refused: bool,
}

/// A leaky bucket of reads. People's commands and refunds are counted, and never held back.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Budget {
    pub per_month: i64,
    pub total_reads: i64,
    owed: f64,
    owed_at: Timestamp,
}

impl Default for Budget {
    fn default() -> Self {
        Self { per_month: Self::share_for(0), total_reads: 0, owed: 0.0, owed_at: Timestamp(0) }
    }
}

impl Budget {
    /// A fifth of Stripe's ration, which is 500 reads a transaction and at least 10,000 a month.
    pub fn share_for(charges_in_a_month: i64) -> i64 {
        (500 * charges_in_a_month).max(10_000) / 5
    }

    pub fn spend(&mut self, reads: i64, now: Timestamp) {
        (self.owed, self.owed_at) = (self.owed(now) + reads as f64, now);
        self.total_reads += reads;
    }

    /// Polling stops first, so that it cannot starve the reads that have a reason.
    pub fn allows_polling(&self, now: Timestamp) -> bool {
        self.owed(now) < self.earned_in(3 * DAY)
    }

    pub fn allows_reading(&self, now: Timestamp) -> bool {
        self.owed(now) < self.earned_in(7 * DAY)
    }

    fn owed(&self, now: Timestamp) -> f64 {
        (self.owed - self.earned_in(now.since(self.owed_at))).max(0.0)
    }

    fn earned_in(&self, time: Duration) -> f64 {
        self.per_month as f64 * time.div_duration_f64(MONTH)
    }
}

impl Ledger {
    /// Whether it is known to be of another account or mode than these.
    pub fn is_of_another(&self, account: Option<&str>, live: bool) -> bool {
        self.account.as_deref().zip(account).is_some_and(|(own, new)| own != new)
            || self.live.is_some_and(|own| own != live)
    }

    pub async fn read(db: &mut Db) -> Result<Self> {
        Ok(Self::with_time(db).await?.0)
    }

    pub async fn with_time(db: &mut Db) -> Result<(Self, Timestamp)> {
        let (Json(mut ledger), now): (Json<Self>, _) =
            sql("SELECT state, @now FROM unstuck_ledger").one(db).await?;
        // After the clock is set back, the last sweep must not pass for a fresh one.
        ledger.swept_at = ledger.swept_at.map(|at| if at > now { now - DAY } else { at });
        Ok((ledger, now))
    }

    pub async fn lock(tx: &mut Tx) -> Result<Self> {
        Ok(sql("SELECT state FROM unstuck_ledger @lock").value::<Json<Self>>(tx).await?.0)
    }

    /// Locks it, and writes it back if `change` changed it.
    pub async fn update<T>(tx: &mut Tx, change: impl FnOnce(&mut Self) -> T) -> Result<T> {
        let before = Self::lock(tx).await?;
        let mut ledger = before.clone();
        let result = change(&mut ledger);
        if ledger != before {
            sql("UPDATE unstuck_ledger SET state = $1").bind(Json(ledger)).execute(tx).await?;
        }
        Ok(result)
    }

    /// How far back the sweep goes, or will once its listing ends. Older charges come from searches.
    pub fn reach(&self) -> Timestamp {
        let listing = self.listing.as_ref().map(|listing| listing.from);
        listing.into_iter().chain(self.listed_from).min().unwrap_or(Timestamp(0))
    }

    /// Whether a charge made at `time` can be expected to have found its order.
    pub fn matches_at(&self, time: Timestamp) -> bool {
        !self.matching_is_broken && Some(time) >= self.unmatched_before
    }

    /// Whether the lack of a charge made at `time` proves that there is none.
    pub fn covers(&self, time: Timestamp) -> bool {
        self.listed_from.is_some_and(|from| from <= time)
    }
}
