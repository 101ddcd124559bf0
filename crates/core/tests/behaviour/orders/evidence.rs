//! Nothing is called unpaid, extra or single without evidence.

use unstuck_demo::stripe::{Fault, Payment, Stage};
use unstuck_testkit::{TestDb, eventually, on_both};

use super::support::{search, search_stripe_too};
use crate::payments::shop::{DAY, MINUTE, QUICK_SWEEPS, RARE_SWEEPS, Shop, assert_says, paid_by_ana, text};

on_both!(
    the_unmatched_half_of_a_split_payment_is_not_refunded,
    an_empty_search_closes_nothing_until_a_person_vouches,
    broken_matching_writes_no_order_off_and_checks_again_when_it_mends,
    fail_sees_a_payment_that_the_feed_has_not_told_of,
    equal_charges_that_miss_the_total_are_suspected_and_can_be_paired,
    not_charged_is_said_only_with_evidence,
    a_payment_id_that_is_set_later_is_followed_up,
    compensating_a_charge_that_stripe_has_lost_waits_for_a_person,
);

async fn opened(db: TestDb, sweeps: &str) -> Shop {
    let mut shop = Shop::new(db).await;
    shop.open(sweeps).await;
    shop
}

/// For $42.00, with no email.
async fn order_from(shop: &Shop, id: &str, ago: std::time::Duration, state: &str) {
    let values = format!("('{id}', 4200, 'usd', @now - {}, '{state}')", ago.as_millis());
    shop.execute(&format!(
        "INSERT INTO unstuck_orders (id, amount, currency, created_at, state) VALUES {values}"
    ))
    .await;
}

async fn until_why(shop: &Shop, order: &str, part: &str) {
    let says = async || shop.show("order", order).await["why"].as_str()?.contains(part).then_some(());
    eventually(&format!("{order} to say {part:?}"), says).await;
}

async fn the_unmatched_half_of_a_split_payment_is_not_refunded(db: TestDb) {
    let mut shop = Shop::new(db).await;
    shop.order_of("ord_1", 10_000, "usd").await;
    let half = Payment::new(5000, "usd").email("ana@example.com");
    shop.stripe.plant(half.clone().order("ord_1").ago(2 * MINUTE));
    let rest = shop.stripe.plant(half.ago(MINUTE)).charge;
    shop.open(RARE_SWEEPS).await;
    assert_says(&shop.finding("suspected_duplicate").await["why"], "Do not refund it yet");
    assert_says(&shop.expect("compensate", "payment", &rest, "refused").await, "ord_1 is not paid in full");

    // With the other half paid it is extra, but only while that half stays.
    let other = shop.stripe.plant(Payment::new(5000, "usd").order("ord_1")).charge;
    shop.expect("reconcile", "order", "ord_1", "done").await;
    shop.stripe.refund_in_dashboard(&other, None);
    let command = shop.command("compensate", "payment", &rest).await;
    assert_eq!(command["state"], "accepted");
    assert_says(&shop.outcome(&command).await["detail"], "ord_1 is not paid in full");
    assert!(shop.stripe.requests("POST").is_empty());
}

async fn an_empty_search_closes_nothing_until_a_person_vouches(db: TestDb) {
    let shop = opened(db, RARE_SWEEPS).await;
    let paid = shop.stripe.plant(paid_by_ana("paid").via_checkout().ago(50 * DAY));
    shop.stripe.plant(Payment::new(4200, "usd").order("unpaid").declined().ago(50 * DAY));
    for id in ["paid", "unpaid"] {
        order_from(&shop, id, 50 * DAY, "open").await;
        until_why(&shop, id, "older than the sweep").await;
        assert_says(&shop.expect("fail", "order", id, "refused").await, "compensate it and finish");
        assert_says(&shop.expect("compensate", "order", id, "failed").await, "the order's payment_id");
        assert_eq!(shop.show("order", id).await["state"], "undo_stuck");
    }
    shop.expect("finish", "order", "unpaid", "done").await;
    assert_eq!(shop.show("order", "unpaid").await["state"], "compensated");

    let session = paid.session.unwrap();
    shop.execute(&format!("UPDATE unstuck_orders SET payment_id = '{session}' WHERE id = 'paid'")).await;
    shop.until("order", "paid", "compensated").await;
    assert_eq!(shop.stripe.refunds_of(&paid.charge).len(), 1);
}

async fn broken_matching_writes_no_order_off_and_checks_again_when_it_mends(db: TestDb) {
    let mut shop = opened(db, QUICK_SWEEPS).await;
    order_from(&shop, "ord_0", 60 * MINUTE, "open").await;
    shop.until("order", "ord_0", "abandoned").await;
    for number in 0..10 {
        shop.stripe.plant(Payment::new(4200, "usd").metadata("orderId", &format!("ord_{number}")));
    }
    until_why(&shop, "ord_0", "Few payments").await;
    for number in 1..10 {
        order_from(&shop, &format!("ord_{number}"), 60 * MINUTE, "paid").await;
    }
    order_from(&shop, "unpaid", 60 * MINUTE, "open").await;
    until_why(&shop, "unpaid", "Few payments").await;
    shop.settled().await;
    assert_eq!(shop.findings().await, ["few_match"]);
    assert_says(&shop.expect("fail", "order", "ord_0", "refused").await, "Mend the matching");
    shop.expect("fail", "order", "ord_1", "refused").await;
    assert_says(&search(&shop, "unpaid").await["verdict"]["headline"], "few payments match");

    shop.open(&format!("{QUICK_SWEEPS}\norder_metadata_key = \"orderId\"")).await;
    shop.until("order", "unpaid", "abandoned").await;
    shop.until("order", "ord_0", "paid").await;
    shop.settled().await;
    assert_eq!(shop.findings().await, [""; 0]);
}

