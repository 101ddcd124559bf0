use serde::Serialize;
use ts_rs::TS;

use crate::Result;
use crate::item::{
    Action, Event, Instruction, Item, LOCAL, ListQuery, Outcome, Page, Problem, Severity, StateCount, Tone,
    Verb, Work,
};
use crate::store::{Db, Tx, sql, text_enum};
use crate::time::Timestamp;

text_enum! {
    pub enum AlertState {
        Open = "open",
        /// A person knows, and the problem lasts.
        Acknowledged = "acknowledged",
        Resolved = "resolved",
    }
}

impl AlertState {
    fn tone(self) -> Tone {
        match self {
            Self::Open => Tone::Bad,
            Self::Acknowledged => Tone::Warn,
            Self::Resolved => Tone::Quiet,
        }
    }

    fn condition(self) -> &'static str {
        match self {
            Self::Open => "resolved_at IS NULL AND acknowledged_at IS NULL",
            Self::Acknowledged => "resolved_at IS NULL AND acknowledged_at IS NOT NULL",
            Self::Resolved => "resolved_at IS NOT NULL",
        }
    }
}

#[derive(Debug, Clone, Serialize, TS, sqlx::FromRow)]
pub struct AlertFacts {
    #[serde(flatten)]
    #[sqlx(flatten)]
    pub problem: Problem,
    /// How often an incident has happened since the alert opened.
    pub occurrences: i64,
    pub seen_at: Timestamp,
    pub acknowledged_at: Option<Timestamp>,
    pub resolved_at: Option<Timestamp>,
}

#[derive(sqlx::FromRow)]
struct Row {
    id: i64,
    version: i64,
    opened_at: Timestamp,
    #[sqlx(flatten)]
    facts: AlertFacts,
}

impl From<Row> for Item<AlertFacts> {
    fn from(Row { id, version, opened_at, facts }: Row) -> Self {
        let state = match (facts.resolved_at, facts.acknowledged_at) {
            (Some(_), _) => AlertState::Resolved,
            (None, Some(_)) => AlertState::Acknowledged,
            (None, None) => AlertState::Open,
        };
        let acknowledge = match state {
            AlertState::Open => {
                Action::allowed(Verb::Acknowledge, "Acknowledge", "Tells the team that you have seen it.")
            }
            _ => Action::off(Verb::Acknowledge, "Acknowledge", format!("It is {state} already.")),
        };
        let mild = state == AlertState::Open && facts.problem.severity == Severity::Warning;
        Self {
            id: id.to_string(),
            state: state.to_string(),
            tone: if mild { Tone::Warn } else { state.tone() },
            title: facts.problem.title.clone(),
            why: Some(facts.problem.detail.clone()),
            cause: None,
            source: LOCAL.into(),
            version,
            at: opened_at,
            actions: vec![acknowledge],
            facts,
        }
    }
}

pub struct Alerts;

impl Work for Alerts {
    type Facts = AlertFacts;
    type More = ();

    async fn list(db: &mut Db, query: &ListQuery) -> Result<Page<Item<AlertFacts>>> {
        let (limit, condition) = (query.limit()?, query.state()?.map_or("true", AlertState::condition));
        let page = sql(format!(
            "SELECT * FROM unstuck_alerts WHERE {condition} AND id < $1 ORDER BY id DESC LIMIT $2"
        ));
        let rows = page.bind(query.after()?.unwrap_or(i64::MAX)).bind(limit).all(db).await?;
        Ok(Page::of(rows, limit, |row: &Row| row.id.to_string()).map(Item::from))
    }

    async fn counts(db: &mut Db) -> Result<Vec<StateCount>> {
        let mut rows = Vec::new();
        for &state in AlertState::ALL {
            let count = sql(format!("SELECT count(*) FROM unstuck_alerts WHERE {}", state.condition()));
            rows.push((state, count.value(db).await?));
        }
        Ok(StateCount::tally(AlertState::ALL, &rows, AlertState::tone))
    }

    async fn find(db: &mut Db, id: &str) -> Result<Option<Item<AlertFacts>>> {
        let row =
            sql("SELECT * FROM unstuck_alerts WHERE id = $1").bind(row_id(id)).optional::<Row>(db).await?;
        Ok(row.map(Item::from))
    }

    async fn details(_: &mut Db, alert: &Item<AlertFacts>) -> Result<(Vec<Event>, ())> {
        let AlertFacts { occurrences, seen_at, resolved_at, .. } = alert.facts;
        let events = [
            Some(Event { at: alert.at, tone: Tone::Bad, text: "Opened".into() }),
            (occurrences > 1).then(|| Event {
                at: seen_at,
                tone: Tone::Bad,
                text: format!("Happened again, {occurrences} times in all"),
            }),
            resolved_at.map(|at| Event { at, tone: Tone::Good, text: "Resolved".into() }),
        ];
        Ok((events.into_iter().flatten().collect(), ()))
    }

    async fn lock(tx: &mut Tx, id: &str) -> Result<()> {
        sql("SELECT id FROM unstuck_alerts WHERE id = $1 @lock").bind(row_id(id)).execute(tx).await.map(drop)
    }

    async fn apply(tx: &mut Tx, alert: &Item<AlertFacts>, _: &Instruction<'_>) -> Result<Outcome> {
        sql("UPDATE unstuck_alerts SET acknowledged_at = @now, version = version + 1,
               resolved_at = CASE WHEN incident = 1 THEN @now END WHERE id = $1")
        .bind(row_id(&alert.id))
        .execute(tx)
        .await?;
        Ok(Outcome::done("Acknowledged."))
    }
}

fn row_id(id: &str) -> Option<i64> {
    id.parse().ok()
}
