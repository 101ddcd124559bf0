//! Carries out one step, from this agent's own config, and ends it when it must not go on.

mod command;
mod http;
mod output;
mod tree;
pub mod warden;

use std::collections::HashMap;
use std::time::{Duration, Instant};

use tokio::sync::watch;

pub use output::{Output, Unsaved};
pub use tree::Tree;

use super::dispatch::Begun;
use super::run::Step;
use super::steps::{Ending, StepOutcome};
use crate::config::{Activity, Rules, Task};
use crate::time::in_words;
use crate::worker::Worker;
use crate::worker::presence::Lease;
use crate::{Result, call};

const TICK: Duration = Duration::from_millis(250);
/// A step ends this long before the lease does, so that it is dead when another agent may take over.
const LEASE_MARGIN: Duration = Duration::from_millis(500);

/// The scheduler's hold on a step that is under way.
#[derive(Clone, Default)]
pub struct Control {
    pub output: Output,
    stop: watch::Sender<Option<&'static str>>,
}

impl Control {
    pub fn stop(&self, why: &'static str) {
        self.stop.send_replace(Some(why));
    }
}

/// An unbroken stretch of the lease. A lease that is renewed after a gap does not mend it, since another
/// agent may have taken over meanwhile.
#[derive(Clone)]
pub struct Tenure {
    lease: Lease,
    until: Instant,
}

impl Tenure {
    pub fn of(lease: &Lease) -> Self {
        Self { until: Instant::now() + lease.remaining().saturating_sub(LEASE_MARGIN), lease: lease.clone() }
    }

    pub fn is_over(&self) -> bool {
        self.left().is_zero()
    }

    fn left(&self) -> Duration {
        self.until.saturating_duration_since(Instant::now())
    }

    fn extend(&mut self) {
        let extended = Self::of(&self.lease);
        if !self.is_over() {
            *self = extended;
        }
    }
}

/// The reasons to end a step early. They run on the monotonic clock, which a change of the time of day
/// does not move.
struct Limits<'a> {
    rules: &'a Rules,
    control: &'a Control,
    tenure: Tenure,
    started: Instant,
}

impl Limits<'_> {
    fn breach(&mut self, follows_output: bool) -> Option<Ending> {
        self.tenure.extend();
        let Rules { max_run_time, stall_after, .. } = *self.rules;
        let silent = stall_after.filter(|limit| follows_output && self.control.output.silence() >= limit.0);
        let (outcome, detail) = if self.tenure.is_over() {
            (StepOutcome::Interrupted, "its agent could not renew its lease".into())
        } else if let Some(why) = *self.control.stop.borrow() {
            (StepOutcome::Interrupted, why.into())
        } else if self.started.elapsed() >= max_run_time.0 {
            (StepOutcome::Stalled, format!("it ran past its max_run_time of {}", in_words(max_run_time.0)))
        } else {
            (StepOutcome::Stalled, format!("it printed nothing for {}", in_words(silent?.0)))
        };
        Some(Ending::new(outcome, detail))
    }

    /// Waits until it is time to look again.
    async fn tick(&self) {
        let left = self.rules.max_run_time.0.saturating_sub(self.started.elapsed());
        let mut stop = self.control.stop.subscribe();
        let _ = tokio::time::timeout(TICK.min(left).min(self.tenure.left()), stop.wait_for(Option::is_some))
            .await;
    }
}

pub struct Executor {
    worker: Worker,
    /// Each activity's place in the config.
    places: HashMap<String, usize>,
    warden: warden::Link,
}

impl Executor {
    /// Fails if a token is missing from the environment.
    pub fn new(worker: &Worker) -> Result<Self> {
        let mut places = HashMap::new();
        for (place, activity) in worker.config.activities.iter().enumerate() {
            places.insert(activity.name.to_string(), place);
            for task in [&activity.action, &activity.check, &activity.undo, &activity.fallback] {
                if let Some(Task::Http(call)) = task {
                    http::token(call, &activity.name)?;
                }
            }
        }
        Ok(Self { worker: worker.clone(), places, warden: warden::Link::new(worker.warden.clone()) })
    }

    pub async fn carry_out(&self, step: &Begun, tenure: Tenure, control: &Control) -> Ending {
        let activity =
            self.places.get(&step.run.activity).map(|place| &self.worker.config.activities[*place]);
        let Some((activity, task)) = activity.and_then(|found| Some((found, task_of(found, step.run.step)?)))
        else {
            return Ending::new(StepOutcome::NotStarted, "the config no longer has it");
        };
        let limits = Limits { rules: &activity.rules, control, tenure, started: Instant::now() };
        let work = async {
            Ok(match task {
                Task::Command(argv) => {
                    command::run(argv, &self.worker.config.folder, step, limits, &self.warden).await
                }
                Task::Http(call) => http::call(call, &self.worker.http, step, limits).await,
            })
        };
        call::guarded(work).await.unwrap_or_else(Ending::from)
    }
}

fn task_of(activity: &Activity, step: Step) -> Option<&Task> {
    match step {
        Step::Action => activity.action.as_ref(),
        Step::Check | Step::Recheck | Step::Reconcile => activity.check.as_ref(),
        Step::Fallback => activity.fallback.as_ref(),
        Step::Undo => activity.undo.as_ref(),
    }
}

/// What a step is told: a command as `UNSTUCK_…` variables, a call as `unstuck-…` headers and its body.
fn briefing(step: &Begun) -> Vec<(&'static str, String)> {
    let run = &step.run;
    let mut facts = vec![
        ("activity", run.activity.clone()),
        ("run", run.id.to_string()),
        ("scheduled_at", run.scheduled_at.to_string()),
        ("attempt", run.attempts.to_string()),
    ];
    facts.extend(step.last_good.map(|time| ("last_good_at", time.to_string())));
    facts
}
