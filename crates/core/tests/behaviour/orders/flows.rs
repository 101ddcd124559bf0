//! Sagas: called steps, awaited steps and their undos.

use std::collections::HashSet;
use std::time::Duration;

use serde_json::Value;
use unstuck_core::config::Config;
use unstuck_core::worker::claim;
use unstuck_core::worker::lanes::{LANES, resource};
use unstuck_testkit::{Answer, Receiver, TestDb, eventually, on_both};

use crate::payments::shop::{DAY, QUICK_SWEEPS, Shop, action, assert_says, paid_by_ana};

on_both!(
    steps_run_in_order_each_committed_before_the_next,
    a_refused_step_undoes_the_finished_ones_in_reverse,
    an_unknown_outcome_is_repeated_under_one_key_and_never_undone,
    an_undo_that_keeps_failing_waits_for_a_person_and_alerts,
    a_step_on_the_wire_is_undone_only_after_its_answer,
    a_closed_order_remembers_the_step_whose_outcome_was_unknown,
    money_goes_back_by_itself_only_where_the_flow_says_so,
    an_awaited_step_is_finished_by_a_command,
    a_new_agent_repeats_a_dead_ones_call_under_its_key,
    an_answer_under_a_lost_claim_is_not_recorded,
    two_agents_share_the_orders_and_call_each_step_once,
    an_order_waits_for_a_flow_or_step_that_the_config_lacks,
);

/// `reserve`, `charge` and `ship`, of which `charge` is given. Undos go to `/undo-STEP`.
fn flow(service: &Receiver, middle: Option<&str>) -> String {
    let called = |step| format!("url = \"{url}/{step}\"\nundo = \"{url}/undo-{step}\"", url = service.url);
    format!(
        "[[flow]]\nname = \"default\"\ntimeout = \"60s\"\nretry = {{ base = \"10ms\", max = \"50ms\", window = \"2h\" }}\n\
         [[flow.step]]\nname = \"reserve\"\n{}\n[[flow.step]]\nname = \"charge\"\n{}\n[[flow.step]]\nname = \"ship\"\n{}\n",
        called("reserve"),
        middle.map_or(called("charge"), str::to_owned),
        called("ship")
    )
}

fn paths(service: &Receiver) -> Vec<String> {
    let mut paths: Vec<_> = service.received().iter().map(|request| request.path[1..].to_owned()).collect();
    paths.dedup();
    paths
}

fn keys(service: &Receiver, path: &str) -> Vec<String> {
    let to_path = service.received().into_iter().filter(|request| request.path == path);
    to_path.map(|request| request.header("idempotency-key").to_owned()).collect()
}

fn answer_with(service: &Receiver, statuses: &'static [(&'static str, u16)]) {
    service.answer(|request| {
        Answer::status(statuses.iter().find(|(path, _)| *path == request.path).map_or(204, |found| found.1))
    });
}

async fn called(service: &Receiver, path: &str, times: usize) {
    eventually(path, async || (keys(service, path).len() >= times).then_some(())).await;
}

