use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use unstuck_testkit::{Answer, Receiver, TestDb, assert_in_key_order, eventually, free_port, on_both};

use super::*;

on_both!(
    a_dead_destination_holds_only_itself_and_recovers_unaided,
    an_outage_longer_than_the_window_is_probed_and_costs_no_clicks,
    an_outage_does_not_count_against_the_window,
    a_loop_that_keeps_failing_alerts,
    good_messages_get_through_among_many_more_bad_ones,
    a_destination_that_answers_gone_is_paused,
    the_rate_limit_is_never_exceeded,
    an_unrouted_message_alerts_and_goes_out_once_it_has_a_destination,
    a_forgotten_destination_gets_nothing_more,
);

async fn a_dead_destination_holds_only_itself_and_recovers_unaided(db: TestDb) {
    let (port, healthy) = (free_port(), Receiver::start().await);
    let dead = format!(
        "[[destination]]\nname = 'dead'\ntopics = ['*']\nurl = 'http://127.0.0.1:{port}/secret-path'\n{QUICK_RETRIES}\n"
    );
    let _agent = db.agent(&(dead + &destination("healthy", "*", &healthy, ""))).await;
    db.publish_many("t", "'k' || (i % 20)", 200).await;
    until_count(&db, "sent", 200).await;
    let down = db.until("destination", "dead", "down").await;
    assert_eq!((&down["facts"]["backlog"], &down["facts"]["drains_in_seconds"]), (&200.into(), &Value::Null));
    assert!(
        down["facts"]["last_error"].as_str().unwrap().starts_with("Cannot connect: Connection refused"),
        "{down}"
    );
    assert!(!down.to_string().contains("secret-path"));

    let revived = Receiver::on_port(port).await;
    until_count(&db, "sent", 400).await;
    assert_eq!(assert_in_key_order(&revived.received()), 200);
    db.until("destination", "dead", "up").await;
}

async fn an_outage_longer_than_the_window_is_probed_and_costs_no_clicks(db: TestDb) {
    let receiver = Receiver::start().await;
    receiver.answer(|_| Answer::status(503));
    let _agent = db.agent(&destination("shop", "*", &receiver, QUICK_RETRIES)).await;
    db.publish_many("t", "'k' || i", 500).await;
    db.until("destination", "shop", "down").await;
    db.store.advance_clock(Duration::from_secs(3 * 86_400));
    assert_eq!(db.alert("destination-down").await["title"], "Destination shop is down");
    let before = receiver.count();
    eventually("a probe", async || (receiver.count() > before).then_some(())).await;
    // At most 12 before it counts as down, and 40 probes until they are 10 s apart.
    assert!(receiver.count() < 60, "{} requests to a destination that is down", receiver.count());

    receiver.answer(|_| Answer::status(204));
    until_count(&db, "sent", 500).await;
}

async fn good_messages_get_through_among_many_more_bad_ones(db: TestDb) {
    let receiver = Receiver::start().await;
    receiver.answer(|request| Answer::status(if request.text().starts_with("good") { 204 } else { 500 }));
    db.publish_many("t", "'bad' || i", 500).await;
    db.publish_many("t", "CASE WHEN i % 10 = 0 THEN 'good' ELSE 'worse' END || i", 1000).await;
    let _agent =
        db.agent(&destination("shop", "*", &receiver, "retry = { period = '1h', window = '2h' }")).await;
    until_count(&db, "sent", 100).await;
}

async fn an_outage_does_not_count_against_the_window(db: TestDb) {
    let port = free_port();
    let retry = "retry = { period = '30m', window = '1h' }";
    let _agent = db
        .agent(&format!(
            "[[destination]]\nname = 'shop'\ntopics = ['*']\nurl = 'http://127.0.0.1:{port}'\n{retry}"
        ))
        .await;
    db.publish_many("t", "'k' || i", 3).await;
    until_count(&db, "retrying", 3).await;
    let wait = db.number("SELECT max(next_attempt_at) - @now FROM unstuck_deliveries").await;
    assert!(wait <= 10_000, "the next probe is {wait} ms away");

    let receiver = Receiver::on_port(port).await;
    receiver.answer(|_| Answer::status(422));
    db.store.advance_clock(Duration::from_secs(86_400));
    let rejected = "SELECT count(*) FROM unstuck_deliveries WHERE last_error LIKE 'HTTP 422%'";
    eventually("an attempt each", async || (db.number(rejected).await == 3).then_some(())).await;
    assert_eq!(count(&db, "retrying").await, 3);
}

