//! The mirror of the provider: its first listing, the feed, and what they may cost.

use std::time::Duration;

use serde_json::json;
use unstuck_core::payments::ledger::Ledger;
use unstuck_core::worker::claim;
use unstuck_demo::stripe::{Fault, Payment, Stage, Stripe};
use unstuck_testkit::{TestDb, eventually, on_both};

use super::shop::{DAY, MINUTE, QUICK_SWEEPS, RARE_SWEEPS, Shop, assert_says, paid_by_ana};

const PAYMENTS: &str = "SELECT count(*) FROM unstuck_payments";

on_both!(
    the_first_sweep_lists_thirty_days_by_the_page_and_shows_its_progress,
    the_feed_brings_new_charges_refunds_and_disputes,
    a_long_feed_is_caught_up_by_listing,
    a_gap_longer_than_the_feed_forces_a_fresh_listing,
    polling_stops_at_the_budget_and_commands_do_not,
    requests_keep_under_the_rate_limit,
    a_wrong_key_alerts_and_is_never_stored,
    charges_that_cannot_be_read_alert_though_the_feed_answers,
    a_key_for_another_account_is_refused,
    a_key_that_may_not_name_its_account_is_tried_on_a_stored_charge,
    the_account_is_compared_each_time_the_link_is_taken,
    a_missing_key_alerts_and_other_work_goes_on,
    pages_of_payments_neither_skip_nor_repeat,
);

async fn the_first_sweep_lists_thirty_days_by_the_page_and_shows_its_progress(db: TestDb) {
    let mut shop = Shop::new(db).await;
    for hours in 0..250 {
        shop.stripe.plant(Payment::new(1000 + i64::from(hours), "usd").ago(hours * 150 * MINUTE));
    }
    shop.stripe.plant(Payment::new(1, "usd").ago(31 * DAY));
    shop.stripe.fail_next("GET /v1/charges", Fault::RateLimit);
    let pages = [(); 2].map(|()| shop.stripe.hold_next("GET /v1/charges", Stage::AfterExecuting));
    let [first, second] = pages;
    shop.start(shop.stripe.secret_key().to_owned(), RARE_SWEEPS).await;
    first.reached().await;
    first.release();
    second.reached().await;
    // The first page reaches back 99 times 150 minutes, of 30 days.
    let stripe = shop.ask(json!({ "type": "overview" })).await.unwrap()["stripe"].take();
    assert_eq!((&stripe["listing_percent"], &stripe["swept_at"]), (&json!(34), &json!(null)));
    second.release();
    shop.swept().await;
    assert_eq!(shop.number(PAYMENTS).await, 250);
    // The account, the newest event, one page of sessions, three of charges, and the one that was turned away.
    assert_eq!((shop.stripe.requests("").len(), shop.ledger().await.budget.total_reads), (7, 7));
}

async fn the_feed_brings_new_charges_refunds_and_disputes(db: TestDb) {
    let mut shop = Shop::new(db).await;
    shop.open(QUICK_SWEEPS).await;
    let [refunded, disputed] = [100, 200].map(|amount| shop.stripe.plant(Payment::new(amount, "usd")));
    let held = shop.stripe.plant(Payment::new(300, "usd").uncaptured());
    shop.payment(&held.charge, "held").await;
    for _ in 0..12 {
        shop.stripe.refund_in_dashboard(&refunded.charge, Some(1));
    }
    shop.stripe.refund_in_dashboard(&refunded.charge, None);
    shop.stripe.dispute(&disputed.charge);
    shop.stripe.capture(&held.intent);
    let timeline = shop.payment(&refunded.charge, "refunded").await["timeline"].take();
    assert_eq!(timeline.as_array().unwrap().len(), 14);
    shop.payment(&disputed.charge, "disputed").await;
    shop.payment(&held.charge, "captured").await;

    shop.settled().await;
    shop.stripe.forget_requests();
    shop.requests_reach("GET /v1/events", 2).await;
    assert!(shop.stripe.requests("").iter().all(|request| request.route == "GET /v1/events"));
}

