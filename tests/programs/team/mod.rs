//! `unstuck serve`, over real sockets.

mod application;
mod approvals;
mod customer;
mod door;
mod erasure;
mod failover;
mod fuzzing;
mod roles;

use std::process::Stdio;

use reqwest::RequestBuilder;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, BufReader};
use unstuck_demo::stripe::Stripe;
use unstuck_testkit::{TestDb, eventually};

use crate::support::{Process, Unstuck};

pub struct Server {
    process: Process,
    pub address: String,
    pub unstuck: Unstuck,
}

/// Whoever holds a token, at one server.
#[derive(Clone)]
struct User {
    http: reqwest::Client,
    address: String,
    token: String,
}

fn stripe_section(stripe: &Stripe) -> String {
    format!("[stripe]\nbase_url = '{}'\nsweep_every = '1s'\n", stripe.base_url())
}

impl Server {
    pub async fn start(db: &TestDb, sections: &str) -> Self {
        Self::of(Unstuck::new(db, sections), &[]).await
    }

    /// `sections` continues the `[stripe]` section.
    async fn with_stripe(db: &TestDb, stripe: &Stripe, sections: &str) -> Self {
        let unstuck = Unstuck::new(db, &format!("{}{sections}", stripe_section(stripe)));
        Self::of(unstuck, &[("STRIPE_API_KEY", stripe.secret_key())]).await
    }

    /// Returns once its agent has registered the config.
    async fn of(unstuck: Unstuck, variables: &[(&str, &str)]) -> Self {
        let mut command = unstuck.command(&["serve", "--listen", "127.0.0.1:0"]);
        command.envs(variables.iter().copied()).stdout(Stdio::piped());
        let mut process = Process::start(command, unstuck.config.parent().unwrap());
        let first = BufReader::new(process.child.stdout.take().unwrap()).lines().next_line().await.unwrap();
        let address = first.unwrap().strip_prefix("Serving at ").unwrap().to_owned();
        process.logs("is working on").await;
        Self { process, address, unstuck }
    }

    async fn user(&self, name: &str, role: &str) -> User {
        let created = self.unstuck.json(&["token", "create", name, "--role", role]).await;
        self.holding(created["token"].as_str().unwrap())
    }

    fn holding(&self, token: &str) -> User {
        let http = reqwest::Client::builder().no_proxy().build().unwrap();
        User { http, address: self.address.clone(), token: token.into() }
    }
}

async fn send(request: RequestBuilder) -> (u16, Value) {
    let reply = request.send().await.unwrap();
    (reply.status().as_u16(), reply.json().await.unwrap())
}

fn command(verb: &str, kind: &str, id: &str) -> Value {
    json!({ "type": "command", "key": new_key(), "verb": verb, "kind": kind, "id": id, "reason": "Ticket 7" })
}

fn new_key() -> String {
    static KEYS: std::sync::atomic::AtomicU32 = std::sync::atomic::AtomicU32::new(0);
    format!("key-{}", KEYS.fetch_add(1, std::sync::atomic::Ordering::Relaxed))
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("not text: {value}"))
}

impl User {
    fn get(&self, path: &str) -> RequestBuilder {
        self.http.get(format!("{}{path}", self.address)).bearer_auth(&self.token)
    }

    fn post(&self, path: &str) -> RequestBuilder {
        self.http.post(format!("{}{path}", self.address)).bearer_auth(&self.token)
    }

    async fn try_ask(&self, request: &Value) -> (u16, Value) {
        send(self.post("/api").json(request)).await
    }

    /// Expects success, and gives the response's data.
    async fn ask(&self, request: Value) -> Value {
        let (status, mut reply) = self.try_ask(&request).await;
        assert_eq!(status, 200, "{request}: {reply}");
        reply["data"].take()
    }

    async fn show(&self, kind: &str, id: &str) -> Value {
        self.ask(json!({ "type": "show", "kind": kind, "id": id })).await
    }

    async fn write(&self, path: &str, key: &str, body: &Value) -> (u16, Value) {
        send(self.post(path).header("idempotency-key", key).json(body)).await
    }

    /// Waits for a command to be in a state, and gives it.
    async fn until(&self, command: &Value, state: &str) -> Value {
        let request = json!({ "type": "find_command", "key": command["key"] });
        eventually(&format!("{command} to be {state}"), async || {
            Some(self.ask(request.clone()).await).filter(|command| command["state"] == state)
        })
        .await
    }
}

/// Waits for the agent to know a charge, and to have it in a role.
async fn until_role(db: &TestDb, charge: &str, role: &str) {
    let request = json!({ "type": "find", "kind": "payment", "ids": [charge] });
    eventually(&format!("{charge} to be {role}"), async || {
        (db.ask(request.clone()).await.unwrap()[0]["facts"]["role"] == role).then_some(())
    })
    .await;
}
