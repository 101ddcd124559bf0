//! The life of a PaymentIntent and its charges.

use super::Account;
use crate::stripe::error::{ApiError, DECLINED, Result};
use crate::stripe::objects::{Charge, Intent};
use crate::stripe::random_id;

impl Account {
    pub fn create_intent(&mut self, draft: Intent) -> Intent {
        let status =
            if draft.payment_method.is_some() { "requires_confirmation" } else { "requires_payment_method" };
        let intent =
            Intent { id: random_id("pi"), created: self.now(), livemode: self.livemode, status, ..draft };
        self.save_intent("payment_intent.created", intent)
    }

    /// Tries the card. Even a declined attempt leaves a charge.
    pub fn attempt_payment(&mut self, id: &str, payment_method: &str, declined: bool) -> Result<Intent> {
        let mut intent =
            self.intent_in(id, &["requires_payment_method", "requires_confirmation"], "confirm")?;
        let captured = !declined && intent.capture_method != "manual";
        let charge = Charge {
            id: random_id("ch"),
            created: self.now(),
            livemode: self.livemode,
            status: if declined { "failed" } else { "succeeded" },
            amount: intent.amount,
            amount_captured: if captured { intent.amount } else { 0 },
            amount_refunded: 0,
            currency: intent.currency.clone(),
            paid: !declined,
            captured,
            refunded: false,
            disputed: false,
            billing_details: intent.payer.contact.clone(),
            customer: intent.customer.clone(),
            description: intent.description.clone(),
            failure_code: declined.then_some("card_declined"),
            failure_message: declined.then_some(DECLINED),
            metadata: intent.metadata.clone(),
            payment_intent: intent.id.clone(),
            payment_method: Some(payment_method.into()),
            payment_method_details: intent.payer.card_details(id),
            receipt_email: intent.receipt_email.clone(),
        };
        self.save_charge(if declined { "charge.failed" } else { "charge.succeeded" }, &charge);

        intent.latest_charge = Some(charge.id);
        intent.payment_method = charge.payment_method.filter(|_| !declined);
        intent.last_payment_error = declined.then(|| ApiError::declined().details());
        intent.amount_received = charge.amount_captured;
        let event;
        (intent.status, event) = if declined {
            ("requires_payment_method", "payment_intent.payment_failed")
        } else if captured {
            ("succeeded", "payment_intent.succeeded")
        } else {
            intent.amount_capturable = intent.amount;
            ("requires_capture", "payment_intent.amount_capturable_updated")
        };
        let intent = self.save_intent(event, intent);
        if !declined {
            self.complete_session_of(&intent)?;
        }
        Ok(intent)
    }

    pub fn capture_intent(&mut self, id: &str, amount: Option<i64>) -> Result<Intent> {
        let intent = self.intent_in(id, &["requires_capture"], "capture")?;
        let amount = amount.unwrap_or(intent.amount_capturable);
        if amount > intent.amount_capturable {
            return Err(ApiError::refused("That is more than was authorised.").code("amount_too_large"));
        }
        let authorised = self.charges.get(intent.latest_charge.as_deref().unwrap_or_default())?.clone();
        self.save_charge(
            "charge.captured",
            &Charge { captured: true, amount_captured: amount, ..authorised },
        );
        let intent = Intent { status: "succeeded", amount_capturable: 0, amount_received: amount, ..intent };
        self.complete_session_of(&intent)?;
        Ok(self.save_intent("payment_intent.succeeded", intent))
    }

    /// A cancelled authorisation leaves its charge as it was: only the intent tells.
    pub fn cancel_intent(&mut self, id: &str, reason: Option<String>) -> Result<Intent> {
        let open = ["requires_payment_method", "requires_confirmation", "requires_capture"];
        let intent = self.intent_in(id, &open, "cancel")?;
        if intent.session.is_some() && intent.status != "requires_capture" {
            return Err(ApiError::refused("This PaymentIntent belongs to a Checkout Session: expire that."));
        }
        Ok(self.close_intent(intent, reason))
    }

    pub(super) fn close_intent(&mut self, intent: Intent, cancellation_reason: Option<String>) -> Intent {
        let canceled_at = Some(self.now());
        let intent =
            Intent { status: "canceled", amount_capturable: 0, canceled_at, cancellation_reason, ..intent };
        self.save_intent("payment_intent.canceled", intent)
    }

    fn intent_in(&self, id: &str, statuses: &[&str], verb: &str) -> Result<Intent> {
        let intent = self.intents.get(id)?;
        if !statuses.contains(&intent.status) {
            let message = format!("You cannot {verb} this PaymentIntent: its status is {}.", intent.status);
            return Err(ApiError::refused(message).code("payment_intent_unexpected_state"));
        }
        Ok(intent.clone())
    }

    fn save_intent(&mut self, event: &'static str, intent: Intent) -> Intent {
        self.intents.put(&intent);
        self.announce(event, &intent);
        intent
    }

    pub(super) fn save_charge(&mut self, event: &'static str, charge: &Charge) {
        self.charges.put(charge);
        self.announce(event, charge);
    }
}
