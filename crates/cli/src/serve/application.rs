//! `/v1`, for applications. One table gives both the routes and their part of the OpenAPI document.

use std::collections::HashSet;
use std::sync::{Arc, Mutex, PoisonError};

use axum::extract::rejection::PathRejection;
use axum::extract::{Path, Request, State};
use axum::http::header::RETRY_AFTER;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Extension, Json, Router};
use schemars::{Schema, SchemaGenerator};
use serde::de::DeserializeOwned;
use unstuck_core::api::application::{NewMessage, TriggerTime, Write, Written};
use unstuck_core::orders::NewOrder;
use unstuck_core::schedule::JobReport;
use unstuck_core::team::tokens::Holder;
use unstuck_core::{Error, Result};

use super::Site;
use super::exchange::{self, Refusal};
use super::monitoring::Operation;

pub const LONGEST_KEY: usize = 255;
pub const ORDER: &str = "/v1/orders/{id}";

pub struct Endpoint {
    pub name: &'static str,
    pub path: &'static str,
    pub summary: &'static str,
    pub success: StatusCode,
    pub body: Option<fn(&mut SchemaGenerator) -> Schema>,
    /// From the path's parameters and the body.
    write: fn(&[String], &[u8]) -> Result<Write>,
}

pub static WRITES: [Endpoint; 5] = [
    Endpoint {
        name: "create_order",
        path: "/v1/orders",
        summary: "Create an order",
        success: StatusCode::CREATED,
        body: Some(SchemaGenerator::subschema_for::<NewOrder>),
        write: |_, body| fields(body).map(Write::CreateOrder),
    },
    Endpoint {
        name: "finish_step",
        path: "/v1/orders/{id}/steps/{step}/finish",
        summary: "Finish the awaited step that an order is at",
        success: StatusCode::OK,
        body: None,
        write: |path, _| Ok(Write::FinishStep { order: path[0].clone(), step: path[1].clone() }),
    },
    Endpoint {
        name: "trigger_activity",
        path: "/v1/activities/{name}/trigger",
        summary: "Start an activity's scheduled run early, or join it if it has started",
        success: StatusCode::OK,
        body: Some(SchemaGenerator::subschema_for::<TriggerTime>),
        write: |path, body| Ok(Write::Trigger { activity: path[0].clone(), when: fields(body)? }),
    },
    Endpoint {
        name: "report_run",
        path: "/v1/activities/{name}/reports",
        summary: "Report on a run of a watched activity",
        success: StatusCode::OK,
        body: Some(SchemaGenerator::subschema_for::<JobReport>),
        write: |path, body| Ok(Write::Report { activity: path[0].clone(), report: fields(body)? }),
    },
    Endpoint {
        name: "publish_message",
        path: "/v1/messages",
        summary: "Put a message in the outbox",
        success: StatusCode::CREATED,
        body: Some(SchemaGenerator::subschema_for::<NewMessage>),
        write: |_, body| fields(body).map(Write::Publish),
    },
];

fn fields<T: DeserializeOwned>(body: &[u8]) -> Result<T> {
    Ok(exchange::parse(if body.is_empty() { b"{}" } else { body })?.0)
}

type Parameters = Result<Path<Vec<String>>, PathRejection>;

pub fn routes() -> Router<Arc<Site>> {
    WRITES.iter().fold(Router::new().route(ORDER, get(order)), |router, endpoint| {
        let handler = move |State(site), Extension(holder), path: Parameters, request: Request| async move {
            let operation = Operation { name: endpoint.name.into(), writes: true };
            (Extension(operation), write(endpoint, site, holder, path, request).await)
        };
        router.route(endpoint.path, post(handler))
    })
}

async fn order(
    State(site): State<Arc<Site>>,
    Extension(holder): Extension<Holder>,
    path: Parameters,
) -> Result<Response, Refusal> {
    Ok(Json(site.api.order_receipt(&site.caller(&holder), &parameters(path)?[0]).await?).into_response())
}

async fn write(
    endpoint: &Endpoint,
    site: Arc<Site>,
    holder: Holder,
    path: Parameters,
    request: Request,
) -> Result<Response, Refusal> {
    let key = idempotency_key(request.headers())?;
    let body = exchange::read(request.into_body()).await?;
    let write = (endpoint.write)(&parameters(path)?, &body)?;
    let written = exchange::to_the_end(async move {
        let Some(_in_flight) = site.keys_in_flight.enter(&holder.name, &key) else { return Ok(None) };
        site.api.write(&site.caller(&holder), &key, &write).await.map(Some)
    });
    let Some(written) = written.await? else {
        // The header tells it from a 409 that is final.
        let running = "A request with this Idempotency-Key is still running. Send it again shortly.";
        return Ok(([(RETRY_AFTER, "1")], Refusal::from(Error::refused(running))).into_response());
    };
    match written {
        Written::Now(reply) => Ok((endpoint.success, Json(reply)).into_response()),
        Written::Before(reply) => {
            Ok((endpoint.success, [("idempotent-replayed", "true")], Json(reply)).into_response())
        }
        Written::KeyIsTaken => Err(Refusal::invalid(
            StatusCode::UNPROCESSABLE_ENTITY,
            "This Idempotency-Key was used for another request. Use a new key.",
        )),
    }
}

fn parameters(path: Parameters) -> Result<Vec<String>> {
    path.map(|path| path.0).map_err(|wrong| Error::invalid(wrong.body_text()))
}

/// The draft puts it in double quotes, and most clients do not. Both spell the same key.
fn idempotency_key(headers: &HeaderMap) -> Result<String> {
    let text =
        headers.get("idempotency-key").and_then(|value| value.to_str().ok()).unwrap_or_default().trim();
    let key = text.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(text);
    if !(1..=LONGEST_KEY).contains(&key.len()) {
        return Err(Error::invalid(format!(
            "Every write needs an Idempotency-Key header of 1 to {LONGEST_KEY} ASCII characters, such as a UUID. \
             Send the same one with each retry."
        )));
    }
    Ok(key.to_owned())
}

/// Answers a hasty repeat at once, where it would hold a database connection while it waits for the first.
#[derive(Default)]
pub struct KeysInFlight(Mutex<HashSet<[String; 2]>>);

struct InFlight<'a>(&'a KeysInFlight, [String; 2]);

impl KeysInFlight {
    fn enter(&self, holder: &str, key: &str) -> Option<InFlight<'_>> {
        let key = [holder, key].map(str::to_owned);
        let is_first = self.0.lock().unwrap_or_else(PoisonError::into_inner).insert(key.clone());
        is_first.then(|| InFlight(self, key))
    }
}

impl Drop for InFlight<'_> {
    fn drop(&mut self) {
        self.0.0.lock().unwrap_or_else(PoisonError::into_inner).remove(&self.1);
    }
}
