//! Backups, and what a restored copy does.

use serde_json::json;
use tokio::process::Command;
use unstuck_testkit::{Engine, Receiver, TestDb, eventually};

use crate::support::{Process, Unstuck};

/// A live agent that has delivered one message, with a second one and a running bulk left for a copy to find.
async fn in_use(db: &TestDb, receiver: &Receiver) -> (Unstuck, Process, String) {
    let sections = format!("[[destination]]\nname = 'a'\ntopics = ['*']\nurl = '{}'", receiver.url);
    let unstuck = Unstuck::new(db, &sections);
    let agent = unstuck.agent("original");
    db.publish_many("t", "'first'", 1).await;
    eventually("a receipt", async || {
        (db.number("SELECT count(*) FROM unstuck_receipts").await == 1).then_some(())
    })
    .await;
    unstuck.json(&["pause", "destination", "a"]).await;
    eventually("the relay to have read the pause", async || {
        let waited = "SELECT count(*) FROM unstuck_agents WHERE seen_at > (SELECT max(at) + 1500 FROM unstuck_commands)";
        (db.number(waited).await == 1).then_some(())
    })
    .await;
    db.publish_many("t", "'second'", 1).await;
    eventually("a delivery", async || {
        (db.number("SELECT count(*) FROM unstuck_deliveries").await == 1).then_some(())
    })
    .await;
    unstuck.json(&["fail", "messages", "--all", "--dry-run"]).await;
    // Dated ahead, as if the process that confirmed it were still at work.
    db.execute(
        "UPDATE unstuck_bulks SET state = 'running', command_id = 1, actor = 'ana', reason = 'r', moved_at = @now + 3600000",
    )
    .await;
    (unstuck, agent, sections)
}

async fn assert_starts_paused(copy: &Unstuck, receiver: &Receiver) {
    assert_eq!(copy.json(&["show", "system", "everything"]).await["state"], "paused");
    let _agent = copy.agent("restored");
    let status = eventually("the alert", async || {
        Some(copy.run(&["status"]).await.stdout).filter(|status| status.contains("Everything is paused"))
    });
    assert!(status.await.contains("This database is a restored copy"));
    let agents = copy.json(&["list", "agents"]).await;
    let agents: Vec<_> =
        agents.as_array().unwrap().iter().map(|agent| json!([agent["name"], agent["state"]])).collect();
    assert_eq!(json!(agents), json!([["restored", "alive"], ["original", "stopped"]]));
    assert_eq!(copy.json(&["list", "bulks"]).await[0]["state"], "stopped");

    copy.json(&["resume", "destination", "a"]).await;
    let unasked = copy.run(&["resume"]).await;
    assert!(unasked.code == 2 && unasked.stderr.contains("are done again"), "{unasked:?}");
    tokio::time::sleep(std::time::Duration::from_secs(2)).await;
    assert_eq!(receiver.accepted(), ["first:1"]);
    copy.json(&["resume", "--yes"]).await;
    eventually("the second message", async || (receiver.accepted() == ["first:1", "second:1"]).then_some(()))
        .await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_sqlite_backup_is_whole_or_absent_and_starts_paused() {
    let (db, receiver) = (TestDb::new(Engine::Sqlite).await, Receiver::start().await);
    let (unstuck, _agent, sections) = in_use(&db, &receiver).await;
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("it's a copy.db");
    let (name, files) = (file.to_str().unwrap(), || std::fs::read_dir(&folder).unwrap().count());

    let mut cramped = Command::new("sh");
    cramped.args([
        "-c",
        "trap '' XFSZ; ulimit -f 128; exec \"$@\"",
        "sh",
        env!("CARGO_BIN_EXE_unstuck"),
        "--config",
    ]);
    let failed = cramped.arg(&unstuck.config).args(["backup", name]).output().await.unwrap();
    assert!(String::from_utf8_lossy(&failed.stderr).contains("No backup was made"), "{failed:?}");
    assert_eq!((failed.status.code(), files()), (Some(1), 0));

    unstuck.json(&["backup", name]).await;
    let made = std::fs::read(&file).unwrap();
    assert_eq!((unstuck.run(&["backup", name]).await.code, files()), (3, 1));
    assert!(std::fs::read(&file).unwrap() == made);
    assert_eq!(unstuck.json(&["show", "system", "everything"]).await["state"], "working");
    let copy = Unstuck::with_config(folder.path(), &format!("database = \"sqlite://{name}\"\n{sections}"));
    assert_starts_paused(&copy, &receiver).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_restored_postgres_dump_starts_paused_even_in_its_own_database() {
    let (db, receiver) = (TestDb::new(Engine::Postgres).await, Receiver::start().await);
    let (unstuck, mut agent, _) = in_use(&db, &receiver).await;
    let refused = unstuck.run(&["backup", "copy.db"]).await;
    assert!(refused.code == 2 && refused.stderr.contains("pg_dump"), "{refused:?}");

    let dump = db.folder().join("dump");
    let tool = async |program: &str, options: &[&str]| {
        let ran = Command::new(program)
            .args(["--dbname", &db.url])
            .args(options)
            .arg(&dump)
            .output()
            .await
            .unwrap();
        assert!(ran.status.success(), "{ran:?}");
    };
    tool("pg_dump", &["--format=custom", "--file"]).await;
    agent.child.kill().await.unwrap();
    tool("pg_restore", &["--clean", "--single-transaction"]).await;

    let role = format!("{}_plain", db.url.rsplit('/').next().unwrap());
    db.execute(&format!("CREATE ROLE {role} LOGIN")).await;
    db.execute(&format!("GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA public TO {role}"))
        .await;
    let config = std::fs::read_to_string(&unstuck.config).unwrap().replace("postgres@", &format!("{role}@"));
    assert_starts_paused(&Unstuck::with_config(db.folder(), &config), &receiver).await;
}
