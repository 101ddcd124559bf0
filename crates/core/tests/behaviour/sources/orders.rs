use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde_json::{Value, json};
use unstuck_demo::stripe::Payment;
use unstuck_testkit::{Answer, Receiver, TestDb, eventually, on_both};

use super::{appears, counts, refreshed, script, source};
use crate::payments::shop::{DAY, MINUTE, QUICK_SWEEPS, Shop, action, assert_says, text};

on_both!(
    a_shop_with_three_years_of_orders_shows_exactly_the_planted_problems,
    two_shops_may_share_their_numbers_and_each_has_its_say_before_money_moves,
);

pub(super) fn table(name: &str) -> String {
    format!(
        "CREATE TABLE {name} (id BIGINT PRIMARY KEY, placed BIGINT, status TEXT, cents BIGINT, email TEXT, session TEXT, method TEXT)"
    )
}

pub(super) fn mapping(db: &TestDb, name: &str, write_back: &str) -> String {
    let columns = r#"id = "id", created_at = "placed", status = "status", amount = "cents", email = "email", payment_id = "session""#;
    let rest = format!(
        "kind = \"orders\"\ntable = \"{name}\"\nfilter = \"method = 'card'\"\namount_unit = \"minor\"\ncurrency = \"usd\"
         full_pass_every = \"1s\"\ncolumns = {{ {columns} }}
         states = {{ open = [\"pending\"], paid = [\"paid\", \"shipped\"], failed = [\"cancelled\"] }}\n[source.write_back]\n{write_back}"
    );
    source(db, name, &rest)
}

fn email(id: u32) -> String {
    format!("buyer{id}@example.com")
}

pub(super) fn checkout(id: u32, ago: Duration) -> Payment {
    Payment::new(4200, "usd")
        .via_checkout()
        .client_reference(&id.to_string())
        .email(&email(id))
        .card(&format!("{id:04}"))
        .ago(ago)
}

pub(super) fn row(id: u32, ago: Duration, status: &str, session: Option<&String>, method: &str) -> String {
    let session = session.map_or("NULL".into(), |id| format!("'{id}'"));
    let placed = (SystemTime::now() - ago).duration_since(UNIX_EPOCH).unwrap().as_millis();
    format!("({id}, {placed}, '{status}', 4200, '{}', {session}, '{method}')", email(id))
}

/// Waits until every payment has been traced, and every check and review that is due has been made.
pub(super) async fn at_rest(shop: &Shop, sources: i64) {
    let untraced = format!("SELECT {sources} * count(*) - (SELECT count(*) FROM unstuck_payment_traces t
        JOIN unstuck_payments p ON p.id = t.payment_id WHERE matched = 0) FROM unstuck_payments WHERE matched = 0");
    shop.settled().await;
    eventually("the traces", async || (shop.number(&untraced).await == 0).then_some(())).await;
    shop.settled().await;
}

async fn a_shop_with_three_years_of_orders_shows_exactly_the_planted_problems(db: TestDb) {
    let (mut shop, mut rows) = (Shop::new(db).await, Vec::new());
    // Four orders a day. Three in ten are abandoned carts, and one in ten is paid by transfer.
    for id in 1..=4380_u32 {
        let ago = DAY / 4 * (4380 - id) + 180 * MINUTE;
        let known_to_stripe = ago < 32 * DAY;
        rows.push(match id % 10 {
            0..3 => row(
                id,
                ago,
                "pending",
                known_to_stripe.then(|| shop.stripe.plant_unpaid(checkout(id, ago))).as_ref(),
                "card",
            ),
            3 => row(id, ago, "paid", None, "transfer"),
            _ => {
                let session =
                    known_to_stripe.then(|| shop.stripe.plant(checkout(id, ago - MINUTE)).session).flatten();
                row(id, ago, "shipped", session.as_ref(), "card")
            }
        });
    }
    let hour = 60 * MINUTE;
    let pay = |id, ago| shop.stripe.plant(checkout(id, ago));
    let (lost, _, _) = (pay(5001, hour), pay(5002, hour), pay(5002, hour - MINUTE));
    pay(5004, hour);
    pay(5005, hour);
    rows.extend(
        [(5001, "pending"), (5002, "paid"), (5003, "paid"), (5004, "cancelled")]
            .map(|(id, status)| row(id, 2 * hour, status, None, "card")),
    );
    // None of these is a problem: a webhook that is still on its way, and late payments for orders
    // outside the window or the filter, of which some look alike.
    pay(5006, MINUTE);
    rows.push(row(5006, 2 * hour, "pending", None, "card"));
    for id in 100..160 {
        pay(id, hour);
    }
    for id in [200, 201, 4373] {
        shop.stripe.plant(checkout(id, hour).email("accounts@example.com").card("4242"));
    }
    let by_its_session = shop.stripe.plant(Payment::new(900, "usd").via_checkout().ago(hour));
    rows.push(row(5007, 90 * DAY, "paid", by_its_session.session.as_ref(), "card"));
    script(&shop, &format!("{};\nINSERT INTO shop VALUES {}", table("shop"), rows.join(", "))).await;

    let endpoint = Receiver::start().await;
    let section = mapping(&shop, "shop", &format!("reconcile.url = \"{}/orders/{{id}}/paid\"", endpoint.url));
    shop.open(&format!("{QUICK_SWEEPS}\n{section}")).await;
    shop.until("source", "shop", "current").await;
    at_rest(&shop, 1).await;

    assert_eq!(shop.findings().await, ["charged_twice", "no_order", "order_failed", "unpaid"]);
    assert_eq!(shop.list("finding", None).await.len(), 4, "nothing was raised and taken back");
    assert_eq!(counts(&shop, "order").await, ["stuck 1", "open 1", "paid 74", "abandoned 36", "failed 1"]);
    assert_eq!(
        shop.number("SELECT count(*) FROM unstuck_orders WHERE progress LIKE '%\"bad\"%'").await,
        1,
        "no cart was ever stuck"
    );
    let reads_of_their_own: Vec<_> = (shop.stripe.requests("GET").into_iter().map(|request| request.route))
        .filter(|route| route.contains("/cs_") || route.contains("search"))
        .collect();
    assert!(
        reads_of_their_own.len() <= 2,
        "only the order that lacks its payment is searched for: {reads_of_their_own:?}"
    );

    let stuck = shop.show("order", "shop:5001").await;
    assert_eq!(
        (&stuck["state"], &stuck["why"]),
        (&json!("stuck"), &json!("Stripe has its payment, and shop still has it as pending."))
    );
    assert_eq!(action(&stuck, "reconcile")["recommended"], true);
    assert_says(&action(&stuck, "compensate")["explanation"], "Unstuck only reads shop");
    assert_eq!(endpoint.count(), 0);

    let press = |key| json!({ "type": "command", "key": key, "verb": "reconcile", "kind": "order", "id": "shop:5001", "if_version": stuck["version"], "reason": "lost webhook" });
    let command = shop.ask(press("first")).await.unwrap();
    assert_eq!(shop.ask(press("second")).await.unwrap()["state"], "refused");
    assert_eq!(shop.outcome(&command).await["state"], "done");
    assert_eq!(shop.ask(press("first")).await.unwrap()["replayed"], true);
    shop.execute("UPDATE shop SET status = 'paid' WHERE id = 5001").await;
    shop.until("order", "shop:5001", "paid").await;
    shop.expect("reconcile", "order", "shop:5001", "done").await;
    let [call] = &endpoint.received()[..] else { panic!("{} calls", endpoint.count()) };
    let body: Value = serde_json::from_slice(&call.body).unwrap();
    assert_eq!((&*call.path, text(&body["payment_intent"])), ("/orders/5001/paid", &*lost.intent));
    assert_eq!(
        shop.number("SELECT count(*) FROM unstuck_outbox").await,
        0,
        "a shop announces its own orders"
    );
    assert!(shop.stripe.requests("POST").is_empty());

    let found =
        shop.ask(json!({ "type": "list", "kind": "order", "query": { "search": "5002" } })).await.unwrap();
    assert_eq!(found["items"][0]["id"], "shop:5002");
    shop.execute("DELETE FROM shop WHERE id = 5003").await;
    eventually("the deleted order's finding to end", async || {
        (shop.findings().await.len() == 3).then_some(())
    })
    .await;
}

async fn two_shops_may_share_their_numbers_and_each_has_its_say_before_money_moves(db: TestDb) {
    let (mut shop, hour) = (Shop::new(db).await, 60 * MINUTE);
    let rows = [
        row(1, hour, "paid", None, "card"),
        row(2, hour, "pending", None, "card"),
        row(3, hour, "pending", None, "card"),
    ]
    .join(", ");
    script(
        &shop,
        &format!(
            "{};\n{};\nINSERT INTO east VALUES {rows};\nINSERT INTO west SELECT * FROM east WHERE id = 1;
        UPDATE west SET cents = 900",
            table("east"),
            table("west")
        ),
    )
    .await;
    shop.order_of("1", 100, "usd").await;
    let [east, west, local] =
        [4200, 900, 100].map(|amount| shop.stripe.plant(Payment::new(amount, "usd").order("1").ago(hour)));
    // It is for an old order 2 of the west, and must not be taken for the east's.
    shop.execute(&format!("INSERT INTO west VALUES {}", row(2, 90 * DAY, "paid", None, "card"))).await;
    let stranger =
        shop.stripe.plant(Payment::new(4200, "usd").order("2").email("west@example.com").ago(hour));
    let open_checkout = shop.stripe.plant_unpaid(checkout(2, MINUTE).email("user2@example.com"));
    let endpoint = Receiver::start().await;
    endpoint.answer(|_| Answer::status(409).body("already shipped"));
    let write_back = format!(
        "compensate.url = \"{}\"\nfail.sql = \"UPDATE east SET status = 'cancelled' WHERE id = :id AND status = :status\"
         reconcile.sql = \"UPDATE east SET status = 'paid', session = :charge WHERE id = :id AND status = :status\"",
        endpoint.url
    );
    shop.open(&format!(
        "{QUICK_SWEEPS}\n{}{}",
        mapping(&shop, "east", &write_back),
        mapping(&shop, "west", "")
    ))
    .await;
    refreshed(&shop, "east").await;
    refreshed(&shop, "west").await;
    at_rest(&shop, 2).await;
    for (planted, order) in [(&east, "east:1"), (&west, "west:1"), (&local, "1")] {
        assert_eq!(shop.show("payment", &planted.charge).await["facts"]["order_id"], order);
    }
    assert!(shop.findings().await.is_empty());
    assert_eq!(shop.show("payment", &stranger.charge).await["facts"]["order_id"], Value::Null);

    assert_says(&shop.expect("compensate", "order", "east:1", "failed").await, "already shipped");
    assert!(shop.stripe.refunds().is_empty());
    endpoint.answer(|_| Answer::status(200));
    shop.expect("compensate", "order", "east:1", "done").await;
    assert_eq!((shop.stripe.refunds().len(), shop.stripe.refunds_of(&east.charge).len()), (1, 1));
    shop.execute("UPDATE east SET status = 'cancelled' WHERE id = 1").await;

    appears(&shop, "order", "east:2", "abandoned").await;
    shop.expect("fail", "order", "east:2", "done").await;
    assert_eq!(shop.show("order", "east:2").await["state"], "failed");
    assert_eq!(shop.stripe.session(&open_checkout).status, "open");

    // A late payment revives a cart. It cannot be closed then, and Reconcile marks it as paid.
    let late = shop.stripe.plant(checkout(3, Duration::ZERO));
    appears(&shop, "order", "east:3", "open").await;
    shop.expect("fail", "order", "east:3", "refused").await;
    shop.expect("reconcile", "order", "east:3", "done").await;
    let paid = shop.show("order", "east:3").await;
    assert_eq!((&paid["state"], text(&paid["facts"]["payment_id"])), (&json!("paid"), &*late.charge));
    at_rest(&shop, 2).await;
    assert!(shop.findings().await.is_empty());
    assert_eq!(shop.show("order", "east:1").await["state"], "compensated");

    // While a shop cannot be read, its word that an order has failed moves no money.
    shop.execute("UPDATE west SET status = 'cancelled' WHERE id = 1").await;
    shop.finding("order_failed").await;
    shop.execute("ALTER TABLE west RENAME TO away").await;
    shop.until("source", "west", "stale").await;
    for (kind, id) in [("order", "west:1"), ("payment", &*west.charge)] {
        assert_says(&shop.expect("compensate", kind, id, "refused").await, "may have been revived");
    }
}
