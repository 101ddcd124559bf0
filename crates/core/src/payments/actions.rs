//! Whether a person may give a payment back, and exactly what that would do.

use super::ledger::Ledger;
use super::{ChargeStatus, Payment, PaymentState, Role};
use crate::item::{Action, Verb};

pub const LIVE_REFUND_NOTICE: &str = " This is the first live refund from here. Stripe will send charge.refunded \
    to your shop's own webhook, and some shops then cancel the whole order: check yours first.";

impl Payment {
    pub fn refund_action(&self, ledger: &Ledger) -> Action {
        let (charge, role) = (&self.charge, self.standing.role);
        let money = charge.money(charge.outstanding());
        let (label, effect) = match (charge.status, role) {
            _ if charge.outstanding() == 0 => ("Refund".into(), String::new()),
            (ChargeStatus::Held, _) => {
                (format!("Release the {money} hold"), format!("Cancels the hold of {money} on"))
            }
            (_, Role::Extra) => (format!("Refund the extra {money}"), format!("Refunds {money} to")),
            _ => (format!("Refund {money}"), format!("Refunds {money} to")),
        };
        if let Some(why) = self.why_not_refund() {
            return Action::off(Verb::Compensate, label, why);
        }
        let rest = match (role, &self.standing.twin, &self.standing.order_id) {
            (Role::Extra, Some(twin), _) => format!(" The other charge, {}, stays.", twin.id),
            (Role::Pays, _, Some(order)) => format!(" Order {order} is not changed, and loses this payment."),
            _ => String::new(),
        };
        let card = charge.card().unwrap_or_else(|| "the payment method".into());
        let notice = if self.needs_live_notice(ledger) { LIVE_REFUND_NOTICE } else { "" };
        let action = Action::allowed(
            Verb::Compensate,
            label,
            format!("{effect} {card} ({}).{rest}{notice}", self.payer()),
        )
        .refunding(vec![money]);
        let advisable = matches!(role, Role::Extra | Role::Owed) && self.failed_refund().is_none();
        if advisable { action.recommended() } else { action }
    }

    pub fn retry_action(&self, ledger: &Ledger) -> Action {
        const LABEL: &str = "Try the refund again";
        let refund = self.refund_action(ledger);
        match self.failed_refund() {
            None => Action::off(Verb::Retry, LABEL, "No refund of it has failed."),
            Some(failed) if failed.amount != self.charge.outstanding() => {
                let why = "The failed refund was for part of the charge. Repeat it in Stripe's dashboard.";
                Action::off(Verb::Retry, LABEL, why)
            }
            Some(_) if refund.allowed => Action::allowed(Verb::Retry, LABEL, refund.explanation)
                .refunding(refund.refunds)
                .dangerous()
                .recommended(),
            Some(_) => Action::off(Verb::Retry, LABEL, refund.explanation),
        }
    }

    fn needs_live_notice(&self, ledger: &Ledger) -> bool {
        self.charge.live && self.charge.kept() > 0 && !ledger.sent_live_refund
    }

    fn why_not_refund(&self) -> Option<String> {
        let why = match self.state() {
            PaymentState::Refunding => "It is already on its way back to the customer.",
            PaymentState::Refunded => "It has been refunded in full.",
            PaymentState::Released => "The hold has been released, and no money was taken.",
            PaymentState::Declined => "It was declined, and no money was taken.",
            PaymentState::Processing => {
                "It is still being processed, and cannot be refunded before that ends."
            }
            PaymentState::Disputed => {
                "The customer has disputed it, and a refund could pay them twice. Answer the dispute in Stripe."
            }
            _ if self.standing.role != Role::Keeper => return self.standing.obstacle.clone(),
            _ if self.standing.order_id.is_some() => {
                "It has a duplicate, and this is the charge that pays its order. To refund it too, compensate the order."
            }
            _ => {
                "It has a duplicate, and this is the charge that stays. To refund it too, use Stripe's dashboard."
            }
        };
        Some(why.into())
    }
}
