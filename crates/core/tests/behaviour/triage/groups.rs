use unstuck_core::item::tally;
use unstuck_testkit::on_both;

use super::*;
use crate::payments::shop::{QUICK_SWEEPS, Shop};

on_both!(problems_are_grouped_by_cause_with_money_first, tallies_equal_a_count_after_any_writes);

async fn problems_are_grouped_by_cause_with_money_first(db: TestDb) {
    let (_receiver, outbox) = stuck_messages(&db, 40).await;
    let mut shop = Shop::new(db).await;
    shop.double_charge().await;
    shop.open(&format!("{QUICK_SWEEPS}\n{outbox}")).await;
    shop.alert("findings:charged_twice").await;
    shop.alert("messages-stuck").await;

    let groups = groups(&shop).await;
    assert_eq!(
        field(&groups, "title"),
        ["1 double charge", "40 messages to invoicing are stuck", "3 messages to invoicing are stuck"]
    );
    assert_eq!(groups[0]["at_risk"][0]["text"], "$42.00");
    assert_eq!(groups[0]["recommended"]["label"], "Refund the extra $42.00");
    assert_eq!(groups[1]["recommended"]["verb"], "retry");
    assert_eq!(groups[1]["query"]["cause"], "HTTP 409 Conflict: invoice #:# is locked");
    for group in &groups {
        let listed = json!({ "type": "list", "kind": group["kind"], "query": group["query"] });
        assert_eq!(shop.ask(listed).await.unwrap()["items"].as_array().unwrap().len(), group["count"]);
    }
    for state in [Value::Null, json!("stuck")] {
        let by_error =
            json!({ "type": "list", "kind": "message", "query": { "state": state, "search": "no such" } });
        assert_eq!(shop.ask(by_error).await.unwrap()["items"].as_array().unwrap().len(), 3);
    }
    let attention = shop.ask(json!({ "type": "attention" })).await.unwrap();
    let loose =
        attention["alerts"].as_array().unwrap().iter().map(|alert| alert["facts"]["key"].as_str().unwrap());
    assert!(
        !loose.into_iter().any(|key| key.starts_with("findings") || key.starts_with("messages")),
        "{attention}"
    );
}

async fn tallies_equal_a_count_after_any_writes(db: TestDb) {
    let mut random = fastrand::Rng::with_seed(7);
    let states = ["open", "stuck", "paid", "undo_stuck", "failed"];
    for round in 0..400 {
        let (state, other) = (random.choice(states).unwrap(), random.choice(states).unwrap());
        let (cause, amount) = (random.choice(["NULL", "'a'", "'b'"]).unwrap(), random.u8(..20));
        db.execute(&match random.u8(..10) {
            0..5 => format!(
                "INSERT INTO unstuck_orders (id, amount, currency, state, cause)
                 VALUES ('a{round}', {amount}, 'usd', '{state}', {cause}), ('b{round}', 1, 'usd', '{other}', NULL)"
            ),
            5..8 => format!("UPDATE unstuck_orders SET state = '{state}', cause = {cause} WHERE amount = {amount}"),
            8 => format!("UPDATE unstuck_orders SET cause = {cause} WHERE state = '{state}'"),
            _ => format!("DELETE FROM unstuck_orders WHERE amount = {amount} AND state = '{state}'"),
        })
        .await;
    }
    if db.store.engine() == unstuck_testkit::Engine::Sqlite {
        for policy in ["REPLACE", "IGNORE", "REPLACE", "REPLACE"] {
            db.execute(&format!(
                "INSERT OR {policy} INTO unstuck_orders (id, amount, currency) VALUES ('again', 1, 'usd')"
            ))
            .await;
        }
    }
    for _ in 0..2 {
        for count in db.ask(json!({ "type": "counts", "kind": "order" })).await.unwrap().as_array().unwrap() {
            let state = count["state"].as_str().unwrap();
            assert_eq!(
                count["count"],
                db.number(&format!("SELECT count(*) FROM unstuck_orders WHERE state = '{state}'")).await
            );
        }
        let grouped: i64 = groups(&db).await.iter().map(|group| group["count"].as_i64().unwrap()).sum();
        let in_trouble = "SELECT count(*) FROM unstuck_orders WHERE state IN ('stuck', 'undo_stuck') OR state = 'open' AND cause IS NOT NULL";
        assert!(grouped > 0 && grouped == db.number(in_trouble).await);
        tally::fold(&db.store).await.unwrap();
    }
    assert!(db.number("SELECT count(*) FROM unstuck_tallies").await < 20);
}
