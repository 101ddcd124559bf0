//! The faults, as a plain HTTP client meets them. The official SDK's test covers the API itself.

use axum::Router;
use axum::routing::post;
use reqwest::{RequestBuilder, Response};
use serde_json::Value;
use tokio::sync::mpsc;

use super::*;

const REFUNDS: &str = "POST /v1/refunds";
const DAY: Duration = Duration::from_secs(24 * 60 * 60);

async fn with_charge() -> (Stripe, String) {
    let stripe = Stripe::start().await.unwrap();
    let charge = stripe.plant(Payment::new(4200, "usd")).charge;
    (stripe, charge)
}

fn client() -> reqwest::Client {
    reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap()
}

/// A partial refund, which nothing but its key keeps from being repeated.
fn refund(stripe: &Stripe, charge: &str) -> RequestBuilder {
    client()
        .post(format!("{}/v1/refunds", stripe.base_url()))
        .bearer_auth(stripe.secret_key())
        .header("idempotency-key", "one")
        .form(&[("charge", charge), ("amount", "100")])
}

async fn get(stripe: &Stripe, path: &str) -> Response {
    client()
        .get(format!("{}{path}", stripe.base_url()))
        .bearer_auth(stripe.secret_key())
        .send()
        .await
        .unwrap()
}

async fn error_code(reply: Response) -> (u16, Value) {
    (reply.status().as_u16(), reply.json::<Value>().await.unwrap()["error"]["code"].take())
}

#[tokio::test]
async fn each_fault_has_its_effect_and_its_repeat() {
    // The fault, the status (none for a broken connection) and refunds after it, and both after a repeat.
    for (fault, first, repeat) in [
        (Fault::LoseRequest, (None, 0), (200, 1)),
        (Fault::LoseReply, (None, 1), (200, 1)),
        (Fault::ErrorAfterEffect, (Some(500), 1), (500, 1)),
        (Fault::ErrorWithoutEffect, (Some(500), 0), (500, 0)),
        (Fault::ErrorBeforeLateEffect, (Some(500), 0), (500, 0)),
        (Fault::Refuse("balance_insufficient"), (Some(400), 0), (400, 0)),
        (Fault::RateLimit, (Some(429), 0), (200, 1)),
        (Fault::LockTimeout, (Some(429), 0), (200, 1)),
        (Fault::Unavailable, (Some(503), 0), (200, 1)),
    ] {
        let (stripe, charge) = with_charge().await;
        stripe.fail_next(REFUNDS, fault);
        assert_eq!(get(&stripe, "/v1/refunds").await.status(), 200, "another route is spared");
        let status = refund(&stripe, &charge).send().await.ok().map(|reply| reply.status().as_u16());
        assert_eq!((status, stripe.refunds().len()), first, "{fault:?}");
        let status = refund(&stripe, &charge).send().await.unwrap().status().as_u16();
        assert_eq!((status, stripe.refunds().len()), repeat, "{fault:?}");
        stripe.finish_late_effects();
        assert_eq!(stripe.refunds().len(), repeat.1 + usize::from(fault == Fault::ErrorBeforeLateEffect));
        assert_eq!(stripe.requests(REFUNDS).len(), 2);
    }
}

#[tokio::test]
async fn an_expired_key_runs_the_operation_again() {
    let (stripe, charge) = with_charge().await;
    refund(&stripe, &charge).send().await.unwrap();
    stripe.advance_clock(DAY / 2);
    assert_eq!(refund(&stripe, &charge).send().await.unwrap().headers()["idempotent-replayed"], "true");
    stripe.advance_clock(DAY / 2);
    refund(&stripe, &charge).send().await.unwrap();
    stripe.expire_idempotency_keys();
    refund(&stripe, &charge).send().await.unwrap();
    assert_eq!(stripe.charge(&charge).amount_refunded, 300);
}

#[tokio::test]
async fn a_held_request_keeps_its_key_and_outlives_its_client() {
    let (stripe, charge) = with_charge().await;
    let hold = stripe.hold_next(REFUNDS, Stage::BeforeExecuting);
    let first = tokio::spawn(refund(&stripe, &charge).send());
    hold.reached().await;
    first.abort();
    let second = refund(&stripe, &charge).send().await.unwrap();
    assert_eq!(error_code(second).await, (409, "idempotency_key_in_use".into()));
    assert!(stripe.refunds().is_empty());
    hold.release();
    assert_eq!(refund(&stripe, &charge).send().await.unwrap().headers()["idempotent-replayed"], "true");
    assert_eq!(stripe.refunds().len(), 1);
}

