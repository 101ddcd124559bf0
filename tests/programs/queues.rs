//! The presets, against each queue's own worker.

use std::path::Path;

use serde_json::Value;
use tokio::process::Command;
use unstuck_core::config::Config;
use unstuck_testkit::{Engine, TestDb, eventually};

use crate::support::{Process, Unstuck};

const ERROR: &str = "The mail server refused invoice 1042";

fn node(package: &str) -> Command {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let mut node = Command::new("node");
    // From standard input, the script finds its packages in the current folder.
    node.current_dir(root.join("target/test-tools/queues")).args(["--input-type=module", "-", package]);
    node.stdin(std::fs::File::open(root.join("tests/queues/worker.js")).unwrap());
    node
}

async fn a_failed_job_is_shown_and_retried_once(preset: &str, mut worker: Command, error: &str) {
    let (ours, theirs) = (TestDb::new(Engine::Sqlite).await, TestDb::unmigrated(Engine::Postgres).await);
    let output = tempfile::NamedTempFile::new_in(ours.folder()).unwrap();
    worker.arg(&theirs.url).stdout(output.reopen().unwrap());
    let _worker = Process::start(worker, ours.folder());
    let attempts = || std::fs::read_to_string(output.path()).unwrap().lines().count();
    eventually("the first attempt", async || (attempts() == 1).then_some(())).await;

    let unstuck = Unstuck::new(&ours, "");
    unstuck.json(&["attach", &theirs.url, "--yes", "--allow-retry"]).await;
    let written = std::fs::read_to_string(&unstuck.config).unwrap();
    let [source] = &Config::load(&unstuck.config).unwrap().sources[..] else { panic!("{written}") };
    assert_eq!(source.preset.unwrap().as_str(), preset);
    let source = format!(
        "[[source]]\nname = \"jobs\"\ndatabase = \"{}\"\npreset = \"{preset}\"\nrefresh_every = \"200ms\"
         write_back = {{ retry = true, fail = true }}",
        theirs.url
    );
    let unstuck = Unstuck::new(&ours, &source);
    let _agent = unstuck.agent("one");
    let only = async |state| -> Value {
        eventually(state, async || ours.list("run", Some(state)).await.pop()).await
    };
    let failed = only("failed").await;
    assert_eq!(
        (&failed["title"], &failed["why"]),
        (&"invoice (jobs)".into(), &format!("Failed after 1 attempt: {error}").into())
    );
    ours.alert("run-failed:invoice (jobs)").await;
    let tomorrow = only("waiting").await;

    let id = failed["id"].as_str().unwrap();
    for _ in 0..2 {
        let retried = unstuck.json(&["retry", "run", id, "--reason", "mail is back", "--key", "once"]).await;
        assert_ne!(retried["state"], "refused");
    }
    ours.until("run", id, "succeeded").await;
    assert_eq!(unstuck.run(&["retry", "run", id, "--reason", "again"]).await.code, 3);

    let id = tomorrow["id"].as_str().unwrap();
    unstuck.json(&["fail", "run", id, "--reason", "not needed", "--yes"]).await;
    ours.until("run", id, "given_up").await;
    assert_eq!(attempts(), 2);
    assert_eq!(ours.show("source", "jobs").await["state"], "current");
}

#[tokio::test]
async fn pg_boss_10() {
    a_failed_job_is_shown_and_retried_once("pg-boss", node("pg-boss-10"), ERROR).await;
}

#[tokio::test]
async fn pg_boss_12() {
    a_failed_job_is_shown_and_retried_once("pg-boss", node("pg-boss-12"), ERROR).await;
}

#[tokio::test]
async fn graphile_worker() {
    a_failed_job_is_shown_and_retried_once("graphile-worker", node("graphile-worker"), ERROR).await;
}

#[tokio::test]
async fn procrastinate() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let mut python = Command::new(root.join("target/test-tools/venv/bin/python"));
    python.arg(root.join("tests/queues/worker.py"));
    let error = "The task raised an exception, which Procrastinate writes only to its worker's log";
    a_failed_job_is_shown_and_retried_once("procrastinate", python, error).await;
}
