//! The on-call engineer's job, from the command line.

use nix::sys::signal::Signal;
use serde_json::json;
use unstuck_testkit::{Answer, Engine, Receiver, TestDb, eventually};

use crate::support::{Process, Unstuck};

#[tokio::test(flavor = "multi_thread")]
async fn a_group_is_previewed_retried_once_and_exported() {
    let (db, receiver) = (TestDb::new(Engine::Postgres).await, Receiver::start().await);
    receiver.answer(|request| Answer::status(409).body(format!("{} is locked", request.text())));
    let destination = format!(
        "[[destination]]\nname = 'invoicing'\ntopics = ['*']\nurl = '{}'\nretry = {{ period = '1h', window = '1s' }}",
        receiver.url
    );
    let unstuck = Unstuck::new(&db, &destination);
    let _agent = unstuck.agent("one");
    db.publish_many("=due", "'ord_' || i", 1204).await;
    let group = eventually("the group", async || {
        Some(unstuck.json(&["attention"]).await["groups"][0].clone()).filter(|group| group["count"] == 1204)
    })
    .await;
    let id = group["id"].as_str().unwrap();
    let shown = unstuck.run(&["attention"]).await.stdout;
    assert!(shown.contains("1,204 messages to invoicing are stuck"), "{shown}");
    assert!(shown.contains(&format!("unstuck retry messages --group {id} --reason")), "{shown}");

    for (arguments, code, said) in [
        (&["--reason", "x"][..], 2, "Choose items in one way"),
        (&["--search", " ", "--reason", "x"], 2, "--search is empty"),
        (&["--cause", "", "--reason", "x"], 2, "--cause is empty"),
        (&["--state", "stuck"], 2, "Give a --reason"),
        (&["--state", "stuck", "--from", "04/01/2027"], 2, "Write the year first"),
        (&["--state", "STUCK", "--from", "1h", "--reason", "x"], 2, "Add --yes"),
        (&["--state", "sent", "--reason", "x", "--yes"], 3, "applies to no message"),
        (&["--group", id, "--dry-run"], 0, "Retry 1,204 messages"),
    ] {
        let ran = unstuck.run(&[&["retry", "messages"], arguments].concat()).await;
        assert!(
            ran.code == code && format!("{}{}", ran.stdout, ran.stderr).contains(said),
            "{arguments:?}: {ran:?}"
        );
    }
    assert_eq!(receiver.count(), 1204);

    let csv = unstuck.run(&["list", "messages", "--group", id, "--csv"]).await.stdout;
    assert_eq!((csv.lines().count(), csv.matches("\"'=due\"").count()), (1205, 1204));

    receiver.answer(|_| Answer::status(204));
    let retry = ["retry", "messages", "--group", id, "--reason", "Unlocked", "--key", "k", "--yes"];
    let done = unstuck.json(&retry).await;
    assert_eq!((&done["state"], &done["facts"]["applied"]), (&json!("done"), &json!(1204)));
    eventually("the backlog to drain", async || {
        (db.number("SELECT backlog FROM unstuck_destinations").await == 0).then_some(())
    })
    .await;
    assert_eq!(unstuck.json(&retry).await["id"], done["id"]);
    assert_eq!(
        unstuck
            .run(&["retry", "messages", "--group", "other", "--reason", "Unlocked", "--key", "k", "--yes"])
            .await
            .code,
        3
    );
    assert_eq!(receiver.count(), 2 * 1204);
    assert_eq!(unstuck.json(&["search", "ord_77"]).await[0]["state"], "sent");
    assert!(unstuck.run(&["completions", "bash"]).await.stdout.contains("--dry-run"));
}

#[tokio::test(flavor = "multi_thread")]
async fn ctrl_c_stops_a_bulk_and_an_agent_finishes_one_whose_process_was_killed() {
    let db = TestDb::new(Engine::Postgres).await;
    let unstuck = Unstuck::new(&db, "");
    db.publish_many("t", "'k'", 300).await;
    let failed = "SELECT count(*) FROM unstuck_unrouted WHERE state = 'failed'";
    let mut seen = 0;
    for signal in [Signal::SIGINT, Signal::SIGKILL] {
        let mut command =
            unstuck.command(&["fail", "messages", "--state", "pending", "--reason", "Test", "--yes"]);
        command.stdout(std::process::Stdio::null());
        let mut process = Process::start(command, db.folder());
        eventually("the bulk to start", async || (db.number(failed).await > seen).then_some(())).await;
        // The lock holds the bulk still, wherever it is.
        let mut hold = db.store.write().await.unwrap();
        hold.script("SELECT 1 FROM unstuck_routing FOR UPDATE").await.unwrap();
        process.signal(signal);
        drop(hold);
        assert!(!process.exit().await.success());
        seen = db.number(failed).await;
    }
    let bulks = unstuck.json(&["list", "bulks"]).await;
    assert_eq!([&bulks[1]["state"], &bulks[0]["state"]], ["stopped", "running"]);
    let _agent = unstuck.agent("one");
    let done = db.until("bulk", "2", "done").await;
    assert_eq!(
        done["facts"]["applied"].as_i64().unwrap() + bulks[1]["facts"]["applied"].as_i64().unwrap(),
        300
    );
    assert_eq!(db.number("SELECT count(*) FROM unstuck_commands WHERE verb = 'fail'").await, 300);
}
