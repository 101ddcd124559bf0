//! The same window, served by `unstuck serve` to Chromium.

use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

use nix::sys::signal::{Signal, killpg};
use nix::unistd::{Pid, Uid};
use serde_json::{Value, json};
use unstuck_testkit::{Answer, Receiver, eventually, free_port};

use crate::window::{DETAILS, ENTER, MAIN, OUTCOMES, SIDEBAR, Window};

const SIGNED_IN: &str = "[aria-label='Signed in']";

/// Ended, with all that it started, when dropped.
struct Group(Child);

impl Group {
    fn start(command: &mut Command) -> Self {
        Self(command.process_group(0).stdin(Stdio::null()).spawn().unwrap())
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        let _ = killpg(Pid::from_raw(self.0.id() as i32), Signal::SIGTERM);
        let _ = self.0.wait();
    }
}

async fn chromium(profile: &std::path::Path) -> Window<Group> {
    let port = free_port();
    let driver =
        Group::start(Command::new("chromedriver").arg(format!("--port={port}")).stdout(Stdio::null()));
    eventually("chromedriver", async || std::net::TcpStream::connect(("127.0.0.1", port)).ok()).await;
    let profile = format!("--user-data-dir={}", profile.display());
    let mut flags = vec![
        "--headless",
        "--disable-gpu",
        "--disable-quic",
        "--no-first-run",
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
        "--no-proxy-server",
        "--window-size=1360,860",
        &profile,
    ];
    // Chromium's sandbox refuses to start as root.
    flags.extend(Uid::effective().is_root().then_some("--no-sandbox"));
    let options =
        json!({ "goog:chromeOptions": { "args": flags }, "goog:loggingPrefs": { "browser": "SEVERE" } });
    Window::in_session(&format!("http://127.0.0.1:{port}"), driver, options).await
}

#[tokio::test(flavor = "multi_thread")]
async fn a_team_works_in_the_browser_and_another_origin_can_do_nothing() {
    let home = tempfile::tempdir().unwrap();
    let unstuck = || {
        let mut command = Command::new(env!("CARGO_BIN_EXE_unstuck"));
        command.env_clear().env("HOME", home.path()).arg("--json").stdout(Stdio::piped());
        command
    };
    let mut server = Group::start(unstuck().args(["demo", "--listen", "127.0.0.1:0"]));
    let browser = chromium(&home.path().join("profile")).await;
    let printed = serde_json::Deserializer::from_reader(server.0.stdout.take().unwrap());
    let demo: Value = printed.into_iter().next().unwrap().unwrap();
    let address = demo["address"].as_str().unwrap();
    let token = |role: &str| {
        let tokens = demo["tokens"].as_array().unwrap();
        tokens.iter().find(|each| each["role"] == role).unwrap()["token"].as_str().unwrap()
    };
    let visit = async |url: &str| browser.post("/url", json!({ "url": url })).await.unwrap();
    let sign_in = async |role: &str| {
        browser.sees(MAIN, "Sign in to Unstuck").await;
        browser.fill(&format!(" {} {ENTER}", token(role))).await;
        browser.sees(SIGNED_IN, &format!("demo-{role} {role}")).await;
    };
    let order =
        json!({ "id": "large", "customer_email": "zoe@example.com", "amount": 90_000, "currency": "usd" });
    let http = reqwest::Client::builder().no_proxy().build().unwrap();
    let creating = http
        .post(format!("{address}/v1/orders"))
        .bearer_auth(token("service"))
        .header("idempotency-key", "1");
    assert_eq!(creating.json(&order).send().await.unwrap().status(), 201);

    visit(&format!("{address}/#screen=orders&kind=order&id=large")).await;
    sign_in("support").await;
    browser.sees(DETAILS, "zoe@example.com").await;
    browser.click(DETAILS, "Compensate").await;
    browser.confirm("Ticket 7").await;
    browser.sees(OUTCOMES, "waits for a second person").await;
    browser.click(SIDEBAR, "Approvals").await;
    browser.sees(MAIN, "demo-support asks to refund $900.00 on order large").await;
    browser.press("j").await;
    browser.sees(DETAILS, "Not available: Approve").await;

    browser.click(SIGNED_IN, "Sign out").await;
    sign_in("on-call").await;
    browser.click(DETAILS, "Approve").await;
    browser.confirm("").await;
    browser.sees(DETAILS, "demo-on-call approved it.").await;

    browser.click(SIGNED_IN, "Sign out").await;
    sign_in("viewer").await;
    visit(&format!("{address}/#screen=orders&kind=order&id=large")).await;
    browser.sees(DETAILS, "Compensate by demo-support, approved by demo-on-call").await;
    let page = browser.text("body").await;
    assert!(!page.contains("@example.com") && !page.contains("Ticket 7"), "{page}");
    assert_eq!(
        browser.post("/se/log", json!({ "type": "browser" })).await.unwrap(),
        json!([]),
        "the policy broke nothing"
    );

    let revoking = unstuck()
        .args(["--config", demo["config"].as_str().unwrap(), "token", "revoke", "demo-viewer"])
        .output();
    assert!(revoking.unwrap().status.success());
    browser.sees(MAIN, "This token has been revoked.").await;

    // Even a page that has got hold of an admin's token gets nowhere.
    let elsewhere = Receiver::start().await;
    elsewhere.answer(|_| Answer::status(200).header("content-type", "text/html").body("<p>Another site</p>"));
    let script = "const [address, token, key] = arguments;
        const body = JSON.stringify({ type: 'command', key, verb: 'note', kind: 'order', id: 'large', reason: key });
        const send = (mode) => fetch(`${address}/api`, { method: 'POST', mode, body, headers: { authorization: `Bearer ${token}` } })
            .then((reply) => reply.status, () => 'blocked');
        return Promise.all([send('cors'), send('no-cors')]);";
    assert_eq!(browser.run(script, json!([address, token("admin"), "from here"])).await.unwrap()[0], 200);
    visit(&elsewhere.url).await;
    browser.sees("body", "Another site").await;
    assert_eq!(
        browser.run(script, json!([address, token("admin"), "from elsewhere"])).await.unwrap(),
        json!(["blocked", "blocked"])
    );
    let asking = http.post(format!("{address}/api")).bearer_auth(token("admin"));
    let shown = asking
        .json(&json!({ "type": "show", "kind": "order", "id": "large" }))
        .send()
        .await
        .unwrap()
        .text()
        .await
        .unwrap();
    assert!(shown.contains("from here") && !shown.contains("from elsewhere"));
}
