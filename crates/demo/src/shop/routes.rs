//! What the shop serves: its services for the agent, and a view of the demo from outside.

use std::sync::Arc;

use axum::extract::{Path, State};
use axum::http::{Method, StatusCode};
use axum::routing::{get, post, put};
use axum::{Json, Router};
use unstuck_core::ErrorCode;
use unstuck_core::api::{Api, Caller, DemoControls, Request};

use super::{Shop, services};
use crate::faults::Panel;

type Open = State<Arc<Shop>>;

pub fn router(shop: Arc<Shop>, api: Api) -> Router {
    Router::new()
        .route("/destinations/{name}", post(services::receive))
        .route("/jobs/{name}", post(services::run_job))
        .route("/rates", get(services::check_rates).delete(services::remove_rates))
        .route("/steps/{name}", post(services::work))
        .route("/received", get(async |shop: Open| Json(shop.services.received())))
        .route("/stripe/charges", get(async |shop: Open| Json(shop.stripe.charges())))
        .route("/stripe/refunds", get(async |shop: Open| Json(shop.stripe.refunds())))
        .route("/faults", get(async |State(shop): Open| Json(Panel(shop).faults())))
        .with_state(shop)
        .route("/faults/{name}", put(switch).delete(switch))
        .with_state(api)
}

async fn switch(State(api): State<Api>, method: Method, Path(name): Path<String>) -> (StatusCode, String) {
    match api.handle(&Caller::local(), Request::SetFault { name, on: method == Method::PUT }).await {
        Ok(_) => (StatusCode::NO_CONTENT, String::new()),
        Err(error) if error.code == ErrorCode::Invalid => (StatusCode::NOT_FOUND, format!("{error}\n")),
        Err(error) => (StatusCode::CONFLICT, format!("{error}\n")),
    }
}
