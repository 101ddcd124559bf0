use serde_json::{Value, json};
use unstuck_core::ErrorCode;
use unstuck_demo::stripe::{Payment, Stage};
use unstuck_testkit::{TestDb, eventually, on_both};

use crate::payments::shop::{DAY, MINUTE, QUICK_SWEEPS, RARE_SWEEPS, Shop, assert_says, paid_by_ana, text};

on_both!(
    a_double_charge_goes_from_search_to_refund_to_reply,
    one_box_takes_whatever_the_customer_can_tell,
    every_search_ends_in_a_verdict,
    yen_dinar_and_krona_are_right_on_screen_in_search_and_in_the_reply,
    stripe_is_asked_for_what_is_older_than_the_sweep,
    the_answer_says_when_stripe_could_not_be_asked,
    support_pairs_two_charges_by_hand,
);

pub async fn search(shop: &Shop, text: &str) -> Value {
    shop.ask(json!({ "type": "support", "text": text, "ask_stripe": false })).await.unwrap()
}

pub async fn search_stripe_too(shop: &Shop, text: &str) -> Value {
    let ask =
        async || shop.ask(json!({ "type": "support", "text": text, "ask_stripe": true })).await.unwrap();
    eventually("Stripe's answer", async || {
        Some(ask().await).filter(|answer| answer["stripe"]["state"] != "asking")
    })
    .await
}

async fn take_remedy(shop: &Shop, answer: &Value) -> Value {
    let remedy = &answer["cases"][0]["remedy"];
    let command = json!({
        "type": "command", "key": format!("remedy {}", remedy["id"]), "verb": remedy["action"]["verb"], "kind": remedy["kind"],
        "id": remedy["id"], "if_version": remedy["version"], "reason": "Ticket 4711",
    });
    shop.ask(command).await.unwrap()
}

fn today() -> String {
    chrono::Utc::now().format("%-d %B %Y").to_string()
}

async fn a_double_charge_goes_from_search_to_refund_to_reply(db: TestDb) {
    let mut shop = Shop::new(db).await;
    let (keeper, extra) = shop.double_charge().await;
    shop.open(RARE_SWEEPS).await;
    let answer = search(&shop, "ana@example.com").await;
    let case = &answer["cases"][0];
    assert_eq!((text(&answer["verdict"]["kind"]), text(&case["name"])), ("charged_twice", "Ana Ruiz"));
    assert_eq!(
        [text(&case["pair"]["stays"]["id"]), text(&case["pair"]["extra"]["id"])],
        [&keeper.charge, &extra.charge]
    );
    assert_eq!(case["remedy"]["action"]["label"], "Refund the extra $42.00");
    assert_says(&answer["verdict"]["reply"], "We will refund the extra $42.00.");

    let request = shop.stripe.hold_next("POST /v1/refunds", Stage::BeforeExecuting);
    let command = take_remedy(&shop, &answer).await;
    request.reached().await;
    assert_eq!(search(&shop, "ord_1").await["verdict"]["kind"], "refunding");
    request.release();
    assert_eq!(shop.outcome(&command).await["state"], "done");

    let answer = search(&shop, "ord_1").await;
    assert_eq!(
        (text(&answer["verdict"]["kind"]), &answer["cases"][0]["remedy"]),
        ("already_refunded", &Value::Null)
    );
    assert_says(
        &answer["verdict"]["reply"],
        &format!("We refunded the extra charge of $42.00 on your card ending 4242 on {}.", today()),
    );
    let timeline = answer["cases"][0]["timeline"].to_string();
    let parts =
        ["$42.00 charged on Visa ending 4242", "Order ord_1: Placed", "Ticket 4711", "A refund of $42.00"];
    assert!(parts.map(|part| timeline.find(part).expect(part)).is_sorted(), "{timeline}");
}

