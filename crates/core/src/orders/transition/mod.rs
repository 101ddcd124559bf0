//! The one function that changes an order. It is pure: the caller locks the order and saves the effects.

mod commands;
mod mirrored;
mod money;
mod steps;

use serde::Serialize;

pub use money::{Check, Funds};

use super::order::{Order, OrderState, Wait};
use super::plan::{Plan, StepKind};
use crate::call::Failure;
use crate::item::{Instruction, Outcome, Tone, Verb};
use crate::mirror::Mirror;
use crate::time::Timestamp;

/// Stands for the refund in the undo of an order that has no payment step behind it. No step can have this name.
const REFUND: &str = "(refund)";
/// Sorts before every real time. A row whose `due_at` stays the same needs no index write.
pub const AT_ONCE: Timestamp = Timestamp(0);

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Call {
    pub step: String,
    pub undo: bool,
    /// It undoes a step that may never have taken effect.
    pub doubtful: bool,
}

pub enum Input<'a> {
    /// Its `due_at` has come, and it has no call to make.
    Due,
    Answer(&'a Call, &'a Result<(), Failure>),
    /// Its payments as they are known, and what the provider said if it has just been asked.
    Money(&'a Funds, Option<&'a Check>),
    Command(&'a Instruction<'a>),
    /// What the shop's own table says of it now.
    Mirror(&'a Mirror),
    /// The shop has agreed to this compensation.
    CancelledInShop(&'a Instruction<'a>),
}

#[derive(Default)]
pub struct Effects {
    pub events: Vec<OrderEvent>,
    pub outcomes: Vec<(i64, Outcome)>,
    /// The orders whose payments are now to be refunded.
    pub refunds: Vec<String>,
    /// Commands to pass on, each with its source, its row and its id.
    pub write_backs: Vec<(String, Mirror, Verb, i64)>,
    pub wakes_runner: bool,
    pub wakes_checker: bool,
    pub wakes_reviewer: bool,
}

pub struct OrderEvent {
    pub topic: &'static str,
    pub order_id: String,
    pub payload: String,
}

/// What events and calls tell of an order.
#[derive(Serialize)]
struct Described<'a> {
    order_id: &'a str,
    flow: &'a str,
    customer_email: Option<&'a str>,
    amount: i64,
    currency: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    step: Option<&'a str>,
}

struct Move<'a> {
    order: &'a mut Order,
    plan: &'a Plan,
    now: Timestamp,
    effects: &'a mut Effects,
}

pub fn transition(order: &mut Order, plan: &Plan, input: Input<'_>, now: Timestamp, effects: &mut Effects) {
    let place = |order: &Order| (order.state, order.progress.waits_for, order.progress.step.clone());
    let (before, due_before) = (place(order), order.due_at);
    let money_before = order.progress.money.clone();
    let mirror_before = order.progress.mirror.clone();
    let (by_command, by_review) = (matches!(input, Input::Command(_)), matches!(input, Input::Money(..)));
    let mut step = Move { order, plan, now, effects };
    step.start();
    match input {
        Input::Due => step.due(),
        Input::Answer(call, answer) => step.answered(call, answer),
        Input::Money(funds, check) => step.weigh(funds, check),
        Input::Command(instruction) => step.obey(instruction),
        Input::Mirror(mirror) => step.reflect(mirror),
        Input::CancelledInShop(instruction) => step.compensate(instruction),
    }
    let moved = place(order) != before;
    // Being picked up changes nothing that an operator saw.
    let picked_up = before.1 == Wait::Start && order.state == before.0 && order.progress.done.is_empty();
    let mirrors = order.progress.mirror.as_ref().zip(mirror_before.as_ref());
    let moved_in_shop = mirrors.is_some_and(|(after, before)| after.alters_decisions(before));
    order.version +=
        i64::from(by_command || moved_in_shop || moved && !picked_up || order.progress.money != money_before);
    order.due_at = due_at(order, plan);
    effects.wakes_runner |= (by_command || by_review) && order.due_at != due_before && order.due_at.is_some();
    let between_calls =
        before.1 == Wait::Call && order.progress.waits_for == Wait::Call && order.state == before.0;
    let needs_review = plan.has_provider || order.check_at.is_some();
    if needs_review && !by_review && (by_command || moved && !between_calls) {
        (order.review_at, effects.wakes_reviewer) = (Some(now), true);
    }
}

