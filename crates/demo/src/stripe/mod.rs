//! A stateful Stripe on loopback, faults included.
//!
//! ```text
//! let stripe = Stripe::start().await?;
//! let paid = stripe.plant(Payment::new(4200, "usd").order("ord_1").email("a@example.com"));
//! stripe.fail_next("POST /v1/refunds", Fault::LoseReply);
//! // Point a client at stripe.base_url() with stripe.secret_key(), then:
//! assert_eq!(stripe.refunds_of(&paid.charge).len(), 1);
//! ```
//!
//! `http/endpoints.rs` lists what it serves. A *route* is the start of `"METHOD /path"`, so
//! `"GET /v1/charges"` also covers one charge, and `""` covers every request.
//! Methods that take an id panic if the account holds no such object.

mod account;
mod error;
mod faults;
mod http;
mod objects;
mod payment;
#[cfg(test)]
mod tests;
mod webhooks;

use std::io;
use std::net::Ipv4Addr;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use tokio::net::TcpListener;
use tokio_util::sync::{CancellationToken, DropGuard};

use crate::lock;
use account::{Account, NewRefund};
use faults::Faults;
pub use faults::{Fault, Hold, Stage};
pub use http::LoggedRequest;
pub use objects::{Charge, Event, Intent, Refund, RefundStatus, Session};
pub use payment::{Payment, Planted};
pub use webhooks::Delivery;
use webhooks::Webhooks;

/// The version that a client may pin with `Stripe-Version`.
pub const API_VERSION: &str = "2026-12-16.endive";
/// The account's own, older version: that of its events and of requests that pin none.
pub const ACCOUNT_VERSION: &str = "2025-03-31.basil";

/// A running simulator. Clones share it, and it stops when the last one is dropped.
#[derive(Clone)]
pub struct Stripe {
    server: Arc<Server>,
    _stop: Arc<DropGuard>,
}

struct Server {
    base_url: String,
    secret_key: String,
    read_only_key: String,
    account: Mutex<Account>,
    faults: Mutex<Faults>,
    idempotency: Mutex<http::Idempotency>,
    requests: Mutex<Vec<LoggedRequest>>,
    webhooks: Webhooks,
    stopped: CancellationToken,
}

fn random_id(prefix: &str) -> String {
    format!("{prefix}_{}", std::iter::repeat_with(fastrand::alphanumeric).take(24).collect::<String>())
}

/// Starting, and what a client needs.
impl Stripe {
    /// An empty sandbox account on a free port of 127.0.0.1.
    pub async fn start() -> io::Result<Self> {
        Self::start_in_mode(false).await
    }

    /// The same, with `_live_` keys and `livemode: true`.
    pub async fn start_live() -> io::Result<Self> {
        Self::start_in_mode(true).await
    }

    async fn start_in_mode(livemode: bool) -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        let mode = if livemode { "live" } else { "test" };
        let stopped = CancellationToken::new();
        let server = Arc::new(Server {
            base_url: format!("http://{}", listener.local_addr()?),
            secret_key: random_id(&format!("sk_{mode}")),
            read_only_key: random_id(&format!("rk_{mode}")),
            account: Mutex::new(Account::new(livemode)),
            faults: Mutex::default(),
            idempotency: Mutex::default(),
            requests: Mutex::default(),
            webhooks: Webhooks::new(stopped.clone()),
            stopped: stopped.clone(),
        });
        let serving = axum::serve(listener, http::router(server.clone()));
        tokio::spawn(serving.with_graceful_shutdown(stopped.clone().cancelled_owned()).into_future());
        Ok(Self { server, _stop: Arc::new(stopped.drop_guard()) })
    }

    /// Such as `http://127.0.0.1:40123`, without `/v1`.
    pub fn base_url(&self) -> &str {
        &self.server.base_url
    }

    pub fn secret_key(&self) -> &str {
        &self.server.secret_key
    }

    /// A restricted key that reads everything and gets 403 on any write.
    pub fn read_only_key(&self) -> &str {
        &self.server.read_only_key
    }

    fn account(&self) -> MutexGuard<'_, Account> {
        lock(&self.server.account)
    }

    fn change<T>(&self, change: impl FnOnce(&mut Account) -> error::Result<T>) -> T {
        let (result, events) = {
            let mut account = self.account();
            (change(&mut account), account.take_unsent_events())
        };
        self.server.webhooks.send_in_background(events);
        result.unwrap_or_else(|error| panic!("the simulator refused: {}", error.message))
    }
}

/// What customers, banks and people in Stripe's dashboard do.
impl Stripe {
    /// Makes a payment from start to finish, with its events.
    pub fn plant(&self, payment: Payment) -> Planted {
        self.change(|account| account.plant(payment))
    }

    /// Starts a payment that nobody has paid yet. Returns the id of its Checkout Session, or else of its intent.
    pub fn plant_unpaid(&self, payment: Payment) -> String {
        self.change(|account| account.plant_unpaid(payment))
    }

    /// The customer pays an open session, or an unpaid or declined intent, now.
    pub fn pay(&self, session_or_intent: &str) -> Planted {
        self.change(|account| account.pay(session_or_intent))
    }

    /// The same with no event, as while the feed lags.
    pub fn pay_unannounced(&self, session_or_intent: &str) -> Planted {
        self.change(|account| account.unannounced(|account| account.pay(session_or_intent)))
    }

    /// Captures an authorisation in full.
    pub fn capture(&self, intent: &str) {
        self.change(|account| account.capture_intent(intent, None));
    }

