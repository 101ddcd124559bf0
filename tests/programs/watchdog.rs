//! The watchdog and the supervisor, on real processes.

use std::process::Stdio;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::{Value, json};
use tokio::io::AsyncWriteExt;
use unstuck_core::agent::{Launch, TRIP_EXIT_CODE};
use unstuck_core::api::{Api, Host, watch_for_alerts};
use unstuck_core::store::{Location, Store};
use unstuck_testkit::{Engine, Proxy, TestDb, eventually, on_both};

use crate::support::{Process, Unstuck};

const QUICK_WATCHDOG: &str = "[agent]\nwatchdog = '4s'";

on_both!(
    a_stalled_loop_trips_the_watchdog,
    the_supervisor_replaces_a_killed_agent,
    the_agent_ends_with_its_supervisor
);

async fn live_agent(db: &TestDb, other_than: Option<Pid>) -> Pid {
    eventually("a live agent", async || {
        let agents = db.ask(json!({ "type": "agents" })).await.unwrap();
        let alive = agents.as_array().unwrap().iter().filter(|agent| agent["state"] == "alive");
        alive
            .map(|agent| Pid::from_raw(agent["pid"].as_i64().unwrap() as i32))
            .find(|pid| Some(*pid) != other_than)
    })
    .await
}

async fn agent_state(db: &TestDb, pid: Pid) -> Value {
    let agents = db.ask(json!({ "type": "agents" })).await.unwrap();
    agents.as_array().unwrap().iter().find(|agent| agent["pid"] == pid.as_raw()).unwrap()["state"].clone()
}

fn supervisor(db: &TestDb) -> Process {
    Process::start(Unstuck::new(db, "").command(&["agent", "--supervise", "--name", "night"]), db.folder())
}

async fn a_stalled_loop_trips_the_watchdog(db: TestDb) {
    let mut command =
        Unstuck::new(&db, QUICK_WATCHDOG).command(&["agent", "--name", "night", "--supervised-as", "one"]);
    command.stdin(Stdio::piped()).stdout(Stdio::null());
    let mut agent = Process::start(command, db.folder());
    let pid = live_agent(&db, None).await;
    agent.child.stdin.as_mut().unwrap().write_all(b"stall\n").await.unwrap();

    assert_eq!(agent.exit().await.code(), Some(TRIP_EXIT_CODE));
    let alert = db.alert("agent-crashed").await;
    assert_eq!(alert["title"], "Watchdog tripped: agent night stalled");
    assert!(
        alert["why"].as_str().unwrap().starts_with("The drill loop made no progress for 4 seconds."),
        "{alert}"
    );
    assert_eq!(agent_state(&db, pid).await, "crashed");
    assert_eq!(db.number("SELECT count(*) FROM unstuck_claims WHERE agent_id IS NOT NULL").await, 0);

    let id = alert["id"].as_str().unwrap();
    db.command("acknowledge", "alert", id).await;
    assert_eq!(db.show("alert", id).await["state"], "resolved");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_trip_while_the_database_hangs_is_still_told_and_later_recorded() {
    let db = TestDb::new(Engine::Postgres).await;
    let proxy = Proxy::before(&db).await;
    let unstuck = Unstuck::with_config(db.folder(), &format!("database = '{}'\n{QUICK_WATCHDOG}", proxy.url));
    let launch = Launch {
        program: env!("CARGO_BIN_EXE_unstuck").into(),
        config: Some(unstuck.config),
        name: "night".into(),
        env: Vec::new(),
    };
    let store = Store::lazy(Location::try_from(proxy.url.clone()).unwrap()).unwrap();
    let api = Api::new(store.clone(), Host::new(launch, None));
    api.host().start_agent(&store).unwrap();
    let (notify, notices) = std::sync::mpsc::channel();
    let watched = api.clone();
    let _watching = tokio::spawn(async move {
        let source = || async { Ok(watched.situation().await) };
        watch_for_alerts(source, |_| true, |_, notice| drop(notify.send(notice))).await;
    });
    let first = live_agent(&db, None).await;

    proxy.hang();
    eventually("the agent to end", async || kill(first, None).err()).await;
    let mut told = String::new();
    eventually("both alerts", async || {
        told.extend(
            notices.try_iter().flatten().map(|notice| format!("{}\n{}\n", notice.title, notice.body)),
        );
        let together = told.contains("And 1 more alert");
        (together || told.contains("Watchdog tripped") && told.contains("The database is unreachable"))
            .then_some(())
    })
    .await;

    proxy.open();
    assert_eq!(db.alert("agent-crashed").await["facts"]["occurrences"], 1);
    live_agent(&db, Some(first)).await;
    api.host().stop_agent().await;
}

async fn the_supervisor_replaces_a_killed_agent(db: TestDb) {
    let mut supervisor = supervisor(&db);
    let first = live_agent(&db, None).await;
    kill(first, Signal::SIGKILL).unwrap();
    let second = live_agent(&db, Some(first)).await;
    let alert = db.alert("agent-crashed").await;
    assert!(alert["why"].as_str().unwrap().contains("SIGKILL"), "{alert}");

    supervisor.signal(Signal::SIGTERM);
    assert!(supervisor.exit().await.success());
    assert_eq!([agent_state(&db, first).await, agent_state(&db, second).await], ["crashed", "stopped"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn the_supervisor_kills_an_agent_that_has_gone_silent() {
    let db = TestDb::new(Engine::Postgres).await;
    let _supervisor = supervisor(&db);
    let frozen = live_agent(&db, None).await;
    let renewed = "SELECT max(seen_at - started_at) FROM unstuck_agents";
    eventually("its watchdog to have spoken", async || (db.number(renewed).await > 1000).then_some(())).await;
    kill(frozen, Signal::SIGSTOP).unwrap();

    live_agent(&db, Some(frozen)).await;
    assert!(kill(frozen, None).is_err());
    let alert = db.alert("agent-crashed").await;
    assert!(
        alert["why"].as_str().unwrap().starts_with("The agent was silent for 10 seconds, and was killed."),
        "{alert}"
    );
}

async fn the_agent_ends_with_its_supervisor(db: TestDb) {
    let supervisor = supervisor(&db);
    let agent = live_agent(&db, None).await;
    supervisor.signal(Signal::SIGKILL);
    eventually("the agent to stop", async || (agent_state(&db, agent).await == "stopped").then_some(()))
        .await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_crash_that_the_database_refuses_is_recorded_later() {
    let db = TestDb::new(Engine::Sqlite).await;
    let _supervisor = supervisor(&db);
    let first = live_agent(&db, None).await;
    let refusing = "BEFORE INSERT ON unstuck_alerts BEGIN SELECT RAISE(ABORT, 'disk is full'); END";
    db.execute(&format!("CREATE TRIGGER refuse {refusing}")).await;
    kill(first, Signal::SIGKILL).unwrap();
    live_agent(&db, Some(first)).await;
    db.execute("DROP TRIGGER refuse").await;
    assert!(db.alert("agent-crashed").await["why"].as_str().unwrap().contains("SIGKILL"));
}
