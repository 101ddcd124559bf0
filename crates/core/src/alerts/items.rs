use std::time::Duration;

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::transition::{self, Change};
use crate::Result;
use crate::item::{
    Action, Event, Instruction, Item, LOCAL, ListQuery, Outcome, Page, Problem, Severity, StateCount, Tone,
    Verb, Work,
};
use crate::store::{Db, Flag, Tx, sql, text_enum};
use crate::time::{Timestamp, in_words};

const HOUR: Duration = Duration::from_secs(3600);
const DAY: Duration = Duration::from_secs(86_400);

text_enum! {
    pub enum AlertState {
        Open = "open",
        /// A person knows, and the problem lasts.
        Acknowledged = "acknowledged",
        /// Set aside, and open again at a set time if the problem lasts.
        Snoozed = "snoozed",
        /// Its problem is gone, but has come back before. It resolves if it stays away.
        Recovering = "recovering",
        Resolved = "resolved",
    }
}

const STATE: &str = "CASE WHEN resolved_at IS NOT NULL THEN 'resolved' WHEN cleared_at IS NOT NULL THEN 'recovering'
    WHEN snoozed_until > @now THEN 'snoozed' WHEN acknowledged_at IS NOT NULL THEN 'acknowledged' ELSE 'open' END";

impl AlertState {
    /// The states in which the problem is still there.
    pub const LASTING: [Self; 3] = [Self::Open, Self::Acknowledged, Self::Snoozed];

    fn tone(self) -> Tone {
        match self {
            Self::Open => Tone::Bad,
            Self::Acknowledged | Self::Snoozed => Tone::Warn,
            Self::Recovering => Tone::Busy,
            Self::Resolved => Tone::Quiet,
        }
    }

    fn condition(self) -> String {
        match self {
            Self::Resolved => "resolved_at IS NOT NULL".into(),
            state => format!("resolved_at IS NULL AND {STATE} = '{state}'"),
        }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize, TS, sqlx::FromRow)]
pub struct AlertFacts {
    #[serde(flatten)]
    #[sqlx(flatten)]
    pub problem: Problem,
    /// How often it has happened, reopenings included.
    pub occurrences: i64,
    /// When it last called for attention: it opened, happened again, or its snooze ran out.
    #[sqlx(rename = "called_at")]
    pub raised_at: Timestamp,
    pub seen_at: Timestamp,
    pub acknowledged_at: Option<Timestamp>,
    pub snoozed_until: Option<Timestamp>,
    pub resolved_at: Option<Timestamp>,
}

#[derive(sqlx::FromRow)]
struct Row {
    id: i64,
    state: AlertState,
    incident: Flag,
    version: i64,
    opened_at: Timestamp,
    #[sqlx(flatten)]
    facts: AlertFacts,
}

/// Selects the columns of `AlertFacts`, and `state`.
pub(super) fn select(rest: &str) -> String {
    format!(
        "SELECT *, {STATE} AS state,
           CASE WHEN snoozed_until BETWEEN raised_at AND @now THEN snoozed_until ELSE raised_at END AS called_at
         FROM unstuck_alerts {rest}"
    )
}

fn actions(state: AlertState, incident: bool) -> Vec<Action> {
    let off = |verb, label| Action::off(verb, label, format!("It is {state} already."));
    let acknowledge = match (state, incident) {
        (AlertState::Open | AlertState::Snoozed, false) => {
            Action::allowed(Verb::Acknowledge, "Acknowledge", "Tells the team that you have seen it.")
        }
        (AlertState::Open | AlertState::Snoozed, true) => {
            Action::allowed(Verb::Acknowledge, "Acknowledge", "Resolves it, until it happens again.")
        }
        _ => off(Verb::Acknowledge, "Acknowledge"),
    };
    let snooze = |label, time| {
        let effect = format!(
            "Notifies nobody for {time}, even if it comes and goes. Then it opens again if it lasts."
        );
        Action::allowed(Verb::Snooze, label, effect)
    };
    match state {
        AlertState::Snoozed => vec![
            acknowledge,
            snooze("Snooze for a day", "24 hours"),
            Action::allowed(Verb::Resume, "End the snooze", "Opens it again now."),
        ],
        AlertState::Resolved => vec![acknowledge, off(Verb::Snooze, "Snooze")],
        _ => vec![acknowledge, snooze("Snooze", "an hour")],
    }
}

