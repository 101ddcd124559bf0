use std::time::Duration;

use serde_json::{Value, json};
use unstuck_core::team::Keeper;
use unstuck_core::worker::{Loop, Worker};
use unstuck_demo::stripe::{Payment, RefundStatus, Stage, Stripe};
use unstuck_testkit::{Engine, TestDb, eventually, on_both};

use super::{Server, User, command, text, until_role};

on_both!(a_large_refund_waits_for_a_second_person_and_happens_once);

const ORDERS: &str = "INSERT INTO unstuck_orders (id, amount, currency) VALUES";

async fn decide(user: &User, verb: &str, held: &Value) -> Value {
    user.ask(command(verb, "approval", text(&held["id"]))).await
}

async fn a_large_refund_waits_for_a_second_person_and_happens_once(db: TestDb) {
    let stripe = Stripe::start().await.unwrap();
    let [large, changing, forgotten, orphaned] =
        [20_001, 30_000, 40_000, 50_000].map(|amount| stripe.plant(Payment::new(amount, "usd")).charge);
    let server = Server::with_stripe(&db, &stripe, "").await;
    let (sam, sam_again, bea, ada, oz) = tokio::join!(
        server.user("sam", "support"),
        server.user(" Sam ", "admin"),
        server.user("bea", "support"),
        server.user("ada", "admin"),
        server.user("oz", "on-call"),
    );
    until_role(&db, &large, "unmatched").await;

    let request = command("compensate", "payment", &large);
    let held = sam.ask(request.clone()).await;
    assert_eq!(
        held["detail"],
        "It waits for a second person, who has 60 minutes to approve it. It can refund $200.01, and one person may refund $200.00."
    );
    assert_eq!(sam.ask(request).await["id"], held["id"]);
    assert_eq!(
        bea.ask(command("compensate", "payment", &large)).await["state"],
        "refused",
        "it is asked for already"
    );
    let id = text(&held["id"]);
    assert_eq!(db.alert("approval:").await["title"], "sam needs a second person");
    for (user, allowed) in [(&bea, true), (&sam, false), (&sam_again, false), (&oz, false)] {
        assert_eq!(user.show("approval", id).await["actions"][0]["allowed"], allowed);
    }
    for own in [&sam, &sam_again] {
        assert_eq!(decide(own, "approve", &held).await["state"], "refused");
    }
    assert_eq!(
        oz.try_ask(&command("approve", "approval", id)).await.0,
        403,
        "on-call may not refund a payment"
    );
    assert!(stripe.requests("POST").is_empty() && db.show("payment", &large).await["state"] == "captured");

    let (one, other) = tokio::join!(decide(&bea, "approve", &held), decide(&ada, "approve", &held));
    let (winner, loser) = if one["state"] == "done" { (one, other) } else { (other, one) };
    assert_eq!(
        (text(&winner["detail"]), text(&loser["state"])),
        (&*format!("Approved sam's compensate on payment {large}."), "refused")
    );
    let done = sam.until(&held, "done").await;
    assert_eq!((text(&done["actor"]), &done["approved_by"]), ("sam", &winner["actor"]));

    let held = sam.ask(command("compensate", "payment", &changing)).await;
    stripe.refund_in_dashboard(&changing, Some(100));
    eventually("the change", async || {
        db.show("payment", &changing).await["facts"]["refunded"].as_object().map(drop)
    })
    .await;
    assert!(
        text(&decide(&bea, "approve", &held).await["detail"])
            .starts_with("The payment has changed since sam asked")
    );
    sam.until(&held, "refused").await;

    let held = sam.ask(command("compensate", "payment", &changing)).await;
    decide(&bea, "decline", &held).await;
    assert_eq!(sam.until(&held, "refused").await["detail"], "bea declined it: Ticket 7");
    assert_eq!(decide(&ada, "approve", &held).await["state"], "refused");

    let held = bea.ask(command("compensate", "payment", &orphaned)).await;
    server.unstuck.json(&["token", "revoke", "bea"]).await;
    assert_eq!(decide(&ada, "approve", &held).await["detail"], "bea no longer has a token that allows this.");

    let held = ada.ask(command("compensate", "payment", &forgotten)).await;
    db.store.advance_clock(Duration::from_secs(3601));
    assert_eq!(db.command("approve", "approval", text(&held["id"])).await["state"], "refused");
    Keeper(Worker::new("test", db.store.clone(), Default::default()).unwrap()).pass().await.unwrap();
    assert_eq!(ada.until(&held, "refused").await["detail"], "Nobody approved it in time.");
    let ours: Vec<_> = stripe
        .refunds()
        .into_iter()
        .map(|refund| refund.charge)
        .filter(|charge| *charge != changing)
        .collect();
    assert_eq!((ours, stripe.requests("POST").len()), (vec![large], 1));
}

