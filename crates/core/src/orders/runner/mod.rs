//! Drives one flow's orders through their steps.
//!
//! A step's result is committed before its order's next step starts. The results of many orders share
//! that commit, and an order goes straight on from it without being read again.

mod caller;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use tokio::task::JoinSet;
use tokio::time::{Instant, timeout_at};

use caller::Caller;

use super::order::Order;
use super::plan::{FLOW, Plan};
use super::transition::{Call, Effects, Input, next_call, transition};
use super::{FLOW_TOPIC, table};
use crate::call::Failure;
use crate::config::Flow;
use crate::store::sql;
use crate::time::Timestamp;
use crate::worker::lanes::Lanes;
use crate::worker::{Claim, Loop, Worker};
use crate::{ErrorCode, Result, payments};

/// More orders are in hand than fit on the wire, so that it stays busy during a commit.
const IN_HAND_PER_CALL: usize = 8;
const FEWEST_IN_HAND: usize = 256;
const WAIT_FOR_A_RESULT: Duration = Duration::from_millis(50);
/// How long a result waits for others to share its commit.
const LINGER: Duration = Duration::from_millis(10);
const REBALANCE_EVERY: Duration = Duration::from_secs(1);
const IDLE: Duration = Duration::from_secs(1);

pub struct Runner {
    worker: Worker,
    caller: Arc<Caller>,
    plan: Plan,
    lanes: Lanes,
    /// What to switch to once the orders in hand are recorded. Until then no call starts.
    next_lanes: Option<Vec<Claim>>,
    rebalance_at: Instant,
    /// The orders that are being called or have a result to record.
    in_hand: HashSet<String>,
    calls: JoinSet<Errand>,
    /// Kept until they are committed, through any outage of the database.
    results: Vec<Errand>,
}

struct Errand {
    order_id: String,
    news: News,
}

enum News {
    Due,
    Answer(Call, Result<(), Failure>),
    NotSent,
}

impl Runner {
    pub fn new(worker: &Worker, flow: Flow) -> Result<Self> {
        let plan = Plan::of(&flow, &worker.config.orders);
        Ok(Self {
            worker: worker.clone(),
            plan,
            lanes: Lanes::new(FLOW, &flow.name, format!("running flow {}", flow.name)),
            caller: Arc::new(Caller::new(worker, flow)?),
            next_lanes: None,
            rebalance_at: Instant::now(),
            in_hand: HashSet::new(),
            calls: JoinSet::new(),
            results: Vec::new(),
        })
    }

    async fn step(&mut self) -> Result<Duration> {
        self.rebalance().await?;
        let next_due = self.take_up_due().await?;
        if self.in_hand.is_empty() {
            return Ok(next_due);
        }
        self.gather().await;
        self.record(self.next_lanes.is_none()).await?;
        Ok(Duration::ZERO)
    }

    async fn rebalance(&mut self) -> Result<()> {
        if self.rebalance_at <= Instant::now() {
            self.next_lanes = self.lanes.rebalance(&self.worker).await?;
            self.rebalance_at = Instant::now() + REBALANCE_EVERY;
        }
        match self.next_lanes.take_if(|next| self.in_hand.is_empty() || self.lanes.only_grow_to(next)) {
            Some(lanes) => self.lanes.adopt(&self.worker, lanes).await,
            None => Ok(()),
        }
    }

    /// Returns how long until the next order is due.
    async fn take_up_due(&mut self) -> Result<Duration> {
        let most = (self.caller.flow.concurrency * IN_HAND_PER_CALL).max(FEWEST_IN_HAND);
        let room = most.saturating_sub(self.in_hand.len());
        let may_work = self.lanes.count() > 0 && self.next_lanes.is_none() && self.worker.may_act();
        if room < most / 4 || !may_work {
            return Ok(IDLE);
        }
        let own = format!(
            "flow = $1 AND source = 'local' AND ({} >> CAST(lane AS INTEGER)) & 1 = 1",
            self.lanes.mask()
        );
        let mut db = self.worker.store.read_queue().await?;
        let first = format!(
            "SELECT due_at, @now FROM unstuck_orders WHERE {own} AND due_at IS NOT NULL ORDER BY due_at LIMIT 1"
        );
        let first =
            sql(first).bind(&*self.caller.flow.name).optional::<(Timestamp, Timestamp)>(&mut db).await?;
        let Some((due_at, now)) = first else { return Ok(IDLE) };
        if due_at > now {
            return Ok(due_at.since(now).min(IDLE));
        }
        // Those in hand are still due, so the ids are read first, and whole rows only for the new ones.
        let due =
            format!("SELECT id FROM unstuck_orders WHERE {own} AND due_at <= $2 ORDER BY due_at LIMIT $3");
        let due = sql(due)
            .bind(&*self.caller.flow.name)
            .bind(now)
            .bind(most as i64)
            .values::<String>(&mut db)
            .await?;
        let new: Vec<_> = due.into_iter().filter(|id| !self.in_hand.contains(id)).take(room).collect();
        if !new.is_empty() {
            table::by_id(&mut db, new).await?.into_iter().for_each(|order| self.take_up(order, now));
        }
        Ok(Duration::ZERO)
    }

