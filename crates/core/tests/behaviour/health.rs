use std::time::Duration;

use serde_json::{Value, json};
use unstuck_core::health::Sampler;
use unstuck_core::worker::Loop;
use unstuck_testkit::{TestDb, eventually, on_both};

use crate::alerts::Rig;
use crate::sources::{script, source};

on_both!(
    agents_share_the_readings_and_an_unwatched_time_is_a_gap,
    a_growing_backlog_alerts_and_a_burst_does_not,
    rollups_are_kept_only_as_long_as_their_period,
    alerts_and_commands_are_marked_and_counted,
    attached_rows_count_and_their_past_is_no_throughput,
);

const DESTINATION: &str = "[[destination]]\nname = 'shop'\ntopics = ['*']\nurl = 'http://127.0.0.1:9'";
const PERIODS: [&str; 5] = ["hour", "day", "week", "month", "quarter"];

async fn report(db: &TestDb, period: &str) -> Value {
    db.ask(json!({ "type": "health", "period": period })).await.unwrap()
}

fn each(report: &Value, list: &str, figure: &str) -> Vec<i64> {
    report[list]
        .as_array()
        .unwrap()
        .iter()
        .map(|one| one.pointer(figure).unwrap().as_i64().unwrap())
        .collect()
}

/// Three agents race for the reading that is due by then.
async fn read_after(rig: &Rig, seconds: u64, counters: &str) {
    rig.db.execute(&format!("UPDATE unstuck_destinations SET {counters}")).await;
    rig.db.store.advance_clock(Duration::from_secs(seconds));
    let pass = async || Sampler::new(&rig.worker).pass().await.unwrap();
    tokio::join!(pass(), pass(), pass());
}

async fn agents_share_the_readings_and_an_unwatched_time_is_a_gap(db: TestDb) {
    let rig = Rig::new(db, DESTINATION).await;
    read_after(&rig, 0, "sent = 100, backlog = 7").await;
    read_after(&rig, 10, "sent = 250, backlog = 900, pruned = 200").await;
    read_after(&rig, 10, "sent = 300, backlog = 0").await;
    read_after(&rig, 1200, "sent = 310").await;
    for period in PERIODS {
        let report = report(&rig.db, period).await;
        assert_eq!(each(&report, "rollups", "/delivered").iter().sum::<i64>(), 200, "{period}");
        assert_eq!(each(&report, "rollups", "/peaks/backlog").into_iter().max(), Some(900), "{period}");
        let watched: i64 = each(&report, "rollups", "/watched_ms").iter().sum();
        assert!((40_000..=80_000).contains(&watched), "{watched} ms of the {period}");
    }
    assert!(report(&rig.db, "hour").await["rollups"].as_array().unwrap().len() <= 4);

    let unrouted = "INSERT INTO unstuck_outbox (public_id, topic, payload, created_at) VALUES ('m', 't', '', @now - 600000)";
    rig.db.execute(unrouted).await;
    let now = &report(&rig.db, "hour").await["now"];
    assert_eq!((&now["oldest_message"], &now["levels"]["backlog"]), (&json!("m"), &json!(1)));
    assert!((600..700).contains(&now["levels"]["oldest_seconds"].as_i64().unwrap()), "{now}");
}

