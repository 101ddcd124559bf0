//! Every change of a run's state, for agents, `unstuck wrap` and people alike.

use super::activity::Plan;
use super::run::{self, Run, RunState, Step};
use super::steps::{Ending, StepOutcome};
use crate::Result;
use crate::item::{Outcome, outcome};
use crate::store::Tx;
use crate::time::{Timestamp, in_words};
use crate::worker::pause::Pause;

/// A check changes nothing, so one that is cut short is repeated. The limit is for a check that is
/// itself what kills the agent.
const CHECK_REPEATS: i64 = 2;

/// Ends a run's step, and answers the command that waited for it. The caller saves the run.
pub async fn settle(tx: &mut Tx, run: &mut Run, plan: &Plan, ending: &Ending, now: Timestamp) -> Result<()> {
    let last_good = match plan.fallback.is_some() && ending.outcome != StepOutcome::Done {
        true => run::last_good(tx, run).await?.and_then(|good| good.ended_at),
        false => None,
    };
    if let Some(since) = &mut run.failing_since {
        *since = Pause::read(tx).await?.resumed_at.max(*since);
    }
    let answer = run.end_step(ending, &Circumstances { plan, now, last_good });
    match run.command_id.take_if(|_| run.state != RunState::Waiting) {
        Some(command_id) => outcome::append(tx, command_id, &answer).await,
        None => Ok(()),
    }
}

struct Circumstances<'a> {
    plan: &'a Plan,
    now: Timestamp,
    /// When the latest good result was made.
    last_good: Option<Timestamp>,
}

impl Run {
    pub fn queue(&mut self, step: Step, now: Timestamp) {
        (self.state, self.step, self.due_at) = (RunState::Waiting, step, Some(now));
        self.version += 1;
    }

    /// Queues a step at a person's word. A run that had come to rest gets a new retry window.
    pub fn queue_for_command(&mut self, step: Step, command_id: i64, now: Timestamp) {
        if self.state != RunState::Retrying {
            (self.failures, self.failing_since) = (0, None);
        }
        (self.command_id, self.prior_state) = (Some(command_id), Some(self.state));
        self.queue(step, now);
    }

    /// With no agent, it runs under `unstuck wrap`.
    pub fn begin_step(&mut self, agent_id: Option<&str>, plan: &Plan, now: Timestamp) {
        (self.state, self.due_at, self.agent_id) = (RunState::Running, None, agent_id.map(str::to_owned));
        self.steps += 1;
        self.version += 1;
        if self.step == Step::Action {
            self.attempts += 1;
            (self.error, self.lost_checks, self.ended_at) = (None, 0, None);
            (self.started_at, self.limit_at) = (Some(now), Some(now + plan.rules.max_run_time.0));
        }
    }

    /// An agent has to end a step that is under way, and until then the activity stays busy.
    pub fn give_up(&mut self, now: Timestamp) {
        self.version += 1;
        if self.agent_id.is_some() {
            self.state = RunState::Stopping;
        } else {
            let untouched =
                self.state == RunState::Waiting && matches!(self.step, Step::Undo | Step::Reconcile);
            self.rest(self.after_giving_up(untouched), now);
        }
    }

    /// Calling off a check, or an undo that has not begun, does not take a result away.
    fn after_giving_up(&self, untouched: bool) -> RunState {
        let has_result =
            |state: &_| matches!(state, RunState::Succeeded | RunState::Stale | RunState::Compensated);
        self.prior_state.filter(|state| untouched && has_result(state)).unwrap_or(RunState::GivenUp)
    }

    fn rest(&mut self, state: RunState, now: Timestamp) {
        (self.state, self.due_at) = (state, None);
        self.ended_at = self.ended_at.or(Some(now));
    }

