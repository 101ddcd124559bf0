//! What a person may do to an order, and why not.

use super::order::{Coverage, Order, OrderState, Wait};
use super::plan::{Plan, StepKind};
use crate::item::{Action, Verb};
use crate::money::Money;
use crate::payments::LIVE_REFUND_NOTICE;
use crate::payments::ledger::Ledger;

const BEING_CLOSED: &str = "Someone has asked to close it, and Stripe is being checked first.";
const BEING_CHECKED: &str = "It is already being checked with Stripe.";

impl Order {
    pub fn actions(&self, plan: &Plan, ledger: &Ledger) -> Vec<Action> {
        let actions = [
            self.reconcile_action(plan),
            self.retry_action(),
            self.compensate_action(plan, ledger),
            self.fail_action(plan),
            self.finish_action(plan),
        ];
        let closing = self.progress.check.closing.is_some();
        let as_mirrored = |action| match &self.progress.mirror {
            Some(mirror) => self.mirrored_action(mirror, &plan.attachment, action),
            None => Some(action),
        };
        actions
            .into_iter()
            .filter_map(as_mirrored)
            .map(|action| if closing { Action::off(action.verb, action.label, BEING_CLOSED) } else { action })
            .collect()
    }

    pub fn why_not_fail(&self) -> Option<String> {
        let (state, money) = (self.state, &self.progress.money);
        Some(match &money.outstanding {
            _ if matches!(state, OrderState::Failed | OrderState::Compensated) => {
                format!("It is {state} already.")
            }
            Some(money) => {
                format!("Stripe has {money} for it. Compensate it instead, which gives the money back.")
            }
            _ if money.processing => "A payment for it is still being processed.".into(),
            _ if self.progress.waits_for == Wait::Refund => "Its refund has to be settled first.".into(),
            // A person may close an order that counts as paid, once Stripe has shown that it is not.
            _ if state.is_fulfilled() && !self.lacks_its_payment() => {
                format!("It is {state}. Compensate it instead.")
            }
            _ => return None,
        })
    }

    /// It counts as paid, and Stripe has confirmed that it never captured anything for it.
    pub fn lacks_its_payment(&self) -> bool {
        let progress = &self.progress;
        progress.counted_as_paid
            && self.amount > 0
            && !progress.money.ever_captured
            && !progress.money.processing
            && progress.check.coverage == Some(Coverage::Complete)
    }

    /// Until Stripe has shown a payment, it may yet turn out to have one for the whole order.
    pub(super) fn refundable(&self) -> Vec<Money> {
        match &self.progress.money.amounts[..] {
            [] => Money::totals([(self.amount, &*self.currency)]),
            amounts => Money::totals(amounts.iter().map(|(amount, currency)| (*amount, &**currency))),
        }
    }

    fn reconcile_action(&self, plan: &Plan) -> Action {
        const LABEL: &str = "Reconcile";
        if !plan.has_provider {
            return Action::off(
                Verb::Reconcile,
                LABEL,
                "The config has no [stripe] section, so there is nobody to ask.",
            );
        }
        if self.progress.check.command_id.is_some() {
            return Action::off(Verb::Reconcile, LABEL, BEING_CHECKED);
        }
        let action = Action::allowed(
            Verb::Reconcile,
            LABEL,
            "Asks Stripe about this order, and moves it on if it is paid. Moves no money.",
        );
        if self.state == OrderState::Stuck && self.progress.waits_for == Wait::Payment {
            action.recommended()
        } else {
            action
        }
    }

    fn retry_action(&self) -> Action {
        let (progress, step) = (&self.progress, &self.progress.step);
        let retry = |effect: String| Action::allowed(Verb::Retry, "Retry", effect);
        let off = |why: &str| Action::off(Verb::Retry, "Retry", why);
        match progress.waits_for {
            Wait::Call if progress.failing.is_some() => {
                retry(format!("Calls the step {step} again now, under the same key.")).recommended()
            }
            Wait::Undo if progress.failing.is_some() => {
                retry(format!("Calls the undo of {step} again now, under the same key.")).recommended()
            }
            Wait::Refund if self.state == OrderState::UndoStuck && progress.undoing.may_refund => {
                let money = progress.money.outstanding.as_deref().unwrap_or("its money");
                retry(format!("Tries again to refund {money}."))
                    .refunding(self.refundable())
                    .dangerous()
                    .recommended()
            }
            Wait::Payment | Wait::Command if self.state != OrderState::Open => {
                retry(format!("Waits for the step {step} afresh."))
            }
            Wait::Nothing => off("It has no step left to resume."),
            Wait::Refund if self.state == OrderState::UndoStuck => off("Compensate it, to allow the refund."),
            _ => off("Its current step has not failed."),
        }
    }

