//! The fields of Stripe's objects that Unstuck reads. Every set of statuses is treated as open.

use std::collections::HashMap;

use serde::Deserialize;
use serde_json::Value;

use crate::payments::provider::{Checkout, Notice};
use crate::payments::{self, ChargeStatus, ProviderRefund, RefundStatus};
use crate::time::Timestamp;

/// The metadata key under which a refund carries the id of our request for it.
pub const REFUND_ID_KEY: &str = "unstuck_refund";

type Metadata = Option<HashMap<String, String>>;

#[derive(Deserialize)]
pub struct List<T> {
    pub data: Vec<T>,
    pub has_more: bool,
}

#[derive(Deserialize)]
#[serde(untagged)]
pub enum Expandable<T> {
    Id(String),
    Object(T),
}

#[derive(Deserialize)]
pub struct Identified {
    pub id: String,
}

#[derive(Deserialize)]
pub struct Charge {
    pub id: String,
    created: i64,
    status: String,
    amount: i64,
    amount_captured: i64,
    pub amount_refunded: i64,
    captured: bool,
    currency: String,
    #[serde(default)]
    disputed: bool,
    #[serde(default)]
    livemode: bool,
    billing_details: Option<Contact>,
    customer: Option<Expandable<Contact>>,
    description: Option<String>,
    failure_message: Option<String>,
    metadata: Metadata,
    payment_intent: Option<Expandable<Intent>>,
    #[serde(default)]
    payment_method_details: Value,
    receipt_email: Option<String>,
    pub refunds: Option<List<Refund>>,
}

#[derive(Default, Deserialize)]
struct Contact {
    id: Option<String>,
    email: Option<String>,
    name: Option<String>,
}

#[derive(Default, Deserialize)]
pub struct Intent {
    pub id: String,
    pub status: String,
    metadata: Metadata,
    #[serde(default)]
    payment_details: Value,
}

#[derive(Deserialize)]
pub struct Refund {
    pub id: String,
    created: i64,
    amount: i64,
    status: Option<String>,
    failure_reason: Option<String>,
    pending_reason: Option<String>,
    metadata: Metadata,
}

#[derive(Deserialize)]
pub struct Session {
    pub id: String,
    pub status: Option<String>,
    pub payment_intent: Option<String>,
    client_reference_id: Option<String>,
    metadata: Metadata,
}

#[derive(Deserialize)]
pub struct Event {
    pub id: String,
    created: i64,
    data: Value,
}

impl Charge {
    pub fn into_charge(self, order_key: &str) -> payments::Charge {
        let intent = self.payment_intent.map(|intent| match intent {
            Expandable::Id(id) => Intent { id, ..Intent::default() },
            Expandable::Object(intent) => intent,
        });
        let customer = match self.customer {
            Some(Expandable::Object(customer)) => customer,
            Some(Expandable::Id(id)) => Contact { id: Some(id), ..Contact::default() },
            None => Contact::default(),
        };
        // `paid` is true of a mere authorisation, and only the intent tells that one was cancelled.
        let cancelled = intent.as_ref().is_some_and(|intent| intent.status == "canceled");
        let status = match &*self.status {
            "failed" => ChargeStatus::Declined,
            "succeeded" if self.captured => ChargeStatus::Captured,
            _ if cancelled || self.amount_refunded > 0 => ChargeStatus::Released,
            "succeeded" => ChargeStatus::Held,
            _ => ChargeStatus::Processing,
        };
        let invoice = intent.as_ref().and_then(|intent| intent.payment_details["order_reference"].as_str());
        let renewal = invoice.is_some_and(|reference| reference.starts_with("in_"))
            && self.description.as_deref() != Some("Subscription creation")
            || self.description.as_deref() == Some("Subscription update");
        let billing = self.billing_details.unwrap_or_default();
        let card = &self.payment_method_details["card"];
        let text = |value: &Value| value.as_str().map(str::to_owned);
        let refunds = self.refunds.map(|list| list.data).unwrap_or_default();
        payments::Charge {
            id: self.id,
            order_ref: entry(intent.as_ref().map_or(&None, |intent| &intent.metadata), order_key)
                .or_else(|| entry(&self.metadata, order_key)),
            intent: intent.map(|intent| intent.id),
            session: None,
            client_ref: None,
            status,
            amount: self.amount,
            captured: if status == ChargeStatus::Captured { self.amount_captured } else { 0 },
            refunded: self.amount_refunded,
            currency: self.currency,
            disputed: self.disputed,
            renewal,
            live: self.livemode,
            created: time(self.created),
            email: [billing.email, self.receipt_email, customer.email].into_iter().find_map(one_line),
            name: [billing.name, customer.name].into_iter().find_map(one_line),
            customer: customer.id,
            fingerprint: text(&card["fingerprint"]),
            brand: text(&card["brand"]),
            last4: text(&card["last4"]),
            wallet_last4: text(&card["wallet"]["dynamic_last4"]),
            decline: self.failure_message,
            refunds: refunds.into_iter().rev().map(ProviderRefund::from).collect(),
        }
    }
}

