//! What each command changes. The order's actions have allowed it.

use super::{AT_ONCE, Move, REFUND};
use crate::item::{Instruction, Outcome, Tone, Verb};
use crate::orders::order::{OrderState, Wait};
use crate::orders::plan::StepKind;

fn by(Instruction { actor, reason, .. }: &Instruction<'_>) -> String {
    format!("by {actor}: {}.", crate::cause::readable(reason).trim_end_matches('.'))
}

impl Move<'_> {
    /// With no outcome among the effects, the command is accepted.
    pub(super) fn obey(&mut self, instruction: &Instruction<'_>) {
        let Instruction { command_id, verb, actor, .. } = *instruction;
        let by = by(instruction);

        if verb == Verb::Reconcile || verb == Verb::Fail && self.plan.has_provider {
            let check = &mut self.order.progress.check;
            (check.command_id, check.closing) =
                (Some(command_id), (verb == Verb::Fail).then(|| format!("Closed {by}")));
            return self.ask_provider(AT_ONCE);
        }
        if verb == Verb::Compensate {
            self.allow_what_was_shown();
        }
        if self.starts_in_shop(instruction) {
            let outcome = self.tell_shop(verb, command_id);
            return self.effects.outcomes.push((command_id, outcome));
        }
        let undo_goes_on = self.order.state.is_undoing() && verb == Verb::Finish;
        if !undo_goes_on {
            self.conclude(|| Outcome::failed(format!("It was overtaken by {actor}'s {verb}.")));
        }
        match verb {
            Verb::Retry => self.retry(command_id),
            Verb::Compensate => self.compensate(instruction),
            Verb::Fail => {
                self.close(format!("Closed {by}"));
                self.effects.outcomes.push((command_id, Outcome::done("The order is closed.")));
            }
            _ => self.finish_by_hand(command_id, &by),
        }
    }

    pub(super) fn close(&mut self, why: String) {
        self.conclude(|| Outcome::failed("The order was closed first."));
        // An order that is being undone after a refusal has announced its failure already.
        if !self.order.state.is_undoing() || self.order.progress.undoing.by_person {
            self.publish("order.failed");
        }
        self.doubt_current_call();
        self.turn(OrderState::Failed, why);
        self.end(OrderState::Failed);
    }

    /// The call may be on the wire now, or may have timed out after taking effect, so an undo must cover it.
    fn doubt_current_call(&mut self) {
        let progress = &mut self.order.progress;
        if progress.waits_for == Wait::Call {
            progress.undoing.doubtful = Some(progress.step.clone());
            progress.done.push(progress.step.clone());
        }
    }

    /// The sum that the action showed is the one that a limit or a second person has judged.
    fn allow_what_was_shown(&mut self) {
        let shown = self.order.refundable();
        self.order.progress.undoing.allow(shown);
    }

    fn retry(&mut self, command_id: i64) {
        if self.order.progress.waits_for == Wait::Refund {
            self.allow_what_was_shown();
        }
        let progress = &mut self.order.progress;
        (progress.command_id, progress.failing, progress.moved_at) = (Some(command_id), None, Some(self.now));
        if self.order.state.is_undoing() {
            return self.undo_next();
        }
        (self.order.state, progress.why) = (OrderState::Open, None);
        if progress.waits_for != Wait::Call {
            self.conclude(|| Outcome::done("The order is waiting again."));
        }
    }

    pub(super) fn compensate(&mut self, instruction: &Instruction<'_>) {
        self.doubt_current_call();
        let (plan, progress) = (self.plan, &mut self.order.progress);
        if progress.waits_for == Wait::Payment {
            progress.done.push(progress.step.clone());
        }
        let refunds =
            |step: &String| step == REFUND || matches!(plan.kind(step), Some(StepKind::Payment { .. }));
        if plan.has_provider && !progress.done.iter().any(refunds) {
            progress.done.insert(0, REFUND.into());
        }
        progress.command_id = Some(instruction.command_id);
        progress.undoing.may_refund = true;
        if self.order.state.is_undoing() {
            return self.undo_next();
        }
        progress.undoing.by_person = true;
        self.begin_undo(format!("Cancelled {}", by(instruction)));
    }

    fn finish_by_hand(&mut self, command_id: i64, by: &str) {
        let (step, waits_for) = (self.order.progress.step.clone(), self.order.progress.waits_for);
        let outcome = if matches!(waits_for, Wait::Undo | Wait::Refund) {
            self.finish_undo(format!("The undo of {step} was marked as done {by}"));
            format!("The undo of {step} counts as done.")
        } else {
            self.finish_step(format!("The step {step} was marked as done {by}"));
            format!("The step {step} counts as done.")
        };
        if waits_for == Wait::Payment && self.plan.has_provider {
            self.note(Tone::Busy, "Stripe is asked whether it has the payment.");
            self.ask_provider_anew(self.now);
        }
        self.effects.outcomes.push((command_id, Outcome::done(outcome)));
    }
}
