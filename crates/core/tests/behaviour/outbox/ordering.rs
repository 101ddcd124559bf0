use std::time::Duration;

use unstuck_core::outbox::{self, Relay, Router};
use unstuck_core::worker::Loop;
use unstuck_testkit::{Answer, Engine, Receiver, TestDb, assert_in_key_order, eventually, on_both};

use super::*;

on_both!(
    keys_stay_in_order_through_failures_and_a_change_of_agents,
    a_failing_message_holds_only_its_own_key,
    a_hanging_key_with_a_long_queue_starves_no_other,
    many_or_large_hanging_messages_starve_no_other,
    an_agent_that_lost_its_lanes_records_nothing,
    an_agent_that_lacks_a_destination_keeps_its_messages,
    a_differing_config_alerts_and_loses_no_topic,
);

async fn keys_stay_in_order_through_failures_and_a_change_of_agents(db: TestDb) {
    let receiver = Receiver::start().await;
    let mut random = fastrand::Rng::with_seed(4);
    receiver.answer(move |_| {
        Answer::status([500, 422, 204, 204, 204, 204, 204, 204, 204, 204][random.usize(..10)])
    });
    let config = destination("shop", "*", &receiver, QUICK_RETRIES);
    // Two keys are long enough to be parked for their length alone.
    db.publish_many("t", "CASE WHEN i % 2 = 0 THEN 'long' || (i % 4) ELSE 'short' || (i % 97) END", 1200)
        .await;

    let _first = db.agent(&config).await;
    eventually("a start", async || (receiver.count() > 100).then_some(())).await;
    let _second = db.agent(&config).await;
    until_count(&db, "sent", 1200).await;

    assert_eq!(assert_in_key_order(&receiver.received()), 1200);
    assert_eq!(db.show("destination", "shop").await["facts"]["backlog"], 0);
    let holders = "SELECT count(DISTINCT agent_id) FROM unstuck_claims WHERE resource LIKE 'destination:%'";
    eventually("the lanes to be shared", async || (db.number(holders).await == 2).then_some(())).await;
}

async fn a_failing_message_holds_only_its_own_key(db: TestDb) {
    let receiver = Receiver::start().await;
    receiver.answer(|request| Answer::status(if request.text() == "poison" { 500 } else { 204 }));
    let _agent = db.agent(&destination("shop", "*", &receiver, NO_RETRIES)).await;
    let poison = publish(&db, "t", Some("a"), "poison").await;
    let behind = publish(&db, "t", Some("a"), "a:0").await;
    db.publish_many("t", "'a'", 300).await;
    // Enough keys to share every lane with the poison.
    db.publish_many("t", "'other' || i", 200).await;

    until_count(&db, "sent", 200).await;
    until_count(&db, "held", 301).await;
    db.until("message", &poison, "stuck").await;
    let held = db.show("message", &behind).await;
    assert_eq!(held["facts"]["deliveries"][0]["waits_behind"], poison);
    assert_eq!(action(&held, "retry")["allowed"], false);
    assert!(receiver.received().iter().all(|request| !request.text().starts_with("a:")));

    assert_eq!(db.command("fail", "message", &poison).await["state"], "done");
    until_count(&db, "sent", 501).await;
    assert_eq!(assert_in_key_order(&receiver.received()), 501);
    assert_eq!([count(&db, "failed").await, count(&db, "pending").await], [1, 0]);
}

async fn a_hanging_key_with_a_long_queue_starves_no_other(db: TestDb) {
    let receiver = Receiver::start().await;
    let hang = Duration::from_secs(3600);
    receiver.answer(move |request| {
        Answer::status(204).after(if request.text() == "slow:1" { hang } else { Duration::ZERO })
    });
    db.publish_many("t", "'slow'", 9000).await;
    let last = publish(&db, "t", Some("other"), "other:1").await;
    let _agent = db.agent(&destination("shop", "*", &receiver, "timeout = '1h'")).await;

    db.until("message", &last, "sent").await;
    assert_eq!(receiver.accepted(), ["slow:1", "other:1"]);
}

