//! Customer data goes once it is older than `[retention] customer_data` and nothing about it is open.

use std::time::{Duration, Instant};

use futures_util::future::BoxFuture;

use super::messages::{self, ON_ITS_WAY};
use super::records::{Records, order_is_open, payment_is_open};
use super::words::Words;
use crate::Result;
use crate::config::RetentionSettings;
use crate::erased::ERASED_PAYLOAD;
use crate::payments::ledger::Ledger;
use crate::store::{Db, Store, sql};
use crate::worker::Loop;

const AT_ONCE: usize = 50;
const EVERY: Duration = Duration::from_secs(600);
/// A mistyped retention cannot be taken back, so whoever starts an agent has a moment to stop it.
const AFTER_START: Duration = Duration::from_secs(300);

pub struct Retention {
    store: Store,
    keep: Duration,
    due: Instant,
}

impl Retention {
    pub fn new(store: &Store, settings: &RetentionSettings) -> Self {
        Self { store: store.clone(), keep: settings.customer_data.0, due: Instant::now() + AFTER_START }
    }

    /// True if there may be more.
    pub async fn step(&self) -> Result<bool> {
        if self.old_records(&mut self.store.read().await?).await? == (Vec::new(), Vec::new()) {
            return self.clear_the_rest().await.map(|()| false);
        }
        let mut tx = self.store.write().await?;
        Ledger::lock(&mut tx).await?;
        let (orders, payments) = self.old_records(&mut tx).await?;
        let (records, mut words) = (Records::lock(&mut tx, orders, payments).await?, Words::default());
        records.add_to(&mut words);
        let messages = messages::of(&mut tx, &records, Vec::new()).await?;
        messages::strip(&mut tx, &messages, &words).await?;
        records.strip(&mut tx, &words).await?;
        tx.commit().await.map(|()| true)
    }

    /// An order and its payments wait for each other. The conditions on customer data are those of two indexes.
    async fn old_records(&self, db: &mut Db) -> Result<(Vec<String>, Vec<String>)> {
        let (order_is_open, payment_is_open) = (order_is_open(), payment_is_open());
        let orders = sql(format!(
            "SELECT id FROM unstuck_orders o WHERE customer_email IS NOT NULL AND created_at < @now - $1
               AND NOT {order_is_open} AND NOT EXISTS (SELECT 1 FROM unstuck_payments p WHERE order_id = o.id AND {payment_is_open})
             ORDER BY created_at LIMIT {AT_ONCE}"
        ));
        let payments = sql(format!(
            "SELECT id FROM unstuck_payments p
             WHERE coalesce(email, name, customer_id, fingerprint, last4, wallet_last4) IS NOT NULL AND created_at < @now - $1
               AND NOT {payment_is_open} AND NOT EXISTS (SELECT 1 FROM unstuck_orders o WHERE id = p.order_id AND {order_is_open})
             ORDER BY created_at LIMIT {AT_ONCE}"
        ));
        Ok((orders.bind(self.keep).values(db).await?, payments.bind(self.keep).values(db).await?))
    }

    /// What is kept for good and may quote any customer. Sent messages and runs have shorter limits of their own.
    async fn clear_the_rest(&self) -> Result<()> {
        let given_up = format!(
            "UPDATE unstuck_outbox SET payload = '{ERASED_PAYLOAD}', ordering_key = NULL WHERE id IN (
               SELECT id FROM unstuck_outbox m WHERE created_at < @now - $1 AND payload <> '{ERASED_PAYLOAD}' AND NOT {ON_ITS_WAY}
                 AND id IN (SELECT message_id FROM unstuck_deliveries WHERE state = 'failed' AND state <> 'pending'
                            UNION ALL SELECT message_id FROM unstuck_unrouted WHERE state = 'failed') LIMIT 5000)"
        );
        for statement in [
            given_up,
            "UPDATE unstuck_alerts SET detail = '' WHERE resolved_at < @now - $1 AND detail <> ''".into(),
            "DELETE FROM unstuck_bulks WHERE state IN ('done', 'stopped') AND moved_at < @now - $1".into(),
        ] {
            let mut tx = self.store.write().await?;
            sql(statement).bind(self.keep).execute(&mut tx).await?;
            tx.commit().await?;
        }
        Ok(())
    }
}

impl Loop for Retention {
    fn name(&self) -> String {
        "retention".into()
    }

    fn pass(&mut self) -> BoxFuture<'_, Result<Duration>> {
        Box::pin(async {
            if Instant::now() >= self.due {
                let more = self.step().await?;
                self.due = Instant::now() + if more { Duration::from_millis(50) } else { EVERY };
            }
            Ok(self.due.saturating_duration_since(Instant::now()))
        })
    }
}
