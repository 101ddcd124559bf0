//! A run's row. It is read and written whole, under the lock on its activity.

use crate::item::{LOCAL, Tone};
use crate::store::{Db, Flag, Tx, sql, text_enum};
use crate::time::Timestamp;
use crate::{Result, cause};

text_enum! {
    pub enum RunState {
        /// Its next step starts as soon as an agent and the activity are free.
        Waiting = "waiting",
        Running = "running",
        /// A person gave it up, and its agent is ending the step.
        Stopping = "stopping",
        Retrying = "retrying",
        Failed = "failed",
        /// It may have done its work.
        Interrupted = "interrupted",
        /// A watched activity never reported a start.
        Missed = "missed",
        /// Its fallback ran on the last good result.
        Stale = "stale",
        Succeeded = "succeeded",
        /// Left out by the missed-run policy.
        Skipped = "skipped",
        GivenUp = "given_up",
        Compensated = "compensated",
    }
}

/// The states in which a run holds back the next one, as an SQL list.
pub const GOING: &str = "('waiting', 'running', 'stopping', 'retrying')";
pub const UNDER_WAY: &str = "('running', 'stopping')";
pub const NEEDS_PERSON: &str = "('failed', 'interrupted', 'missed')";

impl RunState {
    pub(super) fn is_going(self) -> bool {
        self.is_under_way() || matches!(self, Self::Waiting | Self::Retrying)
    }

    pub(super) fn is_under_way(self) -> bool {
        matches!(self, Self::Running | Self::Stopping)
    }

    pub(super) fn tone(self) -> Tone {
        match self {
            Self::Waiting | Self::Running | Self::Stopping => Tone::Busy,
            Self::Retrying | Self::Stale => Tone::Warn,
            Self::Failed | Self::Interrupted | Self::Missed => Tone::Bad,
            Self::Succeeded => Tone::Good,
            Self::Skipped | Self::GivenUp | Self::Compensated => Tone::Quiet,
        }
    }
}

text_enum! {
    pub enum Step {
        Action = "action",
        /// The check, after an action that ended well.
        Check = "check",
        /// The check, after an action that was interrupted.
        Recheck = "recheck",
        /// The check, at a person's command.
        Reconcile = "reconcile",
        Fallback = "fallback",
        Undo = "undo",
    }
}

impl Step {
    /// The start of a sentence.
    pub(super) fn subject(self, attempt: i64) -> String {
        match self {
            Self::Action => format!("Attempt {attempt}"),
            Self::Check | Self::Recheck | Self::Reconcile => "The check".into(),
            Self::Fallback | Self::Undo => format!("The {self}"),
        }
    }
}

#[derive(Debug, Clone, PartialEq, sqlx::FromRow)]
pub struct Run {
    pub id: i64,
    pub source: String,
    pub activity: String,
    pub scheduled_at: Timestamp,
    #[sqlx(try_from = "Flag")]
    pub extra: bool,
    pub first_missed: Option<Timestamp>,
    pub state: RunState,
    pub version: i64,
    pub error: Option<String>,
    pub step: Step,
    pub steps: i64,
    pub attempts: i64,
    pub failures: i64,
    pub lost_checks: i64,
    pub failing_since: Option<Timestamp>,
    pub due_at: Option<Timestamp>,
    pub agent_id: Option<String>,
    pub heard_at: Option<Timestamp>,
    pub command_id: Option<i64>,
    pub prior_state: Option<RunState>,
    pub triggered_at: Option<Timestamp>,
    pub triggered_by: Option<String>,
    pub created_at: Timestamp,
    pub started_at: Option<Timestamp>,
    pub limit_at: Option<Timestamp>,
    pub ended_at: Option<Timestamp>,
}

impl Run {
    /// It is running under `unstuck wrap`, where no agent can reach it.
    pub fn is_wrapped(&self) -> bool {
        self.state == RunState::Running && self.agent_id.is_none() && self.source == LOCAL
    }

    /// Its attempt is under way, and past its `max_run_time`. A check has a limit of its own.
    pub fn is_over_time(&self, now: Timestamp) -> bool {
        self.state == RunState::Running
            && self.step == Step::Action
            && self.limit_at.is_some_and(|at| at < now)
    }

    pub fn cause(&self) -> Option<String> {
        self.error.as_deref().map(cause::normalise)
    }
}

pub struct NewRun {
    pub activity: String,
    pub scheduled_at: Timestamp,
    pub extra: bool,
    pub state: RunState,
    pub first_missed: Option<Timestamp>,
}

impl NewRun {
    pub fn waiting(activity: &str, scheduled_at: Timestamp) -> Self {
        Self {
            activity: activity.into(),
            scheduled_at,
            extra: false,
            state: RunState::Waiting,
            first_missed: None,
        }
    }

    pub fn extra(activity: &str, now: Timestamp) -> Self {
        Self { extra: true, ..Self::waiting(activity, now) }
    }

    /// Stands for every time from `first` to `last`.
    pub fn left_out(activity: &str, state: RunState, first: Timestamp, last: Timestamp) -> Self {
        Self { state, first_missed: Some(first), ..Self::waiting(activity, last) }
    }