impl From<Refund> for ProviderRefund {
    fn from(refund: Refund) -> Self {
        let (status, reason) = match refund.status.as_deref() {
            Some("succeeded") => (RefundStatus::Succeeded, None),
            Some("failed") => (RefundStatus::Failed, refund.failure_reason),
            Some("canceled") => (RefundStatus::Failed, Some("it was cancelled".into())),
            Some("requires_action") => (RefundStatus::Pending, Some("the customer must act first".into())),
            _ => (RefundStatus::Pending, refund.pending_reason),
        };
        Self {
            id: refund.id,
            amount: refund.amount,
            status,
            created: time(refund.created),
            reason: reason.map(|reason| reason.replace('_', " ")),
            asked_by: entry(&refund.metadata, REFUND_ID_KEY),
        }
    }
}

impl Session {
    pub fn names_order(&self, order_key: &str, order_id: &str) -> bool {
        entry(&self.metadata, order_key).or(filled(self.client_reference_id.clone())).as_deref()
            == Some(order_id)
    }

    /// A session has no intent until its customer first tries to pay.
    pub fn into_checkout(self, order_key: &str) -> Option<Checkout> {
        Some(Checkout {
            intent: self.payment_intent?,
            session: self.id,
            order_ref: entry(&self.metadata, order_key),
            client_ref: filled(self.client_reference_id),
        })
    }
}

impl Event {
    /// An event keeps the API version that it was made under, so only ids are taken from it.
    pub fn into_notice(self, order_key: &str) -> Notice {
        let object = &self.data["object"];
        let (field, is_session) = match object["object"].as_str() {
            Some("charge") => ("id", false),
            Some("refund" | "dispute") => ("charge", false),
            Some("payment_intent") if object.get("latest_charge").is_some() => ("latest_charge", false),
            Some("payment_intent") => ("id", false),
            Some("checkout.session") => ("payment_intent", true),
            _ => ("", false),
        };
        let session = is_session.then(|| Session::deserialize(object).ok()).flatten();
        Notice {
            id: self.id,
            created: time(self.created),
            reference: object[field].as_str().map(str::to_owned),
            checkout: session.and_then(|session| session.into_checkout(order_key)),
        }
    }
}

fn time(seconds: i64) -> Timestamp {
    Timestamp(seconds.saturating_mul(1000))
}

fn entry(metadata: &Metadata, key: &str) -> Option<String> {
    filled(metadata.as_ref()?.get(key).cloned())
}

/// Customers type these, and they end up in sentences and terminals.
fn one_line(text: Option<String>) -> Option<String> {
    filled(text.as_deref().map(crate::cause::readable))
}

fn filled(text: Option<String>) -> Option<String> {
    text.map(|text| text.trim().to_owned()).filter(|text| !text.is_empty())
}
