//! The demo, from its opening troubles to their fixes.

use crate::window::{ALERTS, DIALOG, ESCAPE, MAIN, SIDEBAR, Window};

#[tokio::test(flavor = "multi_thread")]
async fn a_stalled_agent_is_killed_and_restarted_and_the_desktop_is_told() {
    const ALERT: &str = "Watchdog tripped: agent demo stalled";
    let window = Window::open(&["--demo"], &[]).await;
    window.click(SIDEBAR, "Agents").await;
    window.sees(MAIN, "Alive").await;
    let stalled = process_of_live_agent(&window).await;
    assert!(stalled.exists());

    window.click(SIDEBAR, "Break something").await;
    window.click(DIALOG, "Stalled agent").await;
    window.sees(SIDEBAR, "1 on").await;
    window.press(ESCAPE).await;
    window.desktop.notified(ALERT).await;
    window.sees(ALERTS, ALERT).await;
    window.sees(MAIN, "Crashed").await;
    window.sees(MAIN, "Alive").await;
    assert!(process_of_live_agent(&window).await.exists());
    assert!(!stalled.exists());
}

/// Its folder under /proc. Live agents are listed first.
async fn process_of_live_agent(window: &Window) -> std::path::PathBuf {
    let text = window.text(MAIN).await;
    let id = text.split_once("process ").unwrap().1.split(' ').next().unwrap();
    format!("/proc/{}", id.parse::<u32>().unwrap()).into()
}
