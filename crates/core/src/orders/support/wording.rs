//! The verdict on one charge, for support and for the customer. A reply never claims more than has happened.

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};

use super::verdict::{Verdict, VerdictKind, verdict};
use crate::cause::count_of;
use crate::orders::order::Order;
use crate::payments::{Basis, ChargeStatus, Payment, PaymentState, RefundStatus, Role};
use crate::time::Timestamp;

const REFUND_TAKES: &str = "A refund usually shows within 5 to 10 business days. Your bank may show it as a credit, \
    or simply remove the charge from your statement.";
const HOLD_ENDS: &str =
    "No money was taken for it, and your bank will remove it by itself, usually within 7 days.";

pub fn day(time: Timestamp) -> String {
    DateTime::<Utc>::from(time).format("%-d %B %Y").to_string()
}

/// `charges` is how many of the customer's charges hold money.
pub fn conclude(
    payment: &Payment,
    twin: Option<&Payment>,
    charges: usize,
    orders: &BTreeMap<String, Order>,
) -> Verdict {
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
    let order_of = |payment: &Payment| {
        payment.standing.order_id.as_ref().and_then(|id| orders.get(id)).map_or("", Order::own_id)
    };
    let order = order_of(payment);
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
            let earlier = order_of(twin);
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
        _ if is_guess && payment.standing.order_id.is_some() => {
            " Neither is for the order's total: make sure that the customer meant to pay once.".into()
        }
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
