//! The activity schedule. A scheduled time is one run, and a run is a series of steps: its action, its
//! check and so on. An agent carries out a step under its claim on the activity.
//!
//! Lock order: claims, then activities, then their runs.

mod activities;
mod activity;
mod dispatch;
mod due;
mod execute;
pub mod mirrored;
mod problems;
mod pruner;
mod report;
mod run;
mod run_actions;
mod runs;
mod scheduler;
mod steps;
mod timeline;
mod transition;
mod trigger;
mod watched;

pub use activities::{Activities, ActivityFacts, ActivityMore, ActivityState, ComingTime};
pub use activity::{announce, definitions, register};
pub use dispatch::interrupt_agent;
pub use execute::{Output, warden};
pub use problems::problems;
pub use pruner::Pruner;
pub use report::Report;
pub use run::{RunState, Step};
pub use runs::{RunFacts, RunMore, Runs};
pub use scheduler::Scheduler;
pub use steps::{Ending, StepOutcome, StepRecord};
pub use timeline::{RunBar, Timeline, TimelineQuery, TimelineRow, timeline};
pub use trigger::{TriggerReply, trigger, trigger_in};
pub use watched::JobReport;

use crate::Result;
use crate::worker::{Loop, Worker};

pub const TOPIC: &str = "schedule";
/// Its name in the registry.
const KIND: &str = "activity";

pub fn loops(worker: &Worker) -> Result<Vec<Box<dyn Loop>>> {
    let mut loops: Vec<Box<dyn Loop>> = vec![Box::new(Pruner::new(worker))];
    if !worker.config.activities.is_empty() {
        loops.push(Box::new(Scheduler::new(worker)?));
    }
    Ok(loops)
}
