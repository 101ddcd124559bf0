//! `unstuck serve`: the API and the window over HTTP, beside a supervised agent.

mod application;
mod door;
mod exchange;
mod listener;
mod monitoring;
mod openapi;
mod pages;
mod requests;
mod sharing;

use std::net::SocketAddr;
use std::sync::Arc;

use axum::Router;
use axum::middleware::{from_fn, from_fn_with_state, map_response};
use axum::routing::{get, post};
use tokio_util::sync::CancellationToken;
use unstuck_core::Result;
use unstuck_core::agent::{self, Launch};
use unstuck_core::api::{Api, Caller, Host};
use unstuck_core::config::{ApprovalSettings, Config};
use unstuck_core::store::Store;
use unstuck_core::team::tokens::Holder;
use unstuck_core::worker::{Worker, presence};

pub use listener::{Listener, listen_address};
pub use pages::Files;

use crate::agent::{LOG_FORMAT, start_logging_as};
use crate::output::Output;
use crate::stop_signal;

#[derive(clap::Args)]
pub struct Serve {
    /// An IP address and a port [default: `listen` under [server], or 127.0.0.1:7878]
    #[arg(long, value_name = "ADDRESS", value_parser = listen_address)]
    listen: Option<SocketAddr>,

    /// A proxy in front ends TLS, so plain HTTP may be served beyond loopback
    #[arg(long)]
    behind_proxy: bool,

    /// The name shown for its agent [default: the host's name]
    #[arg(long)]
    name: Option<String>,
}

pub async fn run(mut config: Config, arguments: Serve, files: Files, output: Output) -> Result<()> {
    let log_format = std::env::var(LOG_FORMAT).unwrap_or_else(|_| "json".into());
    start_logging_as(&log_format);
    let stopping = stop_signal()?;
    config.server.listen = arguments.listen.unwrap_or(config.server.listen);
    config.server.behind_proxy |= arguments.behind_proxy;
    let listener = Listener::bind(&config).await?;

    let store = Store::lazy(config.database()?)?;
    // A restart of the agent cannot mend a wrong config or database, so they are reported here, once.
    agent::loops(&Worker::new("", store.clone(), config.clone())?)?;
    store.prepare().await?;
    let name = arguments.name.unwrap_or_else(presence::host_name);
    let mut launch = Launch::beside_this_program(config.file.clone(), name)?;
    launch.env.push((LOG_FORMAT.into(), log_format));
    let api = Api::new(store.clone(), Host::new(launch, None));
    api.host().start_agent(&store)?;

    output.print(&serde_json::json!({ "address": listener.url }), |_| {
        format!(
            "Serving at {}\nSign in with a token from: unstuck token create NAME --role ROLE",
            listener.url
        )
    });
    let served = until_stopped(listener, api.clone(), &config, files, stopping).await;
    api.host().stop_agent().await;
    served
}

pub async fn until_stopped(
    listener: Listener,
    api: Api,
    config: &Config,
    files: Files,
    stopping: CancellationToken,
) -> Result<()> {
    let site = Arc::new(Site {
        api,
        approvals: Arc::new(config.approvals.clone()),
        files,
        door: door::Door::new(config.server.requests_per_second),
        reads: sharing::SharedReads::default(),
        keys_in_flight: application::KeysInFlight::default(),
        traffic: monitoring::Traffic::default(),
    });
    listener.serve(router(site), stopping).await
}

struct Site {
    api: Api,
    approvals: Arc<ApprovalSettings>,
    files: Files,
    door: door::Door,
    reads: sharing::SharedReads,
    keys_in_flight: application::KeysInFlight,
    traffic: monitoring::Traffic,
}

impl Site {
    fn caller(&self, holder: &Holder) -> Caller {
        Caller::with_token(holder, self.approvals.clone())
    }
}

fn router(site: Arc<Site>) -> Router {
    let behind_the_door = application::routes()
        .route("/api", post(requests::answer))
        .route("/metrics", get(monitoring::metrics))
        .method_not_allowed_fallback(exchange::wrong_method)
        .route_layer(from_fn_with_state(site.clone(), door::admit))
        .route_layer(from_fn(door::own_origin_only));
    behind_the_door
        .route("/healthz", get(monitoring::alive))
        .route("/readyz", get(monitoring::ready))
        .route("/openapi.json", get(openapi::document))
        .fallback(pages::file)
        .layer(map_response(pages::protect))
        .layer(from_fn_with_state(site.clone(), monitoring::observe))
        .with_state(site)
}
