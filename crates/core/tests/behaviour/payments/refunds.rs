//! Whatever goes wrong, the provider ends up with one refund, and one charge of a pair stays.

use std::collections::HashSet;

use unstuck_core::store::Store;
use unstuck_demo::stripe::{Delivery, Fault, Payment, Planted, RefundStatus, Stage, Stripe};
use unstuck_testkit::{TestDb, eventually, on_both};

use super::shop::{DAY, MINUTE, QUICK_SWEEPS, RARE_SWEEPS, Shop, action, assert_says, paid_by_ana, text};

const REFUND: &str = "POST /v1/refunds";

on_both!(
    the_extra_charge_is_refunded_whole_and_the_keeper_never,
    a_lost_reply_is_settled_by_finding_the_refund,
    a_stored_500_after_the_effect_is_settled_by_finding_the_refund,
    a_stored_500_whose_effect_comes_late_is_never_taken_for_a_failure,
    a_stored_500_without_effect_gets_a_new_key_only_after_a_day,
    a_key_that_expired_before_the_retry_makes_no_second_refund,
    a_webhook_before_the_reply_makes_no_second_refund,
    a_refund_made_in_the_dashboard_meanwhile_is_not_repeated,
    a_keeper_that_was_refunded_or_disputed_meanwhile_stops_the_refund,
    a_clock_that_was_set_back_does_not_make_old_facts_look_fresh,
    an_unknown_refund_is_not_sent_again_once_the_keeper_is_gone,
    a_refused_refund_is_a_finding_and_can_be_tried_again,
    a_failed_refund_is_not_owed_once_its_charge_is_the_one_that_pays,
    a_pending_refund_is_followed_to_a_late_failure,
    rate_limits_and_lost_requests_are_waited_out_under_one_key,
    a_read_only_key_does_everything_but_refund,
    a_hold_is_released_and_a_disputed_charge_is_left_alone,
    the_first_live_refund_warns_of_the_shops_own_webhook,
    two_operators_refund_opposite_halves,
    two_installations_refund_opposite_halves,
    an_installation_that_has_seen_one_half_finds_the_other_before_it_sends,
    two_installations_that_disagree_on_the_keeper_leave_one_charge,
    a_pair_keeps_its_key_until_a_refund_under_it_has_failed,
);

async fn charged_twice(db: TestDb) -> (Shop, Planted, Planted) {
    let mut shop = Shop::new(db).await;
    let (keeper, extra) = shop.double_charge().await;
    shop.open(RARE_SWEEPS).await;
    shop.finding("charged_twice").await;
    (shop, keeper, extra)
}

async fn assert_refunded_once(shop: &Shop, extra: &Planted) {
    shop.until("payment", &extra.charge, "refunded").await;
    let refunds: Vec<_> =
        shop.stripe.refunds().into_iter().map(|refund| (refund.charge, refund.amount)).collect();
    assert_eq!(refunds, [(extra.charge.clone(), 4200)]);
    assert_eq!(shop.show("order", "ord_1").await["state"], "paid");
    assert_eq!(shop.findings().await, [""; 0]);
}

fn keys(shop: &Shop) -> HashSet<String> {
    shop.stripe.requests(REFUND).into_iter().map(|request| request.idempotency_key.unwrap()).collect()
}

