//! Orders as an operator sees them.

use serde::Serialize;
use ts_rs::TS;

use super::findings::{FindingFacts, Findings};
use super::order::{Order, OrderState, Wait};
use super::plan::Plans;
use super::table;
use super::transition::{Effects, Input, transition};
use crate::item::listing::{self, Key, LOWER_TEXT, Listing, TEXT};
use crate::item::{Event, Instruction, Item, Kind, ListQuery, Outcome, Page, StateCount, Tone, Work, tally};
use crate::mirror::Origin;
use crate::money::Money;
use crate::payments::ledger::Ledger;
use crate::payments::{self, PaymentFacts};
use crate::store::{Db, Tx, text_enum};
use crate::time::Timestamp;
use crate::{Error, Result};

pub struct Orders;

#[derive(Debug, Clone, Serialize, TS)]
pub struct OrderFacts {
    pub amount: Money,
    pub email: Option<String>,
    pub flow: String,
    /// The step being done or undone.
    pub step: Option<String>,
    pub moved_at: Timestamp,
    /// Of the current step or undo.
    pub failed_attempts: i64,
    pub next_attempt_at: Option<Timestamp>,
    /// The session, intent or charge that the shop recorded.
    pub payment_id: Option<String>,
    pub origin: Option<Origin>,
}

#[derive(Debug, Clone, Serialize, TS)]
pub struct OrderMore {
    pub steps: Vec<OrderStep>,
    pub payments: Vec<Item<PaymentFacts>>,
    pub findings: Vec<Item<FindingFacts>>,
}

#[derive(Debug, Clone, Serialize, TS)]
pub struct OrderStep {
    pub name: String,
    pub state: StepState,
}

text_enum! {
    pub enum StepState {
        Done = "done",
        Current = "current",
        Undoing = "undoing",
        /// Not reached, refused, or undone.
        NotDone = "not_done",
    }
}

/// What is needed, besides an order, to say what may be done to it.
pub(super) struct Viewer {
    pub plans: Plans,
    pub ledger: Ledger,
}

impl Viewer {
    pub async fn load(db: &mut Db) -> Result<Self> {
        Ok(Self { plans: Plans::load(db).await?, ledger: Ledger::read(db).await? })
    }

    pub fn item(&self, order: &Order) -> Item<OrderFacts> {
        let progress = &order.progress;
        let is_failing = order.state.tone() == Tone::Busy && progress.failing.is_some();
        let waiting = || match progress.waits_for {
            Wait::Start if order.state.is_under_way() => Some("No agent has taken it up yet.".into()),
            Wait::Call => Some(format!("The step {} is running.", progress.step)),
            Wait::Payment => Some("It waits for the customer to pay.".into()),
            Wait::Command => Some(format!("It waits for the step {} to be finished.", progress.step)),
            _ => None,
        };
        let (plan, why) = (self.plans.of(&order.flow), progress.why.clone().or_else(waiting));
        Item {
            id: order.id.clone(),
            state: order.state.to_string(),
            tone: if is_failing { Tone::Warn } else { order.state.tone() },
            title: [Some(&order.money().text), order.email.as_ref()]
                .into_iter()
                .flatten()
                .cloned()
                .collect::<Vec<_>>()
                .join(" · "),
            why: match &progress.mirror {
                Some(mirror) => mirror.qualified(&order.source, &plan.attachment, why),
                None => why,
            },
            cause: order.cause(),
            source: order.source.clone(),
            version: order.version,
            at: order.created_at,
            actions: order.actions(plan, &self.ledger),
            facts: OrderFacts {
                amount: order.money(),
                email: order.email.clone(),
                flow: order.flow.clone(),
                step: Some(progress.step.clone()).filter(|step| !step.is_empty()),
                moved_at: order.moved_at(),
                failed_attempts: progress.failing.as_ref().map_or(0, |failing| failing.count),
                next_attempt_at: progress.failing.as_ref().and_then(|failing| failing.next_attempt),
                payment_id: order.payment_id.clone(),
                origin: progress.mirror.as_ref().map(|mirror| mirror.origin(&plan.attachment)),
            },
        }
    }
}

impl Order {
    pub(super) fn timeline(&self) -> Vec<Event> {
        let placed =
            Event { at: self.created_at, tone: Tone::Busy, text: format!("Placed, for {}.", self.money()) };
        [placed].into_iter().chain(self.progress.history.events()).collect()
    }
}

impl Work for Orders {
    type Facts = OrderFacts;
    type More = OrderMore;

    const FILTERS: bool = true;

