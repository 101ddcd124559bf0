//! Every paid order reaches its end, each of its steps under one key and none on a superseded answer.

use std::collections::{HashMap, HashSet};

use unstuck_core::Result;
use unstuck_core::store::sql;

use super::{Case, Verdict, grouped};
use crate::services::LATE;

pub async fn judge(case: &mut Case<'_>, verdict: &mut Verdict) -> Result<()> {
    let states = sql("SELECT id, state FROM unstuck_orders").all(&mut case.db).await?;
    let states: HashMap<String, String> = states.into_iter().collect();
    let (calls, events) = (case.calls(&["/steps"]), case.calls(&["/invoicing"]));
    let steps =
        grouped(&calls, |call| ["order_id", "step"].map(|name| call.body[name].as_str().unwrap().to_owned()));
    let announced = events
        .iter()
        .filter(|call| call.header("unstuck-topic") == "order.paid" && call.acknowledged.is_some());
    let announced: HashSet<_> = announced.filter_map(|call| call.body["order_id"].as_str()).collect();

    for (step, attempts) in &steps {
        let keys: HashSet<_> = attempts.iter().map(|call| call.header("idempotency-key")).collect();
        verdict.require(5, keys.len() == 1, || format!("{step:?} was repeated under another key"));
    }
    let orders = case.world.books.lock().unwrap().paid_orders.clone();
    for order in &orders {
        let state = states.get(order).map_or("lost", String::as_str);
        verdict.require(5, !matches!(state, "lost" | "failed" | "compensated"), || {
            format!("{order} is {state}, though nothing refused it")
        });
        verdict
            .expect(5, matches!(state, "paid" | "completed"), || format!("{order} was paid, and is {state}"));
        verdict
            .expect(1, announced.contains(order.as_str()), || format!("order.paid has not come for {order}"));
        for step in ["reserve", "book-courier"].into_iter().filter(|_| state == "completed") {
            let attempts = steps.get(&[order.clone(), step.into()]).into_iter().flatten();
            let was_done = attempts.filter_map(|call| call.acknowledged).count() > 0;
            verdict.require(5, was_done, || format!("{order} is completed without {step}"));
        }
    }
    let spoilt = sql("SELECT id FROM unstuck_orders WHERE progress LIKE $1").bind(format!("%{LATE}%"));
    for order in spoilt.values::<String>(&mut case.db).await? {
        verdict.require(3, false, || format!("a superseded call for {order} recorded its answer"));
    }
    verdict.count("orders", orders.len());
    Ok(())
}
