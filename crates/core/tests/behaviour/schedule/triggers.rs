//! Notifications, with the schedule as their backstop.

use serde_json::{Value, json};
use unstuck_core::{ErrorCode, Result};
use unstuck_testkit::{TestDb, on_both};

use super::{NEEDS_INPUT, Rig};

on_both!(
    an_early_trigger_is_that_times_only_run,
    a_late_notification_for_monday_does_not_use_up_tuesday,
    a_late_notification_starts_the_time_that_was_skipped,
    a_trigger_ends_the_wait_between_attempts,
    a_trigger_that_comes_too_early_leaves_the_backstop_standing,
    a_trigger_that_cannot_be_served_says_why,
);

pub async fn trigger(rig: &Rig, time: Option<&str>) -> Result<Value> {
    rig.db.ask(json!({ "type": "trigger", "activity": "job", "time": time })).await
}

async fn an_early_trigger_is_that_times_only_run(db: TestDb) {
    let mut rig = Rig::daily(db, NEEDS_INPUT).await;
    rig.create("input");
    let replies = futures_util::future::try_join_all((0..10).map(|_| trigger(&rig, None))).await.unwrap();
    assert_eq!(replies.iter().filter(|reply| reply["joined"] == false).count(), 1);
    rig.work().await;
    assert_eq!(rig.runs().await, ["05T06:00 succeeded"]);
    assert_eq!(rig.db.show("activity", "job").await["facts"]["next"]["at"], "2037-01-06T06:00:00Z");
    rig.at("05T06:00:00").await;
    assert_eq!(trigger(&rig, None).await.unwrap()["state"], "succeeded");
    rig.at("06T06:00:00").await;
    assert_eq!(rig.lines("log"), ["2037-01-05T06:00:00Z 1", "2037-01-06T06:00:00Z 1"]);
}

async fn a_late_notification_for_monday_does_not_use_up_tuesday(db: TestDb) {
    let mut rig = Rig::daily(db, NEEDS_INPUT).await;
    rig.at("05T06:00:00").await;
    rig.at("06T05:00:00").await;
    assert_eq!(
        trigger(&rig, None).await.unwrap()["id"],
        "1",
        "Tuesday is nearer, but Monday lacks its result"
    );
    rig.create("input");
    rig.command("retry").await;
    let named = trigger(&rig, Some("2037-01-05")).await.unwrap();
    assert_eq!((&named["id"], &named["joined"]), (&json!("1"), &json!(true)));
    rig.work().await;
    assert_eq!(rig.runs().await, ["05T06:00 succeeded"]);
    rig.at("06T06:00:00").await;
    assert_eq!(rig.runs().await, ["05T06:00 succeeded", "06T06:00 succeeded"]);
}

async fn a_late_notification_starts_the_time_that_was_skipped(db: TestDb) {
    let mut rig = Rig::daily(db, "command = ['true']\nmissed = 'none'").await;
    rig.at("05T20:00:00").await;
    assert_eq!(rig.runs().await, ["05T06:00 skipped"]);
    trigger(&rig, None).await.unwrap();
    rig.work().await;
    assert_eq!(rig.runs().await, ["05T06:00 succeeded"]);
}

async fn a_trigger_ends_the_wait_between_attempts(db: TestDb) {
    let mut rig = Rig::daily(db, &format!("{NEEDS_INPUT}\nretry = {{ period = '1h' }}")).await;
    rig.at("05T06:00:00").await;
    rig.create("input");
    let reply = trigger(&rig, None).await.unwrap();
    assert_eq!(reply["detail"], "Run 1 of job, scheduled today at 06:00 UTC, tries again now.");
    rig.work().await;
    assert_eq!(rig.runs().await, ["05T06:00 succeeded"]);
}

async fn a_trigger_that_comes_too_early_leaves_the_backstop_standing(db: TestDb) {
    let mut rig =
        Rig::daily(db, &format!("{NEEDS_INPUT}\nretry = {{ period = '5m', window = '15m' }}")).await;
    trigger(&rig, None).await.unwrap();
    rig.work().await;
    rig.at("05T05:50:00").await;
    rig.create("input");
    rig.at("05T06:00:00").await;
    assert_eq!(rig.runs().await, ["05T06:00 succeeded"]);
}

async fn a_trigger_that_cannot_be_served_says_why(db: TestDb) {
    let rig = Rig::daily(db, NEEDS_INPUT).await;
    let misspelt = rig.db.ask(json!({ "type": "trigger", "activity": "jbo" })).await.unwrap_err();
    assert!(misspelt.message.ends_with("The nearest name is `job`."), "{misspelt}");
    assert_eq!(trigger(&rig, Some("2037-01-05 07:00")).await.unwrap_err().code, ErrorCode::Invalid);
    rig.db.command("pause", "activity", "job").await;
    let paused = rig.db.ask(json!({ "type": "trigger", "activity": " JOB " })).await.unwrap_err();
    assert_eq!(paused.message, "`job` is paused. Resume it first.");
    assert!(rig.runs().await.is_empty());
}
