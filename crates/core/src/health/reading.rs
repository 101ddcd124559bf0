//! The figures as they stand now. They come from each kind's own counts, so attached rows are in them.

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::item::{StateCount, Tone, Work};
use crate::money::Money;
use crate::store::Db;
use crate::time::Timestamp;
use crate::{Result, orders, outbox, schedule, sources};

#[derive(Debug, Clone, Default, Serialize, Deserialize, TS)]
#[serde(default)]
pub struct Levels {
    /// Messages that are neither sent nor given up on.
    pub backlog: i64,
    pub oldest_seconds: u64,
    pub failing_messages: i64,
    pub failed_runs: i64,
    pub stuck_orders: i64,
    pub money_at_risk: Vec<Money>,
}

impl Levels {
    /// Keeps the higher of each figure, so that a short trouble still shows in a long period.
    pub(super) fn rise_to(&mut self, other: &Self) {
        self.backlog = self.backlog.max(other.backlog);
        self.oldest_seconds = self.oldest_seconds.max(other.oldest_seconds);
        self.failing_messages = self.failing_messages.max(other.failing_messages);
        self.failed_runs = self.failed_runs.max(other.failed_runs);
        self.stuck_orders = self.stuck_orders.max(other.stuck_orders);
        for money in &other.money_at_risk {
            match self.money_at_risk.iter_mut().find(|own| own.currency == money.currency) {
                Some(own) if own.amount < money.amount => own.clone_from(money),
                Some(_) => {}
                None => self.money_at_risk.push(money.clone()),
            }
        }
    }
}

/// The states that each count adds up, without the empty ones. Each is a list that a screen can open.
#[derive(Debug, Clone, Serialize, TS)]
pub struct Makeup {
    backlog: Vec<StateCount>,
    failing_messages: Vec<StateCount>,
    failed_runs: Vec<StateCount>,
    stuck_orders: Vec<StateCount>,
}

#[derive(Debug, Clone, Serialize, TS)]
pub struct Reading {
    pub at: Timestamp,
    pub levels: Levels,
    pub makeup: Makeup,
    /// Absent too where only its age is known.
    pub oldest_message: Option<String>,
}

pub(super) async fn take(db: &mut Db) -> Result<Reading> {
    let in_tones = |counts: &[StateCount], tones: &[Tone]| -> Vec<StateCount> {
        counts.iter().filter(|state| state.count > 0 && tones.contains(&state.tone)).cloned().collect()
    };
    let messages = outbox::Messages::counts(db).await?;
    let makeup = Makeup {
        backlog: in_tones(&messages, &[Tone::Bad, Tone::Warn, Tone::Busy]),
        failing_messages: in_tones(&messages, &[Tone::Bad, Tone::Warn]),
        failed_runs: in_tones(&schedule::Runs::counts(db).await?, &[Tone::Bad]),
        stuck_orders: in_tones(&orders::Orders::counts(db).await?, &[Tone::Bad]),
    };
    let sum = |states: &[StateCount]| states.iter().map(|state| state.count).sum();
    let own = outbox::oldest_unsent(db).await?.map(|(id, written)| (written, Some(id)));
    let attached = sources::progress::waiting_since(db).await?.map(|since| (since, None));
    let (oldest, at) = (own.into_iter().chain(attached).min_by_key(|(since, _)| *since), db.now().await?);
    let levels = Levels {
        backlog: sum(&makeup.backlog),
        oldest_seconds: oldest.as_ref().map_or(0, |(since, _)| at.since(*since).as_secs()),
        failing_messages: sum(&makeup.failing_messages),
        failed_runs: sum(&makeup.failed_runs),
        stuck_orders: sum(&makeup.stuck_orders),
        money_at_risk: orders::money_at_risk(db).await?,
    };
    Ok(Reading { at, levels, makeup, oldest_message: oldest.and_then(|(_, id)| id) })
}
