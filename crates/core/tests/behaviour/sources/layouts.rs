//! Tables as real libraries and shops make them.

use serde_json::json;
use unstuck_testkit::{Engine, TestDb};

use super::{appears, counts, script, source};
use crate::payments::shop::assert_says;

const UUID: &str = "7f1c0c1e-52d5-4f0a-9c67-0d7d3b1f6a11";

struct Layout {
    name: &'static str,
    table: &'static str,
    mapping: &'static str,
    id: &'static str,
    /// `{id}` stands for the id.
    insert: &'static str,
    state: &'static str,
    send: &'static str,
}

const LAYOUTS: [Layout; 5] = [
    Layout {
        name: "modulith",
        table: "CREATE TABLE event_publication (id uuid PRIMARY KEY, listener_id text, event_type text, serialized_event text,
            publication_date timestamptz, completion_date timestamptz)",
        mapping: r#"table = "event_publication"
            deletes_when_done = true
            columns = { id = "id", topic = "event_type", payload = "serialized_event", created_at = "publication_date", done_at = "completion_date" }"#,
        id: UUID,
        insert: "INSERT INTO event_publication VALUES ('{id}', 'l', 'OrderPaid', '{}', now(), NULL)",
        state: "pending",
        send: "DELETE FROM event_publication",
    },
    Layout {
        name: "cap",
        table: r#"CREATE SCHEMA cap;
            CREATE TABLE cap.published ("Id" bigint PRIMARY KEY, "Name" varchar(200), "Content" text, "Retries" int,
              "Added" timestamp, "StatusName" varchar(50))"#,
        mapping: r#"table = "cap.published"
            timezone = "america/new_york"
            columns = { id = "Id", topic = "Name", payload = "Content", attempts = "Retries", created_at = "Added", status = "StatusName" }
            states = { open = ["Scheduled", "Queued"], failed = ["failed"], done = ["Succeeded"] }"#,
        id: "9007199254740993001",
        insert: "INSERT INTO cap.published VALUES ({id}, 'OrderPaid', '{}', 50, now() AT TIME ZONE 'America/New_York', 'Failed')",
        state: "stuck",
        send: r#"UPDATE cap.published SET "StatusName" = 'Succeeded'"#,
    },
    Layout {
        name: "tram",
        table: "CREATE TABLE message (id varchar(1000) PRIMARY KEY, destination text, payload json, published smallint, creation_time bigint)",
        mapping: r#"table = "message"
            columns = { id = "id", topic = "destination", payload = "payload", status = "published", created_at = "creation_time" }
            states = { open = [0], done = [1] }"#,
        id: r"0000018c-o'x\1",
        insert: "INSERT INTO message VALUES ('{id}', 'OrderPaid', '{}', 0, @now)",
        state: "pending",
        send: "UPDATE message SET published = 1",
    },
    Layout {
        name: "masstransit",
        table: r#"CREATE TABLE "OutboxMessage" ("SequenceNumber" bigint PRIMARY KEY, "MessageType" text, "Body" text, "SentTime" timestamptz)"#,
        mapping: r#"table = "OutboxMessage"
            columns = { id = "SequenceNumber", topic = "MessageType", payload = "Body", created_at = "SentTime" }"#,
        id: "12",
        insert: r#"INSERT INTO "OutboxMessage" VALUES ({id}, 'OrderPaid', '{}', now())"#,
        state: "pending",
        send: r#"DELETE FROM "OutboxMessage""#,
    },
    Layout {
        name: "gruelbox",
        table: "CREATE TABLE TXNO_OUTBOX (id varchar(36) PRIMARY KEY, attempts int, blocked boolean, processed boolean, nextAttemptTime timestamp)",
        mapping: r#"query = """SELECT id, attempts, nextAttemptTime AS next_attempt, 'OrderPaid' AS topic,
                CASE WHEN processed THEN 'processed' WHEN blocked THEN 'blocked' ELSE 'due' END AS status FROM TXNO_OUTBOX;"""
            deletes_when_done = true
            columns = { id = "id", topic = "topic", attempts = "attempts", next_attempt_at = "next_attempt", status = "status" }
            states = { open = ["due"], failed = ["blocked"], done = ["processed"] }"#,
        id: UUID,
        insert: "INSERT INTO TXNO_OUTBOX VALUES ('{id}', 5, true, false, now())",
        state: "stuck",
        send: "UPDATE TXNO_OUTBOX SET processed = true",
    },
];

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn the_outboxes_of_five_libraries_can_be_mapped() {
    let (db, mut sections) = (TestDb::new(Engine::Postgres).await, String::new());
    for layout in &LAYOUTS {
        script(&db, layout.table).await;
        sections += &source(&db, layout.name, &format!("kind = \"messages\"\n{}", layout.mapping));
    }
    let _agent = db.agent(&sections).await;
    for Layout { name, id, insert, state, send, .. } in LAYOUTS {
        db.until("source", name, "current").await;
        let before = db.number("SELECT @now").await;
        db.execute(&insert.replace("{id}", &id.replace('\'', "''"))).await;
        let id = format!("{name}:{id}");
        assert_eq!(appears(&db, "message", &id, state).await["title"], "OrderPaid");
        let written = sql_time(&db, &id).await;
        assert!(
            (before - 1000..=db.number("SELECT @now").await).contains(&written),
            "{name}: {written} against {before}"
        );
        db.execute(send).await;
        appears(&db, "message", &id, "sent").await;
    }
}

async fn sql_time(db: &TestDb, id: &str) -> i64 {
    db.number(&format!(
        "SELECT created_at FROM unstuck_outbox WHERE public_id = '{}'",
        id.replace('\'', "''")
    ))
    .await
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn enums_and_decimals_are_read_exactly_and_a_bad_row_stops_no_other() {
    let db = TestDb::new(Engine::Postgres).await;
    script(&db, r#"CREATE TYPE "Status" AS ENUM ('NEW', 'PAID', 'LOST');
        CREATE TABLE "Order" (id text, "createdAt" timestamp(3), "updatedAt" timestamp(3), status "Status", total numeric(65, 30), currency text);
        INSERT INTO "Order" SELECT id, now(), now(), CAST(status AS "Status"), total, currency FROM (VALUES
          ('a', 'PAID', 19.99, 'USD'), ('b', 'PAID', 4200, 'jpy'), ('c', 'PAID', 4.205, 'kwd'), ('d', 'PAID', 19.999, 'usd'),
          ('e', 'LOST', 1, 'usd'), ('f', 'NEW', NULL, 'usd'), ('g', 'NEW', 1, 'usd'), ('g', 'NEW', 2, 'usd'), (NULL, 'NEW', 1, 'usd'),
          ('taken', 'NEW', 1, 'usd')) AS v (id, status, total, currency);
        INSERT INTO unstuck_orders (id, amount, currency) VALUES ('shop:taken', 7, 'usd')"#).await;
    let mapping = r#"kind = "orders"
        table = "Order"
        amount_unit = "major"
        columns = { id = "id", created_at = "createdAt", updated_at = "updatedAt", status = "status", amount = "total", currency = "currency" }
        states = { open = ["new"], paid = ["paid"] }"#;
    let _agent = db.agent(&source(&db, "shop", mapping)).await;
    let source = db.until("source", "shop", "partial").await;
    for (id, money) in [("a", "$19.99"), ("b", "¥4,200"), ("c", "KWD 4.205"), ("taken", "$0.07")] {
        assert_eq!(db.show("order", &format!("shop:{id}")).await["facts"]["amount"]["text"], money);
    }
    let unreadable = source["more"]["unreadable"].as_array().unwrap();
    assert_eq!(
        json!(unreadable.iter().map(|row| &row["id"]).collect::<Vec<_>>()),
        json!(["d", "e", "f", "g", "taken", "NULL"])
    );
    assert_says(&unreadable[1]["why"], "`LOST` in status is in no list");
    assert_eq!(db.alert("source-unreadable:shop").await["title"], "6 rows of shop cannot be read");

    // A closed row is found by its updated_at, and so is one that has been mended.
    db.execute(r#"UPDATE "Order" SET status = 'NEW', "updatedAt" = now() WHERE id IN ('a', 'e')"#).await;
    appears(&db, "order", "shop:a", "open").await;
    appears(&db, "order", "shop:e", "open").await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn sqlite_columns_may_hold_anything() {
    let db = TestDb::new(Engine::Sqlite).await;
    script(&db, "CREATE TABLE jobs (id PRIMARY KEY, at, failed, ended);
        INSERT INTO jobs (id, at, failed) VALUES (1, datetime('now'), 0), ('two', strftime('%Y-%m-%dT%H:%M:%fZ'), 1), (3, unixepoch(), 0),
          (4, julianday(), 0), (5, datetime('now', '-40 days'), 1), (6, 'yesterday', 0);
        UPDATE jobs SET ended = datetime('now') WHERE failed;
        CREATE TABLE blobs (id BLOB PRIMARY KEY);
        INSERT INTO blobs VALUES (X'00ff10')").await;
    let jobs = r#"kind = "runs"
        table = "jobs"
        columns = { id = "id", created_at = "at", status = "failed", done_at = "ended" }
        states = { open = [false], failed = [true] }"#;
    let blobs = "kind = \"messages\"\ntable = \"blobs\"\ncolumns.id = \"id\"";
    let _agent = db.agent(&(source(&db, "jobs", jobs) + &source(&db, "blobs", blobs))).await;
    let jobs = db.until("source", "jobs", "partial").await;
    assert_eq!(jobs["more"]["unreadable"], json!([{ "id": "6", "why": "`yesterday` in at is not a time" }]));
    assert_eq!(
        (counts(&db, "run").await, &jobs["facts"]["older"]),
        (vec!["waiting 3".into(), "failed 1".into()], &json!(1))
    );
    appears(&db, "message", "blobs:00ff10", "pending").await;
}
