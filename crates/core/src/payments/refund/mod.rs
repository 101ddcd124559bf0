//! A request to give a charge's whole remainder back, from the person's command to its end.

mod sending;

use serde::{Deserialize, Serialize};

pub use sending::pass;

use super::{ChargeStatus, Payment, ProviderRefund, RefundStatus};
use crate::item::{Outcome, Tone};
use crate::time::Timestamp;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Purpose {
    /// Removes an extra charge, and is sent only while it still is one.
    Duplicate,
    /// A person asked for this charge, which had no known duplicate.
    Requested,
    /// Its order was called off, and it is sent only while that is so.
    Owed,
    /// Part of undoing its order.
    Compensation,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Stage {
    /// Nothing that could have an effect has been sent.
    Waiting,
    /// Sent, or about to be. Only finding the refund, or a definite refusal, leads on from here.
    Unknown,
    /// The provider said no. A fresh read tells whether that is because someone else has refunded it.
    Refused,
    /// The provider has the refund, and the money has not arrived.
    Pending,
    Succeeded,
    Failed,
    /// Never carried out, because the facts changed after the command.
    Stopped,
}

impl Stage {
    pub fn is_active(self) -> bool {
        matches!(self, Self::Waiting | Self::Unknown | Self::Refused | Self::Pending)
    }
}

/// What was sent. It is stored first, since a repeat must be the very same request.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sending {
    pub key: String,
    pub as_duplicate: bool,
    pub since: Timestamp,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Refund {
    /// Travels in the refund's metadata, by which a lost reply is settled.
    pub id: String,
    pub purpose: Purpose,
    pub stage: Stage,
    pub amount: i64,
    pub command_id: Option<i64>,
    pub asked_at: Timestamp,
    pub due_at: Timestamp,
    pub attempts: i64,
    /// How many requests to refund this charge the provider has run and refused. Each has used up its key.
    pub refusals: i64,
    pub sending: Option<Sending>,
    pub provider_id: Option<String>,
    /// What holds it up, or how it ended.
    pub note: Option<String>,
}

/// Records the intent. The payment must be refundable.
pub fn ask(payment: &mut Payment, purpose: Purpose, command_id: Option<i64>, now: Timestamp) {
    let refusals = payment.refund.as_ref().map_or(0, |last| last.refusals);
    payment.refund = Some(Refund {
        id: uuid::Uuid::new_v4().simple().to_string(),
        purpose,
        stage: Stage::Waiting,
        amount: payment.charge.outstanding(),
        command_id,
        asked_at: now,
        due_at: now,
        attempts: 0,
        refusals,
        sending: None,
        provider_id: None,
        note: None,
    });
    payment.version += 1;
}

/// Moves the refund on from a fresh read of its charge. Returns news for the command behind it.
pub(super) fn observe(payment: &mut Payment, now: Timestamp) -> Option<(i64, Outcome)> {
    let (charge, refund) = (&payment.charge, payment.refund.as_mut()?);
    let is_own = |each: &&ProviderRefund| {
        each.asked_by.as_ref() == Some(&refund.id) || refund.provider_id.as_ref() == Some(&each.id)
    };
    let own = charge.refunds.iter().find(is_own);
    let money = charge.money(own.map_or(refund.amount, |own| own.amount));
    let (stage, note) = match own {
        Some(own) => {
            refund.provider_id = Some(own.id.clone());
            let reason = own.reason.as_ref().map(|reason| format!(": {reason}")).unwrap_or_default();
            match own.status {
                RefundStatus::Succeeded => (Stage::Succeeded, format!("Refunded {money}")),
                RefundStatus::Pending => {
                    (Stage::Pending, format!("The refund of {money} is pending at Stripe{reason}"))
                }
                RefundStatus::Failed => (Stage::Failed, format!("The refund of {money} failed{reason}")),
            }
        }
        // A read that began before our refund was made does not have it yet.
        None if !refund.stage.is_active() || refund.provider_id.is_some() => return None,
        None if charge.status == ChargeStatus::Released => {
            (Stage::Succeeded, format!("The hold of {money} is released"))
        }
        None if charge.outstanding() > 0 && refund.stage == Stage::Pending => {
            (Stage::Failed, "The refund that was made elsewhere failed".into())
        }
        None if charge.outstanding() > 0 => return None,
        None if charge.has_pending_refund() => {
            (Stage::Pending, "A refund made elsewhere is pending, so none is added".into())
        }
        None => (
            Stage::Succeeded,
            format!("The {money} had been refunded elsewhere, so it was not refunded again"),
        ),
    };
    if stage == refund.stage { None } else { move_to(payment, stage, note, now) }
}

fn move_to(payment: &mut Payment, stage: Stage, note: String, now: Timestamp) -> Option<(i64, Outcome)> {
    let refund = payment.refund.as_mut()?;
    let sentence = format!("{}.", note.trim_end_matches('.'));
    let (tone, outcome) = match stage {
        Stage::Succeeded => (Tone::Good, Outcome::done(&sentence)),
        Stage::Failed => (Tone::Bad, Outcome::failed(&sentence)),
        Stage::Stopped => (Tone::Warn, Outcome::refused(&sentence)),
        _ => (Tone::Busy, Outcome::accepted(&sentence)),
    };
    // The provider's own list of refunds tells the rest of the story.
    if refund.provider_id.is_none() || stage == Stage::Failed {
        payment.history.note(now, tone, sentence);
    }
    (refund.stage, refund.note) = (stage, Some(note));
    payment.version += 1;
    Some((refund.command_id?, outcome))
}