async fn many_or_large_hanging_messages_starve_no_other(db: TestDb) {
    let receiver = Receiver::start().await;
    receiver.answer(|request| {
        Answer::status(204).after(Duration::from_secs(if request.body.len() == 1 { 0 } else { 3600 }))
    });
    let _agent = db.agent(&destination("shop", "*", &receiver, "timeout = '1h'")).await;
    for _ in 0..3 {
        publish(&db, "t", None, &"x".repeat(3_800_000)).await;
    }
    db.publish_many("t", "'slow' || i", 12).await;
    db.until("message", &publish(&db, "t", None, "x").await, "sent").await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_lower_id_that_commits_later_is_delivered_and_its_key_stays_in_order() {
    let (db, receiver) = (TestDb::new(Engine::Postgres).await, Receiver::start().await);
    let _agent = db.agent(&destination("shop", "*", &receiver, "")).await;
    let mut slow = db.store.write().await.unwrap();
    slow.script("SET LOCAL idle_in_transaction_session_timeout = 0").await.unwrap();
    outbox::publish(&mut slow, "t", Some("a"), "a:1").await.unwrap();
    db.until("message", &publish(&db, "t", Some("b"), "b:1").await, "sent").await;

    slow.commit().await.unwrap();
    db.until("message", &publish(&db, "t", Some("a"), "a:2").await, "sent").await;
    assert_eq!(receiver.accepted(), ["b:1", "a:1", "a:2"]);
}

async fn an_agent_that_lost_its_lanes_records_nothing(db: TestDb) {
    let receiver = Receiver::start().await;
    receiver.answer(|_| Answer::status(500));
    let config = destination("shop", "*", &receiver, NO_RETRIES);
    let id = publish(&db, "t", Some("a"), "a:1").await;
    let frozen = db.worker(&config).await;
    let mut relay = Relay::new(&frozen, &frozen.config.destinations[0]).unwrap();
    let mut failure_in_hand = frozen.wakeups.subscribe("outbox:shop");
    Router::new(&frozen).pass().await.unwrap();
    failure_in_hand.mark_unchanged();
    relay.pass().await.unwrap();
    failure_in_hand.changed().await.unwrap();

    db.store.advance_clock(Duration::from_secs(60));
    receiver.answer(|_| Answer::status(204).after(Duration::from_secs(3600)));
    let _successor = db.agent(&config).await;
    eventually("the takeover", async || (receiver.count() == 2).then_some(())).await;
    relay.pass().await.unwrap();

    let message = db.show("message", &id).await;
    assert_eq!(
        (&message["state"], &message["facts"]["deliveries"][0]["attempts"]),
        (&"pending".into(), &0.into())
    );
}

async fn an_agent_that_lacks_a_destination_keeps_its_messages(db: TestDb) {
    let (audit, shop) = (Receiver::start().await, Receiver::start().await);
    let (with_audit, with_shop) =
        (destination("audit", "*", &audit, ""), destination("shop", "*", &shop, ""));
    let earlier = db.worker(&with_audit).await;
    unstuck_core::agent::stop::record_clean_stop(&db.store, &earlier.id).await.unwrap();
    let _without_audit = db.agent(&with_shop).await;
    let id = publish(&db, "t", None, "a:1").await;

    until_count(&db, "sent", 1).await;
    assert_eq!(
        db.alert("unserved:destination").await["title"],
        "No running agent works on destination audit"
    );
    assert_eq!(db.show("message", &id).await["state"], "pending");

    let _with_audit = db.agent(&with_audit).await;
    db.until("message", &id, "sent").await;
    assert_eq!([audit.accepted(), shop.accepted()], [["a:1"], ["a:1"]]);
}

async fn a_differing_config_alerts_and_loses_no_topic(db: TestDb) {
    let (old, new) = (Receiver::start().await, Receiver::start().await);
    let _old = db.agent(&destination("shop", "order.*", &old, "")).await;
    let newer = db.agent(&destination("shop", "user.*", &new, "")).await;
    assert_eq!(
        db.alert("config-differs").await["title"],
        "Agent test has another config for destination shop"
    );
    let held_by_new = format!(
        "SELECT count(*) FROM unstuck_claims WHERE resource LIKE 'destination:%' AND agent_id = '{}'",
        newer.worker.id
    );
    eventually("the handover", async || (db.number(&held_by_new).await == 16).then_some(())).await;

    publish(&db, "order.paid", Some("a"), "a:1").await;
    publish(&db, "user.joined", Some("a"), "a:2").await;
    until_count(&db, "sent", 2).await;
    assert_eq!((old.count(), new.accepted()), (0, vec!["a:1".into(), "a:2".into()]));
}
