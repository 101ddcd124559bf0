//! The manager asks "Are we healthy?", and one screen answers.

use serde_json::json;

use crate::window::{DETAILS, MAIN, SIDEBAR, STATES, Window};

const VERDICT: &str = "[aria-label=Verdict]";
const BACKLOG: &str = "section[aria-label=Backlog]";
const FIXES: &str = "[aria-label='Who fixed what']";

/// How many pixels of the backlog's canvas are painted, above its time axis.
async fn painted(window: &Window) -> u64 {
    let script = "const canvas = document.querySelector(`${arguments[0]} canvas`);
        return canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height / 2).data
            .filter((alpha, index) => index % 4 == 3 && alpha > 0).length";
    window.run(script, json!([BACKLOG])).await.unwrap().as_u64().unwrap()
}

#[tokio::test(flavor = "multi_thread")]
async fn the_manager_reads_the_state_the_trend_and_who_fixed_what_and_opens_the_rows() {
    let window = Window::open(&["--demo"], &[]).await;
    window.click(SIDEBAR, "Health").await;
    window.sees(VERDICT, "Not healthy").await;
    window.sees(BACKLOG, "1 stuck").await;
    window.sees(MAIN, "Money at risk $42.00").await;
    window.sees(MAIN, "Failed runs 1").await;
    window.sees(FIXES, "Nobody had to fix anything").await;

    window.click(MAIN, "Stuck orders").await;
    window.sees(&format!("{STATES} [aria-current=true]"), "Stuck").await;
    window.click(MAIN, "€64.50").await;
    window.click(DETAILS, "Reconcile").await;
    window.confirm("The customer has a receipt").await;
    window.sees(DETAILS, "Order Paid").await;

    window.click(SIDEBAR, "Health").await;
    window.sees(MAIN, "Stuck orders 0").await;
    window.sees(FIXES, "Reconcile 1 order").await;
    window.sees(MAIN, "On average, over 1 alert").await;
    window.sees(VERDICT, "and will be gone in about").await;
    assert!(painted(&window).await > 100);
    window.click(BACKLOG, "Command at").await;
    window.sees(DETAILS, "Order Paid").await;

    window.click(MAIN, "90 days").await;
    window.sees(MAIN, "No agent was watching (4% of the time)").await;
    let gaps =
        window.run("return document.querySelectorAll(arguments[0] + ' .gap').length", json!([BACKLOG]));
    assert!(gaps.await.unwrap().as_u64() >= Some(2));
    window.click(BACKLOG, "Alert at").await;
    window.sees(MAIN, "1 double charge").await;
}
