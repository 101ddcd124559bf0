//! What cannot start says why, and changes nothing.

use unstuck_testkit::{Engine, TestDb, free_port, on_both};

use crate::support::Unstuck;

const EVERY_WAY_IN: [&[&str]; 5] = [
    &["migrate"],
    &["agent"],
    &["agent", "--supervise"],
    &["status"],
    &["fail", "message", "1", "--reason=x", "--yes"],
];

async fn assert_all_fail(unstuck: &Unstuck, code: i32, message: &str) {
    for arguments in EVERY_WAY_IN {
        let ran = unstuck.run(arguments).await;
        assert!(
            ran.code == code && ran.stderr.contains(message) && !ran.stderr.contains("hunter2"),
            "{arguments:?}: {ran:?}"
        );
    }
}

#[tokio::test]
async fn a_wrong_config_creates_no_database() {
    let db = TestDb::unmigrated(Engine::Sqlite).await;
    let unstuck = Unstuck::new(&db, "[agent]\nwachdog = '1s'");
    assert_all_fail(&unstuck, 2, "line 3: unknown key `wachdog`; the nearest valid key is `watchdog`").await;
    assert_eq!(unstuck.run(&["--json", "status"]).await.json()["error"]["code"], "config");

    let unsigned = Unstuck::new(
        &db,
        "[[destination]]\nname = 'a'\ntopics = ['*']\nurl = 'http://127.0.0.1/'\nsecret_env = 'UNSET'",
    );
    let ran = unsigned.run(&["agent"]).await;
    assert!(ran.code == 2 && ran.stderr.contains("Set the environment variable UNSET"), "{ran:?}");
    assert!(!db.folder().join("test.db").exists());
}

#[tokio::test]
async fn an_unreachable_database_is_named_without_its_password() {
    let db = TestDb::unmigrated(Engine::Postgres).await;
    let port = free_port();
    let closed = Unstuck::with_config(
        db.folder(),
        &format!("database = 'postgres://ops:hunter2@127.0.0.1:{port}/shop'"),
    );
    assert_all_fail(
        &closed,
        1,
        &format!("Cannot reach the database at postgres://ops@127.0.0.1:{port}/shop: Connection refused"),
    )
    .await;
    let misnamed = Unstuck::with_config(db.folder(), &format!("database = '{}x'", db.url));
    assert_all_fail(&misnamed, 1, "x\" does not exist").await;
}

#[tokio::test]
async fn a_file_that_is_no_database_is_left_alone() {
    let db = TestDb::unmigrated(Engine::Sqlite).await;
    let (path, text) = (db.folder().join("test.db"), "somebody's notes ".repeat(100));
    std::fs::write(&path, &text).unwrap();
    assert_all_fail(&Unstuck::new(&db, ""), 1, "file is not a database").await;
    assert_eq!(std::fs::read_to_string(path).unwrap(), text);
}

#[tokio::test]
async fn postgres_is_migrated_only_on_request() {
    let db = TestDb::unmigrated(Engine::Postgres).await;
    for arguments in &EVERY_WAY_IN[1..] {
        let ran = Unstuck::new(&db, "").run(arguments).await;
        assert!(
            ran.code == 1 && ran.stderr.contains("has no Unstuck tables yet. Run `unstuck migrate`."),
            "{ran:?}"
        );
    }
    assert_eq!(db.number("SELECT count(*) FROM pg_tables WHERE schemaname = 'public'").await, 0);
}

on_both!(a_database_from_a_newer_version_is_left_alone);

async fn a_database_from_a_newer_version_is_left_alone(db: TestDb) {
    db.execute("INSERT INTO unstuck_migrations VALUES (999, 'future', 0)").await;
    let unstuck = Unstuck::new(&db, "[[destination]]\nname = 'a'\ntopics = ['*']\nurl = 'http://127.0.0.1/'");
    assert_all_fail(&unstuck, 1, "comes from a newer version of Unstuck (schema version 999;").await;
    for table in ["agents", "definitions", "destinations", "commands"] {
        assert_eq!(db.number(&format!("SELECT count(*) FROM unstuck_{table}")).await, 0, "{table}");
    }
}

#[tokio::test]
async fn the_log_can_go_to_a_file() {
    let folder = tempfile::TempDir::new().unwrap();
    let unstuck = Unstuck::with_config(folder.path(), "database = \"sqlite://ops.db\"");
    let start = |log: &std::path::Path| {
        let mut command = unstuck.command(&["agent"]);
        command.env("UNSTUCK_LOG_FILE", log);
        crate::support::Process::start(command, folder.path())
    };
    let log = folder.path().join("unstuck.log");
    std::fs::write(&log, "earlier\n").unwrap();
    let agent = start(&log);
    let written = unstuck_testkit::eventually("the log", async || {
        std::fs::read_to_string(&log).ok().filter(|text| text.contains("is working on"))
    })
    .await;
    assert!(written.starts_with("earlier\n"), "{written}");
    assert_eq!(agent.log(), "");

    let agent = start(&folder.path().join("missing/unstuck.log"));
    agent.logs("Cannot write the file that UNSTUCK_LOG_FILE names").await;
    agent.logs("is working on").await;
}
