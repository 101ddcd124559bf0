//! A database, a simulated Stripe and an agent between them.

use std::time::Duration;

use serde_json::{Value, json};
use tokio::task::JoinSet;
use unstuck_core::payments::Receiver;
use unstuck_core::payments::ledger::Ledger;
use unstuck_core::store::sql;
use unstuck_core::worker::{Loop, presence};
use unstuck_core::{agent, orders};
use unstuck_demo::stripe::{Payment, Planted, Stripe};
use unstuck_testkit::{InProcessAgent, TestDb, eventually, free_port};

pub const MINUTE: Duration = Duration::from_secs(60);
pub const DAY: Duration = Duration::from_secs(86_400);
/// With this, only a command or a stuck order makes the agent read the feed again.
pub const RARE_SWEEPS: &str = "sweep_every = \"300d\"";
pub const QUICK_SWEEPS: &str = "sweep_every = \"200ms\"";

pub struct Shop {
    pub db: TestDb,
    pub stripe: Stripe,
    agent: Option<(InProcessAgent, JoinSet<()>)>,
}

impl std::ops::Deref for Shop {
    type Target = TestDb;

    fn deref(&self) -> &TestDb {
        &self.db
    }
}

pub fn paid_by_ana(order: &str) -> Payment {
    Payment::new(4200, "usd").order(order).email("ana@example.com").name("Ana Ruiz")
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("not text: {value}"))
}

pub fn action<'a>(item: &'a Value, verb: &str) -> &'a Value {
    item["actions"].as_array().unwrap().iter().find(|action| action["verb"] == verb).unwrap()
}

#[track_caller]
pub fn assert_says(value: &Value, part: &str) {
    assert!(text(value).contains(part), "{value} does not say {part:?}");
}

impl Shop {
    pub async fn new(db: TestDb) -> Self {
        Self::at(db, Stripe::start().await.unwrap())
    }

    pub fn at(db: TestDb, stripe: Stripe) -> Self {
        Self { db, stripe, agent: None }
    }

    /// Starts the agent, and waits for its first sweep. `rest` continues the `[stripe]` section.
    pub async fn open(&mut self, rest: &str) {
        self.start(self.stripe.secret_key().to_owned(), rest).await;
        self.swept().await;
    }

    /// The key is handed over directly, since a test cannot safely set an environment variable.
    pub async fn start(&mut self, key: String, rest: &str) {
        self.stop().await;
        let budget = if rest.contains("reads_per_month") { "" } else { "reads_per_month = 10000000" };
        let rate = if rest.contains("max_per_second") { "" } else { "max_per_second = 1000" };
        let base_url = self.stripe.base_url();
        let section = format!(
            "[stripe]\napi_key_env = \"UNSTUCK_UNSET\"\nbase_url = \"{base_url}\"\n{budget}\n{rate}\n{rest}"
        );
        let agent = self.db.agent(&section).await;
        let loops =
            orders::provider_loops(&agent.worker, agent.worker.config.stripe.as_ref().unwrap(), key.into());
        self.agent = Some((agent, JoinSet::new()));
        loops.into_iter().for_each(|each| self.drive(each));
    }

    /// A sudden death, with the lease ended at once so that the next agent need not wait.
    pub async fn stop(&mut self) {
        let Some((agent, mut loops)) = self.agent.take() else { return };
        let id = agent.worker.id.clone();
        drop(agent);
        loops.shutdown().await;
        let mut tx = self.db.store.write().await.unwrap();
        presence::leave(&mut tx, &id, None).await.unwrap();
        tx.commit().await.unwrap();
    }

    /// Returns the address, which the simulator posts to from now on.
    pub async fn receive_webhooks(&mut self) -> String {
        let (worker, address) =
            (&self.agent.as_ref().unwrap().0.worker, format!("127.0.0.1:{}", free_port()));
        let settings =
            toml::from_str(&format!("listen = \"{address}\"\nsecret_env = \"UNSTUCK_UNSET\"")).unwrap();
        let secret = Ok(self.stripe.webhook_secret().into());
        let mut receiver = Receiver::new(worker, worker.config.stripe.as_ref().unwrap(), &settings, secret);
        receiver.pass().await.unwrap();
        self.drive(Box::new(receiver));
        let url = format!("http://{address}/stripe");
        self.stripe.send_webhooks_to(&url);
        url
    }

    fn drive(&mut self, each: Box<dyn Loop>) {
        let (agent, loops) = self.agent.as_mut().unwrap();
        let worker = agent.worker.clone();
        loops.spawn(async move { agent::drive(each, worker, Default::default(), || ()).await.unwrap() });
    }

    pub async fn ledger(&self) -> Ledger {
        Ledger::read(&mut self.store.read().await.unwrap()).await.unwrap()
    }

