//! Carries a confirmed bulk out. A step changes its items and the bulk's progress in one transaction,
//! under the bulk's lock, so none is done twice and none after a stop.

use std::collections::HashMap;
use std::time::Duration;

use futures_util::future::BoxFuture;
use serde::{Deserialize, Serialize};

use super::record::{Bulk, BulkState, PREVIEW_LASTS, skip};
use super::{digest, with_work};
use crate::commands::{self, CommandRequest, log};
use crate::item::{Action, CommandState, Instruction, Item, Kind, Outcome, Verb, Work, outcome};
use crate::money::Money;
use crate::payments::LIVE_REFUND_NOTICE;
use crate::store::{Engine, Json, Store, Tx, sql};
use crate::worker::Loop;
use crate::{Error, Result};

pub(super) const GONE: &str = "It does not exist.";
pub(super) const CHANGED: &str = "It has changed since you saw it.";
/// A bulk that has not moved for this long has lost the process that confirmed it.
const ORPHANED_AFTER: Duration = Duration::from_secs(2);

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Step {
    /// Gets a command of its own, whose outcome may come later.
    Alone(Fixed),
    /// Each with its seniority.
    Together(Vec<(i64, Fixed)>),
}

/// An item's id, its version, and a digest of what the command would do to it, as the preview saw them.
/// The effect can change under one version: another destination fails, or another charge turns up.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Fixed(String, i64, String);

impl Fixed {
    pub fn of<Facts>(item: &Item<Facts>, action: &Action) -> Self {
        let effect = action.explanation.replace(LIVE_REFUND_NOTICE, "") + &Money::in_words(&action.refunds);
        Self(item.id.clone(), item.version, digest(&effect))
    }

    /// The item, unless it is to be skipped.
    fn judge<Facts>(&self, item: Option<Item<Facts>>, verb: Verb) -> Result<Item<Facts>, &'static str> {
        let item = item.ok_or(GONE)?;
        let is_same = item.allowed(verb).is_ok_and(|action| Self::of(&item, action) == *self);
        if is_same { Ok(item) } else { Err(CHANGED) }
    }
}

/// Returns when the bulk is no longer running.
pub async fn carry_out(store: &Store, id: i64) -> Result<()> {
    while step(store, id).await? {
        // SQLite has no queue of writers: other processes get a turn only in a gap.
        if store.engine() == Engine::Sqlite {
            tokio::time::sleep(Duration::from_millis(2)).await;
        }
    }
    Ok(())
}

/// True while there is more to do.
pub async fn step(store: &Store, id: i64) -> Result<bool> {
    let mut tx = store.write_queue().await?;
    let Some(mut bulk) = Bulk::lock(&mut tx, Some(id)).await?.filter(|bulk| bulk.state == BulkState::Running)
    else {
        return Ok(false);
    };
    let taking = sql("DELETE FROM unstuck_bulk_steps WHERE bulk_id = $1 AND number = $2 RETURNING step");
    let Json(step) = taking.bind(id).bind(bulk.next_step).value(&mut tx).await?;
    let kind = bulk.kind;
    with_work!(kind, W => take::<W>(&mut tx, &mut bulk, step))?;
    bulk.next_step += 1;
    sql("UPDATE unstuck_bulks SET next_step = $2, applied = $3, skipped = $4, moved_at = @now WHERE id = $1")
        .bind(id)
        .bind(bulk.next_step)
        .bind(bulk.applied)
        .bind(Json(&bulk.skipped.0))
        .execute(&mut tx)
        .await?;
    let more = bulk.next_step < bulk.plan.0.steps;
    if !more {
        end(&mut tx, &bulk, BulkState::Done, bulk.report()).await?;
    }
    tx.commit().await.map(|()| more)
}

/// Ends every bulk that is running. `why` is a sentence.
pub async fn stop_all(tx: &mut Tx, why: &str) -> Result<()> {
    let running = sql("SELECT * FROM unstuck_bulks WHERE state = 'running' ORDER BY id @lock");
    for bulk in running.all::<Bulk>(tx).await? {
        end(tx, &bulk, BulkState::Stopped, format!("{why} {}", bulk.report())).await?;
    }
    Ok(())
}

pub(super) async fn end(tx: &mut Tx, bulk: &Bulk, state: BulkState, report: String) -> Result<()> {
    let ending =
        sql("UPDATE unstuck_bulks SET state = $2, version = version + 1, moved_at = @now WHERE id = $1");
    ending.bind(bulk.id).bind(state).execute(tx).await?;
    sql("DELETE FROM unstuck_bulk_steps WHERE bulk_id = $1").bind(bulk.id).execute(tx).await?;
    outcome::append(tx, confirmation(bulk)?.command_id, &Outcome::done(report)).await
}

fn confirmation(bulk: &Bulk) -> Result<Instruction<'_>> {
    match (bulk.command_id, &bulk.actor, &bulk.reason) {
        (Some(command_id), Some(actor), Some(reason)) => {
            Ok(Instruction { command_id, verb: bulk.verb, actor, reason })
        }
        _ => Err(Error::fault(format!("Bulk {} has not been confirmed", bulk.id))),
    }
}

