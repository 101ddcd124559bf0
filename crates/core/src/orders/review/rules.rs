//! What is wrong in a cluster whose payments have their standing, each thing as a plain sentence.

use std::collections::BTreeMap;
use std::time::Duration;

use super::cluster::Cluster;
use super::standing;
use crate::money::Money;
use crate::orders::findings::{FindingKind, Found};
use crate::orders::order::{Order, OrderState};
use crate::payments::ledger::Ledger;
use crate::payments::{Basis, Payment, Role};
use crate::time::{Timestamp, in_words};

/// `next_reviews` gets the time at which a payment that may yet find its order is looked at again.
pub fn findings(
    cluster: &Cluster,
    ledger: &Ledger,
    grace: Duration,
    now: Timestamp,
    next_reviews: &mut BTreeMap<String, Option<Timestamp>>,
) -> Vec<Found> {
    let mut found = Vec::new();
    for payment in cluster.payments.values() {
        let (charge, standing) = (&payment.charge, &payment.standing);
        found.extend(refund_failed(payment));
        let twin = standing.twin.as_ref().and_then(|twin| Some((cluster.payment(&twin.id)?, twin.basis)));
        match (standing.role, twin) {
            _ if charge.kept() == 0 => {}
            _ if cluster.elsewhere.contains(payment.id())
                && twin.is_none_or(|(_, basis)| basis == Basis::LookAlike) => {}
            (Role::Owed, _) => found
                .extend(standing.order_id.as_ref().and_then(|id| order_failed(payment, &cluster.orders[id]))),
            (_, Some((twin, basis))) => found.extend(repeat(payment, twin, basis)),
            _ if standing.order_id.is_some() || charge.renewal || ledger.matching_is_broken => {}
            // Support's searches bring in charges from before the sweep, and so from before the orders.
            _ if charge.created < ledger.reach() || Some(charge.created) < ledger.unmatched_before => {}
            _ if now < charge.created + grace => {
                _ = next_reviews.insert(charge.id.clone(), Some(charge.created + grace))
            }
            _ => found.push(no_order(payment)),
        }
    }
    for (order, payments) in cluster.by_order().filter(|(order, _)| !order.state.is_called_off()) {
        found.extend(unpaid(order).filter(|_| !ledger.matching_is_broken || order.payment_id.is_some()));
        found.extend(differences(order, &payments));
    }
    found
}

fn about(kind: FindingKind, payment: &Payment, sentence: String, advice: &str) -> Found {
    Found {
        key: format!("{kind}:{}", payment.id()),
        sentence,
        advice: advice.into(),
        payment_id: Some(payment.id().to_owned()),
        order_id: payment.standing.order_id.clone(),
        at_risk: payment.charge.kept(),
        currency: payment.charge.currency.clone(),
        being_fixed: payment.is_going_back(),
        ..Found::new(kind)
    }
}

const DISPUTED: &str = "Do not refund it: the customer has disputed it. Answer the dispute in Stripe.";

fn repeat(payment: &Payment, twin: &Payment, basis: Basis) -> Option<Found> {
    let (charge, standing) = (&payment.charge, &payment.standing);
    if twin.charge.kept() == 0 {
        return None;
    }
    let (payer, money) = (payment.payer(), charge.money(charge.captured));
    let gap = Duration::from_millis(charge.created.0.abs_diff(twin.charge.created.0));
    let apart = if gap.is_zero() { "in the same second".into() } else { format!("{} apart", in_words(gap)) };
    let (kind, sentence) = match (basis, &standing.order_id, &twin.standing.order_id) {
        (Basis::SameOrder, Some(order), _) => (
            FindingKind::ChargedTwice,
            format!("{payer} was charged {money} twice for order {order}, {apart}."),
        ),
        (Basis::LookAlike, Some(order), Some(same)) if order == same => (
            FindingKind::SuspectedDuplicate,
            format!(
                "{payer} was charged {money} twice for order {order}, {apart}. That is not the order's total."
            ),
        ),
        (_, Some(later), Some(earlier)) if later != earlier => (
            FindingKind::SuspectedDuplicate,
            format!("{payer} paid for two orders, {earlier} and {later} ({money}), {apart}."),
        ),
        (Basis::PairedByHand, ..) => (
            FindingKind::ChargedTwice,
            format!(
                "{payer} was charged a second time, {money}, for one purchase, as support has confirmed."
            ),
        ),
        (_, _, Some(order)) => (
            FindingKind::SuspectedDuplicate,
            format!(
                "{payer} was charged {money} twice, {apart}. One charge pays order {order}, and the other has no order."
            ),
        ),
        _ => (
            FindingKind::SuspectedDuplicate,
            format!("{payer} was charged {money} twice, {apart}. Neither charge matches an order."),
        ),
    };
    let advice = match (&standing.obstacle, standing.role, kind) {
        _ if charge.disputed => DISPUTED.into(),
        (Some(obstacle), ..) => format!("Do not refund it yet. {obstacle}"),
        (_, Role::Keeper, _) => {
            "If the customer meant to buy once, compensate the later order. If not, dismiss this.".into()
        }
        (_, _, FindingKind::ChargedTwice) => format!("Refund the extra {}.", charge.money(charge.kept())),
        _ => "If the customer meant to pay once, refund the extra charge. If not, dismiss this.".into(),
    };
    Some(Found { twin_id: Some(twin.id().to_owned()), ..about(kind, payment, sentence, &advice) })
}

