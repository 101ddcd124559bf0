//! Activities, as an operator sees them.

use std::collections::HashMap;

use serde::Serialize;
use ts_rs::TS;

use super::activity::{self, COLUMNS, Registered};
use super::run::{self, GOING, NEEDS_PERSON, NewRun, Run, RunState};
use super::{KIND, RunFacts, run_actions, runs};
use crate::config::MissedPolicy;
use crate::item::{
    Action, Event, Instruction, Item, LOCAL, ListQuery, Outcome, Page, StateCount, Tone, Verb, Work,
};
use crate::retry::{Pace, RetryPolicy};
use crate::store::{Db, Flag, Query, Tx, sql, text_enum};
use crate::time::{Timestamp, in_words, millis};
use crate::worker::registry;
use crate::{Error, Result};

text_enum! {
    pub enum ActivityState {
        Active = "active",
        Paused = "paused",
    }
}

impl ActivityState {
    fn tone(self) -> Tone {
        if self == Self::Active { Tone::Good } else { Tone::Quiet }
    }
}

#[derive(Debug, Clone, Serialize, TS)]
pub struct ActivityFacts {
    /// The cron pattern.
    pub schedule: String,
    pub timezone: String,
    /// "At 06:00 (Europe/Paris)".
    pub schedule_in_words: String,
    /// Someone else's cron starts it.
    pub watched: bool,
    pub max_run_ms: i64,
    /// Absent while it is paused.
    pub next: Option<ComingTime>,
    /// The run that is going, or else the one that ended last.
    pub latest_run: Option<Item<RunFacts>>,
}

#[derive(Debug, Clone, Serialize, TS)]
pub struct ComingTime {
    pub at: Timestamp,
    /// "tomorrow at 06:00 CET, in 15 hours".
    pub in_words: String,
}

#[derive(Debug, Clone, Serialize, TS)]
pub struct ActivityMore {
    /// Its settings, each as a label and a few words.
    pub settings: Vec<(String, String)>,
    pub coming: Vec<ComingTime>,
    /// Those that are going, then the latest 20.
    pub runs: Vec<Item<RunFacts>>,
}

#[derive(sqlx::FromRow)]
pub struct Row {
    #[sqlx(flatten)]
    pub activity: Registered,
    #[sqlx(try_from = "Flag")]
    offered: bool,
    latest_run: Option<i64>,
    now: Timestamp,
}

fn select(conditions: &str) -> Query {
    let offered = registry::offered(KIND, "a.name");
    sql(format!(
        "SELECT {COLUMNS}, @now AS now, {offered} AS offered, coalesce(
             (SELECT id FROM unstuck_runs r WHERE r.activity = a.name AND r.state IN {GOING}
              ORDER BY r.state = 'waiting', scheduled_at LIMIT 1),
             (SELECT id FROM unstuck_runs r WHERE r.activity = a.name AND ended_at IS NOT NULL
              ORDER BY ended_at DESC LIMIT 1)) AS latest_run
         FROM unstuck_activities a WHERE {conditions}"
    ))
}

/// By name.
pub async fn page(db: &mut Db, query: &ListQuery) -> Result<Page<(Item<ActivityFacts>, Registered)>> {
    let (limit, paused) =
        (query.limit()?, query.state()?.map(|state: ActivityState| state == ActivityState::Paused));
    let page = select("name > $1 AND paused = coalesce($2, paused) ORDER BY name LIMIT $3");
    let rows =
        page.bind(query.after::<String>()?.unwrap_or_default()).bind(paused).bind(limit).all(db).await?;
    Ok(Page::of(items(db, rows).await?, limit, |(item, _)| item.id.clone()))
}

async fn items(db: &mut Db, rows: Vec<Row>) -> Result<Vec<(Item<ActivityFacts>, Registered)>> {
    let latest = sql(runs::select("id @in(id)")).ints("id", rows.iter().filter_map(|row| row.latest_run));
    let latest = latest.all::<runs::Row>(db).await?.into_iter().map(Item::<RunFacts>::from);
    let mut latest: HashMap<_, _> = latest.map(|run| (run.facts.activity.clone(), run)).collect();
    Ok(rows.into_iter().map(|row| (item(&row, latest.remove(&row.activity.name)), row.activity)).collect())
}

