//! First launch, profiles, Settings and the keychain.

use std::fs;

use serde_json::json;
use unstuck_demo::stripe::{Payment, Stripe};
use unstuck_testkit::{Engine, TestDb, eventually};

use crate::window::{BANNERS, DIALOG, ENTER, ESCAPE, MAIN, SIDEBAR, Window};

const STAKES: &str = ".stage > .stakes";
const ALIVE: &str = "SELECT count(*) FROM unstuck_agents WHERE stopped = 0";

#[tokio::test(flavor = "multi_thread")]
async fn a_teams_database_is_opened_with_secrets_in_the_keychain_and_left_for_another_profile() {
    let (db, stripe) = (TestDb::unmigrated(Engine::Postgres).await, Stripe::start_live().await.unwrap());
    db.execute("CREATE ROLE guarded_owner SUPERUSER LOGIN PASSWORD 'p@ss/w%rd'").await;
    stripe.plant(Payment::new(4200, "usd"));
    let mut window = Window::open(&[], &[]).await;
    window.desktop.start_keychain().await;
    window.sees(MAIN, "A laptop watches only while it is awake").await;

    window.click(MAIN, "Open an Unstuck database").await;
    window.fill("Shop").await;
    window.set("Database address", &db.url.replace("postgres@", "guarded_owner@")).await;
    window.click(MAIN, "More Stripe settings").await;
    window.set("API address", stripe.base_url()).await;
    window.set("Stripe key", stripe.secret_key()).await;
    window.set("Password", &format!("hunter2{ENTER}")).await;
    window.sees(MAIN, "password authentication failed").await;
    window.set("Password", &format!("p@ss/w%rd{ENTER}")).await;
    window.sees(MAIN, "has no Unstuck tables yet").await;
    window.sees(MAIN, "The live key").await;
    window.click(MAIN, "Save and open").await;

    window.sees(STAKES, "PRODUCTION Shop").await;
    window.click(BANNERS, "Set up the tables").await;
    window.sees(DIALOG, "PRODUCTION").await;
    assert_eq!(db.number("SELECT count(*) FROM pg_tables WHERE tablename LIKE 'unstuck%'").await, 0);
    window.click(DIALOG, "Create or update them").await;
    window.sees(BANNERS, "No agent is running").await;
    assert_eq!(db.number(ALIVE).await, 0);
    window.click(BANNERS, "Start an agent here").await;
    // Only an agent that found both secrets in the keychain can know this.
    window.sees(STAKES, "PRODUCTION · LIVE MONEY").await;

    window.click(SIDEBAR, "Settings").await;
    window.sees(MAIN, "It is a live key. Saved in this computer’s keychain").await;
    window.set("An order is stuck after", &format!("20{ENTER}")).await;
    window.sees(MAIN, "`20` is not a duration").await;
    window.set("An order is stuck after", &format!("20m{ENTER}")).await;
    window.sees(MAIN, "Saved.").await;
    eventually("the second agent", async || (db.number(ALIVE).await == 1).then_some(())).await;
    assert_eq!(db.number("SELECT count(*) FROM unstuck_agents").await, 2);

    let config = fs::read_to_string(window.desktop.file("unstuck/unstuck.toml")).unwrap();
    let asking = "return __TAURI_INTERNALS__.invoke('setup', { request: { type: 'settings' } })";
    let told = window.run(asking, json!([])).await.unwrap().to_string();
    assert!(config.contains("stuck_after = \"20m\"") && told.contains("20m"), "{config} {told}");
    for secret in [stripe.secret_key(), "w%rd", "w%25rd"] {
        assert!(!config.contains(secret) && !told.contains(secret), "{config} {told}");
    }
    let doctor = |options: &[&str]| {
        let ran = window.desktop.command(env!("CARGO_BIN_EXE_unstuck")).args(options).arg("doctor").output();
        String::from_utf8(ran.unwrap().stdout).unwrap()
    };
    assert!(doctor(&["--profile", "shop"]).contains("0 failures"), "{}", doctor(&[]));
    fs::write(window.desktop.file("copy.toml"), &config).unwrap();
    assert!(doctor(&["--config", "copy.toml"]).contains("The keychain does not have it either"));

    window.click(SIDEBAR, "Shop").await;
    window.click(DIALOG, "Add a profile").await;
    window.click(MAIN, "Open an Unstuck database").await;
    window.fill("Sandbox").await;
    window.click(MAIN, "This is production").await;
    window.click(MAIN, "Test the connection").await;
    window.click(MAIN, "Save and open").await;
    window.sees(SIDEBAR, "Sandbox").await;
    window.sees(MAIN, "Agents alive 1").await;
    assert_eq!((window.text(STAKES).await.as_str(), db.number(ALIVE).await), ("", 0));

    let for_the_last = "return __TAURI_INTERNALS__.invoke('api', { request: { type: 'agents' }, opening: 1 }).catch((error) => error.message)";
    assert_eq!(
        window.run(for_the_last, json!([])).await.unwrap(),
        "Another profile has been opened, so nothing was sent."
    );

    window.press("w").await;
    window.click(DIALOG, "Shop").await;
    window.sees(STAKES, "PRODUCTION · LIVE MONEY").await;
    window.sees(BANNERS, "No agent is running").await;
    window.press(",").await;
    window.click(MAIN, "Remove this profile").await;
    window.sees(DIALOG, "LIVE MONEY").await;
    window.press(ESCAPE).await;
    window.click(MAIN, "Remove this profile").await;
    window.click(DIALOG, "Remove the profile").await;
    window.sees("[aria-label=Profiles]", "Sandbox").await;
    fs::write(window.desktop.file("unstuck/unstuck.toml"), &config).unwrap();
    assert!(doctor(&[]).contains("The keychain does not have it either"));
}

#[tokio::test(flavor = "multi_thread")]
async fn without_a_keychain_a_secret_is_refused_and_the_demo_still_opens() {
    let (window, stripe) = (Window::open(&[], &[]).await, Stripe::start().await.unwrap());
    window.click(MAIN, "Open an Unstuck database").await;
    window.fill("Shop").await;
    window.click(MAIN, "More Stripe settings").await;
    window.set("API address", stripe.base_url()).await;
    window.set("Stripe key", &format!("{}{ENTER}", stripe.secret_key())).await;
    window.click(MAIN, "Save and open").await;
    window.sees(MAIN, "This computer has no keychain running").await;
    assert_eq!(fs::read_dir(window.desktop.file("unstuck")).unwrap().count(), 0);

    window.click(MAIN, "Back").await;
    window.click(MAIN, "Try the demo").await;
    window.sees(SIDEBAR, "Break something").await;
    window.desktop.quit_app().await;
}
