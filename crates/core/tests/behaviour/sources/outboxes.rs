use std::time::Duration;

use serde_json::json;
use unstuck_core::outbox::Keeper;
use unstuck_core::sources::Connection;
use unstuck_core::worker::Loop;
use unstuck_testkit::{Engine, Proxy, Receiver, TestDb, eventually, on_both};

use super::{appears, counts, expect, refreshed, script, source};
use crate::payments::shop::{action, assert_says};

on_both!(
    both_kinds_of_hand_made_outbox_alert_when_their_relay_stops,
    old_rows_are_one_count_and_open_ones_outlive_the_window_and_pruning,
    a_changed_schema_is_stale_and_never_empty,
    a_connection_cannot_write,
    a_source_that_names_another_table_starts_afresh,
);

const DAY: i64 = 86_400_000;
const TABLE: &str =
    "CREATE TABLE outbox (id BIGINT PRIMARY KEY, topic TEXT, body TEXT, secret TEXT, at BIGINT,
    sent_at BIGINT, tries BIGINT DEFAULT 0, error TEXT, next_at BIGINT)";
const MAPPING: &str = r#"kind = "messages"
table = "outbox"
columns = { id = "id", topic = "topic", payload = "body", created_at = "at", done_at = "sent_at", attempts = "tries", error = "error", next_attempt_at = "next_at" }"#;

