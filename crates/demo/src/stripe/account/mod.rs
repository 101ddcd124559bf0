//! What a Stripe account holds, and the rules by which that changes.

mod checkout;
mod intents;
mod planting;
mod refunds;
mod table;

use std::time::Duration;

use chrono::Utc;
use serde_json::Value;

use super::error::Result;
use super::objects::{
    Charge, Contact, Customer, Dispute, Event, Intent, InvoicePayment, Metadata, Object, Refund,
    RefundStatus, Session,
};
use super::{ACCOUNT_VERSION, random_id};
pub use refunds::NewRefund;
pub use table::Table;

pub const DAY: i64 = 24 * 60 * 60;

#[derive(Default)]
pub struct Account {
    pub id: String,
    pub intents: Table<Intent>,
    pub charges: Table<Charge>,
    pub refunds: Table<Refund>,
    pub sessions: Table<Session>,
    pub customers: Table<Customer>,
    pub disputes: Table<Dispute>,
    pub invoice_payments: Table<InvoicePayment>,
    pub events: Table<Event>,
    pub new_refund_status: RefundStatus,
    pub search_lag: Option<Duration>,
    livemode: bool,
    clock_ahead: Duration,
    /// Stops the clock while a payment is planted, so that all of it bears one date.
    planting_at: Option<i64>,
    unsent_events: Vec<Event>,
    silent: bool,
}

impl Account {
    pub fn new(livemode: bool) -> Self {
        Self { id: random_id("acct"), livemode, search_lag: Some(Duration::from_secs(60)), ..Self::default() }
    }

    pub fn now(&self) -> i64 {
        self.planting_at.unwrap_or_else(|| (Utc::now() + self.clock_ahead).timestamp())
    }

    pub fn advance_clock(&mut self, by: Duration) -> Result<()> {
        self.clock_ahead += by;
        self.expire_overdue_sessions()
    }

    pub fn create_customer(&mut self, contact: Contact, metadata: Metadata) -> Customer {
        let customer = Customer {
            id: random_id("cus"),
            created: self.now(),
            livemode: self.livemode,
            contact,
            metadata,
        };
        self.customers.put(&customer);
        self.announce("customer.created", &customer);
        customer
    }

    /// The object that an expandable field names.
    pub fn find(&self, object: &str, id: &str) -> Result<Value> {
        match object {
            Intent::NAME => self.intents.json(id),
            Charge::NAME => self.charges.json(id),
            Customer::NAME => self.customers.json(id),
            _ => unreachable!("no field expands to a {object}"),
        }
    }

    pub fn take_unsent_events(&mut self) -> Vec<Event> {
        std::mem::take(&mut self.unsent_events)
    }

    pub fn unannounced<T>(&mut self, act: impl FnOnce(&mut Self) -> T) -> T {
        self.silent = true;
        let result = act(self);
        self.silent = false;
        result
    }

    fn announce(&mut self, kind: &'static str, object: &impl Object) {
        if self.silent {
            return;
        }
        let event = Event {
            id: random_id("evt"),
            created: self.now(),
            livemode: self.livemode,
            kind,
            api_version: ACCOUNT_VERSION,
            object_id: object.id().into(),
            snapshot: object.to_json().to_string(),
        };
        self.events.put(&event);
        self.unsent_events.push(event);
    }
}