    pub async fn insert(self, tx: &mut Tx, now: Timestamp) -> Result<Run> {
        let inserted = insert(tx, &[self], now).await?.pop();
        inserted.ok_or_else(|| crate::Error::fault("That scheduled time has a run already"))
    }
}

/// Leaves out the scheduled times that have a run already.
pub async fn insert(tx: &mut Tx, runs: &[NewRun], now: Timestamp) -> Result<Vec<Run>> {
    if runs.is_empty() {
        return Ok(Vec::new());
    }
    sql("INSERT INTO unstuck_runs (activity, scheduled_at, extra, state, first_missed, created_at, due_at, ended_at)
         SELECT activity, scheduled_at, extra, state, first_missed, $1,
           CASE WHEN state = 'waiting' THEN $1 END, CASE WHEN state <> 'waiting' THEN scheduled_at END
         FROM @batch WHERE true ON CONFLICT DO NOTHING RETURNING *")
    .bind(now)
    .texts("activity", runs.iter().map(|run| run.activity.clone()))
    .ints("scheduled_at", runs.iter().map(|run| run.scheduled_at.0))
    .ints("extra", runs.iter().map(|run| i64::from(run.extra)))
    .texts("state", runs.iter().map(|run| run.state.to_string()))
    .ints("first_missed", runs.iter().map(|run| run.first_missed.map(|time| time.0)))
    .all(tx)
    .await
}

pub async fn save(tx: &mut Tx, runs: &[&Run]) -> Result<()> {
    if runs.is_empty() {
        return Ok(());
    }
    let ints = |field: fn(&Run) -> Option<i64>| runs.iter().map(|run| field(run)).collect::<Vec<_>>();
    let times =
        |field: fn(&Run) -> Option<Timestamp>| runs.iter().map(|run| Some(field(run)?.0)).collect::<Vec<_>>();
    let texts = |field: fn(&Run) -> Option<String>| runs.iter().map(|run| field(run)).collect::<Vec<_>>();
    let numbers = [
        ("version", ints(|run| Some(run.version))),
        ("steps", ints(|run| Some(run.steps))),
        ("attempts", ints(|run| Some(run.attempts))),
        ("failures", ints(|run| Some(run.failures))),
        ("lost_checks", ints(|run| Some(run.lost_checks))),
        ("command_id", ints(|run| run.command_id)),
        ("failing_since", times(|run| run.failing_since)),
        ("due_at", times(|run| run.due_at)),
        ("heard_at", times(|run| run.heard_at)),
        ("triggered_at", times(|run| run.triggered_at)),
        ("started_at", times(|run| run.started_at)),
        ("limit_at", times(|run| run.limit_at)),
        ("ended_at", times(|run| run.ended_at)),
    ];
    let words = [
        ("state", texts(|run| Some(run.state.to_string()))),
        ("step", texts(|run| Some(run.step.to_string()))),
        ("prior_state", texts(|run| run.prior_state.map(|state| state.to_string()))),
        ("error", texts(|run| run.error.clone())),
        ("cause", texts(Run::cause)),
        ("agent_id", texts(|run| run.agent_id.clone())),
        ("triggered_by", texts(|run| run.triggered_by.clone())),
    ];
    let names = numbers.iter().map(|column| column.0).chain(words.iter().map(|column| column.0));
    let changes = names.map(|name| format!("{name} = batch.{name}")).collect::<Vec<_>>().join(", ");
    let update =
        sql(format!("UPDATE unstuck_runs SET {changes} FROM @batch WHERE unstuck_runs.id = batch.id"));
    let update = update.ints("id", ints(|run| Some(run.id)));
    let update = numbers.into_iter().fold(update, |update, (name, values)| update.ints(name, values));
    let update = words.into_iter().fold(update, |update, (name, values)| update.texts(name, values));
    update.execute(tx).await.map(drop)
}

pub async fn by_time(db: &mut Db, activity: &str, time: Timestamp) -> Result<Option<Run>> {
    let one = sql("SELECT * FROM unstuck_runs WHERE activity = $1 AND scheduled_at = $2 AND extra = 0");
    one.bind(activity).bind(time).optional(db).await
}

/// The local runs of these activities that are going, earliest first.
pub async fn going(db: &mut Db, activities: impl IntoIterator<Item = String>) -> Result<Vec<Run>> {
    let going = format!(
        "SELECT * FROM unstuck_runs WHERE activity @in(name) AND state IN {GOING} AND source = 'local'
         ORDER BY scheduled_at, id"
    );
    sql(going).texts("name", activities).all(db).await
}

/// The latest run before this one that succeeded.
pub async fn last_good(db: &mut Db, run: &Run) -> Result<Option<Run>> {
    sql("SELECT * FROM unstuck_runs WHERE activity = $1 AND state = 'succeeded' AND scheduled_at <= $2
         ORDER BY scheduled_at DESC LIMIT 1")
    .bind(&run.activity)
    .bind(run.scheduled_at)
    .optional(db)
    .await
}
