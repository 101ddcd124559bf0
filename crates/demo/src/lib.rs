//! The demo: a simulated shop and Stripe on loopback, with the real agent working on a database of its own.

mod faults;
mod history;
mod opening;
mod shop;
pub mod stripe;

use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;
use std::sync::Arc;

use serde::Serialize;
use tempfile::TempDir;
use tokio::net::{TcpListener, TcpSocket};
use tokio_util::sync::{CancellationToken, DropGuard};
use unstuck_core::agent::Launch;
use unstuck_core::api::{Api, Host};
use unstuck_core::config::Config;
use unstuck_core::store::Store;
use unstuck_core::{Error, Result};

use faults::Panel;
pub use opening::{DoubleCharge, Opening};
pub use shop::Order;
use shop::Shop;
use stripe::Stripe;

const CONFIG: &str = include_str!("unstuck.toml");

/// Where a running demo is. `demo.json` in its folder holds the same.
#[derive(Debug, Clone, Serialize)]
pub struct Directions {
    /// For `unstuck --config`.
    pub config: PathBuf,
    /// The shop's address, such as `http://127.0.0.1:40123`.
    pub shop: String,
    pub opening: Opening,
}

pub struct Demo {
    pub directions: Directions,
    site: Site,
}

/// All that has to be taken down again.
struct Site {
    api: Api,
    store: Store,
    closing: DropGuard,
    folder: TempDir,
    _webhook_port: Option<TcpSocket>,
}

impl Demo {
    /// Returns once the opening troubles are in place. The agent is the `unstuck` beside this program.
    pub async fn start() -> Result<Self> {
        let folder = tempfile::Builder::new().prefix("unstuck-demo-").tempdir().map_err(cannot_start)?;
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await.map_err(cannot_start)?;
        let address = format!("http://{}", listener.local_addr().map_err(cannot_start)?);
        let stripe = Stripe::start().await.map_err(cannot_start)?;
        let (webhooks, reservation) = reserve_port().map_err(cannot_start)?;
        let config = folder.path().join("unstuck.toml");
        let text = CONFIG.replace("{shop}", &address).replace("{stripe}", stripe.base_url());
        std::fs::write(&config, text.replace("{webhooks}", &webhooks.to_string())).map_err(cannot_start)?;
        let store = Store::lazy(Config::load(&config)?.database()?)?;
        store.prepare().await?;

        let mut launch = Launch::beside_this_program(Some(config.clone()), "demo".into())?;
        launch.env = vec![
            ("UNSTUCK_DEMO_STRIPE_KEY".into(), stripe.secret_key().into()),
            ("UNSTUCK_DEMO_WEBHOOK_SECRET".into(), stripe.webhook_secret().into()),
            ("NO_PROXY".into(), Ipv4Addr::LOCALHOST.to_string()),
        ];
        let shop = Arc::new(Shop::new(store.clone(), stripe));
        let api = Api::new(store.clone(), Host::new(launch, Some(Arc::new(Panel(shop.clone())))));
        let closing = CancellationToken::new();
        let serving = axum::serve(listener, shop::router(shop.clone(), api.clone()));
        tokio::spawn(serving.with_graceful_shutdown(closing.clone().cancelled_owned()).into_future());
        let site =
            Site { api, store, closing: closing.clone().drop_guard(), folder, _webhook_port: reservation };

        let opened = async {
            let directions =
                Directions { config, shop: address, opening: opening::stage(&shop, &site.api).await? };
            site.publish(&directions).map_err(cannot_start)?;
            Ok(directions)
        };
        match opened.await {
            Ok(directions) => {
                shop.stripe.send_webhooks_to(&format!("http://{webhooks}"));
                tokio::spawn(closing.run_until_cancelled_owned(shop.trade()));
                Ok(Self { directions, site })
            }
            Err(error) => {
                site.take_down().await;
                Err(error)
            }
        }
    }

    /// Its agent is running, and its faults answer `Request::SetFault`.
    pub fn api(&self) -> &Api {
        &self.site.api
    }

    /// Ends the agent and the shop, and removes the demo's files.
    pub async fn stop(&self) {
        self.site.take_down().await;
    }
}

impl Site {
    /// Renames it into place, so that nobody reads half of it.
    fn publish(&self, directions: &Directions) -> io::Result<()> {
        let file = tempfile::NamedTempFile::new_in(&self.folder)?;
        serde_json::to_writer_pretty(&file, directions)?;
        Ok(file.persist(self.folder.path().join("demo.json")).map(drop)?)
    }

    async fn take_down(&self) {
        self.closing.token().cancel();
        self.api.host().stop_agent().await;
        self.store.close().await;
        if let Err(error) = std::fs::remove_dir_all(&self.folder) {
            tracing::warn!("Cannot remove {}: {error}", self.folder.path().display());
        }
    }
}

/// A port for the agent to listen on. On Linux it can do so beside a socket that is only bound, which keeps
/// the port from being handed to another program before the agent starts or while it restarts.
fn reserve_port() -> io::Result<(SocketAddr, Option<TcpSocket>)> {
    let socket = TcpSocket::new_v4()?;
    socket.set_reuseaddr(true)?;
    socket.bind((Ipv4Addr::LOCALHOST, 0).into())?;
    Ok((socket.local_addr()?, cfg!(target_os = "linux").then_some(socket)))
}

fn cannot_start(error: io::Error) -> Error {
    Error::fault(format!("Cannot start the demo: {error}"))
}

fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().expect("a simulated service panicked earlier")
}