fn item(row: &Row, latest_run: Option<Item<RunFacts>>) -> Item<ActivityFacts> {
    let (activity, rules) = (&row.activity, &row.activity.plan.rules);
    let state = if activity.paused { ActivityState::Paused } else { ActivityState::Active };
    let next = coming(activity, row.now).next();
    let troubled = latest_run.as_ref().filter(|run| matches!(run.tone, Tone::Warn | Tone::Bad));
    let going = latest_run.as_ref().filter(|run| run.state == RunState::Running.to_string());
    let (tone, why) = match (&next, troubled.or(going)) {
        (None, _) => (Tone::Quiet, Some("Paused: its scheduled times pass unused.".into())),
        (_, Some(run)) => (run.tone, run.why.clone()),
        _ if !row.offered => (Tone::Warn, Some("No running agent has it in its config.".into())),
        (Some(next), None) => (Tone::Good, Some(format!("Next: {}.", next.in_words))),
    };
    Item {
        id: activity.name.clone(),
        state: state.to_string(),
        tone,
        title: activity.name.clone(),
        why,
        cause: troubled.and_then(|run| run.cause.clone()),
        source: LOCAL.into(),
        version: activity.version,
        at: activity.next_at,
        actions: actions(row, latest_run.as_ref().and_then(|run| run.state.parse().ok())),
        facts: ActivityFacts {
            schedule: rules.timing.text().into(),
            timezone: rules.timing.zone.0.to_string(),
            schedule_in_words: rules.timing.in_words(),
            watched: rules.watched,
            max_run_ms: millis(rules.max_run_time.0),
            next,
            latest_run,
        },
    }
}

fn coming(activity: &Registered, now: Timestamp) -> impl Iterator<Item = ComingTime> {
    let timing = &activity.plan.rules.timing;
    timing.times_from(activity.next_at).take_while(|_| !activity.paused).map(move |at| {
        let distance = match at > now {
            true => format!("in {}", in_words(at.since(now).max(std::time::Duration::from_secs(1)))),
            false => "overdue".into(),
        };
        ComingTime { at, in_words: format!("{}, {distance}", timing.time_in_words(at, now)) }
    })
}

fn actions(row: &Row, latest: Option<RunState>) -> Vec<Action> {
    let Registered { paused, plan, .. } = &row.activity;
    let off = |why| Action::off(Verb::Run, "Run now", why);
    let run_now = match (&plan.action, latest) {
        (None, _) => {
            off("Unstuck only watches this activity. Give it a `command` or a `url` to run it from here.")
        }
        (_, Some(RunState::Retrying)) => off("A run is between attempts. Retry that one, or give it up."),
        (Some(action), _) => {
            let when =
                if latest.is_some_and(RunState::is_going) { "after the run that is going" } else { "now" };
            Action::allowed(
                Verb::Run,
                "Run now",
                format!("Runs `{action}` {when}. This uses up no scheduled time."),
            )
        }
    };
    let pause = match paused {
        false => {
            Action::allowed(Verb::Pause, "Pause", "Starts no more runs or retries. A step under way goes on.")
        }
        true => Action::off(Verb::Pause, "Pause", "It is paused already."),
    };
    let resume = match paused {
        true => {
            Action::allowed(Verb::Resume, "Resume", "Carries on from the next scheduled time.").recommended()
        }
        false => Action::off(Verb::Resume, "Resume", "It is not paused."),
    };
    let forget = registry::forget_action(
        row.offered,
        "Removes the activity and gives up its open runs. Its history stays.",
    );
    vec![run_now, pause, resume, forget]
}

fn settings(activity: &Registered) -> Vec<(String, String)> {
    let (plan, rules) = (&activity.plan, &activity.plan.rules);
    let retry = |RetryPolicy { pace, window }| match pace {
        Pace::Period(period) => format!("Every {}, for {}", in_words(period), in_words(window)),
        Pace::Backoff { max, .. } => {
            format!("With waits of up to {}, for {}", in_words(max), in_words(window))
        }
    };
    let missed = match rules.missed {
        _ if rules.watched => "An alert is raised",
        MissedPolicy::Latest => "The latest one runs",
        MissedPolicy::All => "All of them run, in order",
        MissedPolicy::None => "None of them runs",
    };
    let settings = [
        ("Action", plan.action.clone()),
        ("Check", plan.check.clone()),
        ("Undo", plan.undo.clone()),
        ("Fallback", plan.fallback.clone()),
        ("Oldest result to fall back on", rules.max_stale.map(|span| in_words(span.0))),
        ("Longest run", Some(in_words(rules.max_run_time.0))),
        ("Longest silence", rules.stall_after.map(|span| in_words(span.0))),
        ("Retry", Some(rules.retry.map_or_else(|| "A person decides".into(), retry))),
        ("Missed times", Some(format!("{missed}, after {}", in_words(plan.grace(activity.next_at))))),
    ];
    settings.into_iter().filter_map(|(label, value)| Some((label.into(), value?))).collect()
}

pub struct Activities;

impl Work for Activities {
    type Facts = ActivityFacts;
    type More = ActivityMore;

    async fn list(db: &mut Db, query: &ListQuery) -> Result<Page<Item<ActivityFacts>>> {
        Ok(page(db, query).await?.map(|(item, _)| item))
    }

