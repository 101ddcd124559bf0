//! Runs that someone else's cron starts, and `unstuck wrap` reports.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::activity::{self, Plan, Registered};
use super::execute::Output;
use super::run::{self, NewRun, Run, RunState, Step};
use super::steps::{self, Ending, StepId, StepOutcome};
use super::transition;
use crate::cause::readable;
use crate::digest::digest;
use crate::store::{Tx, sql};
use crate::time::{Timestamp, in_words};
use crate::{Error, Result};

/// A job is suspected after this much silence, and taken for lost after as much again. The second wait
/// starts only when an agent notices, so an outage of the database or a laptop's sleep does not count.
const SILENCE: Duration = Duration::from_secs(8);
const LONGEST_JOB_MS: u64 = 366 * 86_400_000;

/// For a run under `unstuck wrap`, `due_at` is when it will be taken for lost. A heartbeat clears it.
pub fn judge_silence(run: &mut Run, now: Timestamp) -> Option<Ending> {
    if now < next_judgement(run) {
        return None;
    }
    let suspected = run.due_at.replace(now + SILENCE).is_some();
    suspected.then(|| {
        Ending::new(StepOutcome::Superseded, "`unstuck wrap` stopped reporting before the job ended")
    })
}

pub fn next_judgement(run: &Run) -> Timestamp {
    run.due_at.unwrap_or(run.heard_at.unwrap_or(run.created_at) + SILENCE)
}

