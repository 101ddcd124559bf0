//! What an order's payments mean for it.

use std::time::Duration;

use super::Move;
use crate::config::Stage;
use crate::item::{Outcome, Tone, Verb};
use crate::money::Money;
use crate::orders::order::{Coverage, MoneyState, Order, OrderState, Wait};
use crate::payments::{ChargeStatus, Payment};
use crate::retry::Pace;
use crate::time::Timestamp;

const AFTER_FAILED_CHECK: Pace =
    Pace::Backoff { base: Duration::from_secs(5), max: Duration::from_secs(900) };
const LONGEST_BETWEEN_CHECKS: Duration = Duration::from_secs(86_400);

/// The provider's answer to one round of asking.
#[derive(Debug, Clone)]
pub struct Check {
    pub round: i64,
    /// The order's, when it was asked about. The shop may have changed it since.
    pub payment_id: Option<String>,
    pub result: Result<Coverage, String>,
    /// Why its unpaid attempts could not be ended, if they were to be.
    pub left_open: Option<String>,
}

/// An order's payments, summed up.
#[derive(Debug, Default)]
pub struct Funds {
    covers: bool,
    state: MoneyState,
    /// Why there is money, and yet the order is not paid.
    pub(super) hindrance: Option<String>,
    /// Something at the provider will end by itself.
    pub(super) pending: bool,
    pub(super) going_back: bool,
    /// Of the last charge that stays.
    pub(super) paid_at: Option<Timestamp>,
    refundable: Vec<Money>,
    failed_refund: Option<String>,
    disputed: bool,
    declined: bool,
}

impl Funds {
    pub fn of(order: &Order, payments: &[&Payment]) -> Self {
        let any = |test: &dyn Fn(&Payment) -> bool| payments.iter().any(|payment| test(payment));
        let has = |status| any(&|payment| payment.charge.status == status);
        let undisputed = || payments.iter().filter(|payment| !payment.charge.disputed);
        let in_words = |amounts: Vec<(i64, &str)>| {
            Some(Money::in_words(&Money::totals(amounts))).filter(|text| !text.is_empty())
        };
        let staying = || undisputed().filter(|payment| payment.charge.kept() > 0 && !payment.is_going_back());
        let paid: i64 = staying()
            .filter(|each| each.charge.currency == order.currency)
            .map(|each| each.charge.captured)
            .sum();
        let disputed = any(&|payment| payment.charge.disputed && payment.charge.kept() > 0);
        let going_back = any(&Payment::is_going_back);
        let hindrance =
            match in_words(staying().map(|each| (each.charge.captured, &*each.charge.currency)).collect()) {
                _ if has(ChargeStatus::Processing) => Some("Its payment is still being processed.".into()),
                _ if has(ChargeStatus::Held) => {
                    Some("Its payment is authorised, and has not been captured.".into())
                }
                _ if disputed => Some("Its payment is disputed.".into()),
                Some(paid) => Some(format!("{paid} has been paid, and the order is for {}.", order.money())),
                None => going_back.then(|| "Its payment is being refunded.".into()),
            };
        let outstanding =
            Money::totals(undisputed().map(|each| (each.charge.outstanding(), &*each.charge.currency)));
        Self {
            covers: paid >= order.amount,
            state: MoneyState {
                outstanding: (!outstanding.is_empty()).then(|| Money::in_words(&outstanding)),
                amounts: outstanding.into_iter().map(|money| (money.amount, money.currency)).collect(),
                processing: has(ChargeStatus::Processing),
                ever_captured: has(ChargeStatus::Captured),
            },
            hindrance,
            pending: has(ChargeStatus::Processing) || has(ChargeStatus::Held),
            going_back,
            paid_at: staying().map(|each| each.charge.created).max(),
            refundable: Money::totals(
                payments
                    .iter()
                    .filter(|each| each.is_refundable())
                    .map(|each| (each.charge.outstanding(), &*each.charge.currency)),
            ),
            failed_refund: undisputed().find_map(|payment| Some(payment.failed_refund()?.cause.to_owned())),
            disputed,
            declined: has(ChargeStatus::Declined),
        }
    }

    pub fn covers(&self) -> bool {
        self.covers
    }

    pub(super) fn why_unpaid(&self) -> &'static str {
        match (self.state.ever_captured, self.declined) {
            (true, _) => "Its payment was refunded.",
            (_, true) => "The customer's payment was declined, and they did not try again.",
            _ => "The customer never paid.",
        }
    }
}

