//! What the shop serves: the agent's destinations, and a view of the demo from outside.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use axum::extract::{Path, State};
use axum::http::{HeaderMap, Method, StatusCode};
use axum::routing::{get, post, put};
use axum::{Json, Router};
use serde::Serialize;
use unstuck_core::ErrorCode;
use unstuck_core::api::{Api, Caller, DemoControls, Request};

use super::Shop;
use crate::faults::{Fault, Panel};
use crate::lock;

const RECEIVED_KEPT: usize = 10_000;

type Answer = (StatusCode, &'static str);

/// A message that a destination has acknowledged.
#[derive(Clone, Serialize)]
pub struct Received {
    destination: String,
    id: String,
    topic: String,
    body: String,
}

pub fn router(shop: Arc<Shop>, api: Api) -> Router {
    Router::new()
        .route("/destinations/{name}", post(receive))
        .route("/received", get(async |State(shop): State<Arc<Shop>>| Json(lock(&shop.received).clone())))
        .route("/faults", get(async |State(shop)| Json(Panel(shop).faults())))
        .with_state(shop)
        .route("/faults/{name}", put(switch).delete(switch))
        .with_state(api)
}

async fn receive(
    State(shop): State<Arc<Shop>>,
    Path(destination): Path<String>,
    headers: HeaderMap,
    body: String,
) -> Answer {
    if destination == "invoicing" && shop.switches.is_on(Fault::DestinationDown) {
        return (StatusCode::SERVICE_UNAVAILABLE, "no healthy upstream");
    }
    if body.contains("gift-receipt") && !shop.mended.load(Ordering::Relaxed) {
        return (StatusCode::UNPROCESSABLE_ENTITY, "Template gift-receipt is not published");
    }
    let header =
        |name| headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default().to_owned();
    let mut received = lock(&shop.received);
    if received.len() == RECEIVED_KEPT {
        received.pop_front();
    }
    received.push_back(Received {
        destination,
        id: header("webhook-id"),
        topic: header("unstuck-topic"),
        body,
    });
    (StatusCode::OK, "")
}

async fn switch(State(api): State<Api>, method: Method, Path(name): Path<String>) -> (StatusCode, String) {
    match api.handle(&Caller::local(), Request::SetFault { name, on: method == Method::PUT }).await {
        Ok(_) => (StatusCode::NO_CONTENT, String::new()),
        Err(error) if error.code == ErrorCode::Invalid => (StatusCode::NOT_FOUND, format!("{error}\n")),
        Err(error) => (StatusCode::CONFLICT, format!("{error}\n")),
    }
}
