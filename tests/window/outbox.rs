use serde_json::json;
use unstuck_testkit::{Answer, Engine, Receiver, TestDb, eventually};

use crate::window::{ALERTS, DETAILS, DIALOG, ENTER, ESCAPE, MAIN, OUTCOMES, SIDEBAR, STATES, Window};

const MARKUP: &str = "<b>bold</b><img src=x onerror=alert(1)>";

async fn outbox(receiver: &Receiver) -> (TestDb, Window) {
    let db = TestDb::new(Engine::Sqlite).await;
    let destination = format!(
        "[[destination]]\nname = 'invoicing'\ntopics = ['order.*']\nurl = '{}'\n\
         retry = {{ period = '50ms', window = '200ms' }}",
        receiver.url
    );
    let window = Window::on(&db, &destination, &[]).await;
    window.click(SIDEBAR, "Outbox").await;
    window.sees(MAIN, "No messages yet").await;
    (db, window)
}

async fn publish(db: &TestDb, topic: &str, key: &str, payload: &str) {
    db.execute(&format!(
        "INSERT INTO unstuck_outbox (topic, ordering_key, payload) VALUES ('{topic}', '{key}', '{payload}')"
    ))
    .await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_failed_message_is_retried_and_markup_in_it_stays_text() {
    let receiver = Receiver::start().await;
    receiver.answer(|_| Answer::status(422).body(MARKUP));
    let (db, window) = outbox(&receiver).await;
    let payload = format!("{{ \"id\":9007199254740993,\n  \"note\": \"{MARKUP}\" }}");
    publish(&db, "order.paid", "ord_1", &payload).await;
    publish(&db, "order.shipped", "ord_1", "second").await;

    window.sees(STATES, "Stuck 1").await;
    window.click(MAIN, "order.shipped").await;
    let stuck = db.list("message", Some("stuck")).await[0]["id"].as_str().unwrap().to_owned();
    window.sees(DETAILS, &format!("Waits behind {stuck}")).await;
    window.click(DETAILS, &stuck).await;
    window.sees(&format!("{DETAILS} .why"), MARKUP).await;
    let shown =
        window.run("return document.querySelector('[aria-label=Payload] pre').textContent", json!([]));
    assert_eq!(shown.await.unwrap(), payload);
    let made_of_markup = window.run("return document.querySelectorAll('b, img[src=x]').length", json!([]));
    assert_eq!(made_of_markup.await.unwrap(), 0);
    window.sees(ALERTS, "1 message to invoicing needs a person").await;
    window.desktop.notified("&lt;b&gt;bold&lt;/b&gt;&lt;img").await;

    receiver.answer(|_| Answer::status(204));
    window.press("r").await;
    window.sees(DIALOG, "Delivers it to invoicing again now").await;
    window.confirm("Invoicing is fixed").await;
    window.sees(STATES, "Sent 2").await;
    window.sees(DETAILS, "Delivered to invoicing").await;
    window.sees(DETAILS, "Invoicing is fixed").await;
    assert_eq!(receiver.accepted(), [payload, "second".into()]);

    window.press(ESCAPE).await;
    window.click(SIDEBAR, "Command log").await;
    window.sees(MAIN, &format!("Retry message {stuck}")).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_destination_is_paused_and_a_decision_on_an_old_version_is_refused() {
    let receiver = Receiver::start().await;
    let (db, window) = outbox(&receiver).await;
    window.click(MAIN, "Pause").await;
    window.fill(ENTER).await;
    window.sees(OUTCOMES, "Done: Pause").await;
    for key in ["a", "b", "c"] {
        publish(&db, "order.paid", key, key).await;
    }
    window.sees(MAIN, "invoicing Paused 3").await;
    window.sees(MAIN, "Not draining").await;

    // The newest message is `c`. A colleague gives it up while this confirmation is open.
    window.sees(MAIN, "order.paid · c").await;
    window.press("j").await;
    window.click(DETAILS, "Fail").await;
    window.sees(DIALOG, "order.paid · c").await;
    let newest = db.list("message", None).await[0]["id"].as_str().unwrap().to_owned();
    db.command("fail", "message", &newest).await;
    window.sees(DETAILS, "A person gave up").await;
    window.confirm("Not wanted").await;
    window
        .sees(DIALOG, "Nothing was changed. This message has changed since you saw it: tester sent fail")
        .await;
    window.press(ESCAPE).await;
    window.no_longer_sees(DIALOG, "Nothing was changed").await;

    // The list is held while a message is open, and its rows still show their present state.
    publish(&db, "order.paid", "d", "d").await;
    window.sees(MAIN, "Newer messages").await;
    window.sees(MAIN, "order.paid · c Failed").await;
    assert!(!window.text(MAIN).await.contains("order.paid · d"));
    window.click(MAIN, "Newer messages").await;
    window.sees(MAIN, "order.paid · d").await;

    assert_eq!(receiver.count(), 0);
    window.click(MAIN, "invoicing").await;
    window.click(DETAILS, "Resume").await;
    window.fill(ENTER).await;
    window.sees(STATES, "Sent 3").await;
    assert_eq!(receiver.count(), 3);

    db.execute(
        "WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < 350)
         INSERT INTO unstuck_outbox (topic, payload) SELECT 'order.later', n FROM numbers",
    )
    .await;
    window.sees(MAIN, "order.later").await;
    eventually("the oldest message to be scrolled to", async || {
        window.run("document.querySelector('.list .scroll').scrollTop = 1e6", json!([])).await.unwrap();
        window.text(MAIN).await.contains("order.paid · a").then_some(())
    })
    .await;
    let drawn = window.run("return document.querySelectorAll('.rows > li').length", json!([])).await.unwrap();
    assert!(drawn.as_u64().unwrap() < 40, "{drawn} rows are drawn");
}
