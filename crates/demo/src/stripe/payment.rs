//! A description of a payment to plant.

use std::time::Duration;

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::objects::{Contact, Metadata};

/// A card payment by a guest, made now and captured, until its methods say otherwise.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Payment {
    pub(super) amount: i64,
    pub(super) currency: String,
    pub(super) metadata: Metadata,
    pub(super) payer: Payer,
    pub(super) client_reference: Option<String>,
    pub(super) created: Option<i64>,
    pub(super) ago: Duration,
    pub(super) via_checkout: bool,
    pub(super) as_customer: bool,
    pub(super) declined: bool,
    pub(super) uncaptured: bool,
    pub(super) renewal: bool,
    pub(super) disputed: bool,
}

/// The ids of a planted payment.
#[derive(Clone, Debug)]
pub struct Planted {
    pub intent: String,
    pub charge: String,
    pub session: Option<String>,
    pub customer: Option<String>,
}

impl Payment {
    /// `amount` is in Stripe's minor units.
    pub fn new(amount: i64, currency: &str) -> Self {
        Self { amount, currency: currency.to_lowercase(), ..Self::default() }
    }

    /// Sets the metadata `order_id`.
    pub fn order(self, id: &str) -> Self {
        self.metadata("order_id", id)
    }

    /// Goes on the intent and its charge or, with [`Self::via_checkout`], on the session alone.
    pub fn metadata(mut self, key: &str, value: &str) -> Self {
        self.metadata.insert(key.into(), value.into());
        self
    }

    /// Pays through a Checkout Session.
    pub fn via_checkout(self) -> Self {
        Self { via_checkout: true, ..self }
    }

    /// Pays through a Checkout Session with this `client_reference_id`.
    pub fn client_reference(self, id: &str) -> Self {
        Self { client_reference: Some(id.into()), ..self.via_checkout() }
    }

    pub fn email(mut self, email: &str) -> Self {
        self.payer.contact.email = Some(email.into());
        self
    }

    pub fn name(mut self, name: &str) -> Self {
        self.payer.contact.name = Some(name.into());
        self
    }

    /// Pays as the Customer that has this email, which is created if need be.
    pub fn as_customer(self) -> Self {
        Self { as_customer: true, ..self }
    }

    /// Payments with the same last four share a fingerprint. Without this, a card ends in 4242 and is
    /// shared only by payments with the same email.
    pub fn card(mut self, last4: &str) -> Self {
        self.payer.last4 = Some(last4.into());
        self
    }

    /// Pays through Apple Pay, which gives the card another fingerprint and these `dynamic_last4`.
    pub fn wallet(mut self, dynamic_last4: &str) -> Self {
        self.payer.dynamic_last4 = Some(dynamic_last4.into());
        self
    }

    /// Dates the payment and its events this long before the simulator's now.
    pub fn ago(self, ago: Duration) -> Self {
        Self { ago, ..self }
    }

    /// Dates the payment and its events, in Unix seconds.
    pub fn created(self, at: i64) -> Self {
        Self { created: Some(at), ..self }
    }

    /// Leaves a failed charge, and an intent that can still be paid.
    pub fn declined(self) -> Self {
        Self { declined: true, ..self }
    }

    /// Leaves a mere authorisation: the intent `requires_capture`.
    pub fn uncaptured(self) -> Self {
        Self { uncaptured: true, ..self }
    }

    /// A Customer's subscription renewal. It is described as "Subscription update", has an invoice
    /// payment, and its intent names the invoice in `payment_details.order_reference`.
    pub fn renewal(self) -> Self {
        Self { renewal: true, ..self.as_customer() }
    }

    pub fn disputed(self) -> Self {
        Self { disputed: true, ..self }
    }
}

/// Who pays, and with which card.
#[derive(Clone, Debug, Default)]
pub struct Payer {
    pub contact: Contact,
    last4: Option<String>,
    dynamic_last4: Option<String>,
}

impl Payer {
    /// A charge's `payment_method_details`. A payer with neither card nor email gets a card of their own.
    pub fn card_details(&self, intent: &str) -> Value {
        let card = self.last4.as_deref().or(self.contact.email.as_deref()).unwrap_or(intent);
        let digest = Sha256::digest(format!("{card}{:?}", self.dynamic_last4));
        let wallet = self
            .dynamic_last4
            .as_ref()
            .map(|last4| json!({ "type": "apple_pay", "apple_pay": {}, "dynamic_last4": last4 }));
        json!({
            "type": "card",
            "card": {
                "brand": "visa",
                "funding": "credit",
                "exp_month": 8,
                "exp_year": 2034,
                "last4": self.last4.as_deref().unwrap_or("4242"),
                "fingerprint": hex::encode(&digest[..8]),
                "wallet": wallet,
            },
        })
    }
}