    fn take_up(&mut self, order: Order, now: Timestamp) {
        if order.due_at.is_none_or(|due_at| due_at > now) {
            return;
        }
        self.in_hand.insert(order.id.clone());
        let Some(call) = next_call(&order, &self.plan) else {
            return self.results.push(Errand { order_id: order.id, news: News::Due });
        };
        let caller = self.caller.clone();
        self.calls.spawn(async move {
            let news =
                caller.call(&order, &call).await.map_or(News::NotSent, |answer| News::Answer(call, answer));
            Errand { order_id: order.id, news }
        });
    }

    /// Waits until half of the orders in hand have a result, or the first result has lingered.
    async fn gather(&mut self) {
        let mut deadline = Instant::now() + if self.results.is_empty() { WAIT_FOR_A_RESULT } else { LINGER };
        loop {
            let ended = match self.calls.try_join_next() {
                Some(ended) => ended,
                None if self.results.len() >= self.calls.len() => return,
                None => match timeout_at(deadline, self.calls.join_next()).await {
                    Ok(Some(ended)) => ended,
                    _ => return,
                },
            };
            if self.results.is_empty() {
                deadline = Instant::now() + LINGER;
            }
            match ended.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic())) {
                Errand { order_id, news: News::NotSent, .. } => drop(self.in_hand.remove(&order_id)),
                errand => self.results.push(errand),
            }
        }
    }

    /// Commits the results at hand. With `go_on`, their orders then start their next calls.
    async fn record(&mut self, go_on: bool) -> Result<()> {
        if self.results.is_empty() {
            return Ok(());
        }
        let mut tx = self.worker.store.write_queue().await?;
        if let Err(error) = self.lanes.hold(&mut tx).await {
            // Whoever has the lanes now repeats these calls under the same keys.
            if error.code == ErrorCode::Superseded {
                self.lanes.forget();
                (self.in_hand, self.calls, self.results, self.next_lanes) = Default::default();
            }
            return Err(error);
        }
        let news: HashMap<_, _> =
            self.results.iter().map(|errand| (&errand.order_id, &errand.news)).collect();
        let mut orders = table::lock(&mut tx, news.keys().map(|id| (*id).clone())).await?;
        self.plan.has_provider = payments::is_watched(&mut tx).await?;
        let (now, mut effects) = (tx.now().await?, Effects::default());
        for order in &mut orders {
            if let News::Answer(_, Err(_)) = news[&order.id] {
                order.count_from(self.worker.lease.resumed_at());
            }
            let input = match news[&order.id] {
                News::Answer(call, answer) => Input::Answer(call, answer),
                _ => Input::Due,
            };
            transition(order, &self.plan, input, now, &mut effects);
        }
        table::save(&mut tx, &orders.iter().collect::<Vec<_>>(), effects).await?;
        tx.commit().await?;

        for errand in self.results.drain(..) {
            self.in_hand.remove(&errand.order_id);
        }
        orders.into_iter().filter(|_| go_on).for_each(|order| self.take_up(order, now));
        Ok(())
    }
}

impl Loop for Runner {
    fn name(&self) -> String {
        format!("{} flow", self.caller.flow.name)
    }

    fn topic(&self) -> Option<String> {
        Some(FLOW_TOPIC.into())
    }

    fn pass(&mut self) -> BoxFuture<'_, Result<Duration>> {
        Box::pin(self.step())
    }

    fn stop(&mut self) -> BoxFuture<'_, Result<()>> {
        Box::pin(async {
            while !self.in_hand.is_empty() {
                self.gather().await;
                self.record(false).await?;
            }
            Ok(())
        })
    }
}
