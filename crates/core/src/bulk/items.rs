//! Bulks as an operator sees them.

use serde::Serialize;
use ts_rs::TS;

use super::record::{Bulk, BulkState, PREVIEW_LASTS, Skipped};
use super::steps;
use crate::cause::{count_of, grouped};
use crate::commands::log;
use crate::item::{
    Action, CommandState, Event, Instruction, Item, Kind, LOCAL, ListQuery, Outcome, Page, StateCount, Tone,
    Verb, Work,
};
use crate::money::Money;
use crate::store::{Db, Tx, sql};
use crate::time::Timestamp;
use crate::{Error, Result};

pub struct Bulks;

#[derive(Debug, Clone, Serialize, TS)]
pub struct BulkFacts {
    pub verb: Verb,
    pub kind: Kind,
    /// The selection, in words.
    pub scope: String,
    /// A digest of the preview's `tag`.
    pub tag: Option<String>,
    /// The items that the preview fixed.
    pub total: i64,
    /// The most that it gives back.
    pub refunds: Vec<Money>,
    /// Selected, but not among the total, because the command does not apply to them.
    pub left_out: Vec<Skipped>,
    /// More items matched than one bulk takes. Preview again afterwards for the rest.
    pub cut: bool,
    /// Of the total, those that have had the command so far.
    pub applied: i64,
    /// Of the total, those that had moved on when their turn came.
    pub skipped: Vec<Skipped>,
    pub skipped_count: i64,
    pub moved_at: Timestamp,
}

#[derive(Debug, Clone, Serialize, TS)]
pub struct BulkMore {
    /// A few of its items, each with exactly what the command does to it.
    pub examples: Vec<BulkExample>,
    /// Of the applied, those whose outside effect an agent has yet to carry out.
    pub under_way: i64,
    /// Of the applied, those whose outside effect did not succeed.
    pub failed: i64,
}

#[derive(Debug, Clone, Serialize, TS)]
pub struct BulkExample {
    pub id: String,
    pub effect: String,
}

fn confirm(bulk: &Bulk, now: Timestamp) -> Action {
    let (plan, label) = (&bulk.plan.0, bulk.title());
    let items = count_of(plan.total, bulk.kind.as_str());
    match bulk.state {
        BulkState::Previewed if plan.total == 0 => {
            Action::off(Verb::Confirm, label, format!("`{}` applies to no {} here.", bulk.verb, bulk.kind))
        }
        BulkState::Previewed if now.since(bulk.created_at) > PREVIEW_LASTS => {
            Action::off(Verb::Confirm, label, "This preview is over a day old. Make a new one.")
        }
        BulkState::Previewed => {
            let mut effect = format!("Applies to {items}, and skips any that change first.");
            if !plan.refunds.is_empty() {
                effect += &format!(" Gives back up to {}.", Money::in_words(&plan.refunds));
            }
            if (1..plan.total).contains(&plan.dangerous) {
                effect +=
                    &format!(" For {} of them it cannot be taken back.", grouped(plan.dangerous as u64));
            }
            if plan.cut {
                effect += " More match than one bulk takes: preview again afterwards for the rest.";
            }
            let action = Action::allowed(Verb::Confirm, label, effect);
            Action { dangerous: plan.dangerous > 0, refunds: plan.refunds.clone(), ..action }
        }
        _ => Action::off(Verb::Confirm, label, "It has been confirmed already."),
    }
}

fn item(bulk: Bulk, now: Timestamp) -> Item<BulkFacts> {
    let confirm = confirm(&bulk, now);
    let stop = match bulk.state {
        BulkState::Running => {
            Action::allowed(Verb::Stop, "Stop", "Touches no more items. What is done stays done.")
        }
        _ => Action::off(Verb::Stop, "Stop", "It is not running."),
    };
    let why = match bulk.state {
        BulkState::Previewed => confirm.explanation.clone(),
        _ => bulk.report(),
    };
    let (title, skipped_count, plan) = (bulk.title(), bulk.skipped_count(), bulk.plan.0);
    Item {
        id: bulk.id.to_string(),
        state: bulk.state.to_string(),
        tone: bulk.state.tone(),
        title,
        why: Some(why),
        cause: None,
        source: LOCAL.into(),
        version: bulk.version,
        at: bulk.created_at,
        actions: vec![confirm, stop],
        facts: BulkFacts {
            verb: bulk.verb,
            kind: bulk.kind,
            scope: plan.scope,
            tag: plan.tag,
            total: plan.total,
            refunds: plan.refunds,
            left_out: plan.left_out,
            cut: plan.cut,
            applied: bulk.applied,
            skipped: bulk.skipped.0,
            skipped_count,
            moved_at: bulk.moved_at,
        },
    }
}

