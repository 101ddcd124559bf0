//! Forwards through a flow's steps, and backwards through their undos.

use super::{AT_ONCE, Call, Move, REFUND};
use crate::call::Failure;
use crate::item::{Outcome, Tone};
use crate::orders::order::{Failing, OrderState, Wait};
use crate::orders::plan::StepKind;
use crate::time::in_words;

impl Move<'_> {
    /// Takes up a new row, or one whose state the application has set itself.
    pub(super) fn start(&mut self) {
        let (state, waits_for) = (self.order.state, self.order.progress.waits_for);
        let going_forward = matches!(waits_for, Wait::Start | Wait::Call | Wait::Payment | Wait::Command);
        if going_forward && !state.is_under_way() {
            self.wait_for(Wait::Nothing, "");
            self.order.progress.why = None;
        } else if waits_for == Wait::Start && !self.plan.steps.is_empty() {
            self.enter(0);
        }
        if going_forward && state.is_fulfilled() {
            self.order.progress.done = self.plan.steps.iter().map(|(name, _)| name.clone()).collect();
            self.order.progress.counted_as_paid = state == OrderState::Paid;
            self.ask_provider_anew(self.now.max(self.order.created_at + self.plan.stuck_after));
        }
    }

    pub(super) fn due(&mut self) {
        let (step, waited) = (self.order.progress.step.clone(), in_words(self.plan.stuck_after));
        let why = match self.order.progress.waits_for {
            Wait::Call | Wait::Undo if self.order.progress.check.closing.is_none() => {
                if super::next_call(self.order, self.plan).is_none() {
                    self.lose_step();
                }
                return;
            }
            _ if self.order.state != OrderState::Open || !self.is_overdue() => return,
            Wait::Payment => format!("No payment has been seen within {waited}."),
            Wait::Command => format!("Nobody has finished the step {step} within {waited}."),
            _ => return,
        };
        if self.order.progress.waits_for == Wait::Payment && self.plan.has_provider {
            // It may have been paid in time, unseen. Its history gets the provider's answer instead.
            (self.order.state, self.order.progress.why) = (OrderState::Stuck, Some(why));
        } else {
            self.turn(OrderState::Stuck, why);
        }
        self.ask_provider_anew(self.now);
    }

    pub(super) fn answered(&mut self, call: &Call, answer: &Result<(), Failure>) {
        let progress = &self.order.progress;
        if progress.step != call.step || progress.waits_for != if call.undo { Wait::Undo } else { Wait::Call }
        {
            return self.answered_late(call, answer);
        }
        match answer {
            Ok(()) if call.undo => self.finish_undo(format!("Undid {}.", call.step)),
            Ok(()) => self.finish_step(format!("Finished {}.", call.step)),
            Err(Failure::Refused { cause }) if !call.undo => {
                self.refuse(format!("The step {} was refused: {cause}.", call.step))
            }
            Err(failure) => self.call_failed(call, failure),
        }
    }

    /// A person moved the order while this call was on the wire.
    fn answered_late(&mut self, call: &Call, answer: &Result<(), Failure>) {
        let progress = &mut self.order.progress;
        if call.undo || progress.undoing.doubtful.as_ref() != Some(&call.step) {
            return;
        }
        match answer {
            Ok(()) => {
                progress.undoing.doubtful = None;
                self.note(Tone::Warn, format!("The step {} finished after all.", call.step));
            }
            Err(Failure::Refused { .. }) if progress.step == call.step => {
                self.finish_undo(format!("The step {} was refused, so it needs no undo.", call.step));
            }
            Err(Failure::Refused { .. }) => progress.done.retain(|step| *step != call.step),
            Err(_) => {}
        }
    }

    fn enter(&mut self, position: usize) {
        let plan = self.plan;
        (self.order.state, self.order.progress.why) = (OrderState::Open, None);
        match plan.steps.get(position) {
            Some((name, StepKind::Called { .. })) => self.wait_for(Wait::Call, name),
            Some((name, StepKind::Command)) => self.wait_for(Wait::Command, name),
            Some((name, StepKind::Payment { .. })) => {
                self.wait_for(Wait::Payment, name);
                if self.order.amount == 0 {
                    self.finish_step("There is nothing to pay.".into());
                }
            }
            None if matches!(plan.steps.last(), Some((_, StepKind::Payment { .. }))) => {
                self.end(OrderState::Paid)
            }
            None => {
                self.end(OrderState::Completed);
                self.publish("order.completed");
            }
        }
    }

    pub(super) fn finish_step(&mut self, note: String) {
        let step = self.order.progress.step.clone();
        let Some(position) = self.plan.position(&step) else { return self.lose_step() };
        if self.order.progress.waits_for == Wait::Payment {
            self.order.progress.counted_as_paid = true;
            self.publish("order.paid");
        }
        self.conclude(|| Outcome::done(&note));
        self.note(Tone::Good, note);
        self.order.progress.done.push(step);
        self.order.progress.moved_at = Some(self.now);
        self.enter(position + 1);
    }

    pub(super) fn end(&mut self, state: OrderState) {
        self.wait_for(Wait::Nothing, "");
        self.order.state = state;
    }

    fn refuse(&mut self, why: String) {
        self.conclude(|| Outcome::failed(&why));
        self.publish("order.failed");
        let has_undo = |step: &String| {
            !matches!(self.plan.kind(step), Some(StepKind::Called { has_undo: false } | StepKind::Command))
        };
        if self.order.progress.done.iter().any(has_undo) {
            self.begin_undo(why);
        } else {
            self.turn(OrderState::Failed, why);
            self.end(OrderState::Failed);
        }
    }

    pub(super) fn begin_undo(&mut self, why: String) {
        self.turn(OrderState::Compensating, why.clone());
        self.order.progress.undoing.because = why;
        self.undo_next();
    }

    pub(super) fn finish_undo(&mut self, note: String) {
        self.note(Tone::Good, note);
        self.order.progress.done.pop();
        self.undo_next();
    }

    pub(super) fn undo_next(&mut self) {
        let progress = &mut self.order.progress;
        (self.order.state, progress.moved_at) = (OrderState::Compensating, Some(self.now));
        progress.why = Some(progress.undoing.because.clone());
        while let Some(step) = self.order.progress.done.last().cloned() {
            let refund = match self.plan.kind(&step) {
                Some(StepKind::Called { has_undo: true }) => return self.wait_for(Wait::Undo, &step),
                Some(StepKind::Payment { refund }) => refund,
                None if step == REFUND => false,
                None => {
                    self.wait_for(Wait::Undo, &step);
                    return self.lose_step();
                }
                Some(_) => {
                    self.order.progress.done.pop();
                    continue;
                }
            };
            self.wait_for(Wait::Refund, &step);
            let undoing = &mut self.order.progress.undoing;
            (undoing.may_refund, undoing.refunds_asked) = (undoing.may_refund || refund, false);
            return self.ask_provider_anew(AT_ONCE);
        }
        self.end(OrderState::Compensated);
        self.note(Tone::Quiet, "Compensated.");
        self.publish("order.compensated");
        let disputed = if self.order.progress.undoing.skipped_dispute {
            " A disputed charge was not refunded."
        } else {
            ""
        };
        self.conclude(|| Outcome::done(format!("The order is compensated.{disputed}")));
    }

    /// The config has changed under it.
    fn lose_step(&mut self) {
        let cause = format!(
            "The flow {} no longer has the step {} as it was",
            self.order.flow, self.order.progress.step
        );
        self.order.progress.failing = Some(Failing { count: 0, since: self.now, next_attempt: None });
        self.stick(format!("{cause}."));
    }

    pub(super) fn stick(&mut self, why: String) {
        self.conclude(|| Outcome::failed(&why));
        self.turn(if self.order.state.is_undoing() { OrderState::UndoStuck } else { OrderState::Stuck }, why);
    }

    /// An unknown outcome is repeated under the same key. It is never taken for a refusal.
    fn call_failed(&mut self, call: &Call, failure: &Failure) {
        let earlier = self.order.progress.failing.take();
        let (count, since) =
            earlier.as_ref().map_or((1, self.now), |earlier| (earlier.count + 1, earlier.since));
        let next_attempt = match failure {
            Failure::Refused { .. } => None,
            _ => self.plan.retry.next_attempt(count, since, self.now, failure.retry_after()),
        };
        let cause = failure.cause().trim_end_matches('.');
        let subject = if call.undo { "The undo of" } else { "The step" };
        let trouble = match failure {
            Failure::Unknown { .. } => "has an unknown outcome",
            Failure::TryAgain { .. } => "is failing",
            Failure::Refused { .. } => "was refused",
        };
        let next = if next_attempt.is_some() { "It is being repeated." } else { "It waits for a person." };
        let why = format!("{subject} {} {trouble}: {cause}. {next}", call.step);
        self.order.progress.failing = Some(Failing { count, since, next_attempt });
        if next_attempt.is_some() && !self.is_overdue() {
            if !call.undo {
                self.conclude(|| Outcome::failed(&why));
            }
            if count == 1 {
                self.note(Tone::Warn, why.clone());
            }
            self.order.progress.why = Some(why);
            return;
        }
        if self.order.state == OrderState::Open {
            self.ask_provider_anew(self.now);
        }
        self.stick(why);
    }
}
