//! The manual's config and inserts, typed as a new user would, into each database's own client.

use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use nix::sys::signal::Signal;
use serde_json::Value;
use unstuck_demo::stripe::{Payment, Stripe};
use unstuck_testkit::{Engine, Receiver, TestDb, eventually};

use crate::support::{Process, Unstuck};

fn sample<'a>(page: &'a str, language: &str) -> &'a str {
    page.split_once(&format!("```{language}\n")).unwrap().1.split_once("```").unwrap().0
}

#[tokio::test(flavor = "multi_thread")]
async fn the_manuals_config_and_inserts_work_on_sqlite() {
    follow_the_manual(
        TestDb::unmigrated(Engine::Sqlite).await,
        "sqlite://ops.db",
        &["sqlite3", "-cmd", ".timeout 9000", "ops.db"],
    )
    .await;
}

#[tokio::test(flavor = "multi_thread")]
async fn the_manuals_config_and_inserts_work_on_postgres() {
    let db = TestDb::unmigrated(Engine::Postgres).await;
    let url = db.url.clone();
    follow_the_manual(db, &url, &["psql", "-Xq", &url, "-c"]).await;
}

async fn follow_the_manual(db: TestDb, database: &str, client: &[&str]) {
    let (stripe, receiver) = (Stripe::start().await.unwrap(), Receiver::start().await);
    let config = sample(include_str!("../../docs/configuration.md"), "toml")
        .replace("postgres://ops@db/shop", database)
        .replace("https://invoicing.internal", &receiver.url)
        .replace("[stripe]", &format!("[stripe]\nbase_url = \"{}\"", stripe.base_url()));
    assert!(config.contains(stripe.base_url()));
    let unstuck = Unstuck::with_config(db.folder(), &config);
    for (name, script) in
        [("import-rates", "echo $UNSTUCK_ATTEMPT > rates"), ("rates-are-current", "test -s rates")]
    {
        let path = db.folder().join(name);
        std::fs::write(&path, format!("#!/bin/sh\n{script}\n")).unwrap();
        std::fs::set_permissions(path, PermissionsExt::from_mode(0o755)).unwrap();
    }

    unstuck.json(&["migrate"]).await;
    for page in [include_str!("../../docs/outbox.md"), include_str!("../../docs/orders.md")] {
        let typed = Command::new(client[0])
            .args(&client[1..])
            .arg(sample(page, "sql"))
            .current_dir(db.folder())
            .status();
        assert!(typed.unwrap().success());
    }
    stripe.plant(Payment::new(4200, "usd").order("ord_1"));
    let mut command = unstuck.command(&["agent"]);
    command.env("STRIPE_API_KEY", stripe.read_only_key());
    let mut agent = Process::start(command, db.folder());
    agent.logs("is working on").await;
    unstuck.json(&["trigger", "import-rates"]).await;

    let listed = async |what, state, count| -> Value {
        let enough = async || {
            Some(unstuck.json(&["list", what, "--state", state]).await)
                .filter(|items| !items[count - 1_usize].is_null())
        };
        eventually(&format!("{what} to be {state}"), enough).await
    };
    assert_eq!(listed("orders", "paid", 1).await[0]["id"], "ord_1");
    listed("runs", "succeeded", 1).await;
    assert_eq!(std::fs::read_to_string(db.folder().join("rates")).unwrap(), "1\n");
    let inserted = listed("messages", "sent", 2).await[1]["id"].take();
    let [first, event] = &receiver.received()[..] else { panic!("{:?}", receiver.received()) };
    assert_eq!(
        (first.text().as_str(), first.header("webhook-id")),
        (r#"{"total": 4200}"#, inserted.as_str().unwrap())
    );
    assert_eq!((event.path.as_str(), event.header("unstuck-topic")), ("/events", "order.paid"));

    let refused = unstuck.run(&["show", "message", "nothing"]).await;
    assert_eq!(
        (refused.code, refused.stderr.trim()),
        (3, "error: There is no message with the id `nothing`.")
    );
    agent.signal(Signal::SIGTERM);
    assert!(agent.exit().await.success());
}