#[tokio::test(flavor = "multi_thread")]
async fn an_order_gives_back_no_more_than_was_confirmed() {
    let (db, stripe) = (TestDb::new(Engine::Sqlite).await, Stripe::start().await.unwrap());
    db.execute(&format!("{ORDERS} ('ord_1', 15000, 'usd')")).await;
    stripe.plant(Payment::new(15_000, "usd").order("ord_1"));
    let server = Server::with_stripe(&db, &stripe, "").await;
    let (sam, bea) = tokio::join!(server.user("sam", "support"), server.user("bea", "support"));
    db.until("order", "ord_1", "paid").await;

    let feed = stripe.hold_next("GET /v1/events", Stage::BeforeExecuting);
    feed.reached().await;
    stripe.plant(Payment::new(15_000, "usd").order("ord_1"));
    let first = sam.ask(command("compensate", "order", "ord_1")).await;
    assert_eq!(first["state"], "accepted", "the second charge is not known yet");
    feed.release();
    let stopped = sam.until(&first, "failed").await;
    assert!(
        text(&stopped["detail"])
            .ends_with("more for it than was confirmed. Refunding $300.00 needs a person."),
        "{stopped}"
    );
    assert!(stripe.refunds().is_empty());

    let held = sam.ask(command("compensate", "order", "ord_1")).await;
    assert_eq!(decide(&bea, "approve", &held).await["state"], "done");
    sam.until(&held, "done").await;
    assert_eq!(stripe.refunds().len(), 2);
}

