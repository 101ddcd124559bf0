//! Orders of the default flow, against the provider.

use serde_json::json;
use unstuck_core::store::sql;
use unstuck_demo::stripe::{Fault, Payment, RefundStatus};
use unstuck_testkit::{TestDb, eventually, on_both};

use crate::payments::shop::{
    DAY, MINUTE, QUICK_SWEEPS, RARE_SWEEPS, Shop, action, assert_says, paid_by_ana, text,
};

on_both!(
    a_stuck_order_is_reconciled_to_paid_by_itself,
    a_person_reconciles_an_order_before_it_is_stuck,
    every_way_of_naming_the_order_matches,
    an_unpaid_order_is_abandoned_at_no_further_cost_and_a_late_payment_revives_it,
    an_outage_leaves_an_order_stuck_and_never_abandoned,
    a_hold_is_checked_with_backoff_until_it_is_captured,
    an_order_older_than_the_sweep_is_searched_for,
    an_order_is_not_written_off_beside_a_stray_payment_that_looks_like_its_own,
    fail_is_refused_while_money_is_held_or_unknown,
    fail_ends_the_attempts_that_could_still_be_paid,
    compensating_refunds_every_charge_and_waits_for_the_money,
    a_compensation_whose_refund_fails_waits_for_a_person,
    fifty_people_compensate_one_order_once,
    without_a_provider_a_person_decides,
    the_table_refuses_what_cannot_be_an_order,
);

async fn opened(db: TestDb, sweeps: &str) -> Shop {
    let mut shop = Shop::new(db).await;
    shop.open(sweeps).await;
    shop
}

async fn a_stuck_order_is_reconciled_to_paid_by_itself(db: TestDb) {
    let shop = opened(db, RARE_SWEEPS).await;
    shop.stripe.plant(paid_by_ana("ord_1"));
    shop.order_of("ord_1", 4200, " USD").await;
    shop.store.advance_clock(16 * MINUTE);
    let paid = shop.until("order", "ord_1", "paid").await;
    let timeline = paid["timeline"].as_array().unwrap();
    assert!(timeline.iter().all(|event| event["tone"] != "bad"), "it was paid in time: {timeline:?}");
    let payloads =
        sql("SELECT payload FROM unstuck_outbox WHERE topic = 'order.paid' AND ordering_key = 'ord_1'");
    assert_eq!(
        payloads.values::<String>(&mut shop.store.read().await.unwrap()).await.unwrap(),
        [
            r#"{"order_id":"ord_1","flow":"default","customer_email":"ana@example.com","amount":4200,"currency":"usd"}"#
        ]
    );
    assert!(shop.stripe.requests("POST").is_empty());
}

async fn a_person_reconciles_an_order_before_it_is_stuck(db: TestDb) {
    let shop = opened(db, RARE_SWEEPS).await;
    shop.order("ord_1").await;
    assert_eq!(
        shop.expect("reconcile", "order", "ord_1", "done").await,
        "Stripe has no money for it. The order is open."
    );
    shop.stripe.plant(paid_by_ana("ord_1"));
    for _ in 0..2 {
        assert_eq!(
            shop.expect("reconcile", "order", "ord_1", "done").await,
            "Stripe has $42.00 for it. The order is paid."
        );
    }
    assert_eq!(shop.events("ord_1").await, ["order.paid"]);
}