async fn the_extra_charge_is_refunded_whole_and_the_keeper_never(db: TestDb) {
    let (shop, keeper, extra) = charged_twice(db).await;
    let finding = shop.finding("charged_twice").await;
    assert_eq!(
        finding["title"],
        "ana@example.com was charged $42.00 twice for order ord_1, 2 minutes apart."
    );
    let refund = action(&finding, "compensate");
    assert_eq!((text(&refund["label"]), &refund["recommended"]), ("Refund the extra $42.00", &true.into()));
    assert_eq!(shop.at_risk().await, ["$42.00"]);
    assert_says(&shop.expect("compensate", "payment", &keeper.charge, "refused").await, "pays its order");
    assert!(shop.stripe.requests("POST").is_empty());

    assert_eq!(shop.expect("compensate", "finding", text(&finding["id"]), "done").await, "Refunded $42.00.");
    assert_refunded_once(&shop, &extra).await;
    let [sent] = &shop.stripe.requests(REFUND)[..] else { panic!("one request") };
    assert_eq!((sent.param("amount"), sent.param("reason")), (None, Some("duplicate")));
    assert_eq!(sent.version.as_deref(), Some(unstuck_demo::stripe::API_VERSION));
    assert_eq!(shop.show("finding", text(&finding["id"])).await["state"], "resolved");
    assert_eq!(shop.at_risk().await, [""; 0]);
    for charge in [&keeper.charge, &extra.charge] {
        shop.expect("compensate", "payment", charge, "refused").await;
    }
}

async fn refunds_once_despite(db: TestDb, fault: Fault) -> Shop {
    let (shop, _, extra) = charged_twice(db).await;
    shop.stripe.fail_next(REFUND, fault);
    assert_eq!(shop.expect("compensate", "payment", &extra.charge, "done").await, "Refunded $42.00.");
    assert_refunded_once(&shop, &extra).await;
    shop
}

async fn a_lost_reply_is_settled_by_finding_the_refund(db: TestDb) {
    let shop = refunds_once_despite(db, Fault::LoseReply).await;
    assert_eq!(shop.stripe.requests(REFUND).len(), 1);
}

async fn a_stored_500_after_the_effect_is_settled_by_finding_the_refund(db: TestDb) {
    let shop = refunds_once_despite(db, Fault::ErrorAfterEffect).await;
    assert_eq!(shop.stripe.requests(REFUND).len(), 1);
}

async fn a_stored_500_whose_effect_comes_late_is_never_taken_for_a_failure(db: TestDb) {
    let (shop, _, extra) = charged_twice(db).await;
    shop.stripe.fail_next(REFUND, Fault::ErrorBeforeLateEffect);
    let command = shop.command("compensate", "payment", &extra.charge).await;
    shop.requests_reach(REFUND, 2).await;
    assert_eq!(shop.show("payment", &extra.charge).await["state"], "refunding");
    shop.expect("retry", "payment", &extra.charge, "refused").await;
    shop.stripe.finish_late_effects();
    assert_eq!(shop.outcome(&command).await["state"], "done");
    assert_refunded_once(&shop, &extra).await;
    assert_eq!(keys(&shop).len(), 1);
}

async fn a_stored_500_without_effect_gets_a_new_key_only_after_a_day(db: TestDb) {
    let (shop, _, extra) = charged_twice(db).await;
    shop.stripe.fail_next(REFUND, Fault::ErrorWithoutEffect);
    let command = shop.command("compensate", "payment", &extra.charge).await;
    shop.requests_reach(REFUND, 2).await;
    shop.store.advance_clock(DAY - 60 * MINUTE);
    shop.requests_reach(REFUND, shop.stripe.requests(REFUND).len() + 1).await;
    assert_says(&shop.alert("refunds-slow").await["why"], "not known yet");
    assert_eq!((keys(&shop).len(), shop.stripe.refunds().len()), (1, 0));

    shop.store.advance_clock(61 * MINUTE);
    assert_eq!(shop.outcome(&command).await["state"], "done");
    assert_refunded_once(&shop, &extra).await;
    assert_eq!(keys(&shop).len(), 2);
}

