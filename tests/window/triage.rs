//! On-call's job, and the tools around it: groups, selections, filters, search, notes and export.

use serde_json::json;
use unstuck_core::bulk::Bulks;
use unstuck_core::commands;
use unstuck_testkit::{Answer, Engine, Receiver, TestDb, eventually};

use crate::window::{CONTROL, DETAILS, DIALOG, ENTER, ESCAPE, MAIN, SHIFT, SIDEBAR, STATES, TAB, Window};

const PROBLEMS: &str = "[aria-label=Problems]";
const DESTINATIONS: &str = "[aria-label=Destinations]";
const TOOLBAR: &str = ".toolbar";
/// One more than a double can hold.
const HUGE: &str = "9007199254740993";

fn invoicing(receiver: &Receiver) -> String {
    format!(
        "[[destination]]\nname = 'invoicing'\ntopics = ['order.*']\nurl = '{}'\n\
         retry = {{ period = '50ms', window = '100ms' }}",
        receiver.url
    )
}

/// Each error names its own message, and the seventh has another cause.
async fn publish_refused(db: &TestDb, receiver: &Receiver, count: usize) {
    receiver.answer(|request| match request.text() {
        text if text == "key7:7" => Answer::status(422).body("<b>No such</b> account"),
        text => Answer::status(422).body(format!("Ledger {text} is locked")),
    });
    db.publish_many("order.paid", "'key' || i", count).await;
}

/// Twelve stuck messages, and no agent to change anything.
async fn left_stuck() -> (TestDb, String) {
    let (db, receiver) = (TestDb::new(Engine::Sqlite).await, Receiver::start().await);
    publish_refused(&db, &receiver, 12).await;
    let _agent = db.agent(&invoicing(&receiver)).await;
    let all_stuck = async || (db.list("message", Some("stuck")).await.len() == 12).then_some(());
    eventually("every message to be stuck", all_stuck).await;
    (db, format!("[agent]\nstart_with_window = false\n{}", invoicing(&receiver)))
}