/// How a watched job stands. Send one when it starts, one every few seconds while it runs, and one when it ends.
/// Any may be lost: the next one makes up for it.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct JobReport {
    /// The same in every report on one run of the job, and new for the next: a UUID will do.
    #[schemars(length(min = 1))]
    pub job: String,
    /// Where it runs, for people to read.
    pub runner: Option<String>,
    #[serde(default)]
    #[schemars(range(max = LONGEST_JOB_MS))]
    pub running_for_ms: u64,
    /// Since it last printed anything.
    #[serde(default)]
    pub silent_for_ms: u64,
    /// All that it has printed so far, of which the first 16 KiB and the last 48 are kept. Leave it out if nothing is new.
    pub output: Option<String>,
    /// Absent while it runs.
    pub ending: Option<JobEnding>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct JobEnding {
    pub outcome: JobOutcome,
    /// The cause of a failure, in one line.
    #[serde(default)]
    pub detail: String,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum JobOutcome {
    Done,
    Failed,
    NotStarted,
    /// It may have done its work.
    Interrupted,
}

impl JobEnding {
    pub(super) fn of(ending: &Ending) -> Self {
        let outcome = match ending.outcome {
            StepOutcome::Done => JobOutcome::Done,
            StepOutcome::Failed => JobOutcome::Failed,
            StepOutcome::NotStarted | StepOutcome::TurnedAway => JobOutcome::NotStarted,
            StepOutcome::Interrupted | StepOutcome::Stalled | StepOutcome::Superseded => {
                JobOutcome::Interrupted
            }
        };
        Self { outcome, detail: ending.detail.clone() }
    }

    fn ending(&self) -> Ending {
        let outcome = match self.outcome {
            JobOutcome::Done => StepOutcome::Done,
            JobOutcome::Failed => StepOutcome::Failed,
            JobOutcome::NotStarted => StepOutcome::NotStarted,
            JobOutcome::Interrupted => StepOutcome::Interrupted,
        };
        let unexplained = outcome != StepOutcome::Done && self.detail.trim().is_empty();
        Ending::new(outcome, if unexplained { "no cause was given" } else { &self.detail })
    }
}

impl JobReport {
    /// Gives the run's id and state.
    pub async fn record(&self, tx: &mut Tx, reporter: &str, activity: &str) -> Result<(i64, RunState)> {
        if self.job.trim().is_empty() || self.running_for_ms > LONGEST_JOB_MS {
            return Err(Error::invalid("A report needs a `job`, which has been running for at most a year."));
        }
        let activity = activity::lock_named(tx, activity).await?;
        let (now, job) =
            (tx.now().await?, digest(&format!("{reporter}\n{}\n{}", activity.name, self.job.trim())));
        let (mut run, step) = match recorded(tx, &job).await? {
            Some(recorded) => recorded,
            None => self.begin(tx, &activity, reporter, &job, now).await?,
        };
        // Taken for lost, but nothing has been done about it since: the report is better than the guess.
        if run.state == RunState::Interrupted && run.steps == step.number {
            (run.state, run.error, run.ended_at, run.version) =
                (RunState::Running, None, None, run.version + 1);
            steps::reopen(tx, step).await?;
        }
        let current = run.is_wrapped() && run.steps == step.number;
        match &self.ending.as_ref().map(JobEnding::ending) {
            Some(ending) if current => {
                run.error = None;
                transition::settle(tx, &mut run, &activity.plan, ending, now).await?;
                steps::end(tx, &[(step, ending.clone())], now).await?;
                activity::wake(tx, &activity.name).await?;
            }
            Some(ending) => steps::refuse(tx, step, ending).await?,
            None if current => {
                let silence = Duration::from_millis(self.silent_for_ms);
                let silent = activity.plan.rules.stall_after.filter(|limit| silence >= limit.0);
                run.error =
                    silent.map(|limit| format!("It has printed nothing for over {}", in_words(limit.0)));
                (run.heard_at, run.due_at) = (Some(now), None);
                activity::wake_by(tx, &activity.name, next_judgement(&run)).await?;
            }
            None => {}
        }
        run::save(tx, &[&run]).await?;
        steps::keep_output(tx, self.output.iter().map(|text| (step, Output::bounded(text))).collect())
            .await?;
        Ok((run.id, run.state))
    }

    async fn begin(
        &self,
        tx: &mut Tx,
        activity: &Registered,
        reporter: &str,
        job: &str,
        now: Timestamp,
    ) -> Result<(Run, StepId)> {
        let (name, timing) = (&activity.name, &activity.plan.rules.timing);
        if !activity.plan.rules.watched {
            return Err(Error::refused(format!(
                "Agents start `{name}` themselves. Give it `watched = true`."
            )));
        }
        let started = now - Duration::from_millis(self.running_for_ms);
        let time = time_served(&activity.plan, started);
        let mut run = match run::by_time(tx, name, time).await? {
            None => NewRun::waiting(name, time).insert(tx, now).await?,
            Some(late) if late.state == RunState::Missed => {
                if let Some(first) = late.first_missed.filter(|first| *first < time) {
                    let earlier = NewRun::left_out(name, RunState::Missed, first, timing.before(time));
                    run::insert(tx, &[earlier], now).await?;
                }
                Run { step: Step::Action, ..late }
            }
            Some(_) => NewRun::extra(name, started).insert(tx, now).await?,
        };
        run.begin_step(None, &activity.plan, started);
        steps::begin(tx, &[&run], &readable(self.runner.as_deref().unwrap_or(reporter)), started).await?;
        activity::note_served(tx, activity, time).await?;
        let step = StepId::latest_of(&run);
        let naming = sql("UPDATE unstuck_run_steps SET job = $3 WHERE run_id = $1 AND number = $2");
        naming.bind(step.run).bind(step.number).bind(job).execute(tx).await?;
        Ok((run, step))
    }
}

async fn recorded(tx: &mut Tx, job: &str) -> Result<Option<(Run, StepId)>> {
    let step = sql("SELECT run_id, number FROM unstuck_run_steps WHERE job = $1").bind(job);
    let Some((run, number)) = step.optional::<(i64, i64)>(tx).await? else { return Ok(None) };
    let found = sql("SELECT * FROM unstuck_runs WHERE id = $1").bind(run).optional(tx).await?;
    Ok(found.map(|found| (found, StepId { run, number })))
}

/// The last scheduled time, unless the job is only a little early for the next, as when its clock is fast.
fn time_served(plan: &Plan, started: Timestamp) -> Timestamp {
    const FAST_CLOCK: Duration = Duration::from_secs(600);
    let (last, next) = (plan.rules.timing.at_or_before(started), plan.rules.timing.after(started));
    if next.since(started) <= (next.since(last) / 4).min(FAST_CLOCK) { next } else { last }
}