    /// The same with no event, so that only a direct read tells. Stripe itself is never this quiet.
    pub fn capture_unannounced(&self, intent: &str) {
        self.change(|account| account.unannounced(|account| account.capture_intent(intent, None)));
    }

    /// The cardholder disputes a charge. Returns the dispute's id.
    pub fn dispute(&self, charge: &str) -> String {
        self.change(|account| account.dispute(charge))
    }

    /// Refunds `amount`, or the whole remainder, with no metadata.
    pub fn refund_in_dashboard(&self, charge: &str, amount: Option<i64>) -> Refund {
        self.change(|account| account.create_refund(charge, NewRefund { amount, ..NewRefund::default() }))
    }

    /// The status that refunds start in from now on. At first it is `Succeeded`.
    pub fn start_refunds_as(&self, status: RefundStatus) {
        self.account().new_refund_status = status;
    }

    /// Moves a refund on. One that fails or is cancelled makes its amount refundable again.
    pub fn move_refund(&self, refund: &str, status: RefundStatus) {
        self.change(|account| account.move_refund(refund, status));
    }
}

/// Reading back. Lists are oldest first.
impl Stripe {
    pub fn charge(&self, id: &str) -> Charge {
        self.change(|account| account.charges.get(id).cloned())
    }

    pub fn intent(&self, id: &str) -> Intent {
        self.change(|account| account.intents.get(id).cloned())
    }

    pub fn session(&self, id: &str) -> Session {
        self.change(|account| account.sessions.get(id).cloned())
    }

    pub fn charges(&self) -> Vec<Charge> {
        self.account().charges.oldest_first().cloned().collect()
    }

    pub fn refunds(&self) -> Vec<Refund> {
        self.account().refunds.oldest_first().cloned().collect()
    }

    pub fn refunds_of(&self, charge: &str) -> Vec<Refund> {
        self.account().refunds.oldest_first().filter(|refund| refund.charge == charge).cloned().collect()
    }

    /// Every event, also those too old for the feed.
    pub fn events(&self) -> Vec<Event> {
        self.account().events.oldest_first().cloned().collect()
    }

    /// The requests received on a route, whatever became of them.
    pub fn requests(&self, route: &str) -> Vec<LoggedRequest> {
        lock(&self.server.requests)
            .iter()
            .filter(|request| request.route.starts_with(route))
            .cloned()
            .collect()
    }

    pub fn forget_requests(&self) {
        lock(&self.server.requests).clear();
    }
}

/// Time.
impl Stripe {
    /// The simulator's clock, in Unix seconds.
    pub fn now(&self) -> i64 {
        self.account().now()
    }

    /// Ages idempotency keys (24 h), open sessions (24 h), events (30 days) and the search lag.
    /// Whatever is created afterwards lies in the client's future.
    pub fn advance_clock(&self, by: Duration) {
        self.change(|account| account.advance_clock(by));
    }

    /// Forgets every stored reply, as a day would, without moving the clock.
    pub fn expire_idempotency_keys(&self) {
        lock(&self.server.idempotency).expire_all();
    }

    /// How old an object must be before search finds it: a minute at first. `None` withdraws search, as in India.
    pub fn set_search_lag(&self, lag: Option<Duration>) {
        self.account().search_lag = lag;
    }
}

/// Faults. Those queued for one route strike in the order of queueing, one for each request.
impl Stripe {
    pub fn fail_next(&self, route: &str, fault: Fault) {
        self.fail_times(route, 1, fault);
    }

    pub fn fail_times(&self, route: &str, times: usize, fault: Fault) {
        lock(&self.server.faults).queue(route, times, fault);
    }

    /// Keeps the next request on a route waiting. It goes on when released, even if its client has gone.
    pub fn hold_next(&self, route: &str, stage: Stage) -> Hold {
        lock(&self.server.faults).hold(route, stage)
    }

    /// Drops the queued faults that have not struck.
    pub fn clear_faults(&self) {
        lock(&self.server.faults).clear();
    }

    /// While on, every request gets 503 and nothing is executed.
    pub fn set_outage(&self, on: bool) {
        lock(&self.server.faults).outage = on;
    }

    /// Answers 429 to requests beyond this many in any one second. At first there is no limit.
    pub fn set_rate_limit(&self, per_second: Option<usize>) {
        lock(&self.server.faults).rate_limit = per_second;
    }

    /// Executes the requests that [`Fault::ErrorBeforeLateEffect`] put off.
    pub fn finish_late_effects(&self) {
        let late = std::mem::take(&mut lock(&self.server.faults).late);
        for call in late {
            // Its client already has its 500, so a refusal now reaches nobody.
            self.change(|account| Ok(call.execute(account).ok()));
        }
    }
}

/// Webhooks. To reorder or repeat them at will, choose [`Delivery::Dropped`] and `deliver` from `events`.
impl Stripe {
    /// Posts each later event to `url`, signed, retrying a few times until it gets a 2xx.
    pub fn send_webhooks_to(&self, url: &str) {
        self.server.webhooks.set_url(url);
    }

    pub fn webhook_secret(&self) -> &str {
        self.server.webhooks.secret()
    }

    pub fn set_delivery(&self, delivery: Delivery) {
        self.server.webhooks.set_delivery(delivery);
    }

    /// Posts one event now, once, and returns the receiver's status.
    pub async fn deliver(&self, event: &Event) -> reqwest::Result<u16> {
        Ok(self.server.webhooks.post(event).await?.as_u16())
    }

    /// The `Stripe-Signature` of a body sent at a Unix time.
    pub fn signature(&self, sent_at: i64, body: &str) -> String {
        self.server.webhooks.signature(sent_at, body)
    }
}