async fn take<W: Work>(tx: &mut Tx, bulk: &mut Bulk, step: Step) -> Result<()> {
    let (instruction, kind) = (confirmation(bulk)?, bulk.kind);
    let (count, refusals) = match step {
        Step::Alone(fixed) => (
            1,
            alone::<W>(tx, kind, &instruction, &fixed).await?.map(|why| (fixed.0, why)).into_iter().collect(),
        ),
        Step::Together(items) => (items.len(), together::<W>(tx, kind, &instruction, items).await?),
    };
    bulk.applied += (count - refusals.len()) as i64;
    for (id, why) in refusals {
        skip(&mut bulk.skipped.0, &id, &why);
    }
    Ok(())
}

/// Gives the reason, if the item is skipped.
async fn alone<W: Work>(
    tx: &mut Tx,
    kind: Kind,
    &Instruction { command_id, verb, actor, reason }: &Instruction<'_>,
    fixed: &Fixed,
) -> Result<Option<String>> {
    W::lock(tx, &fixed.0).await?;
    let item = match fixed.judge(W::find(tx, &fixed.0).await?, verb) {
        Ok(item) => item,
        Err(why) => return Ok(Some(why.into())),
    };
    let (key, id, if_version) = (uuid::Uuid::new_v4().to_string(), item.id.clone(), Some(item.version));
    let request = CommandRequest { key, verb, kind, id, if_version, reason: reason.into() };
    let outcome = commands::issue_as_part::<W>(tx, actor, &request, &item, command_id).await?;
    Ok((outcome.state == CommandState::Refused).then_some(outcome.detail))
}

/// Gives the items that are skipped, with the reasons.
async fn together<W: Work>(
    tx: &mut Tx,
    kind: Kind,
    &Instruction { command_id, verb, .. }: &Instruction<'_>,
    items: Vec<(i64, Fixed)>,
) -> Result<Vec<(String, String)>> {
    let rows: Vec<_> = items.iter().map(|(row, _)| *row).collect();
    let mut found: HashMap<_, _> =
        W::lock_together(tx, &rows).await?.into_iter().map(|item| (item.id.clone(), item)).collect();
    let (mut ready, mut refusals) = (Vec::new(), Vec::new());
    for (_, fixed) in items {
        match fixed.judge(found.remove(&fixed.0), verb) {
            Ok(item) if W::goes_together(&item, verb) => ready.push(item),
            judged => refusals.push((fixed.0, judged.err().unwrap_or(CHANGED).into())),
        }
    }
    W::apply_together(tx, &ready, verb).await?;
    log::add_targets(tx, command_id, kind, ready.iter().map(|item| (&item.id, item.version))).await?;
    Ok(refusals)
}

/// The agent's loop that finishes bulks whose own process has ended, and drops old previews.
pub struct Finisher {
    store: Store,
    adopted: Option<i64>,
}

impl Finisher {
    pub fn new(store: &Store) -> Self {
        Self { store: store.clone(), adopted: None }
    }

    async fn look(&mut self) -> Result<()> {
        let waiting = sql("SELECT id, state FROM unstuck_bulks WHERE state = 'running' AND moved_at < @now - $1
             UNION ALL SELECT id, state FROM unstuck_bulks WHERE state = 'previewed' AND moved_at < @now - $2");
        let waiting = waiting.bind(ORPHANED_AFTER).bind(PREVIEW_LASTS);
        let waiting: Vec<(i64, BulkState)> = waiting.all(&mut self.store.read().await?).await?;
        let running = waiting.iter().filter(|(_, state)| *state == BulkState::Running);
        // At random, so that one that keeps failing holds up no other.
        self.adopted = fastrand::choice(running.map(|(id, _)| *id).collect::<Vec<_>>());
        for (id, _) in waiting.iter().filter(|(_, state)| *state == BulkState::Previewed).take(20) {
            let mut tx = self.store.write().await?;
            let dropping = sql("DELETE FROM unstuck_bulks WHERE id = $1 AND state = 'previewed'");
            if dropping.bind(*id).execute(&mut tx).await? > 0 {
                sql("DELETE FROM unstuck_bulk_steps WHERE bulk_id = $1").bind(*id).execute(&mut tx).await?;
            }
            tx.commit().await?;
        }
        Ok(())
    }
}

impl Loop for Finisher {
    fn name(&self) -> String {
        "bulk".into()
    }

    fn pass(&mut self) -> BoxFuture<'_, Result<Duration>> {
        Box::pin(async {
            match self.adopted.take() {
                Some(id) => self.adopted = step(&self.store, id).await?.then_some(id),
                None => self.look().await?,
            }
            Ok(if self.adopted.is_some() { Duration::from_millis(2) } else { ORPHANED_AFTER })
        })
    }
}
