//! One open profile: the API over its database and the agent beside it, a team server, or the demo.

use std::path::Path;
use std::sync::Arc;

use serde_json::Value;
use unstuck_core::agent::Launch;
use unstuck_core::api::{Api, Caller, Host};
use unstuck_core::config::Config;
use unstuck_core::setup::TeamServer;
use unstuck_core::store::{Engine, Location, Store, schema};
use unstuck_core::worker::presence;
use unstuck_core::{Error, Result};
use unstuck_demo::Demo;

pub enum Session {
    Own(Api, Store),
    Server(Arc<TeamServer>),
    Demo(Box<Demo>),
}

/// What answers a session's requests. Holding one does not keep the session from ending.
pub enum Link {
    Local(Api),
    Server(Arc<TeamServer>),
}

impl Link {
    pub async fn ask(&self, caller: &Caller, request: Value) -> Result<Value> {
        match self {
            Self::Server(server) => server.ask(&request).await,
            Self::Local(api) => {
                let request =
                    serde_json::from_value(request).map_err(|error| Error::invalid(error.to_string()))?;
                Ok(serde_json::to_value(api.handle(caller, request).await?)?)
            }
        }
    }
}

impl Session {
    pub async fn demo() -> Result<Self> {
        Ok(Self::Demo(Demo::start().await?.into()))
    }

    /// PostgreSQL may be a team's, and a file with other tables is an application's, so neither is migrated or
    /// given an agent unasked. `asked_for` is the database on which a person has asked for one.
    pub async fn open(file: &Path, asked_for: Option<Location>) -> Result<Self> {
        let config = Config::load(file)?;
        if let Some(server) = TeamServer::of(&config)? {
            return Ok(Self::Server(server.into()));
        }
        let store = Store::lazy(config.database()?)?;
        let embedded = store.engine() == Engine::Sqlite && !schema::is_anothers_file(&store).await?;
        if embedded {
            store.prepare().await?;
        }
        let host = Host::new(Launch::beside_this_program(config.file.clone(), presence::host_name())?, None);
        let asked = asked_for.is_some_and(|database| database.written() == store.location().written());
        if asked || config.agent.start_with_window.unwrap_or(embedded) {
            host.start_agent(&store)?;
        }
        Ok(Self::Own(Api::new(store.clone(), host), store))
    }

    pub fn link(&self) -> Link {
        match self {
            Self::Own(api, _) => Link::Local(api.clone()),
            Self::Server(server) => Link::Server(server.clone()),
            Self::Demo(demo) => Link::Local(demo.api().clone()),
        }
    }

    /// The database on which this window runs an agent, if it does.
    pub fn agent_database(&self) -> Option<Location> {
        match self {
            Self::Own(api, store) => api.host().supervision().map(|_| store.location().clone()),
            Self::Server(_) | Self::Demo(_) => None,
        }
    }

    pub async fn stop(self) {
        match self {
            Self::Own(api, store) => {
                api.host().stop_agent().await;
                store.close().await;
            }
            Self::Server(_) => {}
            Self::Demo(demo) => demo.stop().await,
        }
    }
}
