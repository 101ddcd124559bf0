//! Weighs orders against their payments: matches them, moves the orders, gives each payment its standing
//! and keeps the findings in step. It reads nothing from the provider.

mod cluster;
mod matching;
mod naming;
mod rules;
mod standing;

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use futures_util::future::BoxFuture;

use cluster::Cluster;
pub use naming::may_mean;
pub(super) use standing::keepers;

use super::plan::Plans;
use super::transition::{Check, Effects, Funds, Input, transition};
use super::{findings, table};
use crate::Result;
use crate::payments::ledger::Ledger;
use crate::payments::refund::{self, Purpose};
use crate::payments::{self, PROVIDER_TOPIC, Payment, REVIEW_TOPIC};
use crate::store::{Db, Tx, sql};
use crate::worker::{Loop, Worker};

const IN_A_PASS: i64 = 200;

/// The `Review` of the provider's link. Needs the ledger's lock, as does every review.
pub fn payments(tx: &mut Tx, ids: Vec<String>) -> BoxFuture<'_, Result<()>> {
    Box::pin(review(tx, ids, Vec::new(), HashMap::new()))
}

pub(super) async fn checked_orders(tx: &mut Tx, checks: HashMap<String, Check>) -> Result<()> {
    review(tx, Vec::new(), checks.keys().cloned().collect(), checks).await
}

async fn review(
    tx: &mut Tx,
    payment_ids: Vec<String>,
    order_ids: Vec<String>,
    checks: HashMap<String, Check>,
) -> Result<()> {
    let mut cluster = Cluster::gather(tx, payment_ids, order_ids).await?;
    let (plans, now) = (Plans::load(tx).await?, tx.now().await?);
    let (orders_before, payments_before) = (cluster.orders.clone(), cluster.payments.clone());

    let mut effects = Effects::default();
    let mut funds = HashMap::new();
    for (order, payments) in cluster.by_order() {
        funds.insert(order.id.clone(), Funds::of(order, &payments));
    }
    for order in cluster.orders.values_mut() {
        let input = Input::Money(&funds[&order.id], checks.get(&order.id));
        order.review_at = None;
        transition(order, plans.of(&order.flow), input, now, &mut effects);
    }
    let to_refund = |payment: &&mut Payment| {
        payment.is_refundable()
            && payment.standing.order_id.as_ref().is_some_and(|id| effects.refunds.contains(id))
    };
    for payment in cluster.payments.values_mut().filter(to_refund) {
        refund::ask(payment, Purpose::Compensation, None, now);
    }
    if !effects.refunds.is_empty() {
        tx.wake(PROVIDER_TOPIC).await?;
    }

    for (id, standing) in standing::judge(&cluster) {
        let payment = cluster.payments.get_mut(&id).expect("it was judged");
        // Its first standing is given in the transaction that first records it.
        let seen = &cluster.standing_before[&id];
        payment.version += i64::from(*seen != standing && seen.role != payments::Role::Unreviewed);
        payment.standing = standing;
    }
    let moved: Vec<_> = cluster.orders.values().filter(|order| orders_before[&order.id] != **order).collect();
    table::save(tx, &moved, effects).await?;
    let is_changed = |payment: &&Payment| {
        payments_before[payment.id()] != **payment
            || cluster.standing_before[payment.id()] != payment.standing
    };
    payments::table::save(tx, &cluster.payments.values().filter(is_changed).collect::<Vec<_>>()).await?;

    let ledger = matching::reassess(tx, !cluster.payments.is_empty(), now).await?;
    let mut next_reviews: BTreeMap<_, _> = cluster.payments.keys().map(|id| (id.clone(), None)).collect();
    let found = rules::findings(&cluster, &ledger, plans.stuck_after(), now, &mut next_reviews);
    findings::keep_in_step(tx, cluster.payments.keys(), cluster.orders.keys(), found).await?;
    payments::table::schedule_reviews(tx, next_reviews.into_iter().collect()).await
}

/// The loop that reviews whatever has been marked for it.
pub struct Reviewer(pub Worker);

impl Loop for Reviewer {
    fn name(&self) -> String {
        "review".into()
    }

    fn topic(&self) -> Option<String> {
        Some(REVIEW_TOPIC.into())
    }

    fn pass(&mut self) -> BoxFuture<'_, Result<Duration>> {
        Box::pin(async {
            let (payments, orders) = due(&mut self.0.store.read_queue().await?).await?;
            if payments.is_empty() && orders.is_empty() {
                return Ok(Duration::from_secs(1));
            }
            let mut tx = self.0.store.write_queue().await?;
            Ledger::lock(&mut tx).await?;
            review(&mut tx, payments, orders, HashMap::new()).await?;
            tx.commit().await?;
            Ok(Duration::ZERO)
        })
    }
}

async fn due(db: &mut Db) -> Result<(Vec<String>, Vec<String>)> {
    let due_in = |table| {
        sql(format!("SELECT id FROM {table} WHERE review_at <= @now ORDER BY review_at LIMIT $1"))
            .bind(IN_A_PASS)
    };
    Ok((due_in("unstuck_payments").values(db).await?, due_in("unstuck_orders").values(db).await?))
}
