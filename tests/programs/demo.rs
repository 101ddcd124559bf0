//! `unstuck demo` from outside: through the command line and the shop's address.

use std::process::Stdio;

use nix::sys::signal::Signal;
use reqwest::Method;
use serde_json::Value;
use tempfile::TempDir;
use tokio::io::AsyncReadExt;
use unstuck_testkit::eventually;

use crate::support::{Process, Unstuck};

struct Demo {
    process: Process,
    unstuck: Unstuck,
    directions: Value,
    /// Its temporary folder, and nothing else's.
    temporary: TempDir,
    _home: TempDir,
}

impl Demo {
    /// The user's config and key are unusable, so the demo works only if it ignores them.
    async fn start() -> Self {
        let (home, temporary) = (TempDir::new().unwrap(), TempDir::new().unwrap());
        let mut command = Unstuck::with_config(home.path(), "not a config").command(&["demo"]);
        command.env("TMPDIR", temporary.path()).env("STRIPE_API_KEY", "not a key").stdout(Stdio::piped());
        let mut process = Process::start(command, home.path());
        let directions: Value = eventually("demo.json", async || {
            assert_eq!(process.child.try_wait().unwrap(), None);
            let folder = temporary.path().read_dir().unwrap().next()?.unwrap().path();
            Some(serde_json::from_slice(&std::fs::read(folder.join("demo.json")).ok()?).unwrap())
        })
        .await;
        let unstuck = Unstuck { config: text(&directions["config"]).into() };
        Self { process, unstuck, directions, temporary, _home: home }
    }

    /// Returns what it printed.
    async fn stop(mut self, signal: Signal) -> String {
        self.process.signal(signal);
        assert_eq!(self.process.exit().await.code(), Some(0));
        assert_eq!(self.temporary.path().read_dir().unwrap().count(), 0, "files were left behind");
        let mut printed = String::new();
        self.process.child.stdout.take().unwrap().read_to_string(&mut printed).await.unwrap();
        printed
    }

    fn opening(&self, pointer: &str) -> &str {
        text(self.directions["opening"].pointer(pointer).unwrap())
    }

    async fn call(&self, method: Method, path: &str) -> reqwest::Response {
        let client = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
        client.request(method, format!("{}{path}", text(&self.directions["shop"]))).send().await.unwrap()
    }

    async fn shop(&self, path: &str) -> Vec<Value> {
        self.call(Method::GET, path).await.json().await.unwrap()
    }

    async fn switch(&self, fault: &str, on: bool) {
        let reply =
            self.call(if on { Method::PUT } else { Method::DELETE }, &format!("/faults/{fault}")).await;
        assert_eq!((reply.status().as_u16(), self.is_on(fault).await), (204, on));
    }

    async fn is_on(&self, fault: &str) -> bool {
        self.shop("/faults").await.iter().any(|each| each["name"] == fault && each["on"] == true)
    }

    async fn list(&self, kind: &str, state: &str) -> Vec<Value> {
        serde_json::from_value(self.unstuck.json(&["list", kind, "--state", state]).await).unwrap()
    }

    async fn ids(&self, kind: &str, state: &str) -> Vec<String> {
        self.list(kind, state).await.iter().map(|item| text(&item["id"]).to_owned()).collect()
    }

    async fn show(&self, kind: &str, id: &str) -> Value {
        self.unstuck.json(&["show", kind, id]).await
    }

    /// Waits for an item in a state whose JSON has some text.
    async fn find(&self, kind: &str, state: &str, words: &str) -> Value {
        eventually(&format!("{state} {kind} with \"{words}\""), async || {
            self.list(kind, state).await.into_iter().find(|item| item.to_string().contains(words))
        })
        .await
    }

    async fn reaches(&self, kind: &str, id: &str, states: &[&str]) {
        let reached = async || states.contains(&text(&self.show(kind, id).await["state"])).then_some(());
        eventually(&format!("{kind} {id} to be {states:?}"), reached).await;
    }

    async fn command(&self, verb: &str, kind: &str, id: &str) {
        self.unstuck.json(&[verb, kind, id, "--reason", "demo", "--yes"]).await;
    }

    async fn receives(&self, what: &str, wanted: impl Fn(&Value) -> bool) {
        eventually(what, async || self.shop("/received").await.into_iter().find(&wanted)).await;
    }

    async fn hears_of_payment(&self, order: &str) {
        self.receives("order.paid", |message| {
            message["topic"] == "order.paid" && text(&message["body"]).contains(order)
        })
        .await;
    }

    async fn charges_of(&self, order: &str) -> Vec<Value> {
        let charges = self.shop("/stripe/charges").await.into_iter();
        charges
            .filter(|charge| charge["metadata"]["order_id"] == order && charge["captured"] == true)
            .collect()
    }
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("not a string: {value}"))
}

