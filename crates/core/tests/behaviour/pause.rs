//! Pausing everything.

use std::time::Duration;

use serde_json::json;
use unstuck_core::worker::presence;
use unstuck_core::{outbox, schedule};
use unstuck_testkit::{Answer, Receiver, TestDb, eventually, on_both};

use crate::payments::shop::{QUICK_SWEEPS, Shop, assert_says, paid_by_ana, text};

on_both!(a_pause_starts_no_effect_and_burns_no_window, a_pause_is_done_only_once_every_live_agent_obeys);

const HOURS: Duration = Duration::from_secs(3 * 3600);

async fn heartbeats(db: &TestDb, count: usize) {
    for _ in 0..count {
        let seen = db.number("SELECT @now").await;
        let later = format!("SELECT count(*) FROM unstuck_agents WHERE seen_at > {seen}");
        eventually("a heartbeat", async || (db.number(&later).await > 0).then_some(())).await;
    }
}

async fn a_pause_starts_no_effect_and_burns_no_window(db: TestDb) {
    let (mut shop, service) = (Shop::new(db).await, Receiver::start().await);
    let (url, retry) = (&service.url, "retry = { period = '200ms', window = '1h' }");
    service.answer(|request| Answer::status(if request.path == "/events" { 422 } else { 503 }));
    let (_, extra) = shop.double_charge().await;
    shop.order("unpaid").await;
    let intent = shop.stripe.plant(paid_by_ana("unpaid").declined()).intent;
    shop.open(&format!(
        "{QUICK_SWEEPS}
         [[destination]]\nname = 'a'\ntopics = ['*']\nurl = '{url}/events'\n{retry}
         [[activity]]\nname = 'job'\nschedule = '0 6 29 2 *'\nurl = '{url}/job'\n{retry}
         [[activity]]\nname = 'theirs'\nschedule = '0 * * * *'\nwatched = true
         [[flow]]\nname = 'saga'\n{retry}\n[[flow.step]]\nname = 'ship'\nurl = '{url}/ship'"
    ))
    .await;
    shop.publish_many("test", "'k'", 1).await;
    shop.execute(
        "INSERT INTO unstuck_orders (id, amount, currency, flow) VALUES ('parcel', 1, 'usd', 'saga')",
    )
    .await;
    shop.command("run", "activity", "job").await;
    let calls = || {
        ["/events", "/job", "/ship"]
            .map(|path| service.received().iter().filter(|call| call.path == path).count())
    };
    let tried_again = async |before: [usize; 3]| {
        let each_twice = || calls().iter().zip(before).all(|(now, before)| *now >= before + 2);
        eventually("two more attempts of each", async || each_twice().then_some(())).await;
    };
    tried_again([0; 3]).await;
    shop.finding("charged_twice").await;

    shop.expect("pause", "system", "everything", "done").await;
    assert_says(&shop.alert("paused").await["facts"]["detail"], "tester paused it at");
    heartbeats(&shop, 1).await;
    let before = calls();
    let refund = shop.command("compensate", "payment", &extra.charge).await;
    assert_says(&refund["detail"], "Everything is paused");
    let closing = shop.command("fail", "order", "unpaid").await;
    shop.store.advance_clock(HOURS);
    shop.expect("reconcile", "payment", &extra.charge, "done").await;
    shop.alert("run-missed:theirs").await;
    heartbeats(&shop, 2).await;
    assert_eq!(calls(), before);
    assert_eq!(shop.stripe.requests("POST").len(), 0);
    let late = async || {
        let (db, settings) = (&mut shop.store.read().await.unwrap(), Default::default());
        let problems = [
            outbox::problems(db, &settings).await.unwrap(),
            schedule::problems(db, &settings).await.unwrap(),
        ];
        problems.concat().into_iter().map(|problem| problem.key).collect::<Vec<_>>()
    };
    assert_eq!(late().await, ["run-missed:theirs"]);

    shop.expect("resume", "system", "everything", "done").await;
    tried_again(before).await;
    assert_eq!(late().await, ["run-missed:theirs"]);
    assert_eq!(shop.show("order", "parcel").await["state"], "open");
    service.answer(|_| Answer::status(204));
    shop.until("order", "parcel", "completed").await;
    for command in [refund, closing] {
        assert_eq!(shop.outcome(&command).await["state"], "done");
    }
    assert_eq!(shop.stripe.refunds().len(), 1);
    assert_eq!(shop.stripe.requests(&format!("POST /v1/payment_intents/{intent}/cancel")).len(), 1);
}

async fn a_pause_is_done_only_once_every_live_agent_obeys(db: TestDb) {
    let (first, second) = (db.worker("").await, db.worker("").await);
    let keep_alive = "UPDATE unstuck_agents SET lease_until = @now + 600000";
    db.execute(keep_alive).await;
    let pause = db.command("pause", "system", "everything").await;
    let state = async || {
        text(&db.ask(json!({ "type": "find_command", "key": pause["key"] })).await.unwrap()["state"])
            .to_owned()
    };
    presence::renew(&first).await.unwrap();
    assert_eq!((state().await.as_str(), first.may_act()), ("accepted", false));
    presence::renew(&second).await.unwrap();
    assert_eq!((state().await.as_str(), second.may_act()), ("done", false));
    assert!(!db.worker("").await.may_act());
    assert_eq!(db.command("pause", "system", "everything").await["state"], "refused");

    db.command("resume", "system", "everything").await;
    presence::renew(&first).await.unwrap();
    assert!(first.may_act());
}
