use std::time::Duration;

use unstuck_core::bulk::{self, Bulks};
use unstuck_core::commands::{self, CommandRequest};
use unstuck_core::item::{Kind, Verb};
use unstuck_testkit::on_both;

use super::*;
use crate::outbox::{action, count, publish};
use crate::payments::shop::{DAY, MINUTE, QUICK_SWEEPS, Shop, paid_by_ana, text};

on_both!(
    only_the_previewed_items_are_touched_and_only_once,
    a_stop_leaves_the_rest_and_an_agent_finishes_after_a_crash,
    failing_a_group_spares_other_destinations_and_frees_keys,
    an_item_is_skipped_when_the_effect_on_it_has_changed,
    a_bulk_refund_states_its_money_and_refunds_each_charge_once,
);

async fn only_the_previewed_items_are_touched_and_only_once(db: TestDb) {
    let (receiver, config) = stuck_messages(&db, 30).await;
    let query = groups(&db).await[0]["query"].clone();
    let bulk = preview(&db, "retry", "message", json!({ "query": query })).await;
    let rival = preview(&db, "retry", "message", json!({ "query": query })).await;
    assert_eq!((text(&bulk["title"]), count(&db, "stuck").await), ("Retry 30 messages", 33));

    // After the preview, one is given up on and another joins the group.
    let stuck = db.list("message", Some("stuck")).await;
    let (given_up, retried) = (text(&stuck[3]["id"]), &stuck[4]);
    db.command("fail", "message", given_up).await;
    db.store.advance_clock(Duration::from_secs(10));
    let agent = db.agent(&config).await;
    let late = publish(&db, "invoice.due", None, "ord_99:99").await;
    db.until("message", &late, "stuck").await;
    drop(agent);

    let confirm = json!({ "type": "command", "key": "k", "verb": "confirm", "kind": "bulk", "id": bulk["id"], "reason": "Fixed" });
    let (one, other) = tokio::join!(db.ask(confirm.clone()), db.ask(confirm.clone()));
    assert_ne!(one.unwrap()["replayed"], other.unwrap()["replayed"]);
    let done = db.until("bulk", text(&bulk["id"]), "done").await;
    assert_eq!(db.ask(confirm).await.unwrap()["detail"], "Retry 30 messages: applied to 29, 1 skipped.");
    assert_eq!(
        done["facts"]["skipped"],
        json!([{ "why": "It has changed since you saw it.", "count": 1, "ids": [given_up] }])
    );
    assert_eq!(
        db.command("confirm", "bulk", text(&bulk["id"])).await["detail"],
        "It has been confirmed already."
    );
    assert_eq!((count(&db, "retrying").await, count(&db, "stuck").await), (29, 4));

    db.command("confirm", "bulk", text(&rival["id"])).await;
    assert_eq!(db.until("bulk", text(&rival["id"]), "done").await["facts"]["applied"], 0);
    let stale = json!({ "type": "command", "key": "s", "verb": "fail", "kind": "message", "id": retried["id"],
        "if_version": retried["version"], "reason": "Late" });
    let refusal = db.ask(stale).await.unwrap();
    assert!(text(&refusal["detail"]).contains("tester included it in bulk 1"), "{refusal}");
    assert_eq!(db.show("message", text(&retried["id"])).await["commands"][0]["reason"], "Fixed");

    let attempts = receiver.count();
    receiver.answer(|_| Answer::status(204));
    db.store.advance_clock(Duration::from_secs(10));
    let _agent = db.agent(&config).await;
    until_count(&db, "sent", 29).await;
    assert_eq!(receiver.count() - attempts, 29);

    let unused = preview(&db, "fail", "message", json!({ "query": {} })).await;
    assert_eq!(unused["facts"]["total"], 4);
    assert_eq!(unused["facts"]["left_out"].as_array().unwrap().len(), 2);
    db.store.advance_clock(DAY + MINUTE);
    assert!(db.ask(json!({ "type": "command", "key": "o", "verb": "confirm", "kind": "bulk", "id": unused["id"], "reason": "Old" }))
        .await
        .map_or(true, |reply| reply["state"] == "refused"));
    assert_eq!(count(&db, "stuck").await, 4);
}

/// As if the process that confirmed it had died at once.
async fn confirm_and_die(db: &TestDb, id: &str) -> i64 {
    let (key, reason) = (format!("key-{id}"), "test".into());
    let request = CommandRequest {
        key,
        verb: Verb::Confirm,
        kind: Kind::Bulk,
        id: id.into(),
        if_version: None,
        reason,
    };
    let mut tx = db.store.write().await.unwrap();
    commands::issue_in::<Bulks>(&mut tx, "tester", &request, None).await.unwrap();
    tx.commit().await.unwrap();
    id.parse().unwrap()
}

