//! Connections, transactions and the few SQL fragments that differ between engines. Knows no table
//! but its own ledger: each module owns its SQL and takes the caller's transaction.

mod address;
mod column;
mod connection;
mod dialect;
mod location;
mod pooler;
mod query;
pub mod schema;
mod wakeups;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicI64, Ordering};
use std::time::Duration;

use sqlx::any::AnyPoolOptions;
use sqlx::{AnyConnection, AnyPool, Connection};
use tokio::sync::Semaphore;

pub(crate) use column::text_enum;
pub use column::{Flag, Json, Param};
pub use connection::{Db, Tx};
pub use dialect::Engine;
pub use location::Location;
pub use query::{Query, sql};
pub use wakeups::Wakeups;

use self::dialect::Plans;
use crate::{Error, ErrorCode, Result};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
const QUERY_TIMEOUT: Duration = Duration::from_secs(10);
/// Connections are replaced now and then, so that they follow a failover or a changed address.
const CONNECTION_LIFE: Duration = Duration::from_secs(600);
const TRUSTED_WHILE_IDLE: Duration = Duration::from_millis(100);
const CONNECTIONS: u32 = 10;
/// Each has a thread and its own copy of the schema. One watches for commits, and only one can write.
const SQLITE_AGENT_CONNECTIONS: u32 = 4;

#[derive(Clone)]
pub struct Store(Arc<Shared>);

struct Shared {
    pool: AnyPool,
    location: Location,
    /// SQLite has one writer, and its own waiting is a sleep loop. Queue this process's writers instead.
    sqlite_writer: Arc<Semaphore>,
    clock_skew: AtomicI64,
    pooled: Arc<AtomicBool>,
}

impl Store {
    /// Connects on first use, and creates nothing.
    pub fn lazy(location: Location) -> Result<Self> {
        Self::with_connections(location, CONNECTIONS)
    }

    /// `lazy`, for an agent. Its loops wake together, and would keep every connection open.
    pub fn for_agent(location: Location) -> Result<Self> {
        let connections =
            if location.engine() == Engine::Sqlite { SQLITE_AGENT_CONNECTIONS } else { CONNECTIONS };
        Self::with_connections(location, connections)
    }

    fn with_connections(location: Location, connections: u32) -> Result<Self> {
        sqlx::any::install_default_drivers();
        let (engine, pooled) = (location.engine(), Arc::<AtomicBool>::default());
        let found_pooled = pooled.clone();
        let pool = AnyPoolOptions::new()
            .max_connections(connections)
            .acquire_timeout(CONNECT_TIMEOUT)
            .max_lifetime(CONNECTION_LIFE)
            .idle_timeout(Duration::from_secs(60))
            // A file, or a connection that worked a moment ago, is not worth a round trip to test.
            .test_before_acquire(false)
            .before_acquire(move |connection, pooled| {
                Box::pin(async move {
                    if engine == Engine::Postgres && pooled.idle_for > TRUSTED_WHILE_IDLE {
                        connection.ping().await?;
                    }
                    Ok(true)
                })
            })
            .after_connect(move |connection, _| Box::pin(set_up(connection, engine, found_pooled.clone())))
            .connect_lazy(location.url().as_str())
            .map_err(|error| Error::config(format!("The database address is not valid: {error}")))?;
        let sqlite_writer = Arc::new(Semaphore::new(1));
        Ok(Self(Arc::new(Shared { pool, location, sqlite_writer, clock_skew: AtomicI64::new(0), pooled })))
    }

    /// Opens a database whose tables are exactly this program's, and changes nothing.
    pub async fn open(location: Location) -> Result<Self> {
        let store = Self::lazy(location)?;
        schema::check(&store).await?;
        Ok(store)
    }

    /// Creates or migrates a SQLite file. PostgreSQL may be a team's, so it is only checked.
    pub async fn prepare(&self) -> Result<()> {
        match self.engine() {
            Engine::Sqlite => schema::migrate(self).await.map(drop),
            Engine::Postgres => schema::check(self).await,
        }
    }

    pub fn location(&self) -> &Location {
        &self.0.location
    }

    pub fn engine(&self) -> Engine {
        self.0.location.engine()
    }

