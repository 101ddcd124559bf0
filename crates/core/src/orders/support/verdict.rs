//! What to conclude about a customer, what to do, and what to tell them. A reply never promises more
//! than has happened.

use std::cmp::Reverse;
use std::collections::HashSet;

use chrono::{DateTime, Utc};
use serde::Serialize;
use ts_rs::TS;

use super::{ChargePair, Customer, Lookup};
use crate::cause::count_of;
use crate::item::{Action, Kind, Tone, Verb};
use crate::orders::items::Viewer;
use crate::payments::{Basis, ChargeStatus, Payment, PaymentState, RefundStatus, Role};
use crate::store::text_enum;
use crate::time::Timestamp;

text_enum! {
    /// The most pressing first.
    pub enum VerdictKind {
        ChargedTwice = "charged_twice",
        /// Charged for an order that did not go ahead, or a refund has failed.
        RefundOwed = "refund_owed",
        TwoOrders = "two_orders",
        Disputed = "disputed",
        /// A refund has been asked for, and Stripe has not confirmed it.
        Refunding = "refunding",
        /// Charged once, and the other is a hold.
        Hold = "hold",
        AlreadyRefunded = "already_refunded",
        ChargedOnce = "charged_once",
        NotCharged = "not_charged",
        SeveralCustomers = "several_customers",
        NothingFound = "nothing_found",
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, TS)]
pub struct Verdict {
    pub kind: VerdictKind,
    pub tone: Tone,
    /// For support.
    pub headline: String,
    /// For the customer: plain text, to paste into the ticket.
    pub reply: String,
}

/// The one command that the verdict calls for. Send it with the ticket's reference as its reason.
#[derive(Debug, Clone, Serialize, TS)]
pub struct Remedy {
    pub kind: Kind,
    pub id: String,
    pub version: i64,
    pub action: Action,
}

const REFUND_TAKES: &str = "A refund usually shows within 5 to 10 business days. Your bank may show it as a credit, \
    or simply remove the charge from your statement.";
const HOLD_ENDS: &str =
    "No money was taken for it, and your bank will remove it by itself, usually within 7 days.";

pub fn day(time: Timestamp) -> String {
    DateTime::<Utc>::from(time).format("%-d %B %Y").to_string()
}

fn verdict(kind: VerdictKind, headline: String, reply: String) -> Verdict {
    let tone = match kind {
        VerdictKind::ChargedTwice | VerdictKind::RefundOwed => Tone::Bad,
        VerdictKind::TwoOrders | VerdictKind::Disputed => Tone::Warn,
        VerdictKind::Refunding => Tone::Busy,
        VerdictKind::Hold | VerdictKind::AlreadyRefunded | VerdictKind::ChargedOnce => Tone::Good,
        VerdictKind::NotCharged | VerdictKind::SeveralCustomers | VerdictKind::NothingFound => Tone::Quiet,
    };
    Verdict { kind, tone, headline, reply }
}

const ASK_FOR_MORE: &str = "Could you send us the date and amount of each charge, the last four digits of the card, \
    and the email address that you used?";

pub(super) fn nothing_found(searched: &str, stripe: &Lookup) -> Verdict {
    let headline = format!("Nothing found. {searched} {}", stripe.note.as_deref().unwrap_or_default());
    verdict(
        VerdictKind::NothingFound,
        headline.trim_end().into(),
        format!("We could not find a payment from those details. {ASK_FOR_MORE}"),
    )
}

pub(super) fn several_customers(count: usize, more: bool) -> Verdict {
    let headline = format!(
        "{}{} match. Pick one, or add a detail.",
        if more { "More than " } else { "" },
        count_of(count as i64, "customer")
    );
    verdict(
        VerdictKind::SeveralCustomers,
        headline,
        format!("We want to be sure that we have the right payment. {ASK_FOR_MORE}"),
    )
}

