//! Which order a charge means by the id that it names. Numbered orders make that a question: several shops
//! may each have an order 1042, not all of them mirrored, and a client reference may be user 1042.

use crate::orders::order::Order;
use crate::payments::Charge;

/// The amount, then the customer, must single one out. `shops` is how many sources have orders.
pub fn the_one_meant<'a>(charge: &Charge, named: &[&'a Order], shops: i64) -> Option<&'a String> {
    let same_money = |order: &Order| (order.amount, &order.currency) == (charge.amount, &charge.currency);
    let same_payer = |order: &Order| Some(order.email.as_ref()?.eq_ignore_ascii_case(charge.email.as_ref()?));
    let is_believable = |order: &Order| {
        let fits = same_money(order) && order.payment_id.is_none();
        match (order.progress.mirror.is_some(), same_payer(order)) {
            (_, Some(true)) => true,
            (false, payer) => shops == 0 || payer.is_none() || same_money(order),
            (true, payer) if shops > 1 => fits && payer.is_none(),
            (true, payer) => charge.order_ref.is_some() || payer.is_none() || fits,
        }
    };
    let fit = |order: &Order| (same_money(order), same_payer(order) == Some(true));
    let possible = || named.iter().copied().filter(|order| is_believable(order));
    let best = possible().map(fit).max()?;
    let mut fittest = possible().filter(|order| fit(order) == best);
    fittest.next().filter(|_| fittest.next().is_none()).map(|order| &order.id)
}
