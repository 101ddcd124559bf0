//! The tasks that take deliveries from the buffer and send them.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use futures_util::FutureExt;
use tokio::sync::Notify;
use tokio::task::JoinSet;

use super::buffer::{Buffer, FailedAttempt, Health, Parcel};
use super::gate::Gate;
use crate::cause;
use crate::config::Destination;
use crate::outbox::state::{Blame, Rejection};
use crate::outbox::transport::Transport;
use crate::outbox::wakeup_of;
use crate::worker::Worker;

pub(super) struct State {
    pub buffer: Buffer,
    pub gate: Gate,
    paused: bool,
    /// Rises at each reset. A task that is being aborted must not touch the new buffer.
    generation: u64,
}

impl State {
    /// A pause that the destination itself asked for holds until the database has it.
    pub(super) fn set_paused(&mut self, paused: bool) {
        self.paused = paused || matches!(self.buffer.results.health, Some(Health::Retired(_)));
    }
}

struct Shared {
    worker: Worker,
    destination: Arc<Destination>,
    transport: Transport,
    state: Mutex<State>,
    work: Notify,
}

pub(super) struct Senders {
    shared: Arc<Shared>,
    tasks: JoinSet<()>,
}

impl Senders {
    pub(super) fn new(worker: &Worker, destination: Arc<Destination>, transport: Transport) -> Self {
        let state =
            State { buffer: Buffer::default(), gate: Gate::new(&destination), paused: false, generation: 0 };
        let shared = Shared {
            worker: worker.clone(),
            destination,
            transport,
            state: state.into(),
            work: Notify::new(),
        };
        Self { shared: Arc::new(shared), tasks: JoinSet::new() }
    }

    pub(super) fn state(&self) -> MutexGuard<'_, State> {
        self.shared.state()
    }

    /// Call after any change that may let something be sent.
    pub(super) fn nudge(&mut self) {
        let generation = self.state().generation;
        while self.tasks.len() < self.shared.destination.concurrency {
            self.tasks.spawn(self.shared.clone().send_forever(generation));
        }
        self.shared.work.notify_one();
    }

    /// Starts nothing more, and gives what is on the wire some time to end.
    pub(super) async fn settle(&self, grace: Duration) {
        self.state().paused = true;
        let deadline = Instant::now() + grace;
        while self.state().gate.on_the_wire > 0 && Instant::now() < deadline {
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
    }

    /// Abandons everything in hand. The database still has all of it.
    pub(super) fn reset(&mut self) {
        self.tasks = JoinSet::new();
        let mut state = self.state();
        let health = state.buffer.results.health.take();
        (state.buffer, state.gate.on_the_wire) = (Buffer::default(), 0);
        state.buffer.results.health = health;
        state.generation += 1;
    }
}

impl Shared {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    async fn send_forever(self: Arc<Self>, generation: u64) {
        loop {
            match self.take(generation) {
                Ok(parcel) => {
                    let sent =
                        std::panic::AssertUnwindSafe(self.transport.send(&parcel)).catch_unwind().await;
                    let sent = sent.unwrap_or_else(|panic| {
                        Err(Rejection::new(Blame::Unsendable, cause::of_panic(&*panic)))
                    });
                    self.finish(generation, &parcel, sent.err());
                }
                Err(Some(until)) => drop(tokio::time::timeout_at(until.into(), self.work.notified()).await),
                Err(None) => self.work.notified().await,
            }
        }
    }

    /// The next parcel, or else until when to wait at most.
    fn take(&self, generation: u64) -> Result<Parcel, Option<Instant>> {
        let mut state = self.state();
        if state.generation != generation || state.paused || !state.buffer.has_ready() {
            return Err(None);
        }
        // The relay nudges again with each pass.
        if !self.worker.may_act() {
            return Err(None);
        }
        state.gate.admit(Instant::now())?;
        let probe = state.gate.is_down();
        let parcel = state.buffer.next(probe).expect("a ready key has a parcel");
        if state.buffer.has_ready() && state.gate.has_room() {
            self.work.notify_one();
        }
        Ok(parcel)
    }

    fn finish(&self, generation: u64, parcel: &Parcel, rejection: Option<Rejection>) {
        let mut state = self.state();
        if state.generation != generation {
            return;
        }
        let first_result = !state.buffer.has_results();
        let health = state.gate.finish(parcel.attempts == 0, rejection.as_ref());
        if let Some(health) =
            health.filter(|_| !matches!(state.buffer.results.health, Some(Health::Retired(_))))
        {
            state.paused |= matches!(health, Health::Retired(_));
            state.buffer.results.health = Some(health);
        }
        let failure = rejection.map(|rejection| FailedAttempt {
            position: parcel.position,
            attempt: parcel.attempts + 1,
            failing_since: parcel.failing_since,
            rejection,
            destination_down: state.gate.is_down(),
        });
        state.buffer.finish(parcel, failure);
        drop(state);
        if first_result {
            self.worker.wakeups.wake(&wakeup_of(&self.destination.name));
        }
    }
}
