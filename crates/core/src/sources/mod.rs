//! Tables that a team already has, mirrored into Unstuck's own.
//!
//! Every read has two parts: list the ids that meet a condition, then sync those ids in batches. An id
//! that a sync does not find has been deleted. A failed read changes nothing but the source's status.
//!
//! Lock order: the source's claim, then its shelf, then its status.

pub mod attach;
mod connection;
mod erased;
mod fate;
mod follower;
mod full_pass;
mod indexes;
pub mod progress;
mod reader;
mod refresh;
mod row;
mod session;
mod shelf;
mod status;
mod table;
mod trace;
mod value;
mod write_back;

pub use connection::Connection;
pub use indexes::MissingIndex;
pub use row::Unreadable;
pub use status::{SourceFacts, SourceMore, SourceState, Sources, problems};

pub use crate::config::source_sql::{literal, quoted};
pub use crate::mirror::Row;

use url::Position;

use self::shelf::Shelf;
use crate::config::{Config, Field, Source, SourceKind};
use crate::mirror::{self, SOURCE, Summary};
use crate::orders::mirrored::traces;
use crate::store::{Location, Tx, sql};
use crate::worker::registry::Definition;
use crate::worker::{Loop, Worker, claim};
use crate::{Result, outbox};

pub fn loops(worker: &Worker) -> Vec<Box<dyn Loop>> {
    let follow = |source| Box::new(follower::Follower::new(worker, source)) as Box<dyn Loop>;
    worker.config.sources.iter().map(follow).collect()
}

pub fn definitions(config: &Config) -> Result<Vec<Definition>> {
    let define = |source: &Source| {
        let summary = Summary {
            database: source.database.to_string(),
            reads: source
                .table
                .clone()
                .or(source.preset.map(|preset| preset.to_string()))
                .unwrap_or("a query".into()),
            link: source.link.clone(),
            write_backs: source.write_back.each().map(|(verb, _)| verb).collect(),
        };
        Definition::new(SOURCE, &source.name, source, &summary)
    };
    config.sources.iter().map(define).collect()
}

/// Gives each new source its row. One that now names another table starts afresh, or all of its rows
/// would pass for deleted.
pub async fn register(tx: &mut Tx, config: &Config) -> Result<()> {
    for source in &config.sources {
        let (name, kind) = (&*source.name, source.kind());
        let identity = identity(source);
        let other = sql("SELECT kind FROM unstuck_sources WHERE name = $1 AND identity <> $2")
            .bind(name)
            .bind(&identity);
        if let Some(kind) = other.optional_value(tx).await? {
            drop_mirror(tx, &Shelf { source: name.to_owned(), kind }).await?;
        }
        match kind {
            SourceKind::Messages => outbox::mirrored::register(tx, name).await?,
            SourceKind::Orders => traces::ask_again(tx, name).await?,
            SourceKind::Runs => {}
        }
        sql("INSERT INTO unstuck_sources (name, kind, identity, created_at, left_at, fresh_until)
             VALUES ($1, $2, $3, @now, @now, @now + $4) ON CONFLICT (name) DO NOTHING")
        .bind(name)
        .bind(kind)
        .bind(identity)
        .bind(2 * source.timeout() + reader::GRACE)
        .execute(tx)
        .await?;
    }
    Ok(())
}

/// Which rows it has, and what their ids mean. A message or run that a new query leaves out must not pass
/// for done. Such an order is only dropped.
fn identity(source: &Source) -> String {
    let database = match &source.database {
        Location::Postgres(url) => url[Position::BeforeHost..Position::AfterPath].to_owned(),
        file => file.to_string(),
    };
    let query = source.query.as_ref().filter(|_| source.kind() != SourceKind::Orders);
    let id = source.columns.get(&Field::Id);
    mirror::digest(&(source.kind(), database, source.preset, &source.schema, &source.table, query, id))
}

fn resource(source: &str) -> String {
    format!("{SOURCE}:{source}")
}

async fn drop_mirror(tx: &mut Tx, shelf: &Shelf) -> Result<()> {
    claim::revoke(tx, [resource(&shelf.source)]).await?;
    shelf.clear(tx).await?;
    write_back::call_off(tx, &shelf.source).await?;
    if shelf.kind == SourceKind::Orders {
        traces::forget(tx, &shelf.source).await?;
    }
    for statement in [
        "DELETE FROM unstuck_unreadable_rows WHERE source = $1",
        "DELETE FROM unstuck_sources WHERE name = $1",
    ] {
        sql(statement).bind(&shelf.source).execute(tx).await?;
    }
    Ok(())
}
