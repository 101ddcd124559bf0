//! What the server tells its keepers: `/healthz`, `/readyz`, `/metrics`, and a log line for each request.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Instant;

use axum::extract::{ConnectInfo, Request, State};
use axum::http::header::CONTENT_TYPE;
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;
use unstuck_core::Error;
use unstuck_core::api::{self, Caller, Overview};
use unstuck_core::store::schema;
use unstuck_core::team::tokens::Holder;

use super::Site;
use super::door::for_strangers;
use super::exchange::Refusal;

type Labels = Vec<(&'static str, String)>;

/// What a request turned out to be. Logs hold this and never the path or the body, where anything may stand.
#[derive(Clone)]
pub struct Operation {
    pub name: String,
    pub writes: bool,
}

pub struct Traffic {
    requests: Family<Labels, Counter>,
    seconds: Family<Labels, Histogram, fn() -> Histogram>,
}

impl Default for Traffic {
    fn default() -> Self {
        let buckets: fn() -> Histogram = || Histogram::new(exponential_buckets(0.001, 2.0, 13));
        Self { requests: Family::default(), seconds: Family::new_with_constructor(buckets) }
    }
}

pub async fn observe(
    State(site): State<Arc<Site>>,
    ConnectInfo(peer): ConnectInfo<SocketAddr>,
    request: Request,
    next: Next,
) -> Response {
    let routes = ["/api", "/v1", "/metrics", "/healthz", "/readyz", "/openapi.json"];
    let route = routes.into_iter().find(|route| request.uri().path().starts_with(route)).unwrap_or("/");
    let started = Instant::now();
    let response = next.run(request).await;
    let (status, took) = (response.status().as_u16(), started.elapsed());
    let (known, holder) = (response.extensions().get::<Operation>(), response.extensions().get::<Holder>());
    let operation = known.map_or(route, |known| &known.name);

    let mut labels = vec![("operation", operation.to_owned())];
    site.traffic.seconds.get_or_create(&labels).observe(took.as_secs_f64());
    labels.push(("status", status.to_string()));
    site.traffic.requests.get_or_create(&labels).inc();

    let (actor, role) = (holder.map(|holder| &*holder.name), holder.map(|holder| holder.role.as_str()));
    let ms = took.as_millis() as u64;
    // Windows poll all day, and a flood that is being turned away must not fill the disk instead.
    if holder.is_some() && matches!(status, 403 | 500..) || known.is_some_and(|known| known.writes) {
        tracing::info!(operation, status, actor, role, ms, peer = %peer.ip(), "Request");
    } else {
        tracing::debug!(operation, status, actor, role, ms, peer = %peer.ip(), "Request");
    }
    response
}

pub async fn alive() -> &'static str {
    "alive\n"
}

/// Whether a load balancer should send requests here: the database answers, and has this program's tables.
pub async fn ready(State(site): State<Arc<Site>>) -> Result<&'static str, Refusal> {
    let checking = async { schema::check(site.api.store().await?).await };
    checking.await.map_err(for_strangers)?;
    Ok("ready\n")
}

/// Any token may read these: they hold counts and configured names, and nothing of any customer.
pub async fn metrics(State(site): State<Arc<Site>>) -> Result<Response, Refusal> {
    let mut registry = Registry::with_prefix("unstuck");
    registry.register("http_requests", "Requests to this server", site.traffic.requests.clone());
    registry.register("http_request_duration_seconds", "Time to answer them", site.traffic.seconds.clone());
    if let api::Response::Overview(overview) =
        site.api.handle(&Caller::named("metrics"), api::Request::Overview).await?
    {
        describe(&overview, &mut registry);
    }
    let mut text = String::new();
    prometheus_client::encoding::text::encode(&mut text, &registry)
        .map_err(|error| Error::fault(error.to_string()))?;
    Ok(([(CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")], text).into_response())
}

fn describe(overview: &Overview, registry: &mut Registry) {
    let agents = Gauge::<i64>::default();
    agents.set(overview.agents.len() as i64);
    registry.register("agents_alive", "Agents that hold a lease", agents);
    let mut family = |name: &str, help: &str| {
        let family = Family::<Labels, Gauge>::default();
        registry.register(name, help, family.clone());
        move |labels: Labels, value: i64| _ = family.get_or_create(&labels).set(value)
    };
    let items = family("items", "Items in each state, alerts and approvals among them");
    for counts in &overview.counts {
        for state in &counts.states {
            items(vec![("kind", counts.kind.to_string()), ("state", state.state.clone())], state.count);
        }
    }
    let backlog = family("backlog_messages", "Messages that wait for a destination");
    let age = family("backlog_age_seconds", "How long the first of them has waited");
    for destination in &overview.destinations {
        let (labels, facts) = (vec![("destination", destination.id.clone())], &destination.facts);
        backlog(labels.clone(), facts.backlog);
        age(labels, facts.oldest_at.map_or(0, |oldest| overview.now.since(oldest).as_secs() as i64));
    }
    let at_risk = family("money_at_risk", "Captured money that is owed back or unfulfilled, in minor units");
    for money in overview.money_at_risk.iter().filter(|money| money.currency.chars().all(char::is_alphabetic))
    {
        at_risk(vec![("currency", money.currency.clone())], money.amount);
    }
}
