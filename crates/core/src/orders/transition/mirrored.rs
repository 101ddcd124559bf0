//! How a mirrored order moves. Only the shop makes it paid or failed: a payment makes it stuck, for as
//! long as the shop has not recorded it.

use std::time::Duration;

use super::{Check, Funds, Move};
use crate::config::Stage;
use crate::item::{Instruction, Outcome, Verb};
use crate::mirror::{self, Mirror};
use crate::orders::order::{Coverage, OrderState, Wait};
use crate::time::Timestamp;

const AFTER_FAILED_CHECK: Duration = Duration::from_secs(60);

impl Move<'_> {
    /// `None` for a local order, and for one that is being undone, which goes the usual way.
    pub(super) fn stage_in_shop(&self) -> Option<Stage> {
        Some(self.order.progress.mirror.as_ref().filter(|_| !self.order.state.is_undoing())?.row.stage)
    }

    pub(super) fn reflect(&mut self, mirror: &Mirror) {
        let before = self.order.progress.mirror.replace(mirror.clone().into());
        if before.as_ref().is_none_or(|before| before.row.grounds() != mirror.row.grounds()) {
            (self.order.review_at, self.effects.wakes_reviewer) = (Some(self.now), true);
        }
        if self.order.state.is_undoing() {
            return;
        }
        let stage = mirror.row.stage;
        let is_new_stage = before.as_ref().is_none_or(|before| before.row.stage != stage);
        let is_new_payment =
            before.as_ref().is_some_and(|before| before.row.payment_id != mirror.row.payment_id);
        if (is_new_stage || is_new_payment) && self.order.progress.check.command_id.is_none() {
            (self.order.progress.check.coverage, self.order.check_at) = (None, None);
        }
        if !is_new_stage || stage == Stage::Failed && self.order.state == OrderState::Compensated {
            return;
        }
        self.end(match stage {
            Stage::Paid => OrderState::Paid,
            Stage::Failed => OrderState::Failed,
            _ => OrderState::Open,
        });
        let progress = &mut self.order.progress;
        (progress.waits_for, progress.counted_as_paid) = (Wait::Nothing, stage == Stage::Paid);
        (progress.moved_at, progress.why) = (before.map(|_| self.now), mirror.row.error.clone());
        self.note(self.order.state.tone(), format!("In {}, it is {}.", self.order.source, self.status()));
    }

    pub(super) fn weigh_mirrored(&mut self, stage: Stage, funds: &Funds, check: Option<&Check>) {
        let is_paid = funds.covers() && self.order.amount > 0;
        let overdue_at = self.order.moved_at() + self.plan.stuck_after;
        let own = &self.order.progress.check;
        if own.command_id.is_none() {
            if is_paid || stage == Stage::Failed {
                self.order.check_at = None;
            } else if own.coverage.is_none() && self.order.check_at.is_none() {
                let pause = if check.is_some() { AFTER_FAILED_CHECK } else { Duration::ZERO };
                self.ask_provider(overdue_at.max(self.now + pause));
            }
        }
        if stage != Stage::Open || self.order.state == OrderState::Compensated {
            return;
        }
        if is_paid {
            // A cart is seldom read, so the shop may have recorded its late payment long ago.
            if self.order.state == OrderState::Abandoned {
                self.order.progress.moved_at = Some(self.now);
            }
            let error = self.order.progress.mirror.as_ref().and_then(|mirror| mirror.row.error.as_ref());
            let why = format!(
                "Stripe has its payment, and {} still has it as {}{}.",
                self.order.source,
                self.status(),
                error.map(|error| format!(": {}", error.trim_end_matches('.'))).unwrap_or_default()
            );
            let since = self.order.moved_at().max(funds.paid_at.unwrap_or(self.now));
            return self.stick_at(since + self.plan.stuck_after, why);
        }
        match (&funds.hindrance, self.order.progress.check.coverage) {
            (Some(hindrance), _) if funds.pending || funds.going_back => {
                self.turn(OrderState::Open, hindrance)
            }
            (Some(hindrance), _) => self.stick_at(overdue_at, hindrance.clone()),
            (None, None) => self.await_payment(),
            (None, _) if self.now < overdue_at => {
                self.await_payment();
                self.order.review_at = Some(overdue_at);
                self.order.progress.check.coverage = None;
            }
            (None, Some(Coverage::Complete)) => self.turn(OrderState::Abandoned, funds.why_unpaid()),
            (None, Some(coverage)) => {
                let state = match coverage {
                    Coverage::LookAlike => OrderState::Stuck,
                    Coverage::BeforeSweep | Coverage::SearchOnly => OrderState::Abandoned,
                    _ => OrderState::Open,
                };
                self.turn(state, coverage.doubt().unwrap_or("There is no Stripe to ask about its payment."));
            }
        }
    }

    fn await_payment(&mut self) {
        let why = match self.plan.has_provider {
            true => "It waits for the customer to pay.",
            false => "Without a [stripe] section in the config, a lost payment looks like an abandoned cart.",
        };
        (self.order.state, self.order.progress.why) = (OrderState::Open, Some(why.into()));
    }

    fn stick_at(&mut self, time: Timestamp, why: String) {
        if self.now >= time {
            return self.turn(OrderState::Stuck, why);
        }
        (self.order.state, self.order.progress.why, self.order.review_at) =
            (OrderState::Open, Some(why), Some(time));
    }

    fn status(&self) -> String {
        let row = self.order.progress.mirror.as_ref().map(|mirror| &mirror.row);
        row.map(|row| row.status.clone().unwrap_or_else(|| row.stage.to_string())).unwrap_or_default()
    }

    /// Whether the command goes to the shop before anything else happens.
    pub(super) fn starts_in_shop(&self, instruction: &Instruction<'_>) -> bool {
        self.stage_in_shop()
            .is_some_and(|stage| instruction.verb != Verb::Compensate || stage != Stage::Failed)
    }

    /// Records the intent. An agent appends the real outcome.
    pub(super) fn tell_shop(&mut self, verb: Verb, command_id: i64) -> Outcome {
        if let Some(mirror) = &mut self.order.progress.mirror {
            if let Some(hindrance) = mirror.hindrance(&self.order.source) {
                return Outcome::failed(hindrance);
            }
            mirror.sending = Some(verb);
            self.effects.write_backs.push((self.order.source.clone(), (**mirror).clone(), verb, command_id));
        }
        mirror::accepted(&self.order.source)
    }
}
