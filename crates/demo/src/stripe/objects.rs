//! Stripe's objects, under the field names of its API. Times are Unix seconds.

use std::collections::BTreeMap;

use serde::{Serialize, Serializer};
use serde_json::Value;

use super::payment::Payer;

pub type Metadata = BTreeMap<String, String>;

pub trait Object: Serialize {
    const NAME: &'static str;
    fn id(&self) -> &str;
    fn created(&self) -> i64;

    fn to_json(&self) -> Value {
        let mut json = serde_json::to_value(self).expect("objects have only string keys");
        json["object"] = Self::NAME.into();
        json
    }
}

macro_rules! objects {
    ($($object:ty = $name:literal,)*) => {$(
        impl Object for $object {
            const NAME: &'static str = $name;
            fn id(&self) -> &str {
                &self.id
            }
            fn created(&self) -> i64 {
                self.created
            }
        }
    )*};
}

objects! {
    Intent = "payment_intent",
    Charge = "charge",
    Refund = "refund",
    Session = "checkout.session",
    Customer = "customer",
    Dispute = "dispute",
    InvoicePayment = "invoice_payment",
    Event = "event",
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Intent {
    pub id: String,
    pub created: i64,
    pub livemode: bool,
    pub status: &'static str,
    pub amount: i64,
    pub amount_capturable: i64,
    pub amount_received: i64,
    pub currency: String,
    pub capture_method: &'static str,
    pub canceled_at: Option<i64>,
    pub cancellation_reason: Option<String>,
    pub customer: Option<String>,
    pub description: Option<String>,
    pub last_payment_error: Option<Value>,
    pub latest_charge: Option<String>,
    pub metadata: Metadata,
    pub payment_details: Option<Value>,
    pub payment_method: Option<String>,
    pub receipt_email: Option<String>,
    #[serde(skip)]
    pub(super) payer: Payer,
    #[serde(skip)]
    pub(super) session: Option<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Charge {
    pub id: String,
    pub created: i64,
    pub livemode: bool,
    pub status: &'static str,
    pub amount: i64,
    pub amount_captured: i64,
    pub amount_refunded: i64,
    pub currency: String,
    pub paid: bool,
    pub captured: bool,
    pub refunded: bool,
    pub disputed: bool,
    pub billing_details: Contact,
    pub customer: Option<String>,
    pub description: Option<String>,
    pub failure_code: Option<&'static str>,
    pub failure_message: Option<&'static str>,
    pub metadata: Metadata,
    pub payment_intent: String,
    pub payment_method: Option<String>,
    pub payment_method_details: Value,
    pub receipt_email: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Contact {
    pub email: Option<String>,
    pub name: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum RefundStatus {
    Pending,
    RequiresAction,
    #[default]
    Succeeded,
    Failed,
    Canceled,
}

impl RefundStatus {
    /// Whether the refund's amount counts against its charge.
    pub fn counts(self) -> bool {
        !matches!(self, Self::Failed | Self::Canceled)
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Refund {
    pub id: String,
    pub created: i64,
    pub status: RefundStatus,
    pub amount: i64,
    pub currency: String,
    pub charge: String,
    pub payment_intent: String,
    pub reason: Option<String>,
    pub metadata: Metadata,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failure_reason: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pending_reason: Option<&'static str>,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Session {
    pub id: String,
    pub created: i64,
    pub livemode: bool,
    pub status: &'static str,
    pub payment_status: &'static str,
    pub mode: &'static str,
    pub amount_total: i64,
    pub currency: String,
    pub client_reference_id: Option<String>,
    pub customer: Option<String>,
    pub customer_details: Option<Contact>,
    pub customer_email: Option<String>,
    pub expires_at: i64,
    pub metadata: Metadata,
    pub payment_intent: Option<String>,
    pub success_url: Option<String>,
    /// What its intent is made from, once the customer first tries to pay.
    #[serde(skip)]
    pub(super) intent_draft: Intent,
}

#[derive(Clone, Debug, Serialize)]
pub struct Customer {
    pub id: String,
    pub created: i64,
    pub livemode: bool,
    #[serde(flatten)]
    pub contact: Contact,
    pub metadata: Metadata,
}

#[derive(Clone, Debug, Serialize)]
pub struct Dispute {
    pub id: String,
    pub created: i64,
    pub livemode: bool,
    pub status: &'static str,
    pub reason: &'static str,
    pub amount: i64,
    pub currency: String,
    pub charge: String,
    pub payment_intent: String,
    pub is_charge_refundable: bool,
}

/// The only link from an intent to the invoice that it pays.
#[derive(Clone, Debug, Serialize)]
pub struct InvoicePayment {
    pub id: String,
    pub created: i64,
    pub livemode: bool,
    pub status: &'static str,
    pub amount_requested: i64,
    pub currency: String,
    pub invoice: String,
    pub payment: Value,
}

#[derive(Clone, Debug, Serialize)]
pub struct Event {
    pub id: String,
    pub created: i64,
    pub livemode: bool,
    #[serde(rename = "type")]
    pub kind: &'static str,
    pub api_version: &'static str,
    /// The id of the object that it is about.
    #[serde(skip)]
    pub object_id: String,
    /// That object as it then was. Text takes a tenth of the memory of a `Value`.
    #[serde(rename = "data", serialize_with = "as_event_data")]
    pub(super) snapshot: String,
}

impl Event {
    /// The body of its webhook.
    pub fn body(&self) -> String {
        format!("{:#}", self.to_json())
    }
}

fn as_event_data<S: Serializer>(snapshot: &str, serializer: S) -> Result<S::Ok, S::Error> {
    let object: Value = serde_json::from_str(snapshot).map_err(serde::ser::Error::custom)?;
    serializer.collect_map([("object", object)])
}