    async fn counts(db: &mut Db) -> Result<Vec<StateCount>> {
        let rows = "SELECT CASE paused WHEN 0 THEN 'active' ELSE 'paused' END, count(*) FROM unstuck_activities GROUP BY paused";
        Ok(StateCount::tally(ActivityState::ALL, &sql(rows).all(db).await?, ActivityState::tone))
    }

    async fn find(db: &mut Db, id: &str) -> Result<Option<Item<ActivityFacts>>> {
        let rows = select("name = $1").bind(id).all(db).await?;
        Ok(items(db, rows).await?.pop().map(|(item, _)| item))
    }

    async fn details(db: &mut Db, item: &Item<ActivityFacts>) -> Result<(Vec<Event>, ActivityMore)> {
        let (activity, now) = (row_of(db, item).await?, db.now().await?);
        let going = format!("activity = $1 AND state IN {GOING} ORDER BY scheduled_at DESC LIMIT 20");
        let ended = format!(
            "activity = $1 AND ended_at IS NOT NULL AND state NOT IN {GOING} ORDER BY ended_at DESC LIMIT 20"
        );
        let mut runs: Vec<Item<RunFacts>> = Vec::new();
        for conditions in [going, ended] {
            runs.extend(
                sql(runs::select(&conditions))
                    .bind(&item.id)
                    .all::<runs::Row>(db)
                    .await?
                    .into_iter()
                    .map(Item::from),
            );
        }
        let events = runs.iter().map(|run| {
            let why = run.why.as_ref().map(|why| format!(". {why}")).unwrap_or_default();
            Event { at: run.at, tone: run.tone, text: format!("Run {}: {}{why}", run.id, run.state) }
        });
        let (events, coming) = (events.collect(), coming(&activity, now).take(5).collect());
        Ok((events, ActivityMore { settings: settings(&activity), coming, runs }))
    }

    async fn lock(tx: &mut Tx, id: &str) -> Result<()> {
        activity::lock(tx, [id.to_owned()]).await.map(drop)
    }

    async fn apply(
        tx: &mut Tx,
        item: &Item<ActivityFacts>,
        instruction: &Instruction<'_>,
    ) -> Result<Outcome> {
        let (mut activity, now) = (row_of(tx, item).await?, tx.now().await?);
        let timing = &activity.plan.rules.timing;
        let outcome = match instruction.verb {
            Verb::Forget => return forget(tx, &item.id, instruction).await,
            Verb::Pause => {
                activity.paused = true;
                Outcome::done("Paused.")
            }
            Verb::Resume => {
                (activity.paused, activity.next_at) = (false, activity.next_at.max(timing.after(now)));
                Outcome::done(format!(
                    "Resumed. The next run is {}.",
                    timing.time_in_words(activity.next_at, now)
                ))
            }
            _ => {
                let run = NewRun::extra(&item.id, now).insert(tx, now).await?;
                let accepted =
                    Outcome::accepted(format!("Run {} starts as soon as the activity is free.", run.id));
                run::save(tx, &[&Run { command_id: Some(instruction.command_id), ..run }]).await?;
                accepted
            }
        };
        activity.version += 1;
        activity::save(tx, &[&activity]).await?;
        activity::wake(tx, &item.id).await?;
        Ok(outcome)
    }
}

fn unfinished(columns: &str) -> String {
    format!(
        "SELECT {columns} FROM unstuck_runs WHERE activity = $1 AND source = 'local' AND (state IN {GOING} OR state IN {NEEDS_PERSON})"
    )
}

impl Activities {
    /// How many runs forgetting it would give up on.
    pub async fn unfinished_runs(db: &mut Db, name: &str) -> Result<i64> {
        sql(unfinished("count(*)")).bind(name).value(db).await
    }
}

async fn forget(tx: &mut Tx, name: &str, instruction: &Instruction<'_>) -> Result<Outcome> {
    let mut open: Vec<Run> = sql(unfinished("*")).bind(name).all(tx).await?;
    for run in &mut open {
        // No live agent has the activity, so none is left to end the step.
        run.agent_id = None;
        run_actions::give_up(tx, run, instruction).await?;
    }
    run::save(tx, &open.iter().collect::<Vec<_>>()).await?;
    sql("DELETE FROM unstuck_activities WHERE name = $1").bind(name).execute(tx).await?;
    registry::forget(tx, KIND, name).await?;
    Ok(Outcome::done("Forgotten."))
}

async fn row_of(db: &mut Db, item: &Item<ActivityFacts>) -> Result<Registered> {
    activity::find(db, &item.id).await?.ok_or_else(|| Error::fault("The activity has just been forgotten"))
}