#[tokio::test(flavor = "multi_thread")]
async fn on_call_is_alerted_finds_the_cause_retries_its_group_once_and_sees_it_drain() {
    let (db, receiver) = (TestDb::new(Engine::Sqlite).await, Receiver::start().await);
    let window = Window::on(&db, &invoicing(&receiver), &[]).await;
    window.sees(MAIN, "invoicing Up").await;
    publish_refused(&db, &receiver, 41).await;
    window.desktop.notified("invoicing").await;
    window.sees(PROBLEMS, "40 messages to invoicing are stuck").await;
    window.sees(PROBLEMS, "1 message to invoicing is stuck").await;
    window.sees(PROBLEMS, "<b>No such</b> account").await;

    window.click(PROBLEMS, "40 messages").await;
    window.sees(TOOLBAR, "Destination invoicing").await;
    window.sees(MAIN, "is locked").await;
    assert!(!window.text(MAIN).await.contains("No such"));
    window.run("history.back()", json!([])).await.unwrap();

    window.sees(DESTINATIONS, "invoicing Up 41 ").await;
    receiver.answer(|_| Answer::status(204));
    let sent_before = receiver.count();
    window.click(PROBLEMS, "Retry all 40").await;
    window.sees(DIALOG, "Messages 40 Left out 0 Money given back None").await;
    window.sees(DIALOG, "Delivers it to invoicing again now").await;
    assert_eq!(receiver.count(), sent_before, "a preview sends nothing");
    let given_up = db.list("message", Some("stuck")).await[0]["id"].as_str().unwrap().to_owned();
    db.command("fail", "message", &given_up).await;
    window.confirm("The ledger is unlocked").await;
    window.sees(DETAILS, "Applied 39 Skipped 1 Not reached 0").await;
    window.click(DETAILS, "1 message").await;
    window.sees(DETAILS, &given_up).await;
    window.sees(DESTINATIONS, "invoicing Up 1 ").await;
    window.no_longer_sees(PROBLEMS, "is locked").await;
    window.sees(PROBLEMS, "1 message to invoicing is stuck").await;
    assert_eq!(receiver.accepted().len(), 39);
    assert_eq!(
        db.number("SELECT count(*) FROM unstuck_commands WHERE reason = 'The ledger is unlocked'").await,
        1
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn the_keyboard_alone_selects_acts_filters_searches_and_notes() {
    let (db, config) = left_stuck().await;
    db.execute(&format!(
        "INSERT INTO unstuck_orders (id, customer_email, amount, currency)
         VALUES ('{HUGE}', '<i>ada</i>@example.com', {HUGE}, 'jpy'), ('9007199254740992', NULL, 1, 'jpy')"
    ))
    .await;
    let window = Window::on(&db, &config, &[]).await;
    window.sees(PROBLEMS, "11 messages").await;
    window.press(&format!("j{ENTER}")).await;
    window.sees(MAIN, "order.paid · key12").await;
    window.press("j").await;
    window.sees(DETAILS, "key12").await;
    window.press("J").await;
    window.sees(DETAILS, "key11").await;
    window.press("J").await;
    window.sees(TOOLBAR, "3 selected").await;
    window.press("f").await;
    window.sees(DIALOG, "Fail 3 messages").await;
    window.confirm("Cancelled orders").await;
    window.sees(DETAILS, "Applied 3 Skipped 0").await;
    let failed = db.list("message", Some("failed")).await;
    let keys: Vec<_> = failed.iter().map(|message| &message["facts"]["ordering_key"]).collect();
    assert_eq!(keys, ["key12", "key11", "key10"]);

    window.press("3").await;
    window.sees(MAIN, "key7").await;
    window.holding(CONTROL, window.press("f")).await;
    window.fill(&format!("NO SUCH{ENTER}")).await;
    window.no_longer_sees(MAIN, "is locked").await;
    window.sees(MAIN, "order.paid · key7").await;
    window.press("l").await;
    window.press(&format!("{TAB}{TAB}{TAB}2020-02-31{ENTER}")).await;
    window.sees(DIALOG, "“2020-02-31” is not a time").await;
    window.fill(&format!("\u{E003}\u{E003}29 9:05{ENTER}")).await;
    window.sees(MAIN, "No messages match").await;
    window.run("document.body.replaceChildren(); location.reload()", json!([])).await.unwrap();
    window.sees(TOOLBAR, "Before 29 Feb 2020, 09:05:00").await;

    window.holding(CONTROL, window.press("k")).await;
    window.fill(&format!("{HUGE}{ENTER}")).await;
    window.sees(DETAILS, &format!("Id {HUGE} Customer <i>ada</i>@example.com")).await;
    window.sees(DETAILS, "¥9,007,199,254,740,993").await;
    window.press("m").await;
    window.fill(&format!("<b>Rang</b> them{ENTER}")).await;
    window.sees("[aria-label=Timeline]", "<b>Rang</b> them").await;
    window.press(&format!("{ESCAPE}t")).await;
    window.sees("[aria-label=Timeline]", " UTC").await;

    window.press("/").await;
    window.fill(&format!("command l{ENTER}")).await;
    window.sees(MAIN, "Cancelled orders").await;
    window.press("l").await;
    window.press(&format!("{TAB}n{TAB}{TAB}{ENTER}")).await;
    window.no_longer_sees(MAIN, "Cancelled orders").await;
    window.sees(MAIN, &format!("Note on order {HUGE}")).await;
    assert_eq!(
        window.run("return document.querySelectorAll('b, main i').length", json!([])).await.unwrap(),
        0
    );

    window.press("/").await;
    window.fill(&format!("kim@example.com{ENTER}")).await;
    window.sees(MAIN, "Nothing found").await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_bulk_outlives_its_window_selected_rows_hold_still_and_a_list_is_saved() {
    let (db, config) = left_stuck().await;
    // Confirmed by a process that ended before its first step.
    let preview =
        json!({ "type": "preview", "verb": "retry", "kind": "message", "selection": { "query": {} } });
    let bulk = db.ask(preview).await.unwrap();
    let confirm =
        json!({ "key": "k", "verb": "confirm", "kind": "bulk", "id": bulk["id"], "reason": "Before" });
    let mut tx = db.store.write().await.unwrap();
    commands::issue_in::<Bulks>(&mut tx, "kim", &serde_json::from_value(confirm).unwrap(), None)
        .await
        .unwrap();
    tx.commit().await.unwrap();
    let window = Window::on(&db, &config, &[]).await;
    window.click("[aria-label='Bulk commands under way']", "Stop").await;
    window.fill(ENTER).await;
    window.click(SIDEBAR, "Bulk commands").await;
    window.click(STATES, "Stopped").await;
    window.click(MAIN, "Retry 12 messages").await;
    window.sees(DETAILS, "Applied 0 Skipped 0 Not reached 12").await;

    window.click(SIDEBAR, "Outbox").await;
    window.click_on("[aria-label='Select order.paid · key12']").await;
    window.holding(SHIFT, window.click_on("[aria-label='Select order.paid · key9']")).await;
    window.sees(TOOLBAR, "4 selected").await;
    db.execute("INSERT INTO unstuck_outbox (topic, ordering_key, payload) VALUES ('=1+1', 'é', '')").await;
    window.sees(STATES, "Pending 1").await;
    assert!(!window.text(MAIN).await.contains("=1+1"));
    window.press(ESCAPE).await;
    window.sees(MAIN, "=1+1").await;

    window.click(TOOLBAR, "Export").await;
    let file = window.desktop.file("saved.csv");
    window.desktop.answer_dialog("Export as CSV", file.to_str().unwrap()).await;
    window.sees(TOOLBAR, "Saved 13 rows").await;
    let csv = std::fs::read_to_string(file).unwrap();
    assert!(csv.starts_with("\u{FEFF}\"id\",") && csv.contains("\"'=1+1 · é\""), "{csv}");
    assert_eq!(csv.lines().count(), 14);
}
