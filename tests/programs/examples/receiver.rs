use futures_util::future::join_all;
use unstuck_demo::stripe::Stripe;
use unstuck_testkit::{Receiver, eventually};

use super::{Language, WEBHOOK_SECRET, config, http, shop_database};
use crate::support::{Process, Unstuck};

in_both_languages!(drops_repeats_and_refuses_a_changed_message);

async fn drops_repeats_and_refuses_a_changed_message(language: Language) {
    let (db, stripe, recorder) =
        (shop_database().await, Stripe::start().await.unwrap(), Receiver::start().await);
    let secret = [("WEBHOOK_SECRET", WEBHOOK_SECRET)];
    let (_receiver, address) = language.serve("receiver", &db, &secret).await;
    let mut agent =
        Unstuck::with_config(db.folder(), &config(&db, &recorder.url, stripe.base_url())).command(&["agent"]);
    agent.envs(secret);
    let _agent = Process::start(agent, db.folder());
    let payload = r#"{ "order_id" : "café" }"#;
    db.execute(&format!("INSERT INTO unstuck_outbox (topic, payload) VALUES ('order.placed', '{payload}')"))
        .await;
    let signed = eventually("the message", async || recorder.received().pop()).await;

    let deliver = async |body: String| {
        let request = http().post(format!("{address}/events")).headers(signed.headers.clone()).body(body);
        request.send().await.unwrap().status().as_u16()
    };
    assert_eq!(deliver(signed.text().replace("caf", "fac")).await, 401);
    assert_eq!(db.number("SELECT count(*) FROM received").await, 0);

    db.execute("ALTER TABLE order_history RENAME TO away").await;
    assert!(deliver(signed.text()).await >= 500, "an effect that failed must not count as handled");
    db.execute("ALTER TABLE away RENAME TO order_history").await;

    assert_eq!(join_all((0..4).map(|_| deliver(signed.text()))).await, [204; 4]);
    assert_eq!(db.number("SELECT count(*) FROM order_history WHERE order_id = 'café'").await, 1);
}