async fn a_key_that_expired_before_the_retry_makes_no_second_refund(db: TestDb) {
    let (shop, _, extra) = charged_twice(db).await;
    let held = shop.stripe.hold_next(REFUND, Stage::BeforeExecuting);
    let command = shop.command("compensate", "payment", &extra.charge).await;
    held.reached().await;
    // The refund is made, and Stripe is out of reach until it has forgotten the key.
    shop.stripe.set_outage(true);
    let mut shop = shop;
    shop.stop().await;
    held.release();
    eventually("the refund", async || shop.stripe.refunds().pop()).await;
    shop.stripe.advance_clock(2 * DAY);
    shop.store.advance_clock(2 * DAY);
    shop.stripe.set_outage(false);
    shop.open(RARE_SWEEPS).await;
    assert_eq!(shop.outcome(&command).await["detail"], "Refunded $42.00.");
    assert_refunded_once(&shop, &extra).await;
    assert_eq!(shop.stripe.requests(REFUND).len(), 1);
}

async fn a_webhook_before_the_reply_makes_no_second_refund(db: TestDb) {
    let (mut shop, _, extra) = charged_twice(db).await;
    shop.receive_webhooks().await;
    shop.stripe.set_delivery(Delivery::BeforeReply);
    let reply = shop.stripe.hold_next(REFUND, Stage::AfterExecuting);
    let command = shop.command("compensate", "payment", &extra.charge).await;
    assert_eq!(shop.outcome(&command).await["detail"], "Refunded $42.00.");
    reply.release();
    shop.expect("reconcile", "payment", &extra.charge, "done").await;
    assert_refunded_once(&shop, &extra).await;
    assert_eq!(shop.stripe.requests(REFUND).len(), 1);
}

async fn a_refund_made_in_the_dashboard_meanwhile_is_not_repeated(db: TestDb) {
    let (shop, _, extra) = charged_twice(db).await;
    // The worst moment: after the agent's own fresh read.
    let request = shop.stripe.hold_next(REFUND, Stage::BeforeExecuting);
    let command = shop.command("compensate", "payment", &extra.charge).await;
    request.reached().await;
    shop.stripe.refund_in_dashboard(&extra.charge, None);
    request.release();
    let outcome = shop.outcome(&command).await;
    assert_eq!(outcome["state"], "done");
    assert_says(&outcome["detail"], "refunded elsewhere");
    assert_refunded_once(&shop, &extra).await;

    let third = shop.stripe.plant(paid_by_ana("ord_1"));
    shop.expect("reconcile", "order", "ord_1", "done").await;
    shop.stripe.refund_in_dashboard(&third.charge, None);
    assert_says(&shop.expect("compensate", "payment", &third.charge, "done").await, "refunded elsewhere");
    assert_eq!(shop.stripe.requests(REFUND).len(), 1);
}

async fn a_keeper_that_was_refunded_or_disputed_meanwhile_stops_the_refund(db: TestDb) {
    let mut shop = Shop::new(db).await;
    let mut pairs = Vec::new();
    for order in ["whole", "part", "disputed"] {
        shop.order(order).await;
        let payment = Payment::new(4200, "usd").order(order);
        pairs
            .push((shop.stripe.plant(payment.clone().ago(MINUTE)).charge, shop.stripe.plant(payment).charge));
    }
    shop.open(RARE_SWEEPS).await;
    shop.stripe.refund_in_dashboard(&pairs[0].0, None);
    shop.stripe.refund_in_dashboard(&pairs[1].0, Some(100));
    shop.stripe.dispute(&pairs[2].0);
    for ((_, extra), why) in pairs.iter().zip(["no longer an extra charge", "partly refunded", "is disputed"])
    {
        let command = shop.command("compensate", "payment", extra).await;
        assert_eq!(command["state"], "accepted");
        let outcome = shop.outcome(&command).await;
        assert_eq!(outcome["state"], "refused");
        assert_says(&outcome["detail"], why);
    }
    assert!(shop.stripe.requests(REFUND).is_empty());
}