async fn both_kinds_of_hand_made_outbox_alert_when_their_relay_stops(db: TestDb) {
    script(&db, &format!("{TABLE};\nCREATE TABLE queue (id INTEGER PRIMARY KEY, body TEXT)")).await;
    let ours = Receiver::start().await;
    let sections = [
        source(&db, "kept", &format!("{MAPPING}\nlink = \"https://shop.test/outbox/{{id}}\"")),
        source(
            &db,
            "emptied",
            "kind = \"messages\"\ntable = \"queue\"\ncolumns = { id = \"id\", payload = \"body\" }",
        ),
        format!("[[destination]]\nname = \"all\"\ntopics = [\"*\"]\nurl = \"{}\"", ours.url),
    ];
    let _agent = db.agent(&sections.concat()).await;
    script(&db, &format!("INSERT INTO outbox (id, topic, body, secret, at) VALUES (1, 'order.paid', 'one', 's3cret', @now);
        INSERT INTO outbox (id, topic, body, at, next_at) VALUES (2, 'reminder', 'later', @now, @now + {DAY});
        INSERT INTO queue VALUES (1, 'first')")).await;
    let message = appears(&db, "message", "kept:1", "pending").await;
    assert_eq!((&message["source"], &message["more"]["payload"]), (&json!("kept"), &json!("one")));
    assert_eq!(message["facts"]["origin"]["link"], "https://shop.test/outbox/1");
    assert!(!message.to_string().contains("s3cret"));
    assert_says(&action(&message, "retry")["explanation"], "set `retry` under its [source.write_back]");
    expect(&db, "retry", "message", "kept:1", "refused").await;
    appears(&db, "message", "emptied:1", "pending").await;

    // Their relay works, and a row that is not due yet is no reason to worry.
    script(&db, "UPDATE outbox SET sent_at = @now WHERE id = 1;\nDELETE FROM queue").await;
    appears(&db, "message", "kept:1", "sent").await;
    appears(&db, "message", "emptied:1", "sent").await;
    db.store.advance_clock(Duration::from_secs(600));
    for name in ["kept", "emptied"] {
        refreshed(&db, name).await;
        assert_eq!(db.show("source", name).await["state"], "current");
    }

    // It stops. An id may be used again.
    script(&db, "INSERT INTO outbox (id, topic, body, at) VALUES (3, 'order.paid', 'three', @now);\nINSERT INTO queue VALUES (1, 'second')").await;
    appears(&db, "message", "kept:3", "pending").await;
    assert_eq!(appears(&db, "message", "emptied:1", "pending").await["more"]["payload"], "second");
    db.store.advance_clock(Duration::from_secs(301));
    for name in ["kept", "emptied"] {
        assert_says(&db.alert(&format!("source-stalled:{name}")).await["why"], "1 unsent message overdue");
    }
    assert_eq!(counts(&db, "message").await, ["pending 3", "sent 1"]);

    script(&db, "UPDATE outbox SET sent_at = @now WHERE id = 3;\nDELETE FROM queue").await;
    for name in ["kept", "emptied"] {
        db.until("source", name, "current").await;
    }
    assert_eq!(counts(&db, "message").await, ["pending 1", "sent 3"]);
    assert_eq!(ours.count(), 0, "their messages are never delivered here");
}

async fn old_rows_are_one_count_and_open_ones_outlive_the_window_and_pruning(db: TestDb) {
    script(&db, &format!("{TABLE};
        INSERT INTO outbox (id, at, sent_at) VALUES (1, @now - 400 * {DAY}.0, NULL), (2, @now - 31 * {DAY}.0, NULL),
          (3, @now - 31 * {DAY}.0, @now), (4, @now - 29 * {DAY}.0, NULL), (50, @now, @now);
        INSERT INTO outbox (id, at, tries, error) VALUES (60, @now, 1, 'HTTP 503 for order 17')")).await;
    let sections =
        source(&db, "shop", &format!("full_pass_every = \"200ms\"\n{MAPPING}\n[outbox]\nkeep_sent = \"1h\""));
    let agent = db.agent(&sections).await;
    assert_eq!(db.until("source", "shop", "current").await["facts"]["older"], 2);
    assert_eq!(counts(&db, "message").await, ["retrying 1", "pending 1", "sent 1"]);

    assert_eq!(
        db.show("source", "shop").await["facts"]["oldest_at"],
        db.show("message", "shop:4").await["at"]
    );

    // More failed attempts change the words, and no decision.
    let before = db.show("message", "shop:60").await;
    assert_eq!(before["cause"], "HTTP 503 for order #");
    db.execute("UPDATE outbox SET tries = 2 WHERE id = 60").await;
    refreshed(&db, "shop").await;
    let after = db.show("message", "shop:60").await;
    assert_says(&after["why"], "after 2 attempts");
    assert_eq!(after["version"], before["version"]);

    // A commit so late that no overlap reaches it, and a row that was sent and is not any more.
    db.execute(&format!("INSERT INTO outbox (id, at) VALUES (-5000, @now - {DAY})")).await;
    appears(&db, "message", "shop:-5000", "pending").await;
    db.execute("UPDATE outbox SET sent_at = NULL WHERE id = 50").await;
    appears(&db, "message", "shop:50", "pending").await;
    db.execute("UPDATE outbox SET sent_at = @now WHERE id IN (50, -5000)").await;
    appears(&db, "message", "shop:50", "sent").await;
    refreshed(&db, "shop").await;

    let worker = agent.worker.clone();
    drop(agent);
    db.store.advance_clock(Duration::from_secs(2 * 86_400));
    let mut keeper = Keeper::new(&worker);
    while keeper.pass().await.unwrap() < Duration::from_secs(1) {}
    let restarted_at = db.number("SELECT @now").await;
    let _agent = db.agent(&sections).await;
    let passed = format!("SELECT count(*) FROM unstuck_sources WHERE full_pass_at > {restarted_at}");
    eventually("a full pass", async || (db.number(&passed).await == 1).then_some(())).await;
    assert_eq!(counts(&db, "message").await, ["retrying 1", "pending 1"]);
    assert_eq!(db.show("source", "shop").await["facts"]["older"], 2);
}

async fn a_changed_schema_is_stale_and_never_empty(db: TestDb) {
    script(&db, &format!("{TABLE};\nINSERT INTO outbox (id, at) VALUES (1, @now)")).await;
    let agent = db.agent(&source(&db, "shop", MAPPING)).await;
    db.until("source", "shop", "current").await;
    for (change, back, cause) in [
        (
            "ALTER TABLE outbox RENAME COLUMN error TO fault",
            "ALTER TABLE outbox RENAME COLUMN fault TO error",
            "error",
        ),
        ("ALTER TABLE outbox RENAME TO events", "ALTER TABLE events RENAME TO outbox", "outbox"),
    ] {
        db.execute(change).await;
        assert_says(&db.until("source", "shop", "stale").await["why"], cause);
        let message = db.show("message", "shop:1").await;
        assert_eq!(message["state"], "pending");
        assert_says(&message["why"], "Stale: shop was last read at");
        db.store.advance_clock(Duration::from_secs(11));
        db.alert("source-stale:shop").await;
        db.execute(back).await;
        db.until("source", "shop", "current").await;
    }

    // The clock has jumped past the agent's lease.
    let alive = "SELECT count(*) FROM unstuck_agents WHERE lease_until > @now";
    eventually("a heartbeat", async || (db.number(alive).await == 1).then_some(())).await;
    expect(&db, "forget", "source", "shop", "refused").await;
    drop(agent);
    db.store.advance_clock(Duration::from_secs(120));
    assert_says(&db.until("source", "shop", "stale").await["why"], "No agent is reading it");
    expect(&db, "forget", "source", "shop", "done").await;
    assert!(counts(&db, "message").await.is_empty() && counts(&db, "source").await.is_empty());
    assert_eq!(db.number("SELECT count(*) FROM outbox").await, 1);
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_source_that_is_down_is_stale_and_its_password_stays_out_of_sight() {
    let db = TestDb::new(Engine::Postgres).await;
    script(&db, &format!("{TABLE};\nINSERT INTO outbox (id, at) VALUES (1, @now)")).await;
    let proxy = Proxy::before(&db).await;
    let section = source(&db, "shop", &format!("timeout = \"1s\"\n{MAPPING}"));
    let _agent =
        db.agent(&section.replace(&db.url, &proxy.url.replace("postgres@", "postgres:hunter2@"))).await;
    for outage in [Proxy::cut, Proxy::hang] {
        db.until("source", "shop", "current").await;
        outage(&proxy);
        let stale = db.until("source", "shop", "stale").await;
        assert_says(&stale["why"], "Cannot reach postgres://postgres@127.0.0.1");
        assert!(!stale.to_string().contains("hunter2"));
        assert_eq!(counts(&db, "message").await, ["pending 1"]);
        proxy.open();
    }
    assert_eq!(db.number("SELECT count(*) FROM unstuck_definitions WHERE summary LIKE '%hunter2%'").await, 0);
}

async fn a_connection_cannot_write(db: TestDb) {
    script(&db, &format!("{TABLE};\nINSERT INTO outbox (id) VALUES (1)")).await;
    let connect =
        |timeout| Connection::new(db.store.location().clone(), None, Duration::from_millis(timeout));
    for statement in [
        "DELETE FROM outbox RETURNING id",
        "COMMIT; DELETE FROM outbox",
        "SELECT 1 /* /* */ ' */; COMMIT; DELETE FROM outbox; --'",
    ] {
        let _ = connect(30_000).query(statement).await;
        assert_eq!(db.number("SELECT count(*) FROM outbox").await, 1, "{statement}");
    }
    let endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT count(*) FROM n";
    let error = connect(100).query(endless).await.unwrap_err();
    assert!(error.message.contains("100 ms"), "{error}");
}

async fn a_source_that_names_another_table_starts_afresh(db: TestDb) {
    let rows = "INSERT INTO outbox (id, at) VALUES (1, @now);\nINSERT INTO events (id, at) VALUES (2, @now), (3, @now - 7200000)";
    script(&db, &format!("{TABLE};\n{};\n{rows}", TABLE.replace("outbox", "events"))).await;
    let agent = db.agent(&source(&db, "shop", MAPPING)).await;
    appears(&db, "message", "shop:1", "pending").await;
    drop(agent);
    db.store.advance_clock(Duration::from_secs(10));

    let other = format!("watch_from = \"1h\"\n{}", MAPPING.replace("\"outbox\"", "\"events\""));
    let _agent = db.agent(&source(&db, "shop", &other)).await;
    appears(&db, "message", "shop:2", "pending").await;
    refreshed(&db, "shop").await;
    assert_eq!(counts(&db, "message").await, ["pending 1"], "the first table's row does not pass for sent");
    assert_eq!(db.show("source", "shop").await["facts"]["older"], 1);
}
