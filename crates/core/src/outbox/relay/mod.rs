//! Delivers one destination's queue. Sender tasks work from a buffer in memory, while each pass records
//! their results in one fenced transaction and tops the buffer up.

mod buffer;
mod fetch;
mod gate;
mod record;
mod senders;

use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::future::BoxFuture;

pub(super) use buffer::Parcel;

use self::senders::Senders;
use super::transport::Transport;
use super::{DESTINATION, wakeup_of};
use crate::config::Destination;
use crate::worker::lanes::{LANES, Lanes};
use crate::worker::{Loop, STOP_GRACE, Worker};
use crate::{ErrorCode, Result};

const POLL: Duration = Duration::from_secs(1);
/// With plenty in hand, results gather for this long, since a large batch costs little more than a small one.
const GATHER: Duration = Duration::from_millis(40);
/// How long a change of lanes waits for replies. A request that takes longer is sent again.
const HANDOVER_GRACE: Duration = Duration::from_secs(2);

pub struct Relay {
    worker: Worker,
    destination: Arc<Destination>,
    lanes: Lanes,
    senders: Senders,
    /// Every pending delivery of the held lanes below this position has been read.
    cursor: i64,
    revision: Option<i64>,
    balanced_at: Option<Instant>,
    recorded_at: Instant,
}

impl Relay {
    pub fn new(worker: &Worker, destination: &Destination) -> Result<Self> {
        let transport = Transport::new(worker, destination)?;
        let destination = Arc::new(destination.clone());
        Ok(Self {
            worker: worker.clone(),
            lanes: Lanes::new(DESTINATION, &destination.name, format!("Delivering to {}", destination.name)),
            senders: Senders::new(worker, destination.clone(), transport),
            destination,
            cursor: 0,
            revision: None,
            balanced_at: None,
            recorded_at: Instant::now(),
        })
    }

    async fn step(&mut self) -> Result<Duration> {
        if self.balanced_at.is_none_or(|at| at.elapsed() >= POLL) {
            self.balance().await?;
        }
        if self.lanes.count() == 0 {
            return Ok(POLL);
        }
        if self.senders.state().buffer.has_plenty() {
            tokio::time::sleep(GATHER.saturating_sub(self.recorded_at.elapsed())).await;
        }
        let busy_keys = self.record().await?;
        self.refill(&busy_keys).await
    }

    async fn balance(&mut self) -> Result<()> {
        if let Some(lanes) = self.lanes.rebalance(&self.worker).await? {
            self.senders.settle(HANDOVER_GRACE).await;
            self.record().await?;
            self.start_afresh();
            self.senders.state().gate.set_share(lanes.len() as f64 / LANES as f64);
            self.lanes.adopt(&self.worker, lanes).await?;
        }
        self.balanced_at = Some(Instant::now());
        Ok(())
    }

    /// Returns the parked keys that the buffer was still working on when the results were taken.
    async fn record(&mut self) -> Result<Vec<i64>> {
        self.recorded_at = Instant::now();
        let (results, busy_keys) = self.senders.state().buffer.take_results();
        if !results.is_empty()
            && let Err(error) = record::record(&self.worker, &self.destination, &self.lanes, &results).await
        {
            self.senders.state().buffer.put_back(results);
            return Err(error);
        }
        Ok(busy_keys)
    }

    async fn refill(&mut self, busy_keys: &[i64]) -> Result<Duration> {
        let db = &mut self.worker.store.read_queue().await?;
        let (name, lanes) = (&self.destination.name, self.lanes.mask());
        let queue = fetch::queue(db, name).await?;
        if self.revision != Some(queue.revision) {
            let buffered = self.senders.state().buffer.positions();
            let withdrawn = fetch::withdrawn(db, buffered).await?;
            let mut state = self.senders.state();
            state.buffer.withdraw(&withdrawn);
            state.gate.look_again(queue.down);
            self.revision = Some(queue.revision);
        }
        self.senders.state().set_paused(queue.paused);
        self.cursor = self.cursor.max(queue.first_position);

        let room = self.senders.state().buffer.room_for_due();
        if let Some(room) = room.filter(|_| queue.any_due) {
            let due = fetch::due(db, name, lanes, busy_keys, room).await?;
            self.senders.state().buffer.add_due(due);
        }
        let room = self.senders.state().buffer.room_for_pending();
        if let Some(room) = room.filter(|_| self.cursor < queue.next_position) {
            let pending = fetch::pending(db, &queue, self.cursor, lanes, room).await?;
            self.cursor = pending.last().map_or(queue.next_position, |parcel| parcel.position + 1);
            self.senders.state().buffer.add_pending(pending);
        }
        self.senders.nudge();

        let state = self.senders.state();
        let can_read_more = self.cursor < queue.next_position && state.buffer.room_for_pending().is_some();
        Ok(match can_read_more || state.buffer.has_results() {
            true => Duration::ZERO,
            false => queue.next_due_in.map_or(POLL, |wait| Duration::from_millis(wait as u64).min(POLL)),
        })
    }

    fn start_afresh(&mut self) {
        self.senders.reset();
        self.cursor = 0;
    }
}

impl Loop for Relay {
    fn name(&self) -> String {
        format!("{} relay", self.destination.name)
    }

    fn topic(&self) -> Option<String> {
        Some(wakeup_of(&self.destination.name))
    }

    fn pass(&mut self) -> BoxFuture<'_, Result<Duration>> {
        Box::pin(async {
            match self.step().await {
                Err(error) if error.code == ErrorCode::Superseded => {
                    tracing::warn!("{error}. Its results are dropped, and those messages are sent again.");
                    self.start_afresh();
                    self.lanes.forget();
                    self.balanced_at = None;
                    Ok(Duration::ZERO)
                }
                stepped => stepped,
            }
        })
    }

    fn stop(&mut self) -> BoxFuture<'_, Result<()>> {
        Box::pin(async {
            self.senders.settle(STOP_GRACE / 2).await;
            self.record().await.map(drop)
        })
    }
}
