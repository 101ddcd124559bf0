//! The pause of everything. An agent learns of it with each renewal of its lease, and `Worker::may_act`
//! is the gate that every outside effect passes.

use std::time::Duration;

use super::presence::LIVE;
use crate::Result;
use crate::item::{Outcome, Problem, Severity, outcome};
use crate::store::{Db, Flag, Store, sql};
use crate::time::Timestamp;

const REMIND_EVERY: Duration = Duration::from_secs(3600);

#[derive(Debug, Clone, sqlx::FromRow)]
pub struct Pause {
    #[sqlx(try_from = "Flag")]
    pub paused: bool,
    /// This database is a restored copy, and nothing has dealt with that yet. It counts as paused.
    #[sqlx(try_from = "Flag")]
    pub transplanted: bool,
    pub version: i64,
    /// Who paused it. Nobody did if it is a restored copy.
    pub actor: Option<String>,
    pub reason: String,
    /// Of the latest pause.
    pub paused_at: Timestamp,
    /// Retry windows and waiting times count from here at the earliest.
    pub resumed_at: Timestamp,
    /// The command that waits to hear that every agent has stopped.
    pub command_id: Option<i64>,
    pub now: Timestamp,
}

impl Pause {
    pub async fn read(db: &mut Db) -> Result<Self> {
        Self::select(db, "").await
    }

    /// Keeps a person from pausing until the transaction ends, so that the command either finds this
    /// agent alive and waits for it, or is seen by it.
    pub(super) async fn hold(db: &mut Db) -> Result<Self> {
        Self::select(db, "@share").await
    }

    async fn select(db: &mut Db, lock: &str) -> Result<Self> {
        let moved = "home <> (SELECT home FROM unstuck_home)";
        let select = format!(
            "SELECT paused, {moved} AS transplanted, version, actor, reason, paused_at, resumed_at, command_id,
               @now AS now FROM unstuck_pause {lock}"
        );
        let pause: Self = sql(select).one(db).await?;
        Ok(match pause.transplanted {
            true => Self { paused: true, actor: None, paused_at: pause.now, ..pause },
            false => pause,
        })
    }

    /// How long something has waited, leaving out the time up to the end of a pause.
    pub fn waited(&self, since: Timestamp) -> Duration {
        if self.paused { Duration::ZERO } else { self.now.since(since.max(self.resumed_at)) }
    }

    /// Why nothing is being done, while that is so.
    pub fn why(&self) -> Option<String> {
        let cause = match (&self.actor, self.reason.trim_end_matches('.')) {
            (None, _) => {
                "This database is a restored copy, which may repeat what was done after it was made".into()
            }
            (Some(actor), "") => format!("{actor} paused it at {}", self.paused_at),
            (Some(actor), reason) => format!("{actor} paused it at {}: {reason}", self.paused_at),
        };
        self.paused.then(|| format!("{cause}. Nothing is delivered, run or refunded until it is resumed."))
    }

    /// It is raised anew each hour, so that acknowledging it does not let the pause be forgotten.
    pub fn problem(&self) -> Option<Problem> {
        let hours = self.now.since(self.paused_at).as_secs() / REMIND_EVERY.as_secs();
        let problem = Problem::new("paused", Severity::Warning, "Everything is paused", self.why()?);
        Some(problem.on_occasion(hours as i64))
    }
}

/// Ends the pausing command once every live agent has seen it.
pub(super) async fn conclude(store: &Store, command_id: i64) -> Result<()> {
    let mut tx = store.write().await?;
    let all_know = sql(format!(
        "UPDATE unstuck_pause SET command_id = NULL WHERE command_id = $1 AND NOT EXISTS
           (SELECT 1 FROM unstuck_agents WHERE id IN {LIVE} AND pause_version < unstuck_pause.version)"
    ));
    if all_know.bind(command_id).execute(&mut tx).await? == 1 {
        let done =
            "Everything is paused. No agent starts anything more, and what is under way still finishes.";
        outcome::append(&mut tx, command_id, &Outcome::done(done)).await?;
    }
    tx.commit().await
}