impl From<Row> for Item<AlertFacts> {
    fn from(Row { id, state, incident, version, opened_at, facts }: Row) -> Self {
        let mild = state == AlertState::Open && facts.problem.severity == Severity::Warning;
        let why = match state {
            AlertState::Recovering => {
                "It is over for now, but has come back before. It resolves if it stays away."
            }
            _ => &facts.problem.detail,
        };
        Self {
            id: id.to_string(),
            state: state.to_string(),
            tone: if mild { Tone::Warn } else { state.tone() },
            title: facts.problem.title.clone(),
            why: Some(why.into()),
            cause: None,
            source: LOCAL.into(),
            version,
            at: opened_at,
            actions: actions(state, incident.0),
            facts,
        }
    }
}

pub struct Alerts;

impl Work for Alerts {
    type Facts = AlertFacts;
    type More = ();

    async fn list(db: &mut Db, query: &ListQuery) -> Result<Page<Item<AlertFacts>>> {
        let (limit, condition) =
            (query.limit()?, query.state()?.map_or("true".into(), AlertState::condition));
        let (before, before_id) = query.after_time()?;
        let page = sql(select(&format!(
            "WHERE {condition} AND (opened_at, id) < ($1, $2) ORDER BY opened_at DESC, id DESC LIMIT $3"
        )));
        let rows: Vec<Row> =
            page.bind(before).bind(row_id(&before_id).unwrap_or(0)).bind(limit).all(db).await?;
        Ok(Page::by_time(rows.into_iter().map(Item::from).collect(), limit))
    }

    async fn counts(db: &mut Db) -> Result<Vec<StateCount>> {
        let rows = sql(format!("SELECT {STATE}, count(*) FROM unstuck_alerts GROUP BY 1")).all(db).await?;
        Ok(StateCount::tally(AlertState::ALL, &rows, AlertState::tone))
    }

    async fn find(db: &mut Db, id: &str) -> Result<Option<Item<AlertFacts>>> {
        Ok(sql(select("WHERE id = $1")).bind(row_id(id)).optional::<Row>(db).await?.map(Item::from))
    }

    async fn details(db: &mut Db, alert: &Item<AlertFacts>) -> Result<(Vec<Event>, ())> {
        let changes = sql(
            "SELECT change, at, lasted FROM unstuck_alert_events WHERE alert_id = $1 ORDER BY at DESC LIMIT 100",
        );
        let changes: Vec<(Change, Timestamp, Option<i64>)> = changes.bind(row_id(&alert.id)).all(db).await?;
        let event = |(change, at, lasted): (Change, Timestamp, Option<i64>)| {
            let lasted = Timestamp(lasted.unwrap_or_default()).since(Timestamp(0));
            let (tone, text) = match change {
                Change::Opened => (Tone::Bad, "Opened".into()),
                Change::Reopened => (Tone::Bad, "Reopened".into()),
                Change::Resolved => (Tone::Good, format!("Resolved after {}", in_words(lasted))),
            };
            Event { at, tone, text }
        };
        Ok((changes.into_iter().rev().map(event).collect(), ()))
    }

    async fn lock(tx: &mut Tx, id: &str) -> Result<()> {
        sql("SELECT id FROM unstuck_alerts WHERE id = $1 @lock").bind(row_id(id)).execute(tx).await.map(drop)
    }

    async fn apply(tx: &mut Tx, alert: &Item<AlertFacts>, instruction: &Instruction<'_>) -> Result<Outcome> {
        let now = tx.now().await?;
        let snoozed = alert.state == AlertState::Snoozed.as_str();
        let (acknowledged_at, snoozed_until, outcome) = match instruction.verb {
            Verb::Snooze if snoozed => (None, Some(now + DAY), "Snoozed for 24 hours."),
            Verb::Snooze => (None, Some(now + HOUR), "Snoozed for an hour."),
            Verb::Resume => (None, None, "It is open again."),
            _ => (Some(now), None, "Acknowledged."),
        };
        let changing =
            sql("UPDATE unstuck_alerts SET acknowledged_at = $2, snoozed_until = $3, version = version + 1
                            WHERE id = $1 RETURNING id, incident");
        let (id, incident): (i64, Flag) =
            changing.bind(row_id(&alert.id)).bind(acknowledged_at).bind(snoozed_until).one(tx).await?;
        if incident.0 && acknowledged_at.is_some() {
            transition::resolve(tx, vec![id]).await?;
        }
        Ok(Outcome::done(outcome))
    }
}

fn row_id(id: &str) -> Option<i64> {
    id.parse().ok()
}
