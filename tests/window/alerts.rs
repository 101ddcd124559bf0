//! Alerts on the desktop: the tray, notifications and a person's choices.

use std::fs;

use serde_json::Value;
use unstuck_core::alerts;
use unstuck_core::item::{Category, Problem, Severity};
use unstuck_testkit::{Engine, TestDb, eventually};

use crate::desktop::Desktop;
use crate::tray::Tray;
use crate::window::{DETAILS, DIALOG, ESCAPE, MAIN, SIDEBAR, Window};

const CLEAN_STOPS: &str = "SELECT count(*) FROM unstuck_agents WHERE stopped = 1 AND crash_cause IS NULL";

async fn raise(db: &TestDb, category: Category, title: &str) {
    let mut tx = db.store.write().await.unwrap();
    let problem = Problem::new(title, Severity::Critical, title, "Look <b>here</b>").under(category);
    alerts::incident(&mut tx, &problem).await.unwrap();
    tx.commit().await.unwrap();
}

async fn until_on_screen(desktop: &Desktop, wanted: bool) {
    eventually(&format!("the window to be on screen: {wanted}"), async || {
        let found =
            desktop.command("xdotool").args(["search", "--onlyvisible", "--name", "^Unstuck"]).output();
        (found.unwrap().status.success() == wanted).then_some(())
    })
    .await;
}

#[tokio::test(flavor = "multi_thread")]
async fn closed_to_the_tray_it_notifies_of_chosen_alerts_and_a_click_opens_the_item() {
    let db = TestDb::new(Engine::Sqlite).await;
    let config = db.folder().join("unstuck.toml");
    let window = Window::on(&db, "", &[]).await;
    let (desktop, tray) = (&window.desktop, Tray::on(&window.desktop));
    window.sees(MAIN, "Agents alive 1").await;
    tray.shows("No open alerts").await;

    window.click(SIDEBAR, "Alerts").await;
    window.click(MAIN, "Desktop notifications").await;
    window.sees(DIALOG, "leaves Unstuck watching from the tray").await;
    window.click(DIALOG, "Orders").await;
    window.click(DIALOG, "Start at login").await;
    let entry = eventually("a login entry", async || {
        let file = fs::read_dir(desktop.file(".config/autostart")).ok()?.next()?.unwrap().path();
        fs::read_to_string(file).ok().filter(|entry| entry.contains("Exec"))
    });
    assert!(entry.await.contains(&format!("unstuck-desktop --hidden --config \"{}\"\n", config.display())));
    window.click(DIALOG, "Send a test alert").await;
    window.sees(DIALOG, "The desktop took it").await;
    desktop.notified("Test alert").await;
    desktop.command("dunstctl").arg("close-all").status().unwrap();
    window.press(ESCAPE).await;

    window.close().await;
    until_on_screen(desktop, false).await;
    raise(&db, Category::Orders, "A muted alert").await;
    raise(&db, Category::Payments, "Money needs you").await;
    desktop.notified("Money needs you").await;
    tray.shows("2 open alerts").await;
    let told = fs::read_to_string(desktop.file("notifications")).unwrap();
    assert!(
        told.contains("Look &lt;b&gt;here") && !told.contains("muted") && !told.contains("more alert"),
        "{told}"
    );

    desktop.command("dunstctl").args(["action", "0"]).status().unwrap();
    until_on_screen(desktop, true).await;
    window.sees(DETAILS, "Money needs you").await;
    window.click(DETAILS, "Snooze").await;
    window.confirm("").await;
    window.sees(DETAILS, "Snoozed until").await;
    tray.shows("1 open alert").await;

    window.close().await;
    until_on_screen(desktop, false).await;
    // It hands over before it touches the display.
    let mut second = desktop.command(env!("CARGO_BIN_EXE_unstuck-desktop"));
    assert!(second.env("DISPLAY", "none").arg("--config").arg(&config).status().unwrap().success());
    until_on_screen(desktop, true).await;

    tray.click("Quit").await;
    eventually("the agent to stop", async || (db.number(CLEAN_STOPS).await == 1).then_some(())).await;
    assert_eq!(db.number("SELECT count(*) FROM unstuck_agents").await, 1);
    let folders = fs::read_dir(desktop.file("")).unwrap().map(|entry| entry.unwrap().path());
    let folder = folders.into_iter().find(|folder| folder.join("muted-alerts.json").exists()).unwrap();
    let remembered: Value = eventually("the window's size to be remembered", async || {
        serde_json::from_slice(&fs::read(folder.join(".window-state.json")).ok()?).ok()
    })
    .await;
    assert_eq!(remembered["main"]["width"], 1360);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_desktop_with_no_tray_or_notifications_is_told_so_and_never_left_with_a_hidden_app() {
    let db = TestDb::new(Engine::Sqlite).await;
    let config = db.folder().join("unstuck.toml");
    fs::write(&config, db.config_text("")).unwrap();
    let mut window = Window::open(&["--hidden", "--config", config.to_str().unwrap()], &[]).await;
    window.desktop.stop("dunst");
    until_on_screen(&window.desktop, true).await;
    window.sees(MAIN, "Agents alive 1").await;

    window.click(SIDEBAR, "Alerts").await;
    window.click(MAIN, "Desktop notifications").await;
    window.sees(DIALOG, "closing the window quits Unstuck").await;
    window.click(DIALOG, "Send a test alert").await;
    window.sees(DIALOG, "This desktop cannot show notifications").await;

    window.close().await;
    eventually("the agent to stop", async || (db.number(CLEAN_STOPS).await == 1).then_some(())).await;
}
