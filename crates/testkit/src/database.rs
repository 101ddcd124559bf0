use std::path::Path;

use serde_json::Value;
use tempfile::TempDir;
use tokio::task::JoinSet;
use unstuck_core::api::{Api, Caller, Host, Request};
use unstuck_core::config::Config;
use unstuck_core::store::{Engine, Location, Store, schema, sql};
use unstuck_core::worker::{Worker, new_agent_id};
use unstuck_core::{Result, agent};

use crate::{eventually, postgres};

/// A database of the test's own, and a folder for its files.
pub struct TestDb {
    /// As a config names it.
    pub url: String,
    pub store: Store,
    folder: TempDir,
}

impl TestDb {
    pub async fn new(engine: Engine) -> Self {
        let db = Self::unmigrated(engine).await;
        schema::migrate(&db.store).await.unwrap();
        db
    }

    pub async fn unmigrated(engine: Engine) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let store = |url: &str| Store::lazy(Location::try_from(url.to_owned()).unwrap()).unwrap();
        let url = match engine {
            Engine::Sqlite => format!("sqlite://{}", folder.path().join("test.db").display()),
            Engine::Postgres => {
                let server = format!("postgres://postgres@127.0.0.1:{}", postgres::port());
                let name = format!("test_{}", uuid::Uuid::new_v4().simple());
                let admin = store(&format!("{server}/postgres"));
                sql(format!("CREATE DATABASE {name}"))
                    .execute(&mut admin.read().await.unwrap())
                    .await
                    .unwrap();
                admin.close().await;
                format!("{server}/{name}")
            }
        };
        Self { store: store(&url), url, folder }
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// `sections` with this database named above them.
    pub fn config_text(&self, sections: &str) -> String {
        format!("database = \"{}\"\n{sections}", self.url)
    }

    /// An agent that has joined and runs nothing: the test steps its loops. Nothing renews its lease.
    pub async fn worker(&self, sections: &str) -> Worker {
        let config = Config::parse(&self.config_text(sections), self.folder()).unwrap();
        let worker = Worker::new(&new_agent_id(), self.store.clone(), config).unwrap();
        agent::join(&worker, "test").await.unwrap();
        worker
    }

    /// An agent with all of its loops running, and no watchdog. Dropping it is a sudden death.
    pub async fn agent(&self, sections: &str) -> InProcessAgent {
        let worker = self.worker(sections).await;
        let mut tasks = JoinSet::new();
        tasks.spawn(worker.wakeups.clone().follow(self.store.clone()));
        for each in agent::loops(&worker).unwrap() {
            let worker = worker.clone();
            tasks.spawn(async move { agent::drive(each, worker, Default::default(), || ()).await.unwrap() });
        }
        InProcessAgent { worker, _tasks: tasks }
    }

    /// Sends a request as the window does, in JSON, and gives the response's data.
    pub async fn ask(&self, request: Value) -> Result<Value> {
        let request: Request = serde_json::from_value(request).unwrap();
        let api = Api::new(self.store.clone(), Host::default());
        let response = api.handle(&Caller::named("tester"), request).await?;
        Ok(serde_json::to_value(response).unwrap()["data"].take())
    }

    pub async fn show(&self, kind: &str, id: &str) -> Value {
        self.ask(serde_json::json!({ "type": "show", "kind": kind, "id": id })).await.unwrap()
    }

    pub async fn list(&self, kind: &str, state: Option<&str>) -> Vec<Value> {
        let request =
            serde_json::json!({ "type": "list", "kind": kind, "query": { "state": state, "limit": 1000 } });
        serde_json::from_value(self.ask(request).await.unwrap()["items"].take()).unwrap()
    }

    /// Sends a command under a new key.
    pub async fn command(&self, verb: &str, kind: &str, id: &str) -> Value {
        let key = uuid::Uuid::new_v4().to_string();
        let request = serde_json::json!({ "type": "command", "key": key, "verb": verb, "kind": kind, "id": id, "reason": "test" });
        self.ask(request).await.unwrap()
    }

    /// Waits for an item to be in a state, and gives its detail.
    pub async fn until(&self, kind: &str, id: &str, state: &str) -> Value {
        let what = format!("{kind} {id} to be {state}");
        eventually(&what, async || Some(self.show(kind, id).await).filter(|item| item["state"] == state))
            .await
    }

    /// Waits for an open alert whose key starts so.
    pub async fn alert(&self, key: &str) -> Value {
        let has_key = |alert: &Value| alert["facts"]["key"].as_str().unwrap().starts_with(key);
        eventually(&format!("the alert {key}"), async || {
            self.list("alert", Some("open")).await.into_iter().find(has_key)
        })
        .await
    }

    /// Runs one statement in a transaction of its own.
    pub async fn execute(&self, statement: &str) {
        let mut tx = self.store.write().await.unwrap();
        sql(statement.to_owned()).execute(&mut tx).await.unwrap();
        tx.commit().await.unwrap();
    }

    /// Payloads are `key:number`, numbered from 1. `key` is SQL, in terms of that number `i`.
    pub async fn publish_many(&self, topic: &str, key: &str, count: usize) {
        self.execute(&format!(
        "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {count})
         INSERT INTO unstuck_outbox (topic, ordering_key, payload) SELECT '{topic}', {key}, {key} || ':' || i FROM n"
    ))
    .await;
    }

    pub async fn number(&self, query: &str) -> i64 {
        sql(query.to_owned()).value(&mut self.store.read().await.unwrap()).await.unwrap()
    }
}

pub struct InProcessAgent {
    pub worker: Worker,
    _tasks: JoinSet<()>,
}
