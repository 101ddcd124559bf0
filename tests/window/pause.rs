use unstuck_testkit::{Engine, TestDb};

use crate::window::{BANNERS, MAIN, SIDEBAR, Window};

#[tokio::test(flavor = "multi_thread")]
async fn a_pause_shows_on_every_screen_until_it_is_resumed_from_its_banner() {
    let db = TestDb::new(Engine::Sqlite).await;
    let window = Window::on(&db, "", &[]).await;
    window.click(SIDEBAR, "Agents").await;
    window.click(MAIN, "Pause everything").await;
    window.confirm("Moving house").await;
    window.click(SIDEBAR, "Outbox").await;
    window.sees(BANNERS, "Moving house. Nothing is delivered").await;
    window.desktop.notified("Everything is paused").await;

    window.click(BANNERS, "Resume").await;
    window.confirm("Moved").await;
    window.no_longer_sees(BANNERS, "paused").await;
    assert_eq!(db.number("SELECT count(*) FROM unstuck_commands WHERE kind = 'system'").await, 2);
}