async fn a_clock_that_was_set_back_does_not_make_old_facts_look_fresh(db: TestDb) {
    db.store.advance_clock(60 * MINUTE);
    let (mut shop, keeper, extra) = charged_twice(db).await;
    shop.stop().await;
    shop.db.store = Store::lazy(shop.store.location().clone()).unwrap();
    shop.execute("DELETE FROM unstuck_agents").await;
    shop.stripe.refund_in_dashboard(&keeper.charge, None);
    shop.stripe.fail_times("GET /v1/events", 100_000, Fault::Unavailable);
    shop.open(QUICK_SWEEPS).await;
    shop.expect("compensate", "payment", &extra.charge, "refused").await;
    assert!(shop.stripe.requests(REFUND).is_empty());
    shop.requests_reach("GET /v1/events", 2).await;
}

async fn an_unknown_refund_is_not_sent_again_once_the_keeper_is_gone(db: TestDb) {
    let (mut shop, keeper, extra) = charged_twice(db).await;
    shop.stripe.fail_times(REFUND, 1000, Fault::LoseRequest);
    let command = shop.command("compensate", "payment", &extra.charge).await;
    shop.requests_reach(REFUND, 1).await;
    shop.stop().await;
    shop.stripe.refund_in_dashboard(&keeper.charge, None);
    shop.open(RARE_SWEEPS).await;
    let why = async || shop.show("payment", &extra.charge).await["why"].take();
    eventually("the objection", async || text(&why().await).contains("not sent again").then_some(())).await;
    shop.stripe.clear_faults();
    shop.store.advance_clock(DAY + MINUTE);
    assert_eq!(shop.outcome(&command).await["state"], "refused");
    assert!(shop.stripe.refunds_of(&extra.charge).is_empty());
}

async fn a_refused_refund_is_a_finding_and_can_be_tried_again(db: TestDb) {
    let (shop, _, extra) = charged_twice(db).await;
    shop.stripe.fail_next(REFUND, Fault::Refuse("balance_insufficient"));
    assert_says(&shop.expect("compensate", "payment", &extra.charge, "failed").await, "balance_insufficient");
    assert_eq!(shop.findings().await, ["charged_twice", "refund_failed"]);
    assert_eq!(shop.at_risk().await, ["$42.00"]);
    shop.expect("retry", "finding", text(&shop.finding("refund_failed").await["id"]), "done").await;
    assert_refunded_once(&shop, &extra).await;
    assert_eq!(keys(&shop).len(), 2);
}

async fn a_failed_refund_is_not_owed_once_its_charge_is_the_one_that_pays(db: TestDb) {
    let (shop, keeper, extra) = charged_twice(db).await;
    shop.stripe.fail_next(REFUND, Fault::Refuse("charge_not_refundable"));
    shop.expect("compensate", "payment", &extra.charge, "failed").await;
    shop.stripe.refund_in_dashboard(&keeper.charge, None);
    shop.expect("reconcile", "order", "ord_1", "done").await;
    shop.expect("retry", "payment", &extra.charge, "refused").await;
    assert_refunded_once(&shop, &keeper).await;
}

async fn a_pending_refund_is_followed_to_a_late_failure(db: TestDb) {
    let mut shop = Shop::new(db).await;
    let (_, extra) = shop.double_charge().await;
    shop.open(QUICK_SWEEPS).await;
    shop.stripe.start_refunds_as(RefundStatus::Pending);
    let command = shop.command("compensate", "payment", &extra.charge).await;
    let refund = eventually("the refund", async || shop.stripe.refunds().pop()).await;
    shop.settled().await;
    assert_says(
        &shop.until("payment", &extra.charge, "refunding").await["why"],
        "pending at Stripe: insufficient funds",
    );
    shop.stripe.move_refund(&refund.id, RefundStatus::Succeeded);
    assert_eq!(shop.outcome(&command).await["state"], "done");

    shop.stripe.move_refund(&refund.id, RefundStatus::Failed);
    assert_says(&shop.finding("refund_failed").await["title"], "expired or canceled card");
    assert_eq!(shop.outcome(&command).await["state"], "failed");
    shop.stripe.start_refunds_as(RefundStatus::Succeeded);
    shop.expect("retry", "payment", &extra.charge, "done").await;
    assert_eq!(shop.stripe.charge(&extra.charge).amount_refunded, 4200);
    assert_eq!(shop.findings().await, [""; 0]);
}

