//! Calls to the outside. Each has a timeout, and no transaction may span one.

mod endpoint;

use std::panic::AssertUnwindSafe;
use std::time::Duration;

use chrono::{DateTime, Utc};
use futures_util::FutureExt;
use reqwest::header::{HeaderMap, RETRY_AFTER};
use reqwest::{Client, ClientBuilder, RequestBuilder, StatusCode};

pub use endpoint::Endpoint;

use crate::time::in_words;
use crate::{Error, Result, cause};

/// Enough of a reply to explain a failure.
pub const EXCERPT_BYTES: usize = 4096;
const PRODUCT: &str = concat!("unstuck/", env!("CARGO_PKG_VERSION"));
const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(3600);

/// How a call ended, when it was not done.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Failure {
    /// It had no effect, and may work later.
    TryAgain { cause: String, after: Option<Duration> },
    /// It had no effect, and repeating it will not help.
    Refused { cause: String },
    /// It may have had its effect.
    Unknown { cause: String },
}

impl Failure {
    fn no_connection(cause: &str) -> Self {
        Self::TryAgain { cause: format!("Cannot connect: {cause}"), after: None }
    }

    fn no_reply(error: &dyn std::error::Error) -> Self {
        Self::Unknown { cause: format!("No reply: {}", root_cause(error)) }
    }

    fn timed_out(timeout: Duration) -> Self {
        Self::Unknown { cause: format!("No reply within {}", in_words(timeout)) }
    }

    pub fn cause(&self) -> &str {
        match self {
            Self::TryAgain { cause, .. } | Self::Refused { cause } | Self::Unknown { cause } => cause,
        }
    }

    pub fn retry_after(&self) -> Option<Duration> {
        match self {
            Self::TryAgain { after, .. } => *after,
            _ => None,
        }
    }
}

#[derive(Debug)]
pub struct Reply {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
    /// False when the body was cut off, by the size limit or the timeout.
    pub whole: bool,
}

impl Reply {
    fn new(status: StatusCode, headers: HeaderMap) -> Self {
        Self { status, headers, body: Vec::new(), whole: false }
    }

    /// False once the body has passed the limit.
    fn take_in(&mut self, chunk: &[u8], limit: usize) -> bool {
        let room = limit - self.body.len();
        self.body.extend_from_slice(&chunk[..chunk.len().min(room)]);
        chunk.len() <= room
    }

    /// Only 2xx is done.
    pub fn done(self) -> Result<Self, Failure> {
        if self.status.is_success() { Ok(self) } else { Err(self.failure()) }
    }

    pub fn failure(&self) -> Failure {
        let body = cause::readable(&String::from_utf8_lossy(&self.body));
        let cause = format!("HTTP {}{}{body}", self.status, if body.is_empty() { "" } else { ": " });
        match self.status.as_u16() {
            408 | 425 | 429 | 503 => Failure::TryAgain { cause, after: self.retry_after() },
            500.. => Failure::Unknown { cause },
            _ => Failure::Refused { cause },
        }
    }

    pub fn retry_after(&self) -> Option<Duration> {
        let text = self.headers.get(RETRY_AFTER)?.to_str().ok()?.trim();
        let wait = match text.parse() {
            Ok(seconds) => Duration::from_secs(seconds),
            Err(_) => (DateTime::parse_from_rfc2822(text).ok()?.to_utc() - Utc::now()).to_std().ok()?,
        };
        Some(wait.min(LONGEST_RETRY_AFTER))
    }
}

pub fn client() -> Result<Client> {
    build(client_builder())
}

/// Follows no redirect: that would turn a POST into a GET, or send it somewhere nobody configured.
pub(crate) fn client_builder() -> ClientBuilder {
    Client::builder().user_agent(PRODUCT).redirect(reqwest::redirect::Policy::none())
}

pub(crate) fn build(builder: ClientBuilder) -> Result<Client> {
    builder.build().map_err(|error| Error::fault(format!("Cannot set up HTTP: {}", root_cause(&error))))
}

/// Any status is a reply. Without one, the failure is `TryAgain` if no connection was made, else `Unknown`.
pub async fn send(request: RequestBuilder, timeout: Duration, body_limit: usize) -> Result<Reply, Failure> {
    // The URL may hold a secret, so it stays out of the cause.
    let mut response =
        request.timeout(timeout).send().await.map_err(|error| classify(&error.without_url(), timeout))?;
    let mut reply = Reply::new(response.status(), std::mem::take(response.headers_mut()));
    reply.whole = loop {
        match response.chunk().await {
            Ok(Some(chunk)) if reply.take_in(&chunk, body_limit) => {}
            ended => break matches!(ended, Ok(None)),
        }
    };
    Ok(reply)
}

/// Runs one attempt, so that a panic inside it fails that attempt alone, with its cause.
pub async fn guarded<T>(attempt: impl Future<Output = Result<T, Failure>>) -> Result<T, Failure> {
    let ended = AssertUnwindSafe(attempt).catch_unwind().await;
    ended.unwrap_or_else(|panic| Err(Failure::Unknown { cause: cause::of_panic(&*panic) }))
}

fn classify(error: &reqwest::Error, timeout: Duration) -> Failure {
    if error.is_connect() {
        Failure::no_connection(&root_cause(error))
    } else if error.is_builder() {
        Failure::Refused { cause: format!("Cannot build the request: {}", root_cause(error)) }
    } else if error.is_timeout() {
        Failure::timed_out(timeout)
    } else {
        Failure::no_reply(error)
    }
}

fn root_cause(mut error: &dyn std::error::Error) -> String {
    while let Some(source) = error.source() {
        error = source;
    }
    cause::readable(&error.to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_panic_fails_its_attempt_with_the_cause() {
        let ended = guarded::<()>(async { panic!("index {} is out of range", 7) }).await;
        assert_eq!(ended, Err(Failure::Unknown { cause: "panicked: index 7 is out of range".into() }));
    }
}