async fn fail_sees_a_payment_that_the_feed_has_not_told_of(db: TestDb) {
    let shop = opened(db, RARE_SWEEPS).await;
    shop.stripe.set_search_lag(Some(30 * MINUTE));
    let pay = |order| Payment::new(4200, "usd").order(order).ago(60 * MINUTE);
    shop.stripe.pay_unannounced(&shop.stripe.plant_unpaid(pay("intent")));
    // After this, only its intent leads to that charge.
    shop.stripe.advance_clock(10 * MINUTE);
    shop.stripe.plant(Payment::new(100, "usd"));
    shop.stripe.pay_unannounced(&shop.stripe.plant_unpaid(pay("session").via_checkout()));
    for id in ["session", "intent"] {
        shop.order(id).await;
        assert_says(&shop.expect("fail", "order", id, "refused").await, "Stripe has $42.00 for it");
        assert_eq!(shop.events(id).await, ["order.paid"]);
    }
}

async fn equal_charges_that_miss_the_total_are_suspected_and_can_be_paired(db: TestDb) {
    let mut shop = Shop::new(db).await;
    let mut pairs = Vec::new();
    for (id, currency) in [("promo", "usd"), ("abroad", "eur")] {
        order_from(&shop, id, 5 * MINUTE, "open").await;
        let payment = Payment::new(3780, currency).order(id);
        pairs.push((id, [3, 1].map(|ago| shop.stripe.plant(payment.clone().ago(ago * MINUTE)).charge)));
    }
    shop.open(RARE_SWEEPS).await;
    let findings = shop.findings().await;
    assert_eq!(findings.iter().filter(|kind| *kind == "suspected_duplicate").count(), 2, "{findings:?}");
    for (id, [first, second]) in &pairs {
        assert_says(
            &search(&shop, id).await["verdict"]["headline"],
            "Charged twice, but it needs a closer look",
        );
        assert_says(&shop.expect("compensate", "payment", second, "refused").await, "pair the two");
        shop.expect("pair", "pair", &format!("{first}+{second}"), "done").await;
        assert_says(&search(&shop, id).await["verdict"]["reply"], "We will refund the extra");
        shop.expect("compensate", "payment", second, "done").await;
        shop.expect("compensate", "payment", first, "refused").await;
        assert_eq!(search(&shop, id).await["verdict"]["kind"], "already_refunded");
    }
    assert_eq!(shop.stripe.refunds().len(), 2);
}

async fn not_charged_is_said_only_with_evidence(db: TestDb) {
    let mut shop = Shop::new(db).await;
    order_from(&shop, "fresh", MINUTE, "open").await;
    order_from(&shop, "settled", MINUTE, "paid").await;
    order_from(&shop, "ancient", 50 * DAY, "failed").await;
    order_from(&shop, "retried", MINUTE, "paid").await;
    shop.stripe.plant(Payment::new(4200, "usd").order("retried").declined());
    let doubts = async |shop: &Shop, typed: &str, why: &str| {
        let verdict = search(shop, typed).await["verdict"].take();
        assert_eq!(verdict["kind"], "unconfirmed", "{verdict}");
        assert_says(&verdict["headline"], why);
        assert!(!text(&verdict["reply"]).contains("not charged"));
    };
    doubts(&shop, "fresh", "No running agent").await;
    let listing = shop.stripe.hold_next("GET /v1/charges", Stage::AfterExecuting);
    shop.start(shop.stripe.secret_key().to_owned(), RARE_SWEEPS).await;
    listing.reached().await;
    doubts(&shop, "fresh", "still being listed").await;
    listing.release();
    shop.swept().await;
    assert_eq!(search(&shop, "fresh").await["verdict"]["kind"], "not_charged");
    doubts(&shop, "settled", "counts as paid").await;
    doubts(&shop, "retried", "counts as paid").await;
    doubts(&shop, "ancient", "older than the sweep").await;
    shop.stripe.set_outage(true);
    search_stripe_too(&shop, "fresh").await;
    doubts(&shop, "fresh", "could not be searched").await;
}

async fn a_payment_id_that_is_set_later_is_followed_up(db: TestDb) {
    let shop = opened(db, RARE_SWEEPS).await;
    order_from(&shop, "open", 60 * MINUTE, "open").await;
    order_from(&shop, "paid", 60 * MINUTE, "paid").await;
    shop.until("order", "open", "abandoned").await;
    let finding = shop.finding("unpaid").await;
    // Nothing else prompts a read of these.
    for id in ["open", "paid"] {
        let intent = shop.stripe.plant(Payment::new(4200, "usd")).intent;
        shop.execute(&format!("UPDATE unstuck_orders SET payment_id = '{intent}' WHERE id = '{id}'")).await;
    }
    shop.until("order", "open", "paid").await;
    shop.until("finding", text(&finding["id"]), "resolved").await;
}

async fn compensating_a_charge_that_stripe_has_lost_waits_for_a_person(db: TestDb) {
    let mut shop = Shop::new(db).await;
    shop.order("ord_1").await;
    let paid = shop.stripe.plant(paid_by_ana("ord_1"));
    shop.open(RARE_SWEEPS).await;
    shop.until("order", "ord_1", "paid").await;
    shop.stripe.fail_times(&format!("GET /v1/charges/{}", paid.charge), 100_000, Fault::Missing);
    assert_says(&shop.expect("compensate", "order", "ord_1", "failed").await, "no longer has this charge");
    assert_eq!(shop.show("order", "ord_1").await["state"], "undo_stuck");
    assert_eq!(shop.number("SELECT count(refund_due_at) FROM unstuck_payments").await, 0);
}
