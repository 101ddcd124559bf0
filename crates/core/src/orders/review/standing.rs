//! Which charge of a set stays and which are extra. It depends on nothing but the charges and the shop's
//! own record, so every installation comes to the same answer, in whatever order it learnt the facts.

use std::collections::BTreeMap;

use super::cluster::Cluster;
use crate::orders::order::Order;
use crate::payments::refund::Stage;
use crate::payments::{Basis, Charge, ChargeStatus, Payment, Role, Standing, Twin};

const MOST_RELATED: usize = 10;

pub fn judge(cluster: &Cluster) -> BTreeMap<String, Standing> {
    let unmatched = Standing { role: Role::Unmatched, ..Standing::default() };
    let mut in_orders: BTreeMap<_, _> =
        cluster.payments.keys().map(|id| (id.clone(), unmatched.clone())).collect();
    for (order, payments) in cluster.by_order() {
        in_orders.extend(within_order(cluster, order, payments));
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

fn within_order(cluster: &Cluster, order: &Order, payments: Vec<&Payment>) -> Vec<(String, Standing)> {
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
    let unexplained: Vec<_> = payments.iter().copied().filter(|each| repeated(each).is_none()).collect();
    let is_spare = |payment: &Payment| is_covered && !is_keeper(payment);
    let suspected = |payment: &Payment| suspected(cluster, order, &unexplained, payment, is_spare(payment));
    let ids =
        |some: &[&Payment]| some.iter().take(MOST_RELATED).map(|payment| payment.id().to_owned()).collect();
    let is_extra = |payment: &&Payment| repeated(payment).is_some() || suspected(payment).is_some();
    let extras: Vec<_> = payments.iter().copied().filter(is_extra).collect();
    let is_repeated = |payment: &Payment| {
        extras.iter().filter_map(|extra| suspected(extra)).any(|(twin, _)| twin.id() == payment.id())
    };
    let sound = payments
        .iter()
        .map(|each| &each.charge)
        .filter(|each| !each.disputed && each.currency == order.currency);
    let order_is_short = sound.map(Charge::outstanding).sum::<i64>() < order.amount;
    let standing = |payment: &Payment| {
        let plain = Standing {
            order_id: Some(order.id.clone()),
            role: Role::Pays,
            order_is_short,
            ..Standing::default()
        };
        let extra = |twin: &Payment, basis, staying: &[&Payment]| Standing {
            role: Role::Extra,
            twin: Some(Twin { id: twin.id().to_owned(), basis }),
            related: staying.iter().map(|each| each.id().to_owned()).collect(),
            obstacle: staying
                .iter()
                .find_map(|each| unfit_to_stay(each))
                .or_else(|| may_be_a_strangers(cluster, order, payment, twin)),
            ..plain.clone()
        };
        match (repeated(payment), suspected(payment)) {
            _ if order.state.is_called_off() => Standing { role: Role::Owed, ..plain },
            (Some(twin), _) => extra(twin, Basis::SameOrder, &keepers),
            (_, Some((twin, basis))) => {
                let others =
                    keepers.iter().copied().filter(|each| ![twin.id(), payment.id()].contains(&each.id()));
                let mut own = extra(twin, basis, &[twin].into_iter().chain(others).collect::<Vec<_>>());
                if own.obstacle.is_none() && basis == Basis::LookAlike && !is_spare(payment) {
                    own.obstacle = Some(format!(
                        "Without it, order {} would not have its {}. If one charge is the whole price, pair the two.",
                        order.id,
                        order.money()
                    ));
                }
                own
            }
            _ if is_keeper(payment) && !extras.is_empty() || is_repeated(payment) => {
                Standing { role: Role::Keeper, related: ids(&extras), ..plain }
            }
            _ => plain,
        }
    };
    payments.iter().map(|payment| (payment.id().to_owned(), standing(payment))).collect()
}

/// The charge that `payment` may repeat, where the order's total cannot tell: equal charges that overshoot it
/// only together, as after a discount, or that are in another currency. `is_spare`: others cover the order.
fn suspected<'a>(
    cluster: &Cluster,
    order: &Order,
    among: &[&'a Payment],
    payment: &Payment,
    is_spare: bool,
) -> Option<(&'a Payment, Basis)> {
    let charge = &payment.charge;
    if charge.status != ChargeStatus::Captured || charge.renewal {
        return None;
    }
    let equals = among.iter().copied().filter(|other| {
        let other = &other.charge;
        other.id != charge.id
            && other.kept() > 0
            && !other.renewal
            && (other.captured, &other.currency) == (charge.captured, &charge.currency)
    });
    let together = charge.captured + equals.clone().map(|other| other.charge.kept()).sum::<i64>();
    if !is_spare && charge.currency == order.currency && together <= order.amount {
        return None;
    }
    let rank = |each: &Payment| {
        (each.charge.kept() == 0, !is_recorded(order, each), each.charge.created, each.charge.id.clone())
    };
    let first = equals.min_by_key(|other| rank(other)).filter(|first| rank(first) < rank(payment))?;
    match cluster.judged.get(&(charge.id.clone(), first.charge.id.clone())) {
        None => Some((first, Basis::LookAlike)),
        Some(same) => same.then_some((first, Basis::PairedByHand)),
    }
}

/// Charges that share no order. Each looks only for one that ranks before it, so the first of any chain stays.
fn across_orders(cluster: &Cluster, in_orders: &BTreeMap<String, Standing>, payment: &Payment) -> Standing {
    let mut own = in_orders[payment.id()].clone();
    let standing_of = |other: &Payment| in_orders.get(other.id()).unwrap_or(&other.standing).clone();
    let is_settled = |standing: &Standing| standing.role == Role::Extra && standing.order_id.is_some();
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
            let Standing { order_id, order_is_short, .. } = standing_of(first);
            let why_short = order_id.as_ref().filter(|_| order_is_short).map(|order| {
                format!("Order {order} is not paid in full, so this charge may be the rest of its payment.")
            });
            own.obstacle = unfit_to_stay(first)
                .or(is_smaller.then(why_smaller))
                .or(only_held.then(why_held))
                .or(why_short);
            // Whether that order is paid in full rests on its other charges too.
            let pays_too = |each: &&Payment| {
                order_id.is_some() && each.standing.order_id == order_id && each.charge.outstanding() > 0
            };
            for id in
                cluster.payments.values().filter(pays_too).take(MOST_RELATED).map(|each| &each.charge.id)
            {
                if !own.related.contains(id) {
                    own.related.push(id.clone());
                }
            }
            own.role = Role::Extra;
        }
        // Also the later of two paid orders: refunding its charge alone would leave it unpaid.
        _ => own.role = Role::Keeper,
    }
    own
}

/// The charge was matched by an id that another shop may have given to another customer's order.
fn may_be_a_strangers(cluster: &Cluster, order: &Order, extra: &Payment, twin: &Payment) -> Option<String> {
    let is_paired = cluster.judged.get(&(extra.id().to_owned(), twin.id().to_owned())) == Some(&true);
    let is_sure = is_paired || !cluster.may_have_namesake(order) || extra.charge.has_payer_of(&twin.charge);
    (!is_sure).then(|| {
        format!(
            "Nothing shows that one customer made both charges, and another shop may have an order {} too. \
             If it is a repeat, refund it in Stripe's dashboard.",
            order.own_id()
        )
    })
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
