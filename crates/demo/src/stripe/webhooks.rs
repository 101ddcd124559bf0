//! Signs events and posts them to the account's endpoint.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use chrono::Utc;
use hmac::{Hmac, KeyInit, Mac};
use reqwest::StatusCode;
use sha2::Sha256;
use tokio::runtime::Handle;
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

use super::objects::Event;
use super::{lock, random_id};

const TIMEOUT: Duration = Duration::from_secs(20);
const ATTEMPTS: u32 = 8;
const FIRST_PAUSE: Duration = Duration::from_millis(250);
const CONNECTIONS: usize = 4;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Delivery {
    /// Soon after the event, in no promised order.
    #[default]
    Normal,
    /// Never. The event is still in the feed.
    Dropped,
    Twice,
    /// An API request gets its reply only after the receiver has answered the webhooks that it caused.
    BeforeReply,
}

#[derive(Clone)]
pub struct Webhooks(Arc<Sender>);

struct Sender {
    secret: String,
    url: Mutex<Option<String>>,
    delivery: Mutex<Delivery>,
    client: std::sync::LazyLock<reqwest::Client>,
    connections: Semaphore,
    runtime: Handle,
    stopped: CancellationToken,
}

impl Webhooks {
    pub fn new(stopped: CancellationToken) -> Self {
        Self(Arc::new(Sender {
            secret: random_id("whsec"),
            url: Mutex::default(),
            delivery: Mutex::default(),
            client: std::sync::LazyLock::new(|| {
                let client = reqwest::Client::builder().no_proxy().tls_certs_only([]).timeout(TIMEOUT);
                client.build().expect("a client without certificates needs nothing from the system")
            }),
            connections: Semaphore::new(CONNECTIONS),
            runtime: Handle::current(),
            stopped,
        }))
    }

    pub fn secret(&self) -> &str {
        &self.0.secret
    }

    pub fn set_url(&self, url: &str) {
        *lock(&self.0.url) = Some(url.into());
    }

    pub fn set_delivery(&self, delivery: Delivery) {
        *lock(&self.0.delivery) = delivery;
    }

    fn delivery(&self) -> Delivery {
        if lock(&self.0.url).is_some() { *lock(&self.0.delivery) } else { Delivery::Dropped }
    }

    /// Sends the events of an API request whose reply is waiting.
    pub async fn send_for_request(&self, events: Vec<Event>) {
        if self.delivery() != Delivery::BeforeReply {
            return self.send_in_background(events);
        }
        for event in events {
            self.post_until_accepted(&event).await;
        }
    }

    pub fn send_in_background(&self, events: Vec<Event>) {
        let copies = match self.delivery() {
            Delivery::Dropped => 0,
            Delivery::Normal | Delivery::BeforeReply => 1,
            Delivery::Twice => 2,
        };
        for event in events.into_iter().flat_map(|event| std::iter::repeat_n(event, copies)) {
            let webhooks = self.clone();
            let sending = async move { webhooks.post_until_accepted(&event).await };
            self.0.runtime.spawn(self.0.stopped.clone().run_until_cancelled_owned(sending));
        }
    }

    async fn post_until_accepted(&self, event: &Event) {
        for attempt in 0..ATTEMPTS {
            if self.post(event).await.is_ok_and(|status| status.is_success()) {
                return;
            }
            tokio::time::sleep(FIRST_PAUSE * 2u32.pow(attempt)).await;
        }
    }

    pub async fn post(&self, event: &Event) -> reqwest::Result<StatusCode> {
        let url = lock(&self.0.url).clone().expect("call send_webhooks_to first");
        let _connection = self.0.connections.acquire().await;
        let body = event.body();
        // The receiver checks this against the real time, however far the simulator's clock was moved.
        let signature = self.signature(Utc::now().timestamp(), &body);
        let request = self.0.client.post(url).header("content-type", "application/json; charset=utf-8");
        Ok(request.header("stripe-signature", signature).body(body).send().await?.status())
    }

    pub fn signature(&self, sent_at: i64, body: &str) -> String {
        let mut mac = Hmac::<Sha256>::new_from_slice(self.secret().as_bytes()).expect("HMAC takes any key");
        mac.update(format!("{sent_at}.{body}").as_bytes());
        format!("t={sent_at},v1={}", hex::encode(mac.finalize().into_bytes()))
    }
}