/// Whatever needs doing comes first. Otherwise it is about what was searched for, and the latest of that.
pub(super) fn of(
    customer: &Customer,
    viewer: &Viewer,
    hits: &HashSet<&str>,
) -> (Verdict, Option<Remedy>, Option<ChargePair>) {
    let twin_of = |payment: &Payment| customer.payments.get(&payment.standing.twin.as_ref()?.id);
    let repeated: HashSet<_> = customer.payments.values().filter_map(twin_of).map(Payment::id).collect();
    let is_hit = |each: &Payment| {
        hits.contains(each.id()) || each.standing.order_id.as_deref().is_some_and(|id| hits.contains(id))
    };
    let charges = customer.payments.values().filter(|payment| payment.charge.kept() > 0).count();
    let subjects = customer
        .payments
        .values()
        .filter(|payment| twin_of(payment).is_some() || !repeated.contains(payment.id()));
    let judged =
        subjects.map(|payment| (payment, twin_of(payment), conclude(payment, twin_of(payment), charges)));
    let chosen = judged.min_by_key(|(payment, twin, verdict)| {
        let missed = !is_hit(payment) && !twin.is_some_and(is_hit);
        (
            verdict.kind.min(VerdictKind::Hold),
            missed,
            verdict.kind == VerdictKind::NotCharged,
            Reverse(payment.charge.created),
        )
    });
    let Some((payment, twin, verdict)) = chosen else {
        let reply = "We found your order, but no payment for it, so we have not charged you.";
        return (
            self::verdict(
                VerdictKind::NotCharged,
                "Not charged: the order has no payment.".into(),
                reply.into(),
            ),
            None,
            None,
        );
    };
    let item = payment.item(&viewer.ledger);
    let remedy = match verdict.kind {
        VerdictKind::TwoOrders => {
            payment.standing.order_id.as_ref().and_then(|id| customer.orders.get(id)).and_then(|order| {
                let action = viewer.item(order).action(Verb::Compensate)?.clone();
                Some(Remedy { kind: Kind::Order, id: order.id.clone(), version: order.version, action })
            })
        }
        VerdictKind::ChargedTwice | VerdictKind::RefundOwed | VerdictKind::Hold => {
            let verb = if payment.failed_refund().is_some() { Verb::Retry } else { Verb::Compensate };
            let is_surplus = verb == Verb::Retry || matches!(payment.standing.role, Role::Extra | Role::Owed);
            let action =
                item.action(verb).filter(|_| is_surplus && payment.charge.outstanding() > 0).cloned();
            action.map(|action| Remedy {
                kind: Kind::Payment,
                id: item.id.clone(),
                version: item.version,
                action,
            })
        }
        _ => None,
    };
    (verdict, remedy, twin.map(|twin| ChargePair { stays: twin.item(&viewer.ledger), extra: item }))
}

