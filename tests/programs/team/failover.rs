use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::json;
use unstuck_demo::stripe::{Payment, Stage, Stripe};
use unstuck_testkit::{Engine, Proxy, TestDb, eventually};

use super::{Server, command, send, until_role};
use crate::support::Unstuck;

async fn agent_of(db: &TestDb) -> Pid {
    Pid::from_raw(db.number("SELECT pid FROM unstuck_agents ORDER BY started_at DESC LIMIT 1").await as i32)
}

#[tokio::test(flavor = "multi_thread")]
async fn a_server_killed_in_the_middle_of_a_refund_leaves_one_refund() {
    let (db, stripe) = (TestDb::new(Engine::Postgres).await, Stripe::start().await.unwrap());
    let charge = stripe.plant(Payment::new(4200, "usd")).charge;
    let mut first = Server::with_stripe(&db, &stripe, "timeout = '5m'").await;
    until_role(&db, &charge, "unmatched").await;
    let first_agent = agent_of(&db).await;
    let second = Server::with_stripe(&db, &stripe, "timeout = '5m'").await;
    let here = first.user("sam", "support").await;
    let there = second.holding(&here.token);
    assert_eq!(there.show("payment", &charge).await["state"], "captured");

    let reply = stripe.hold_next("POST /v1/refunds", Stage::AfterExecuting);
    let refund = command("compensate", "payment", &charge);
    here.ask(refund.clone()).await;
    assert_eq!(
        there.show("payment", &charge).await["state"],
        "refunding",
        "no shared answer hides one's own command"
    );
    reply.reached().await;
    first.process.signal(Signal::SIGKILL);
    kill(first_agent, Signal::SIGKILL).unwrap();
    first.process.exit().await;
    stripe.expire_idempotency_keys();

    assert!(here.post("/api").json(&refund).send().await.is_err());
    assert_eq!(there.ask(refund.clone()).await["replayed"], true);
    assert_eq!(there.until(&refund, "done").await["detail"], "Refunded $42.00.");
    assert_eq!((stripe.refunds().len(), stripe.requests("POST").len()), (1, 1));
    assert_eq!(db.number("SELECT count(*) FROM unstuck_commands").await, 1);
}

#[tokio::test(flavor = "multi_thread")]
async fn the_api_outlives_its_agent_and_tells_when_the_database_is_away() {
    let db = TestDb::new(Engine::Postgres).await;
    let proxy = Proxy::before(&db).await;
    let server =
        Server::of(Unstuck::with_config(db.folder(), &format!("database = '{}'", proxy.url)), &[]).await;
    let user = server.user("oz", "on-call").await;
    let agent = agent_of(&db).await;
    kill(agent, Signal::SIGKILL).unwrap();
    eventually("a new agent", async || {
        user.ask(json!({ "type": "overview" })).await;
        (agent_of(&db).await != agent).then_some(())
    })
    .await;

    let status = async |path| user.get(path).send().await.unwrap().status().as_u16();
    assert_eq!((status("/healthz").await, status("/readyz").await), (200, 200));
    proxy.cut();
    let (ready, (asked, refusal)) =
        tokio::join!(status("/readyz"), send(user.post("/api").json(&json!({ "type": "overview" }))));
    assert_eq!((status("/healthz").await, ready, asked), (200, 503, 503));
    assert_eq!(
        refusal,
        json!({ "code": "unreachable", "message": "The server cannot use its database. Its log has the cause." })
    );
    proxy.open();
    eventually("readiness", async || (status("/readyz").await == 200).then_some(())).await;
}
