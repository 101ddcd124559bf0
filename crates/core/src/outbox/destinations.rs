//! Destinations as items: their backlog and pace, and pausing, resuming and forgetting them.

use serde::Serialize;
use ts_rs::TS;

use super::DESTINATION;
use super::definitions::Summary;
use super::keeper::READING_EVERY;
use super::queue::{self, GIVE_UP};
use crate::Result;
use crate::cause::count_of;
use crate::item::{
    Action, Event, Instruction, Item, LOCAL, ListQuery, Outcome, Page, StateCount, Tone, Verb, Work,
};
use crate::store::{Db, Flag, Json, Tx, sql, text_enum};
use crate::time::{Timestamp, in_words};
use crate::worker::lanes::{self, LANES};
use crate::worker::{claim, registry};

text_enum! {
    pub enum DestinationState {
        Down = "down",
        Paused = "paused",
        Up = "up",
    }
}

impl DestinationState {
    fn tone(self) -> Tone {
        match self {
            Self::Down => Tone::Bad,
            Self::Paused => Tone::Warn,
            Self::Up => Tone::Good,
        }
    }
}

#[derive(Debug, Clone, Serialize, TS)]
pub struct DestinationFacts {
    pub target: String,
    pub topics: Vec<String>,
    pub max_per_second: Option<u32>,
    /// Neither sent nor given up on.
    pub backlog: i64,
    /// When the first message of the backlog was written.
    pub oldest_at: Option<Timestamp>,
    /// Over the last 5 to 10 seconds.
    pub in_per_second: f64,
    pub out_per_second: f64,
    /// At these rates. Absent when the backlog is not draining.
    pub drains_in_seconds: Option<f64>,
    pub down_since: Option<Timestamp>,
    /// It is down for certain. Otherwise its messages may be the cause.
    pub unreachable: bool,
    pub last_error: Option<String>,
}

#[derive(sqlx::FromRow)]
struct Row {
    name: String,
    summary: Json<Summary>,
    backlog: i64,
    oldest_at: Option<Timestamp>,
    arrived_lately: i64,
    sent_lately: i64,
    older_at: Timestamp,
    now: Timestamp,
    paused_because: Option<String>,
    down_since: Option<Timestamp>,
    #[sqlx(try_from = "Flag")]
    unreachable: bool,
    last_error: Option<String>,
    #[sqlx(try_from = "Flag")]
    offered: bool,
    version: i64,
    created_at: Timestamp,
}

async fn all(db: &mut Db) -> Result<Vec<Item<DestinationFacts>>> {
    let rows: Vec<Row> = sql(format!(
        "SELECT t.*, r.summary, next_position - older_position AS arrived_lately, sent - older_sent AS sent_lately, @now AS now,
           (SELECT created_at FROM unstuck_outbox WHERE t.backlog > 0 AND id = (SELECT message_id FROM unstuck_deliveries
              WHERE position >= t.first_position AND position < t.next_position AND state <> 'failed'
              ORDER BY position LIMIT 1)) AS oldest_at, {} AS offered
         FROM unstuck_destinations t JOIN unstuck_definitions r ON r.kind = '{DESTINATION}' AND r.name = t.name ORDER BY t.name",
        registry::offered(DESTINATION, "t.name")
    ))
    .all(db)
    .await?;
    Ok(rows.into_iter().map(describe).collect())
}