/// `charges` is how many of the customer's charges hold money.
fn conclude(payment: &Payment, twin: Option<&Payment>, charges: usize) -> Verdict {
    use VerdictKind as Is;
    let charge = &payment.charge;
    let twin = twin.filter(|twin| twin.charge.kept() > 0);
    let (money, left, date) =
        (charge.money(charge.taken()), charge.money(charge.outstanding()), day(charge.created));
    let card = charge.last4.as_ref().map(|last4| format!(" on your card ending {last4}")).unwrap_or_default();
    let it = if twin.is_some() {
        format!("the extra charge of {money}")
    } else {
        format!("your payment of {money}")
    };
    let order = payment.standing.order_id.as_deref().unwrap_or_default();
    let is_hold = matches!(charge.status, ChargeStatus::Held | ChargeStatus::Released);
    let (kind, headline, reply) = match (payment.state(), twin) {
        (PaymentState::Refunded, _) => {
            let done = charge.refunds.iter().filter(|refund| refund.status == RefundStatus::Succeeded);
            let when = done
                .map(|refund| refund.created)
                .max()
                .map(|at| format!(" on {}", day(at)))
                .unwrap_or_default();
            (
                Is::AlreadyRefunded,
                format!("Already refunded: {money}{when}."),
                format!("We refunded {it}{card}{when}. {REFUND_TAKES}"),
            )
        }
        // The shop will capture a hold that has an order of its own.
        (_, Some(twin))
            if is_hold && (payment.standing.role != Role::Keeper || charge.outstanding() == 0) =>
        {
            (
                Is::Hold,
                format!(
                    "Charged once. The other {money} is a hold{}.",
                    if charge.outstanding() == 0 { ", already released" } else { "" }
                ),
                format!(
                    "You were charged only once, {} on {}. The other {money}{card} is a temporary hold. {HOLD_ENDS}",
                    twin.charge.money(twin.charge.captured),
                    day(twin.charge.created)
                ),
            )
        }
        (PaymentState::Refunding, _) if !is_hold => (
            Is::Refunding,
            format!("A refund of {money} is under way. Stripe has not confirmed it yet."),
            format!("We have asked our payment provider to refund {it}{card}. {REFUND_TAKES}"),
        ),
        _ if charge.disputed || twin.is_some_and(|twin| twin.charge.disputed) => (
            Is::Disputed,
            "Disputed. Do not refund: the customer's bank has taken the money back while it decides.".into(),
            format!(
                "Your bank has opened a dispute about a charge of {money}{card}. While it is open we cannot send a \
                 refund, since your bank now handles the money. It will tell you the outcome."
            ),
        ),
        (_, Some(twin)) if payment.standing.role == Role::Keeper => {
            let earlier = twin.standing.order_id.as_deref().unwrap_or_default();
            (
                Is::TwoOrders,
                format!("Two paid orders, {earlier} and {order}. To cancel one, compensate it."),
                format!(
                    "We have two separate orders from you, {earlier} and {order}, and each was charged once. If you meant \
                     to order only once, tell us, and we will cancel {order} and refund its {left}."
                ),
            )
        }
        (_, Some(twin)) => match &payment.standing.obstacle {
            Some(obstacle) => (
                Is::ChargedTwice,
                format!("Charged twice, but it needs a closer look. {obstacle}"),
                format!(
                    "We can see two charges{card}, and we are sorry. We are checking what we owe you, and will write again."
                ),
            ),
            None => (
                Is::ChargedTwice,
                format!("Charged twice: {left} too much on {date}.{}", caveat(payment, twin)),
                format!(
                    "You were charged twice{card} on {date}, and we are sorry. We will refund the extra {left}. {REFUND_TAKES}"
                ),
            ),
        },
        (PaymentState::RefundFailed, _) if !is_hold => (
            Is::RefundOwed,
            "A refund has failed, so the customer has not had their money.".into(),
            format!(
                "Our refund of {it}{card} did not go through, and we are sorry. We will send it again. {REFUND_TAKES}"
            ),
        ),
        (PaymentState::Captured, _) if payment.standing.role == Role::Owed => (
            Is::RefundOwed,
            format!("Charged {left} for order {order}, which did not go ahead."),
            format!(
                "We charged {left}{card} for an order that did not go through, and we are sorry. We will refund it. {REFUND_TAKES}"
            ),
        ),
        (PaymentState::Captured, _) => {
            let others = if charges > 1 {
                format!(
                    " The customer has {}, and none looks like a repeat.",
                    count_of(charges as i64 - 1, "other charge")
                )
            } else {
                String::new()
            };
            let back = if charge.refunded > 0 {
                format!(" We have refunded {} of it.", charge.money(charge.refunded))
            } else {
                String::new()
            };
            (
                Is::ChargedOnce,
                format!("Charged once: {money} on {date}.{others}"),
                format!(
                    "We charged {money}{card} on {date}, and can find no duplicate of that charge.{back} If your statement \
                     shows it twice, one line is probably a pending entry, which your bank will remove within a few days."
                ),
            )
        }
        (PaymentState::Processing, _) => (
            Is::NotCharged,
            format!("Not charged yet: {money} is still being processed."),
            format!(
                "Your payment of {money} from {date} is still being processed by your bank, and has not reached us yet."
            ),
        ),
        (PaymentState::Declined, _) => (
            Is::NotCharged,
            format!("Not charged: {money} was declined on {date}."),
            format!(
                "The payment of {money}{card} on {date} was declined, so we have not charged you. If it shows as pending, your bank will remove it."
            ),
        ),
        _ => (
            Is::NotCharged,
            format!("Not charged: {money} is only a hold."),
            format!(
                "The {money}{card} from {date} is a temporary hold, and we have taken no money for it so far."
            ),
        ),
    };
    verdict(kind, headline, reply)
}

/// What support should know before it refunds an extra charge.
fn caveat(payment: &Payment, twin: &Payment) -> String {
    let is_guess = payment.standing.twin.as_ref().is_some_and(|twin| twin.basis == Basis::LookAlike);
    match (&twin.charge.order_ref, &payment.charge.order_ref) {
        _ if payment.failed_refund().is_some() => " A refund has failed.".into(),
        (Some(one), Some(other)) if is_guess && one != other => {
            format!(
                " The charges name different orders, {one} and {other}: make sure that only one is delivered."
            )
        }
        _ if is_guess => {
            " No order ties the two together: make sure that the customer meant to pay once.".into()
        }
        _ => String::new(),
    }
}