async fn one_box_takes_whatever_the_customer_can_tell(db: TestDb) {
    let mut shop = Shop::new(db).await;
    shop.order_of("Ord-1042", 123_450, "usd").await;
    let payment = Payment::new(123_450, "usd")
        .order("Ord-1042")
        .email("Ana@Example.com")
        .name("Ána  O'Ruiz")
        .card("1881")
        .wallet("7007");
    let paid = shop.stripe.plant(payment.via_checkout());
    shop.stripe.plant(Payment::new(500, "usd").email("bo@example.com").name("Bo 100% Ruiz").card("1881"));
    shop.open(RARE_SWEEPS).await;
    let ids = [paid.charge.to_uppercase(), format!(" {} ", paid.intent), paid.session.unwrap()];
    let typed = [
        "  ANA@example.COM\n",
        "<ana@example.com>",
        "ana @example.com",
        "ána o'ruiz",
        "O'RUIZ  ÁNA",
        "ord-1042",
        "order #ORD-1042",
        "7007",
        "**** 7007",
        "card ending 7007",
        "1234.50",
        "$1,234.50",
        "1.234,50 usd",
        "1881 $1234.5",
    ];
    for typed in typed.into_iter().chain(ids.iter().map(String::as_str)) {
        let cases = search(&shop, typed).await["cases"].take();
        assert_eq!(
            (cases.as_array().unwrap().len(), &cases[0]["payments"][0]["id"]),
            (1, &json!(paid.charge)),
            "{typed}"
        );
    }
    for typed in ["1881", "ruiz"] {
        assert_eq!(
            search(&shop, typed).await["verdict"]["headline"],
            "2 customers match. Pick one, or add a detail."
        );
    }
    for typed in ["%%", "a_a", "' OR 1=1 --", "€1234.50", "123450", "1881 $7", "@now"] {
        assert_eq!(search(&shop, typed).await["verdict"]["kind"], "nothing_found", "{typed}");
    }
    for typed in [" ".to_owned(), "a".repeat(301)] {
        let refused =
            shop.ask(json!({ "type": "support", "text": typed, "ask_stripe": true })).await.unwrap_err();
        assert_eq!(refused.code, ErrorCode::Invalid);
    }
}

async fn every_search_ends_in_a_verdict(db: TestDb) {
    let mut shop = Shop::new(db).await;
    let pay = |who: &str, minutes| {
        Payment::new(4200, "usd").order(who).email(&format!("{who}@example.com")).ago(minutes * MINUTE)
    };
    for id in ["hold", "disputed", "two", "two-b", "once", "declined", "unpaid", "failed"] {
        let state = if id == "failed" { "failed" } else { "open" };
        shop.execute(&format!(
            "INSERT INTO unstuck_orders (id, amount, currency, state) VALUES ('{id}', 4200, 'usd', '{state}')"
        ))
        .await;
    }
    for payment in [
        pay("hold", 3).uncaptured(),
        pay("hold", 2),
        pay("disputed", 3),
        pay("disputed", 2).disputed(),
        pay("two", 3),
    ] {
        shop.stripe.plant(payment);
    }
    for payment in [
        pay("two", 2).order("two-b"),
        pay("once", 3),
        pay("once", 2).declined(),
        pay("declined", 2).declined(),
        pay("failed", 2),
    ] {
        shop.stripe.plant(payment);
    }
    shop.open(QUICK_SWEEPS).await;
    shop.settled().await;
    for (typed, kind, reply, remedy) in [
        ("hold@example.com", "hold", "You were charged only once", json!("Release the $42.00 hold")),
        ("disputed@example.com", "disputed", "we cannot send a refund", Value::Null),
        ("two@example.com", "two_orders", "we will cancel two-b", json!("Compensate and refund $42.00")),
        ("once@example.com", "charged_once", "can find no duplicate", Value::Null),
        ("declined@example.com", "not_charged", "was declined", Value::Null),
        ("unpaid", "not_charged", "no payment for it", Value::Null),
        ("failed@example.com", "refund_owed", "did not go through", json!("Refund $42.00")),
        ("nobody@example.com", "nothing_found", "could not find a payment", Value::Null),
    ] {
        let answer = search(&shop, typed).await;
        assert_eq!(
            (text(&answer["verdict"]["kind"]), &answer["cases"][0]["remedy"]["action"]["label"]),
            (kind, &remedy),
            "{typed}"
        );
        assert_says(&answer["verdict"]["reply"], reply);
    }
    assert_says(
        &search(&shop, "4711").await["verdict"]["headline"],
        "as a card's last four digits or an amount or an order or payment id",
    );
    let command = take_remedy(&shop, &search(&shop, "two@example.com").await).await;
    assert_eq!(shop.outcome(&command).await["state"], "done");
    assert_eq!(search(&shop, "two@example.com").await["verdict"]["kind"], "already_refunded");
    assert_eq!(shop.show("order", "two").await["state"], "paid");
}