async fn a_stop_leaves_the_rest_and_an_agent_finishes_after_a_crash(db: TestDb) {
    db.execute(
        "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 8)
         INSERT INTO unstuck_orders (id, amount, currency) SELECT 'o' || i, 100, 'usd' FROM n",
    )
    .await;
    db.worker("").await;
    let failed = async || {
        let log =
            db.ask(json!({ "type": "commands", "query": {}, "filter": { "verb": "fail" } })).await.unwrap();
        field(log["items"].as_array().unwrap(), "target").join(" ")
    };
    let first = preview(&db, "fail", "order", json!({ "query": { "state": "open" } })).await;
    let id = confirm_and_die(&db, text(&first["id"])).await;
    assert!(bulk::step(&db.store, id).await.unwrap() && bulk::step(&db.store, id).await.unwrap());
    let stop = db.command("stop", "bulk", text(&first["id"])).await;
    assert_eq!(stop["detail"], "Stopped by tester. Fail 8 orders: applied to 2, 6 not reached.");
    assert!(!bulk::step(&db.store, id).await.unwrap());
    assert_eq!(failed().await, "o2 o1");

    let chosen = json!([{ "id": "o1" }, { "id": "o3", "version": 9 }, { "id": "nope" }, { "id": "o4" }, { "id": "o4" },
        { "id": "o5", "version": 1 }, { "id": "o6" }]);
    let second = preview(&db, "fail", "order", json!({ "items": chosen })).await;
    assert_eq!(
        field(second["facts"]["left_out"].as_array().unwrap(), "why"),
        ["It has changed since you saw it.", "It does not exist.", "It is failed already."]
    );
    bulk::step(&db.store, confirm_and_die(&db, text(&second["id"])).await).await.unwrap();
    // Otherwise the agents would take the new orders up, and so change them.
    db.execute("UPDATE unstuck_orders SET due_at = NULL").await;
    db.store.advance_clock(Duration::from_secs(3));
    let _agents = (db.agent("").await, db.agent("").await);
    assert_eq!(db.until("bulk", text(&second["id"]), "done").await["why"], "Fail 3 orders: applied to 3.");
    assert_eq!(failed().await, "o6 o5 o4 o2 o1");
}

async fn failing_a_group_spares_other_destinations_and_frees_keys(db: TestDb) {
    let receiver = Receiver::start().await;
    receiver.answer(|request| {
        let is_refused = request.text() == "both" || request.text() == "first" && request.path == "/a";
        Answer::status(if is_refused { 400 } else { 204 })
    });
    let config = ["a", "b"].map(|name| destination(name, "*", &receiver, NO_RETRIES)).concat();
    let _agent = db.agent(&config).await;
    let both = publish(&db, "t", None, "both").await;
    publish(&db, "t", Some("k"), "first").await;
    let second = publish(&db, "t", Some("k"), "second").await;
    until_count(&db, "stuck", 3).await;
    db.until("message", &second, "held").await;

    let bulk = preview(&db, "fail", "message", json!({ "query": { "state": "stuck", "place": "a" } })).await;
    assert_eq!((&bulk["facts"]["total"], &bulk["facts"]["left_out"][0]["ids"]), (&json!(1), &json!([both])));
    assert_eq!(action(&bulk, "confirm")["dangerous"], true);
    db.command("confirm", "bulk", text(&bulk["id"])).await;
    db.until("message", &second, "sent").await;
    assert_eq!(
        (count(&db, "stuck").await, count(&db, "failed").await, count(&db, "pending").await),
        (2, 1, 0)
    );
}

async fn an_item_is_skipped_when_the_effect_on_it_has_changed(db: TestDb) {
    let receiver = Receiver::start().await;
    receiver.answer(|_| Answer::status(400));
    let _agent =
        db.agent(&["a", "b"].map(|name| destination(name, "*", &receiver, NO_RETRIES)).concat()).await;
    db.command("pause", "destination", "b").await;
    let id = publish(&db, "t", None, "{}").await;
    until_count(&db, "stuck", 1).await;
    let bulk = preview(&db, "fail", "message", json!({ "query": { "place": "a" } })).await;
    db.command("resume", "destination", "b").await;
    until_count(&db, "stuck", 2).await;
    db.command("confirm", "bulk", text(&bulk["id"])).await;
    assert_eq!(
        db.until("bulk", text(&bulk["id"]), "done").await["why"],
        "Fail 1 message: applied to 0, 1 skipped."
    );

    db.command("fail", "message", &id).await;
    let revival =
        preview(&db, "retry", "message", json!({ "query": { "state": "failed", "place": "a" } })).await;
    assert_eq!(
        (&revival["facts"]["total"], &revival["facts"]["left_out"][0]["ids"]),
        (&json!(0), &json!([id]))
    );
}

async fn a_bulk_refund_states_its_money_and_refunds_each_charge_once(db: TestDb) {
    let mut shop = Shop::new(db).await;
    let (keeper, _) = shop.double_charge().await;
    shop.order("ord_2").await;
    for minutes in [50, 40] {
        shop.stripe.plant(paid_by_ana("ord_2").email("bo@example.com").ago(minutes * MINUTE));
    }
    shop.open(QUICK_SWEEPS).await;
    shop.settled().await;
    let query = json!({ "query": { "state": "open", "cause": "charged twice" } });
    let (bulk, rival) = (
        preview(&shop, "compensate", "finding", query.clone()).await,
        preview(&shop, "compensate", "finding", query).await,
    );
    assert_eq!(
        action(&bulk, "confirm")["explanation"],
        "Applies to 2 findings, and skips any that change first. Gives back up to $84.00."
    );
    tokio::join!(
        shop.command("confirm", "bulk", text(&bulk["id"])),
        shop.command("confirm", "bulk", text(&rival["id"]))
    );
    let mut applied = 0;
    for each in [&bulk, &rival] {
        applied += shop.until("bulk", text(&each["id"]), "done").await["facts"]["applied"].as_i64().unwrap();
    }
    unstuck_testkit::eventually("both refunds", async || {
        (shop.list("payment", Some("refunded")).await.len() == 2).then_some(())
    })
    .await;
    assert_eq!((applied, shop.stripe.requests("POST /v1/refunds").len()), (2, 2));
    assert_eq!(shop.show("payment", &keeper.charge).await["state"], "captured");
}
