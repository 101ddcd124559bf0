//! Which agents are alive. An agent has one lease, and all of its claims last as long as that does.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use serde::Serialize;
use ts_rs::TS;

use super::Worker;
use super::pause::{self, Pause};
use crate::Result;
use crate::item::{Problem, Severity};
use crate::store::{Db, Tx, sql, text_enum};
use crate::time::Timestamp;

pub const LEASE: Duration = Duration::from_secs(7);
pub const HEARTBEAT: Duration = Duration::from_millis(1500);
const KEEP_STOPPED: Duration = Duration::from_secs(7 * 86_400);
/// An agent that vanished is missed from when its replacement should be up, until it is taken as retired.
const MISSED: [Duration; 2] = [Duration::from_secs(30), Duration::from_secs(3600)];

/// A subquery for the ids of the agents that are alive.
pub const LIVE: &str = "(SELECT id FROM unstuck_agents WHERE lease_until > @now)";

/// This process's own view of its lease. It only says when to stop working: writes are guarded by claims.
#[derive(Clone, Default)]
pub struct Lease(Arc<Mutex<Terms>>);

#[derive(Default)]
struct Terms {
    renewed_at: Option<Instant>,
    pause: Option<Pause>,
}

impl Lease {
    /// Zero once the lease may have run out.
    pub fn remaining(&self) -> Duration {
        self.terms().renewed_at.map_or(Duration::ZERO, |renewed| LEASE.saturating_sub(renewed.elapsed()))
    }

    /// When the latest pause of everything ended.
    pub fn resumed_at(&self) -> Timestamp {
        self.terms().pause.as_ref().map_or(Timestamp(0), |pause| pause.resumed_at)
    }

    pub(super) fn allows_acting(&self) -> bool {
        !self.remaining().is_zero() && self.terms().pause.as_ref().is_some_and(|pause| !pause.paused)
    }

    /// Obeys the pause as it stands, before the transaction tells others that this agent does.
    async fn heed(&self, tx: &mut Tx) -> Result<Pause> {
        let pause = Pause::hold(tx).await?;
        self.terms().pause = Some(pause.clone());
        Ok(pause)
    }

    fn renewed(&self, asked_at: Instant) {
        self.terms().renewed_at = Some(asked_at);
    }

