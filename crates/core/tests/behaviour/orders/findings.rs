use unstuck_demo::stripe::Payment;
use unstuck_testkit::{TestDb, on_both};

use crate::payments::shop::{DAY, MINUTE, QUICK_SWEEPS, Shop, action, assert_says, paid_by_ana, text};

on_both!(
    each_kind_is_a_plain_sentence_with_its_evidence,
    ordinary_payments_raise_nothing,
    the_keeper_is_the_recorded_charge_or_else_the_earliest,
    a_charge_waits_for_its_order_before_it_is_reported,
    look_alikes_are_suspected_by_email_customer_or_card,
    a_dismissed_suspicion_stays_dismissed_and_frees_both_charges,
    broken_matching_is_said_once_and_mends_with_the_config,
);

async fn each_kind_is_a_plain_sentence_with_its_evidence(db: TestDb) {
    let mut shop = Shop::new(db).await;
    let pay = |amount, currency, who: &str| {
        Payment::new(amount, currency).order(who).email(&format!("{who}@example.com")).ago(30 * MINUTE)
    };
    for (id, amount, currency) in [("short", 4000, "usd"), ("over", 5000, "usd"), ("euro", 4200, "eur")] {
        shop.old_order(id, "", "").await;
        shop.stripe.plant(pay(amount, currency, id));
    }
    shop.old_order("failed", ", state", ", 'failed'").await;
    shop.stripe.plant(pay(4200, "usd", "failed"));
    shop.old_order("free", ", state", ", 'paid'").await;
    shop.stripe.plant(pay(500, "jpy", "lost"));
    shop.open(QUICK_SWEEPS).await;
    shop.settled().await;

    let findings = shop.list("finding", Some("open")).await;
    let mut sentences: Vec<_> = findings.iter().map(|finding| text(&finding["title"])).collect();
    sentences.sort_unstable();
    assert_eq!(
        sentences,
        [
            "Order euro is for $42.00, but euro@example.com paid €42.00.",
            "Order free ($42.00) counts as paid here, but Stripe has no payment for it.",
            "Order over is for $42.00, but over@example.com paid $50.00.",
            "Order short is for $42.00, but short@example.com paid $40.00.",
            "Stripe and the order disagree: failed@example.com was charged $42.00 for order failed, which is failed here.",
            "lost@example.com was charged ¥500 for order lost, which does not exist here.",
        ]
    );
    assert_eq!(shop.list("order", Some("stuck")).await.len(), 2);
    // $40 unfulfilled, $8 too much and $42 for the failed order.
    assert_eq!(shop.at_risk().await, ["€42.00", "¥500", "$90.00"]);
    let failed = shop.show("finding", text(&shop.finding("order_failed").await["id"])).await;
    assert_eq!(
        (&failed["more"]["orders"][0]["id"], &failed["more"]["payments"][0]["state"]),
        (&"failed".into(), &"captured".into())
    );
    assert_eq!(action(&failed, "compensate")["recommended"], true);
    assert_eq!(shop.alert("findings:order_failed").await["title"], "1 charge for a failed order");
    shop.expect("compensate", "finding", text(&failed["id"]), "done").await;
    shop.expect("fail", "finding", text(&shop.finding("unpaid").await["id"]), "done").await;
    assert_eq!(shop.findings().await, ["amount_differs", "amount_differs", "amount_differs", "no_order"]);
}

async fn ordinary_payments_raise_nothing(db: TestDb) {
    let mut shop = Shop::new(db).await;
    let pay = |amount, who: &str| {
        Payment::new(amount, "usd").order(who).email(&format!("{who}@example.com")).ago(40 * MINUTE)
    };
    for id in ["split", "declined", "subscriber", "refunded", "hold", "goodwill", "regular", "regular-2"] {
        shop.old_order(id, "", "").await;
    }
    for payment in
        [pay(2100, "split"), pay(2100, "split"), pay(4200, "declined").declined(), pay(4200, "declined")]
    {
        shop.stripe.plant(payment);
    }
    for payment in [
        pay(4200, "subscriber"),
        pay(4200, "subscriber").renewal(),
        pay(4200, "hold").uncaptured(),
        pay(4200, "hold"),
    ] {
        shop.stripe.plant(payment);
    }
    for _ in 0..2 {
        shop.stripe.plant(Payment::new(900, "usd").email("two-plans@example.com").renewal().ago(DAY));
    }
    shop.stripe.refund_in_dashboard(&shop.stripe.plant(pay(4200, "refunded")).charge, None);
    shop.stripe.plant(pay(4200, "refunded").ago(39 * MINUTE));
    shop.stripe.refund_in_dashboard(&shop.stripe.plant(pay(4200, "goodwill")).charge, Some(500));
    shop.stripe.plant(pay(4200, "regular"));
    shop.stripe.plant(pay(4200, "regular").order("regular-2").ago(MINUTE));
    shop.open(QUICK_SWEEPS).await;
    shop.settled().await;
    assert_eq!(shop.list("finding", None).await, [""; 0]);
    assert_eq!((shop.list("order", Some("paid")).await.len(), shop.at_risk().await.len()), (8, 0));
}

