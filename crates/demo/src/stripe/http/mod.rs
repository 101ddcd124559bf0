//! The way of a request: log, faults, key, version, parameters, idempotency, execution, webhooks, reply.

mod endpoints;
mod expand;
mod idempotency;
mod lists;
mod params;
mod search;
mod writes;

use std::io;
use std::sync::Arc;
use std::time::Instant;

use axum::Router;
use axum::body::{Body, Bytes};
use axum::extract::State;
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::response::Response;
use chrono::DateTime;
use serde_json::{Value, json};

use super::error::{ApiError, Result};
use super::faults::{Fault, Gate, Mishap, Stage};
use super::{ACCOUNT_VERSION, API_VERSION, Server, lock, random_id};
pub use endpoints::Call;
pub use idempotency::Idempotency;
use params::Params;

#[derive(Clone, Debug)]
pub struct LoggedRequest {
    /// Such as `POST /v1/refunds`.
    pub route: String,
    pub idempotency_key: Option<String>,
    pub version: Option<String>,
    pub received: Instant,
    params: Params,
}

impl LoggedRequest {
    /// A query or form parameter by its full name, such as `metadata[order_id]`.
    pub fn param(&self, name: &str) -> Option<&str> {
        self.params.get(name)
    }
}

#[derive(Clone)]
struct Reply {
    status: StatusCode,
    body: Value,
    should_retry: Option<bool>,
    executed: bool,
    replayed: bool,
}

impl From<Result<Value>> for Reply {
    fn from(result: Result<Value>) -> Self {
        let (status, should_retry, executed, body) = match result {
            Ok(body) => (StatusCode::OK, None, true, body),
            Err(error) => {
                (error.status, error.should_retry, error.executed, json!({ "error": error.details() }))
            }
        };
        Self { status, body, should_retry, executed, replayed: false }
    }
}

pub(super) fn router(server: Arc<Server>) -> Router {
    Router::new().fallback(receive).with_state(server)
}

async fn receive(
    State(server): State<Arc<Server>>,
    method: Method,
    uri: Uri,
    headers: HeaderMap,
    body: Bytes,
) -> Response {
    let header = |name| headers.get(name).and_then(|value| value.to_str().ok()).map(str::to_owned);
    let request = LoggedRequest {
        route: format!("{method} {}", uri.path()),
        idempotency_key: header("idempotency-key"),
        version: header("stripe-version"),
        received: Instant::now(),
        params: Params::parse(uri.query().unwrap_or_default(), &body),
    };
    lock(&server.requests).push(request.clone());
    let authorization = header("authorization");
    // A task of its own, because Stripe finishes a request whose client has hung up.
    let answering = server.stopped.clone().run_until_cancelled_owned(async move {
        let reply = server.answer(&request, authorization.as_deref()).await?;
        Some(server.respond(&request, reply))
    });
    let response = tokio::spawn(answering).await.expect("the simulator panicked");
    response.flatten().unwrap_or_else(broken_connection)
}

/// A body that fails at once makes the server close the connection before it has sent a byte.
fn broken_connection() -> Response {
    let failure = std::future::ready(Err::<Bytes, _>(io::Error::from(io::ErrorKind::ConnectionReset)));
    Response::new(Body::from_stream(futures_util::stream::once(failure)))
}

impl Server {
    /// `None` is a broken connection.
    async fn answer(&self, request: &LoggedRequest, authorization: Option<&str>) -> Option<Reply> {
        let (fault, gate) = match lock(&self.faults).strike(&request.route) {
            Some(Mishap::Fault(Fault::LoseRequest)) => return None,
            Some(Mishap::Fault(fault)) => (Some(fault), None),
            Some(Mishap::Hold(gate)) => (None, Some(gate)),
            None => (None, None),
        };
        let gate_at = |stage| gate.as_ref().filter(|gate| gate.stage == stage);
        let reply = match self.admit(request, authorization, fault) {
            Ok(call) => self.execute_once(request, call, fault, gate_at(Stage::BeforeExecuting)).await,
            Err(error) => Err(error).into(),
        };
        if let Some(gate) = &gate {
            gate.pass().await;
        }
        (fault != Some(Fault::LoseReply)).then_some(reply)
    }

    fn admit(
        &self,
        request: &LoggedRequest,
        authorization: Option<&str>,
        fault: Option<Fault>,
    ) -> Result<Call> {
        fault.map_or(Ok(()), Fault::rejection)?;
        let key = authorization.and_then(|value| value.strip_prefix("Bearer ")).unwrap_or_default();
        if key != self.secret_key && key != self.read_only_key {
            return Err(ApiError::rejected(StatusCode::UNAUTHORIZED, "Invalid API Key provided."));
        }
        if key == self.read_only_key && !request.route.starts_with("GET ") {
            let message = "The provided key does not have the required permissions for this endpoint.";
            return Err(ApiError::rejected(StatusCode::FORBIDDEN, message));
        }
        if let Some(version) =
            request.version.as_deref().filter(|v| ![API_VERSION, ACCOUNT_VERSION].contains(v))
        {
            let message = format!("Invalid Stripe API version: {version}");
            return Err(ApiError::rejected(StatusCode::BAD_REQUEST, message));
        }
        Call::new(&request.route, request.params.clone())
    }

    async fn execute_once(
        &self,
        request: &LoggedRequest,
        call: Call,
        fault: Option<Fault>,
        gate: Option<&Gate>,
    ) -> Reply {
        let now = lock(&self.account).now();
        if let Some(reply) = lock(&self.idempotency).begin(request, now) {
            return reply;
        }
        if let Some(gate) = gate {
            gate.pass().await;
        }
        let (result, events) = {
            let mut account = lock(&self.account);
            let result = match fault {
                Some(Fault::Refuse(code)) => Err(ApiError::refused(code.replace('_', " ")).code(code)),
                Some(Fault::ErrorWithoutEffect) => Err(ApiError::internal()),
                Some(Fault::ErrorAfterEffect) => {
                    drop(call.execute(&mut account));
                    Err(ApiError::internal())
                }
                Some(Fault::ErrorBeforeLateEffect) => {
                    lock(&self.faults).late.push(call);
                    Err(ApiError::internal())
                }
                _ => call.execute(&mut account),
            };
            (result, account.take_unsent_events())
        };
        let reply = Reply::from(result);
        lock(&self.idempotency).finish(request, &reply);
        self.webhooks.send_for_request(events).await;
        reply
    }

    fn respond(&self, request: &LoggedRequest, reply: Reply) -> Response {
        let now = DateTime::from_timestamp(lock(&self.account).now(), 0).unwrap_or_default();
        let mut response = Response::builder()
            .status(reply.status)
            .header("content-type", "application/json")
            .header("date", now.format("%a, %d %b %Y %H:%M:%S GMT").to_string())
            .header("request-id", random_id("req"))
            .header("stripe-version", request.version.as_deref().unwrap_or(ACCOUNT_VERSION));
        if let Some(retry) = reply.should_retry {
            response = response.header("stripe-should-retry", retry.to_string());
        }
        if reply.replayed {
            response = response.header("idempotent-replayed", "true");
        }
        response.body(reply.body.to_string().into()).expect("every header value is ASCII")
    }
}
