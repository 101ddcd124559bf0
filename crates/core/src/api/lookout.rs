//! What this machine should be telling its user. It adds the alerts that no agent can raise: that the
//! database is unreachable, and that no agent is running.

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::{Api, Fault};
use crate::Result;
use crate::alerts::{AlertFacts, Alerts, database_problem};
use crate::item::{Item, ListQuery, Problem, Severity, Work};
use crate::store::Engine;
use crate::system::System;
use crate::worker::presence;

#[derive(Debug, Clone, Serialize, Deserialize, TS)]
pub struct Situation {
    /// Its address, without the password.
    pub database: String,
    pub engine: Engine,
    /// Problems that this process sees for itself. They last as long as their cause.
    pub local_alerts: Vec<Problem>,
    /// The open alerts, newest first. Absent when the database cannot be read.
    pub alerts: Option<Vec<Item<AlertFacts>>>,
    /// Whether everything is paused. Absent when the database cannot be read.
    pub system: Option<Item<()>>,
    pub agent_alive: bool,
    pub can_start_agent: bool,
    /// Present in the demo.
    pub faults: Option<Vec<Fault>>,
}

pub(super) async fn situation(api: &Api) -> Situation {
    let read = async {
        let mut db = api.read().await?;
        let open = ListQuery { limit: Some(ListQuery::MAX_LIMIT), ..ListQuery::in_state("open") };
        let alerts = Alerts::list(&mut db, &open).await?.items;
        Result::<_>::Ok((alerts, System::read(&mut db).await?, presence::any_alive(&mut db).await?))
    };
    let read = read.await;
    let supervision = api.host.supervision();
    let last_crash = supervision.as_ref().and_then(|agent| agent.last_crash.as_ref());
    let mut local_alerts = Vec::new();
    if supervision.as_ref().is_some_and(|agent| agent.unrecorded) {
        local_alerts.extend(last_crash.map(|crash| crash.problem()));
    }
    let starting = supervision.as_ref().is_some_and(|agent| agent.crashes == 0 && agent.running.is_none());
    match &read {
        Err(error) => local_alerts.push(database_problem(error)),
        Ok((.., false)) if !starting => {
            let cause = last_crash.map(|crash| format!(" {}.", crash.cause)).unwrap_or_default();
            let detail = format!("Nothing is delivered, run or reconciled until one starts.{cause}");
            local_alerts.push(Problem::new(AGENT_GONE, Severity::Critical, "No agent is running", detail));
        }
        Ok(_) => {}
    }
    Situation {
        database: api.store.location().to_string(),
        engine: api.store.engine(),
        local_alerts,
        agent_alive: matches!(read, Ok((.., true))),
        system: read.as_ref().ok().map(|(_, system, _)| system.clone()),
        alerts: read.ok().map(|(alerts, ..)| alerts),
        can_start_agent: api.host.can_start_agent(),
        faults: api.host.faults(),
    }
}

pub(super) const AGENT_GONE: &str = "agent-gone";
