use serde::{Deserialize, Serialize};

use crate::item::Tone;
use crate::mirror::Mirror;
use crate::money::Money;
use crate::payments::History;
use crate::store::text_enum;
use crate::time::Timestamp;

text_enum! {
    pub enum OrderState {
        Stuck = "stuck",
        /// Its undo cannot go on without a person.
        UndoStuck = "undo_stuck",
        Open = "open",
        Compensating = "compensating",
        /// Its flow has ended with the payment.
        Paid = "paid",
        /// Its flow has ended with another step.
        Completed = "completed",
        /// The customer never paid. A late payment still revives it.
        Abandoned = "abandoned",
        Failed = "failed",
        Compensated = "compensated",
    }
}

impl OrderState {
    pub fn tone(self) -> Tone {
        match self {
            Self::Stuck | Self::UndoStuck => Tone::Bad,
            Self::Open | Self::Compensating => Tone::Busy,
            Self::Paid | Self::Completed => Tone::Good,
            Self::Abandoned | Self::Failed | Self::Compensated => Tone::Quiet,
        }
    }

    pub fn is_under_way(self) -> bool {
        matches!(self, Self::Open | Self::Stuck | Self::Abandoned)
    }

    pub fn is_undoing(self) -> bool {
        matches!(self, Self::Compensating | Self::UndoStuck)
    }

    pub fn is_fulfilled(self) -> bool {
        matches!(self, Self::Paid | Self::Completed)
    }

