//! A connection to someone else's database. Every read is one statement in a read-only transaction of
//! its own, under a timeout, so no snapshot or lock outlives it.
//!
//! PostgreSQL is spoken to in its text protocol: that carries every type, and passes through PgBouncer.

use std::time::{Duration, Instant};

use chrono_tz::Tz;
use futures_util::TryStreamExt;
use secrecy::{ExposeSecret, SecretString};
use sqlx::postgres::{PgConnectOptions, PgConnection, PgDatabaseError, PgRow};
use sqlx::sqlite::{SqliteConnectOptions, SqliteConnection, SqliteRow};
use sqlx::{AssertSqlSafe, ConnectOptions, Executor, Row, TypeInfo, ValueRef};

use super::value::{Form, Value};
use crate::call::Failure;
use crate::cause::{count_of, readable};
use crate::config::{Config, SecretEnv, Source, source_sql};
use crate::store::{Engine, Location};
use crate::time::{in_words, millis};
use crate::{Error, ErrorCode, Result};

/// The server's own timeout comes first, since it also ends the work there.
const GRACE: Duration = Duration::from_secs(2);

/// A SQLite file may be replaced under an open connection, which would go on reading the old one.
const SQLITE_KEPT_FOR: Duration = Duration::from_secs(1);

pub(super) type Cells = Vec<Option<Value>>;

pub struct Connection {
    location: Location,
    password: Option<SecretString>,
    timeout: Duration,
    /// Taken out while in use, so that a call that fails or is dropped closes it.
    idle: Option<Driver>,
    opened_at: Instant,
}

enum Driver {
    Postgres(PgConnection),
    Sqlite(SqliteConnection),
}

impl Connection {
    /// Connects on first use.
    pub fn new(location: Location, password: Option<SecretString>, timeout: Duration) -> Self {
        Self { location, password, timeout, idle: None, opened_at: Instant::now() }
    }

    pub fn to(source: &Source, config: &Config) -> Result<Self> {
        Self::with_login(&source.database, source.password_env.as_ref(), source, config)
    }

    pub(super) fn for_writing(source: &Source, config: &Config) -> Result<Self> {
        let own = &source.write_back;
        match &own.database {
            Some(database) => Self::with_login(database, own.password_env.as_ref(), source, config),
            None => Self::to(source, config),
        }
    }

    fn with_login(
        at: &Location,
        password: Option<&SecretEnv>,
        source: &Source,
        config: &Config,
    ) -> Result<Self> {
        let purpose = format!("the database password of source {}", source.name);
        let password = password.map(|variable| variable.read(&purpose)).transpose()?;
        Ok(Self::new(at.clone().relative_to(&config.folder), password, source.timeout()))
    }

    pub fn engine(&self) -> Engine {
        self.location.engine()
    }

    /// Runs one statement that only reads, and gives every column as text.
    pub async fn query(&mut self, sql: &str) -> Result<Vec<Vec<Option<String>>>> {
        let texts = |cells: Cells| cells.into_iter().map(|cell| Some(cell?.text)).collect();
        Ok(self.read(sql).await?.into_iter().map(texts).collect())
    }

    pub(super) async fn read(&mut self, sql: &str) -> Result<Vec<Cells>> {
        let sql =
            source_sql::single(sql).map_err(|why| Error::invalid(format!("Cannot run a query {why}.")))?;
        let timeout = self.timeout;
        let is_trusted = self.engine() == Engine::Postgres || self.opened_at.elapsed() < SQLITE_KEPT_FOR;
        let mut kept = self.idle.take().filter(|_| is_trusted);
        loop {
            let was_kept = kept.is_some();
            let mut driver = match kept.take() {
                Some(driver) => driver,
                None => {
                    self.opened_at = Instant::now();
                    self.connect(true).await?
                }
            };
            match self.timed(driver.read(&sql, timeout)).await {
                Ok(rows) => {
                    self.idle = Some(driver);
                    return Ok(rows);
                }
                // The server may have closed it while it was idle.
                Err(error) if was_kept && error.code == ErrorCode::Unreachable => {}
                Err(error) => return Err(error),
            }
        }
    }

    /// One transaction, committed only if the first statement matches exactly one row. In it, `now()`
    /// goes into a column without a zone as the time in `zone`.
    pub(super) async fn write(&mut self, statements: &[String], zone: Tz) -> Result<(), Failure> {
        let not_done = |error: Error| match error.code {
            ErrorCode::Unreachable => Failure::TryAgain { cause: error.message, after: None },
            _ => Failure::Refused { cause: error.message },
        };
        let mut driver = self.connect(false).await.map_err(not_done)?;
        self.timed(driver.begin_write(self.timeout, zone)).await.map_err(not_done)?;
        for (number, statement) in statements.iter().enumerate() {
            let matched = self.timed(driver.execute(statement)).await.map_err(not_done)?;
            if number == 0 && matched != 1 {
                let rows = count_of(matched as i64, "row");
                return Err(Failure::Refused {
                    cause: format!("Its guard matched {rows}, so it was rolled back"),
                });
            }
        }
        self.timed(driver.execute("COMMIT")).await.map(drop).map_err(|error| match error.code {
            ErrorCode::Unreachable => Failure::Unknown { cause: error.message },
            _ => Failure::Refused { cause: error.message },
        })
    }