/// The call that a due order is waiting for.
pub fn next_call(order: &Order, plan: &Plan) -> Option<Call> {
    let progress = &order.progress;
    let (step, undo) = match progress.waits_for {
        _ if progress.check.closing.is_some() => return None,
        Wait::Start if order.state.is_under_way() => (&plan.steps.first()?.0, false),
        Wait::Call if order.state.is_under_way() => (&progress.step, false),
        Wait::Undo if order.state.is_undoing() => (&progress.step, true),
        _ => return None,
    };
    let callable = matches!(plan.kind(step)?, StepKind::Called { has_undo } if has_undo || !undo);
    let doubtful = undo && progress.undoing.doubtful.as_ref() == Some(step);
    callable.then(|| Call { step: step.clone(), undo, doubtful })
}

fn due_at(order: &Order, plan: &Plan) -> Option<Timestamp> {
    let progress = &order.progress;
    match progress.waits_for {
        _ if progress.check.closing.is_some() => None,
        Wait::Start => Some(AT_ONCE),
        Wait::Call | Wait::Undo => {
            progress.failing.as_ref().map_or(Some(AT_ONCE), |failing| failing.next_attempt)
        }
        Wait::Payment | Wait::Command if order.state == OrderState::Open => {
            Some(order.moved_at() + plan.stuck_after)
        }
        _ => None,
    }
}

impl Order {
    pub fn described<'a>(&'a self, step: Option<&'a str>) -> String {
        let Self { id, flow, email, amount, currency, .. } = self;
        let described = Described {
            order_id: id,
            flow,
            customer_email: email.as_deref(),
            amount: *amount,
            currency,
            step,
        };
        serde_json::to_string(&described).expect("text and integers are valid JSON")
    }
}

impl Move<'_> {
    fn note(&mut self, tone: Tone, text: impl Into<String>) {
        self.order.progress.history.note(self.now, tone, text);
    }

    /// Sets its state and the reason for it, and notes them unless they are what they were.
    fn turn(&mut self, state: OrderState, why: impl Into<String>) {
        let why = Some(why.into());
        if (self.order.state, &self.order.progress.why) != (state, &why) {
            self.note(state.tone(), why.clone().unwrap_or_default());
            (self.order.state, self.order.progress.why) = (state, why);
        }
    }

    fn wait_for(&mut self, wait: Wait, step: &str) {
        let progress = &mut self.order.progress;
        (progress.waits_for, progress.failing) = (wait, None);
        step.clone_into(&mut progress.step);
    }

    /// A shop announces its own orders.
    fn publish(&mut self, topic: &'static str) {
        if self.order.progress.mirror.is_some() {
            return;
        }
        let (order_id, payload) = (self.order.id.clone(), self.order.described(None));
        self.effects.events.push(OrderEvent { topic, order_id, payload });
    }

    /// Gives the waiting retry or compensation its real outcome.
    fn conclude(&mut self, outcome: impl FnOnce() -> Outcome) {
        if let Some(command_id) = self.order.progress.command_id.take() {
            self.effects.outcomes.push((command_id, outcome()));
        }
    }

    fn ask_provider(&mut self, at: Timestamp) {
        let check = &mut self.order.progress.check;
        (check.round, check.asked_at, check.repeats) = (check.round + 1, Some(self.now), 0);
        self.order.check_at = Some(if check.command_id.is_some() { AT_ONCE } else { at });
        self.effects.wakes_checker = true;
    }

    /// For a decision that no earlier answer of the provider can support.
    fn ask_provider_anew(&mut self, at: Timestamp) {
        self.order.progress.check.coverage = None;
        self.ask_provider(at);
    }

    fn is_overdue(&self) -> bool {
        self.now >= self.order.moved_at() + self.plan.stuck_after
    }
}