async fn steps_run_in_order_each_committed_before_the_next(db: TestDb) {
    let (shop, service) = (Shop::new(db).await, Receiver::start().await);
    let (store, runtime) = (shop.store.clone(), tokio::runtime::Handle::current());
    let (tell, stored_at_each_call) = std::sync::mpsc::channel();
    service.answer(move |_| {
        let done = unstuck_core::store::sql("SELECT progress FROM unstuck_orders");
        let progress = tokio::task::block_in_place(|| {
            runtime.block_on(async { done.value::<String>(&mut store.read().await?).await })
        });
        tell.send(serde_json::from_str::<Value>(&progress.unwrap()).unwrap()["done"].to_string()).unwrap();
        Answer::status(204)
    });
    // Any variable that is set will do for the token.
    let _agent =
        shop.agent(&flow(&service, None).replace("timeout", "token_env = \"CARGO_PKG_NAME\"\ntimeout")).await;
    shop.order("ord_1").await;
    shop.until("order", "ord_1", "completed").await;
    assert_eq!(
        service.received()[0].header("authorization"),
        format!("Bearer {}", std::env::var("CARGO_PKG_NAME").unwrap())
    );
    assert_eq!(paths(&service), ["reserve", "charge", "ship"]);
    assert_eq!(
        stored_at_each_call.try_iter().collect::<Vec<_>>(),
        ["null", r#"["reserve"]"#, r#"["reserve","charge"]"#]
    );
    assert_eq!(
        service.received()[1].text(),
        r#"{"order_id":"ord_1","flow":"default","customer_email":"ana@example.com","amount":4200,"currency":"usd","step":"charge"}"#
    );
    assert_eq!(shop.events("ord_1").await, ["order.completed"]);
}

async fn a_refused_step_undoes_the_finished_ones_in_reverse(db: TestDb) {
    let (shop, service) = (Shop::new(db).await, Receiver::start().await);
    answer_with(&service, &[("/ship", 422)]);
    let _agent = shop.agent(&flow(&service, None)).await;
    shop.order("ord_1").await;
    assert_says(&shop.until("order", "ord_1", "compensated").await["why"], "ship was refused: HTTP 422");
    assert_eq!(paths(&service), ["reserve", "charge", "ship", "undo-charge", "undo-reserve"]);
    let all_keys: HashSet<_> =
        service.received().iter().map(|request| request.header("idempotency-key").to_owned()).collect();
    assert_eq!(all_keys.len(), 5);
    assert_eq!(shop.events("ord_1").await, ["order.failed", "order.compensated"]);

    answer_with(&service, &[("/reserve", 400)]);
    shop.order("ord_2").await;
    shop.until("order", "ord_2", "failed").await;
    assert_eq!((service.count(), shop.events("ord_2").await), (6, vec!["order.failed".to_owned()]));
}

async fn an_unknown_outcome_is_repeated_under_one_key_and_never_undone(db: TestDb) {
    let (shop, service) = (Shop::new(db).await, Receiver::start().await);
    let mut statuses = [500, 409, 503, 404, 401].into_iter().chain(std::iter::repeat(504));
    service.answer(move |request| {
        Answer::status(if request.path == "/charge" { statuses.next().unwrap() } else { 204 })
    });
    let _agent = shop.agent(&flow(&service, None)).await;
    shop.order("ord_1").await;
    called(&service, "/charge", 7).await;
    shop.store.advance_clock(DAY);
    let stuck = shop.until("order", "ord_1", "stuck").await;
    assert_says(
        &stuck["why"],
        "charge has an unknown outcome: HTTP 504 Gateway Timeout. It waits for a person.",
    );
    assert_eq!(action(&stuck, "retry")["recommended"], true);

    answer_with(&service, &[]);
    assert_eq!(shop.expect("retry", "order", "ord_1", "done").await, "Finished charge.");
    shop.until("order", "ord_1", "completed").await;
    assert_eq!(paths(&service), ["reserve", "charge", "ship"]);
    assert_eq!(keys(&service, "/charge").into_iter().collect::<HashSet<_>>().len(), 1);
}

async fn an_undo_that_keeps_failing_waits_for_a_person_and_alerts(db: TestDb) {
    let (shop, service) = (Shop::new(db).await, Receiver::start().await);
    answer_with(&service, &[("/ship", 422), ("/undo-charge", 500)]);
    let _agent = shop.agent(&flow(&service, None)).await;
    shop.order("ord_1").await;
    called(&service, "/undo-charge", 3).await;
    shop.store.advance_clock(DAY);
    assert_says(&shop.alert("orders:undo_stuck").await["why"], "The undo of charge has an unknown outcome");
    assert!(keys(&service, "/undo-reserve").is_empty());

    answer_with(&service, &[("/undo-reserve", 400)]);
    assert_says(&shop.expect("retry", "order", "ord_1", "failed").await, "The undo of reserve was refused");
    shop.expect("finish", "order", "ord_1", "done").await;
    assert_eq!(shop.show("order", "ord_1").await["state"], "compensated");
    assert_eq!(keys(&service, "/undo-reserve").len(), 1);
}

async fn a_step_on_the_wire_is_undone_only_after_its_answer(db: TestDb) {
    let (shop, service) = (Shop::new(db).await, Receiver::start().await);
    // The service takes one request at a time, and keeps `charge` until the test lets it go.
    let ((arrive, arrived), (release, released)) =
        (std::sync::mpsc::channel(), std::sync::mpsc::channel::<()>());
    service.answer(move |request| {
        if request.path == "/charge" {
            arrive.send(()).unwrap();
            tokio::task::block_in_place(|| released.recv().unwrap());
        }
        Answer::status(204)
    });
    let _agent = shop.agent(&flow(&service, None)).await;
    shop.order("ord_1").await;
    eventually("the call", async || arrived.try_recv().ok()).await;
    let command = shop.command("compensate", "order", "ord_1").await;
    assert_says(&command["detail"], "Undoes charge, then reserve.");
    release.send(()).unwrap();
    assert_eq!(shop.outcome(&command).await["state"], "done");
    assert_eq!(paths(&service), ["reserve", "charge", "undo-charge", "undo-reserve"]);
}

async fn a_closed_order_remembers_the_step_whose_outcome_was_unknown(db: TestDb) {
    let (shop, service) = (Shop::new(db).await, Receiver::start().await);
    answer_with(&service, &[("/charge", 500), ("/undo-charge", 404)]);
    let _agent = shop.agent(&flow(&service, None)).await;
    shop.order("ord_1").await;
    called(&service, "/charge", 2).await;
    shop.expect("fail", "order", "ord_1", "done").await;
    shop.expect("compensate", "order", "ord_1", "done").await;
    assert_eq!(paths(&service), ["reserve", "charge", "undo-charge", "undo-reserve"]);
}

async fn money_goes_back_by_itself_only_where_the_flow_says_so(db: TestDb) {
    let (mut shop, service) = (Shop::new(db).await, Receiver::start().await);
    answer_with(&service, &[("/ship", 422)]);
    shop.open(&format!("{QUICK_SWEEPS}\n{}", flow(&service, Some("await = \"payment\"")))).await;
    shop.order("ord_1").await;
    shop.stripe.plant(paid_by_ana("ord_1"));
    let waiting = shop.until("order", "ord_1", "undo_stuck").await;
    assert_says(&waiting["why"], "Refunding $42.00 needs a person.");
    assert!(shop.stripe.requests("POST").is_empty());
    assert_eq!(action(&waiting, "compensate")["recommended"], true);
    shop.expect("compensate", "order", "ord_1", "done").await;
    assert_eq!(paths(&service), ["reserve", "ship", "undo-reserve"]);

    shop.open(&format!("{QUICK_SWEEPS}\n{}", flow(&service, Some("await = \"payment\"\nrefund = true"))))
        .await;
    shop.stripe.plant(paid_by_ana("ord_2"));
    shop.order("ord_2").await;
    shop.until("order", "ord_2", "compensated").await;
    assert_eq!(shop.events("ord_2").await, ["order.paid", "order.failed", "order.compensated"]);
    assert_eq!(
        shop.stripe.charges().iter().map(|charge| charge.amount_refunded).collect::<Vec<_>>(),
        [4200; 2]
    );
}

async fn an_awaited_step_is_finished_by_a_command(db: TestDb) {
    let (shop, service) = (Shop::new(db).await, Receiver::start().await);
    let _agent = shop
        .agent(&format!("[orders]\nstuck_after = \"50ms\"\n{}", flow(&service, Some("await = \"command\""))))
        .await;
    shop.order("ord_1").await;
    assert_says(&shop.until("order", "ord_1", "stuck").await["why"], "Nobody has finished the step charge");
    shop.expect("finish", "order", "ord_1", "done").await;
    shop.until("order", "ord_1", "completed").await;
    assert_eq!(paths(&service), ["reserve", "ship"]);
}

async fn a_new_agent_repeats_a_dead_ones_call_under_its_key(db: TestDb) {
    let (shop, service) = (Shop::new(db).await, Receiver::start().await);
    service.answer(|request| {
        Answer::status(204).after(if request.path == "/charge" { DAY } else { Duration::ZERO })
    });
    let agent = shop.agent(&flow(&service, None)).await;
    shop.order("ord_1").await;
    called(&service, "/charge", 1).await;
    drop(agent);
    answer_with(&service, &[]);
    shop.store.advance_clock(Duration::from_secs(10));
    let _agent = shop.agent(&flow(&service, None)).await;
    shop.until("order", "ord_1", "completed").await;
    let [first, again] = &keys(&service, "/charge")[..] else { panic!("two calls") };
    assert_eq!((first, service.count()), (again, 4));
}

async fn an_answer_under_a_lost_claim_is_not_recorded(db: TestDb) {
    let (shop, service) = (Shop::new(db).await, Receiver::start().await);
    let (store, runtime) = (shop.store.clone(), tokio::runtime::Handle::current());
    let mut first = true;
    service.answer(move |_| {
        if !std::mem::take(&mut first) {
            return Answer::status(204);
        }
        let revoke = async {
            let mut tx = store.write().await?;
            claim::revoke(&mut tx, (0..LANES).map(|lane| resource("flow", "default", lane))).await?;
            tx.commit().await
        };
        tokio::task::block_in_place(|| runtime.block_on(revoke)).unwrap();
        Answer::status(422)
    });
    let _agent = shop.agent(&flow(&service, None)).await;
    shop.order("ord_1").await;
    shop.until("order", "ord_1", "completed").await;
    assert_eq!(keys(&service, "/reserve").len(), 2);
}

async fn two_agents_share_the_orders_and_call_each_step_once(db: TestDb) {
    let (shop, service) = (Shop::new(db).await, Receiver::start().await);
    let _agents = (shop.agent(&flow(&service, None)).await, shop.agent(&flow(&service, None)).await);
    let holders = "SELECT count(DISTINCT agent_id) FROM unstuck_claims WHERE resource LIKE 'flow:%'";
    eventually("both to hold lanes", async || (shop.number(holders).await == 2).then_some(())).await;
    let rows: Vec<_> = (0..600).map(|number| format!("('ord_{number}', 100, 'usd')")).collect();
    shop.execute(&format!("INSERT INTO unstuck_orders (id, amount, currency) VALUES {}", rows.join(", ")))
        .await;
    let completed = "SELECT count(*) FROM unstuck_orders WHERE state = 'completed'";
    eventually("every order", async || (shop.number(completed).await == 600).then_some(())).await;
    assert_eq!((service.count(), shop.number("SELECT count(*) FROM unstuck_outbox").await), (1800, 600));
}

async fn an_order_waits_for_a_flow_or_step_that_the_config_lacks(db: TestDb) {
    let (mut shop, service) = (Shop::new(db).await, Receiver::start().await);
    answer_with(&service, &[("/charge", 503)]);
    shop.old_order("typo", ", flow", ", 'chekout'").await;
    shop.order("ord_1").await;
    shop.open(&flow(&service, None)).await;
    assert_says(&shop.alert("unknown-flow").await["title"], "`chekout`");
    called(&service, "/charge", 1).await;
    shop.open(&flow(&service, None).replace("name = \"charge\"", "name = \"bill\"")).await;
    assert_says(&shop.until("order", "ord_1", "stuck").await["why"], "no longer has the step charge");
    assert_eq!(paths(&service), ["reserve", "charge"]);
}

#[test]
fn a_wrong_flow_or_stripe_section_names_its_mistake() {
    let step = |rest| format!("[[flow]]\nname = \"f\"\n[[flow.step]]\nname = \"s\"\n{rest}");
    for (config, mistake) in [
        ("[[flow]]\nname = \"f\"".to_owned(), "needs 1 to 50 [[flow.step]] sections"),
        (step(""), "needs either `url` or `await`"),
        (step("await = \"parcel\""), "can await only"),
        (step("await = \"payment\"\nundo = \"http://localhost\""), "is for steps with a `url`"),
        (step("url = \"http://localhost\"\nrefund = true"), "is for `await = \"payment\"`"),
        (
            step("await = \"command\"\n[[flow.step]]\nname = \"s\"\nawait = \"command\""),
            "more than one step named `s`",
        ),
        (
            step("await = \" Payment\"\n[[flow.step]]\nname = \"t\"\nawait = \"payment\""),
            "awaits a payment more than once",
        ),
        ("[stripe]\nbase_url = \"http://stripe.example\"".to_owned(), "unencrypted"),
        ("[stripe]\napi_key_env = \"sk_test_abc\"".to_owned(), "not the secret itself"),
        ("[stripe]\nwebhook = { listen = 8787, secret_env = \"S\" }".to_owned(), "an IP address and a port"),
        ("[orders]\nstuck_afer = \"1m\"".to_owned(), "stuck_after"),
    ] {
        let error = Config::parse(&config, "/".as_ref()).unwrap_err().message;
        assert!(error.contains(mistake) && error.contains("line "), "{error}");
    }
}
