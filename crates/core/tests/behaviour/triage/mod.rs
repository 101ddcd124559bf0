mod bulk;
mod groups;
mod lists;

use serde_json::{Value, json};
use unstuck_testkit::{Answer, Receiver, TestDb};

use crate::outbox::{NO_RETRIES, destination, until_count};

/// Leaves `locked` messages stuck on one cause and three on another, with no agent running.
async fn stuck_messages(db: &TestDb, locked: usize) -> (Receiver, String) {
    let receiver = Receiver::start().await;
    receiver.answer(|request| match request.header("unstuck-topic") {
        "invoice.due" => Answer::status(409).body(format!("invoice {} is locked", request.text())),
        _ => Answer::status(422).body("no such customer"),
    });
    let config = destination("invoicing", "*", &receiver, NO_RETRIES);
    let _agent = db.agent(&config).await;
    db.publish_many("invoice.due", "'ord_' || i", locked).await;
    db.publish_many("customer.new", "'cus_' || i", 3).await;
    until_count(db, "stuck", locked as i64 + 3).await;
    (receiver, config)
}

async fn groups(db: &TestDb) -> Vec<Value> {
    serde_json::from_value(db.ask(json!({ "type": "attention" })).await.unwrap()["groups"].take()).unwrap()
}

async fn preview(db: &TestDb, verb: &str, kind: &str, selection: Value) -> Value {
    db.ask(json!({ "type": "preview", "verb": verb, "kind": kind, "selection": selection })).await.unwrap()
}

fn field<'a>(items: &'a [Value], name: &str) -> Vec<&'a str> {
    items.iter().map(|item| item[name].as_str().unwrap()).collect()
}
