//! A charge as the provider last told it.

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::money::Money;
use crate::store::text_enum;
use crate::time::Timestamp;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum ChargeStatus {
    Declined,
    Processing,
    /// Authorised, and not captured.
    Held,
    /// An authorisation that was cancelled or ran out.
    Released,
    Captured,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Charge {
    pub id: String,
    pub intent: Option<String>,
    pub session: Option<String>,
    /// The order id in its metadata.
    pub order_ref: Option<String>,
    /// Its session's `client_reference_id`, which some shops use for the order and some for the user.
    pub client_ref: Option<String>,
    pub status: ChargeStatus,
    pub amount: i64,
    pub captured: i64,
    /// Pending refunds count, and failed ones do not.
    pub refunded: i64,
    pub currency: String,
    pub disputed: bool,
    /// It pays a subscription's invoice.
    pub renewal: bool,
    pub live: bool,
    pub created: Timestamp,
    pub email: Option<String>,
    pub name: Option<String>,
    pub customer: Option<String>,
    pub fingerprint: Option<String>,
    pub brand: Option<String>,
    pub last4: Option<String>,
    pub wallet_last4: Option<String>,
    pub decline: Option<String>,
    /// Oldest first.
    pub refunds: Vec<ProviderRefund>,
}

text_enum! {
    pub enum RefundStatus {
        Pending = "pending",
        Succeeded = "succeeded",
        Failed = "failed",
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, TS)]
pub struct ProviderRefund {
    pub id: String,
    pub amount: i64,
    pub status: RefundStatus,
    pub created: Timestamp,
    /// Why it failed or is pending.
    pub reason: Option<String>,
    /// The id of the Unstuck refund that asked for it, if one did.
    pub asked_by: Option<String>,
}

impl Charge {
    /// What the shop has taken and not given back.
    pub fn kept(&self) -> i64 {
        (self.captured - self.refunded).max(0)
    }

    /// What the customer cannot spend because of it.
    pub fn outstanding(&self) -> i64 {
        if self.status == ChargeStatus::Held { self.amount } else { self.kept() }
    }

    /// What it took or held, before any refund.
    pub fn taken(&self) -> i64 {
        if self.status == ChargeStatus::Captured { self.captured } else { self.amount }
    }

    /// Whether it ever showed on the customer's statement.
    pub fn went_through(&self) -> bool {
        matches!(self.status, ChargeStatus::Held | ChargeStatus::Released | ChargeStatus::Captured)
    }

    pub fn money(&self, amount: i64) -> Money {
        Money::new(amount, &self.currency)
    }

    pub fn has_pending_refund(&self) -> bool {
        self.refunds.iter().any(|refund| refund.status == RefundStatus::Pending)
    }

    /// The ids under which a shop may have stored it.
    pub fn references(&self) -> impl Iterator<Item = &String> {
        [Some(&self.id), self.intent.as_ref(), self.session.as_ref()].into_iter().flatten()
    }

    /// They share an address, a customer or a card.
    pub fn has_payer_of(&self, other: &Self) -> bool {
        let marks = |each: &Self| {
            [each.email.as_deref().map(str::to_lowercase), each.customer.clone(), each.fingerprint.clone()]
        };
        marks(self).into_iter().zip(marks(other)).any(|(one, other)| one.is_some() && one == other)
    }

    /// Drops all that tells who paid. Some shops use the payer's address as the client reference.
    pub fn forget_payer(&mut self) {
        (self.email, self.name, self.customer, self.fingerprint, self.last4, self.wallet_last4) =
            Default::default();
        self.client_ref.take_if(|reference| reference.contains('@'));
    }

    /// "Visa ending 4242".
    pub fn card(&self) -> Option<String> {
        let mut brand = self.brand.clone().unwrap_or_else(|| "card".into());
        if let Some(first) = brand.get_mut(..1) {
            first.make_ascii_uppercase();
        }
        let wallet = self.wallet_last4.as_ref().map(|last4| format!(" (in a wallet, {last4})"));
        Some(format!("{brand} ending {}{}", self.last4.as_ref()?, wallet.unwrap_or_default()))
    }
}