impl Work for Bulks {
    type Facts = BulkFacts;
    type More = BulkMore;

    async fn list(db: &mut Db, query: &ListQuery) -> Result<Page<Item<BulkFacts>>> {
        let (limit, state, now) = (query.limit()?, query.state::<BulkState>()?, db.now().await?);
        let in_state = state.map_or("true".into(), |state| format!("state = '{state}'"));
        let page = sql(format!(
            "SELECT * FROM unstuck_bulks WHERE id < $1 AND {in_state} ORDER BY id DESC LIMIT $2"
        ));
        let rows = page.bind(query.after()?.unwrap_or(i64::MAX)).bind(limit).all(db).await?;
        Ok(Page::of(rows, limit, |bulk: &Bulk| bulk.id.to_string()).map(|bulk| item(bulk, now)))
    }

    async fn counts(db: &mut Db) -> Result<Vec<StateCount>> {
        let rows = sql("SELECT state, count(*) FROM unstuck_bulks GROUP BY state").all(db).await?;
        Ok(StateCount::tally(BulkState::ALL, &rows, BulkState::tone))
    }

    async fn find(db: &mut Db, id: &str) -> Result<Option<Item<BulkFacts>>> {
        let now = db.now().await?;
        Ok(Bulk::find(db, id.trim().parse().ok()).await?.map(|bulk| item(bulk, now)))
    }

    async fn details(db: &mut Db, item: &Item<BulkFacts>) -> Result<(Vec<Event>, BulkMore)> {
        let bulk = row_of(db, item).await?;
        let parts = log::outcomes_of_parts(db, bulk.command_id).await?;
        let count = |wanted| parts.iter().filter(|(state, _)| *state == wanted).map(|(_, count)| count).sum();
        let more = BulkMore {
            examples: bulk
                .plan
                .0
                .examples
                .into_iter()
                .map(|(id, effect)| BulkExample { id, effect })
                .collect(),
            under_way: count(CommandState::Accepted),
            failed: count(CommandState::Failed),
        };
        Ok((vec![Event { at: item.at, tone: Tone::Quiet, text: "Previewed".into() }], more))
    }

    async fn lock(tx: &mut Tx, id: &str) -> Result<()> {
        Bulk::lock(tx, id.trim().parse().ok()).await.map(drop)
    }

    async fn apply(tx: &mut Tx, item: &Item<BulkFacts>, instruction: &Instruction<'_>) -> Result<Outcome> {
        let bulk = row_of(tx, item).await?;
        if instruction.verb == Verb::Stop {
            let report = format!("Stopped by {}. {}", instruction.actor, bulk.report());
            steps::end(tx, &bulk, BulkState::Stopped, report.clone()).await?;
            return Ok(Outcome::done(report));
        }
        sql("UPDATE unstuck_bulks SET state = 'running', version = version + 1, command_id = $2, actor = $3,
               reason = $4, moved_at = @now WHERE id = $1")
        .bind(bulk.id)
        .bind(instruction.command_id)
        .bind(instruction.actor)
        .bind(instruction.reason)
        .execute(tx)
        .await?;
        Ok(Outcome::accepted(format!("{}: under way.", bulk.title())))
    }
}

async fn row_of(db: &mut Db, item: &Item<BulkFacts>) -> Result<Bulk> {
    Bulk::find(db, item.id.parse().ok()).await?.ok_or_else(|| Error::fault("The preview has just expired"))
}
