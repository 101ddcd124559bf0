//! What the agent calls: destinations, scheduled jobs and the steps of a parcel.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::extract::{Path, State};
use axum::http::{HeaderMap, StatusCode};
use serde::Serialize;

use super::Shop;
use crate::faults::Fault;
use crate::lock;

pub const UNPUBLISHED_TEMPLATE: &str = "gift-receipt";
const RECEIVED_KEPT: usize = 10_000;

type Answer = (StatusCode, &'static str);

#[derive(Default)]
pub struct Services {
    received: Mutex<VecDeque<Received>>,
    mended: AtomicBool,
    has_rates: AtomicBool,
}

/// A message that a destination has acknowledged.
#[derive(Clone, Serialize)]
pub struct Received {
    destination: String,
    id: String,
    topic: String,
    body: String,
}

impl Services {
    /// Removes the causes of the opening's stuck message and failed run, so that a retry works.
    pub fn mend(&self) {
        self.mended.store(true, Ordering::Relaxed);
    }

    fn is_mended(&self) -> bool {
        self.mended.load(Ordering::Relaxed)
    }

    pub fn received(&self) -> VecDeque<Received> {
        lock(&self.received).clone()
    }
}

pub async fn receive(
    State(shop): State<Arc<Shop>>,
    Path(destination): Path<String>,
    headers: HeaderMap,
    body: String,
) -> Answer {
    if destination == "invoicing" && shop.switches.is_on(Fault::DestinationDown) {
        return (StatusCode::SERVICE_UNAVAILABLE, "no healthy upstream");
    }
    if body.contains(UNPUBLISHED_TEMPLATE) && !shop.services.is_mended() {
        return (StatusCode::UNPROCESSABLE_ENTITY, "The template is not published");
    }
    let header =
        |name| headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default().to_owned();
    let mut received = lock(&shop.services.received);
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

pub async fn run_job(State(shop): State<Arc<Shop>>, Path(job): Path<String>) -> Answer {
    match job.as_str() {
        "import-rates" if !shop.services.is_mended() => {
            return (StatusCode::SERVICE_UNAVAILABLE, "The bank has not published today's rates");
        }
        "import-rates" => shop.services.has_rates.store(true, Ordering::Relaxed),
        "sync-prices" if shop.switches.is_on(Fault::StalledActivity) => std::future::pending().await,
        _ => {}
    }
    work().await
}

pub async fn check_rates(State(shop): State<Arc<Shop>>) -> Answer {
    match shop.services.has_rates.load(Ordering::Relaxed) {
        true => (StatusCode::OK, "The rates are current"),
        false => (StatusCode::NOT_FOUND, "There are no rates for today"),
    }
}

pub async fn remove_rates(State(shop): State<Arc<Shop>>) -> Answer {
    shop.services.has_rates.store(false, Ordering::Relaxed);
    (StatusCode::OK, "Removed today's rates")
}

pub async fn work() -> Answer {
    tokio::time::sleep(Duration::from_millis(fastrand::u64(100..700))).await;
    (StatusCode::OK, "Done")
}
