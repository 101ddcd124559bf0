//! Holds the Stripe simulator to the official Python SDK. The checks are in `stripe_sdk.py`.

use std::path::Path;
use std::time::Duration;

use axum::Router;
use axum::http::HeaderMap;
use axum::routing::post;
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::process::Command;
use unstuck_demo::stripe::{API_VERSION, Fault, Payment, RefundStatus, Stripe};

const HOUR: Duration = Duration::from_secs(60 * 60);

async fn run_scenario(name: &str, stripe: &Stripe, planted: Value) {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let python = root.join("target/test-tools/venv/bin/python");
    let output = Command::new(&python)
        .arg(root.join("tests/programs/stripe_sdk.py"))
        .args([name, stripe.base_url(), stripe.secret_key(), &planted.to_string()])
        // Keeps any proxy setting from sending the requests elsewhere.
        .env_clear()
        .output()
        .await
        .unwrap_or_else(|error| {
            panic!("cannot run {}, which `make test` creates: {error}", python.display())
        });
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let requests = stripe.requests("");
    assert!(requests.iter().any(|request| request.version.as_deref() == Some(API_VERSION)));
}

#[tokio::test]
async fn takes_payments() {
    let stripe = Stripe::start().await.unwrap();
    run_scenario("payments", &stripe, json!({})).await;
    let captured: Vec<_> = stripe.charges().iter().map(|charge| charge.amount_captured).collect();
    assert_eq!(captured, [0, 4200, 900, 0]);
}

#[tokio::test]
async fn uses_checkout() {
    let stripe = Stripe::start().await.unwrap();
    let payment = Payment::new(4200, "eur").order("ord_1").client_reference("ref_1").email("a@example.com");
    let (paid, declined) = (stripe.plant(payment.clone()), stripe.plant(payment.declined()));
    run_scenario("checkout", &stripe, json!({ "paid": paid.intent, "declined": declined.intent })).await;
}

#[tokio::test]
async fn refunds() {
    let stripe = Stripe::start().await.unwrap();
    let plant = |shape: fn(Payment) -> Payment| stripe.plant(shape(Payment::new(4200, "usd"))).charge;
    let planted = json!({
        "charge": plant(|payment| payment),
        "disputed": plant(Payment::disputed),
        "declined": plant(Payment::declined),
        "uncaptured": plant(Payment::uncaptured),
        "read_only_key": stripe.read_only_key(),
    });
    run_scenario("refunds", &stripe, planted).await;
    assert_eq!(stripe.refunds().iter().map(|refund| refund.amount).collect::<Vec<_>>(), [1000, 3200]);
}

#[tokio::test]
async fn retries_as_the_simulator_advises() {
    let stripe = Stripe::start().await.unwrap();
    let charge = stripe.plant(Payment::new(4200, "usd")).charge;
    for fault in [Fault::LockTimeout, Fault::LoseReply] {
        stripe.fail_next("POST /v1/refunds", fault);
    }
    stripe.fail_next("POST /v1/customers", Fault::ErrorAfterEffect);
    run_scenario("retries", &stripe, json!({ "charge": charge })).await;
    assert_eq!((stripe.requests("POST /v1/refunds").len(), stripe.refunds().len()), (3, 1));
    assert_eq!(stripe.requests("POST /v1/customers").len(), 1);
}

#[tokio::test]
async fn pages_and_searches() {
    let stripe = Stripe::start().await.unwrap();
    let start = stripe.now() - 3600;
    for amount in (1..=120).rev() {
        stripe.plant(Payment::new(amount, "usd").created(start + amount));
    }
    let ann = Payment::new(500, "jpy").email("Ann@example.com").name("Ann O'Neil").card("1881").as_customer();
    stripe.plant(ann.clone().order("ord_old").ago(HOUR * 24 * 40));
    stripe.plant(ann);
    run_scenario("lists", &stripe, json!({ "start": start })).await;
}

#[tokio::test]
async fn knows_every_field_that_the_simulator_sends() {
    let stripe = Stripe::start().await.unwrap();
    let payment = Payment::new(4200, "usd").email("a@example.com").order("ord_1");
    stripe.plant(payment.clone().via_checkout().wallet("0002").disputed());
    stripe.plant(payment.clone().declined());
    let renewal = stripe.plant(payment.renewal());
    stripe.start_refunds_as(RefundStatus::Pending);
    stripe.move_refund(&stripe.refund_in_dashboard(&renewal.charge, None).id, RefundStatus::Failed);
    run_scenario("fields", &stripe, json!({})).await;
}

#[tokio::test]
async fn verifies_a_webhook() {
    let stripe = Stripe::start().await.unwrap();
    let (arrived, mut arrivals) = tokio::sync::mpsc::unbounded_channel();
    let receive = async move |headers: HeaderMap, body: String| {
        drop(arrived.send((headers["stripe-signature"].to_str().unwrap().to_owned(), body)));
    };
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    stripe.send_webhooks_to(&format!("http://{}", listener.local_addr().unwrap()));
    tokio::spawn(axum::serve(listener, Router::new().route("/", post(receive))).into_future());
    stripe.plant_unpaid(Payment::new(4200, "usd").order("commande-é"));
    let (signature, body) = arrivals.recv().await.unwrap();
    let planted = json!({ "signature": signature, "body": body, "secret": stripe.webhook_secret() });
    run_scenario("webhook", &stripe, planted).await;
}
