//! Orders and refunds through the real program.

use std::time::Duration;

use nix::sys::signal::Signal;
use serde_json::Value;
use unstuck_demo::stripe::{Payment, Planted, Stage, Stripe};
use unstuck_testkit::{Receiver, TestDb, eventually, free_port, on_both};

use crate::support::{Process, Unstuck};

const ORDER: &str = "INSERT INTO unstuck_orders (id, customer_email, amount, currency) VALUES ('ord_1', 'a@example.com', 4200, 'usd')";

on_both!(
    the_contracts_order_is_reconciled_and_its_event_delivered,
    support_resolves_a_double_charge_from_the_command_line,
    an_agent_killed_between_call_and_record_refunds_once,
    a_webhook_reaches_the_configured_address,
);

/// `rest` continues the `[stripe]` section.
fn install(db: &TestDb, stripe: &Stripe, rest: &str) -> Unstuck {
    let base_url = stripe.base_url();
    Unstuck::new(
        db,
        &format!(
            "[stripe]\napi_key_env = \"STRIPE_API_KEY\"\norder_metadata_key = \"order_id\"\nbase_url = \"{base_url}\"\n{rest}"
        ),
    )
}

fn agent(unstuck: &Unstuck, stripe: &Stripe) -> Process {
    let mut command = unstuck.command(&["agent"]);
    command.env("STRIPE_API_KEY", stripe.secret_key()).env("WEBHOOK_SECRET", stripe.webhook_secret());
    Process::start(command, unstuck.config.parent().unwrap())
}

fn payment() -> Payment {
    Payment::new(4200, "usd").order("ord_1").email("a@example.com")
}

/// Returns the charge that stays and the extra one, once the agent has found them.
async fn charged_twice(db: &TestDb, stripe: &Stripe, unstuck: &Unstuck) -> (Process, Planted, Planted) {
    db.execute(ORDER).await;
    let (keeper, extra) = (stripe.plant(payment().ago(Duration::from_secs(90))), stripe.plant(payment()));
    let agent = agent(unstuck, stripe);
    db.alert("findings:charged_twice").await;
    (agent, keeper, extra)
}

async fn first_sweep(unstuck: &Unstuck) {
    eventually("the first sweep", async || {
        unstuck.run(&["--json", "status"]).await.json()["stripe"]["swept_at"].as_str().map(drop)
    })
    .await;
}

async fn the_contracts_order_is_reconciled_and_its_event_delivered(db: TestDb) {
    let (stripe, invoicing) = (Stripe::start().await.unwrap(), Receiver::start().await);
    let destination =
        format!("[[destination]]\nname = \"invoicing\"\ntopics = [\"order.*\"]\nurl = \"{}\"", invoicing.url);
    let unstuck = install(&db, &stripe, &format!("[orders]\nstuck_after = \"1s\"\n{destination}"));
    let agent = agent(&unstuck, &stripe);
    first_sweep(&unstuck).await;
    let paid = stripe.plant(payment());
    db.execute(ORDER).await;

    let event = eventually("order.paid", async || invoicing.accepted().pop()).await;
    assert_eq!(serde_json::from_str::<Value>(&event).unwrap()["order_id"], "ord_1");
    for (kind, id, state) in [("orders", "ord_1", "paid"), ("payments", &paid.charge, "captured")] {
        let listed = unstuck.json(&["list", kind]).await;
        assert_eq!((&listed[0]["id"], &listed[0]["state"]), (&id.into(), &state.into()));
    }
    assert_eq!(unstuck.run(&["fail", "order", "ord_1", "--reason", "test", "--yes"]).await.code, 3);
    assert_eq!(unstuck.json(&["show", "order", " ord_1 "]).await["state"], "paid");
    assert!(stripe.requests("POST").is_empty() && !agent.log().contains(stripe.secret_key()));
}

async fn support_resolves_a_double_charge_from_the_command_line(db: TestDb) {
    let stripe = Stripe::start().await.unwrap();
    let unstuck = install(&db, &stripe, "");
    let (_agent, keeper, extra) = charged_twice(&db, &stripe, &unstuck).await;
    assert!(unstuck.run(&["status"]).await.stdout.contains("Money at risk: $42.00"));
    let desk = unstuck.run(&["support", "A@Example.com"]).await.stdout;
    assert!(desk.starts_with("Charged twice: $42.00 too much"), "{desk}");

    let suggested = desk.lines().find_map(|line| line.trim().strip_prefix("unstuck ")).unwrap();
    let mut refund: Vec<_> = suggested.split(' ').chain(["--key", "ticket-4711"]).collect();
    assert_eq!(unstuck.run(&refund).await.code, 2, "it asks first");
    refund.push("--yes");
    for _ in 0..2 {
        assert_eq!(unstuck.run(&refund).await.code, 0);
    }
    db.until("payment", &extra.charge, "refunded").await;
    assert_eq!(
        unstuck.run(&["compensate", "payment", &keeper.charge, "--reason", "test", "--yes"]).await.code,
        3
    );
    assert_eq!(stripe.refunds().into_iter().map(|refund| refund.charge).collect::<Vec<_>>(), [extra.charge]);
    assert_eq!(unstuck.json(&["support", "42.00"]).await["verdict"]["kind"], "already_refunded");
}

async fn an_agent_killed_between_call_and_record_refunds_once(db: TestDb) {
    let stripe = Stripe::start().await.unwrap();
    let unstuck = install(&db, &stripe, "timeout = \"5m\"");
    let (mut first, _, extra) = charged_twice(&db, &stripe, &unstuck).await;
    let reply = stripe.hold_next("POST /v1/refunds", Stage::AfterExecuting);
    db.command("compensate", "payment", &extra.charge).await;
    reply.reached().await;
    first.signal(Signal::SIGKILL);
    first.exit().await;
    stripe.expire_idempotency_keys();
    assert_eq!(db.show("payment", &extra.charge).await["state"], "refunding");

    let _second = agent(&unstuck, &stripe);
    let refunded = db.until("payment", &extra.charge, "refunded").await;
    assert_eq!(refunded["commands"][0]["detail"], "Refunded $42.00.");
    assert_eq!((stripe.refunds().len(), stripe.requests("POST").len()), (1, 1));
}

async fn a_webhook_reaches_the_configured_address(db: TestDb) {
    let (stripe, port) = (Stripe::start().await.unwrap(), free_port());
    let webhook = format!(
        "sweep_every = \"1h\"\nwebhook = {{ listen = \"localhost:{port}\", secret_env = \"WEBHOOK_SECRET\" }}"
    );
    let unstuck = install(&db, &stripe, &webhook);
    let _agent = agent(&unstuck, &stripe);
    first_sweep(&unstuck).await;
    eventually("the receiver", async || std::net::TcpStream::connect(("127.0.0.1", port)).ok()).await;
    db.execute(ORDER).await;
    stripe.send_webhooks_to(&format!("http://127.0.0.1:{port}/stripe"));
    stripe.plant(payment());
    db.until("order", "ord_1", "paid").await;
}
