//! A charge, with what Unstuck has made of it and done about it.

use serde::{Deserialize, Serialize};

use super::refund::{Refund, Stage};
use super::{Charge, ChargeStatus, History, RefundStatus};
use crate::item::Tone;
use crate::store::text_enum;
use crate::time::Timestamp;

text_enum! {
    pub enum PaymentState {
        RefundFailed = "refund_failed",
        Disputed = "disputed",
        Refunding = "refunding",
        Processing = "processing",
        Held = "held",
        Captured = "captured",
        Refunded = "refunded",
        Released = "released",
        Declined = "declined",
    }
}

impl PaymentState {
    pub fn tone(self) -> Tone {
        match self {
            Self::RefundFailed => Tone::Bad,
            Self::Disputed => Tone::Warn,
            Self::Refunding | Self::Processing | Self::Held => Tone::Busy,
            Self::Captured => Tone::Good,
            Self::Refunded | Self::Released | Self::Declined => Tone::Quiet,
        }
    }
}

text_enum! {
    #[derive(Default)]
    pub enum Role {
        #[default]
        Unreviewed = "unreviewed",
        Unmatched = "unmatched",
        /// It belongs to an order, and has no duplicate.
        Pays = "pays",
        /// The one of a duplicate set that stays, also after the others have been refunded.
        Keeper = "keeper",
        Extra = "extra",
        /// Its order failed or is being undone.
        Owed = "owed",
    }
}

text_enum! {
    /// Why two charges count as one purchase.
    pub enum Basis {
        SameOrder = "same_order",
        PairedByHand = "paired_by_hand",
        LookAlike = "look_alike",
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Twin {
    pub id: String,
    pub basis: Basis,
}

/// Its place among orders and other charges.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Standing {
    pub order_id: Option<String>,
    pub role: Role,
    /// The charge that it repeats.
    pub twin: Option<Twin>,
    /// The charges that its role rests on. They are read afresh before it is refunded.
    pub related: Vec<String>,
    /// Why an extra charge must not be refunded as things stand.
    pub obstacle: Option<String>,
    /// Its order's sound charges, this one included, come to less than the order's total.
    pub order_is_short: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Payment {
    pub charge: Charge,
    pub standing: Standing,
    /// The latest refund that was asked for here.
    pub refund: Option<Refund>,
    pub history: History,
    pub version: i64,
    /// When the request that returned `charge` began.
    pub read_at: Timestamp,
}

/// The last attempt to refund a charge, if it failed and the money is still there.
pub struct FailedRefund<'a> {
    pub id: &'a str,
    pub amount: i64,
    pub cause: &'a str,
}

impl Payment {
    pub fn new(charge: Charge, read_at: Timestamp) -> Self {
        Self {
            charge,
            standing: Standing::default(),
            refund: None,
            history: History::default(),
            version: 1,
            read_at,
        }
    }

    pub fn id(&self) -> &str {
        &self.charge.id
    }

    pub fn state(&self) -> PaymentState {
        let charge = &self.charge;
        match charge.status {
            _ if self.is_going_back() => PaymentState::Refunding,
            ChargeStatus::Declined => PaymentState::Declined,
            ChargeStatus::Processing => PaymentState::Processing,
            ChargeStatus::Released => PaymentState::Released,
            ChargeStatus::Captured if charge.kept() == 0 => PaymentState::Refunded,
            _ if charge.disputed => PaymentState::Disputed,
            _ if self.failed_refund().is_some() => PaymentState::RefundFailed,
            ChargeStatus::Held => PaymentState::Held,
            ChargeStatus::Captured => PaymentState::Captured,
        }
    }

    pub fn active_refund(&self) -> Option<&Refund> {
        self.refund.as_ref().filter(|refund| refund.stage.is_active())
    }

    /// All of it is on its way back to the customer, whoever asked for that.
    pub fn is_going_back(&self) -> bool {
        self.active_refund().is_some() || self.charge.kept() == 0 && self.charge.has_pending_refund()
    }

    /// There is money to give back, nothing forbids it at the provider, and nobody is doing so yet.
    pub fn is_refundable(&self) -> bool {
        self.charge.outstanding() > 0 && !self.charge.disputed && self.active_refund().is_none()
    }

    pub fn failed_refund(&self) -> Option<FailedRefund<'_>> {
        // An extra charge whose twin has since gone back is the one that pays, and is no longer owed.
        let pays_after_all = self.standing.role == Role::Keeper
            && self
                .refund
                .as_ref()
                .and_then(|own| own.sending.as_ref())
                .is_some_and(|sent| sent.as_duplicate);
        if self.charge.outstanding() == 0 || self.active_refund().is_some() || pays_after_all {
            return None;
        }
        // A refusal leaves no refund at the provider, so only our own record knows of it.
        let refused = self.refund.as_ref().filter(|own| {
            own.stage == Stage::Failed && own.provider_id.is_none() && own.amount == self.charge.outstanding()
        });
        if let Some(own) = refused {
            return Some(FailedRefund { id: &own.id, amount: own.amount, cause: own.note.as_deref()? });
        }
        let last = self.charge.refunds.last().filter(|last| last.status == RefundStatus::Failed)?;
        Some(FailedRefund {
            id: &last.id,
            amount: last.amount,
            cause: last.reason.as_deref().unwrap_or("no reason given"),
        })
    }

    /// The customer, in whichever way they are known.
    pub fn payer(&self) -> &str {
        let Charge { email, name, customer, .. } = &self.charge;
        [email, name, customer].into_iter().find_map(Option::as_deref).unwrap_or("A guest")
    }
}
