//! Promises 5, 6 and 7, from the simulator's own books.

use std::collections::HashMap;

use unstuck_core::Result;
use unstuck_core::store::sql;
use unstuck_demo::stripe::Fault;

use super::{Case, Verdict, grouped};
use crate::operators::REFUSAL;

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
    let sent = stripe.requests("POST /v1/refunds");
    let was_sent = |charge: &str| sent.iter().any(|request| request.param("charge") == Some(charge));
    for (charge, state) in &outcomes {
        let is_refunded = refunded.contains_key(charge);
        verdict.require(5, state != "done" || is_refunded, || {
            format!("{charge} was said to be refunded, and is not")
        });
        verdict.expect(5, state != "accepted" || was_sent(charge) && !is_refunded, || {
            format!("the refund of {charge} is open")
        });
    }
    let in_state = |wanted| outcomes.iter().filter(|(_, state)| state == wanted).count();
    let (failed, open) = (in_state("failed"), in_state("accepted"));
    let tripped_by = |fault| journal.refund_faults.iter().filter(|each| **each == fault).count();
    let refusals = tripped_by(REFUSAL);
    verdict.require(5, failed <= refusals, || format!("{failed} refunds failed, on {refusals} refusals"));
    // Stripe replays a 500 for a day, so one with no effect leaves its refund in doubt.
    let doubts = tripped_by(Fault::ErrorWithoutEffect);
    verdict
        .expect(5, open <= doubts, || format!("{open} refunds are open, and only {doubts} may be in doubt"));
    for charge in charges.iter().filter(|charge| charge.captured) {
        let (truth, state) = (if charge.refunded { "refunded" } else { "captured" }, states.get(&charge.id));
        let agrees = state.is_some_and(|state| {
            state == truth || !charge.refunded && state.starts_with("refund") && state != "refunded"
        });
        verdict.expect(5, agrees, || format!("{} is {truth} at Stripe, and {state:?} here", charge.id));
    }
    verdict.count("charges", charges.len());
    verdict.count("refunds", refunds.len());
    verdict.judged.insert("refunds in doubt", open);
    Ok(())
}