    fn terms(&self) -> MutexGuard<'_, Terms> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

text_enum! {
    pub enum AgentState {
        Alive = "alive",
        /// Its lease ran out, and nobody saw it stop.
        Gone = "gone",
        Stopped = "stopped",
        Crashed = "crashed",
    }
}

#[derive(Debug, Clone, Serialize, TS, sqlx::FromRow)]
pub struct Agent {
    pub id: String,
    pub name: String,
    pub host: String,
    pub pid: i64,
    pub state: AgentState,
    pub started_at: Timestamp,
    pub seen_at: Timestamp,
    pub crash_cause: Option<String>,
    /// What it has claimed, in words.
    #[sqlx(skip)]
    pub doing: Vec<String>,
}

pub async fn join(tx: &mut Tx, worker: &Worker, name: &str) -> Result<()> {
    let pause = worker.lease.heed(tx).await?;
    let forgotten = "lease_until < @now - $1";
    let old_offers = format!(
        "DELETE FROM unstuck_offers WHERE agent_id IN (SELECT id FROM unstuck_agents WHERE stopped = 1 OR {forgotten})"
    );
    sql(old_offers).bind(KEEP_STOPPED).execute(tx).await?;
    sql(format!("DELETE FROM unstuck_agents WHERE {forgotten}")).bind(KEEP_STOPPED).execute(tx).await?;
    let asked_at = Instant::now();
    sql("INSERT INTO unstuck_agents (id, name, host, pid, started_at, seen_at, lease_until, pause_version)
         VALUES ($1, $2, $3, $4, @now, @now, @now + $5, $6)")
    .bind(&*worker.id)
    .bind(name)
    .bind(host_name())
    .bind(i64::from(std::process::id()))
    .bind(LEASE)
    .bind(pause.version)
    .execute(tx)
    .await?;
    worker.lease.renewed(asked_at);
    Ok(())
}

/// False if this agent has been recorded as stopped, or its database has been replaced by a restored
/// copy. It must not go on.
pub async fn renew(worker: &Worker) -> Result<bool> {
    let mut tx = worker.store.write().await?;
    let asked_at = Instant::now();
    let pause = worker.lease.heed(&mut tx).await?;
    let renewal = sql("UPDATE unstuck_agents SET seen_at = @now, lease_until = @now + $2, pause_version = $3
                       WHERE id = $1 AND stopped = 0");
    let renewal = renewal.bind(&*worker.id).bind(LEASE).bind(pause.version);
    if pause.transplanted || renewal.execute(&mut tx).await? == 0 {
        return Ok(false);
    }
    tx.commit().await?;
    worker.lease.renewed(asked_at);
    if let Some(command_id) = pause.command_id {
        pause::conclude(&worker.store, command_id).await?;
    }
    Ok(true)
}

/// Ends an agent's lease at once. False if it never joined, or has left already.
pub async fn leave(tx: &mut Tx, agent_id: &str, crash_cause: Option<&str>) -> Result<bool> {
    let leaving = sql("UPDATE unstuck_agents SET stopped = 1, crash_cause = $2, lease_until = @now - 1
                       WHERE id = $1 AND stopped = 0");
    Ok(leaving.bind(agent_id).bind(crash_cause).execute(tx).await? == 1)
}

pub async fn any_alive(db: &mut Db) -> Result<bool> {
    Ok(sql(format!("SELECT count(*) FROM {LIVE} AS live")).value::<i64>(db).await? > 0)
}

/// Agents that vanished while others work on. That none is left, only a window can tell.
pub async fn problems(db: &mut Db) -> Result<Vec<Problem>> {
    let vanished = sql(format!(
        "SELECT name, max(seen_at) FROM unstuck_agents gone
         WHERE stopped = 0 AND lease_until BETWEEN @now - $2 AND @now - $1 AND EXISTS {LIVE}
           AND NOT EXISTS (SELECT 1 FROM unstuck_agents later WHERE later.name = gone.name AND later.seen_at > gone.seen_at)
         GROUP BY name"
    ));
    let vanished: Vec<(String, Timestamp)> = vanished.bind(MISSED[0]).bind(MISSED[1]).all(db).await?;
    let problem = |(name, seen_at): (String, Timestamp)| {
        let detail = format!(
            "It was last heard at {seen_at}, and never said that it stopped. Agents with the same config have \
             taken over its work. Look at its machine."
        );
        Problem::new(format!("agent-gone:{name}"), Severity::Warning, format!("Agent {name} is gone"), detail)
    };
    Ok(vanished.into_iter().map(problem).collect())
}

/// The live ones first, then those that stopped most recently.
pub async fn agents(db: &mut Db) -> Result<Vec<Agent>> {
    let mut agents: Vec<Agent> = sql("SELECT id, name, host, pid, started_at, seen_at, crash_cause,
            CASE WHEN lease_until > @now THEN 'alive' WHEN stopped = 0 THEN 'gone'
                 WHEN crash_cause IS NULL THEN 'stopped' ELSE 'crashed' END AS state
         FROM unstuck_agents ORDER BY lease_until > @now DESC, started_at DESC LIMIT 100")
    .all(db)
    .await?;
    let claimed = format!(
        "SELECT DISTINCT agent_id, purpose FROM unstuck_claims WHERE agent_id IN {LIVE} ORDER BY purpose LIMIT 1000"
    );
    for (agent_id, purpose) in sql(claimed).all::<(String, String)>(db).await? {
        if let Some(agent) = agents.iter_mut().find(|agent| agent.id == agent_id) {
            agent.doing.push(purpose);
        }
    }
    Ok(agents)
}

pub fn host_name() -> String {
    whoami::hostname().unwrap_or_else(|_| "unknown".into())
}
