//! From first launch to a shop's own stuck rows.

use std::fs;
use std::time::Duration;

use unstuck_demo::stripe::{Payment, Stripe};
use unstuck_testkit::{Engine, TestDb};

use crate::window::{DIALOG, ENTER, MAIN, SIDEBAR, Window};

#[tokio::test(flavor = "multi_thread")]
async fn the_wizard_attaches_a_shop_and_its_stuck_rows_appear() {
    let (shop, stripe) = (TestDb::unmigrated(Engine::Postgres).await, Stripe::start().await.unwrap());
    for statement in [
        "CREATE TABLE shop_order (id bigint PRIMARY KEY, email text, status text, total integer, currency text, created_at timestamptz)",
        "INSERT INTO shop_order SELECT i, 'buyer' || i || '@example.com', CASE i WHEN 12 THEN 'pending' WHEN 11 THEN 'cancelled'
            WHEN 10 THEN 'boxed' ELSE 'paid' END, 4200 + i, 'usd', now() - interval '2 hours' FROM generate_series(1, 12) i",
        "CREATE TABLE outbox (id bigint PRIMARY KEY, topic text, status text, last_error text, created_at timestamptz)",
        "INSERT INTO outbox VALUES (1, 'order.paid', 'sent', NULL, now()), (2, 'order.paid', 'failed', 'Invoicing is down', now())",
        "CREATE TABLE auth_user (id bigint PRIMARY KEY)",
    ] {
        shop.execute(statement).await;
    }
    for order in (1..=12).filter(|order| *order != 11) {
        stripe.plant(
            Payment::new(4200 + order, "usd").order(&order.to_string()).ago(Duration::from_secs(7100)),
        );
    }
    let mut window = Window::open(&[], &[]).await;
    window.desktop.start_keychain().await;

    window.click(MAIN, "Attach my database").await;
    window.fill("Shop").await;
    window.click(MAIN, "More Stripe settings").await;
    window.set("API address", stripe.base_url()).await;
    window.set("Stripe key", stripe.read_only_key()).await;
    window.set("Database address", &format!("{}x{ENTER}", shop.url)).await;
    window.sees(MAIN, "does not exist").await;
    window.set("Database address", &format!("{}{ENTER}", shop.url)).await;
    window.sees(MAIN, "What should Unstuck watch?").await;
    window.press(ENTER).await;

    window.sees(MAIN, "What do these values of status mean: boxed?").await;
    window.sees(MAIN, "4212 means $42.12").await;
    window.click(MAIN, "Next table").await;
    window.sees(MAIN, "1 question left").await;
    window.click("[aria-label=boxed]", "Paid").await;
    window.sees(MAIN, "100% match a payment: 10 of the newest 10 paid orders").await;
    window.click(MAIN, "Next table").await;
    window.sees(MAIN, "Invoicing is down").await;
    window.click(MAIN, "Start watching").await;

    window.sees(SIDEBAR, "Shop").await;
    window.sees(MAIN, "Invoicing is down").await;
    window.sees(MAIN, "$42.12").await;
    assert_eq!(shop.number("SELECT count(*) FROM pg_tables WHERE schemaname = 'public'").await, 3);

    window.click(SIDEBAR, "Settings").await;
    window.click("[aria-label='Source outbox']", "Detach").await;
    window.click(DIALOG, "Detach").await;
    window.no_longer_sees(MAIN, "outbox").await;
    let config = fs::read_to_string(window.desktop.file("unstuck/unstuck.toml")).unwrap();
    assert!(
        config.contains("shop_order")
            && !config.contains("outbox")
            && !config.contains(stripe.read_only_key()),
        "{config}"
    );
}
