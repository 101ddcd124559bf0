//! A tea shop. It writes to Unstuck's tables as any application does, and serves what the agent calls.

mod events;
mod orders;
mod routes;
mod services;

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use futures_util::future::try_join_all;
use tokio::sync::Notify;
use unstuck_core::Result;
use unstuck_core::store::Store;

use crate::faults::{Fault, Switches};
use crate::stripe::{Delivery, Stripe};
pub use events::count_stock;
pub use orders::Order;
pub use routes::router;
pub use services::{Services, UNPUBLISHED_TEMPLATE};

const FIRST_ORDER: usize = 1001;
const BETWEEN_CUSTOMERS: Duration = Duration::from_secs(4);
const TIME_TO_PAY: Duration = Duration::from_secs(1);
/// Enough failed messages for the relay to call it an outage.
const RUSH: usize = 6;
const ONE_DECLINE_IN: usize = 11;
const ONE_LOST_REPLY_IN: usize = 5;

pub struct Shop {
    pub store: Store,
    pub stripe: Stripe,
    pub switches: Switches,
    pub services: Services,
    next_order: AtomicUsize,
    rush: Notify,
}

impl Shop {
    pub fn new(store: Store, stripe: Stripe) -> Self {
        let (switches, services) = Default::default();
        Self { store, stripe, switches, services, next_order: FIRST_ORDER.into(), rush: Notify::new() }
    }

    pub fn next_order(&self) -> Order {
        Order::numbered(self.next_order.fetch_add(1, Ordering::Relaxed))
    }

    /// A rush of customers makes a new fault show without a wait.
    pub fn follow_switch(&self, fault: Fault, on: bool) {
        if fault == Fault::MissedWebhook {
            self.stripe.set_delivery(if on { Delivery::Dropped } else { Delivery::Normal });
        }
        if on && matches!(fault, Fault::LostPaymentReply | Fault::MissedWebhook | Fault::DestinationDown) {
            self.rush.notify_one();
        }
    }

    /// A steady trickle of customers.
    pub async fn trade(self: Arc<Self>) {
        loop {
            let rush = tokio::time::timeout(BETWEEN_CUSTOMERS, self.rush.notified()).await.is_ok();
            let customers = (0..if rush { RUSH } else { 1 }).map(|_| self.sell(self.next_order()));
            if let Err(error) = try_join_all(customers).await {
                tracing::warn!("The demo's shop lost a sale: {error}");
            }
        }
    }

    async fn sell(&self, order: Order) -> Result<()> {
        let mut tx = self.store.write().await?;
        order.insert(&mut tx).await?;
        order.send_email(&mut tx, "order-received").await?;
        count_stock(&mut tx, Duration::ZERO).await?;
        tx.commit().await?;

        if order.number.is_multiple_of(ONE_DECLINE_IN) {
            self.stripe.plant(order.payment().declined());
        }
        let reply_is_lost =
            self.switches.is_on(Fault::LostPaymentReply) && order.number.is_multiple_of(ONE_LOST_REPLY_IN);
        for _ in 0..if reply_is_lost { 2 } else { 1 } {
            tokio::time::sleep(TIME_TO_PAY).await;
            self.stripe.plant(order.payment());
        }
        Ok(())
    }
}
