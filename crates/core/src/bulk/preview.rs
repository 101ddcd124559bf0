//! Fixes what a bulk command will touch. It changes no item.

use std::collections::HashSet;

use serde::Deserialize;
use ts_rs::TS;

use super::record::{Plan, skip};
use super::steps::{CHANGED, Fixed, GONE, Step};
use super::{digest, with_work};
use crate::cause::grouped;
use crate::item::{self, Item, Kind, ListQuery, Verb, Work};
use crate::money::Money;
use crate::store::{Json, Store, sql};
use crate::{Error, Result};

/// Of a query's matches, a bulk takes this many, the newest.
const MOST_MATCHED: i64 = 250_000;
const MOST_NAMED: usize = 5000;
const MOST_TOGETHER: usize = 5000;
const EXAMPLES: usize = 5;

#[derive(Debug, Clone, Deserialize, TS, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Selection {
    /// Everything that it lists. Its `limit` and `after` are ignored.
    Query(ListQuery),
    Items(Vec<Seen>),
}

impl Selection {
    fn in_words(&self) -> String {
        match self {
            Self::Query(query) => query.in_words(),
            Self::Items(items) => format!("{} chosen", grouped(items.len() as u64)),
        }
    }
}

#[derive(Debug, Clone, Deserialize, TS, schemars::JsonSchema)]
pub struct Seen {
    pub id: String,
    /// The version that the operator saw. Without it, the item is taken as it is now.
    pub version: Option<i64>,
}

/// Stores a bulk that waits to be confirmed, and returns its id.
pub async fn preview(
    store: &Store,
    verb: Verb,
    kind: Kind,
    selection: &Selection,
    tag: Option<&str>,
) -> Result<i64> {
    let mut draft = Draft {
        verb,
        plan: Plan { scope: selection.in_words(), tag: tag.map(digest), ..Plan::default() },
        together: Vec::new(),
        alone: Vec::new(),
    };
    with_work!(kind, W => draft.gather::<W>(store, selection))?;
    let Draft { mut plan, together, alone, .. } = draft;
    let mut steps: Vec<_> = (together.chunks(MOST_TOGETHER).map(|items| Step::Together(items.to_vec())))
        .chain(alone.into_iter().map(Step::Alone))
        .collect();
    // Failing the oldest would free its key, and the next could go out before its own turn came.
    if (verb, kind) == (Verb::Fail, Kind::Message) {
        steps.reverse();
    }
    plan.steps = steps.len() as i64;

    let mut tx = store.write().await?;
    let storing = sql("INSERT INTO unstuck_bulks (verb, kind, plan, created_at, moved_at)
                       VALUES ($1, $2, $3, @now, @now) RETURNING id");
    let id: i64 = storing.bind(verb).bind(kind).bind(Json(&plan)).value(&mut tx).await?;
    sql("INSERT INTO unstuck_bulk_steps (bulk_id, number, step) SELECT $1, number, step FROM @batch")
        .bind(id)
        .ints("number", 0..plan.steps)
        .texts("step", steps.iter().map(serde_json::to_string).collect::<Result<Vec<_>, _>>()?)
        .execute(&mut tx)
        .await?;
    tx.commit().await.map(|()| id)
}

/// Its items end up oldest first.
struct Draft {
    verb: Verb,
    plan: Plan,
    together: Vec<(i64, Fixed)>,
    alone: Vec<Fixed>,
}

impl Draft {
    async fn gather<W: Work>(&mut self, store: &Store, selection: &Selection) -> Result<()> {
        match selection {
            Selection::Query(query) => self.gather_matches::<W>(store, query).await,
            Selection::Items(items) => self.gather_named::<W>(store, items).await,
        }
    }

    async fn gather_matches<W: Work>(&mut self, store: &Store, query: &ListQuery) -> Result<()> {
        let mut query = ListQuery { limit: Some(ListQuery::MAX_LIMIT), after: None, ..query.clone() };
        let mut matched = 0;
        loop {
            let page = item::list::<W>(&mut store.read_queue().await?, &query).await?;
            matched += page.items.len() as i64;
            for item in &page.items {
                match W::outside_of(item, &query, self.verb) {
                    Some(why) => skip(&mut self.plan.left_out, &item.id, why),
                    None => self.add::<W>(item),
                }
            }
            self.plan.cut = page.next.is_some() && matched >= MOST_MATCHED;
            query.after = page.next;
            if query.after.is_none() || self.plan.cut {
                self.together.reverse();
                self.alone.reverse();
                return Ok(());
            }
        }
    }

    async fn gather_named<W: Work>(&mut self, store: &Store, items: &[Seen]) -> Result<()> {
        if items.len() > MOST_NAMED {
            let most = grouped(MOST_NAMED as u64);
            return Err(Error::invalid(format!(
                "Choose at most {most} items one by one. A filter takes more."
            )));
        }
        let (db, mut taken, mut found) = (&mut store.read_queue().await?, HashSet::new(), Vec::new());
        for Seen { id, version } in items {
            match W::find(db, id).await? {
                None => skip(&mut self.plan.left_out, id, GONE),
                Some(item) if !taken.insert(item.id.clone()) => {}
                Some(item) if version.is_some_and(|seen| seen != item.version) => {
                    skip(&mut self.plan.left_out, id, CHANGED)
                }
                Some(item) => found.push(item),
            }
        }
        found.sort_by_key(W::seniority);
        found.iter().for_each(|item| self.add::<W>(item));
        Ok(())
    }

    fn add<W: Work>(&mut self, item: &Item<W::Facts>) {
        let plan = &mut self.plan;
        let action = match item.allowed(self.verb) {
            Ok(action) => action,
            Err(why) => return skip(&mut plan.left_out, &item.id, &why),
        };
        plan.total += 1;
        plan.dangerous += i64::from(action.dangerous);
        if !action.refunds.is_empty() {
            let amounts = plan.refunds.iter().chain(&action.refunds);
            plan.refunds = Money::totals(amounts.map(|money| (money.amount, &*money.currency)));
        }
        // The first dangerous one is shown, even among harmless ones.
        if plan.examples.len() < EXAMPLES || action.dangerous && plan.dangerous == 1 {
            plan.examples.push((item.id.clone(), action.explanation.clone()));
        }
        match W::goes_together(item, self.verb) {
            true => self.together.push((W::seniority(item), Fixed::of(item, action))),
            false => self.alone.push(Fixed::of(item, action)),
        }
    }
}
