//! Runs that someone else's cron starts, and `unstuck wrap` reports.

use std::time::{Duration, Instant};

use super::activity::{self, Plan, Registered};
use super::execute::Output;
use super::run::{self, NewRun, Run, RunState, Step};
use super::steps::{self, Ending, StepId, StepOutcome};
use super::transition;
use crate::store::{Store, Tx, sql};
use crate::time::{Timestamp, in_words};
use crate::worker::presence;
use crate::{Error, Result};

/// A job is suspected after this much silence, and taken for lost after as much again. The second wait
/// starts only when an agent notices, so an outage of the database or a laptop's sleep does not count.
const SILENCE: Duration = Duration::from_secs(8);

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

/// Tells the database about one job. Any call may fail: the next one that works makes up for it.
pub struct Report {
    activity: String,
    output: Output,
    started: Instant,
    runner: String,
    step: Option<StepId>,
}

impl Report {
    pub const HEARTBEAT: Duration = Duration::from_secs(2);

    /// For a job that starts now.
    pub fn new(activity: &str, output: Output) -> Self {
        let runner = format!("unstuck wrap on {} (process {})", presence::host_name(), std::process::id());
        Self { activity: activity.into(), output, started: Instant::now(), runner, step: None }
    }

    /// With no ending, the job is still running.
    pub async fn send(&mut self, store: &Store, ending: Option<&Ending>) -> Result<()> {
        let mut tx = store.write().await?;
        let activity = activity::lock_named(&mut tx, &self.activity).await?;
        let now = tx.now().await?;
        let (mut run, step) = match self.recorded(&mut tx).await? {
            Some(recorded) => recorded,
            None => self.begin(&mut tx, &activity, now).await?,
        };
        // Taken for lost, but nothing has been done about it since: the report is better than the guess.
        if run.state == RunState::Interrupted && run.steps == step.number {
            (run.state, run.error, run.ended_at, run.version) =
                (RunState::Running, None, None, run.version + 1);
            steps::reopen(&mut tx, step).await?;
        }
        let current = run.is_wrapped() && run.steps == step.number;
        match ending {
            Some(ending) if current => {
                run.error = None;
                transition::settle(&mut tx, &mut run, &activity.plan, ending, now).await?;
                steps::end(&mut tx, &[(step, ending.clone())], now).await?;
                activity::wake(&mut tx, &activity.name).await?;
            }
            Some(ending) => steps::refuse(&mut tx, step, ending).await?,
            None if current => {
                let silent = activity.plan.rules.stall_after.filter(|limit| self.output.silence() >= limit.0);
                run.error =
                    silent.map(|limit| format!("It has printed nothing for over {}", in_words(limit.0)));
                (run.heard_at, run.due_at) = (Some(now), None);
                activity::wake_by(&mut tx, &activity.name, next_judgement(&run)).await?;
            }
            None => {}
        }
        run::save(&mut tx, &[&run]).await?;
        let unsaved = self.output.unsaved();
        steps::keep_output(&mut tx, unsaved.iter().map(|output| (step, output.text.clone())).collect())
            .await?;
        tx.commit().await?;
        unsaved.into_iter().for_each(|output| output.saved());
        Ok(())
    }

    /// The start may have been sent and never committed.
    async fn recorded(&self, tx: &mut Tx) -> Result<Option<(Run, StepId)>> {
        let Some(step) = self.step else { return Ok(None) };
        let run = sql("SELECT r.* FROM unstuck_runs r JOIN unstuck_run_steps s ON s.run_id = r.id
                       WHERE r.id = $1 AND s.number = $2 AND s.runner = $3");
        Ok(run.bind(step.run).bind(step.number).bind(&self.runner).optional(tx).await?.map(|run| (run, step)))
    }

    async fn begin(&mut self, tx: &mut Tx, activity: &Registered, now: Timestamp) -> Result<(Run, StepId)> {
        let (name, timing) = (&activity.name, &activity.plan.rules.timing);
        if !activity.plan.rules.watched {
            return Err(Error::refused(format!(
                "Agents start `{name}` themselves. Give it `watched = true`."
            )));
        }
        let started = now - self.started.elapsed();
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
        steps::begin(tx, &[&run], &self.runner, started).await?;
        activity::note_served(tx, activity, time).await?;
        let step = *self.step.insert(StepId::latest_of(&run));
        Ok((run, step))
    }
}

/// The last scheduled time, unless the job is only a little early for the next, as when its clock is fast.
fn time_served(plan: &Plan, started: Timestamp) -> Timestamp {
    const FAST_CLOCK: Duration = Duration::from_secs(600);
    let (last, next) = (plan.rules.timing.at_or_before(started), plan.rules.timing.after(started));
    if next.since(started) <= (next.since(last) / 4).min(FAST_CLOCK) { next } else { last }
}