impl Move<'_> {
    pub(super) fn weigh(&mut self, funds: &Funds, check: Option<&Check>) {
        let (round, state_before) = (self.order.progress.check.round, self.order.state);
        let payment_id = self.order.payment_id.clone();
        let unasked = Check { round, payment_id, result: Ok(Coverage::NoProvider), left_open: None };
        // A mirrored order's own check waits for a provider to be configured.
        let can_wait = self.stage_in_shop().is_some() && self.order.progress.check.command_id.is_none();
        let unasked =
            (!self.plan.has_provider && self.order.check_at.is_some() && !can_wait).then_some(&unasked);
        let check = check
            .or(unasked)
            .filter(|check| check.round == round && check.payment_id == self.order.payment_id);
        self.order.progress.money = funds.state.clone();
        let command_id = check.and_then(|check| self.take_in(check, funds));
        let in_shop = self.stage_in_shop();
        match (in_shop, self.order.progress.waits_for) {
            (Some(stage), _) => self.weigh_mirrored(stage, funds, check),
            (_, Wait::Payment) => self.weigh_payment(funds, check),
            (_, Wait::Refund) => self.weigh_refund(funds, check),
            _ => {}
        }
        if let Some((command_id, check)) = command_id.zip(check) {
            let shop_lags =
                in_shop == Some(Stage::Open) && funds.covers && self.order.amount > 0 && check.result.is_ok();
            let outcome = match self.order.progress.check.closing.take() {
                Some(why) => self.close_if_unpaid(why, check, command_id),
                None if shop_lags && self.plan.attachment.takes(Verb::Reconcile) => {
                    self.tell_shop(Verb::Reconcile, command_id)
                }
                None if shop_lags => Outcome::done(format!(
                    "Stripe has {} for it. Mark it as paid in {}.",
                    self.order.money(),
                    self.order.source
                )),
                None => self.reconciled(check, state_before),
            };
            self.effects.outcomes.push((command_id, outcome));
        }
    }

    /// Schedules the next check, if one is needed. Returns the command that waited for this one.
    fn take_in(&mut self, check: &Check, funds: &Funds) -> Option<i64> {
        let (state, own) = (self.order.state, &mut self.order.progress.check);
        own.repeats += 1;
        let in_doubt = state.is_undoing() || state == OrderState::Stuck;
        let wait = match check.result {
            Err(_) => (in_doubt || state.is_fulfilled()).then(|| AFTER_FAILED_CHECK.delay(own.repeats)),
            Ok(coverage) => {
                own.coverage = Some(coverage);
                let doubled = self.plan.stuck_after.saturating_mul(1 << own.repeats.clamp(1, 20));
                let pending = funds.pending || coverage == Coverage::LookAlike;
                (in_doubt && pending && self.plan.has_provider).then_some(doubled.min(LONGEST_BETWEEN_CHECKS))
            }
        };
        self.order.check_at = wait.map(|wait| self.now + wait);
        own.command_id.take()
    }

    fn weigh_payment(&mut self, funds: &Funds, check: Option<&Check>) {
        if funds.covers {
            if self.order.progress.check.command_id.is_none() {
                self.order.check_at = None;
            }
            return self.finish_step(format!("Paid: Stripe has {}.", self.order.money()));
        }
        let answered = check.is_some_and(|check| check.result.is_ok());
        if self.order.state == OrderState::Open && !(answered && self.is_overdue()) {
            self.order.progress.why.clone_from(&funds.hindrance);
            return;
        }
        let (state, why) =
            match (&funds.hindrance, self.order.progress.check.coverage, check.map(|check| &check.result)) {
                (Some(hindrance), ..) => (OrderState::Stuck, hindrance.clone()),
                (_, Some(Coverage::Complete), _) => (OrderState::Abandoned, funds.why_unpaid().into()),
                (_, Some(coverage), _) if coverage.doubt().is_some() => {
                    (OrderState::Stuck, coverage.doubt().unwrap_or_default().into())
                }
                (_, Some(_), _) => (
                    OrderState::Stuck,
                    "It waits for a payment, and the config has no [stripe] section to ask.".into(),
                ),
                (_, None, Some(Err(cause))) => {
                    (OrderState::Stuck, format!("Stripe could not be asked about its payment: {cause}."))
                }
                (_, None, _) => return,
            };
        self.turn(state, why);
    }

    fn weigh_refund(&mut self, funds: &Funds, check: Option<&Check>) {
        if let Some(cause) = check.and_then(|check| check.left_open.as_ref()) {
            self.note(Tone::Warn, format!("Its unpaid attempts at Stripe were left open: {cause}."));
        }
        let undoing = self.order.progress.undoing.clone();
        let money = funds.state.outstanding.as_deref().unwrap_or("the money");
        let refundable = !funds.refundable.is_empty();
        if self.order.progress.check.coverage.is_none() {
            if let Some(Err(cause)) = check.map(|check| &check.result) {
                self.turn(
                    OrderState::Compensating,
                    format!("Stripe could not be asked about its payments: {cause}."),
                );
            }
        } else if refundable && !undoing.may_refund {
            self.stick(format!("{} Refunding {money} needs a person.", undoing.because));
        } else if let Some(cause) = funds.failed_refund.as_ref().filter(|_| undoing.refunds_asked) {
            self.stick(format!("Its refund failed: {cause}."));
        } else if refundable && !self.order.progress.undoing.spend(&funds.refundable) {
            let undoing = &mut self.order.progress.undoing;
            undoing.may_refund = false;
            undoing.because += " Stripe has more for it than was confirmed.";
            let why = format!("{} Refunding {money} needs a person.", undoing.because);
            self.stick(why);
        } else if refundable {
            self.order.progress.undoing.refunds_asked = true;
            self.effects.refunds.push(self.order.id.clone());
            self.turn(OrderState::Compensating, format!("Refunding {money}."));
        } else if funds.state.processing {
            self.turn(
                OrderState::Compensating,
                "A payment is still being processed. It is refunded if it succeeds.",
            );
        } else if funds.going_back {
            self.order.state = OrderState::Compensating;
        } else if let Some(doubt) = self.order.doubt() {
            self.stick(format!("{doubt} If Stripe's dashboard shows nothing to refund, finish this undo."));
        } else {
            self.order.progress.undoing.skipped_dispute = funds.disputed;
            let note = match (funds.disputed, funds.state.ever_captured) {
                (true, _) => "A disputed charge was left for the dispute to settle.",
                (false, true) => "Its money has been refunded.",
                (false, false) if !self.plan.has_provider => {
                    "No payment provider is watched, so nothing was refunded."
                }
                (false, false) => "There was no money to refund.",
            };
            self.finish_undo(note.into());
        }
    }

    fn close_if_unpaid(&mut self, why: String, check: &Check, command_id: i64) -> Outcome {
        if let Err(cause) = &check.result {
            return Outcome::refused(format!(
                "It is not known whether money is held, since Stripe could not be asked: {cause}."
            ));
        }
        if let Some(doubt) = self.order.doubt() {
            return Outcome::refused(format!(
                "{doubt} If Stripe's dashboard shows that it is unpaid, compensate it and finish that undo."
            ));
        }
        if let Some(objection) = self.order.why_not_fail() {
            return Outcome::refused(objection);
        }
        if self.order.progress.mirror.is_some() {
            return self.tell_shop(Verb::Fail, command_id);
        }
        self.close(why);
        Outcome::done(match &check.left_open {
            None => "The order is closed. Stripe holds no money for it.".into(),
            Some(cause) => format!(
                "The order is closed. Its unpaid attempts at Stripe could not be ended ({cause}), so a late payment \
                 is possible. It would show as a finding."
            ),
        })
    }

    fn reconciled(&self, check: &Check, state_before: OrderState) -> Outcome {
        let (state, money) = (self.order.state.as_str().replace('_', " "), &self.order.progress.money);
        let tense = if self.order.state == state_before { "is" } else { "is now" };
        match (&check.result, &money.outstanding) {
            (Err(cause), _) => Outcome::failed(format!("Stripe could not be asked: {cause}.")),
            (Ok(Coverage::NoProvider), _) => {
                Outcome::failed("The config has no [stripe] section, so there is nobody to ask.")
            }
            (_, Some(money)) => {
                Outcome::done(format!("Stripe has {money} for it. The order {tense} {state}."))
            }
            (_, None) => {
                let found = self.order.doubt().unwrap_or("Stripe has no money for it.");
                Outcome::done(format!("{found} The order {tense} {state}."))
            }
        }
    }
}
