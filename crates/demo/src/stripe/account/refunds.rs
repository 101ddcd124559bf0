//! Money going back: refunds and disputes.

use super::Account;
use crate::stripe::error::{ApiError, Result};
use crate::stripe::objects::{Charge, Dispute, Metadata, Refund, RefundStatus};
use crate::stripe::random_id;

#[derive(Default)]
pub struct NewRefund {
    pub amount: Option<i64>,
    pub reason: Option<String>,
    pub metadata: Metadata,
}

impl Account {
    /// The only cap is the charge's own remainder.
    pub fn create_refund(&mut self, charge: &str, new: NewRefund) -> Result<Refund> {
        let charge = self.charges.get(charge)?;
        let remainder = refundable(charge)?;
        let amount = new.amount.unwrap_or(remainder);
        if amount > remainder {
            return Err(ApiError::refused(format!(
                "Refund amount ({amount}) is greater than unrefunded amount on charge ({remainder})"
            )));
        }
        let refund = Refund {
            id: random_id("re"),
            created: self.now(),
            status: self.new_refund_status,
            amount,
            currency: charge.currency.clone(),
            charge: charge.id.clone(),
            payment_intent: charge.payment_intent.clone(),
            reason: new.reason,
            metadata: new.metadata,
            failure_reason: None,
            pending_reason: None,
        };
        let refund = self.save_refund(refund, &["refund.created"]);
        if refund.status.counts() {
            let charge = self.charge_after_refunding(&refund.charge, amount)?;
            self.save_charge("charge.refunded", &charge);
        }
        Ok(refund)
    }

    pub fn move_refund(&mut self, id: &str, status: RefundStatus) -> Result<()> {
        let refund = self.refunds.get(id)?.clone();
        if !refund.status.counts() {
            return Err(ApiError::refused(format!("Refund {id} has already failed or been canceled.")));
        }
        if !status.counts() {
            let charge = self.charge_after_refunding(&refund.charge, -refund.amount)?;
            self.charges.put(&charge);
        }
        self.save_refund(Refund { status, ..refund }, &["refund.updated", "charge.refund.updated"]);
        Ok(())
    }

    pub fn dispute(&mut self, charge: &str) -> Result<String> {
        let charge = Charge { disputed: true, ..self.charges.get(charge)?.clone() };
        self.charges.put(&charge);
        let dispute = Dispute {
            id: random_id("du"),
            created: self.now(),
            livemode: self.livemode,
            status: "needs_response",
            reason: "duplicate",
            amount: charge.amount_captured,
            currency: charge.currency,
            charge: charge.id,
            payment_intent: charge.payment_intent,
            is_charge_refundable: false,
        };
        self.disputes.put(&dispute);
        self.announce("charge.dispute.created", &dispute);
        Ok(dispute.id)
    }

    fn charge_after_refunding(&self, id: &str, amount: i64) -> Result<Charge> {
        let charge = self.charges.get(id)?.clone();
        let amount_refunded = charge.amount_refunded + amount;
        Ok(Charge { amount_refunded, refunded: amount_refunded == charge.amount_captured, ..charge })
    }

    fn save_refund(&mut self, mut refund: Refund, events: &[&'static str]) -> Refund {
        let failed = refund.status == RefundStatus::Failed;
        refund.failure_reason = failed.then_some("expired_or_canceled_card");
        refund.pending_reason = (refund.status == RefundStatus::Pending).then_some("insufficient_funds");
        self.refunds.put(&refund);
        for event in events.iter().copied().chain(failed.then_some("refund.failed")) {
            self.announce(event, &refund);
        }
        refund
    }
}

fn refundable(charge: &Charge) -> Result<i64> {
    let refused = |why| ApiError::refused(format!("Charge {} {why}.", charge.id));
    if !charge.paid {
        Err(refused("failed, so there is nothing to refund").code("charge_not_refundable"))
    } else if !charge.captured {
        Err(refused("is uncaptured: cancel its PaymentIntent instead"))
    } else if charge.refunded {
        Err(refused("has already been refunded").code("charge_already_refunded"))
    } else if charge.disputed {
        Err(refused("has been charged back; cannot issue a refund").code("charge_disputed"))
    } else {
        Ok(charge.amount_captured - charge.amount_refunded)
    }
}
