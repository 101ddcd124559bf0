use axum::body::Body;
use futures_util::stream;
use unstuck_core::outbox::MAX_PAYLOAD_BYTES;
use unstuck_testkit::{Answer, Engine, Receiver, TestDb, on_both};

use super::*;

on_both!(
    payloads_arrive_byte_for_byte,
    an_odd_reply_affects_only_its_message,
    an_oversized_payload_affects_only_its_message
);

async fn payloads_arrive_byte_for_byte(db: TestDb) {
    let receiver = Receiver::start().await;
    let _agent = db.agent(&destination("shop", "*", &receiver, "")).await;
    let largest = "x".repeat(MAX_PAYLOAD_BYTES as usize);
    let payloads = [
        "",
        "not json",
        " {\"big\": 9007199254740993,\r\n \"é\": \"\\u0000 💳\"} ",
        "'); --\\",
        &largest,
        &largest,
        &largest,
    ];
    let (topic, key) = ("a b\r\nx-injected: 1", "k".repeat(20_000));
    for payload in payloads {
        publish(&db, topic, Some(&key), payload).await;
    }
    until_count(&db, "sent", 7).await;
    assert!(receiver.accepted() == payloads);
    let request = &receiver.received()[0];
    assert_eq!(
        (request.header("unstuck-topic"), request.header("x-injected")),
        ("a%20b%0D%0Ax-injected%3A%201", "")
    );

    let listed = db.list("message", Some("sent")).await;
    for (place, payload, cut) in [(0, &largest[..256 << 10], true), (4, payloads[2], false), (6, "", false)] {
        let more = db.show("message", listed[place]["id"].as_str().unwrap()).await["more"].take();
        assert!(more["payload"] == payload && more["payload_cut"] == cut, "message {place}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn sqlite_text_that_is_not_utf8_is_delivered_as_it_is() {
    let (db, receiver) = (TestDb::new(Engine::Sqlite).await, Receiver::start().await);
    let _agent = db.agent(&destination("shop", "*", &receiver, "")).await;
    db.execute("INSERT INTO unstuck_outbox (topic, ordering_key, payload) VALUES (CAST(x'ff' AS TEXT), 7, x'00ff41')").await;
    until_count(&db, "sent", 1).await;
    assert_eq!(receiver.received()[0].body[..], [0, 255, 65]);
    assert_eq!(db.list("message", None).await[0]["title"], "\u{fffd} · 7");
}

async fn an_odd_reply_affects_only_its_message(db: TestDb) {
    let receiver = Receiver::start().await;
    receiver.answer(|request| {
        let endless = || Body::from_stream(stream::repeat(Ok::<_, String>("spam ")));
        match request.text().as_str() {
            "binary" => Answer::status(422).body(b"bad\0\xffbyte".to_vec()),
            "endless" => Answer::status(400).body(endless()),
            "endless success" => Answer::status(200).body(endless()),
            "redirect" => Answer::status(302).header("location", "/elsewhere"),
            _ => Answer::status(204),
        }
    });
    let _agent = db.agent(&destination("shop", "*", &receiver, NO_RETRIES)).await;
    let spam = format!("HTTP 400 Bad Request: {}…", "spam ".repeat(60));
    for (payload, error) in [
        ("binary", "HTTP 422 Unprocessable Entity: bad \u{fffd}byte"),
        ("endless", &spam),
        ("redirect", "HTTP 302 Found"),
    ] {
        let stuck = db.until("message", &publish(&db, "t", None, payload).await, "stuck").await;
        assert_eq!(stuck["facts"]["deliveries"][0]["last_error"], error);
    }
    for payload in ["endless success", "plain"] {
        db.until("message", &publish(&db, "t", None, payload).await, "sent").await;
    }
    assert!(receiver.received().iter().all(|request| request.path == "/shop"));
}

async fn an_oversized_payload_affects_only_its_message(db: TestDb) {
    let receiver = Receiver::start().await;
    let _agent = db.agent(&destination("shop", "*", &receiver, "")).await;
    let huge = publish(&db, "t", None, &"x".repeat(MAX_PAYLOAD_BYTES as usize + 1)).await;
    db.until("message", &publish(&db, "t", None, "small").await, "sent").await;
    let stuck = db.until("message", &huge, "stuck").await;
    assert_eq!(
        stuck["facts"]["deliveries"][0]["last_error"],
        "The payload is larger than the limit of 4 MiB"
    );
    assert_eq!(receiver.count(), 1);
}
