//! Reading a request's body within the limits, and turning errors into replies.

use std::time::Duration;

use axum::Json;
use axum::body::{Body, Bytes, HttpBody};
use axum::http::header::{RETRY_AFTER, WWW_AUTHENTICATE};
use axum::http::{HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use serde::de::DeserializeOwned;
use serde_json::Value;
use unstuck_core::cause::readable;
use unstuck_core::{Error, ErrorCode};

const LARGEST_BODY: usize = 1 << 20;
const DEEPEST_NESTING: usize = 64;
const SLOWEST_BODY: Duration = Duration::from_secs(10);

/// An `Error` as JSON, under its status.
#[derive(Debug, Clone)]
pub struct Refusal(pub StatusCode, pub Error);

impl Refusal {
    pub fn invalid(status: StatusCode, message: impl Into<String>) -> Self {
        Self(status, Error::invalid(message))
    }
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        let status = match error.code {
            ErrorCode::Invalid => StatusCode::BAD_REQUEST,
            ErrorCode::SignedOut => StatusCode::UNAUTHORIZED,
            ErrorCode::Forbidden => StatusCode::FORBIDDEN,
            ErrorCode::NotFound => StatusCode::NOT_FOUND,
            ErrorCode::Refused | ErrorCode::Superseded => StatusCode::CONFLICT,
            ErrorCode::Limited => StatusCode::TOO_MANY_REQUESTS,
            ErrorCode::Unreachable | ErrorCode::Schema => StatusCode::SERVICE_UNAVAILABLE,
            ErrorCode::Config | ErrorCode::Fault => StatusCode::INTERNAL_SERVER_ERROR,
        };
        Self(status, error)
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let Self(status, error) = self;
        if status == StatusCode::INTERNAL_SERVER_ERROR {
            tracing::error!("{error}");
        }
        let mut response = (status, Json(error)).into_response();
        let (name, value) = match status {
            StatusCode::UNAUTHORIZED => (WWW_AUTHENTICATE, "Bearer"),
            StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE => (RETRY_AFTER, "1"),
            _ => return response,
        };
        response.headers_mut().insert(name, HeaderValue::from_static(value));
        response
    }
}

pub async fn wrong_method() -> Refusal {
    Refusal::invalid(
        StatusCode::METHOD_NOT_ALLOWED,
        "This address does not take that method. See /openapi.json.",
    )
}

pub async fn read(body: Body) -> Result<Bytes, Refusal> {
    let too_large =
        || Refusal::invalid(StatusCode::PAYLOAD_TOO_LARGE, "A request's body holds at most 1 MiB.");
    if body.size_hint().lower() > LARGEST_BODY as u64 {
        return Err(too_large());
    }
    match tokio::time::timeout(SLOWEST_BODY, axum::body::to_bytes(body, LARGEST_BODY)).await {
        Ok(read) => read.map_err(|_| too_large()),
        Err(_) => Err(Refusal::invalid(
            StatusCode::REQUEST_TIMEOUT,
            "A request's body must arrive within 10 seconds.",
        )),
    }
}

/// The body as `T`, and as plain JSON.
pub fn parse<T: DeserializeOwned>(body: &[u8]) -> Result<(T, Value), Error> {
    let too_deep =
        || Error::invalid(format!("A request's JSON nests at most {DEEPEST_NESTING} levels deep."));
    let wrong = |error: serde_json::Error| match error.to_string() {
        cause if cause.starts_with("recursion limit") => too_deep(),
        cause => Error::invalid(format!("The request is not valid: {}", readable(&cause))),
    };
    let json = serde_json::from_slice(body).map_err(wrong)?;
    match &json {
        json if depth(json) > DEEPEST_NESTING => Err(too_deep()),
        Value::Object(_) => Ok((serde_json::from_slice(body).map_err(wrong)?, json)),
        _ => Err(Error::invalid("A request's body is a JSON object.")),
    }
}

fn depth(json: &Value) -> usize {
    match json {
        Value::Array(values) => 1 + values.iter().map(depth).max().unwrap_or(0),
        Value::Object(fields) => 1 + fields.values().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}

/// Runs to its end even if the client hangs up, and turns a panic into an error.
pub async fn to_the_end<T: Send + 'static>(
    work: impl Future<Output = Result<T, Error>> + Send + 'static,
) -> Result<T, Error> {
    tokio::spawn(work)
        .await
        .unwrap_or_else(|_| Err(Error::fault("The request ended in a panic. See the server's log.")))
}
