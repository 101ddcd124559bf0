//! What this machine should be telling its user. It adds the alerts that no agent can raise: that the
//! database is unreachable, and that no agent is running.

use std::collections::HashSet;
use std::time::Duration;

use serde::Serialize;
use ts_rs::TS;

use super::{Api, Fault};
use crate::alerts::{AlertFacts, Alerts};
use crate::cause::count_of;
use crate::item::{Item, ListQuery, Problem, Severity, Work};
use crate::store::Engine;
use crate::worker::presence;
use crate::{ErrorCode, Result};

const LOOK_EVERY: Duration = Duration::from_secs(1);

#[derive(Debug, Clone, Serialize, TS)]
pub struct Situation {
    /// Its address, without the password.
    pub database: String,
    pub engine: Engine,
    /// Problems that this process sees for itself. They last as long as their cause.
    pub local_alerts: Vec<Problem>,
    /// The open alerts, newest first. Absent when the database cannot be read.
    pub alerts: Option<Vec<Item<AlertFacts>>>,
    pub agent_alive: bool,
    pub can_start_agent: bool,
    /// Present in the demo.
    pub faults: Option<Vec<Fault>>,
}

pub(super) async fn situation(api: &Api) -> Situation {
    let read = async {
        let mut db = api.read().await?;
        let alerts = Alerts::list(&mut db, &ListQuery::in_state("open")).await?.items;
        Result::<_>::Ok((alerts, presence::any_alive(&mut db).await?))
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
        Err(error) => {
            let title = match error.code {
                ErrorCode::Unreachable => "The database is unreachable",
                _ => "The database cannot be used",
            };
            local_alerts.push(Problem::new("database", Severity::Critical, title, &error.message));
        }
        Ok((_, false)) if !starting => {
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
        agent_alive: matches!(read, Ok((_, true))),
        alerts: read.ok().map(|(alerts, _)| alerts),
        can_start_agent: api.host.can_start_agent(),
        faults: api.host.faults(),
    }
}

const AGENT_GONE: &str = "agent-gone";
/// A restart is over before "no agent" has been seen this many times in a row, and has its own alert.
const LOOKS_BEFORE_AGENT_GONE: u32 = 5;

/// A desktop notification. Both parts are plain text.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Notice {
    pub title: String,
    pub body: String,
    pub severity: Severity,
}

/// Calls `notify` when alerts open, once for all that opened together. Never returns.
pub async fn watch_for_alerts(api: Api, mut notify: impl FnMut(Notice)) {
    let mut told = HashSet::new();
    let mut looks_without_agent = 0;
    loop {
        let Situation { mut local_alerts, alerts, .. } = situation(&api).await;
        let agent_gone = local_alerts.iter().any(|problem| problem.key == AGENT_GONE);
        looks_without_agent = if agent_gone { looks_without_agent + 1 } else { 0 };
        local_alerts
            .retain(|problem| problem.key != AGENT_GONE || looks_without_agent >= LOOKS_BEFORE_AGENT_GONE);

        let readable = alerts.is_some();
        let stored =
            alerts.into_iter().flatten().map(|alert| (alert.facts.problem, Some(alert.facts.occurrences)));
        let current: Vec<_> = stored.chain(local_alerts.into_iter().map(|problem| (problem, None))).collect();
        let mut fresh = Vec::new();
        for (problem, occurrence) in &current {
            // A crash that was told from here is not told again when it reaches the database.
            let told_locally = told.contains(&(problem.key.clone(), None));
            if told.insert((problem.key.clone(), *occurrence)) && !told_locally {
                fresh.push(problem);
            }
        }
        if readable {
            told = current.iter().map(|(problem, occurrence)| (problem.key.clone(), *occurrence)).collect();
        }
        if let Some(notice) = notice(&fresh) {
            notify(notice);
        }
        tokio::time::sleep(LOOK_EVERY).await;
    }
}

fn notice(problems: &[&Problem]) -> Option<Notice> {
    let worst = problems.iter().rev().max_by_key(|problem| problem.severity)?;
    let others = match problems.len() as i64 - 1 {
        0 => String::new(),
        others => format!("\nAnd {}.", count_of(others, "more alert")),
    };
    Some(Notice {
        title: worst.title.clone(),
        body: format!("{}{others}", worst.detail),
        severity: worst.severity,
    })
}
