use serde_json::json;
use unstuck_core::agent;
use unstuck_core::outbox::Router;
use unstuck_core::worker::{Loop, Worker, presence};
use unstuck_testkit::{TestDb, on_both};

use super::Rig;

on_both!(
    the_same_alert_reopens_and_one_that_flaps_must_settle,
    a_snooze_outlasts_a_reopening_and_then_ends,
    an_agent_that_vanishes_is_missed_until_its_name_is_back,
    thresholds_and_blame_decide_what_a_destination_raises,
    a_backlog_alerts_once_its_oldest_message_is_late,
    old_resolved_alerts_are_pruned,
    an_acknowledged_alert_opens_again_when_its_count_doubles,
);

async fn the_same_alert_reopens_and_one_that_flaps_must_settle(db: TestDb) {
    let mut rig = Rig::new(db, "").await;
    assert_eq!(rig.trouble(true).await, "open");
    rig.send("acknowledge").await;
    assert_eq!([rig.trouble(true).await, rig.trouble(false).await], ["acknowledged", "resolved"]);

    assert_eq!(rig.trouble(true).await, "open");
    let reopened = rig.alert().await;
    assert_eq!(
        (&reopened["facts"]["occurrences"], &reopened["facts"]["category"]),
        (&json!(2), &json!("outbox"))
    );
    for _ in 0..3 {
        assert_eq!([rig.trouble(false).await, rig.trouble(true).await], ["recovering", "open"]);
    }
    assert_eq!(rig.alert().await["facts"]["raised_at"], reopened["facts"]["raised_at"]);
    rig.trouble(false).await;
    rig.after(200).await;
    assert_eq!(rig.state().await, "recovering");
    rig.after(100).await;
    assert_eq!(rig.state().await, "resolved");

    rig.after(300).await;
    assert_eq!([rig.trouble(true).await, rig.trouble(false).await], ["open", "resolved"]);
    let detail = rig.db.show("alert", reopened["id"].as_str().unwrap()).await;
    let timeline = detail["timeline"].as_array().unwrap().iter();
    let words: Vec<_> =
        timeline.map(|event| event["text"].as_str().unwrap().split(' ').next().unwrap()).collect();
    assert_eq!(words, ["Opened", "Resolved", "Reopened", "Resolved", "Reopened", "Resolved"]);
}

async fn a_snooze_outlasts_a_reopening_and_then_ends(db: TestDb) {
    let mut rig = Rig::new(db, "").await;
    rig.trouble(true).await;
    rig.send("snooze").await;
    assert_eq!([rig.trouble(false).await, rig.trouble(true).await], ["resolved", "snoozed"]);
    rig.after(3400).await;
    assert_eq!(rig.state().await, "snoozed");
    rig.after(200).await;
    let woken = rig.alert().await;
    assert_eq!(
        (&woken["state"], &woken["facts"]["raised_at"]),
        (&json!("open"), &woken["facts"]["snoozed_until"])
    );

    rig.send("snooze").await;
    rig.send("snooze").await;
    rig.after(23 * 3600).await;
    assert_eq!(rig.state().await, "snoozed");
    rig.send("resume").await;
    assert_eq!(rig.state().await, "open");
}

async fn an_agent_that_vanishes_is_missed_until_its_name_is_back(db: TestDb) {
    let mut rig = Rig::new(db, "").await;
    let named = |id: &str| Worker { id: id.into(), ..rig.worker.clone() };
    let (first, second) = (named("first"), named("second"));
    agent::join(&first, "night").await.unwrap();
    rig.after(40).await;
    assert_eq!(rig.alert().await["title"], "Agent night is gone");

    agent::join(&second, "night").await.unwrap();
    presence::renew(&second).await.unwrap();
    rig.after(6).await;
    assert_eq!(rig.state().await, "resolved");
}

async fn thresholds_and_blame_decide_what_a_destination_raises(db: TestDb) {
    let config = "[alerts]\ndestination_down_for = '10m'\n\
        [[destination]]\nname = 'bus'\ntopics = ['*']\nurl = 'http://127.0.0.1:9'";
    let mut rig = Rig::new(db, config).await;
    let down =
        "UPDATE unstuck_destinations SET backlog = 3, down_since = @now, last_error = 'Kafka: no broker'";
    rig.db.execute(&format!("{down}, unreachable = 1")).await;
    rig.after(400).await;
    assert!(rig.db.list("alert", None).await.is_empty());
    rig.after(200).await;
    let certain = "Kafka: no broker. 3 messages waiting. They go out by themselves when it is back.";
    assert_eq!(rig.alert().await["why"], certain);

    rig.db.execute("UPDATE unstuck_destinations SET unreachable = 0").await;
    rig.after(1).await;
    assert_eq!(
        rig.alert().await["why"],
        format!("{certain} If it is up, these messages are the cause: fail them.")
    );
}

async fn a_backlog_alerts_once_its_oldest_message_is_late(db: TestDb) {
    let config = "[alerts]\nbacklog_older_than = '10m'\n\
        [[destination]]\nname = 'bus'\ntopics = ['*']\nurl = 'http://127.0.0.1:9'";
    let mut rig = Rig::new(db, config).await;
    rig.db.publish_many("order.paid", "'k'", 1).await;
    Router::new(&rig.worker).pass().await.unwrap();
    rig.after(400).await;
    assert!(rig.db.list("alert", None).await.is_empty());
    rig.after(200).await;
    assert_eq!(rig.alert().await["title"], "Messages to bus are late");
}

async fn old_resolved_alerts_are_pruned(db: TestDb) {
    let mut rig = Rig::new(db, "").await;
    rig.trouble(true).await;
    rig.trouble(false).await;
    let kept = "SELECT (SELECT count(*) FROM unstuck_alerts) + (SELECT count(*) FROM unstuck_alert_events)";
    rig.after(90 * 86_400).await;
    assert_eq!(rig.db.number(kept).await, 3);
    rig.after(3 * 86_400).await;
    assert_eq!(rig.db.number(kept).await, 0);
}

async fn an_acknowledged_alert_opens_again_when_its_count_doubles(db: TestDb) {
    let mut rig = Rig::new(db, "").await;
    let mut states = Vec::new();
    for id in 1..=4 {
        let order = format!(
            "INSERT INTO unstuck_orders (id, amount, currency, state) VALUES ('o{id}', 1, 'usd', 'undo_stuck')"
        );
        rig.db.execute(&order).await;
        rig.after(1).await;
        states.push(rig.state().await);
        if rig.state().await == "open" {
            rig.send("acknowledge").await;
        }
    }
    assert_eq!(states, ["open", "open", "acknowledged", "open"]);
    assert_eq!(rig.alert().await["title"], "4 orders cannot be undone without a person");
}
