//! Which order a charge means by the id that it names. Numbered orders make that a question: several shops
//! may each have an order 1042, not all of them mirrored, and a client reference may be user 1042.

use crate::mirror::Row;
use crate::orders::order::Order;
use crate::payments::Charge;

/// How an order with the named id agrees with the charge.
struct Fit {
    same_money: bool,
    /// Unknown unless both have an address.
    same_payer: Option<bool>,
    records_a_payment: bool,
}

impl Fit {
    fn new(charge: &Charge, money: (i64, &str), email: Option<&str>, records_a_payment: bool) -> Self {
        Self {
            same_money: money == (charge.amount, &charge.currency),
            same_payer: email.zip(charge.email.as_ref()).map(|(one, other)| one.eq_ignore_ascii_case(other)),
            records_a_payment,
        }
    }

    fn is_believable_in_a_shop(&self, charge: &Charge, shops: i64) -> bool {
        let is_free = self.same_money && !self.records_a_payment;
        match self.same_payer {
            Some(true) => true,
            payer if shops > 1 => is_free && payer.is_none(),
            payer => charge.order_ref.is_some() || payer.is_none() || is_free,
        }
    }
}

/// The amount, then the customer, must single one out. `shops` is how many sources have orders.
pub fn the_one_meant<'a>(charge: &Charge, named: &[&'a Order], shops: i64) -> Option<&'a String> {
    let rank = |order: &&'a Order| {
        let money = (order.amount, &*order.currency);
        let fit = Fit::new(charge, money, order.email.as_deref(), order.payment_id.is_some());
        let is_believable = match order.progress.mirror {
            Some(_) => fit.is_believable_in_a_shop(charge, shops),
            None => fit.same_payer != Some(false) || shops == 0 || fit.same_money && !order.is_numbered(),
        };
        is_believable.then_some(((fit.same_money, fit.same_payer == Some(true)), &order.id))
    };
    let (best, _) = named.iter().filter_map(rank).max()?;
    let mut fittest = named.iter().filter_map(rank).filter(|(rank, _)| *rank == best);
    fittest.next().filter(|_| fittest.next().is_none()).map(|(_, id)| id)
}

/// Whether a shop's row, which has the id that the charge names, can be its order.
pub fn may_mean(charge: &Charge, row: &Row) -> bool {
    let money = (row.amount.unwrap_or_default(), row.currency.as_deref().unwrap_or_default());
    Fit::new(charge, money, row.email.as_deref(), row.payment_id.is_some()).is_believable_in_a_shop(charge, 1)
}
