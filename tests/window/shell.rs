//! How the app starts and stops, and what it says when something is wrong.

use std::fs;

use serde_json::json;
use unstuck_testkit::{Engine, Proxy, Receiver, TestDb};

use crate::window::{BANNERS, DIALOG, MAIN, SIDEBAR, Window};

const CLEAN_STOPS: &str = "SELECT count(*) FROM unstuck_agents WHERE stopped = 1 AND crash_cause IS NULL";

#[tokio::test(flavor = "multi_thread")]
async fn a_wrong_config_is_explained_and_once_mended_the_app_starts_and_stops_its_agent() {
    let db = TestDb::unmigrated(Engine::Sqlite).await;
    let window = Window::on(&db, "[agent]\nwatchdgo = '30s'", &[]).await;
    window.sees(MAIN, "Unstuck cannot start").await;
    window.sees(MAIN, "line 3").await;
    window.sees(MAIN, "`watchdog`").await;
    assert!(!db.folder().join("test.db").exists());

    fs::write(db.folder().join("unstuck.toml"), db.config_text("")).unwrap();
    window.sees(MAIN, "Agents alive 1").await;
    window.sees(MAIN, "Nothing to watch yet").await;

    let inline = "const script = document.createElement('script');
        script.text = 'window.ran = true'; document.body.append(script); return window.ran ?? false";
    assert_eq!(window.run(inline, json!([])).await.unwrap(), false);

    let elsewhere = Receiver::start().await;
    window.run("location.href = arguments[0]", json!([elsewhere.url])).await.unwrap();
    window.click(SIDEBAR, "Agents").await;
    window.sees(MAIN, "Alive").await;
    assert_eq!(elsewhere.count(), 0);

    window.desktop.quit_app().await;
    assert_eq!(db.number(CLEAN_STOPS).await, 1);
}

#[tokio::test(flavor = "multi_thread")]
async fn postgres_is_left_alone_until_asked_and_its_absence_shows() {
    let db = TestDb::unmigrated(Engine::Postgres).await;
    let proxy = Proxy::before(&db).await;
    let config = db.folder().join("unstuck.toml");
    let receiver = Receiver::start().await;
    let destination =
        format!("[[destination]]\nname = 'invoicing'\ntopics = ['*']\nurl = '{}'", receiver.url);
    fs::write(&config, format!("database = '{}'\n{destination}", proxy.url)).unwrap();
    let window = Window::open(&["--config", config.to_str().unwrap()], &[]).await;
    window.sees(BANNERS, "unstuck migrate").await;
    assert_eq!(db.number("SELECT count(*) FROM pg_tables WHERE tablename LIKE 'unstuck%'").await, 0);

    unstuck_core::store::schema::migrate(&db.store).await.unwrap();
    window.sees(BANNERS, "No agent is running").await;
    window.sees(MAIN, "Agents alive 0").await;
    assert_eq!(db.number("SELECT count(*) FROM unstuck_agents").await, 0);
    window.click(BANNERS, "Start an agent here").await;
    window.sees(MAIN, "Agents alive 1").await;

    window.click(MAIN, "Pause").await;
    proxy.cut();
    window.sees(BANNERS, "The database is unreachable").await;
    window.sees(BANNERS, "Not live What you see is from").await;
    window.sees(SIDEBAR, "Not live").await;
    window.desktop.notified("The database is unreachable").await;
    window.confirm("Maintenance").await;
    window.sees(DIALOG, "It may or may not have been recorded").await;

    proxy.open();
    window.no_longer_sees(BANNERS, "Not live").await;
    window.no_longer_sees(BANNERS, "unreachable").await;
    window.click(DIALOG, "Send again").await;
    window.sees(MAIN, "invoicing Paused").await;
    assert_eq!(db.number("SELECT count(*) FROM unstuck_commands WHERE reason = 'Maintenance'").await, 1);
}

#[test]
fn without_a_display_it_says_so() {
    let mut app = std::process::Command::new(env!("CARGO_BIN_EXE_unstuck-desktop"));
    let ended = app.arg("--demo").env_clear().output().unwrap();
    assert_eq!(ended.status.code(), Some(1));
    assert!(String::from_utf8(ended.stderr).unwrap().starts_with("No display was found."));
}
