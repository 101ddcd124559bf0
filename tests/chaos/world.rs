//! Everything in one campaign.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use unstuck_core::store::{Location, Query, Store, schema};
use unstuck_demo::stripe::Stripe;
use unstuck_testkit::{Engine, Proxy};

use crate::agents::{self, Agent, Agents};
use crate::database::Database;
use crate::operators::Journal;
use crate::services::Services;
use crate::shop::Books;

pub struct World {
    pub seed: u64,
    pub logs: PathBuf,
    pub agents: Agents,
    /// Reaches the database with no proxy, as the operators' config does.
    pub store: Store,
    pub config: PathBuf,
    pub stripe: Stripe,
    pub services: Services,
    pub books: Mutex<Books>,
    pub journal: Mutex<Journal>,
    pub database: tokio::sync::Mutex<Database>,
    fault_log: File,
}

/// In milliseconds. The database runs on this machine, so its times compare with these.
pub fn now() -> i64 {
    chrono::Utc::now().timestamp_millis()
}

impl World {
    pub async fn start(engine: Engine, seed: u64, name: &str) -> Arc<Self> {
        let logs = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
        let _ = std::fs::remove_dir_all(&logs);
        std::fs::create_dir_all(&logs).unwrap();
        let (database, services) = (Database::start(engine).await, Services::start().await);
        let stripe = Stripe::start().await.unwrap();
        let store = Store::lazy(Location::try_from(database.url.clone()).unwrap()).unwrap();
        schema::migrate(&store).await.unwrap();

        let write_config = |name: &str, url: &str| {
            let text =
                include_str!("unstuck.toml").replace("{database}", url).replace("{services}", services.url());
            let file = logs.join(format!("{name}.toml"));
            std::fs::write(&file, text.replace("{stripe}", stripe.base_url())).unwrap();
            file
        };
        let mut agents = Vec::new();
        for number in 0..agents::count(engine) {
            let proxy = if engine == Engine::Postgres { Some(Proxy::to(&database.url).await) } else { None };
            let url = proxy.as_ref().map_or(&database.url, |proxy| &proxy.url);
            agents.push(Agent::start(
                number,
                &write_config(&format!("agent-{number}"), url),
                proxy,
                stripe.secret_key(),
            ));
        }
        let config = write_config("operators", &database.url);
        let fault_log = File::options().append(true).create(true).open(logs.join("faults.log")).unwrap();
        let (agents, database, (books, journal)) = (Agents(agents), database.into(), Default::default());
        let world =
            Self { seed, logs, agents, store, config, stripe, services, books, journal, database, fault_log };
        let world = Arc::new(world);
        unstuck_testkit::eventually("every agent to join", async || {
            let joined = world.number(unstuck_core::store::sql("SELECT count(*) FROM unstuck_agents")).await;
            (joined == Some(world.agents.0.len() as i64)).then_some(())
        })
        .await;
        tokio::spawn(world.clone().keep_agents_running());
        world
    }

    async fn keep_agents_running(self: Arc<Self>) {
        loop {
            tokio::time::sleep(Duration::from_millis(500)).await;
            self.agents
                .0
                .iter()
                .filter(|agent| agent.turn.try_lock().is_ok())
                .for_each(Agent::restart_if_ended);
        }
    }

    pub fn log(&self, line: &str) {
        (&self.fault_log)
            .write_all(format!("{} {line}\n", chrono::Utc::now().format("%T%.3f")).as_bytes())
            .unwrap();
    }

    /// `None` with no row, and while the database is away.
    pub async fn number(&self, query: Query) -> Option<i64> {
        query.optional_value(&mut self.store.read().await.ok()?).await.ok()?
    }
}