    /// Whatever was paid for it is owed back.
    pub fn is_called_off(self) -> bool {
        !self.is_under_way() && !self.is_fulfilled()
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct Order {
    pub id: String,
    pub email: Option<String>,
    pub amount: i64,
    /// In lower case.
    pub currency: String,
    pub flow: String,
    /// The session, intent or charge that the shop itself recorded. Unstuck never writes it.
    pub payment_id: Option<String>,
    pub created_at: Timestamp,
    pub source: String,

    pub state: OrderState,
    pub version: i64,
    pub due_at: Option<Timestamp>,
    pub check_at: Option<Timestamp>,
    pub review_at: Option<Timestamp>,
    pub progress: Progress,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Wait {
    /// No transition has touched it yet.
    #[default]
    Start,
    Call,
    Payment,
    Command,
    Undo,
    Refund,
    Nothing,
}

/// It is written with every step, so whatever is at its default is left out.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Progress {
    pub waits_for: Wait,
    /// The step being done or undone.
    pub step: String,
    /// The finished steps that have not been undone, oldest first.
    pub done: Vec<String>,
    pub moved_at: Option<Timestamp>,
    #[serde(skip_serializing_if = "is_default")]
    pub why: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub failing: Option<Failing>,
    #[serde(skip_serializing_if = "is_default")]
    pub undoing: Undoing,
    #[serde(skip_serializing_if = "is_default")]
    pub check: CheckState,
    #[serde(skip_serializing_if = "is_default")]
    pub money: MoneyState,
    /// A retry or a compensation that waits for its real outcome.
    #[serde(skip_serializing_if = "is_default")]
    pub command_id: Option<i64>,
    /// Its payment step is behind it, so the provider should have the money.
    #[serde(skip_serializing_if = "is_default")]
    pub counted_as_paid: bool,
    /// What the shop's own table says of it, if it is from one.
    #[serde(skip_serializing_if = "is_default")]
    pub mirror: Option<Box<Mirror>>,
    pub history: History,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Failing {
    pub count: i64,
    pub since: Timestamp,
    /// `None` once it has been given up.
    pub next_attempt: Option<Timestamp>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Undoing {
    pub because: String,
    pub by_person: bool,
    /// A step that is undone although nobody knows whether it took effect.
    pub doubtful: Option<String>,
    /// A person, or the flow, has allowed money to go back.
    pub may_refund: bool,
    /// What is left of the money that a person confirmed, as amounts and currencies. A flow's own leave has no limit.
    #[serde(default)]
    pub allowance: Option<Vec<(i64, String)>>,
    pub refunds_asked: bool,
    pub skipped_dispute: bool,
}

impl Undoing {
    pub fn allow(&mut self, money: Vec<Money>) {
        self.allowance = Some(money.into_iter().map(|money| (money.amount, money.currency)).collect());
    }

    /// Takes these refunds out of the allowance. False, with nothing taken, if it does not cover them.
    pub fn spend(&mut self, refunds: &[Money]) -> bool {
        let Some(allowance) = &mut self.allowance else { return true };
        let is_covered = |money: &Money| {
            allowance.iter().any(|(left, currency)| *currency == money.currency && *left >= money.amount)
        };
        if !refunds.iter().all(is_covered) {
            return false;
        }
        for (left, currency) in allowance {
            *left -= refunds.iter().find(|money| money.currency == *currency).map_or(0, |money| money.amount);
        }
        true
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct CheckState {
    /// Rises with every request, so that an answer to an earlier one is not taken for it.
    pub round: i64,
    pub asked_at: Option<Timestamp>,
    pub repeats: i64,
    pub command_id: Option<i64>,
    /// A person wants it closed if no money turns up. Holds who, and why.
    pub closing: Option<String>,
    pub coverage: Option<Coverage>,
}

/// How much the provider's last answer proves.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Coverage {
    Complete,
    /// The order is older than the sweep, and could only be searched for.
    SearchOnly,
    /// A payment that names no order has this one's customer and amount.
    LookAlike,
    /// Few payments of its time match an order, and it has no id of its own to ask by.
    Unmatched,
    /// A mirrored order from before the sweep, which is worth no reads of its own.
    BeforeSweep,
    NoProvider,
}

impl Coverage {
    /// Why finding no payment does not show that there is none, and what would settle it.
    pub fn doubt(self) -> Option<&'static str> {
        match self {
            Self::Complete | Self::NoProvider => None,
            Self::SearchOnly => Some(
                "It is older than the sweep reaches, and Stripe's search, which can miss a payment, found none. \
                 If it has one, put its id in the order's payment_id.",
            ),
            Self::BeforeSweep => {
                Some("It is older than the sweep reaches, so Stripe has not been asked about it.")
            }
            Self::LookAlike => Some(
                "A payment that names no order has its customer and amount. If it is this order's, put its id in \
                 the order's payment_id.",
            ),
            Self::Unmatched => Some(
                "Few payments of its time match an order, so its own may be among the rest. Mend the matching, or \
                 put its payment's id in the order's payment_id.",
            ),
        }
    }
}

/// What its payments came to at the last review.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct MoneyState {
    /// Captured or held, and not disputed, in words.
    pub outstanding: Option<String>,
    /// The same, for each currency.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub amounts: Vec<(i64, String)>,
    pub processing: bool,
    pub ever_captured: bool,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

impl Order {
    pub fn money(&self) -> Money {
        Money::new(self.amount, &self.currency)
    }

    /// The id by which the shop, its customer and its payments know it.
    pub fn own_id(&self) -> &str {
        self.progress.mirror.as_ref().map_or(&self.id, |mirror| &mirror.row.id)
    }

    /// Its id is a bare number, which another shop's order or a user may have too.
    pub fn is_numbered(&self) -> bool {
        self.own_id().bytes().all(|byte| byte.is_ascii_digit())
    }

    pub fn moved_at(&self) -> Timestamp {
        self.progress.moved_at.unwrap_or(self.created_at)
    }

    /// Keeps the time before `start` from counting against its retry window and `stuck_after`.
    pub fn count_from(&mut self, start: Timestamp) {
        if self.moved_at() < start {
            self.progress.moved_at = Some(start);
        }
        if let Some(failing) = &mut self.progress.failing {
            failing.since = failing.since.max(start);
        }
    }

    /// Why it may have a payment, although the last check found none.
    pub fn doubt(&self) -> Option<&'static str> {
        let money = &self.progress.money;
        let found_none = !money.ever_captured && !money.processing && money.outstanding.is_none();
        self.progress.check.coverage?.doubt().filter(|_| found_none)
    }

    /// Whether its unpaid attempts at the provider are to be ended.
    pub fn wants_attempts_closed(&self) -> bool {
        let progress = &self.progress;
        progress.check.closing.is_some() || progress.waits_for == Wait::Refund && progress.undoing.may_refund
    }
}
