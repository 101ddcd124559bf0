//! Records that an agent has stopped. The agent, its watchdog and its supervisor may all try.

use crate::item::{Problem, Severity};
use crate::store::Store;
use crate::worker::{claim, presence};
use crate::{Result, alerts, schedule};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Crash {
    pub agent_id: String,
    pub name: String,
    /// A sentence, without its full stop.
    pub cause: String,
    pub tripped: bool,
}

impl Crash {
    pub fn problem(&self) -> Problem {
        let Self { name, cause, .. } = self;
        let title = match self.tripped {
            true => format!("Watchdog tripped: agent {name} stalled"),
            false => format!("Agent {name} stopped unexpectedly"),
        };
        let detail = format!("{cause}. Any attempts under way were marked as interrupted.");
        Problem::new(format!("agent-crashed:{name}"), Severity::Critical, title, detail)
    }
}

/// Fails the agent's attempts as interrupted, frees its work for others at once, and raises the alert.
pub async fn record_crash(store: &Store, crash: &Crash) -> Result<()> {
    record(store, &crash.agent_id, Some(crash)).await
}

pub async fn record_clean_stop(store: &Store, agent_id: &str) -> Result<()> {
    record(store, agent_id, None).await
}

async fn record(store: &Store, agent_id: &str, crash: Option<&Crash>) -> Result<()> {
    let mut tx = store.write().await?;
    if !presence::leave(&mut tx, agent_id, crash.map(|crash| crash.cause.as_str())).await? {
        return Ok(());
    }
    claim::revoke_agent(&mut tx, agent_id).await?;
    schedule::interrupt_agent(&mut tx, agent_id, crash.map_or("it was shut down", |crash| &crash.cause))
        .await?;
    if let Some(crash) = crash {
        alerts::incident(&mut tx, &crash.problem()).await?;
    }
    tx.commit().await
}
