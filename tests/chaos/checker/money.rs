//! Promises 5, 6 and 7, from the simulator's own books.

use std::collections::HashMap;

use unstuck_core::Result;
use unstuck_core::store::sql;

use super::{Case, Verdict, grouped};

pub async fn judge(case: &mut Case<'_>, verdict: &mut Verdict) -> Result<()> {
    let stripe = &case.world.stripe;
    let states = sql("SELECT id, state FROM unstuck_payments").all(&mut case.db).await?;
    let states: HashMap<String, String> = states.into_iter().collect();
    let outcomes = sql("SELECT target, state FROM unstuck_commands c JOIN unstuck_command_outcomes o
           ON o.id = (SELECT max(id) FROM unstuck_command_outcomes WHERE command_id = c.id) WHERE kind = 'payment'");
    let outcomes: Vec<(String, String)> = outcomes.all(&mut case.db).await?;
    let (charges, mut refunds) = (stripe.charges(), stripe.refunds());
    let journal = case.world.journal.lock().unwrap();
    refunds.retain(|refund| !journal.by_dashboard.contains(&refund.id));

    verdict.require(6, charges.len() == case.world.books.lock().unwrap().charges, || {
        "a charge was created".into()
    });
    for (order, charges) in grouped(&charges, |charge| &charge.metadata["order_id"]) {
        let kept: i64 = charges.iter().map(|charge| charge.amount_captured - charge.amount_refunded).sum();
        verdict.require(6, kept >= charges[0].amount, || format!("{order} has been left unpaid"));
    }
    let refunded = grouped(&refunds, |refund| refund.charge.clone());
    for (charge, refunds) in &refunded {
        verdict.require(6, refunds.len() == 1, || format!("{charge} was refunded {} times", refunds.len()));
        let is_told = outcomes.contains(&(charge.clone(), "done".into()));
        verdict.expect(5, is_told, || format!("{charge} is refunded, and no command says so"));
    }
    for request in stripe.requests("").iter().filter(|request| !request.route.starts_with("GET")) {
        let was_asked = request.param("charge").is_some_and(|charge| journal.to_refund.contains(charge));
        verdict.require(7, request.route == "POST /v1/refunds" && was_asked, || {
            format!("nobody asked for {request:?}")
        });
        verdict.require(6, request.param("amount").is_none(), || format!("{request:?} names an amount"));
    }
    for (charge, state) in &outcomes {
        let is_refunded = refunded.contains_key(charge);
        verdict.require(5, state != "done" || is_refunded, || {
            format!("{charge} was said to be refunded, and is not")
        });
        // After a 500, only Stripe can end the doubt, or a day.
        let may_wait =
            stripe.requests("POST /v1/refunds").iter().any(|request| request.param("charge") == Some(charge));
        verdict.expect(5, state != "accepted" || may_wait && !is_refunded, || {
            format!("the refund of {charge} is open")
        });
    }
    for charge in charges.iter().filter(|charge| charge.captured) {
        let (truth, state) = (if charge.refunded { "refunded" } else { "captured" }, states.get(&charge.id));
        let agrees = state.is_some_and(|state| {
            state == truth || !charge.refunded && state.starts_with("refund") && state != "refunded"
        });
        verdict.expect(5, agrees, || format!("{} is {truth} at Stripe, and {state:?} here", charge.id));
    }
    verdict.count("charges", charges.len());
    verdict.count("refunds", refunds.len());
    Ok(())
}