    async fn connect(&self, read_only: bool) -> Result<Driver> {
        let connecting = async {
            Ok(match &self.location {
                Location::Postgres(url) => {
                    // PgBouncer turns away a client that names `extra_float_digits`.
                    let mut options =
                        PgConnectOptions::from_url(url)?.application_name("unstuck").extra_float_digits(None);
                    if let Some(password) = &self.password {
                        options = options.password(password.expose_secret());
                    }
                    Driver::Postgres(options.disable_statement_logging().connect().await?)
                }
                Location::Sqlite(path) => {
                    let options = SqliteConnectOptions::new().filename(path).read_only(read_only);
                    Driver::Sqlite(
                        options.busy_timeout(self.timeout).disable_statement_logging().connect().await?,
                    )
                }
            })
        };
        self.timed(connecting).await
    }

    async fn timed<T>(&self, call: impl Future<Output = sqlx::Result<T>>) -> Result<T> {
        let unreachable = |cause: &str| {
            Error::new(ErrorCode::Unreachable, format!("Cannot reach {}: {}", self.location, readable(cause)))
        };
        let error = match tokio::time::timeout(self.timeout + GRACE, call).await {
            Ok(Ok(answer)) => return Ok(answer),
            Ok(Err(error)) => error,
            Err(_) => return Err(unreachable(&format!("no answer within {}", in_words(self.timeout)))),
        };
        let cause = match &error {
            sqlx::Error::Database(cause) => cause,
            sqlx::Error::Io(cause) => return Err(unreachable(&cause.to_string())),
            other => return Err(unreachable(&other.to_string())),
        };
        let hint = cause.try_downcast_ref::<PgDatabaseError>().and_then(PgDatabaseError::hint);
        let said =
            hint.map_or_else(|| cause.message().to_owned(), |hint| format!("{}. {hint}", cause.message()));
        Err(match cause.code().as_deref().unwrap_or_default() {
            // PostgreSQL's statement timeout, and SQLite's interrupt.
            "57014" | "9" => Error::fault(format!(
                "A query on {} took over {}. `unstuck doctor` names the indexes that it lacks",
                self.location,
                in_words(self.timeout)
            )),
            // SQLite is busy, or cannot open the file.
            "5" | "14" => unreachable(&said),
            code if ["08", "53", "57P"].iter().any(|class| code.len() == 5 && code.starts_with(class)) => {
                unreachable(&said)
            }
            _ => {
                Error::fault(format!("{} reports: {}", self.location, readable(&said).trim_end_matches('.')))
            }
        })
    }
}

impl Driver {
    async fn read(&mut self, sql: &str, timeout: Duration) -> sqlx::Result<Vec<Cells>> {
        match self {
            Self::Postgres(connection) => {
                let script = format!("BEGIN READ ONLY; {}; {sql}; ROLLBACK", settings(timeout));
                connection.fetch(AssertSqlSafe(script)).map_ok(postgres_cells).try_collect().await
            }
            Self::Sqlite(connection) => {
                interrupt_after(connection, timeout).await?;
                connection.execute("PRAGMA query_only = ON").await?;
                connection.fetch(AssertSqlSafe(sql)).map_ok(sqlite_cells).try_collect().await
            }
        }
    }

    async fn begin_write(&mut self, timeout: Duration, zone: Tz) -> sqlx::Result<u64> {
        let begin = match self {
            Self::Postgres(_) => format!(
                "BEGIN ISOLATION LEVEL READ COMMITTED; {}; SET LOCAL idle_in_transaction_session_timeout = 5000;
                 SET LOCAL TimeZone = '{zone}'",
                settings(timeout)
            ),
            Self::Sqlite(connection) => {
                interrupt_after(connection, timeout).await?;
                "BEGIN IMMEDIATE".into()
            }
        };
        self.execute(&begin).await
    }

    async fn execute(&mut self, sql: &str) -> sqlx::Result<u64> {
        Ok(match self {
            Self::Postgres(connection) => connection.execute(AssertSqlSafe(sql)).await?.rows_affected(),
            Self::Sqlite(connection) => connection.execute(AssertSqlSafe(sql)).await?.rows_affected(),
        })
    }
}

fn settings(timeout: Duration) -> String {
    format!("SET LOCAL statement_timeout = {}; SET LOCAL jit = off", millis(timeout).min(i32::MAX.into()))
}

async fn interrupt_after(connection: &mut SqliteConnection, timeout: Duration) -> sqlx::Result<()> {
    let deadline = Instant::now() + timeout;
    connection.lock_handle().await?.set_progress_handler(10_000, move || Instant::now() < deadline);
    Ok(())
}

fn postgres_cells(row: PgRow) -> Cells {
    let cell = |column| {
        let raw = row.try_get_raw(column).ok()?;
        let text = String::from_utf8_lossy(raw.as_bytes().ok()?).into_owned();
        let form = match raw.type_info().name() {
            "BOOL" => return Some(Value { text: (text == "t").to_string(), form: Form::Text }),
            "INT2" | "INT4" | "INT8" | "NUMERIC" => Form::Number,
            "FLOAT4" | "FLOAT8" => Form::Float,
            "UUID" => Form::Uuid,
            _ => Form::Text,
        };
        Some(Value { text, form })
    };
    (0..row.len()).map(cell).collect()
}

fn sqlite_cells(row: SqliteRow) -> Cells {
    let cell = |column| {
        let raw = row.try_get_raw(column).ok().filter(|raw| !raw.is_null())?;
        let bytes = || row.try_get_unchecked::<Vec<u8>, _>(column).ok();
        let (text, form) = match raw.type_info().name() {
            "INTEGER" => (row.try_get_unchecked::<i64, _>(column).ok()?.to_string(), Form::Number),
            "REAL" => (row.try_get_unchecked::<f64, _>(column).ok()?.to_string(), Form::Float),
            "BLOB" => (hex::encode(bytes()?), Form::Bytes),
            _ => (String::from_utf8_lossy(&bytes()?).into_owned(), Form::Text),
        };
        Some(Value { text, form })
    };
    (0..row.len()).map(cell).collect()
}