async fn every_way_of_naming_the_order_matches(db: TestDb) {
    let mut shop = Shop::new(db).await;
    let plant_all = async |shop: &Shop, round: &str| {
        let (id, payment) = (|way| format!("{round}-{way}"), || Payment::new(4200, "usd"));
        shop.stripe.plant(payment().metadata("ref", &id("intent")));
        shop.stripe.plant(payment().metadata("ref", &id("session")).client_reference("user_7"));
        shop.stripe.plant(payment().client_reference(&id("client")));
        for way in ["intent", "session", "client"] {
            shop.order(&id(way)).await;
        }
        let [a, b, c] = [(); 3].map(|()| shop.stripe.plant(payment().via_checkout()));
        for (way, stored) in [("cs", a.session.unwrap()), ("pi", b.intent), ("ch", c.charge)] {
            shop.old_order(&id(way), ", payment_id", &format!(", '{stored}'")).await;
        }
    };
    plant_all(&shop, "listed").await;
    shop.open(&format!("{QUICK_SWEEPS}\norder_metadata_key = \"ref\"")).await;
    plant_all(&shop, "fed").await;
    shop.settled().await;
    assert_eq!(shop.list("order", Some("paid")).await.len(), 12);
}

async fn an_unpaid_order_is_abandoned_at_no_further_cost_and_a_late_payment_revives_it(db: TestDb) {
    let shop = opened(db, QUICK_SWEEPS).await;
    let session = shop.stripe.plant_unpaid(paid_by_ana("ord_1").via_checkout());
    shop.old_order("ord_1", "", "").await;
    assert_eq!(shop.until("order", "ord_1", "abandoned").await["why"], "The customer never paid.");
    assert_eq!(
        shop.number("SELECT count(*) FROM unstuck_orders WHERE coalesce(check_at, due_at) IS NOT NULL").await,
        0
    );
    shop.stripe.pay(&session);
    shop.until("order", "ord_1", "paid").await;
    assert_eq!(shop.events("ord_1").await, ["order.paid"]);
}

async fn an_outage_leaves_an_order_stuck_and_never_abandoned(db: TestDb) {
    let shop = opened(db, RARE_SWEEPS).await;
    shop.stripe.plant(paid_by_ana("ord_1"));
    shop.stripe.set_outage(true);
    shop.old_order("ord_1", "", "").await;
    assert_says(&shop.expect("reconcile", "order", "ord_1", "failed").await, "HTTP 503");
    assert_eq!(shop.alert("orders:stuck").await["title"], "1 order is stuck");
    assert_eq!(action(&shop.show("order", "ord_1").await, "reconcile")["recommended"], true);
    shop.stripe.set_outage(false);
    shop.store.advance_clock(20 * MINUTE);
    shop.until("order", "ord_1", "paid").await;
}

async fn a_hold_is_checked_with_backoff_until_it_is_captured(db: TestDb) {
    let shop = opened(db, RARE_SWEEPS).await;
    let hold = shop.stripe.plant(paid_by_ana("ord_1").uncaptured());
    shop.old_order("ord_1", "", "").await;
    let next_check = "SELECT coalesce((check_at - @now + 300000) / 600000 * 10, 0) FROM unstuck_orders";
    for minutes in [30, 60, 120] {
        eventually("the next check", async || (shop.number(next_check).await == minutes).then_some(())).await;
        assert_says(&shop.until("order", "ord_1", "stuck").await["why"], "has not been captured");
        if minutes == 120 {
            shop.stripe.capture(&hold.intent);
        }
        shop.store.advance_clock(minutes as u32 * MINUTE);
    }
    shop.until("order", "ord_1", "paid").await;
}

async fn an_order_older_than_the_sweep_is_searched_for(db: TestDb) {
    let shop = opened(db, RARE_SWEEPS).await;
    shop.stripe.plant(paid_by_ana("it's \"old\"").ago(50 * DAY));
    for id in ["it''s \"old\"", "unfound"] {
        let values = format!("('{id}', 4200, 'usd', @now - {})", (50 * DAY).as_millis());
        shop.execute(&format!(
            "INSERT INTO unstuck_orders (id, amount, currency, created_at) VALUES {values}"
        ))
        .await;
    }
    shop.until("order", "it's \"old\"", "paid").await;
    shop.expect("reconcile", "order", "unfound", "done").await;
    assert_says(&shop.until("order", "unfound", "stuck").await["why"], "older than the sweep");
}

