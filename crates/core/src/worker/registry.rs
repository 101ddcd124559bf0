//! The definitions that agents' configs hold, by name and fingerprint.
//!
//! The agent that started last sets a definition, and only agents whose own copy matches work on it.
//! One stays registered when no config has it any more, until a person forgets it.

use serde::Serialize;
use serde::de::DeserializeOwned;
use sha2::{Digest, Sha256};

use super::presence::LIVE;
use crate::Result;
use crate::cause::count_of;
use crate::item::{Action, Problem, Severity, Verb};
use crate::store::{Db, Json, Query, Tx, sql};

#[derive(Debug, Clone)]
pub struct Definition {
    /// "destination", "activity" and so on.
    pub kind: &'static str,
    pub name: String,
    pub fingerprint: String,
    /// JSON: what screens and other agents need to know of it. Never a secret, and never run.
    pub summary: String,
}

impl Definition {
    /// `whole` is everything on which two agents must agree.
    pub fn new(
        kind: &'static str,
        name: &str,
        whole: &impl Serialize,
        summary: &impl Serialize,
    ) -> Result<Self> {
        let fingerprint = hex::encode(&Sha256::digest(serde_json::to_vec(whole)?)[..16]);
        Ok(Self { kind, name: name.to_owned(), fingerprint, summary: serde_json::to_string(summary)? })
    }
}

/// Makes these the registered definitions, and notes that this agent has them.
pub async fn register(tx: &mut Tx, agent_id: &str, definitions: &[Definition]) -> Result<()> {
    let with_definitions = |statement| in_batch(statement, definitions);
    with_definitions(
        "INSERT INTO unstuck_definitions (kind, name, fingerprint, summary)
         SELECT kind, name, fingerprint, summary FROM @batch WHERE true ORDER BY kind, name
         ON CONFLICT (kind, name) DO UPDATE SET fingerprint = excluded.fingerprint, summary = excluded.summary
         WHERE unstuck_definitions.fingerprint <> excluded.fingerprint",
    )
    .execute(tx)
    .await?;
    with_definitions(
        "INSERT INTO unstuck_offers (kind, name, agent_id, fingerprint, summary)
         SELECT kind, name, $1, fingerprint, summary FROM @batch",
    )
    .bind(agent_id)
    .execute(tx)
    .await
    .map(drop)
}

/// Registers definitions ahead of any agent, except those that are registered already.
pub async fn announce(tx: &mut Tx, definitions: &[Definition]) -> Result<()> {
    let unknown = "INSERT INTO unstuck_definitions (kind, name, fingerprint, summary)
        SELECT kind, name, fingerprint, summary FROM @batch WHERE true ORDER BY kind, name ON CONFLICT DO NOTHING";
    in_batch(unknown, definitions).execute(tx).await.map(drop)
}

fn in_batch(statement: &'static str, definitions: &[Definition]) -> Query {
    sql(statement)
        .texts("kind", definitions.iter().map(|definition| definition.kind.to_owned()))
        .texts("name", definitions.iter().map(|definition| definition.name.clone()))
        .texts("fingerprint", definitions.iter().map(|definition| definition.fingerprint.clone()))
        .texts("summary", definitions.iter().map(|definition| definition.summary.clone()))
}

/// A subquery for the `kind`, `name` and `agent_id` of every offer that matches the registry.
pub const MATCHING: &str =
    "(SELECT o.kind, o.name, o.agent_id FROM unstuck_offers o JOIN unstuck_definitions d
     ON d.kind = o.kind AND d.name = o.name AND d.fingerprint = o.fingerprint)";

/// The live agents that may work on a definition.
pub async fn able_agents(db: &mut Db, kind: &str, name: &str) -> Result<Vec<String>> {
    let able =
        format!("SELECT agent_id FROM {MATCHING} AS m WHERE kind = $1 AND name = $2 AND agent_id IN {LIVE}");
    sql(able).bind(kind).bind(name).values(db).await
}

pub async fn summary<T: DeserializeOwned>(db: &mut Db, kind: &str, name: &str) -> Result<Option<T>> {
    let stored =
        sql("SELECT summary FROM unstuck_definitions WHERE kind = $1 AND name = $2").bind(kind).bind(name);
    Ok(stored.optional_value::<Json<T>>(db).await?.map(|summary| summary.0))
}

