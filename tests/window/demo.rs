//! The demo, from its opening troubles to their fixes.

use std::fs;
use std::path::PathBuf;

use serde_json::Value;
use unstuck_testkit::eventually;

use crate::window::{ALERTS, DETAILS, DIALOG, ESCAPE, MAIN, OUTCOMES, SIDEBAR, STATES, Window};

#[tokio::test(flavor = "multi_thread")]
async fn the_opening_troubles_are_fixed_from_the_window() {
    let window = Window::open(&["--demo"], &[]).await;
    window.sees(MAIN, "Money at risk $42.00").await;
    window.sees(MAIN, "1 order is stuck").await;
    window.sees(MAIN, "Refund the extra $42.00").await;
    let demo = Demo::behind(&window);
    let opening = &demo.directions["opening"];

    let order = opening["stuck_order"].as_str().unwrap();
    let is_its_event = |message: &Value| message["topic"] == "order.paid" && mentions(message, order);
    assert!(!demo.list("received").await.iter().any(is_its_event));
    window.click(SIDEBAR, "Orders").await;
    window.click(STATES, "Stuck").await;
    window.click(MAIN, "€64.50").await;
    window.sees(DETAILS, order).await;
    window.press("e").await;
    window.sees(DIALOG, "Asks Stripe about this order").await;
    window.confirm("The customer says that they paid").await;
    window.sees(DETAILS, "Order Paid").await;
    eventually("order.paid", async || demo.list("received").await.into_iter().find(is_its_event)).await;

    window.click(SIDEBAR, "Needs attention").await;
    window.click(MAIN, "Refund the extra $42.00").await;
    window.sees(DIALOG, &format!("{}, stays", opening["double_charge"]["keeper"].as_str().unwrap())).await;
    assert_eq!(demo.list("stripe/refunds").await.len(), 0);
    window.confirm("Ticket 4711").await;
    window.sees(OUTCOMES, "Done: Refund the extra $42.00").await;
    window.sees(MAIN, "Money at risk None").await;
    let [refund] = &demo.list("stripe/refunds").await[..] else { panic!("not exactly one refund") };
    assert_eq!((&refund["charge"], &refund["amount"]), (&opening["double_charge"]["extra"], &4200.into()));

    let is_the_message = |message: &Value| message["id"] == opening["stuck_message"];
    assert!(!demo.list("received").await.iter().any(is_the_message));
    window.click(MAIN, "1 message to mailer").await;
    window.click(DETAILS, "Retry").await;
    window.confirm("The template is published now").await;
    window.sees(DETAILS, "Message Sent").await;
    assert!(demo.list("received").await.iter().any(is_the_message));

    window.desktop.quit_app().await;
    assert!(!demo.folder.exists());
}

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
    window.sees(SIDEBAR, "Break something 1").await;
    window.press(ESCAPE).await;
    window.desktop.notified(ALERT).await;
    window.sees(ALERTS, ALERT).await;
    window.sees(MAIN, "Crashed").await;
    window.sees(MAIN, "Alive").await;
    assert!(process_of_live_agent(&window).await.exists());
    assert!(!stalled.exists());
}

/// Its folder under /proc. Live agents are listed first.
async fn process_of_live_agent(window: &Window) -> PathBuf {
    let text = window.text(MAIN).await;
    let id = text.split_once("process ").unwrap().1.split(' ').next().unwrap();
    format!("/proc/{}", id.parse::<u32>().unwrap()).into()
}

fn mentions(message: &Value, order: &str) -> bool {
    message["body"].as_str().unwrap().contains(&format!("\"{order}\""))
}

/// The simulated world, as seen without the window.
struct Demo {
    folder: PathBuf,
    directions: Value,
}

impl Demo {
    fn behind(window: &Window) -> Self {
        let mut folders = fs::read_dir(window.desktop.file("")).unwrap().map(|entry| entry.unwrap().path());
        let folder = folders.find(|folder| folder.join("demo.json").exists()).unwrap();
        Self {
            directions: serde_json::from_slice(&fs::read(folder.join("demo.json")).unwrap()).unwrap(),
            folder,
        }
    }

    async fn list(&self, path: &str) -> Vec<Value> {
        let address = format!("{}/{path}", self.directions["shop"].as_str().unwrap());
        let http = reqwest::Client::builder().no_proxy().build().unwrap();
        http.get(address).send().await.unwrap().json().await.unwrap()
    }
}
