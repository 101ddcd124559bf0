//! The record of each step: who ran it, how it ended and what it printed.

use std::process::ExitStatus;
use std::time::Duration;

use serde::Serialize;
use ts_rs::TS;

use super::run::{Run, Step};
use crate::Result;
use crate::call::Failure;
use crate::item::Tone;
use crate::store::{Db, Tx, sql, text_enum};
use crate::time::Timestamp;

const SHOWN: i64 = 50;

text_enum! {
    pub enum StepOutcome {
        Done = "done",
        /// It ran, and said no.
        Failed = "failed",
        NotStarted = "not_started",
        /// The service answered that it cannot take the call now.
        TurnedAway = "turned_away",
        /// It may have done its work, as may the two below.
        Interrupted = "interrupted",
        /// Ended for taking too long or going silent.
        Stalled = "stalled",
        /// Whoever ran it was lost, and can no longer record a result.
        Superseded = "superseded",
    }
}

impl StepOutcome {
    pub(super) fn tone(self) -> Tone {
        if self == Self::Done { Tone::Good } else { Tone::Bad }
    }

    /// "Attempt 2 failed: exit code 1".
    pub(super) fn sentence(self, subject: &str, detail: &str) -> String {
        match self {
            Self::Done => format!("{subject} ended well"),
            Self::Failed => format!("{subject} failed: {detail}"),
            Self::NotStarted => format!("{subject} could not start: {detail}"),
            Self::TurnedAway => format!("{subject} was turned away: {detail}"),
            Self::Stalled => format!("{subject} stalled: {detail}"),
            Self::Interrupted | Self::Superseded => format!("{subject} was interrupted: {detail}"),
        }
    }
}

/// How a step ended.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Ending {
    pub outcome: StepOutcome,
    pub detail: String,
    pub retry_after: Option<Duration>,
}

impl Ending {
    pub fn new(outcome: StepOutcome, detail: impl AsRef<str>) -> Self {
        Self { outcome, detail: crate::cause::readable(detail.as_ref()), retry_after: None }
    }

    /// `last_line` is the command's own, which usually names the cause.
    pub fn of_exit(status: ExitStatus, last_line: &str) -> Self {
        match status.code() {
            Some(0) => Self::new(StepOutcome::Done, ""),
            Some(code) if last_line.is_empty() => Self::new(StepOutcome::Failed, format!("exit code {code}")),
            Some(code) => Self::new(StepOutcome::Failed, format!("{last_line} (exit code {code})")),
            None => Self::new(StepOutcome::Interrupted, format!("killed by {status}")),
        }
    }

    pub fn of_spawn(program: &str, error: &std::io::Error) -> Self {
        Self::new(StepOutcome::NotStarted, format!("{program}: {error}"))
    }
}

impl From<Failure> for Ending {
    fn from(failure: Failure) -> Self {
        let outcome = match failure {
            Failure::TryAgain { .. } => StepOutcome::NotStarted,
            Failure::Refused { .. } => StepOutcome::Failed,
            Failure::Unknown { .. } => StepOutcome::Interrupted,
        };
        Self { retry_after: failure.retry_after(), ..Self::new(outcome, failure.cause()) }
    }
}

#[derive(Debug, Clone, Serialize, TS, sqlx::FromRow)]
pub struct StepRecord {
    pub step: Step,
    pub attempt: i64,
    /// An agent, or `unstuck wrap` on a host.
    pub runner: String,
    pub started_at: Timestamp,
    /// Absent while it runs, as is the outcome.
    pub ended_at: Option<Timestamp>,
    pub outcome: Option<StepOutcome>,
    pub detail: String,
    /// The start and the end of what it printed, or of the reply's body.
    pub output: String,
    pub refused_at: Option<Timestamp>,
    /// What it reported after it had been superseded.
    pub refused_result: Option<String>,
}

/// Names one step of one run.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct StepId {
    pub run: i64,
    pub number: i64,
}

impl StepId {
    pub fn latest_of(run: &Run) -> Self {
        Self { run: run.id, number: run.steps }
    }
}