async fn yen_dinar_and_krona_are_right_on_screen_in_search_and_in_the_reply(db: TestDb) {
    let mut shop = Shop::new(db).await;
    let currencies = [
        ("jpy", 4300, "¥4,300", ["4300", "¥4,300"]),
        ("kwd", 4300, "KWD 4.300", ["4.3", "4.300 kwd"]),
        ("isk", 990_000, "ISK 9,900", ["9900", "9.900 kr"]),
    ];
    for (currency, amount, ..) in currencies {
        shop.execute(&format!("INSERT INTO unstuck_orders (id, amount, currency) VALUES ('{currency}-1', {amount}, '{currency}')")).await;
        for minutes in [2, 1] {
            shop.stripe
                .plant(Payment::new(amount, currency).order(&format!("{currency}-1")).ago(minutes * MINUTE));
        }
    }
    shop.open(RARE_SWEEPS).await;
    assert_eq!(shop.at_risk().await, ["ISK 9,900", "¥4,300", "KWD 4.300"]);
    for (currency, amount, shown, typed) in currencies {
        assert_eq!(shop.show("order", &format!("{currency}-1")).await["facts"]["amount"]["text"], shown);
        for typed in typed {
            assert_says(
                &search(&shop, typed).await["verdict"]["reply"],
                &format!("We will refund the extra {shown}."),
            );
        }
        let command = take_remedy(&shop, &search(&shop, typed[0]).await).await;
        assert_eq!(shop.outcome(&command).await["detail"], format!("Refunded {shown}."));
        assert_eq!(
            shop.stripe.refunds().iter().find(|refund| refund.currency == currency).unwrap().amount,
            amount
        );
    }
    assert_eq!(search(&shop, "43").await["verdict"]["kind"], "nothing_found");
}

async fn stripe_is_asked_for_what_is_older_than_the_sweep(db: TestDb) {
    let mut shop = Shop::new(db).await;
    let twice = |payment: Payment| {
        [1, 0].map(|minutes| shop.stripe.plant(payment.clone().ago(60 * DAY + minutes * MINUTE)))
    };
    twice(Payment::new(101, "usd").email("guest@example.com").via_checkout());
    twice(Payment::new(102, "usd").email("member@example.com").as_customer());
    twice(Payment::new(103, "usd").email("x@example.com").name("Zoe Quist").as_customer());
    twice(Payment::new(104, "usd").card("8123"));
    twice(Payment::new(105, "usd").card("1000"));
    twice(Payment::new(106, "usd").card("2000").order("old_1"));
    let [_, by_id] = twice(Payment::new(107, "usd").card("3000"));
    shop.open(RARE_SWEEPS).await;
    shop.stripe.plant(paid_by_ana("just_now"));
    for typed in
        ["Guest@example.com", "member@example.com", "zoe quist", "8123", "$1.05", "old_1", &by_id.charge]
    {
        assert_eq!(search(&shop, typed).await["verdict"]["kind"], "nothing_found", "{typed}");
        assert_eq!(search_stripe_too(&shop, typed).await["verdict"]["kind"], "charged_twice", "{typed}");
    }
    assert_eq!(search(&shop, "just_now").await["verdict"]["kind"], "charged_once");
    assert_eq!(shop.findings().await, ["suspected_duplicate"; 7]);
}

async fn the_answer_says_when_stripe_could_not_be_asked(db: TestDb) {
    let mut shop = Shop::new(db).await;
    assert_says(
        &search_stripe_too(&shop, "1234").await["verdict"]["headline"],
        "No running agent can ask Stripe",
    );
    shop.open(RARE_SWEEPS).await;
    shop.stripe.set_search_lag(None);
    assert_says(
        &search_stripe_too(&shop, "1234").await["verdict"]["headline"],
        "Search is not available in your region",
    );
}

async fn support_pairs_two_charges_by_hand(db: TestDb) {
    let mut shop = Shop::new(db).await;
    shop.order("ord_1").await;
    // The earlier one is the extra one, since the later pays the order.
    let stray = shop.stripe.plant(Payment::new(4200, "usd").email("work@example.com").ago(DAY)).charge;
    let keeper = shop.stripe.plant(paid_by_ana("ord_1")).charge;
    let euros = shop.stripe.plant(Payment::new(4200, "eur")).charge;
    shop.open(RARE_SWEEPS).await;
    assert_eq!(search(&shop, "ana@example.com").await["verdict"]["kind"], "charged_once");
    assert_says(
        &shop.expect("pair", "pair", &format!("{keeper}+{euros}"), "refused").await,
        "different currencies",
    );
    shop.expect("pair", "pair", &format!("{keeper}+{stray}"), "done").await;
    shop.expect("pair", "pair", &format!("{stray}+{keeper}"), "refused").await;
    assert_eq!(
        (shop.list("pair", Some("paired")).await.len(), shop.findings().await),
        (1, vec!["charged_twice".to_owned()])
    );

    let answer = search(&shop, "ana@example.com").await;
    assert_eq!(answer["cases"][0]["pair"]["extra"]["id"], stray);
    shop.expect("compensate", "payment", &keeper, "refused").await;
    assert_eq!(shop.outcome(&take_remedy(&shop, &answer).await).await["state"], "done");
    assert_eq!(shop.stripe.refunds().into_iter().map(|refund| refund.charge).collect::<Vec<_>>(), [stray]);
}
