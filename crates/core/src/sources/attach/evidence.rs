//! Stripe's newest payments, by the names under which an order could claim them.

use std::collections::HashMap;
use std::time::Duration;

use crate::config::{StripeSettings, WatchFrom};
use crate::payments::{self, Charge};
use crate::sources::Row;
use crate::time::Timestamp;
use crate::{Error, Result, call};

pub struct Payments {
    charges: Vec<Charge>,
    by_reference: HashMap<String, usize>,
    by_order: HashMap<String, usize>,
    /// Every payment made from then on is here.
    since: Timestamp,
}

impl Payments {
    pub async fn read(settings: &StripeSettings) -> Result<Self> {
        let start = WatchFrom::default().start(chrono::Utc::now().into());
        let newest = payments::newest_charges(call::client()?, settings, settings.api_key()?, start).await;
        let (mut charges, has_more) =
            newest.map_err(|failure| Error::fault(format!("{}.", failure.cause())))?;
        // Stripe's times are in whole seconds, and the page may end within one.
        let oldest =
            charges.last().filter(|_| has_more).map(|charge| charge.created + Duration::from_secs(1));
        charges.retain(Charge::went_through);
        let (mut by_reference, mut by_order) = (HashMap::new(), HashMap::new());
        for (place, charge) in charges.iter().enumerate() {
            by_reference.extend(charge.references().map(|id| (id.clone(), place)));
            by_order.extend(charge.order_ref.clone().or(charge.client_ref.clone()).map(|id| (id, place)));
        }
        Ok(Self { charges, by_reference, by_order, since: oldest.unwrap_or(start) })
    }

    pub fn of(&self, order: &Row) -> Option<&Charge> {
        let stored = order.payment_id.as_ref().and_then(|id| self.by_reference.get(id));
        stored.or(self.by_order.get(&order.id)).map(|place| &self.charges[*place])
    }

    /// `None` if its payment could be older than those that were read, or if it costs nothing.
    pub fn has_one_for(&self, order: &Row) -> Option<bool> {
        let is_covered = order.created_at >= Some(self.since) && order.amount > Some(0);
        Some(self.of(order).is_some()).filter(|found| *found || is_covered)
    }

    /// The order ids that the payments carry.
    pub fn named_orders(&self) -> impl Iterator<Item = &String> {
        self.by_order.keys()
    }
}
