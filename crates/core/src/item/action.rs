use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::money::Money;
use crate::store::text_enum;

text_enum! {
    #[derive(schemars::JsonSchema)]
    pub enum Verb {
        Retry = "retry",
        Fail = "fail",
        Compensate = "compensate",
        Reconcile = "reconcile",
        /// Starts an extra run of an activity.
        Run = "run",
        Pause = "pause",
        Resume = "resume",
        /// Removes a definition that no config has any more.
        Forget = "forget",
        Acknowledge = "acknowledge",
        Snooze = "snooze",
        /// Counts an order's current step as done.
        Finish = "finish",
        Dismiss = "dismiss",
        /// Says that two charges are one purchase.
        Pair = "pair",
        /// Starts a bulk that has been previewed.
        Confirm = "confirm",
        Stop = "stop",
        /// Adds its reason to any item's history, and changes nothing.
        Note = "note",
        Approve = "approve",
        Decline = "decline",
        /// Marks, in the audit log, each item whose customer was erased. It is sent as `Request::Erase`.
        Erase = "erase",
    }
}

impl Verb {
    pub fn needs_reason(self) -> bool {
        !matches!(
            self,
            Self::Run
                | Self::Stop
                | Self::Pause
                | Self::Resume
                | Self::Snooze
                | Self::Acknowledge
                | Self::Approve
        )
    }
}

/// A command as it stands for one item. The window shows these and holds no state rules of its own.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, TS)]
pub struct Action {
    pub verb: Verb,
    /// The button's text.
    pub label: String,
    pub allowed: bool,
    /// If allowed, exactly what will happen. If not, why not.
    pub explanation: String,
    pub recommended: bool,
    /// It cannot be taken back, or it moves money, so the command line asks first too.
    pub dangerous: bool,
    pub needs_reason: bool,
    /// The most that it gives back to customers.
    pub refunds: Vec<Money>,
}

impl Action {
    pub fn allowed(verb: Verb, label: impl Into<String>, effect: impl Into<String>) -> Self {
        Self {
            verb,
            label: label.into(),
            allowed: true,
            explanation: effect.into(),
            recommended: false,
            dangerous: matches!(verb, Verb::Fail | Verb::Compensate | Verb::Forget),
            needs_reason: verb.needs_reason(),
            refunds: Vec::new(),
        }
    }

    pub fn off(verb: Verb, label: impl Into<String>, why: impl Into<String>) -> Self {
        Self { allowed: false, ..Self::allowed(verb, label, why) }
    }

    pub fn recommended(self) -> Self {
        Self { recommended: self.allowed, ..self }
    }

    pub fn refunding(self, refunds: Vec<Money>) -> Self {
        Self { refunds, ..self }
    }

    pub fn dangerous(self) -> Self {
        Self { dangerous: true, ..self }
    }
}

/// A recorded command, as the item's module sees it.
#[derive(Debug)]
pub struct Instruction<'a> {
    /// Keep it beside a recorded intent, to append the real outcome later.
    pub command_id: i64,
    pub verb: Verb,
    pub actor: &'a str,
    pub reason: &'a str,
}
