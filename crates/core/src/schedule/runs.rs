//! Runs, as an operator sees them.

use serde::Serialize;
use ts_rs::TS;

use super::activity::{self, Plan};
use super::run::{Run, RunState, Step};
use super::steps::{self, StepRecord};
use super::{mirrored, run_actions};
use crate::cause::count_of;
use crate::item::listing::{self, Key, Listing, TEXT};
use crate::item::{Event, Instruction, Item, Kind, ListQuery, Outcome, Page, StateCount, Tone, Work, tally};
use crate::mirror::{self, Attachment, Mirror, Origin};
use crate::store::{Db, Flag, Json, Tx, sql};
use crate::time::{Timestamp, in_words};
use crate::worker::presence::LIVE;
use crate::{Error, Result};

#[derive(Debug, Clone, Serialize, TS)]
pub struct RunFacts {
    pub activity: String,
    pub scheduled_at: Timestamp,
    /// It was started outside the schedule, and uses up no scheduled time.
    pub extra: bool,
    pub attempts: i64,
    /// The step that is under way, comes next, or came last.
    pub step: Step,
    /// Of the latest attempt, as is `limit_at`, its `max_run_time`.
    pub started_at: Option<Timestamp>,
    pub limit_at: Option<Timestamp>,
    pub ended_at: Option<Timestamp>,
    pub next_attempt_at: Option<Timestamp>,
    pub origin: Option<Origin>,
}

#[derive(Debug, Clone, Serialize, TS)]
pub struct RunMore {
    /// The latest 50, oldest first.
    pub steps: Vec<StepRecord>,
}

#[derive(sqlx::FromRow)]
pub struct Row {
    #[sqlx(flatten)]
    run: Run,
    plan: Option<Json<Plan>>,
    #[sqlx(try_from = "Flag")]
    agent_alive: bool,
    now: Timestamp,
    mirror: Option<Json<Mirror>>,
    #[sqlx(flatten)]
    attachment: Attachment,
}

/// Selects `Row`s from `unstuck_runs r`.
pub fn select(conditions: &str) -> String {
    format!(
        "SELECT r.*, @now AS now, (r.agent_id IS NULL OR r.agent_id IN {LIVE}) AS agent_alive,
           (SELECT summary FROM unstuck_definitions d WHERE d.kind = 'activity' AND d.name = r.activity) AS plan, {}
         FROM unstuck_runs r WHERE {conditions}",
        Attachment::columns("r.source")
    )
}

impl From<Row> for Item<RunFacts> {
    fn from(row: Row) -> Self {
        let mut item = item(row.run, row.plan.as_ref().map(|plan| &plan.0), row.agent_alive, row.now);
        if let Some(Json(mirror)) = row.mirror {
            mirror.dress(&mut item, &row.attachment, "worker", "Give up");
            item.facts.origin = Some(mirror.origin(&row.attachment));
        }
        item
    }
}

pub fn item(run: Run, plan: Option<&Plan>, agent_alive: bool, now: Timestamp) -> Item<RunFacts> {
    let goes_badly = run.error.is_some() || run.failures > 0 || run.is_over_time(now);
    let in_trouble = !agent_alive || (run.state == RunState::Running && goes_badly);
    Item {
        id: run.id.to_string(),
        state: run.state.to_string(),
        tone: if in_trouble { Tone::Warn } else { run.state.tone() },
        title: run.activity.clone(),
        why: if agent_alive {
            why(&run, now)
        } else {
            Some("Its agent has gone silent. The next one takes over.".into())
        },
        cause: run.cause(),
        version: run.version,
        at: run.scheduled_at,
        actions: run_actions::actions(&run, plan),
        source: run.source,
        facts: RunFacts {
            activity: run.activity,
            scheduled_at: run.scheduled_at,
            extra: run.extra,
            attempts: run.attempts,
            step: run.step,
            started_at: run.started_at,
            limit_at: run.limit_at,
            ended_at: run.ended_at,
            next_attempt_at: run.due_at.filter(|_| run.state == RunState::Retrying),
            origin: None,
        },
    }
}

pub fn why(run: &Run, now: Timestamp) -> Option<String> {
    let error = run.error.as_ref().map(|error| format!("{error}."));
    let after_error = |sentence: &str| {
        Some(error.as_ref().map_or_else(|| sentence.into(), |error| format!("{error} {sentence}")))
    };
    let subject = |attempt| run.step.subject(attempt);
    match run.state {
        RunState::Waiting => {
            Some(format!("{} waits for an agent, or for the run before it.", subject(run.attempts + 1)))
        }
        RunState::Running if run.is_over_time(now) => {
            after_error("It has not ended within its max_run_time.")
        }
        RunState::Running if run.error.is_none() && run.failures > 0 => Some(format!(
            "{} is running, after {}.",
            subject(run.attempts),
            count_of(run.failures, "failure")
        )),
        RunState::Running => after_error(&format!("{} is running.", subject(run.attempts))),
        RunState::Stopping => Some("A person gave it up, and its agent is ending the step.".into()),
        RunState::Retrying => match run.due_at.filter(|due| *due > now) {
            Some(due) => after_error(&format!("The next attempt is in {}.", in_words(due.since(now)))),
            None => after_error("The next attempt is due."),
        },
        RunState::Interrupted => after_error("It may have done its work."),
        RunState::Stale => after_error("The fallback ran on the last good result."),
        RunState::Missed => Some(format!("No start was reported for {}.", times_left_out(run))),
        RunState::Skipped => Some(format!("The missed-run policy left out {}.", times_left_out(run))),
        RunState::GivenUp => after_error("A person gave it up."),
        RunState::Failed | RunState::Succeeded | RunState::Compensated => error,
    }
}