#[tokio::test]
async fn opens_with_troubles_that_the_printed_commands_fix() {
    let demo = Demo::start().await;
    let (extra, order) = (demo.opening("/double_charge/extra"), demo.opening("/stuck_order"));
    let (message, run) = (demo.opening("/stuck_message"), demo.opening("/failed_run"));
    let findings = demo.list("findings", "open").await;
    assert_eq!(findings.len(), 1, "{findings:?}");
    assert!(findings[0].to_string().contains("was charged $42.00 twice for order ord_1001"), "{findings:?}");
    assert_eq!(demo.ids("messages", "stuck").await, [message]);
    assert_eq!(demo.ids("runs", "failed").await, [run]);
    assert!(demo.show("destination", "warehouse").await["facts"]["backlog"].as_i64().unwrap() > 500);

    demo.command("retry", "message", message).await;
    demo.receives("the retried message", |received| received["id"] == message).await;
    demo.command("retry", "run", run).await;
    demo.reaches("run", run, &["succeeded"]).await;
    demo.command("compensate", "payment", extra).await;
    demo.reaches("payment", extra, &["refunded"]).await;
    let refunds = demo.shop("/stripe/refunds").await;
    assert_eq!(
        refunds.iter().map(|refund| (text(&refund["charge"]), &refund["amount"])).collect::<Vec<_>>(),
        [(extra, &4200.into())]
    );

    // Neither new trade nor the refund's reading of the feed may mend the stuck order.
    demo.hears_of_payment("ord_1045").await;
    assert_eq!(demo.ids("orders", "stuck").await, [order]);
    assert_eq!(demo.charges_of(order).await.len(), 1);
    demo.command("reconcile", "order", order).await;
    demo.reaches("order", order, &["paid"]).await;
    demo.hears_of_payment(order).await;

    let lines = [
        format!("export UNSTUCK_CONFIG='{}'", demo.unstuck.config.display()),
        format!("unstuck compensate payment {extra} "),
        format!("unstuck reconcile order {order} "),
        format!("unstuck retry message {message} "),
        format!("unstuck retry run {run} "),
    ];
    let printed = demo.stop(Signal::SIGINT).await;
    assert!(lines.iter().all(|line| printed.contains(line)), "{printed}");
}

#[tokio::test]
async fn a_lost_payment_reply_becomes_a_double_charge() {
    let demo = Demo::start().await;
    demo.switch("lost-payment-reply", true).await;
    let is_new = |finding: &Value| finding["facts"]["order_id"] != demo.opening("/double_charge/order");
    let finding =
        eventually("a new finding", async || demo.list("findings", "open").await.into_iter().find(is_new))
            .await;
    assert_eq!(finding["facts"]["finding"], "charged_twice");
    assert_eq!(demo.charges_of(text(&finding["facts"]["order_id"])).await.len(), 2);
    demo.stop(Signal::SIGTERM).await;
}

#[tokio::test]
async fn a_missed_webhook_leaves_a_paid_order_open_until_the_sweep() {
    let demo = Demo::start().await;
    demo.switch("missed-webhook", true).await;
    let order = eventually("an open order that was paid seconds ago", async || {
        let (charges, now) = (demo.shop("/stripe/charges").await, chrono::Utc::now().timestamp());
        let earlier = charges
            .iter()
            .filter(|charge| charge["paid"] == true && charge["created"].as_i64() < Some(now - 3));
        let paid: Vec<_> = earlier.filter_map(|charge| charge["metadata"]["order_id"].as_str()).collect();
        demo.ids("orders", "open").await.into_iter().find(|order| paid.contains(&order.as_str()))
    })
    .await;
    demo.reaches("order", &order, &["paid", "completed"]).await;
    demo.stop(Signal::SIGTERM).await;
}

#[tokio::test]
async fn a_destination_that_is_down_alerts_and_then_drains() {
    let demo = Demo::start().await;
    demo.switch("destination-down", true).await;
    let message = demo.find("messages", "retrying", "503").await;
    demo.find("alerts", "open", "invoicing is down").await;
    demo.switch("destination-down", false).await;
    demo.receives("the delayed message", |received| received["id"] == message["id"]).await;
    demo.find("alerts", "resolved", "invoicing is down").await;
    demo.stop(Signal::SIGTERM).await;
}

#[tokio::test]
async fn a_stalled_activity_is_ended_and_tried_again() {
    let demo = Demo::start().await;
    demo.switch("stalled-activity", true).await;
    demo.find("alerts", "open", "sync-prices").await;
    let run = demo.find("runs", "retrying", "sync-prices").await;
    demo.switch("stalled-activity", false).await;
    demo.reaches("run", text(&run["id"]), &["succeeded"]).await;
    demo.stop(Signal::SIGTERM).await;
}

#[tokio::test]
async fn a_stalled_agent_is_restarted_and_the_switch_resets() {
    let demo = Demo::start().await;
    assert_eq!(demo.call(Method::PUT, "/faults/no-such-fault").await.status(), 404);
    demo.switch("stalled-agent", true).await;
    demo.find("alerts", "open", "Watchdog tripped").await;
    eventually("the switch to reset", async || (!demo.is_on("stalled-agent").await).then_some(())).await;
    let order = demo.opening("/stuck_order");
    demo.command("reconcile", "order", order).await;
    demo.hears_of_payment(order).await;
    demo.stop(Signal::SIGTERM).await;
}

#[tokio::test]
async fn without_the_agent_beside_it_the_demo_says_so_and_leaves_nothing() {
    let (folder, temporary) =
        (TempDir::new_in(env!("CARGO_TARGET_TMPDIR")).unwrap(), TempDir::new().unwrap());
    let renamed = folder.path().join("renamed");
    std::fs::hard_link(env!("CARGO_BIN_EXE_unstuck"), &renamed).unwrap();
    let ran = tokio::process::Command::new(renamed)
        .arg("demo")
        .env("TMPDIR", temporary.path())
        .output()
        .await
        .unwrap();
    let said = String::from_utf8(ran.stderr).unwrap();
    assert_eq!(ran.status.code(), Some(1));
    assert!(said.contains("error: The demo's agent did not start. Cannot start"), "{said}");
    assert_eq!(temporary.path().read_dir().unwrap().count(), 0);
}