    /// Whether a pooler such as PgBouncer is in between. It is known from the first connection on.
    pub fn is_pooled(&self) -> bool {
        self.0.pooled.load(Ordering::Relaxed)
    }

    /// A connection on which each statement sees the latest commit. Do not hold it while taking another.
    pub async fn read(&self) -> Result<Db> {
        Db::acquire(self, None).await
    }

    /// A write transaction, rolled back unless it is committed. On SQLite, a task that opens a second
    /// one while it holds the first waits for itself.
    pub async fn write(&self) -> Result<Tx> {
        self.begin(Plans::Usual).await
    }

    /// `write`, for statements on a queue. See `Plans::ByIndex`.
    pub async fn write_queue(&self) -> Result<Tx> {
        self.begin(Plans::ByIndex).await
    }

    /// `read`, for statements on a queue. See `Plans::ByIndex`.
    pub async fn read_queue(&self) -> Result<Db> {
        let mut db = self.read().await?;
        if let Some(begin) = self.engine().begin_read_by_index() {
            db.begin(begin).await?;
        }
        Ok(db)
    }

    async fn begin(&self, plans: Plans) -> Result<Tx> {
        let turn = match self.engine() {
            Engine::Postgres => None,
            Engine::Sqlite => {
                let turn = tokio::time::timeout(QUERY_TIMEOUT, self.0.sqlite_writer.clone().acquire_owned());
                Some(turn.await.ok().and_then(Result::ok).ok_or_else(|| self.silent_for(QUERY_TIMEOUT))?)
            }
        };
        Tx::begin(Db::acquire(self, turn).await?, plans).await
    }

    /// Moves `@now` forward for this store and its clones, so that tests need not wait.
    pub fn advance_clock(&self, by: Duration) {
        self.0.clock_skew.fetch_add(crate::time::millis(by), Ordering::Relaxed);
    }

    pub async fn close(&self) {
        let _ = tokio::time::timeout(Duration::from_secs(1), self.0.pool.close()).await;
    }

    /// The pool hides why it cannot connect, so a first connection is made without it.
    async fn probe(&self) -> Result<()> {
        let connecting = async {
            let mut connection = AnyConnection::connect(&self.location().url()).await?;
            set_up(&mut connection, self.engine(), self.0.pooled.clone()).await?;
            connection.close().await
        };
        match tokio::time::timeout(CONNECT_TIMEOUT, connecting).await {
            Ok(Ok(())) => Ok(()),
            Ok(Err(error)) => Err(self.unreachable(&plain(&error))),
            Err(_) => Err(self.silent_for(CONNECT_TIMEOUT)),
        }
    }

    fn explain(&self, error: sqlx::Error) -> Error {
        const SQLITE_BUSY: &str = "5";
        let away = |code: &str| code.starts_with("08") || code.starts_with("57P") || code == SQLITE_BUSY;
        match &error {
            sqlx::Error::PoolTimedOut => self.silent_for(CONNECT_TIMEOUT),
            sqlx::Error::Io(_) | sqlx::Error::Tls(_) => self.unreachable(&plain(&error)),
            sqlx::Error::Database(cause) if cause.code().is_some_and(|code| away(&code)) => {
                self.unreachable(&plain(&error))
            }
            _ => Error::fault(format!("The database at {} reports: {}", self.location(), plain(&error))),
        }
    }

    fn silent_for(&self, wait: Duration) -> Error {
        self.unreachable(&format!("no answer within {}", crate::time::in_words(wait)))
    }

    fn unreachable(&self, cause: &str) -> Error {
        Error::new(
            ErrorCode::Unreachable,
            format!("Cannot reach the database at {}: {cause}", self.location()),
        )
    }
}

async fn set_up(connection: &mut AnyConnection, engine: Engine, pooled: Arc<AtomicBool>) -> sqlx::Result<()> {
    if engine == Engine::Postgres {
        pooled.fetch_or(pooler::is_between(connection).await?, Ordering::Relaxed);
    }
    if let Some(setup) = engine.session_setup() {
        sqlx::Executor::execute(connection, setup).await?;
    }
    Ok(())
}

fn plain(error: &sqlx::Error) -> String {
    match error {
        sqlx::Error::Database(cause) => pooler::advised(cause.message()),
        sqlx::Error::Io(cause) => cause.to_string(),
        other => other.to_string(),
    }
}
