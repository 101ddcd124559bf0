mod destinations;
mod keeping;
mod odd_input;
mod ordering;
mod retries;

use serde_json::Value;
use unstuck_core::outbox;
use unstuck_testkit::{Receiver, TestDb, eventually};

pub const QUICK_RETRIES: &str = "retry = { base = '5ms', max = '20ms', window = '1h' }";
pub const NO_RETRIES: &str = "retry = { period = '1h', window = '1s' }";

pub fn destination(name: &str, topic: &str, receiver: &Receiver, more: &str) -> String {
    format!(
        "[[destination]]\nname = '{name}'\ntopics = ['{topic}']\nurl = '{}/{name}'\n{more}\n",
        receiver.url
    )
}

pub async fn publish(db: &TestDb, topic: &str, key: Option<&str>, payload: &str) -> String {
    let mut tx = db.store.write().await.unwrap();
    let id = outbox::publish(&mut tx, topic, key, payload).await.unwrap();
    tx.commit().await.unwrap();
    id
}

pub async fn count(db: &TestDb, state: &str) -> i64 {
    let counts = db.ask(serde_json::json!({ "type": "counts", "kind": "message" })).await.unwrap();
    counts.as_array().unwrap().iter().find(|count| count["state"] == state).unwrap()["count"]
        .as_i64()
        .unwrap()
}

pub async fn until_count(db: &TestDb, state: &str, wanted: i64) {
    eventually(&format!("{wanted} {state}"), async || (count(db, state).await == wanted).then_some(())).await;
}

pub fn action<'a>(item: &'a Value, verb: &str) -> &'a Value {
    item["actions"].as_array().unwrap().iter().find(|action| action["verb"] == verb).unwrap()
}
