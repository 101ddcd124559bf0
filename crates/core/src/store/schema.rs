//! Migrations. They run in one transaction, so a failed one changes nothing.

use std::path::Path;
use std::time::Duration;

use super::{Db, Engine, Flag, Location, Store, sql};
use crate::{Error, ErrorCode, Result};

struct Migration {
    name: &'static str,
    sqlite: &'static str,
    postgres: &'static str,
}

macro_rules! migrations {
    ($($name:literal,)*) => {
        &[$(Migration {
            name: $name,
            sqlite: include_str!(concat!("../../../../migrations/sqlite/", $name, ".sql")),
            postgres: include_str!(concat!("../../../../migrations/postgres/", $name, ".sql")),
        }),*]
    };
}

/// A migration's version is its place in this list, from 1.
#[rustfmt::skip]
const MIGRATIONS: &[Migration] = migrations![
    "0001_agents_commands_alerts",
    "0002_outbox",
    "0003_schedule",
    "0004_payments",
    "0005_orders",
    "0006_sources",
    "0007_triage",
    "0008_health",
    "0009_team",
];

pub const VERSION: i64 = MIGRATIONS.len() as i64;
const MIGRATION_TIMEOUT: Duration = Duration::from_secs(3600);

/// 0 for a database without Unstuck's tables. Fails for one that is newer than this program.
pub async fn version(store: &Store) -> Result<i64> {
    match store.location() {
        Location::Sqlite(path) if !path.exists() => Ok(0),
        location => {
            store.probe().await?;
            stored_version(&mut store.read().await?, location).await
        }
    }
}

/// Fails unless the database's tables are exactly this program's.
pub async fn check(store: &Store) -> Result<()> {
    let (location, stored) = (store.location(), version(store).await?);
    let state = match stored {
        VERSION => return Ok(()),
        0 => "has no Unstuck tables yet".to_owned(),
        _ => format!("has schema version {stored}, and this program needs {VERSION}"),
    };
    Err(Error::new(ErrorCode::Schema, format!("The database at {location} {state}. Run `unstuck migrate`.")))
}

/// Whether it is a SQLite file with only some other program's tables.
pub async fn is_anothers_file(store: &Store) -> Result<bool> {
    if !matches!(store.location(), Location::Sqlite(path) if path.exists()) || version(store).await? > 0 {
        return Ok(false);
    }
    Ok(sql("SELECT count(*) FROM sqlite_master").value::<i64>(&mut store.read().await?).await? > 0)
}

/// Brings the database up to date, and returns the names of the migrations that it applied.
pub async fn migrate(store: &Store) -> Result<Vec<&'static str>> {
    if let Location::Sqlite(path) = store.location() {
        create_file(path).map_err(|error| store.unreachable(&error.to_string()))?;
    }
    store.probe().await?;
    let mut db = store.read().await?;
    if stored_version(&mut db, store.location()).await? == VERSION {
        return Ok(Vec::new());
    }
    if store.engine() == Engine::Sqlite {
        use_write_ahead_log(&mut db).await?;
    }
    drop(db);

    let mut tx = store.write().await?;
    tx.allow(MIGRATION_TIMEOUT);
    if store.engine() == Engine::Postgres {
        tx.script("SET LOCAL statement_timeout = 0; DO $$ BEGIN PERFORM pg_advisory_xact_lock(hashtext('unstuck_migrations')); END $$").await?;
    }
    tx.script(
        "CREATE TABLE IF NOT EXISTS unstuck_migrations \
         (version BIGINT PRIMARY KEY, name TEXT NOT NULL, applied_at BIGINT NOT NULL)",
    )
    .await?;
    let stored = stored_version(&mut tx, store.location()).await?;
    let mut applied = Vec::new();
    for (version, migration) in (1_i64..).zip(MIGRATIONS).filter(|(version, _)| *version > stored) {
        let script = if store.engine() == Engine::Sqlite { migration.sqlite } else { migration.postgres };
        tx.script(script).await?;
        let entry = sql("INSERT INTO unstuck_migrations (version, name, applied_at) VALUES ($1, $2, @now)");
        entry.bind(version).bind(migration.name).execute(&mut tx).await?;
        applied.push(migration.name);
    }
    tx.commit().await?;
    Ok(applied)
}

/// Refuses a database that a newer program has migrated.
async fn stored_version(db: &mut Db, location: &Location) -> Result<i64> {
    let has_ledger = sql(match db.engine() {
        Engine::Sqlite => "SELECT count(*) FROM sqlite_master WHERE name = 'unstuck_migrations'",
        Engine::Postgres => "SELECT to_regclass('unstuck_migrations') IS NOT NULL",
    });
    if !has_ledger.value::<Flag>(db).await?.0 {
        return Ok(0);
    }
    match sql("SELECT coalesce(max(version), 0) FROM unstuck_migrations").value(db).await? {
        stored @ ..=VERSION => Ok(stored),
        stored => Err(Error::new(
            ErrorCode::Schema,
            format!(
                "The database at {location} comes from a newer version of Unstuck (schema version {stored}; \
                 this program knows {VERSION}). Upgrade Unstuck to open it."
            ),
        )),
    }
}

/// Switching needs the file to itself and ignores the busy timeout, so two first starts can collide.
async fn use_write_ahead_log(db: &mut Db) -> Result<()> {
    for _ in 0..50 {
        match db.script("PRAGMA journal_mode = WAL").await {
            Err(busy) if busy.code == ErrorCode::Unreachable => {
                tokio::time::sleep(Duration::from_millis(50)).await
            }
            ended => return ended,
        }
    }
    db.script("PRAGMA journal_mode = WAL").await
}

fn create_file(path: &Path) -> std::io::Result<()> {
    // Closing any descriptor of a SQLite file drops this process's locks on it.
    if path.exists() {
        return Ok(());
    }
    if let Some(folder) = path.parent() {
        std::fs::create_dir_all(folder)?;
    }
    std::fs::File::options().append(true).create(true).open(path).map(drop)
}