async fn a_long_feed_is_caught_up_by_listing(db: TestDb) {
    let mut shop = Shop::new(db).await;
    shop.open(RARE_SWEEPS).await;
    shop.stop().await;
    for amount in 1..=400 {
        shop.stripe.plant(Payment::new(amount, "usd"));
    }
    shop.stripe.forget_requests();
    shop.open(QUICK_SWEEPS).await;
    shop.settled().await;
    assert_eq!(shop.number(PAYMENTS).await, 400);
    assert!(shop.stripe.requests("GET /v1/charges").len() < 100);
}

async fn a_gap_longer_than_the_feed_forces_a_fresh_listing(db: TestDb) {
    let mut shop = Shop::new(db).await;
    let known = shop.stripe.plant(Payment::new(100, "usd").ago(DAY));
    shop.open(RARE_SWEEPS).await;
    shop.stop().await;
    let missed = shop.stripe.plant(Payment::new(200, "usd"));
    shop.stripe.refund_in_dashboard(&known.charge, None);
    shop.stripe.advance_clock(40 * DAY);
    shop.store.advance_clock(40 * DAY);
    shop.open(RARE_SWEEPS).await;
    shop.payment(&missed.charge, "captured").await;
    shop.payment(&known.charge, "refunded").await;
}

async fn polling_stops_at_the_budget_and_commands_do_not(db: TestDb) {
    let mut shop = Shop::new(db).await;
    let paid = shop.stripe.plant(Payment::new(100, "usd"));
    // Polling may run three days ahead, which is ten reads of these.
    shop.open("sweep_every = \"1ms\"\nreads_per_month = 100").await;
    shop.requests_reach("", 10).await;
    for _ in 0..15 {
        shop.expect("reconcile", "payment", &paid.charge, "done").await;
    }
    shop.alert("stripe-budget").await;
    assert!(shop.stripe.requests("GET /v1/events").len() <= 8);
    shop.stripe.forget_requests();
    shop.store.advance_clock(10 * DAY);
    shop.requests_reach("GET /v1/events", 1).await;
}

async fn requests_keep_under_the_rate_limit(db: TestDb) {
    let mut shop = Shop::new(db).await;
    let started = std::time::Instant::now();
    shop.open("sweep_every = \"1ms\"\nmax_per_second = 10").await;
    shop.requests_reach("", 11).await;
    assert!(shop.stripe.requests("")[10].received - started >= Duration::from_secs(1));
}

async fn a_wrong_key_alerts_and_is_never_stored(db: TestDb) {
    let mut shop = Shop::new(db).await;
    shop.start("sk_test_wrong".into(), QUICK_SWEEPS).await;
    let alert = shop.alert("stripe-unreadable").await;
    assert_says(&alert["why"], "HTTP 401: Invalid API Key provided");
    assert!(!format!("{alert} {:?}", shop.ledger().await).contains("sk_test_wrong"));
    shop.open(QUICK_SWEEPS).await;
    eventually("the trouble to end", async || shop.ledger().await.trouble.is_none().then_some(())).await;
}

async fn charges_that_cannot_be_read_alert_though_the_feed_answers(db: TestDb) {
    let mut shop = Shop::new(db).await;
    shop.open(QUICK_SWEEPS).await;
    shop.stripe.fail_times("GET /v1/charges", 100_000, Fault::Unavailable);
    let paid = shop.stripe.plant(Payment::new(100, "usd"));
    eventually("the trouble", async || shop.ledger().await.trouble).await;
    shop.store.advance_clock(MINUTE);
    assert_says(&shop.alert("stripe-unreadable").await["why"], "HTTP 503");
    shop.stripe.clear_faults();
    shop.payment(&paid.charge, "captured").await;
    eventually("the trouble to end", async || shop.ledger().await.trouble.is_none().then_some(())).await;
}

