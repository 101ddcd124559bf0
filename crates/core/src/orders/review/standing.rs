//! Which charge of a set stays and which are extra. It depends on nothing but the charges and the shop's
//! own record, so every installation comes to the same answer, in whatever order it learnt the facts.

use std::collections::BTreeMap;

use super::cluster::Cluster;
use crate::orders::order::Order;
use crate::payments::refund::Stage;
use crate::payments::{Basis, ChargeStatus, Payment, Role, Standing, Twin};

const MOST_RELATED: usize = 10;

pub fn judge(cluster: &Cluster) -> BTreeMap<String, Standing> {
    let unmatched = Standing { role: Role::Unmatched, ..Standing::default() };
    let mut in_orders: BTreeMap<_, _> =
        cluster.payments.keys().map(|id| (id.clone(), unmatched.clone())).collect();
    for (order, payments) in cluster.by_order() {
        in_orders.extend(within_order(order, payments));
    }
    let across = |payment: &Payment| (payment.id().to_owned(), across_orders(cluster, &in_orders, payment));
    cluster.payments.values().map(across).collect()
}

/// The charges that pay for an order: the one that the shop recorded, then the earliest, until it is covered.
pub fn keepers<'a>(order: &Order, payments: &[&'a Payment]) -> Vec<&'a Payment> {
    let can_pay = |payment: &&Payment| payment.charge.kept() > 0 && payment.charge.currency == order.currency;
    let mut ranked: Vec<_> = payments.iter().copied().filter(can_pay).collect();
    ranked.sort_by_key(|payment| {
        (!is_recorded(order, payment), payment.charge.renewal, payment.charge.created, payment.id())
    });
    let mut covered = 0;
    ranked.retain(|payment| {
        let is_needed = covered < order.amount;
        covered += payment.charge.captured;
        is_needed
    });
    ranked
}

fn is_recorded(order: &Order, payment: &Payment) -> bool {
    payment.charge.references().any(|id| order.payment_id.as_ref() == Some(id))
}

fn within_order(order: &Order, payments: Vec<&Payment>) -> Vec<(String, Standing)> {
    let keepers = keepers(order, &payments);
    let is_keeper = |payment: &Payment| keepers.iter().any(|keeper| keeper.id() == payment.id());
    let is_covered = !keepers.is_empty()
        && keepers.iter().map(|keeper| keeper.charge.captured).sum::<i64>() >= order.amount;
    // A charge of some other amount is more likely a tip or a surcharge, which the amount rule reports.
    let repeated = |payment: &Payment| {
        let charge = &payment.charge;
        // The shop means to capture a hold that it has recorded.
        let awaits_capture = charge.status == ChargeStatus::Held && is_recorded(order, payment);
        if !is_covered
            || is_keeper(payment)
            || !charge.went_through()
            || charge.renewal
            || awaits_capture
            || charge.currency != order.currency
        {
            return None;
        }
        keepers
            .iter()
            .find(|keeper| keeper.charge.taken() == charge.taken())
            .or(keepers.first().filter(|_| charge.taken() == order.amount))
    };
    let ids =
        |some: &[&Payment]| some.iter().take(MOST_RELATED).map(|payment| payment.id().to_owned()).collect();
    let extras: Vec<_> = payments.iter().copied().filter(|payment| repeated(payment).is_some()).collect();
    let standing = |payment: &Payment| {
        let plain = Standing { order_id: Some(order.id.clone()), role: Role::Pays, ..Standing::default() };
        match repeated(payment) {
            _ if order.state.is_called_off() => Standing { role: Role::Owed, ..plain },
            Some(twin) => Standing {
                role: Role::Extra,
                twin: Some(Twin { id: twin.id().to_owned(), basis: Basis::SameOrder }),
                related: keepers.iter().map(|keeper| keeper.id().to_owned()).collect(),
                obstacle: keepers.iter().find_map(|keeper| unfit_to_stay(keeper)),
                ..plain
            },
            None if is_keeper(payment) && !extras.is_empty() => {
                Standing { role: Role::Keeper, related: ids(&extras), ..plain }
            }
            None => plain,
        }
    };
    payments.iter().map(|payment| (payment.id().to_owned(), standing(payment))).collect()
}

/// Charges that share no order. Each looks only for one that ranks before it, so the first of any chain stays.
fn across_orders(cluster: &Cluster, in_orders: &BTreeMap<String, Standing>, payment: &Payment) -> Standing {
    let mut own = in_orders[payment.id()].clone();
    let standing_of = |other: &Payment| in_orders.get(other.id()).unwrap_or(&other.standing).clone();
    let is_settled =
        |standing: &Standing| standing.twin.as_ref().is_some_and(|twin| twin.basis == Basis::SameOrder);
    if is_settled(&own) || !payment.charge.went_through() {
        return own;
    }
    let rank = |each: &Payment| {
        let charge = &each.charge;
        (
            charge.outstanding() == 0,
            standing_of(each).order_id.is_none(),
            charge.status != ChargeStatus::Captured,
            charge.created,
            charge.id.clone(),
        )
    };
    let mut near: Vec<(&Payment, Basis)> = (cluster.neighbours.get(payment.id()).into_iter().flatten())
        .filter_map(|(id, basis)| Some((cluster.payment(id)?, *basis)))
        .filter(|(other, basis)| {
            let standing = standing_of(other);
            let is_renewal = *basis == Basis::LookAlike && (payment.charge.renewal || other.charge.renewal);
            let shares_order = own.order_id.is_some() && standing.order_id == own.order_id;
            other.charge.went_through()
                && !is_renewal
                && !shares_order
                && standing.role != Role::Owed
                && !is_settled(&standing)
        })
        .collect();
    near.sort_by_cached_key(|(other, _)| rank(other));
    let Some(&(first, basis)) = near.first() else { return own };
    own.related.extend(near.iter().take(MOST_RELATED).map(|(other, _)| other.id().to_owned()));
    let repeats_first =
        first.charge.outstanding() > 0 && (own.role == Role::Owed || rank(first) < rank(payment));
    if repeats_first {
        own.twin = Some(Twin { id: first.id().to_owned(), basis });
    }
    match own.role {
        Role::Owed => {}
        Role::Unmatched if repeats_first => {
            let is_smaller = first.charge.outstanding() < payment.charge.outstanding();
            let why_smaller =
                || format!("The other charge, {}, is smaller, so it may not cover the purchase.", first.id());
            let only_held = first.charge.status == ChargeStatus::Held && payment.charge.kept() > 0;
            let why_held = || {
                format!("The other charge, {}, is only a hold, so this is the only money taken.", first.id())
            };
            own.obstacle = unfit_to_stay(first).or(is_smaller.then(why_smaller)).or(only_held.then(why_held));
            own.role = Role::Extra;
        }
        // Also the later of two paid orders: refunding its charge alone would leave it unpaid.
        _ => own.role = Role::Keeper,
    }
    own
}

fn unfit_to_stay(keeper: &Payment) -> Option<String> {
    let trouble = if keeper.charge.disputed {
        "is disputed"
    } else if keeper.charge.refunded > 0 {
        "has been partly refunded"
    } else if keeper.active_refund().is_some_and(|refund| refund.stage != Stage::Waiting) {
        "is being refunded"
    } else {
        return None;
    };
    Some(format!(
        "The other charge, {}, {trouble}. Refunding this one could leave the purchase unpaid.",
        keeper.id()
    ))
}