    fn compensate_action(&self, plan: &Plan, ledger: &Ledger) -> Action {
        let progress = &self.progress;
        let money = progress.money.outstanding.as_deref();
        let label = money.map_or("Compensate".into(), |money| format!("Compensate and refund {money}"));
        let has_undo = |step: &&String| plan.kind(step) == Some(StepKind::Called { has_undo: true });
        let current = (progress.waits_for == Wait::Call).then_some(&progress.step);
        let first = plan
            .steps
            .first()
            .map(|(name, _)| name)
            .filter(|_| progress.waits_for == Wait::Start && self.state.is_under_way());
        let undos: Vec<_> = progress
            .done
            .iter()
            .chain(current)
            .chain(first)
            .filter(has_undo)
            .rev()
            .map(String::as_str)
            .collect();
        match self.state {
            OrderState::Compensating => {
                return Action::off(Verb::Compensate, label, "It is being compensated already.");
            }
            OrderState::Compensated | OrderState::Failed if undos.is_empty() && money.is_none() => {
                return Action::off(Verb::Compensate, label, "It has nothing left to undo or refund.");
            }
            _ => {}
        }
        let mut effect = format!("Cancels order {}.", self.id);
        if !undos.is_empty() {
            effect += &format!(" Undoes {}.", undos.join(", then "));
        }
        match money {
            Some(money) => {
                effect += &format!(" Refunds {money} to {}.", self.email.as_deref().unwrap_or("the customer"))
            }
            None if plan.has_provider => {
                effect +=
                    &format!(" Refunds up to {}, if Stripe turns out to have a payment for it.", self.money())
            }
            None => {}
        }
        if ledger.live == Some(true) && !ledger.sent_live_refund {
            effect += LIVE_REFUND_NOTICE;
        }
        let action = Action::allowed(Verb::Compensate, label, effect);
        let action =
            if plan.has_provider || money.is_some() { action.refunding(self.refundable()) } else { action };
        let waits_for_leave = self.state == OrderState::UndoStuck
            && progress.waits_for == Wait::Refund
            && !progress.undoing.may_refund;
        if waits_for_leave { action.recommended() } else { action }
    }

    fn fail_action(&self, plan: &Plan) -> Action {
        const LABEL: &str = "Close as failed";
        match self.why_not_fail() {
            Some(why) => Action::off(Verb::Fail, LABEL, why),
            None if self.progress.check.command_id.is_some() => Action::off(Verb::Fail, LABEL, BEING_CHECKED),
            None if plan.has_provider => Action::allowed(
                Verb::Fail,
                LABEL,
                "Checks that Stripe has no money for it, ends its unpaid attempts there, and closes it. Undoes nothing.",
            ),
            None => Action::allowed(Verb::Fail, LABEL, "Closes the order. Undoes nothing."),
        }
    }

    fn finish_action(&self, plan: &Plan) -> Action {
        let (progress, step) = (&self.progress, &self.progress.step);
        let finish = |label: &str, effect: String| Action::allowed(Verb::Finish, label, effect);
        let as_paid = || {
            finish("Mark as paid", "Counts it as paid some other way, and sends order.paid.".into())
                .dangerous()
        };
        let as_done = || {
            finish("Finish step", "Finishes the step that it waits for, and goes on with its flow.".into())
        };
        let first = plan.steps.first().map(|(_, kind)| kind).filter(|_| self.state.is_under_way());
        match (progress.waits_for, first) {
            (Wait::Payment, _) | (Wait::Start, Some(StepKind::Payment { .. })) => as_paid(),
            (Wait::Command, _) | (Wait::Start, Some(StepKind::Command)) => as_done(),
            (Wait::Call, _) if self.state == OrderState::Stuck => finish(
                "Mark step as done",
                format!("Counts the step {step} as done without calling it, and goes on."),
            )
            .dangerous(),
            (Wait::Undo, _) if self.state == OrderState::UndoStuck => finish(
                "Mark undo as done",
                format!("Counts the undo of {step} as done without calling it, and goes on."),
            )
            .dangerous(),
            (Wait::Refund, _) if self.state == OrderState::UndoStuck && self.doubt().is_some() => finish(
                "Mark as having nothing to refund",
                "Takes your word that Stripe has no money for it, and goes on with the undo.".into(),
            )
            .dangerous(),
            _ => Action::off(Verb::Finish, "Finish step", "It has no step that waits for a person."),
        }
    }
}