fn describe(row: Row) -> Item<DestinationFacts> {
    // With no agent taking readings, nothing is moving.
    let span = row.now.since(row.older_at);
    let rate =
        |count: i64| if span > READING_EVERY * 6 { 0.0 } else { count as f64 / span.as_secs_f64().max(1.0) };
    let (in_per_second, out_per_second) = (rate(row.arrived_lately), rate(row.sent_lately));
    let drains_in_seconds = match row.backlog {
        0 => Some(0.0),
        backlog => {
            (out_per_second > in_per_second).then(|| backlog as f64 / (out_per_second - in_per_second))
        }
    };
    let waiting = count_of(row.backlog, "message");
    let error = row.last_error.as_deref().map(|error| format!(" Last error: {error}")).unwrap_or_default();
    let (state, why) = match (&row.paused_because, row.down_since) {
        (Some(because), _) => (DestinationState::Paused, format!("{because}. {waiting} waiting.{error}")),
        (None, Some(since)) => (
            DestinationState::Down,
            format!("Down for {}, with {waiting} waiting.{error}", in_words(row.now.since(since))),
        ),
        (None, None) if row.backlog == 0 => (DestinationState::Up, "Nothing is waiting.".into()),
        (None, None) => (DestinationState::Up, format!("{waiting} waiting.")),
    };
    let (pause, resume) = match state {
        DestinationState::Paused => (
            Action::off(Verb::Pause, "Pause", "It is paused already."),
            Action::allowed(
                Verb::Resume,
                "Resume",
                format!("Delivers again, starting with the {waiting} waiting."),
            ),
        ),
        _ => (
            Action::allowed(Verb::Pause, "Pause", "Stops delivering to it. Its messages wait, in order."),
            Action::off(Verb::Resume, "Resume", "It is not paused."),
        ),
    };
    let forget = registry::forget_action(
        row.offered,
        format!("Routes nothing more to it, and gives up on the {waiting} waiting."),
    );
    let Summary { topics, target, max_per_second } = row.summary.0;
    Item {
        id: row.name.clone(),
        state: state.to_string(),
        tone: state.tone(),
        title: row.name,
        why: Some(why),
        cause: row.last_error.as_deref().map(crate::cause::normalise),
        source: LOCAL.into(),
        version: row.version,
        at: row.created_at,
        actions: vec![pause, resume, forget],
        facts: DestinationFacts {
            target,
            topics: topics.iter().map(|topic| topic.as_str().to_owned()).collect(),
            max_per_second,
            backlog: row.backlog,
            oldest_at: row.oldest_at,
            in_per_second,
            out_per_second,
            drains_in_seconds,
            down_since: row.down_since,
            unreachable: row.unreachable,
            last_error: row.last_error,
        },
    }
}

pub struct Destinations;

impl Work for Destinations {
    type Facts = DestinationFacts;
    type More = ();

    /// By name.
    async fn list(db: &mut Db, query: &ListQuery) -> Result<Page<Item<DestinationFacts>>> {
        let (state, limit) = (query.state::<DestinationState>()?, query.limit()?);
        let mut items = all(db).await?;
        items.sort_by(|a, b| a.id.cmp(&b.id));
        items.retain(|item| {
            state.is_none_or(|state| item.state == state.as_str()) && Some(&item.id) > query.after.as_ref()
        });
        items.truncate(limit as usize);
        Ok(Page::of(items, limit, |item| item.id.clone()))
    }

    async fn counts(db: &mut Db) -> Result<Vec<StateCount>> {
        let rows =
            all(db).await?.iter().map(|item| Ok((item.state.parse()?, 1))).collect::<Result<Vec<_>>>()?;
        Ok(StateCount::tally(DestinationState::ALL, &rows, DestinationState::tone))
    }

    async fn find(db: &mut Db, id: &str) -> Result<Option<Item<DestinationFacts>>> {
        Ok(all(db).await?.into_iter().find(|item| item.id == id))
    }

    async fn details(_: &mut Db, destination: &Item<DestinationFacts>) -> Result<(Vec<Event>, ())> {
        let registered = Event { at: destination.at, tone: Tone::Quiet, text: "Registered".into() };
        let down =
            destination.facts.down_since.map(|at| Event { at, tone: Tone::Bad, text: "Went down".into() });
        Ok(([registered].into_iter().chain(down).collect(), ()))
    }

    async fn lock(tx: &mut Tx, id: &str) -> Result<()> {
        queue::lock_routing(tx).await?;
        claim::lock(tx, (0..LANES).map(|lane| lanes::resource(DESTINATION, id, lane))).await.map(drop)
    }

    async fn apply(
        tx: &mut Tx,
        destination: &Item<DestinationFacts>,
        instruction: &Instruction<'_>,
    ) -> Result<Outcome> {
        let name = &destination.id;
        let (mut given_up, mut paused_because) = (0, None);
        let outcome = match instruction.verb {
            Verb::Pause => {
                paused_because = Some(format!("Paused by {}", instruction.actor));
                "Paused. Requests that are on the wire still finish.".to_owned()
            }
            Verb::Forget => {
                queue::change_routes(tx).await?;
                registry::forget(tx, DESTINATION, name).await?;
                let unsent = format!(
                    "UPDATE unstuck_deliveries SET {GIVE_UP} WHERE destination = $1 AND state <> 'failed'"
                );
                given_up = sql(unsent).bind(name).execute(tx).await? as i64;
                format!("Forgotten, and {} given up on.", count_of(given_up, "message"))
            }
            _ => "Resumed.".to_owned(),
        };
        let change =
            sql("UPDATE unstuck_destinations SET paused_because = $2, version = version + 1 WHERE name = $1");
        change.bind(name).bind(paused_because).execute(tx).await?;
        queue::revise(tx, name, given_up).await?;
        Ok(Outcome::done(outcome))
    }
}