#[tokio::test]
async fn a_request_held_after_executing_has_had_its_effect() {
    let (stripe, charge) = with_charge().await;
    let hold = stripe.hold_next(REFUNDS, Stage::AfterExecuting);
    let reply = tokio::spawn(refund(&stripe, &charge).send());
    hold.reached().await;
    assert_eq!(get(&stripe, "/v1/refunds").await.json::<Value>().await.unwrap()["data"][0]["amount"], 100);
    assert!(!reply.is_finished());
    hold.release();
    assert_eq!(reply.await.unwrap().unwrap().status(), 200);
}

#[tokio::test]
async fn an_outage_and_a_rate_limit_last_until_lifted() {
    let stripe = Stripe::start().await.unwrap();
    stripe.set_outage(true);
    assert_eq!(get(&stripe, "/v1/charges").await.status(), 503);
    stripe.set_outage(false);
    stripe.set_rate_limit(Some(0));
    assert_eq!(error_code(get(&stripe, "/v1/charges").await).await, (429, "rate_limit".into()));
    stripe.set_rate_limit(Some(1));
    assert_eq!(get(&stripe, "/v1/charges").await.status(), 200);
}

#[tokio::test]
async fn a_refund_that_fails_later_makes_its_amount_refundable_again() {
    let (stripe, charge) = with_charge().await;
    let first = stripe.refund_in_dashboard(&charge, None);
    assert!(stripe.charge(&charge).refunded);
    stripe.move_refund(&first.id, RefundStatus::Failed);
    assert!(!stripe.charge(&charge).refunded);
    assert_eq!(stripe.events().last().unwrap().kind, "refund.failed");
    stripe.start_refunds_as(RefundStatus::Pending);
    let second = stripe.refund_in_dashboard(&charge, None);
    assert_eq!((second.amount, second.status), (4200, RefundStatus::Pending));
}

#[tokio::test]
async fn the_feed_forgets_an_event_and_its_cursor_after_30_days() {
    let (stripe, _) = with_charge().await;
    let from_oldest = format!("/v1/events?ending_before={}", stripe.events()[0].id);
    stripe.advance_clock(DAY * 29);
    assert_eq!(
        get(&stripe, &from_oldest).await.json::<Value>().await.unwrap()["data"][1]["type"],
        "charge.succeeded"
    );
    stripe.advance_clock(DAY * 2);
    assert_eq!(error_code(get(&stripe, &from_oldest).await).await, (400, "resource_missing".into()));
    assert_eq!(get(&stripe, "/v1/events").await.json::<Value>().await.unwrap()["data"], Value::Array(vec![]));
}

#[tokio::test]
async fn webhooks_can_be_dropped_repeated_or_sent_before_the_reply() {
    let (stripe, charge) = with_charge().await;
    let (arrived, mut arrivals) = mpsc::unbounded_channel();
    let receive =
        async move |axum::Json(event): axum::Json<Value>| arrived.send(event["type"].clone()).unwrap();
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await.unwrap();
    stripe.send_webhooks_to(&format!("http://{}", listener.local_addr().unwrap()));
    tokio::spawn(axum::serve(listener, Router::new().route("/", post(receive))).into_future());

    stripe.set_delivery(Delivery::Dropped);
    stripe.plant(Payment::new(1, "usd"));
    stripe.set_delivery(Delivery::BeforeReply);
    refund(&stripe, &charge).send().await.unwrap();
    assert_eq!(arrivals.try_recv().unwrap(), "refund.created");
    assert_eq!(arrivals.try_recv().unwrap(), "charge.refunded");

    stripe.set_delivery(Delivery::Twice);
    stripe.dispute(&charge);
    assert_eq!(arrivals.recv().await.unwrap(), "charge.dispute.created");
    assert_eq!(arrivals.recv().await.unwrap(), "charge.dispute.created");

    assert_eq!(stripe.deliver(&stripe.events()[0]).await.unwrap(), 200);
    assert_eq!(arrivals.try_recv().unwrap(), "payment_intent.created");
}
