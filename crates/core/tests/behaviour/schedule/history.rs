//! The timeline, alerts in bulk, and pruning.

use serde_json::json;
use unstuck_core::schedule::Pruner;
use unstuck_core::worker::Loop;
use unstuck_testkit::{TestDb, on_both};

use super::triggers::trigger;
use super::{NEEDS_INPUT, Rig, set_clock, text};

on_both!(
    the_timeline_has_past_and_coming_runs_against_their_limits,
    many_failing_activities_make_few_alerts,
    pruning_keeps_what_is_still_needed_and_no_time_runs_twice,
);

async fn the_timeline_has_past_and_coming_runs_against_their_limits(db: TestDb) {
    let mut rig =
        Rig::new(db, "0 * * * *", "command = ['true']\nmax_run_time = '10m'\ntimezone = 'Europe/Paris'")
            .await;
    for time in ["05T06:00:00", "05T07:00:00", "05T07:20:00"] {
        rig.at(time).await;
    }
    trigger(&rig, Some("2037-01-05 10:00")).await.unwrap();
    let request =
        json!({ "type": "timeline", "seconds_back": 3600, "seconds_ahead": 3 * 3600, "activities": {} });
    let row = &rig.db.ask(request).await.unwrap()["rows"][0];
    let [past, triggered] = &row["runs"].as_array().unwrap()[..] else { panic!("{row}") };
    assert_eq!((&text(&past["started_at"])[11..16], &text(&past["limit_at"])[11..16]), ("07:00", "07:10"));
    assert_eq!([&triggered["state"], &triggered["scheduled_at"]], ["waiting", "2037-01-05T09:00:00Z"]);
    assert_eq!(row["coming"], json!(["2037-01-05T08:00:00Z", "2037-01-05T10:00:00Z"]));
    assert!(
        text(&row["activity"]["facts"]["next"]["in_words"]).starts_with("today at 09:00 CET, in 3"),
        "{row}"
    );
}

async fn many_failing_activities_make_few_alerts(db: TestDb) {
    let others = (0..29)
        .map(|n| format!("\n[[activity]]\nname = 'n{n:02}'\nschedule = '0 6 * * *'\ncommand = ['false']"));
    let mut rig = Rig::daily(
        db,
        &format!("command = ['false']{}\n[schedule]\nconcurrency = 8", others.collect::<String>()),
    )
    .await;
    rig.at("05T06:00:00").await;
    let alerts = rig.alerts().await;
    assert_eq!((alerts.len(), alerts[20].as_str()), (21, "n19 failed, as with 9 others"));
}

async fn pruning_keeps_what_is_still_needed_and_no_time_runs_twice(db: TestDb) {
    let mut rig = Rig::daily(db, &format!("{NEEDS_INPUT}\n[schedule]\nkeep_runs = '2d'")).await;
    rig.at("05T06:00:00").await;
    rig.create("input");
    rig.at("06T06:00:00").await;
    rig.at("07T06:00:00").await;
    set_clock(&rig.db, "20T00:00:00").await;
    Pruner::new(&rig.worker).pass().await.unwrap();
    assert_eq!(rig.runs().await, ["05T06:00 failed", "07T06:00 succeeded"]);
    assert_eq!(rig.db.number("SELECT count(*) FROM unstuck_run_steps").await, 2);
    assert!(trigger(&rig, Some("2037-01-06")).await.unwrap_err().message.contains("older than the history"));
}