async fn an_order_is_not_written_off_beside_a_stray_payment_that_looks_like_its_own(db: TestDb) {
    let shop = opened(db, RARE_SWEEPS).await;
    let stray = shop.stripe.plant(Payment::new(4200, "usd").email("Ana@example.com"));
    shop.old_order("ord_1", "", "").await;
    assert_says(&shop.expect("fail", "order", "ord_1", "refused").await, "names no order");
    assert_says(&shop.until("order", "ord_1", "stuck").await["why"], "put its id in the order's payment_id");
    shop.execute(&format!("UPDATE unstuck_orders SET payment_id = '{}'", stray.charge)).await;
    assert_says(&shop.expect("reconcile", "order", "ord_1", "done").await, "Stripe has $42.00");
    assert_eq!(shop.show("order", "ord_1").await["state"], "paid");
}

async fn fail_is_refused_while_money_is_held_or_unknown(db: TestDb) {
    let shop = opened(db, RARE_SWEEPS).await;
    for id in ["unseen", "held", "unknown"] {
        shop.order(id).await;
    }
    shop.stripe.plant(Payment::new(4200, "usd").order("unseen"));
    shop.stripe.plant(Payment::new(4200, "usd").order("held").uncaptured());
    assert_says(&shop.expect("fail", "order", "unseen", "refused").await, "Stripe has $42.00 for it");
    assert_eq!(shop.show("order", "unseen").await["state"], "paid");
    assert_eq!(shop.command("fail", "order", "held").await["state"], "refused");
    shop.stripe.set_outage(true);
    assert_says(&shop.expect("fail", "order", "unknown", "refused").await, "not known whether money is held");
    assert_eq!(shop.show("order", "unknown").await["state"], "open");
    assert!(shop.stripe.requests("POST").is_empty());
}

async fn fail_ends_the_attempts_that_could_still_be_paid(db: TestDb) {
    let shop = opened(db, RARE_SWEEPS).await;
    let declined = shop.stripe.plant(paid_by_ana("ord_1").declined());
    let in_checkout = shop.stripe.plant(paid_by_ana("ord_1").via_checkout().declined());
    let untouched = shop.stripe.plant_unpaid(paid_by_ana("ord_1").ago(5 * MINUTE));
    let anothers = shop.stripe.plant_unpaid(paid_by_ana("ord_2").via_checkout());
    shop.order("ord_1").await;
    shop.expect("fail", "order", "ord_1", "done").await;
    assert_eq!(
        [declined.intent, in_checkout.intent, untouched].map(|id| shop.stripe.intent(&id).status),
        ["canceled"; 3]
    );
    assert_eq!(shop.stripe.session(&anothers).status, "open");
    assert_eq!(shop.show("order", "ord_1").await["why"], "Closed by tester: test.");
    assert_eq!(shop.events("ord_1").await, ["order.failed"]);
}

async fn compensating_refunds_every_charge_and_waits_for_the_money(db: TestDb) {
    let mut shop = Shop::new(db).await;
    shop.double_charge().await;
    shop.open(QUICK_SWEEPS).await;
    assert_eq!(
        action(&shop.until("order", "ord_1", "paid").await, "compensate")["label"],
        "Compensate and refund $84.00"
    );
    shop.stripe.start_refunds_as(RefundStatus::Pending);
    let command = shop.command("compensate", "order", "ord_1").await;
    let refunds =
        eventually("both refunds", async || Some(shop.stripe.refunds()).filter(|all| all.len() == 2)).await;
    shop.settled().await;
    assert_eq!(shop.show("order", "ord_1").await["state"], "compensating");
    refunds.iter().for_each(|refund| shop.stripe.move_refund(&refund.id, RefundStatus::Succeeded));
    assert_eq!(shop.outcome(&command).await["detail"], "The order is compensated.");
    assert_eq!(shop.events("ord_1").await, ["order.paid", "order.compensated"]);
    assert_eq!((shop.findings().await.len(), shop.stripe.refunds().len()), (0, 2));
    shop.expect("compensate", "order", "ord_1", "refused").await;
}