async fn rate_limits_and_lost_requests_are_waited_out_under_one_key(db: TestDb) {
    let (shop, _, extra) = charged_twice(db).await;
    for fault in [Fault::RateLimit, Fault::LoseRequest, Fault::LockTimeout] {
        shop.stripe.fail_next(REFUND, fault);
    }
    shop.expect("compensate", "payment", &extra.charge, "done").await;
    assert_refunded_once(&shop, &extra).await;
    assert_eq!((shop.stripe.requests(REFUND).len(), keys(&shop).len()), (4, 1));
}

async fn a_read_only_key_does_everything_but_refund(db: TestDb) {
    let mut shop = Shop::new(db).await;
    let (_, extra) = shop.double_charge().await;
    shop.order("ord_2").await;
    shop.stripe.plant(Payment::new(4200, "usd").order("ord_2").declined());
    shop.start(shop.stripe.read_only_key().to_owned(), RARE_SWEEPS).await;
    shop.finding("charged_twice").await;
    shop.expect("reconcile", "order", "ord_1", "done").await;
    assert_says(&shop.expect("fail", "order", "ord_2", "done").await, "a late payment is possible");
    assert_says(&shop.expect("compensate", "payment", &extra.charge, "failed").await, "key may not refund");
    assert!(shop.stripe.refunds().is_empty());
}

async fn a_hold_is_released_and_a_disputed_charge_is_left_alone(db: TestDb) {
    let mut shop = Shop::new(db).await;
    shop.order("ord_1").await;
    let hold = shop.stripe.plant(paid_by_ana("ord_1").uncaptured().ago(MINUTE));
    shop.stripe.plant(paid_by_ana("ord_1"));
    let disputed = shop.stripe.plant(Payment::new(900, "usd").disputed());
    shop.open(RARE_SWEEPS).await;
    assert_eq!(
        action(&shop.payment(&hold.charge, "held").await, "compensate")["label"],
        "Release the $42.00 hold"
    );
    assert_eq!(
        shop.expect("compensate", "payment", &hold.charge, "done").await,
        "The hold of $42.00 is released."
    );
    assert_eq!(shop.stripe.intent(&hold.intent).status, "canceled");
    assert_eq!(shop.show("payment", &hold.charge).await["state"], "released");
    assert_says(&shop.expect("compensate", "payment", &disputed.charge, "refused").await, "disputed");
    assert!(shop.stripe.requests(REFUND).is_empty());
}

async fn the_first_live_refund_warns_of_the_shops_own_webhook(db: TestDb) {
    let mut shop = Shop::at(db, Stripe::start_live().await.unwrap());
    let (_, extra) = shop.double_charge().await;
    let third = shop.stripe.plant(paid_by_ana("ord_1"));
    shop.open(RARE_SWEEPS).await;
    let warns = async |kind, id| {
        text(&action(&shop.show(kind, id).await, "compensate")["explanation"])
            .contains("your shop's own webhook")
    };
    assert!(warns("payment", &third.charge).await && warns("order", "ord_1").await);
    shop.expect("compensate", "payment", &extra.charge, "done").await;
    assert!(!warns("payment", &third.charge).await && !warns("order", "ord_1").await);
}

async fn two_operators_refund_opposite_halves(db: TestDb) {
    let (shop, keeper, extra) = charged_twice(db).await;
    let refund = |charge, state| shop.expect("compensate", "payment", charge, state);
    tokio::join!(refund(&keeper.charge, "refused"), refund(&extra.charge, "done"));
    assert_refunded_once(&shop, &extra).await;
}

async fn second_installation(first: &Shop) -> Shop {
    Shop::at(TestDb::new(first.store.engine()).await, first.stripe.clone())
}

