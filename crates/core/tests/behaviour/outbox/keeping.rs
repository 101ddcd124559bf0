use std::time::Duration;

use unstuck_core::outbox::Keeper;
use unstuck_core::store::sql;
use unstuck_core::worker::Loop;
use unstuck_testkit::{Answer, Engine, Receiver, TestDb, on_both};

use super::*;

on_both!(only_messages_sent_everywhere_are_pruned, lists_page_through_every_message_once);

const DAY: Duration = Duration::from_secs(86_400);

async fn only_messages_sent_everywhere_are_pruned(db: TestDb) {
    let receiver = Receiver::start().await;
    receiver.answer(|request| Answer::status(if request.path == "/picky" { 400 } else { 204 }));
    let agent = db
        .agent(
            &(destination("all", "order.*", &receiver, "")
                + &destination("picky", "order.odd", &receiver, NO_RETRIES)),
        )
        .await;
    let half_sent = publish(&db, "order.odd", None, "{}").await;
    let failed = publish(&db, "order.odd", None, "{}").await;
    let unrouted = publish(&db, "other", None, "{}").await;
    db.publish_many("order.paid", "'k' || i", 1500).await;
    until_count(&db, "sent", 1502).await;
    db.until("message", &failed, "stuck").await;
    db.command("fail", "message", &failed).await;
    let mut keeper = Keeper::new(&agent.worker);
    drop(agent);

    for (days, left) in [(6, 1503), (2, 3)] {
        db.store.advance_clock(DAY * days);
        while keeper.pass().await.unwrap() < Duration::from_secs(1) {}
        assert_eq!(db.number("SELECT count(*) FROM unstuck_outbox").await, left);
    }
    let left: Vec<_> = db.list("message", None).await.iter().map(|message| message["id"].clone()).collect();
    assert_eq!(left, [unrouted, failed, half_sent]);
    assert_eq!([count(&db, "sent").await, db.number("SELECT count(*) FROM unstuck_receipts").await], [2, 2]);

    let by_hand = sql("DELETE FROM unstuck_outbox").execute(&mut db.store.write().await.unwrap()).await;
    assert!(by_hand.unwrap_err().message.contains("unsent and cannot be deleted"));
}

async fn lists_page_through_every_message_once(db: TestDb) {
    db.publish_many("t", "'k' || i", 25).await;
    let (mut keys, mut after) = (Vec::new(), Value::Null);
    for _ in 0..3 {
        let query = serde_json::json!({ "state": " Pending", "limit": 10, "after": after });
        let mut page =
            db.ask(serde_json::json!({ "type": "list", "kind": "message", "query": query })).await.unwrap();
        keys.extend(
            page["items"].as_array().unwrap().iter().map(|message| message["facts"]["ordering_key"].clone()),
        );
        after = page["next"].take();
    }
    assert_eq!(keys, (1..=25).rev().map(|number| format!("k{number}")).collect::<Vec<_>>());
    assert_eq!(after, Value::Null);
}

#[tokio::test(flavor = "multi_thread")]
async fn an_application_needs_only_the_right_to_insert() {
    let db = TestDb::new(Engine::Postgres).await;
    let mut tx = db.store.write().await.unwrap();
    tx.script(
        "CREATE ROLE inserts_only; GRANT INSERT ON unstuck_outbox TO inserts_only; SET LOCAL ROLE inserts_only;
         INSERT INTO unstuck_outbox (topic, ordering_key, payload) VALUES ('t', NULL, '{}')",
    )
    .await
    .unwrap();
    tx.commit().await.unwrap();
    assert_eq!(count(&db, "pending").await, 1);
}