async fn a_compensation_whose_refund_fails_waits_for_a_person(db: TestDb) {
    let shop = opened(db, RARE_SWEEPS).await;
    shop.order("ord_1").await;
    // Nobody here has seen this payment yet.
    let paid = shop.stripe.plant(paid_by_ana("ord_1"));
    shop.stripe.fail_next("POST /v1/refunds", Fault::Refuse("balance_insufficient"));
    assert_says(&shop.expect("compensate", "order", "ord_1", "failed").await, "balance_insufficient");
    shop.alert("orders:undo_stuck").await;
    assert_eq!(
        (shop.stripe.requests("POST /v1/refunds").len(), shop.at_risk().await),
        (1, vec!["$42.00".to_owned()])
    );
    shop.expect("fail", "order", "ord_1", "refused").await;
    shop.expect("retry", "order", "ord_1", "done").await;
    assert_eq!(shop.stripe.refunds_of(&paid.charge).len(), 1);
    assert_eq!(shop.events("ord_1").await, ["order.compensated"]);
}

async fn fifty_people_compensate_one_order_once(db: TestDb) {
    let mut shop = Shop::new(db).await;
    shop.order("ord_1").await;
    shop.stripe.plant(paid_by_ana("ord_1"));
    shop.open(RARE_SWEEPS).await;
    let version = shop.until("order", "ord_1", "paid").await["version"].take();
    let press = async |person: i32| {
        let command = json!({
            "type": "command", "key": person.to_string(), "verb": "compensate", "kind": "order", "id": "ord_1",
            "if_version": version, "reason": "test",
        });
        // On a busy machine some give up waiting for a connection, and send again under their key.
        eventually("an answer", async || shop.ask(command.clone()).await.ok()).await
    };
    let replies = futures_util::future::join_all((0..50).map(press)).await;
    assert_eq!(replies.iter().filter(|reply| text(&reply["state"]) != "refused").count(), 1);
    shop.until("order", "ord_1", "compensated").await;
    assert_eq!(shop.stripe.requests("POST /v1/refunds").len(), 1);
}

async fn without_a_provider_a_person_decides(db: TestDb) {
    let shop = Shop::new(db).await;
    shop.old_order("early", "", "").await;
    let before_any_agent = shop.command("fail", "order", "early").await;
    assert_eq!(before_any_agent["waits_for_agent"], true);
    let agent = shop.agent("").await;
    assert_eq!(shop.outcome(&before_any_agent).await["state"], "done");

    shop.old_order("ord_1", "", "").await;
    assert_says(&shop.alert("orders:stuck").await["why"], "no [stripe] section");
    shop.expect("reconcile", "order", "ord_1", "refused").await;
    shop.expect("finish", "order", "ord_1", "done").await;
    assert_eq!(shop.show("order", "ord_1").await["state"], "paid");
    assert_eq!(shop.events("ord_1").await, ["order.paid"]);

    shop.old_order("ord_2", "", "").await;
    eventually("the review", async || {
        text(&shop.show("order", "ord_2").await["why"]).contains("[stripe]").then_some(())
    })
    .await;
    drop(agent);
    let mut shop = shop;
    shop.open(RARE_SWEEPS).await;
    shop.until("order", "ord_2", "abandoned").await;
}

async fn the_table_refuses_what_cannot_be_an_order(db: TestDb) {
    for values in
        ["'', 1, 'usd'", "NULL, 1, 'usd'", "'a', -1, 'usd'", "'a', '4.5', 'usd'", "'a', 1, 'dollars'"]
    {
        let mut tx = db.store.write().await.unwrap();
        let insert = sql(format!("INSERT INTO unstuck_orders (id, amount, currency) VALUES ({values})"));
        assert!(insert.execute(&mut tx).await.is_err(), "{values}");
    }
}
