use std::ops::{Deref, DerefMut};
use std::sync::atomic::Ordering;
use std::time::Duration;

use futures_util::future::BoxFuture;
use sqlx::any::{AnyArguments, AnyRow};
use sqlx::pool::PoolConnection;
use sqlx::{Any, AnyConnection, AssertSqlSafe};
use tokio::sync::OwnedSemaphorePermit;

use super::wakeups::CHANNEL;
use super::{Engine, Plans, QUERY_TIMEOUT, Store, sql};
use crate::time::Timestamp;
use crate::{Error, Result};

/// A connection on which every statement has a timeout.
pub struct Db {
    store: Store,
    connection: Option<PoolConnection<Any>>,
    /// Set while a statement is under way. If it is still set at drop, the connection's state is unknown.
    waiting: bool,
    in_transaction: bool,
    timeout: Duration,
    sqlite_turn: Option<OwnedSemaphorePermit>,
}

impl Db {
    pub(super) async fn acquire(store: &Store, sqlite_turn: Option<OwnedSemaphorePermit>) -> Result<Self> {
        let connection = Some(store.0.pool.acquire().await.map_err(|error| store.explain(error))?);
        let (store, timeout) = (store.clone(), QUERY_TIMEOUT);
        Ok(Self { store, connection, waiting: false, in_transaction: false, timeout, sqlite_turn })
    }

    pub fn engine(&self) -> Engine {
        self.store.engine()
    }

    pub async fn now(&mut self) -> Result<Timestamp> {
        sql("SELECT @now").value(self).await
    }

    pub(super) fn now_sql(&self) -> String {
        match self.store.0.clock_skew.load(Ordering::Relaxed) {
            0 => self.engine().now().to_owned(),
            skew => format!("({} + {skew})", self.engine().now()),
        }
    }

    pub(super) async fn begin(&mut self, statement: &'static str) -> Result<()> {
        self.in_transaction = true;
        self.script(statement).await
    }

    pub(crate) fn allow(&mut self, timeout: Duration) {
        self.timeout = timeout;
    }

    pub(super) async fn execute(&mut self, text: String, arguments: AnyArguments) -> Result<u64> {
        let query = sqlx::query_with(AssertSqlSafe(text), arguments).persistent(!self.store.is_pooled());
        Ok(self.prepared(|connection| Box::pin(query.execute(connection))).await?.rows_affected())
    }

    pub(super) async fn fetch(&mut self, text: String, arguments: AnyArguments) -> Result<Vec<AnyRow>> {
        let query = sqlx::query_with(AssertSqlSafe(text), arguments).persistent(!self.store.is_pooled());
        self.prepared(|connection| Box::pin(query.fetch_all(connection))).await
    }

    /// Preparing and running are two exchanges. Outside a transaction, a pooler may send the second to
    /// another server connection, where it would run somebody else's statement.
    async fn prepared<T>(
        &mut self,
        run: impl FnOnce(&mut AnyConnection) -> BoxFuture<'_, sqlx::Result<T>>,
    ) -> Result<T> {
        if self.in_transaction || !self.store.is_pooled() {
            return self.timed(run).await;
        }
        self.begin(self.engine().begin_write(Plans::Usual)).await?;
        let answer = self.timed(run).await;
        // After a failed statement, COMMIT rolls back.
        let ended = self.commit().await;
        answer.and_then(|answer| ended.map(|()| answer))
    }

    async fn commit(&mut self) -> Result<()> {
        self.script("COMMIT").await?;
        self.in_transaction = false;
        Ok(())
    }

    /// Runs several statements, with no parameters, in one round trip.
    pub async fn script(&mut self, text: &'static str) -> Result<()> {
        self.timed(|connection| Box::pin(sqlx::Executor::execute(connection, text))).await.map(drop)
    }

    async fn timed<T>(
        &mut self,
        run: impl FnOnce(&mut AnyConnection) -> BoxFuture<'_, sqlx::Result<T>>,
    ) -> Result<T> {
        let connection = self.connection.as_mut().filter(|_| !self.waiting);
        let connection = connection.ok_or_else(|| Error::fault("A connection was used after it failed"))?;
        self.waiting = true;
        let answer = tokio::time::timeout(self.timeout, run(connection)).await;
        let answer = answer.map_err(|_| self.store.silent_for(self.timeout))?;
        self.waiting = false;
        answer.map_err(|error| self.store.explain(error))
    }
}

impl Drop for Db {
    fn drop(&mut self) {
        let Some(mut connection) = self.connection.take() else { return };
        if !self.waiting && !self.in_transaction {
            return;
        }
        // Closing the connection rolls back too, and never waits for a server that has gone silent.
        let (false, Ok(runtime)) = (self.waiting, tokio::runtime::Handle::try_current()) else {
            return drop(connection.detach());
        };
        let sqlite_turn = self.sqlite_turn.take();
        runtime.spawn(async move {
            let rollback = sqlx::Executor::execute(&mut *connection, "ROLLBACK");
            if !matches!(tokio::time::timeout(QUERY_TIMEOUT, rollback).await, Ok(Ok(_))) {
                drop(connection.detach());
            }
            drop(sqlite_turn);
        });
    }
}

/// A write transaction. Dropping it rolls back. After a failed statement, drop it.
pub struct Tx(Db);

impl Tx {
    pub(super) async fn begin(mut db: Db, plans: Plans) -> Result<Self> {
        db.begin(db.engine().begin_write(plans)).await?;
        Ok(Self(db))
    }

    /// Wakes the loops that follow `topic`, in every agent, once this commits.
    pub async fn wake(&mut self, topic: &str) -> Result<()> {
        // On SQLite, agents notice every commit by themselves.
        if self.engine() == Engine::Postgres {
            sql("SELECT 1 FROM pg_notify($1, $2)").bind(CHANNEL).bind(topic).execute(self).await?;
        }
        Ok(())
    }

    pub async fn commit(mut self) -> Result<()> {
        self.0.commit().await
    }
}

impl Deref for Tx {
    type Target = Db;

    fn deref(&self) -> &Db {
        &self.0
    }
}

impl DerefMut for Tx {
    fn deref_mut(&mut self) -> &mut Db {
        &mut self.0
    }
}
