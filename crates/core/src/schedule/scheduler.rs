//! The loop that starts steps when they are due and records how they end.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::future::{BoxFuture, join_all};
use tokio::sync::mpsc;

use super::TOPIC;
use super::activity::WATCHED;
use super::dispatch::{self, ABLE, Begun, Ended};
use super::execute::{Control, Executor, Tenure, Tree};
use super::run::{Run, RunState, UNDER_WAY};
use super::steps::{self, StepId};
use crate::Result;
use crate::store::sql;
use crate::time::Timestamp;
use crate::worker::presence::{HEARTBEAT, LEASE, LIVE};
use crate::worker::{Loop, Worker};

/// Bounds how late a dead agent or a lost wake-up is noticed.
const POLL: Duration = Duration::from_secs(1);
/// When another agent was quicker to the same activities.
const STAND_BACK: Duration = Duration::from_millis(25);
/// After an outage or a laptop's sleep, every lease has run out. The agent that is back first gives the
/// others this long to renew theirs, before it takes their runs.
const AMNESTY: Duration = Duration::from_secs(3);
const SAVE_OUTPUT_EVERY: Duration = Duration::from_secs(2);
const BATCH: usize = 200;
/// At a clean stop: how long steps may carry on, and then how long they have to die.
const FINISH_TIME: Duration = Duration::from_secs(3);
const DIE_TIME: Duration = Duration::from_secs(3);

pub struct Scheduler {
    worker: Worker,
    executor: Arc<Executor>,
    /// By activity, from when a step begins until its ending is committed.
    busy: HashMap<String, (StepId, Control)>,
    /// Kept until they are committed, however long the database is away.
    ended: Vec<Ended>,
    endings: (mpsc::UnboundedSender<Ended>, mpsc::UnboundedReceiver<Ended>),
    output_saved: Instant,
    last_look: Option<Timestamp>,
    amnesty_until: Instant,
}

impl Scheduler {
    pub fn new(worker: &Worker) -> Result<Self> {
        Ok(Self {
            worker: worker.clone(),
            executor: Arc::new(Executor::new(worker)?),
            busy: HashMap::new(),
            ended: Vec::new(),
            endings: mpsc::unbounded_channel(),
            output_saved: Instant::now(),
            last_look: None,
            amnesty_until: Instant::now(),
        })
    }

    /// No step is under way, and every ending has been recorded.
    pub fn is_idle(&self) -> bool {
        self.busy.is_empty()
    }

    async fn round(&mut self) -> Result<Duration> {
        let (wanted, pause) = self.look().await?;
        let moved = self.record_and_begin(&wanted, true).await?;
        Ok(match (moved, wanted.len()) {
            (true, _) | (_, BATCH) => Duration::ZERO,
            (false, 0) => pause,
            (false, _) => STAND_BACK,
        })
    }

    /// The activities that need an agent now, and how long it is until the next does.
    async fn look(&mut self) -> Result<(Vec<String>, Duration)> {
        let mut db = self.worker.store.read().await?;
        let under_way = format!(
            "SELECT r.* FROM unstuck_runs r WHERE r.state IN {UNDER_WAY} AND r.agent_id IS NOT NULL AND (r.agent_id = $1
               OR (r.agent_id NOT IN {LIVE} AND (SELECT {ABLE} FROM unstuck_activities a WHERE a.name = r.activity)))"
        );
        let under_way: Vec<Run> = sql(under_way).bind(&*self.worker.id).all(&mut db).await?;
        let now = db.now().await?;
        let allowed = if self.worker.may_act() { "true" } else { WATCHED };
        let soon = format!(
            "SELECT name, wake_at FROM unstuck_activities a WHERE wake_at <= @now + $2 AND {allowed} AND {ABLE} AND NOT EXISTS
               (SELECT 1 FROM unstuck_runs r WHERE r.activity = a.name AND r.state IN {UNDER_WAY} AND r.agent_id IS NOT NULL)
             ORDER BY wake_at LIMIT {BATCH}"
        );
        let soon: Vec<(String, Timestamp)> = sql(soon).bind(&*self.worker.id).bind(POLL).all(&mut db).await?;
        drop(db);