/// Records the steps that these runs have just begun.
pub async fn begin(tx: &mut Tx, runs: &[&Run], runner: &str, now: Timestamp) -> Result<()> {
    if runs.is_empty() {
        return Ok(());
    }
    sql("INSERT INTO unstuck_run_steps (run_id, number, step, attempt, runner, started_at)
         SELECT run_id, number, step, attempt, $1, $2 FROM @batch")
    .bind(runner)
    .bind(now)
    .ints("run_id", runs.iter().map(|run| run.id))
    .ints("number", runs.iter().map(|run| run.steps))
    .texts("step", runs.iter().map(|run| run.step.to_string()))
    .ints("attempt", runs.iter().map(|run| run.attempts))
    .execute(tx)
    .await
    .map(drop)
}

pub async fn end(tx: &mut Tx, endings: &[(StepId, Ending)], now: Timestamp) -> Result<()> {
    if endings.is_empty() {
        return Ok(());
    }
    sql("UPDATE unstuck_run_steps AS s SET ended_at = $1, outcome = batch.outcome, detail = batch.detail
         FROM @batch WHERE s.run_id = batch.run_id AND s.number = batch.number")
    .bind(now)
    .ints("run_id", endings.iter().map(|(id, _)| id.run))
    .ints("number", endings.iter().map(|(id, _)| id.number))
    .texts("outcome", endings.iter().map(|(_, ending)| ending.outcome.to_string()))
    .texts("detail", endings.iter().map(|(_, ending)| ending.detail.clone()))
    .execute(tx)
    .await
    .map(drop)
}

pub async fn reopen(tx: &mut Tx, id: StepId) -> Result<()> {
    sql("UPDATE unstuck_run_steps SET ended_at = NULL, outcome = NULL, detail = '' WHERE run_id = $1 AND number = $2")
        .bind(id.run)
        .bind(id.number)
        .execute(tx)
        .await
        .map(drop)
}

/// Output is no result, so it needs no claim: even a superseded step's helps to tell what it did.
pub async fn keep_output(tx: &mut Tx, outputs: Vec<(StepId, String)>) -> Result<()> {
    if outputs.is_empty() {
        return Ok(());
    }
    sql("UPDATE unstuck_run_steps AS s SET output = batch.output
         FROM @batch WHERE s.run_id = batch.run_id AND s.number = batch.number")
    .ints("run_id", outputs.iter().map(|(id, _)| id.run))
    .ints("number", outputs.iter().map(|(id, _)| id.number))
    .texts("output", outputs.into_iter().map(|(_, output)| output))
    .execute(tx)
    .await
    .map(drop)
}

/// Notes a result that came too late. It changes nothing about the run.
pub async fn refuse(tx: &mut Tx, id: StepId, ending: &Ending) -> Result<()> {
    sql("UPDATE unstuck_run_steps SET refused_at = @now, refused_result = $3
         WHERE run_id = $1 AND number = $2 AND outcome = 'superseded'")
    .bind(id.run)
    .bind(id.number)
    .bind(ending.outcome.sentence("it", &ending.detail))
    .execute(tx)
    .await
    .map(drop)
}

/// How many undos may have taken effect before the work that this run's new step does or takes back.
pub async fn undos_before_work(db: &mut Db, run: &Run) -> Result<i64> {
    if run.steps == 1 {
        return Ok(0);
    }
    let work = match run.step {
        Step::Undo => {
            "(SELECT max(number) FROM unstuck_run_steps WHERE run_id = $1 AND number < $2 AND step IN ('action', 'fallback'))"
        }
        _ => "$2",
    };
    let undos = sql(format!(
        "SELECT count(*) FROM unstuck_run_steps WHERE run_id = $1 AND step = 'undo' AND number < {work}
           AND outcome NOT IN ('failed', 'not_started', 'turned_away')"
    ));
    undos.bind(run.id).bind(run.steps).value(db).await
}

/// A run's latest steps, oldest first.
pub async fn of_run(db: &mut Db, run_id: i64) -> Result<Vec<StepRecord>> {
    let latest = sql("SELECT * FROM unstuck_run_steps WHERE run_id = $1 ORDER BY number DESC LIMIT $2");
    Ok(latest.bind(run_id).bind(SHOWN).all(db).await?.into_iter().rev().collect())
}