    pub async fn swept(&self) {
        let is_listed = |ledger: Ledger| ledger.listed_from.is_some() && ledger.listing.is_none();
        eventually("the listing", async || is_listed(self.ledger().await).then_some(())).await;
    }

    /// Waits until all that Stripe has told so far has been read and reviewed. Needs `QUICK_SWEEPS`.
    pub async fn settled(&self) {
        let now = self.store.read().await.unwrap().now().await.unwrap();
        let is_swept = |ledger: Ledger| ledger.swept_at > Some(now) && ledger.listing.is_none();
        eventually("a sweep", async || is_swept(self.ledger().await).then_some(())).await;
        let waiting = "SELECT (SELECT count(*) FROM unstuck_rereads)
            + (SELECT count(*) FROM unstuck_payments WHERE review_at <= @now)
            + (SELECT count(*) FROM unstuck_orders WHERE review_at <= @now OR check_at <= @now OR due_at <= @now)";
        eventually("the agent to be idle", async || (self.number(waiting).await == 0).then_some(())).await;
    }

    /// The contract's insert, for $42.00.
    pub async fn order(&self, id: &str) {
        self.order_of(id, 4200, "usd").await;
    }

    pub async fn order_of(&self, id: &str, amount: i64, currency: &str) {
        let columns = "unstuck_orders (id, customer_email, amount, currency)";
        self.execute(&format!(
            "INSERT INTO {columns} VALUES ('{id}', 'ana@example.com', {amount}, '{currency}')"
        ))
        .await;
    }

    /// An order for $42.00 from an hour ago, with more columns and their values, each after a comma.
    pub async fn old_order(&self, id: &str, columns: &str, values: &str) {
        let columns = format!("unstuck_orders (id, customer_email, amount, currency, created_at{columns})");
        self.execute(&format!(
            "INSERT INTO {columns} VALUES ('{id}', 'ana@example.com', 4200, 'usd', @now - 3600000{values})"
        ))
        .await;
    }

    /// Order `ord_1`, paid twice. Returns the earlier charge and the later.
    pub async fn double_charge(&self) -> (Planted, Planted) {
        self.order("ord_1").await;
        (
            self.stripe.plant(paid_by_ana("ord_1").ago(3 * MINUTE)),
            self.stripe.plant(paid_by_ana("ord_1").ago(MINUTE)),
        )
    }

    /// Waits for a payment to be known and in a state.
    pub async fn payment(&self, id: &str, state: &str) -> Value {
        let count = format!("SELECT count(*) FROM unstuck_payments WHERE id = '{id}'");
        eventually("the payment to be known", async || (self.number(&count).await == 1).then_some(())).await;
        self.until("payment", id, state).await
    }

    /// Waits for an open finding of a kind.
    pub async fn finding(&self, kind: &str) -> Value {
        let open = async || {
            self.list("finding", Some("open")).await.into_iter().find(|each| each["facts"]["finding"] == kind)
        };
        eventually(&format!("a finding of kind {kind}"), open).await
    }

    /// The kinds of the open findings, sorted.
    pub async fn findings(&self) -> Vec<String> {
        let open = self.list("finding", Some("open")).await;
        let mut kinds: Vec<_> = open.iter().map(|each| text(&each["facts"]["finding"]).to_owned()).collect();
        kinds.sort();
        kinds
    }

    /// Waits for a command to be more than accepted.
    pub async fn outcome(&self, command: &Value) -> Value {
        let latest =
            async || self.ask(json!({ "type": "find_command", "key": command["key"] })).await.unwrap();
        eventually("the command's outcome", async || {
            Some(latest().await).filter(|each| each["state"] != "accepted")
        })
        .await
    }

    /// Sends a command, and expects this outcome in the end. Returns its detail.
    pub async fn expect(&self, verb: &str, kind: &str, id: &str, state: &str) -> Value {
        let mut outcome = self.outcome(&self.command(verb, kind, id).await).await;
        assert_eq!(outcome["state"], state, "{outcome}");
        outcome["detail"].take()
    }

    /// The topics published about an order, in order.
    pub async fn events(&self, order: &str) -> Vec<String> {
        let topics = sql("SELECT topic FROM unstuck_outbox WHERE ordering_key = $1 ORDER BY id").bind(order);
        topics.values(&mut self.store.read().await.unwrap()).await.unwrap()
    }

    pub async fn at_risk(&self) -> Vec<String> {
        let overview = self.ask(json!({ "type": "overview" })).await.unwrap();
        overview["money_at_risk"]
            .as_array()
            .unwrap()
            .iter()
            .map(|money| text(&money["text"]).to_owned())
            .collect()
    }

    pub async fn requests_reach(&self, route: &str, count: usize) {
        eventually(&format!("{count} of {route}"), async || {
            (self.stripe.requests(route).len() >= count).then_some(())
        })
        .await;
    }
}
