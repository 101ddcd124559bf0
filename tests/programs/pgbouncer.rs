//! Through the real PgBouncer in transaction mode.

use std::os::unix::fs::PermissionsExt;

use tokio::process::Command;
use unstuck_testkit::{Engine, Receiver, TestDb, assert_in_key_order, eventually, free_port};

use crate::support::{Process, Unstuck};

/// Returns the database's address by way of it. Its few server connections are handed round in turn, so
/// that anything left on one is soon missed.
async fn pgbouncer(db: &TestDb, setting: &str) -> (Process, String) {
    let (server, name) = db.url.rsplit_once('/').unwrap();
    let (upstream, port) = (server.rsplit(':').next().unwrap(), free_port());
    let file = db.folder().join(format!("pgbouncer-{port}.ini"));
    let settings = format!(
        "[databases]\nshop = host=127.0.0.1 port={upstream} dbname={name} user=postgres\n[pgbouncer]\n\
         listen_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\nauth_type = any\npool_mode = transaction\n\
         default_pool_size = 4\nserver_round_robin = 1\nlog_connections = 0\nlog_disconnections = 0\n{setting}\n"
    );
    std::fs::write(&file, settings).unwrap();
    let mut command = Command::new("pgbouncer");
    command.env("PATH", format!("{}:/usr/sbin", std::env::var("PATH").unwrap()));
    // It refuses to run as root.
    if nix::unistd::geteuid().is_root() {
        std::fs::set_permissions(db.folder(), std::fs::Permissions::from_mode(0o755)).unwrap();
        command.arg("--user=nobody");
    }
    command.arg(file);
    let process = Process::start(command, db.folder());
    process.logs("process up").await;
    (process, format!("postgres://postgres@127.0.0.1:{port}/shop"))
}

#[tokio::test(flavor = "multi_thread")]
async fn everything_works_through_it_once_it_has_the_one_setting_that_the_error_names() {
    let (db, receiver) = (TestDb::unmigrated(Engine::Postgres).await, Receiver::start().await);
    let (_strict, url) = pgbouncer(&db, "").await;
    let refused = Unstuck::with_config(db.folder(), &format!("database = '{url}'")).run(&["agent"]).await;
    let setting = "ignore_startup_parameters = extra_float_digits";
    assert!(refused.code == 1 && refused.stderr.contains(setting), "{refused:?}");

    let (_pooler, url) = pgbouncer(&db, setting).await;
    let service = &receiver.url;
    let unstuck = Unstuck::with_config(
        db.folder(),
        &format!(
            "database = '{url}'
             [[destination]]\nname = 'a'\ntopics = ['*']\nurl = '{service}/events'
             [[activity]]\nname = 'job'\nschedule = '0 6 29 2 *'\nurl = '{service}/job'
             [[flow]]\nname = 'default'\n[[flow.step]]\nname = 'ship'\nurl = '{service}/ship'"
        ),
    );
    unstuck.json(&["migrate"]).await;
    let agents = [unstuck.agent("one"), unstuck.agent("two")];
    for agent in &agents {
        agent.logs("A connection pooler is in between").await;
    }
    db.publish_many("t", "('k' || i % 20)", 500).await;
    eventually("every message", async || (assert_in_key_order(&receiver.received()) == 500).then_some(()))
        .await;
    db.execute("INSERT INTO unstuck_orders (id, amount, currency) VALUES ('ord_1', 1, 'usd')").await;
    db.until("order", "ord_1", "completed").await;
    unstuck.json(&["run", "activity", "job"]).await;
    eventually("the run", async || db.list("run", Some("succeeded")).await.pop()).await;
    for arguments in
        [&["pause"][..], &["attention"], &["search", "ord_1"], &["list", "commands"], &["resume"]]
    {
        unstuck.json(arguments).await;
    }
    assert!(!db.store.is_pooled());
    for agent in &agents {
        assert!(!agent.log().contains("prepared statement"), "{}", agent.log());
    }
}
