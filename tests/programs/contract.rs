//! The documented inserts and config, typed as a new user would.

use nix::sys::signal::Signal;
use unstuck_testkit::{Receiver, TestDb, on_both};

use crate::support::Unstuck;

on_both!(an_inserted_message_is_delivered);

async fn an_inserted_message_is_delivered(db: TestDb) {
    let receiver = Receiver::start().await;
    let unstuck = Unstuck::new(
        &db,
        &format!(
            "[[destination]]\nname = 'invoicing'\ntopics = ['order.*']\nurl = '{}/events'",
            receiver.url
        ),
    );
    let mut agent = unstuck.agent("first");
    agent.logs("is working on").await;
    db.execute(r#"INSERT INTO unstuck_outbox (topic, ordering_key, payload) VALUES ('order.paid', 'ord_1', '{"total": 4200}')"#).await;
    let id = unstuck.json(&["list", "messages"]).await[0]["id"].as_str().unwrap().to_owned();
    db.until("message", &id, "sent").await;

    let [request] = &receiver.received()[..] else { panic!("{:?}", receiver.received()) };
    assert_eq!((request.text().as_str(), request.header("webhook-id")), (r#"{"total": 4200}"#, id.as_str()));
    assert_eq!(unstuck.json(&["status"]).await["destinations"][0]["facts"]["backlog"], 0);
    let refused = unstuck.run(&["show", "message", "nothing"]).await;
    assert_eq!(
        (refused.code, refused.stderr.trim()),
        (3, "error: There is no message with the id `nothing`.")
    );
    agent.signal(Signal::SIGTERM);
    assert!(agent.exit().await.success());
}
