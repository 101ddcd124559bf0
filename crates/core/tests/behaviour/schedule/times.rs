//! Which scheduled times run, and in what order.

use unstuck_core::config::Config;
use unstuck_core::schedule::{self, Scheduler};
use unstuck_core::worker::{Loop, presence};
use unstuck_testkit::{TestDb, on_both};

use super::{NEEDS_INPUT, Rig, set_clock, text};

on_both!(
    by_default_only_the_latest_missed_time_runs,
    under_all_every_missed_time_runs_in_order,
    under_none_a_time_runs_only_within_its_grace,
    a_run_does_not_start_while_the_one_before_is_going,
    a_changed_schedule_starts_from_now_on_the_agent_that_has_it,
    the_first_agent_back_from_an_outage_leaves_the_others_their_runs,
    the_schedule_starts_with_the_first_agent_and_not_with_migrate,
);

async fn by_default_only_the_latest_missed_time_runs(db: TestDb) {
    let mut rig = Rig::new(db, "0 * * * *", "command = ['true']").await;
    rig.at("05T13:30:00").await;
    assert_eq!(rig.runs().await, ["05T12:00 skipped", "05T13:00 succeeded"]);
    let why = "The missed-run policy left out the times from 2037-01-05T06:00:00Z to 2037-01-05T12:00:00Z.";
    assert_eq!((text(&rig.db.show("run", "1").await["why"]), rig.alerts().await), (why, vec![]));
}

async fn under_all_every_missed_time_runs_in_order(db: TestDb) {
    let mut rig = Rig::new(db, "0 * * * *", &format!("{NEEDS_INPUT}\nmissed = 'ALL'")).await;
    rig.at("05T09:30:00").await;
    assert_eq!(rig.lines("log"), [6, 7, 8, 9].map(|hour| format!("2037-01-05T0{hour}:00:00Z 1")));
}

async fn under_none_a_time_runs_only_within_its_grace(db: TestDb) {
    let mut rig = Rig::new(db, "0 * * * *", "command = ['true']\nmissed = 'none'\ngrace = '10m'").await;
    rig.at("05T08:11:00").await;
    assert_eq!(
        (rig.runs().await, rig.alerts().await),
        (vec!["05T08:00 skipped".into()], vec!["job missed its time".into()])
    );
    rig.at("05T11:05:00").await;
    assert_eq!(rig.runs().await, ["05T08:00 skipped", "05T10:00 skipped", "05T11:00 succeeded"]);
    assert!(rig.alerts().await.is_empty());
}

async fn a_run_does_not_start_while_the_one_before_is_going(db: TestDb) {
    let mut rig = Rig::new(db, "0 * * * *", &format!("{NEEDS_INPUT}\nretry = {{ period = '3h' }}")).await;
    rig.at("05T06:00:00").await;
    rig.at("05T08:30:00").await;
    assert_eq!(
        (rig.runs().await, rig.alerts().await),
        (vec!["05T06:00 retrying".into()], vec!["job is overdue".into()])
    );
    rig.create("input");
    rig.at("05T09:30:00").await;
    assert_eq!(
        rig.lines("log"),
        ["2037-01-05T06:00:00Z 1", "2037-01-05T06:00:00Z 2", "2037-01-05T09:00:00Z 1"]
    );
    assert!(rig.alerts().await.is_empty());
}

async fn a_changed_schedule_starts_from_now_on_the_agent_that_has_it(db: TestDb) {
    let mut rig = Rig::daily(db, "command = ['touch', 'old']").await;
    set_clock(&rig.db, "05T06:30:00").await;
    let newer = rig.db.worker("[[activity]]\nname = 'job'\nschedule = '0 7 * * *'\ncommand = ['true']").await;
    set_clock(&rig.db, "05T07:00:00").await;
    rig.pass().await;
    assert!(rig.runs().await.is_empty());
    (rig.scheduler, rig.worker) = (Scheduler::new(&newer).unwrap(), newer);
    rig.work().await;
    assert_eq!(rig.runs().await, ["05T07:00 succeeded"]);
    assert!(!rig.db.folder().join("old").exists());
}

const LONG_JOB: &str = "[[activity]]\nname = 'job'\nschedule = '0 6 * * *'\ncommand = ['sleep', '600']";

async fn the_first_agent_back_from_an_outage_leaves_the_others_their_runs(db: TestDb) {
    let mut rig = Rig::daily(db, "command = ['sleep', '600']").await;
    let backup = rig.db.worker(LONG_JOB).await;
    let mut scheduler = Scheduler::new(&backup).unwrap();
    set_clock(&rig.db, "05T06:00:00").await;
    rig.pass().await;
    scheduler.pass().await.unwrap();
    set_clock(&rig.db, "05T06:10:00").await;
    presence::renew(&backup).await.unwrap();
    scheduler.pass().await.unwrap();
    assert_eq!(rig.runs().await, ["05T06:00 running"]);
}

async fn the_schedule_starts_with_the_first_agent_and_not_with_migrate(db: TestDb) {
    let mut tx = db.store.write().await.unwrap();
    schedule::announce(&mut tx, &Config::parse(LONG_JOB, db.folder()).unwrap()).await.unwrap();
    tx.commit().await.unwrap();
    assert_eq!(db.list("activity", None).await.len(), 1);
    let rig = Rig::daily(db, "command = ['true']").await;
    assert_eq!(rig.db.show("activity", "job").await["facts"]["next"]["at"], "2037-01-05T06:00:00Z");
}
