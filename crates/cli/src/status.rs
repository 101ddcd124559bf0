//! `status`: a verdict, what is wrong, and the figures.

use std::process::ExitCode;

use serde::Serialize;
use unstuck_core::Result;
use unstuck_core::alerts::AlertState;
use unstuck_core::api::{AnyItem, Overview, Situation};
use unstuck_core::cause::{count_of, grouped};
use unstuck_core::item::{Kind, ListQuery, Problem};
use unstuck_core::time::in_words;

use crate::output::table;
use crate::{Client, UNHEALTHY, ask};

const MOST_SHOWN: usize = 20;

#[derive(Serialize)]
struct Status {
    healthy: bool,
    /// Worst first. Acknowledging or snoozing an alert does not mend it, so those count too.
    problems: Vec<Lasting>,
    #[serde(flatten)]
    situation: Situation,
    #[serde(flatten)]
    overview: Overview,
}

#[derive(Serialize)]
struct Lasting {
    /// Its alert's id. Absent when this program saw the problem for itself.
    alert: Option<String>,
    state: AlertState,
    #[serde(flatten)]
    problem: Problem,
}

pub async fn run(client: &Client) -> Result<ExitCode> {
    let (overview, situation) = (ask!(client, Overview), ask!(client, Situation));
    let local = situation.local_alerts.iter().cloned();
    let mut problems: Vec<_> =
        local.map(|problem| Lasting { alert: None, state: AlertState::Open, problem }).collect();
    for state in AlertState::LASTING {
        let query = ListQuery { limit: Some(ListQuery::MAX_LIMIT), ..ListQuery::in_state(state.as_str()) };
        for item in ask!(client, List { kind: Kind::Alert, query }).items {
            if let AnyItem::Alert(alert) = item {
                problems.push(Lasting { alert: Some(alert.id), state, problem: alert.facts.problem });
            }
        }
    }
    problems.sort_by_key(|lasting| (lasting.state, std::cmp::Reverse(lasting.problem.severity)));
    let status = Status { healthy: problems.is_empty(), problems, situation, overview };
    client.output.print(&status, describe);
    Ok(if status.healthy { ExitCode::SUCCESS } else { UNHEALTHY.into() })
}

fn describe(Status { problems, situation, overview, .. }: &Status) -> String {
    let mut parts = vec![match problems.len() {
        0 => "Healthy".into(),
        count => format!("Unhealthy: {}", count_of(count as i64, "problem")),
    }];
    parts.extend(problems.iter().take(MOST_SHOWN).map(problem));
    if problems.len() > MOST_SHOWN {
        parts.push(format!("And {} more: see `unstuck list alerts`.", problems.len() - MOST_SHOWN));
    }
    let agents: Vec<_> = overview.agents.iter().map(|agent| agent.name.as_str()).collect();
    let agents = if agents.is_empty() { "none".into() } else { agents.join(", ") };
    parts.push(format!("Database: {}\nAgents: {agents}", situation.database));
    parts.extend(counts(overview));
    parts.extend(destinations(overview));
    parts.join("\n\n") + &crate::money::summary(overview)
}

fn problem(Lasting { alert, state, problem }: &Lasting) -> String {
    let alert = alert.as_ref().map(|id| format!(" (alert {id}, {state})")).unwrap_or_default();
    format!("{}: {}{alert}\n  {}", problem.severity.as_str().to_uppercase(), problem.title, problem.detail)
}

fn counts(overview: &Overview) -> Option<String> {
    let rows = overview.counts.iter().filter_map(|counts| {
        let states = counts.states.iter().filter(|state| state.count > 0);
        let states: Vec<_> =
            states.map(|state| format!("{} {}", grouped(state.count.unsigned_abs()), state.state)).collect();
        (!states.is_empty()).then(|| [counts.kind.to_string(), states.join(", ")])
    });
    let rows: Vec<_> = rows.collect();
    (!rows.is_empty()).then(|| table(["KIND", "STATES"], rows))
}

fn destinations(overview: &Overview) -> Option<String> {
    let rows = overview.destinations.iter().map(|item| {
        let (facts, rate) = (&item.facts, |rate: f64| format!("{rate:.1}/s"));
        [
            item.id.clone(),
            item.state.clone(),
            grouped(facts.backlog.unsigned_abs()),
            facts.oldest_at.map(|at| in_words(overview.now.since(at))).unwrap_or_default(),
            rate(facts.in_per_second),
            rate(facts.out_per_second),
        ]
    });
    (!overview.destinations.is_empty())
        .then(|| table(["DESTINATION", "STATE", "BACKLOG", "OLDEST", "IN", "OUT"], rows))
}