async fn a_key_for_another_account_is_refused(db: TestDb) {
    let mut shop = Shop::new(db).await;
    shop.stripe.plant(Payment::new(100, "usd"));
    shop.open(RARE_SWEEPS).await;
    shop.stop().await;
    let mut shop = Shop::at(shop.db, Stripe::start_live().await.unwrap());
    shop.stripe.plant(Payment::new(200, "usd"));
    shop.start(shop.stripe.secret_key().to_owned(), QUICK_SWEEPS).await;
    assert_says(&shop.alert("stripe-account").await["why"], "in test mode, and the key is for acct_");
    assert_eq!((shop.number(PAYMENTS).await, shop.stripe.requests("").len()), (1, 1));
}

async fn a_key_that_may_not_name_its_account_is_tried_on_a_stored_charge(db: TestDb) {
    let hide_account =
        |shop: &Shop| shop.stripe.fail_times("GET /v1/account", 1000, Fault::Refuse("no_permission"));
    let mut shop = Shop::new(db).await;
    let own = shop.stripe.plant(Payment::new(100, "usd")).charge;
    shop.open(RARE_SWEEPS).await;
    hide_account(&shop);
    shop.open(RARE_SWEEPS).await;
    shop.expect("reconcile", "payment", &own, "done").await;
    shop.stop().await;

    let mut shop = Shop::new(shop.db).await;
    hide_account(&shop);
    shop.stripe.plant(Payment::new(200, "usd"));
    shop.start(shop.stripe.secret_key().to_owned(), QUICK_SWEEPS).await;
    assert_says(&shop.alert("stripe-account").await["why"], &own);
    assert_eq!(shop.number(PAYMENTS).await, 1);
}

async fn the_account_is_compared_each_time_the_link_is_taken(db: TestDb) {
    let mut shop = Shop::new(db).await;
    shop.stripe.plant(Payment::new(100, "usd"));
    shop.open(QUICK_SWEEPS).await;
    // As if an agent with another key had held the link meanwhile.
    let mut tx = shop.store.write().await.unwrap();
    claim::revoke(&mut tx, ["provider".to_owned()]).await.unwrap();
    Ledger::update(&mut tx, |ledger| ledger.account = Some("acct_other".into())).await.unwrap();
    tx.commit().await.unwrap();
    assert_says(&shop.alert("stripe-account").await["why"], "payments of acct_other");
}

async fn a_missing_key_alerts_and_other_work_goes_on(db: TestDb) {
    let shop = Shop::new(db).await;
    let _agent = shop
        .agent(&format!(
            "[stripe]\napi_key_env = \"UNSTUCK_UNSET\"\nbase_url = \"{}\"",
            shop.stripe.base_url()
        ))
        .await;
    assert_says(&shop.alert("stripe-key").await["why"], "Set the environment variable UNSTUCK_UNSET");
    shop.old_order("ord_1", "", "").await;
    shop.until("order", "ord_1", "stuck").await;
    assert!(shop.stripe.requests("").is_empty());
}

async fn pages_of_payments_neither_skip_nor_repeat(db: TestDb) {
    let mut shop = Shop::new(db).await;
    for number in 0..7 {
        shop.order(&format!("ord:{number}")).await;
        shop.stripe.plant(paid_by_ana(&format!("ord:{number}")).created(shop.stripe.now() - number / 3));
    }
    shop.order("unpaid").await;
    shop.open(RARE_SWEEPS).await;
    for (kind, count) in [("payment", 7), ("order", 8)] {
        let (mut ids, mut after) = (Vec::new(), json!(null));
        while ids.is_empty() || !after.is_null() {
            let page = shop
                .ask(json!({ "type": "list", "kind": kind, "query": { "limit": 2, "after": after } }))
                .await
                .unwrap();
            ids.extend(page["items"].as_array().unwrap().iter().map(|item| item["id"].clone()));
            after = page["next"].clone();
        }
        let all: Vec<_> = shop.list(kind, None).await.iter().map(|item| item["id"].clone()).collect();
        assert_eq!((ids.len(), &ids), (count, &all));
    }
}