async fn two_installations_refund_opposite_halves(db: TestDb) {
    let (shop, keeper, extra) = charged_twice(db).await;
    // This one does not even have the order.
    let mut other = second_installation(&shop).await;
    other.open(RARE_SWEEPS).await;
    tokio::join!(
        other.expect("compensate", "payment", &keeper.charge, "refused"),
        shop.expect("compensate", "payment", &extra.charge, "done")
    );
    other.expect("reconcile", "payment", &extra.charge, "done").await;
    other.expect("compensate", "payment", &keeper.charge, "refused").await;
    assert_refunded_once(&shop, &extra).await;
}

async fn an_installation_that_has_seen_one_half_finds_the_other_before_it_sends(db: TestDb) {
    let mut shop = Shop::new(db).await;
    let mut stale = second_installation(&shop).await;
    let keeper = shop.stripe.plant(paid_by_ana("ord_1").ago(MINUTE));
    tokio::join!(shop.order("ord_1"), stale.order("ord_1"));
    stale.open(RARE_SWEEPS).await;
    let extra = shop.stripe.plant(paid_by_ana("ord_1"));
    shop.open(RARE_SWEEPS).await;
    let (late, _) = tokio::join!(
        stale.command("compensate", "payment", &keeper.charge),
        shop.expect("compensate", "payment", &extra.charge, "done")
    );
    assert_eq!(late["state"], "accepted");
    assert_says(&stale.outcome(&late).await["detail"], "this is the charge that stays");
    assert_refunded_once(&shop, &extra).await;
}

async fn two_installations_that_disagree_on_the_keeper_leave_one_charge(db: TestDb) {
    let (shop, earlier, later) = charged_twice(db).await;
    let mut other = second_installation(&shop).await;
    other.old_order("ord_1", ", payment_id", &format!(", '{}'", later.intent)).await;
    other.open(RARE_SWEEPS).await;
    assert_eq!(other.finding("charged_twice").await["facts"]["payment_id"], earlier.charge);

    // Each reads the set and finds its own keeper whole, before either refund exists.
    let first = shop.stripe.hold_next(REFUND, Stage::BeforeExecuting);
    let command = shop.command("compensate", "payment", &later.charge).await;
    first.reached().await;
    assert_says(
        &other.expect("compensate", "payment", &earlier.charge, "failed").await,
        "Another installation",
    );
    first.release();
    assert_eq!(shop.outcome(&command).await["state"], "done");
    other.expect("retry", "payment", &earlier.charge, "refused").await;
    assert_refunded_once(&shop, &later).await;
}

async fn a_pair_keeps_its_key_until_a_refund_under_it_has_failed(db: TestDb) {
    let (shop, earlier, later) = charged_twice(db).await;
    let mut other = second_installation(&shop).await;
    other.old_order("ord_1", ", payment_id", &format!(", '{}'", later.intent)).await;
    other.start(other.stripe.read_only_key().to_owned(), RARE_SWEEPS).await;
    other.finding("charged_twice").await;
    assert_says(
        &other.expect("compensate", "payment", &earlier.charge, "failed").await,
        "key may not refund",
    );
    other.open(RARE_SWEEPS).await;

    let first = shop.stripe.hold_next(REFUND, Stage::BeforeExecuting);
    let command = shop.command("compensate", "payment", &later.charge).await;
    first.reached().await;
    for _ in 0..2 {
        assert_says(
            &other.expect("retry", "payment", &earlier.charge, "failed").await,
            "Another installation",
        );
    }
    first.release();
    assert_eq!(shop.outcome(&command).await["state"], "done");
    assert_refunded_once(&shop, &later).await;
    assert_eq!(keys(&shop).len(), 1);

    shop.stripe.move_refund(&shop.stripe.refunds()[0].id, RefundStatus::Failed);
    other.expect("retry", "payment", &earlier.charge, "done").await;
    assert_eq!(keys(&shop).len(), 2);
}