/// An undo that is under way will deal with the money, or ask for a person itself.
fn order_failed(payment: &Payment, order: &Order) -> Option<Found> {
    let sentence = format!(
        "Stripe and the order disagree: {} was charged {} for order {}, which is {} here.",
        payment.payer(),
        payment.charge.money(payment.charge.kept()),
        order.id,
        order.state
    );
    let advice = if payment.charge.disputed {
        DISPUTED
    } else {
        "Refund it. If you deliver the order after all, dismiss this."
    };
    (!order.state.is_undoing()).then(|| about(FindingKind::OrderFailed, payment, sentence, advice))
}

fn no_order(payment: &Payment) -> Found {
    let charge = &payment.charge;
    let rest = match charge.order_ref.as_ref().or(charge.client_ref.as_ref()) {
        Some(order) => format!(" for order {order}, which does not exist here"),
        None => ", and the charge names no order".into(),
    };
    let sentence = format!("{} was charged {}{rest}.", payment.payer(), charge.money(charge.kept()));
    let advice = "Find out what they bought. Create the order, or refund the charge, or dismiss this if it needs no order.";
    about(FindingKind::NoOrder, payment, sentence, if charge.disputed { DISPUTED } else { advice })
}

fn refund_failed(payment: &Payment) -> Option<Found> {
    let failed = payment.failed_refund()?;
    let money = payment.charge.money(failed.amount);
    let sentence = format!("The refund of {money} to {} failed: {}.", payment.payer(), failed.cause);
    let advice = "The customer has not had their money. Mend the cause and try again, or pay them another way and dismiss this.";
    let found = about(
        FindingKind::RefundFailed,
        payment,
        sentence,
        if payment.charge.disputed { DISPUTED } else { advice },
    );
    Some(Found {
        key: format!("{}:{}", found.kind, failed.id),
        at_risk: failed.amount.min(found.at_risk),
        ..found
    })
}

fn unpaid(order: &Order) -> Option<Found> {
    let held = if order.progress.money.outstanding.is_some() { "has only a hold" } else { "has no payment" };
    order.lacks_its_payment().then(|| Found {
        key: format!("{}:{}", FindingKind::Unpaid, order.id),
        sentence: format!(
            "Order {} ({}) counts as paid here, but Stripe {held} for it.",
            order.id,
            order.money()
        ),
        advice: "Hold its delivery, and ask the customer to pay. If it was paid another way, dismiss this."
            .into(),
        order_id: Some(order.id.clone()),
        currency: order.currency.clone(),
        ..Found::new(FindingKind::Unpaid)
    })
}

fn differences(order: &Order, payments: &[&Payment]) -> Vec<Found> {
    const ADVICE: &str = "Check the price. Settle the difference in Stripe's dashboard, or compensate the order, or dismiss this.";
    let keepers = standing::keepers(order, payments);
    let counts = |payment: &&&Payment| {
        let is_later_renewal =
            payment.charge.renewal && !keepers.iter().any(|keeper| keeper.id() == payment.id());
        payment.charge.kept() > 0 && payment.standing.role != Role::Extra && !is_later_renewal
    };
    let (same, foreign): (Vec<&Payment>, Vec<_>) =
        payments.iter().filter(counts).partition(|each| each.charge.currency == order.currency);
    let differs = |payment: &Payment, paid: Money| {
        let sentence =
            format!("Order {} is for {}, but {} paid {paid}.", order.id, order.money(), payment.payer());
        about(FindingKind::AmountDiffers, payment, sentence, ADVICE)
    };
    let mut found: Vec<_> =
        foreign.iter().map(|each| differs(each, each.charge.money(each.charge.captured))).collect();
    if let Some(last) = same.iter().max_by_key(|payment| (payment.charge.created, payment.id())) {
        let captured: i64 = same.iter().map(|payment| payment.charge.captured).sum();
        let kept: i64 = same.iter().map(|payment| payment.charge.kept()).sum();
        // While the order is open, the rest of a split payment may still come.
        if kept > order.amount || captured < order.amount && order.state != OrderState::Open {
            let paid = if kept > order.amount { kept } else { captured };
            let at_risk = (kept - order.amount).clamp(0, last.charge.kept());
            found.push(Found { at_risk, ..differs(last, last.charge.money(paid)) });
        }
    }
    found
}
