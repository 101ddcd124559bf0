use unstuck_demo::stripe::{Delivery, Payment};
use unstuck_testkit::{TestDb, eventually, on_both};

use super::shop::{RARE_SWEEPS, Shop, assert_says, paid_by_ana};

const EVENTS: &str = "SELECT count(*) FROM unstuck_provider_events";

on_both!(
    a_webhook_pays_the_order_with_no_sweep,
    only_a_fresh_and_rightly_signed_event_is_taken,
    events_count_once_in_any_order,
    a_late_payment_never_undoes_a_persons_decision,
    a_taken_port_alerts,
);

async fn listening(db: TestDb) -> (Shop, String) {
    let mut shop = Shop::new(db).await;
    shop.open(RARE_SWEEPS).await;
    let url = shop.receive_webhooks().await;
    (shop, url)
}

async fn a_webhook_pays_the_order_with_no_sweep(db: TestDb) {
    let (shop, _) = listening(db).await;
    shop.stripe.forget_requests();
    shop.order("ord_1").await;
    shop.stripe.plant(paid_by_ana("ord_1").via_checkout());
    shop.until("order", "ord_1", "paid").await;
    assert_eq!(shop.events("ord_1").await, ["order.paid"]);
    assert!(shop.stripe.requests("GET /v1/events").is_empty());
}

async fn only_a_fresh_and_rightly_signed_event_is_taken(db: TestDb) {
    let (shop, url) = listening(db).await;
    shop.stripe.set_delivery(Delivery::Dropped);
    shop.stripe.plant(Payment::new(100, "usd"));
    let (body, now) = (shop.stripe.events().pop().unwrap().body(), shop.stripe.now());
    let post = async |signature: String, body: &str| {
        let request =
            reqwest::Client::new().post(&url).header("Stripe-Signature", signature).body(body.to_owned());
        request.send().await.unwrap().status().as_u16()
    };
    for (signature, body) in [
        (String::new(), &*body),
        (format!("t={now},v1=00"), &body),
        (shop.stripe.signature(now, &body), &body.replace("100", "999")),
        (shop.stripe.signature(now - 400, &body), &body),
        (shop.stripe.signature(now + 900, &body), &body),
        (shop.stripe.signature(now, "[]"), "[]"),
    ] {
        assert_eq!(post(signature, body).await, 400);
    }
    assert_eq!(shop.number(EVENTS).await, 0);
    let while_rolling_the_secret = shop.stripe.signature(now, &body).replacen("v1=", "v1=abcd,v1=", 1);
    assert_eq!(post(while_rolling_the_secret, &body).await, 200);
    assert_eq!(shop.number(EVENTS).await, 1);
}

async fn events_count_once_in_any_order(db: TestDb) {
    let (shop, _) = listening(db).await;
    shop.stripe.set_delivery(Delivery::Dropped);
    let paid = shop.stripe.plant(Payment::new(100, "usd").uncaptured());
    shop.stripe.capture(&paid.intent);
    shop.stripe.refund_in_dashboard(&paid.charge, None);
    let events = shop.stripe.events();
    for event in events.iter().rev() {
        let (one, other) = tokio::join!(shop.stripe.deliver(event), shop.stripe.deliver(event));
        assert_eq!((one.unwrap(), other.unwrap()), (200, 200));
    }
    let is_idle = async || shop.number("SELECT count(*) FROM unstuck_rereads").await == 0;
    eventually("the reads", async || is_idle().await.then_some(())).await;
    assert_eq!(shop.number(EVENTS).await, events.len() as i64);
    let payment = shop.show("payment", &paid.charge).await;
    assert_eq!((&payment["state"], &payment["version"]), (&"refunded".into(), &1.into()));
}

async fn a_late_payment_never_undoes_a_persons_decision(db: TestDb) {
    let (shop, _) = listening(db).await;
    shop.order("ord_1").await;
    shop.expect("fail", "order", "ord_1", "done").await;
    shop.stripe.plant(paid_by_ana("ord_1"));
    assert_says(&shop.finding("order_failed").await["title"], "Stripe and the order disagree");
    assert_eq!(shop.show("order", "ord_1").await["state"], "failed");
    assert_eq!(shop.events("ord_1").await, ["order.failed"]);
    assert!(shop.stripe.refunds().is_empty());
}

async fn a_taken_port_alerts(db: TestDb) {
    let mut shop = Shop::new(db).await;
    let taken = shop.stripe.base_url().trim_start_matches("http://").to_owned();
    // Any variable that is set will do for the secret.
    shop.open(&format!("webhook = {{ listen = \"{taken}\", secret_env = \"CARGO_PKG_NAME\" }}")).await;
    assert_says(&shop.alert("stripe-webhook").await["why"], &format!("Cannot listen on {taken}"));
}