/// Every version of a kind's definitions that is registered or that a live agent has, with its name.
pub async fn all_versions<T: DeserializeOwned + Send + Unpin>(
    db: &mut Db,
    kind: &str,
) -> Result<Vec<(String, T)>> {
    let versions = format!(
        "SELECT name, summary FROM unstuck_definitions WHERE kind = $1
         UNION SELECT name, summary FROM unstuck_offers WHERE kind = $1 AND agent_id IN {LIVE}"
    );
    let rows = sql(versions).bind(kind).all::<(String, Json<T>)>(db).await?;
    Ok(rows.into_iter().map(|(name, summary)| (name, summary.0)).collect())
}

/// A condition that some live agent has a definition, in any version. `name` is a column.
pub fn offered(kind: &'static str, name: &'static str) -> String {
    format!(
        "EXISTS (SELECT 1 FROM unstuck_offers o WHERE o.kind = '{kind}' AND o.name = {name} AND o.agent_id IN {LIVE})"
    )
}

pub fn forget_action(offered: bool, effect: impl Into<String>) -> Action {
    if offered {
        Action::off(Verb::Forget, "Forget", "A running agent still has it in its config.")
    } else {
        Action::allowed(Verb::Forget, "Forget", effect)
    }
}

/// Its offers go too, or an agent that was only asleep would bring back half of it.
pub async fn forget(tx: &mut Tx, kind: &str, name: &str) -> Result<()> {
    for table in ["unstuck_definitions", "unstuck_offers"] {
        sql(format!("DELETE FROM {table} WHERE kind = $1 AND name = $2"))
            .bind(kind)
            .bind(name)
            .execute(tx)
            .await?;
    }
    Ok(())
}

/// Changes whenever `problems` may have, and costs far less with thousands of definitions.
pub async fn stamp(db: &mut Db) -> Result<Vec<String>> {
    sql(format!(
        "SELECT id FROM {LIVE} AS live UNION ALL SELECT CAST(count(*) AS TEXT) FROM unstuck_definitions
         UNION ALL SELECT CAST(count(*) AS TEXT) FROM unstuck_agents ORDER BY 1"
    ))
    .values(db)
    .await
}

/// Agents that disagree with the registry, and definitions that no live agent has.
pub async fn problems(db: &mut Db) -> Result<Vec<Problem>> {
    let differing = sql("SELECT a.name, o.kind, min(o.name), count(*) FROM unstuck_agents a
         JOIN unstuck_offers o ON o.agent_id = a.id
         JOIN unstuck_definitions d ON d.kind = o.kind AND d.name = o.name AND d.fingerprint <> o.fingerprint
         WHERE a.lease_until > @now GROUP BY a.name, o.kind");
    let mut problems = Vec::new();
    for (agent, kind, first, count) in differing.all::<(String, String, String, i64)>(db).await? {
        problems.push(Problem::new(
            format!("config-differs:{agent}:{kind}"),
            Severity::Warning,
            format!("Agent {agent} has another config for {}", first_and_others(&kind, &first, count)),
            "It leaves that work to agents whose config matches the one that started last. \
             Restart it with the config that you want.",
        ));
    }
    let orphaned = format!(
        "SELECT kind, min(name), count(*) FROM unstuck_definitions d WHERE EXISTS {LIVE} AND NOT EXISTS
           (SELECT 1 FROM unstuck_offers o WHERE o.kind = d.kind AND o.name = d.name
              AND o.fingerprint = d.fingerprint AND o.agent_id IN {LIVE})
         GROUP BY kind"
    );
    for (kind, first, count) in sql(orphaned).all::<(String, String, i64)>(db).await? {
        let listed_as = kind.parse().ok();
        let advice = match listed_as {
            Some(_) => format!(", or run `unstuck forget {kind} \"{first}\"` if it is gone for good"),
            None => String::new(),
        };
        let problem = Problem::new(
            format!("unserved:{kind}"),
            Severity::Critical,
            format!("No running agent works on {}", first_and_others(&kind, &first, count)),
            format!("Its work is kept and waits. Start an agent whose config has it{advice}."),
        );
        problems.push(match listed_as {
            Some(kind) => problem.about_item(kind, first),
            None => problem,
        });
    }
    Ok(problems)
}

fn first_and_others(kind: &str, first: &str, count: i64) -> String {
    match count - 1 {
        0 => format!("{kind} {first}"),
        others => format!("{kind} {first} and {}", count_of(others, "other")),
    }
}
