//! What the window talks to: the API over the user's database or the demo's, and the agent beside it.

use std::path::{Path, PathBuf};

use clap::Parser;
use tokio::sync::Mutex;
use unstuck_core::Result;
use unstuck_core::agent::Launch;
use unstuck_core::api::{Api, Host};
use unstuck_core::config::Config;
use unstuck_core::store::{Engine, Store};
use unstuck_core::worker::presence;
use unstuck_demo::Demo;

/// Unstuck's window.
#[derive(Parser)]
#[command(name = "unstuck-desktop", version)]
pub struct Options {
    /// The config file [default: unstuck.toml here, or in your config folder]
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// Open a simulated shop, with a database of its own
    #[arg(long, conflicts_with = "config")]
    pub demo: bool,
}

pub struct Backend {
    options: Options,
    running: Mutex<Option<Running>>,
}

enum Running {
    Own(Api),
    Demo(Box<Demo>),
}

impl Running {
    fn api(&self) -> Api {
        match self {
            Self::Own(api) => api.clone(),
            Self::Demo(demo) => demo.api().clone(),
        }
    }
}

impl Backend {
    pub fn new(options: Options) -> Self {
        Self { options, running: Mutex::default() }
    }

    /// Starts on first use. After a failure it tries afresh, so a mended config needs no restart.
    pub async fn api(&self) -> Result<Api> {
        let mut running = self.running.lock().await;
        if let Some(running) = &*running {
            return Ok(running.api());
        }
        let started = match self.options.demo {
            true => Running::Demo(Demo::start().await?.into()),
            false => Running::Own(open(self.options.config.as_deref()).await?),
        };
        Ok(running.insert(started).api())
    }

    /// Lets a start that is under way finish, so that nothing is left behind.
    pub async fn stop(&self) {
        match &*self.running.lock().await {
            Some(Running::Own(api)) => api.host().stop_agent().await,
            Some(Running::Demo(demo)) => demo.stop().await,
            None => {}
        }
    }
}

/// PostgreSQL may be a team's, so it is neither migrated nor given an agent unasked.
async fn open(config: Option<&Path>) -> Result<Api> {
    let config = Config::find(config)?;
    let store = Store::lazy(config.database()?)?;
    let embedded = store.engine() == Engine::Sqlite;
    if embedded {
        store.prepare().await?;
    }
    let host = Host::new(Launch::beside_this_program(config.file.clone(), presence::host_name())?, None);
    if config.agent.start_with_window.unwrap_or(embedded) {
        host.start_agent(&store)?;
    }
    Ok(Api::new(store, host))
}