    /// One index serves every list, which spares each order's transitions a second one.
    async fn list(db: &mut Db, query: &ListQuery) -> Result<Page<Item<OrderFacts>>> {
        let wanted = query.state::<OrderState>()?;
        let states = OrderState::ALL.iter().filter(|state| wanted.is_none_or(|wanted| wanted == **state));
        let (place, cause) = (listing::has_place(query, "source"), listing::has_cause(query, "cause"));
        let (narrowing, sieves) = match (&query.cause, &query.place) {
            (None, Some(_)) => ("true".into(), vec![place]),
            _ => (format!("{cause} AND {place}"), Vec::new()),
        };
        let listing = Listing {
            streams: states.map(|state| ("unstuck_orders", format!("state = '{state}' AND {narrowing}"))).collect(),
            key: Key::Time,
            sieves,
            named: &format!(
                "SELECT id FROM unstuck_orders WHERE lower(id) IN (lower({TEXT}), {LOWER_TEXT})
                 UNION ALL SELECT id FROM unstuck_orders WHERE lower(trim(customer_email)) IN (lower({TEXT}), {LOWER_TEXT})
                 UNION ALL SELECT id FROM unstuck_orders WHERE external_id IS NOT NULL AND lower(external_id) = lower({TEXT})
                 UNION ALL SELECT id FROM unstuck_orders WHERE payment_id = {TEXT}"
            ),
            mentions: listing::mentioned_in(query, &["id", "customer_email", "cause"]),
        };
        let ids = listing.ids(db, query).await?;
        let (orders, viewer) = (table::by_id(db, ids.items.clone()).await?, Viewer::load(db).await?);
        Ok(ids.holding(orders.iter().rev().map(|order| viewer.item(order)).collect()))
    }

    async fn counts(db: &mut Db) -> Result<Vec<StateCount>> {
        Ok(StateCount::tally(OrderState::ALL, &tally::by_state(db, Kind::Order).await?, OrderState::tone))
    }

    async fn find(db: &mut Db, id: &str) -> Result<Option<Item<OrderFacts>>> {
        let viewer = Viewer::load(db).await?;
        Ok(table::find(db, id).await?.map(|order| viewer.item(&order)))
    }

    async fn details(db: &mut Db, item: &Item<OrderFacts>) -> Result<(Vec<Event>, OrderMore)> {
        let (order, viewer) =
            (table::find(db, &item.id).await?.ok_or_else(|| vanished(&item.id))?, Viewer::load(db).await?);
        let payments = payments::table::by(db, "order_id", [order.id.clone()]).await?;
        let state_of =
            |name: &String| match (order.progress.step == *name, order.progress.done.contains(name)) {
                (true, true) => StepState::Undoing,
                (true, false) => StepState::Current,
                (false, true) => StepState::Done,
                (false, false) => StepState::NotDone,
            };
        let steps = viewer.plans.of(&order.flow).steps.iter();
        let more = OrderMore {
            steps: steps.map(|(name, _)| OrderStep { name: name.clone(), state: state_of(name) }).collect(),
            payments: payments.iter().map(|payment| payment.item(&viewer.ledger)).collect(),
            findings: Findings::about(db, Vec::new(), vec![order.id.clone()]).await?,
        };
        Ok((
            order
                .timeline()
                .into_iter()
                .chain(payments.iter().flat_map(|payment| payment.timeline()))
                .collect(),
            more,
        ))
    }

    async fn lock(tx: &mut Tx, id: &str) -> Result<()> {
        table::lock(tx, [id.to_owned()]).await.map(drop)
    }

    async fn apply(tx: &mut Tx, item: &Item<OrderFacts>, instruction: &Instruction<'_>) -> Result<Outcome> {
        Self::command(tx, &item.id, instruction).await
    }
}

impl Orders {
    pub(super) async fn command(tx: &mut Tx, id: &str, instruction: &Instruction<'_>) -> Result<Outcome> {
        let mut order = table::lock(tx, [id.to_owned()]).await?.pop().ok_or_else(|| vanished(id))?;
        let (viewer, mut effects) = (Viewer::load(tx).await?, Effects::default());
        let effect = match viewer.item(&order).allowed(instruction.verb) {
            Ok(action) => action.explanation.clone(),
            Err(why) => return Ok(Outcome::refused(why)),
        };
        let plan = viewer.plans.of(&order.flow);
        transition(&mut order, plan, Input::Command(instruction), tx.now().await?, &mut effects);
        let own =
            effects.outcomes.extract_if(.., |(command_id, _)| *command_id == instruction.command_id).last();
        table::save(tx, &[&order], effects).await?;
        Ok(own.map_or_else(|| Outcome::accepted(effect), |(_, outcome)| outcome))
    }
}

fn vanished(id: &str) -> Error {
    Error::fault(format!("Order {id} has vanished"))
}
