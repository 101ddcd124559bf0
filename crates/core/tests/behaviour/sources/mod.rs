//! Each source is a table in the test's own database.

mod config;
mod doubts;
mod layouts;
mod orders;
mod outboxes;
mod write_back;

use serde_json::{Value, json};
use unstuck_testkit::{TestDb, eventually};

/// A source that is read often. `rest` continues its section.
pub fn source(db: &TestDb, name: &str, rest: &str) -> String {
    format!("[[source]]\nname = \"{name}\"\ndatabase = \"{}\"\nrefresh_every = \"100ms\"\n{rest}\n", db.url)
}

pub async fn script(db: &TestDb, statements: &str) {
    for statement in statements.split(";\n") {
        db.execute(statement).await;
    }
}

/// Waits for an item to exist and to be in a state.
async fn appears(db: &TestDb, kind: &str, id: &str, state: &str) -> Value {
    let look = async || db.ask(json!({ "type": "show", "kind": kind, "id": id })).await.ok();
    eventually(&format!("{kind} {id} to be {state}"), async || {
        look().await.filter(|item| item["state"] == state)
    })
    .await
}

/// Waits for a refresh that begins after now.
async fn refreshed(db: &TestDb, name: &str) {
    let now = db.number("SELECT @now").await;
    let read = format!("SELECT count(*) FROM unstuck_sources WHERE name = '{name}' AND read_at > {now}");
    eventually("a refresh", async || (db.number(&read).await == 1).then_some(())).await;
}

/// The states that have any items, as `state count`.
async fn counts(db: &TestDb, kind: &str) -> Vec<String> {
    let counts = db.ask(json!({ "type": "counts", "kind": kind })).await.unwrap();
    let held = counts.as_array().unwrap().iter().filter(|each| each["count"] != 0);
    held.map(|each| format!("{} {}", each["state"].as_str().unwrap(), each["count"])).collect()
}

/// Sends a command, and expects this outcome in the end. Returns its detail.
async fn expect(db: &TestDb, verb: &str, kind: &str, id: &str, state: &str) -> Value {
    outcome(db, &db.command(verb, kind, id).await, state).await
}

async fn outcome(db: &TestDb, command: &Value, state: &str) -> Value {
    let latest = async || db.ask(json!({ "type": "find_command", "key": command["key"] })).await.unwrap();
    let mut ended =
        eventually("an outcome", async || Some(latest().await).filter(|each| each["state"] != "accepted"))
            .await;
    assert_eq!(ended["state"], state, "{ended}");
    ended["detail"].take()
}
