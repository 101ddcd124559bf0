use std::time::Duration;

use unstuck_testkit::{Answer, Receiver, TestDb, eventually, on_both};

use super::*;

on_both!(
    a_message_past_its_window_waits_for_a_person,
    retry_after_is_honoured,
    retrying_a_failed_message_warns_that_it_is_out_of_order,
    a_message_failed_while_buffered_is_not_sent,
    failing_one_destination_leaves_the_others,
);

async fn a_message_past_its_window_waits_for_a_person(db: TestDb) {
    let receiver = Receiver::start().await;
    receiver.answer(|_| Answer::status(503).body("invoice 1204 is locked"));
    let _agent = db.agent(&destination("shop", "*", &receiver, QUICK_RETRIES)).await;
    let id = publish(&db, "t", Some("a"), "a:1").await;
    eventually("retries", async || (receiver.count() >= 3).then_some(())).await;
    assert_eq!(db.show("message", &id).await["state"], "retrying");

    db.store.advance_clock(Duration::from_secs(3601));
    let stuck = db.until("message", &id, "stuck").await;
    assert_eq!(stuck["cause"], "HTTP 503 Service Unavailable: invoice # is locked");
    assert_eq!(action(&stuck, "retry")["recommended"], true);
    assert_eq!(db.alert("messages-stuck").await["title"], "1 message to shop needs a person");

    receiver.answer(|_| Answer::status(200));
    assert_eq!(db.command("retry", "message", &id).await["state"], "done");
    let sent = db.until("message", &id, "sent").await;
    assert_eq!(sent["facts"]["deliveries"][0]["attempts"], receiver.count());
    assert!(receiver.received().iter().all(|request| request.header("webhook-id") == id));
    assert_eq!(db.command("retry", "message", &id).await["detail"], "It has been delivered.");
    eventually("the alert to resolve", async || {
        db.store.advance_clock(Duration::from_millis(500));
        db.list("alert", Some("resolved"))
            .await
            .into_iter()
            .find(|alert| alert["facts"]["key"] == "messages-stuck:shop")
    })
    .await;
}

async fn retry_after_is_honoured(db: TestDb) {
    let receiver = Receiver::start().await;
    receiver.answer(|_| Answer::status(429).header("retry-after", "600"));
    let _agent = db.agent(&destination("shop", "*", &receiver, QUICK_RETRIES)).await;
    db.until("message", &publish(&db, "t", None, "{}").await, "retrying").await;
    let wait = db.number("SELECT next_attempt_at - failing_since FROM unstuck_deliveries").await;
    assert_eq!((wait, receiver.count()), (600_000, 1));
}

async fn retrying_a_failed_message_warns_that_it_is_out_of_order(db: TestDb) {
    let receiver = Receiver::start().await;
    receiver.answer(|request| Answer::status(if request.text() == "first" { 400 } else { 204 }));
    let _agent = db.agent(&destination("shop", "*", &receiver, NO_RETRIES)).await;
    let first = publish(&db, "t", Some("a"), "first").await;
    let second = publish(&db, "t", Some("a"), "second").await;
    db.until("message", &first, "stuck").await;
    db.command("fail", "message", &first).await;
    db.until("message", &second, "sent").await;

    let failed = db.show("message", &first).await;
    let retry = action(&failed, "retry");
    assert!(
        retry["dangerous"] == true && retry["explanation"].as_str().unwrap().contains("arrives out of order"),
        "{retry}"
    );
    receiver.answer(|_| Answer::status(204));
    assert!(
        db.command("retry", "message", &first).await["detail"].as_str().unwrap().contains("out of order")
    );
    assert_eq!(db.until("message", &first, "sent").await["facts"]["deliveries"][0]["attempts"], 2);
    assert_eq!(receiver.accepted(), ["second", "first"]);
}

async fn a_message_failed_while_buffered_is_not_sent(db: TestDb) {
    let receiver = Receiver::start().await;
    let _agent = db.agent(&destination("shop", "*", &receiver, "")).await;
    db.command("pause", "destination", "shop").await;
    let unwanted = publish(&db, "t", Some("a"), "unwanted").await;
    let wanted = publish(&db, "t", Some("a"), "wanted").await;
    let routed = async || {
        Some(db.show("message", &wanted).await)
            .filter(|message| message["why"] == "Waiting for shop, which is paused.")
    };
    eventually("routing", routed).await;
    // Time for the relay to read both, which is the case at stake.
    tokio::time::sleep(Duration::from_millis(300)).await;

    db.command("fail", "message", &unwanted).await;
    db.command("resume", "destination", "shop").await;
    db.until("message", &wanted, "sent").await;
    assert_eq!(receiver.accepted(), ["wanted"]);
}

async fn failing_one_destination_leaves_the_others(db: TestDb) {
    let (broken, paused) = (Receiver::start().await, Receiver::start().await);
    broken.answer(|_| Answer::status(400));
    let _agent = db
        .agent(&(destination("broken", "*", &broken, NO_RETRIES) + &destination("paused", "*", &paused, "")))
        .await;
    db.command("pause", "destination", "paused").await;
    let id = publish(&db, "t", None, "{}").await;
    let stuck = db.until("message", &id, "stuck").await;
    assert_eq!(
        action(&stuck, "fail")["explanation"],
        "Gives up on delivering it to broken, and keeps it here."
    );

    db.command("fail", "message", &id).await;
    db.command("resume", "destination", "paused").await;
    let deliveries = db.until("message", &id, "failed").await["facts"]["deliveries"].take();
    assert_eq!([&deliveries[0]["state"], &deliveries[1]["state"]], ["failed", "sent"]);
}