async fn a_loop_that_keeps_failing_alerts(db: TestDb) {
    let _agent = db.agent("").await;
    db.execute("ALTER TABLE unstuck_routing RENAME TO misplaced").await;
    let alert = db.alert("loop-failing:outbox router").await;
    assert!(alert["why"].as_str().unwrap().contains("unstuck_routing"), "{alert}");
}

async fn a_destination_that_answers_gone_is_paused(db: TestDb) {
    let receiver = Receiver::start().await;
    receiver.answer(|_| Answer::status(410));
    let _agent = db.agent(&destination("shop", "*", &receiver, QUICK_RETRIES)).await;
    let id = publish(&db, "t", None, "{}").await;
    db.until("destination", "shop", "paused").await;
    receiver.answer(|_| Answer::status(204));
    tokio::time::sleep(Duration::from_millis(600)).await;
    assert_eq!(receiver.count(), 1);

    db.command("resume", "destination", "shop").await;
    db.until("message", &id, "sent").await;
}

async fn the_rate_limit_is_never_exceeded(db: TestDb) {
    let (receiver, last_arrival) = (Receiver::start().await, Arc::new(Mutex::new(Instant::now())));
    let noted = last_arrival.clone();
    receiver.answer(move |_| {
        *noted.lock().unwrap() = Instant::now();
        Answer::status(204)
    });
    let _agent = db.agent(&destination("shop", "*", &receiver, "max_per_second = 20")).await;
    let started = Instant::now();
    db.publish_many("t", "'k' || i", 41).await;
    until_count(&db, "sent", 41).await;
    let took = *last_arrival.lock().unwrap() - started;
    assert!(took >= Duration::from_millis(1990), "41 messages in {took:?}");
}

async fn an_unrouted_message_alerts_and_goes_out_once_it_has_a_destination(db: TestDb) {
    let receiver = Receiver::start().await;
    let _agent = db.agent(&destination("shop", "order.*", &receiver, "")).await;
    let id = publish(&db, "user.joined", Some("a"), "a:1").await;
    let unwanted = publish(&db, "user.joined", None, "unwanted").await;
    db.until("message", &unwanted, "unrouted").await;
    db.command("fail", "message", &unwanted).await;
    let alert = db.alert("messages-unrouted").await;
    assert!(alert["why"].as_str().unwrap().contains("user.joined"), "{alert}");
    assert_eq!(db.list("message", Some("unrouted")).await[0]["id"], id);

    let _with_users = db.agent(&destination("users", "user.*", &receiver, "")).await;
    db.until("message", &publish(&db, "user.left", Some("a"), "a:2").await, "sent").await;
    assert_eq!(receiver.accepted(), ["a:1", "a:2"]);
    assert_eq!(db.show("message", &unwanted).await["state"], "failed");
}

async fn a_forgotten_destination_gets_nothing_more(db: TestDb) {
    let receiver = Receiver::start().await;
    let earlier = db.worker(&destination("old", "*", &receiver, "")).await;
    assert_eq!(
        db.command("forget", "destination", "old").await["detail"],
        "A running agent still has it in its config."
    );
    db.execute("UPDATE unstuck_agents SET lease_until = 0").await;
    let _agent = db.agent(&destination("new", "*", &receiver, "")).await;
    let before = publish(&db, "t", None, "before").await;
    until_count(&db, "sent", 1).await;

    assert_eq!(
        db.command("forget", "destination", "old").await["detail"],
        "Forgotten, and 1 message given up on."
    );
    assert_eq!(action(&db.until("message", &before, "failed").await, "retry")["allowed"], false);
    db.execute(&format!("UPDATE unstuck_agents SET lease_until = @now + 600000 WHERE id = '{}'", earlier.id))
        .await;
    db.until("message", &publish(&db, "t", None, "after").await, "sent").await;
    assert_eq!(db.list("destination", None).await.len(), 1);
}