async fn a_growing_backlog_alerts_and_a_burst_does_not(db: TestDb) {
    let mut rig = Rig::new(db, &format!("[alerts]\nbacklog_growing_for = '2m'\n{DESTINATION}")).await;
    for backlog in [0, 0, 0, 0, 0, 0, 0, 0, 9000, 9000, 9000, 9000, 9000, 9000, 9000, 9000, 9000, 9000] {
        read_after(&rig, 15, &format!("backlog = {backlog}")).await;
        rig.after(0).await;
    }
    assert!(rig.db.list("alert", None).await.is_empty());
    assert_eq!(
        report(&rig.db, "hour").await["trend"],
        json!({ "per_minute": 0.0, "drains_in_seconds": null })
    );

    for _ in 0..10 {
        read_after(&rig, 15, "backlog = backlog + 30").await;
    }
    rig.after(0).await;
    assert!(
        rig.db.alert("backlog-growing").await["why"]
            .as_str()
            .unwrap()
            .contains("to 9,300 messages in 2 minutes")
    );

    for _ in 0..6 {
        read_after(&rig, 15, "backlog = backlog - 300").await;
    }
    rig.after(0).await;
    assert_eq!(rig.db.list("alert", Some("resolved")).await.len(), 1);
    // 7,500 are left at 20 a second. The test's own time slows that a little.
    let drains_in = report(&rig.db, "hour").await["trend"]["drains_in_seconds"].as_f64().unwrap();
    assert!((375.0..600.0).contains(&drains_in), "{drains_in}");
}

async fn rollups_are_kept_only_as_long_as_their_period(db: TestDb) {
    let rig = Rig::new(db, DESTINATION).await;
    for _ in 0..20 {
        read_after(&rig, 8 * 86_400, "backlog = 1").await;
    }
    let mut kept = Vec::new();
    for period in PERIODS {
        kept.push(
            rig.db.number(&format!("SELECT count(*) FROM unstuck_health WHERE period = '{period}'")).await,
        );
    }
    assert_eq!(kept, [1, 1, 1, 4, 12]);
}

async fn alerts_and_commands_are_marked_and_counted(db: TestDb) {
    let mut rig = Rig::new(db, DESTINATION).await;
    rig.trouble(true).await;
    rig.after(600).await;
    rig.send("acknowledge").await;
    rig.trouble(false).await;
    for verb in ["pause", "pause", "resume", "pause"] {
        rig.db.command(verb, "destination", "shop").await;
    }
    let hour = report(&rig.db, "hour").await;
    assert_eq!(hour["alerts"][0]["label"], "No destination for 1 message");
    assert_eq!(each(&hour, "commands", "/count").iter().sum::<i64>(), 4);
    let [lasted] = each(&hour, "resolutions", "/total_ms").try_into().unwrap();
    assert!((600_000..690_000).contains(&lasted), "{lasted}");
    let fixes = hour["fixes"].as_array().unwrap().iter();
    let fixes: Vec<_> = fixes.map(|fix| json!([fix["actor"], fix["verb"], fix["count"]])).collect();
    assert_eq!(fixes, [json!(["tester", "pause", 2]), json!(["tester", "resume", 1])]);

    rig.after(2 * 3600).await;
    let (hour, day) = (report(&rig.db, "hour").await, report(&rig.db, "day").await);
    for list in ["alerts", "commands", "resolutions", "fixes"] {
        assert!(hour[list] == json!([]) && day[list] != json!([]), "{list}");
    }
}

async fn attached_rows_count_and_their_past_is_no_throughput(db: TestDb) {
    script(&db, "CREATE TABLE queue (id TEXT PRIMARY KEY, at BIGINT, sent_at BIGINT);
        INSERT INTO queue VALUES ('a', @now, NULL), ('b', @now - 600000, NULL), ('c', @now, NULL), ('d', @now, @now)").await;
    let mapping =
        "kind = 'messages'\ntable = 'queue'\ncolumns = { id = 'id', created_at = 'at', done_at = 'sent_at' }";
    let _agent = db.agent(&source(&db, "theirs", mapping)).await;
    eventually("the rows to count", async || {
        let levels = report(&db, "hour").await["now"]["levels"].take();
        (levels["backlog"] == 3 && levels["oldest_seconds"].as_i64() >= Some(600)).then_some(())
    })
    .await;

    db.execute("UPDATE queue SET sent_at = @now WHERE id IN ('a', 'b')").await;
    let delivered = eventually("a reading of it", async || {
        let hour = report(&db, "hour").await;
        Some(each(&hour, "rollups", "/delivered").iter().sum::<i64>()).filter(|sum| *sum > 0)
    });
    assert_eq!(delivered.await, 2);
}