    /// Returns what to tell a command that waited for this step.
    fn end_step(&mut self, ending: &Ending, at: &Circumstances<'_>) -> Outcome {
        use Step::{Action, Check, Fallback, Recheck, Reconcile, Undo};
        use StepOutcome::{Done, Failed, Interrupted, NotStarted, Stalled, Superseded, TurnedAway};

        let Circumstances { plan, now, .. } = *at;
        let said = ending.outcome.sentence(&self.step.subject(self.attempts), &ending.detail);
        self.agent_id = None;
        self.version += 1;
        if !matches!(self.step, Reconcile | Undo) {
            self.ended_at = Some(now);
        }
        if self.state == RunState::Stopping {
            self.rest(self.after_giving_up(self.step == Reconcile), now);
            return Outcome::done(format!("Stopped. {said}."));
        }
        match (self.step, ending.outcome) {
            (Reconcile, _) => return self.take_verdict(ending, said, at),
            (Action, Done) if plan.check.is_some() => self.queue(Check, now),
            (Action | Check | Recheck, Done) => self.succeed(now),
            (Fallback, Done) => self.rest(RunState::Stale, now),
            (Undo, Done) => {
                self.error = None;
                self.rest(RunState::Compensated, now);
            }
            (Action, Interrupted | Stalled | Superseded) if plan.check.is_some() => {
                self.error = Some(said.clone());
                self.queue(Recheck, now);
            }
            (Check | Recheck, Interrupted | Superseded) if self.lost_checks < CHECK_REPEATS => {
                self.lost_checks += 1;
                self.queue(self.step, now);
            }
            (step, outcome) => {
                let definite = matches!(
                    (step, outcome),
                    (Check, Failed) | (Action | Fallback | Undo, Failed | NotStarted | TurnedAway)
                );
                let otherwise = if definite { RunState::Failed } else { RunState::Interrupted };
                self.note_error(&said, matches!(step, Recheck | Fallback));
                match step {
                    Fallback | Undo => self.rest(otherwise, now),
                    _ => self.try_again(otherwise, ending, at),
                }
            }
        }
        match (self.state, &self.error) {
            (RunState::Succeeded | RunState::Compensated, _) | (_, None) => Outcome::done(format!("{said}.")),
            (RunState::Retrying, Some(error)) => Outcome::failed(format!("{error}. It will be tried again.")),
            (_, Some(error)) => Outcome::failed(format!("{error}. The run is now {}.", self.state)),
        }
    }

    fn take_verdict(&mut self, ending: &Ending, said: String, at: &Circumstances<'_>) -> Outcome {
        let failed = ending.outcome == StepOutcome::Failed;
        match self.prior_state.unwrap_or(RunState::Failed) {
            _ if ending.outcome == StepOutcome::Done => {
                self.succeed(at.now);
                return Outcome::done("The check passed: the run has succeeded.");
            }
            RunState::Retrying => self.try_again(RunState::Failed, ending, at),
            RunState::Succeeded | RunState::Interrupted if failed => {
                self.note_error(&said, false);
                self.rest(RunState::Failed, at.now);
            }
            prior => self.rest(prior, at.now),
        }
        let detail = format!("{said}. The run is {}.", self.state);
        if failed { Outcome::done(detail) } else { Outcome::failed(detail) }
    }

    fn succeed(&mut self, now: Timestamp) {
        self.error = None;
        self.rest(RunState::Succeeded, now);
    }

    fn try_again(&mut self, otherwise: RunState, ending: &Ending, at: &Circumstances<'_>) {
        let Circumstances { plan, now, last_good } = *at;
        self.failures += 1;
        // A run that was triggered early keeps the whole window that its scheduled time would have had.
        let since = *self.failing_since.get_or_insert(now.max(self.scheduled_at));
        let retry = plan.rules.retry;
        if let Some(next) =
            retry.and_then(|retry| retry.next_attempt(self.failures, since, now, ending.retry_after))
        {
            (self.state, self.step, self.due_at) = (RunState::Retrying, Step::Action, Some(next));
            return;
        }
        // Only a retry policy makes it safe to carry on after work that may have been done.
        let max_stale = plan.rules.max_stale.filter(|_| retry.is_some() || otherwise == RunState::Failed);
        match (max_stale, last_good.map(|good| now.since(good))) {
            (Some(max_stale), Some(age)) if age <= max_stale.0 => return self.queue(Step::Fallback, now),
            (Some(_), Some(age)) => {
                self.note_error(
                    &format!("The last good result is {} old, too old to fall back on", in_words(age)),
                    true,
                );
            }
            (Some(_), None) => self.note_error("There is no good result to fall back on", true),
            (None, _) => {}
        }
        self.rest(otherwise, now);
    }

    fn note_error(&mut self, sentence: &str, follows_on: bool) {
        let earlier = self.error.take().filter(|_| follows_on);
        self.error =
            Some(earlier.map_or_else(|| sentence.to_owned(), |earlier| format!("{earlier}. {sentence}")));
    }
}
