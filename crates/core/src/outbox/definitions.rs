//! What the outbox puts into the registry.

use serde::{Deserialize, Serialize};

use super::{DESTINATION, queue};
use crate::Result;
use crate::config::{Config, Destination, Target, TopicPattern};
use crate::store::{Tx, sql};
use crate::worker::registry::{self, Definition};

pub(super) const RETENTION: &str = "outbox";

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Summary {
    pub topics: Vec<TopicPattern>,
    pub target: String,
    pub max_per_second: Option<u32>,
}

pub fn definitions(config: &Config) -> Result<Vec<Definition>> {
    let keep_sent = config.outbox.keep_sent;
    let retention = Definition::new(RETENTION, "keep_sent", &keep_sent, &keep_sent);
    config.destinations.iter().map(definition).chain([retention]).collect()
}

fn definition(destination: &Destination) -> Result<Definition> {
    let target = match &destination.target {
        Target::Http { url, .. } => url.to_string(),
        Target::Kafka(kafka) => format!("Kafka at {}", kafka.brokers),
    };
    let max_per_second = destination.max_per_second.map(Into::into);
    let summary = Summary { topics: destination.topics.clone(), target, max_per_second };
    Definition::new(DESTINATION, &destination.name, destination, &summary)
}

pub async fn register(tx: &mut Tx, config: &Config) -> Result<()> {
    queue::change_routes(tx).await?;
    for destination in &config.destinations {
        add_queue(tx, &destination.name).await?;
    }
    Ok(())
}

/// Gives a new destination its row and its range of positions. The caller holds the routing lock.
pub(super) async fn add_queue(tx: &mut Tx, name: &str) -> Result<()> {
    sql("INSERT INTO unstuck_destinations
           (name, first_position, next_position, newer_position, older_position, created_at, newer_at, older_at)
         SELECT $1, first, first, first, first, @now, @now, @now
         FROM (SELECT coalesce(max(first_position), 0) + $2 AS first FROM unstuck_destinations) AS unused
         WHERE true ON CONFLICT (name) DO NOTHING")
    .bind(name)
    .bind(queue::POSITIONS_PER_DESTINATION)
    .execute(tx)
    .await
    .map(drop)
}

/// Registers new destinations ahead of their agent, so that their messages are kept for them from now on.
pub async fn announce(tx: &mut Tx, config: &Config) -> Result<()> {
    for destination in &config.destinations {
        registry::announce(tx, &[definition(destination)?]).await?;
    }
    register(tx, config).await
}
