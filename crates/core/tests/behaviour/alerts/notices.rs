use std::ops::Range;
use std::time::{Duration, Instant};

use unstuck_core::agent::stop::Crash;
use unstuck_core::alerts;
use unstuck_core::api::{Notice, Notices, Situation};
use unstuck_core::item::{Category, Kind, Problem, Severity};
use unstuck_testkit::{Engine, TestDb};

use super::Rig;

/// A desktop that looks once a second, and wants all but the outbox's alerts if `muted`.
struct Desktop {
    notices: Notices,
    now: Instant,
    muted: bool,
}

impl Desktop {
    fn new() -> Self {
        Self { notices: Notices::default(), now: Instant::now(), muted: false }
    }

    fn watches(&mut self, situation: &Situation, seconds: u32) -> Vec<Notice> {
        let look = |_| {
            self.now += Duration::from_secs(1);
            self.notices.after(situation, self.now, |category| !self.muted || category != Category::Outbox)
        };
        (0..seconds).filter_map(look).collect()
    }
}

async fn trip(db: &TestDb, agents: Range<u32>) {
    let mut tx = db.store.write().await.unwrap();
    for name in agents.map(|number| format!("n{number}")) {
        let crash = Crash { agent_id: name.clone(), name, cause: "It hung".into(), tripped: true };
        alerts::incident(&mut tx, &crash.problem()).await.unwrap();
    }
    tx.commit().await.unwrap();
}

#[tokio::test]
async fn five_hundred_trips_over_a_few_seconds_make_one_notification() {
    let (rig, mut desktop) = (Rig::new(TestDb::new(Engine::Sqlite).await, "").await, Desktop::new());
    for hundred in 0..5 {
        trip(&rig.db, hundred * 100..hundred * 100 + 100).await;
        assert_eq!(desktop.watches(&rig.situation().await, 2), []);
    }
    let [notice] = desktop.watches(&rig.situation().await, 60).try_into().unwrap();
    assert_eq!(notice.title, "Watchdog tripped: agent n0 stalled");
    assert!(notice.body.ends_with("\nAnd 499 more alerts."), "{notice:?}");
    assert_eq!((notice.problem.look_at, notice.problem.look_at_id), (Some(Kind::Alert), Some("1".into())));

    trip(&rig.db, 0..500).await;
    assert_eq!(desktop.watches(&rig.situation().await, 60), []);
    rig.db.command("acknowledge", "alert", "1").await;
    trip(&rig.db, 0..1).await;
    assert_eq!(desktop.watches(&rig.situation().await, 60).len(), 1);
}

#[tokio::test]
async fn a_flapping_problem_is_told_twice_and_again_when_a_snooze_ends_unless_muted() {
    let (mut rig, mut desktop) = (Rig::new(TestDb::new(Engine::Sqlite).await, "").await, Desktop::new());
    let mut told = 0;
    for on in [true, false].repeat(5).into_iter().chain([true]) {
        rig.trouble(on).await;
        told += desktop.watches(&rig.situation().await, 10).len();
    }
    assert_eq!(told, 2);

    for (muted, notices) in [(false, 1), (true, 0)] {
        desktop.muted = muted;
        rig.send("snooze").await;
        assert_eq!(desktop.watches(&rig.situation().await, 10), []);
        rig.after(3601).await;
        assert_eq!(desktop.watches(&rig.situation().await, 10).len(), notices);
    }
}

#[tokio::test]
async fn a_database_that_comes_and_goes_is_told_once_and_a_blip_not_at_all() {
    let up = Rig::new(TestDb::new(Engine::Sqlite).await, "").await.situation().await;
    let unreachable = Problem::new("database", Severity::Critical, "Unreachable", "");
    let down = Situation { local_alerts: vec![unreachable], alerts: None, ..up.clone() };
    let mut desktop = Desktop::new();
    let mut outage = |seconds| desktop.watches(&down, seconds).len() + desktop.watches(&up, 10).len();
    assert_eq!([outage(1), outage(10), outage(10), outage(10)], [0, 1, 0, 0]);
}

#[tokio::test]
async fn a_profile_that_cannot_be_opened_is_told() {
    let (notify, mut notices) = tokio::sync::mpsc::unbounded_channel();
    let source = || async { Err(unstuck_core::Error::config("The keychain is locked.")) };
    let seen = move |_: &_, notice: Option<Notice>| _ = notice.map(|notice| notify.send(notice).ok());
    let _watching = tokio::spawn(unstuck_core::api::watch_for_alerts(source, |_| true, seen));
    let notice = unstuck_testkit::eventually("a notice", async || notices.try_recv().ok()).await;
    assert_eq!([notice.title, notice.body], ["Unstuck is not watching", "The keychain is locked."]);
}
