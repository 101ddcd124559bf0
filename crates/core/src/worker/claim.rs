//! Exclusive, fenced leases on named resources. Rows are never deleted, so a fence never repeats.
//!
//! Lock order: a transaction takes claims before the rows that they guard, all in one call.

use std::collections::HashMap;

use super::presence::LIVE;
use crate::store::{Db, Tx, sql};
use crate::{Error, ErrorCode, Result};

/// The right to work on `resource`, for as long as the agent's lease lasts and nobody takes it over.
#[derive(Debug, Clone, PartialEq, Eq, Hash, sqlx::FromRow)]
pub struct Claim {
    pub resource: String,
    pub fence: i64,
}

impl Claim {
    /// Call it before every write of a result. Fails with `Superseded` if the claim has moved on, and
    /// otherwise keeps it from moving until the transaction ends.
    pub async fn hold(&self, tx: &mut Tx) -> Result<()> {
        hold_all(tx, std::slice::from_ref(self)).await
    }
}

/// Takes up to `most` of the resources that are free or whose agent is dead. Each comes with its purpose
/// in words, for the list of agents. It also takes this agent's own again, under a new fence, which
/// recovers a claim whose commit had no answer: so ask only for what you are not working on.
pub async fn acquire(
    tx: &mut Tx,
    agent_id: &str,
    wanted: &[(String, String)],
    most: usize,
) -> Result<Vec<Claim>> {
    let resources = || wanted.iter().map(|(resource, _)| resource.clone());
    sql("INSERT INTO unstuck_claims (resource, purpose, fence) SELECT resource, purpose, 0 FROM @batch
         WHERE NOT EXISTS (SELECT 1 FROM unstuck_claims known WHERE known.resource = batch.resource)
         ORDER BY resource ON CONFLICT DO NOTHING")
    .texts("resource", resources())
    .texts("purpose", wanted.iter().map(|(_, purpose)| purpose.clone()))
    .execute(tx)
    .await?;
    // Locked first and judged in a statement of its own, whose snapshot has the holder's latest lease.
    let free = format!("(agent_id IS NULL OR agent_id = $1 OR agent_id NOT IN {LIVE})");
    let locking = format!(
        "SELECT resource FROM unstuck_claims WHERE resource @in(resource) AND {free} ORDER BY resource LIMIT $2 @lock_or_skip"
    );
    let most = i64::try_from(most).unwrap_or(i64::MAX);
    let locked: Vec<String> =
        sql(locking).bind(agent_id).bind(most).texts("resource", resources()).values(tx).await?;
    if locked.is_empty() {
        return Ok(Vec::new());
    }
    let taking = format!(
        "UPDATE unstuck_claims SET agent_id = $1, fence = fence + 1
         WHERE resource @in(resource) AND {free} AND $1 IN {LIVE} RETURNING resource, fence"
    );
    sql(taking).bind(agent_id).texts("resource", locked).all(tx).await
}

/// What an agent holds among these resources, without locking anything.
pub async fn held_by(
    db: &mut Db,
    agent_id: &str,
    resources: impl IntoIterator<Item = String>,
) -> Result<Vec<Claim>> {
    let held =
        sql("SELECT resource, fence FROM unstuck_claims WHERE resource @in(resource) AND agent_id = $1");
    held.bind(agent_id).texts("resource", resources).all(db).await
}

/// The live agent that holds each of these resources, where one does.
pub async fn live_holders(
    db: &mut Db,
    resources: impl IntoIterator<Item = String>,
) -> Result<HashMap<String, String>> {
    let held = format!(
        "SELECT resource, agent_id FROM unstuck_claims WHERE resource @in(resource) AND agent_id IN {LIVE}"
    );
    Ok(sql(held).texts("resource", resources).all(db).await?.into_iter().collect())
}

/// Those of `claims` that are still good. They stay so until the transaction ends.
pub async fn still_held(tx: &mut Tx, claims: &[Claim]) -> Result<Vec<Claim>> {
    let current = lock(tx, claims.iter().map(|claim| claim.resource.clone())).await?;
    let mine: std::collections::HashSet<_> = claims.iter().collect();
    Ok(current.into_iter().filter(|claim| mine.contains(claim)).collect())
}

pub async fn hold_all(tx: &mut Tx, claims: &[Claim]) -> Result<()> {
    let held = still_held(tx, claims).await?;
    match claims.iter().find(|claim| !held.contains(claim)) {
        None => Ok(()),
        Some(lost) => {
            Err(Error::new(ErrorCode::Superseded, format!("The claim on {} has moved on", lost.resource)))
        }
    }
}

/// Keeps whoever holds these resources from writing until the transaction ends.
pub async fn lock(tx: &mut Tx, resources: impl IntoIterator<Item = String>) -> Result<Vec<Claim>> {
    sql("SELECT resource, fence FROM unstuck_claims WHERE resource @in(resource) ORDER BY resource @lock")
        .texts("resource", resources)
        .all(tx)
        .await
}

/// Frees those of `claims` that are still good.
pub async fn release(tx: &mut Tx, claims: &[Claim]) -> Result<()> {
    let held = still_held(tx, claims).await?;
    revoke(tx, held.into_iter().map(|claim| claim.resource)).await
}

/// Frees resources whoever holds them, so that the holder's later writes are refused.
pub async fn revoke(tx: &mut Tx, resources: impl IntoIterator<Item = String>) -> Result<()> {
    sql("UPDATE unstuck_claims SET agent_id = NULL, fence = fence + 1 WHERE resource @in(resource)")
        .texts("resource", resources)
        .execute(tx)
        .await
        .map(drop)
}

/// Revokes all that an agent holds.
pub async fn revoke_agent(tx: &mut Tx, agent_id: &str) -> Result<()> {
    let held = sql("SELECT resource FROM unstuck_claims WHERE agent_id = $1 ORDER BY resource @lock");
    let held: Vec<String> = held.bind(agent_id).values(tx).await?;
    revoke(tx, held).await
}