fn times_left_out(run: &Run) -> String {
    match run.first_missed.filter(|first| *first < run.scheduled_at) {
        Some(first) => format!("the times from {first} to {}", run.scheduled_at),
        None => run.scheduled_at.to_string(),
    }
}

pub struct Runs;

impl Work for Runs {
    type Facts = RunFacts;
    type More = RunMore;

    const FILTERS: bool = true;

    async fn list(db: &mut Db, query: &ListQuery) -> Result<Page<Item<RunFacts>>> {
        let state = query.state::<RunState>()?.map_or("true".into(), |state| format!("state = '{state}'"));
        let (place, cause) = (listing::has_place(query, "activity"), listing::has_cause(query, "cause"));
        let listing = Listing {
            streams: vec![("unstuck_runs", format!("{state} AND {place} AND {cause}"))],
            key: Key::Serial("id"),
            sieves: listing::in_period(query, "scheduled_at").into_iter().collect(),
            named: &format!(
                "SELECT id FROM unstuck_runs WHERE id = {} UNION ALL SELECT id FROM unstuck_runs
                 WHERE source IN (SELECT name FROM unstuck_sources) AND external_id = {TEXT}",
                query.search().and_then(row_id).unwrap_or(0)
            ),
            mentions: listing::mentioned_in(query, &["activity", "error", "external_id"]),
        };
        let ids = listing.ids(db, query).await?;
        let rows = sql(select("id @in(id) ORDER BY id DESC")).ints("id", listing::numbers(&ids.items));
        Ok(ids.holding(rows.all::<Row>(db).await?).map(Item::from))
    }

    async fn counts(db: &mut Db) -> Result<Vec<StateCount>> {
        Ok(StateCount::tally(RunState::ALL, &tally::by_state(db, Kind::Run).await?, RunState::tone))
    }

    async fn find(db: &mut Db, id: &str) -> Result<Option<Item<RunFacts>>> {
        Ok(sql(select("id = $1")).bind(row_id(id)).optional::<Row>(db).await?.map(Item::from))
    }

    async fn details(db: &mut Db, item: &Item<RunFacts>) -> Result<(Vec<Event>, RunMore)> {
        if let Some(origin) = &item.facts.origin {
            return Ok((origin.mirror.timeline(item), RunMore { steps: Vec::new() }));
        }
        let run = row_of(db, item).await?;
        let steps = steps::of_run(db, run.id).await?;
        let mut events = Vec::new();
        let mut note = |at, tone, text| events.push(Event { at, tone, text });
        if run.first_missed.is_some() {
            note(run.created_at, Tone::Warn, format!("Nothing started in time for {}", times_left_out(&run)));
        }
        if let (Some(at), Some(actor)) = (run.triggered_at, &run.triggered_by) {
            note(at, Tone::Busy, format!("Triggered by {actor}"));
        }
        for step in &steps {
            let subject = step.step.subject(step.attempt);
            note(step.started_at, Tone::Busy, format!("{subject} started, under {}", step.runner));
            if let (Some(at), Some(outcome)) = (step.ended_at, step.outcome) {
                note(at, outcome.tone(), outcome.sentence(&subject, &step.detail));
            }
            if let (Some(at), Some(result)) = (step.refused_at, &step.refused_result) {
                let text = format!(
                    "{subject} was superseded, so its late result from {} was refused: {result}",
                    step.runner
                );
                note(at, Tone::Warn, text);
            }
        }
        Ok((events, RunMore { steps }))
    }

    async fn lock(tx: &mut Tx, id: &str) -> Result<()> {
        let activity =
            sql("SELECT activity FROM unstuck_runs WHERE id = $1").bind(row_id(id)).values(tx).await?;
        activity::lock(tx, activity).await?;
        // Its activity may have been forgotten.
        sql("SELECT id FROM unstuck_runs WHERE id = $1 @lock").bind(row_id(id)).execute(tx).await.map(drop)
    }

    async fn apply(tx: &mut Tx, item: &Item<RunFacts>, instruction: &Instruction<'_>) -> Result<Outcome> {
        if let Some(origin) = &item.facts.origin {
            let change = mirror::write_back(
                tx,
                &item.source,
                &origin.mirror,
                instruction.verb,
                instruction.command_id,
            )
            .await?;
            mirrored::save(tx, &item.source, &[change]).await?;
            return Ok(mirror::accepted(&item.source));
        }
        let run = row_of(tx, item).await?;
        run_actions::apply(tx, run, instruction).await
    }
}

async fn row_of(db: &mut Db, item: &Item<RunFacts>) -> Result<Run> {
    let row = sql("SELECT * FROM unstuck_runs WHERE id = $1").bind(row_id(&item.id)).optional(db).await?;
    row.ok_or_else(|| Error::fault("The run has just been pruned"))
}

fn row_id(id: &str) -> Option<i64> {
    id.trim().parse().ok()
}
