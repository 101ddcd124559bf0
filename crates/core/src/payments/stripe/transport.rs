//! One request to Stripe: its pinned version, our rate limit, and what each kind of error means.

use std::sync::atomic::{AtomicI64, Ordering};
use std::time::Duration;

use reqwest::{Client, Method, StatusCode};
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use tokio::sync::Mutex;
use tokio::time::Instant;

use crate::call::{self, Failure, Reply};
use crate::cause;
use crate::config::StripeSettings;
use crate::payments::provider::WriteReply;
use crate::retry::Pace;

const API_VERSION: &str = "2026-12-16.endive";
const LARGEST_REPLY: usize = 32 << 20;
const READ_ATTEMPTS: i64 = 3;
const READ_RETRIES: Pace = Pace::Backoff { base: Duration::from_millis(250), max: Duration::from_secs(2) };
const LONGEST_PAUSE: Duration = Duration::from_secs(5);

pub type Params<'a> = Vec<(&'a str, String)>;

pub struct Transport {
    http: Client,
    pub settings: StripeSettings,
    key: SecretString,
    next_slot: Mutex<Instant>,
    reads: AtomicI64,
}

#[derive(Default, Deserialize)]
struct ErrorBody {
    error: StripeError,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct StripeError {
    r#type: String,
    code: Option<String>,
    message: Option<String>,
}

impl Transport {
    pub fn new(http: Client, settings: StripeSettings, key: SecretString) -> Self {
        Self { http, settings, key, next_slot: Mutex::new(Instant::now()), reads: AtomicI64::new(0) }
    }

    pub fn is_live(&self) -> bool {
        super::is_live_key(&self.key)
    }

    pub fn take_reads(&self) -> i64 {
        self.reads.swap(0, Ordering::Relaxed)
    }

    pub async fn get<T: DeserializeOwned>(&self, path: &[&str], params: &Params<'_>) -> Result<T, Failure> {
        self.decode(self.read(path, params).await?)
    }

    /// `None` if Stripe answers with the status `absent`.
    pub async fn get_unless<T: DeserializeOwned>(
        &self,
        absent: StatusCode,
        path: &[&str],
        params: &Params<'_>,
    ) -> Result<Option<T>, Failure> {
        let reply = self.read(path, params).await?;
        if reply.status == absent { Ok(None) } else { self.decode(reply).map(Some) }
    }

    /// Sent once. Whether to send it again is decided from a fresh read, by the caller.
    pub async fn post<T: DeserializeOwned>(
        &self,
        path: &[&str],
        params: &Params<'_>,
        key: Option<&str>,
    ) -> Result<WriteReply<T>, Failure> {
        let reply = self.send(Method::POST, path, params, key).await?;
        match reply.status {
            StatusCode::BAD_REQUEST if error_in(&reply).r#type == "idempotency_error" => {
                Ok(WriteReply::KeyTaken)
            }
            StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => match self.failure(&reply) {
                Failure::Refused { cause } => Ok(WriteReply::Denied(cause)),
                other => Err(other),
            },
            _ => self.decode(reply).map(WriteReply::Done),
        }
    }

    async fn read(&self, path: &[&str], params: &Params<'_>) -> Result<Reply, Failure> {
        let mut attempt = 1;
        loop {
            let answer = self.send(Method::GET, path, params, None).await;
            let (again, after) = match &answer {
                Ok(reply) => {
                    self.reads.fetch_add(1, Ordering::Relaxed);
                    let by_status = matches!(reply.status.as_u16(), 409 | 429 | 500..);
                    (should_retry(reply).unwrap_or(by_status), reply.retry_after().unwrap_or_default())
                }
                Err(failure) => (!matches!(failure, Failure::Refused { .. }), Duration::ZERO),
            };
            if !again || attempt == READ_ATTEMPTS || after > LONGEST_PAUSE {
                return answer;
            }
            tokio::time::sleep(READ_RETRIES.delay(attempt).max(after)).await;
            attempt += 1;
        }
    }

    async fn send(
        &self,
        method: Method,
        path: &[&str],
        params: &Params<'_>,
        key: Option<&str>,
    ) -> Result<Reply, Failure> {
        let mut url = self.settings.base_url.0.clone();
        // Ids come from people and from shops' tables, so each is escaped as one segment.
        url.path_segments_mut().expect("an http address has a path").pop_if_empty().push("v1").extend(path);
        let mut request = match method {
            Method::GET => self.http.get(url).query(params),
            _ => self.http.post(url).form(params),
        };
        if let Some(key) = key {
            request = request.header("Idempotency-Key", key);
        }
        let request = request.bearer_auth(self.key.expose_secret()).header("Stripe-Version", API_VERSION);
        let mut next_slot = self.next_slot.lock().await;
        tokio::time::sleep_until(*next_slot).await;
        *next_slot = Instant::now() + Duration::from_secs(1) / self.settings.max_per_second.get();
        drop(next_slot);
        call::send(request, self.settings.timeout.0, LARGEST_REPLY).await
    }

    fn decode<T: DeserializeOwned>(&self, reply: Reply) -> Result<T, Failure> {
        if !reply.status.is_success() {
            return Err(self.failure(&reply));
        }
        let unreadable = |error| cause::readable(&format!("Stripe's reply cannot be read: {error}"));
        serde_json::from_slice(&reply.body).map_err(|error| Failure::Unknown { cause: unreadable(error) })
    }

    fn failure(&self, reply: &Reply) -> Failure {
        let StripeError { code, message, .. } = error_in(reply);
        // Stripe's messages quote part of the key.
        let is_key = |word: &str| {
            word.contains("k_live_") || word.contains("k_test_") || word.contains(self.key.expose_secret())
        };
        let words = message.as_deref().unwrap_or("no explanation").split_whitespace();
        let message: Vec<_> = words.map(|word| if is_key(word) { "(the key)" } else { word }).collect();
        let suffix = code.as_ref().map(|code| format!(" ({code})")).unwrap_or_default();
        let cause =
            format!("HTTP {}: {}{suffix}", reply.status.as_u16(), message.join(" ").trim_end_matches('.'));
        let cause = cause::readable(&cause);
        match (reply.status.as_u16(), code.as_deref()) {
            // Someone may yet approve it, and a request that holds the key may yet succeed.
            (_, Some("approval_required")) | (409 | 500.., _) => Failure::Unknown { cause },
            (408 | 429, _) => Failure::TryAgain { cause, after: reply.retry_after() },
            _ if should_retry(reply) == Some(true) => Failure::TryAgain { cause, after: reply.retry_after() },
            _ => Failure::Refused { cause },
        }
    }
}

fn should_retry(reply: &Reply) -> Option<bool> {
    reply.headers.get("stripe-should-retry").map(|value| value == "true")
}

fn error_in(reply: &Reply) -> StripeError {
    serde_json::from_slice::<ErrorBody>(&reply.body).unwrap_or_default().error
}