#[tokio::test(flavor = "multi_thread")]
async fn every_way_to_move_money_counts() {
    let (db, stripe) = (TestDb::new(Engine::Sqlite).await, Stripe::start().await.unwrap());
    db.execute(&format!(
        "{ORDERS} ('split', 12000, 'usd'), ('unpaid', 10001, 'usd'), ('twice', 11000, 'usd')"
    ))
    .await;
    let plant = |amount, currency| stripe.plant(Payment::new(amount, currency)).charge;
    let [at_limit, yen, dollars, more_dollars, euros, returned] =
        [(10_000, "usd"), (1, "jpy"), (6000, "usd"), (6001, "usd"), (6002, "eur"), (13_000, "usd")]
            .map(|(a, c)| plant(a, c));
    let for_order = |amount, order| stripe.plant(Payment::new(amount, "usd").order(order)).charge;
    let (_, _, _, extra) =
        (for_order(5000, "split"), for_order(7000, "split"), for_order(11_000, "twice"), {
            stripe.advance_clock(Duration::from_secs(2));
            for_order(11_000, "twice")
        });
    stripe.move_refund(&stripe.refund_in_dashboard(&returned, None).id, RefundStatus::Failed);
    let rules = "[approvals]\nrefunds_above = { USD = 10000, eur = 10000 }\nbulk_above = 3";
    let server = Server::with_stripe(&db, &stripe, rules).await;
    let (sam, bea, oz) = tokio::join!(
        server.user("sam", "support"),
        server.user("bea", "support"),
        server.user("oz", "on-call")
    );
    until_role(&db, &extra, "extra").await;
    db.until("order", "split", "paid").await;
    let findings = db.list("finding", Some("open")).await;
    let finding =
        |kind: &str| text(&findings.iter().find(|each| each["facts"]["finding"] == kind).unwrap()["id"]);

    let bulk = async |user: &User, verb: &str, kind: &str, selection: Value| {
        let preview =
            user.ask(json!({ "type": "preview", "verb": verb, "kind": kind, "selection": selection })).await;
        text(&preview["id"]).to_owned()
    };
    let refunds = async |charges: [&String; 2]| {
        bulk(&sam, "compensate", "payment", json!({ "items": charges.map(|id| json!({ "id": id })) })).await
    };
    let (two_small, two_currencies) =
        (refunds([&dollars, &more_dollars]).await, refunds([&dollars, &euros]).await);
    let mut held = Value::Null;
    for (verb, kind, id, rule) in [
        ("compensate", "payment", &*yen, "It can refund ¥1, and no limit is set for JPY."),
        ("retry", "payment", &returned, "It can refund $130.00,"),
        ("retry", "finding", finding("refund_failed"), "It can refund $130.00,"),
        ("compensate", "finding", finding("charged_twice"), "It can refund $110.00,"),
        ("compensate", "order", "split", "It can refund $120.00,"),
        ("compensate", "order", "twice", "It can refund $220.00,"),
        ("compensate", "order", "unpaid", "It can refund $100.01,"),
        ("confirm", "bulk", &two_currencies, "It can refund €60.02 and $60.00,"),
        ("confirm", "bulk", &two_small, "It can refund $120.01,"),
    ] {
        held = sam.ask(command(verb, kind, id)).await;
        assert!(
            held["state"] == "awaiting_approval" && text(&held["detail"]).contains(rule),
            "{verb} {kind}: {held}"
        );
    }
    assert_eq!(oz.try_ask(&command("confirm", "bulk", &two_small)).await.0, 403, "it is a bulk of payments");
    assert_eq!(oz.try_ask(&command("approve", "approval", text(&held["id"]))).await.0, 403);
    assert!(stripe.requests("POST").is_empty());

    sam.until(&sam.ask(command("compensate", "payment", &at_limit)).await, "done").await;
    decide(&bea, "approve", &held).await;
    for charge in [&dollars, &more_dollars] {
        db.until("payment", charge, "refunded").await;
    }
    assert_eq!(stripe.requests("POST").len(), 3);

    // The approval is for the items of the preview, whatever matches by the time it is given.
    db.publish_many("lost", "'k'", 4).await;
    let unrouted = async |count| {
        let lost = async || {
            db.number("SELECT count(*) FROM unstuck_unrouted WHERE topic = 'lost' AND state = 'unrouted'")
                .await
        };
        eventually("the router", async || (lost().await == count).then_some(())).await;
    };
    unrouted(4).await;
    let four =
        bulk(&oz, "fail", "message", json!({ "query": { "state": "unrouted", "search": "lost" } })).await;
    let held = oz.ask(command("confirm", "bulk", &four)).await;
    assert!(text(&held["detail"]).ends_with("It covers 4 items, and one person may send 3."), "{held}");
    db.publish_many("lost", "'k'", 1).await;
    unrouted(5).await;
    decide(&server.user("pat", "on-call").await, "approve", &held).await;
    assert_eq!(oz.until(&held, "done").await["detail"], "Fail 4 messages: applied to 4.");
    unrouted(1).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn forgetting_a_destination_can_be_approved_while_its_backlog_grows() {
    let db = TestDb::new(Engine::Sqlite).await;
    let former = "[[destination]]\nname = 'old'\ntopics = ['*']\nurl = 'http://127.0.0.1:9'";
    drop(db.agent(former).await);
    db.execute("UPDATE unstuck_agents SET lease_until = 0").await;
    let server = Server::start(&db, "[approvals]\nbulk_above = 3").await;
    let (ada, bo) = tokio::join!(server.user("ada", "admin"), server.user("bo", "admin"));
    let backlog = async |count| {
        let waiting = async || db.number("SELECT count(*) FROM unstuck_deliveries").await;
        eventually("the router", async || (waiting().await == count).then_some(())).await;
    };
    db.publish_many("any", "'k'", 4).await;
    backlog(4).await;
    let held = ada.ask(command("forget", "destination", "old")).await;
    assert_eq!(held["state"], "awaiting_approval", "{held}");
    db.publish_many("any", "'k'", 1).await;
    backlog(5).await;
    decide(&bo, "approve", &held).await;
    assert_eq!(ada.until(&held, "done").await["detail"], "Forgotten, and 5 messages given up on.");
}
