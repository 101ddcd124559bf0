//! Whether finding no money shows that the customer was not charged.

use std::time::Duration;

use super::{Customer, Lookup, LookupState};
use crate::orders::order::{Coverage, Order};
use crate::payments::ledger::Ledger;
use crate::time::Timestamp;

/// A sweep stands in for asking Stripe for this long.
const SWEEP_IS_FRESH: Duration = Duration::from_secs(300);

/// Why the customer may have a charge that is not known here.
pub(super) fn doubt(customer: &Customer, ledger: &Ledger, stripe: &Lookup, now: Timestamp) -> Option<String> {
    let is_fresh = ledger.trouble.is_none() && ledger.swept_at >= Some(now - SWEEP_IS_FRESH);
    let mut attempts = customer.payments.values().filter(|payment| payment.standing.order_id.is_none());
    match stripe.state {
        LookupState::Failed | LookupState::Unavailable => stripe.note.clone(),
        _ if ledger.listed_from.is_none() || ledger.listing.is_some() => {
            Some("Stripe's charges are still being listed.".into())
        }
        LookupState::NotAsked | LookupState::Asking if !is_fresh => {
            Some("Stripe's newest payments have not been read yet.".into())
        }
        _ if attempts.any(|payment| !ledger.covers(payment.charge.created)) => {
            Some("The attempt is older than the sweep reaches, and a search can miss a payment.".into())
        }
        _ => customer.orders.values().find_map(|order| about_order(customer, order, ledger)),
    }
}

fn about_order(customer: &Customer, order: &Order, ledger: &Ledger) -> Option<String> {
    let mut own =
        customer.payments.values().filter(|each| each.standing.order_id.as_ref() == Some(&order.id));
    let is_checked_by_id =
        order.payment_id.is_some() && order.progress.check.coverage == Some(Coverage::Complete);
    let why = if order.amount == 0 || own.any(|payment| payment.charge.went_through()) {
        return None;
    } else if order.state.is_fulfilled() || order.progress.counted_as_paid {
        "counts as paid here"
    } else if is_checked_by_id {
        return None;
    } else if !ledger.covers(order.created_at) {
        "is older than the sweep reaches, and a search can miss a payment"
    } else if !ledger.matches_at(order.created_at) {
        "is from a time when few payments match their orders"
    } else {
        return None;
    };
    Some(format!("Order {} {why}.", order.id))
}