async fn the_keeper_is_the_recorded_charge_or_else_the_earliest(db: TestDb) {
    let mut shop = Shop::new(db).await;
    let now = shop.stripe.now();
    let three = |order, times: [i64; 3]| {
        times.map(|ago| shop.stripe.plant(Payment::new(4200, "usd").order(order).created(now - ago)).charge)
    };
    let (recorded, mut tied) = (three("recorded", [30, 20, 10]), three("tied", [20, 20, 10]));
    tied[..2].sort_unstable();
    shop.old_order("recorded", ", payment_id", &format!(", '{}'", recorded[2])).await;
    shop.order("tied").await;
    shop.open(QUICK_SWEEPS).await;
    shop.settled().await;
    for (charges, roles) in [(recorded, ["extra", "extra", "keeper"]), (tied, ["keeper", "extra", "extra"])] {
        for (charge, role) in charges.iter().zip(roles) {
            assert_eq!(shop.show("payment", charge).await["facts"]["role"], role);
        }
    }
    assert_eq!((shop.findings().await.len(), shop.at_risk().await), (4, vec!["$168.00".to_owned()]));
}

async fn a_charge_waits_for_its_order_before_it_is_reported(db: TestDb) {
    let mut shop = Shop::new(db).await;
    shop.stripe.plant(paid_by_ana("ord_1"));
    shop.open(QUICK_SWEEPS).await;
    shop.settled().await;
    assert_eq!(shop.findings().await, [""; 0]);
    shop.store.advance_clock(16 * MINUTE);
    let finding = shop.finding("no_order").await;
    shop.order("ord_1").await;
    shop.until("finding", text(&finding["id"]), "resolved").await;
    assert_eq!(shop.show("order", "ord_1").await["state"], "paid");
}

async fn look_alikes_are_suspected_by_email_customer_or_card(db: TestDb) {
    let mut shop = Shop::new(db).await;
    let twice = |first: Payment, second: Payment| {
        shop.stripe.plant(first.ago(5 * MINUTE));
        shop.stripe.plant(second.ago(2 * MINUTE)).charge
    };
    let pay = |amount| Payment::new(amount, "usd");
    let by_email = twice(
        pay(100).email("Ana@Example.com").card("1111"),
        pay(100).email("ana@example.com").wallet("9999"),
    );
    let by_card = twice(pay(200).card("2222"), pay(200).card("2222"));
    twice(pay(300).card("3333"), pay(300).card("4444"));
    twice(pay(400).card("5555"), pay(401).card("5555"));
    shop.order("ord_1").await;
    shop.order("ord_2").await;
    let second_order = twice(paid_by_ana("ord_1").as_customer(), paid_by_ana("ord_2").as_customer());
    shop.open(QUICK_SWEEPS).await;
    shop.settled().await;

    let findings = shop.list("finding", Some("open")).await;
    let about =
        |charge: &str| findings.iter().find(|finding| finding["facts"]["payment_id"] == charge).unwrap();
    assert_eq!(shop.findings().await, ["suspected_duplicate"; 3]);
    assert_eq!(action(about(&by_email), "compensate")["label"], "Refund the extra $1.00");
    assert_says(&about(&by_card)["title"], "was charged $2.00 twice, 3 minutes apart");
    assert_says(&about(&second_order)["title"], "paid for two orders, ord_1 and ord_2");
    assert_says(
        &shop.expect("compensate", "payment", &second_order, "refused").await,
        "compensate the order",
    );
    shop.expect("compensate", "finding", text(&about(&second_order)["id"]), "done").await;
    assert_eq!(
        shop.stripe.refunds().into_iter().map(|refund| refund.charge).collect::<Vec<_>>(),
        [&*second_order]
    );
    assert_eq!(shop.show("order", "ord_2").await["state"], "compensated");
    assert_eq!(shop.show("finding", text(&about(&second_order)["id"])).await["state"], "resolved");
}

async fn a_dismissed_suspicion_stays_dismissed_and_frees_both_charges(db: TestDb) {
    let mut shop = Shop::new(db).await;
    let charges = [1, 2]
        .map(|minutes| shop.stripe.plant(Payment::new(100, "usd").card("1111").ago(minutes * MINUTE)).charge);
    shop.open(QUICK_SWEEPS).await;
    let finding = shop.finding("suspected_duplicate").await;
    shop.expect("dismiss", "finding", text(&finding["id"]), "done").await;
    for charge in &charges {
        shop.expect("reconcile", "payment", charge, "done").await;
        assert_eq!(action(&shop.show("payment", charge).await, "compensate")["label"], "Refund $1.00");
    }
    shop.settled().await;
    assert_eq!(shop.show("finding", text(&finding["id"])).await["state"], "dismissed");
    assert_eq!((shop.findings().await.len(), shop.at_risk().await.len()), (0, 0));
    shop.expect("compensate", "finding", text(&finding["id"]), "refused").await;
}

async fn broken_matching_is_said_once_and_mends_with_the_config(db: TestDb) {
    let mut shop = Shop::new(db).await;
    for number in 0..30 {
        let id = format!("ord_{number}");
        shop.stripe.plant(Payment::new(4200, "usd").metadata("orderId", &id).ago(40 * MINUTE));
        if number > 0 {
            shop.old_order(&id, ", state", [", 'open'", ", 'paid'"][number % 2]).await;
        }
    }
    shop.old_order("free", ", state", ", 'paid'").await;
    shop.open(QUICK_SWEEPS).await;
    shop.settled().await;
    assert_eq!(shop.findings().await, ["few_match"]);
    let finding = shop.finding("few_match").await;
    assert_says(&finding["title"], "Only 0 of the last 30 payments");
    assert_says(&finding["why"], "order_metadata_key");

    shop.open(&format!("{QUICK_SWEEPS}\norder_metadata_key = \"orderId\"")).await;
    shop.finding("no_order").await;
    shop.settled().await;
    assert_eq!(shop.findings().await, ["no_order", "unpaid"]);
    assert_eq!(shop.list("order", Some("paid")).await.len(), 30);
}
