use std::collections::HashSet;

use futures_util::future::join_all;
use serde_json::{Value, json};
use unstuck_core::ErrorCode;
use unstuck_testkit::{Answer, InProcessAgent, Receiver, TestDb, on_both};

use crate::outbox::{NO_RETRIES, destination, publish};

on_both!(
    fifty_commands_under_one_key_have_one_effect,
    fifty_keys_for_one_version_have_one_effect,
    a_key_cannot_be_used_for_other_arguments,
    a_command_says_when_an_agent_moved_the_item,
    a_wrong_command_records_nothing,
);

/// A retry leaves it open to another retry, so only the key and the version can stop a second effect.
async fn stuck_message(db: &TestDb) -> (String, Receiver, InProcessAgent) {
    let receiver = Receiver::start().await;
    receiver.answer(|_| Answer::status(400));
    let agent = db.agent(&destination("shop", "*", &receiver, NO_RETRIES)).await;
    let id = publish(db, "t", None, "{}").await;
    assert_eq!(db.until("message", &id, "stuck").await["version"], 1);
    (id, receiver, agent)
}

fn retry(key: &str, id: &str, version: Option<i64>) -> Value {
    json!({ "type": "command", "key": key, "verb": "retry", "kind": "message", "id": id, "if_version": version, "reason": "fixed" })
}

async fn assert_one_effect(db: &TestDb, id: &str, receiver: &Receiver) {
    assert_eq!(db.until("message", id, "stuck").await["version"], 2);
    assert_eq!(receiver.count(), 2);
}

async fn fifty_commands_under_one_key_have_one_effect(db: TestDb) {
    let (id, receiver, _agent) = stuck_message(&db).await;
    let replies = join_all((0..50).map(|_| db.ask(retry("one", &id, None)))).await;
    let mut replies: Vec<_> = replies.into_iter().map(Result::unwrap).collect();

    let first_times =
        replies.iter_mut().map(|reply| reply["replayed"].take()).filter(|replayed| replayed == false);
    assert_eq!(first_times.count(), 1);
    assert_eq!(replies.iter().collect::<HashSet<_>>().len(), 1);
    assert_eq!(replies[0]["state"], "done");
    assert_eq!(db.number("SELECT count(*) FROM unstuck_commands").await, 1);
    assert_one_effect(&db, &id, &receiver).await;
}

async fn fifty_keys_for_one_version_have_one_effect(db: TestDb) {
    let (id, receiver, _agent) = stuck_message(&db).await;
    let replies = join_all((0..50).map(|key| db.ask(retry(&format!("key-{key}"), &id, Some(1))))).await;
    let (done, refused): (Vec<_>, Vec<_>) =
        replies.into_iter().map(Result::unwrap).partition(|reply| reply["state"] == "done");

    assert_eq!((done.len(), refused.len()), (1, 49));
    for reply in &refused {
        assert!(
            reply["detail"].as_str().unwrap().contains("changed since you saw it: tester sent retry at"),
            "{reply}"
        );
    }
    assert_one_effect(&db, &id, &receiver).await;
    let again = db.ask(retry(refused[0]["key"].as_str().unwrap(), &id, Some(1))).await.unwrap();
    assert_eq!((&again["id"], &again["state"]), (&refused[0]["id"], &json!("refused")));
}

async fn a_key_cannot_be_used_for_other_arguments(db: TestDb) {
    let (id, receiver, _agent) = stuck_message(&db).await;
    db.ask(retry("one", &id, Some(1))).await.unwrap();
    for (field, other) in [
        ("verb", json!("fail")),
        ("id", json!("msg_other")),
        ("reason", json!("other")),
        ("if_version", json!(2)),
    ] {
        let mut request = retry("one", &id, Some(1));
        request[field] = other;
        let error = db.ask(request).await.unwrap_err();
        assert!(
            error.code == ErrorCode::Refused && error.message.contains("belongs to another command"),
            "{field}: {error}"
        );
    }
    assert_one_effect(&db, &id, &receiver).await;
}

async fn a_command_says_when_an_agent_moved_the_item(db: TestDb) {
    let receiver = Receiver::start().await;
    let id = publish(&db, "t", None, "{}").await;
    let seen = db.show("message", &id).await["version"].as_i64();
    let _agent = db.agent(&destination("shop", "*", &receiver, "")).await;
    db.until("message", &id, "sent").await;
    assert_eq!(
        db.ask(retry("late", &id, seen)).await.unwrap()["detail"],
        "This message has changed since you saw it: an agent moved it (Delivered to shop on attempt 1). It is now sent, at version 2."
    );
}

async fn a_wrong_command_records_nothing(db: TestDb) {
    let id = publish(&db, "t", None, "{}").await;
    for (field, value, code) in [
        ("id", "msg_none".to_owned(), ErrorCode::NotFound),
        ("reason", " ".to_owned(), ErrorCode::Invalid),
        ("reason", "x".repeat(2001), ErrorCode::Invalid),
        ("key", "x".repeat(256), ErrorCode::Invalid),
    ] {
        let mut request = retry("key", &id, None);
        request[field] = value.into();
        assert_eq!(db.ask(request).await.unwrap_err().code, code, "{field}");
    }
    assert_eq!(db.number("SELECT count(*) FROM unstuck_commands").await, 0);
    assert_eq!(
        db.command("compensate", "message", &id).await["detail"],
        "`compensate` does not apply to it."
    );
}