        self.stop_unwanted(&under_way);
        let (due, coming): (Vec<_>, Vec<_>) = soon.into_iter().partition(|(_, wake_at)| *wake_at <= now);
        let pause = coming.first().map_or(POLL, |(_, wake_at)| wake_at.since(now).min(POLL));
        let mut wanted = self.orphaned(under_way, now).await;
        wanted
            .extend(due.into_iter().map(|(activity, _)| activity).filter(|due| !self.busy.contains_key(due)));
        let room = usize::from(self.worker.config.schedule.concurrency.get()).saturating_sub(self.busy.len());
        wanted.truncate(if Tenure::of(&self.worker.lease).is_over() { 0 } else { room.min(BATCH) });
        Ok((wanted, pause))
    }

    /// Ends this agent's steps that have been given up or taken over.
    fn stop_unwanted(&self, under_way: &[Run]) {
        let mine = under_way.iter().filter(|run| run.agent_id.as_deref() == Some(&self.worker.id));
        let mine: HashMap<_, _> = mine.map(|run| (run.id, run.state)).collect();
        for (step, control) in self.busy.values() {
            match mine.get(&step.run) {
                Some(RunState::Running) => {}
                Some(_) => control.stop("a person gave it up"),
                None => control.stop("another agent took over"),
            }
        }
    }

    /// The activities whose step is recorded as under way, though nobody is carrying it out.
    async fn orphaned(&mut self, mut under_way: Vec<Run>, now: Timestamp) -> Vec<String> {
        if self.last_look.replace(now).is_some_and(|last| now.since(last) > LEASE - HEARTBEAT - POLL) {
            self.amnesty_until = Instant::now() + AMNESTY;
        }
        let may_take_over = Instant::now() >= self.amnesty_until;
        under_way.retain(|run| may_take_over && !self.busy.contains_key(&run.activity));
        // If the warden was killed with its agent, their commands may still be running on this machine.
        let kills = under_way.iter().filter_map(|run| {
            let mut tree = Tree::of(run.agent_id.as_ref()?, StepId::latest_of(run));
            Some(tokio::task::spawn_blocking(move || tree.kill()))
        });
        join_all(kills).await;
        under_way.into_iter().map(|run| run.activity).collect()
    }

    /// True if a step ended or began.
    async fn record_and_begin(&mut self, wanted: &[String], may_begin: bool) -> Result<bool> {
        self.ended.extend(std::iter::from_fn(|| self.endings.1.try_recv().ok()));
        let save_all = self.output_saved.elapsed() > SAVE_OUTPUT_EVERY;
        let has_ended = |id| self.ended.iter().any(|step| step.id == id);
        let to_save = self.busy.values().filter(|(id, _)| save_all || has_ended(*id));
        let unsaved: Vec<_> =
            to_save.filter_map(|(id, control)| Some((*id, control.output.unsaved()?))).collect();
        if self.ended.is_empty() && wanted.is_empty() && unsaved.is_empty() {
            return Ok(false);
        }
        // Taken before the claims, so that a freeze at any point after them shows as a lapse.
        let tenure = Tenure::of(&self.worker.lease);
        let mut tx = self.worker.store.write().await?;
        let mut begun = Vec::new();
        if !(self.ended.is_empty() && wanted.is_empty()) {
            let may_begin = may_begin && !tenure.is_over() && self.worker.may_act();
            begun = dispatch::dispatch(&mut tx, &self.worker.id, &self.ended, wanted, may_begin).await?;
        }
        steps::keep_output(&mut tx, unsaved.iter().map(|(id, output)| (*id, output.text.clone())).collect())
            .await?;
        tx.commit().await?;

        unsaved.into_iter().for_each(|(_, output)| output.saved());
        if save_all {
            self.output_saved = Instant::now();
        }
        let moved = !(self.ended.is_empty() && begun.is_empty());
        for step in self.ended.drain(..) {
            self.busy.remove(dispatch::activity_of(&step.claim));
        }
        begun.into_iter().for_each(|step| self.carry_out(step, tenure.clone()));
        Ok(moved)
    }

    fn carry_out(&mut self, step: Begun, tenure: Tenure) {
        let (id, control) = (StepId::latest_of(&step.run), Control::default());
        self.busy.insert(step.run.activity.clone(), (id, control.clone()));
        let (executor, endings, wakeups) =
            (self.executor.clone(), self.endings.0.clone(), self.worker.wakeups.clone());
        tokio::spawn(async move {
            let ending = executor.carry_out(&step, tenure, &control).await;
            let _ = endings.send(Ended { claim: step.claim, id, ending });
            wakeups.wake(TOPIC);
        });
    }

    async fn record_for(&mut self, time: Duration) {
        let deadline = tokio::time::Instant::now() + time;
        while !self.is_idle() {
            if self.ended.is_empty() {
                let Ok(step) = tokio::time::timeout_at(deadline, self.endings.1.recv()).await else { return };
                self.ended.extend(step);
            }
            if !matches!(
                tokio::time::timeout_at(deadline, self.record_and_begin(&[], false)).await,
                Ok(Ok(_))
            ) {
                return;
            }
        }
    }
}

impl Loop for Scheduler {
    fn name(&self) -> String {
        "schedule".into()
    }

    fn topic(&self) -> Option<String> {
        Some(TOPIC.into())
    }

    fn pass(&mut self) -> BoxFuture<'_, Result<Duration>> {
        Box::pin(self.round())
    }

    fn stop(&mut self) -> BoxFuture<'_, Result<()>> {
        Box::pin(async {
            self.record_for(FINISH_TIME).await;
            self.busy.values().for_each(|(_, control)| control.stop("its agent was shut down"));
            self.record_for(DIE_TIME).await;
            Ok(())
        })
    }
}
