//! A tea shop. It writes to Unstuck's tables as any application does, and serves what the agent calls.

mod routes;

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::{Value, json};
use tokio::sync::Notify;
use unstuck_core::Result;
use unstuck_core::store::{Store, Tx, sql};

use crate::faults::{Fault, Switches};
pub use routes::router;

const BETWEEN_CUSTOMERS: Duration = Duration::from_secs(4);
const TEAS: [&str; 8] =
    ["assam", "darjeeling", "earl-grey", "genmaicha", "jasmine", "matcha", "rooibos", "sencha"];

pub struct Shop {
    pub store: Store,
    pub switches: Switches,
    received: Mutex<VecDeque<routes::Received>>,
    /// The causes of the opening troubles are gone, so that a retry works.
    mended: AtomicBool,
    customer: Notify,
}

impl Shop {
    pub fn new(store: Store) -> Self {
        Self {
            store,
            switches: Switches::default(),
            received: Mutex::default(),
            mended: false.into(),
            customer: Notify::new(),
        }
    }

    pub fn mend(&self) {
        self.mended.store(true, Ordering::Relaxed);
    }

    /// Makes a fault that has just been switched show without a wait.
    pub fn show(&self, fault: Fault, on: bool) {
        if on && fault == Fault::DestinationDown {
            self.customer.notify_one();
        }
    }

    /// A steady trickle of customers.
    pub async fn trade(self: Arc<Self>) {
        loop {
            let _ = tokio::time::timeout(BETWEEN_CUSTOMERS, self.customer.notified()).await;
            if let Err(error) = self.sell().await {
                tracing::warn!("The demo's shop lost a sale: {error}");
            }
        }
    }

    async fn sell(&self) -> Result<()> {
        let (mut tx, order) = (self.store.write().await?, format!("ord_{}", fastrand::u32(2000..9999)));
        publish(&mut tx, "order.placed", &order, &json!({ "order": order }), Duration::ZERO).await?;
        tx.commit().await
    }
}

pub async fn publish(tx: &mut Tx, topic: &str, key: &str, payload: &Value, ago: Duration) -> Result<()> {
    sql("INSERT INTO unstuck_outbox (topic, ordering_key, payload, created_at) VALUES ($1, $2, $3, @now - $4)")
        .bind(topic)
        .bind(key)
        .bind(payload.to_string())
        .bind(ago)
        .execute(tx)
        .await
        .map(drop)
}

pub async fn count_stock(tx: &mut Tx, ago: Duration) -> Result<()> {
    let sku = format!("{}-{}g", TEAS[fastrand::usize(..TEAS.len())], 50 * fastrand::u32(1..=10));
    publish(tx, "stock.counted", &sku, &json!({ "sku": sku, "on_hand": fastrand::u32(..400) }), ago).await
}
