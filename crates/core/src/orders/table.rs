//! Reads and writes orders. A transaction locks all of its orders in one call, so that none deadlocks.

use sqlx::any::AnyRow;
use sqlx::{FromRow, Row};

use super::FLOW_TOPIC;
use super::order::{Order, OrderState};
use super::transition::Effects;
use crate::item::outcome;
use crate::payments::{PROVIDER_TOPIC, REVIEW_TOPIC};
use crate::store::{Db, Json, Query, Tx, sql};
use crate::time::Timestamp;
use crate::{Result, cause, mirror};

pub const SELECT: &str = "SELECT id, @bytes(customer_email), amount, currency, flow, payment_id, created_at, source, \
    state, version, due_at, check_at, review_at, progress FROM unstuck_orders";

impl FromRow<'_, AnyRow> for Order {
    fn from_row(row: &AnyRow) -> sqlx::Result<Self> {
        let email = row
            .try_get::<Option<Vec<u8>>, _>(1)?
            .map(|bytes| String::from_utf8_lossy(&bytes).trim().to_owned());
        Ok(Self {
            id: row.try_get(0)?,
            email: email.filter(|email| !email.is_empty()),
            amount: row.try_get(2)?,
            currency: row.try_get::<String, _>(3)?.trim().to_lowercase(),
            flow: row.try_get(4)?,
            payment_id: row.try_get::<Option<String>, _>(5)?.filter(|id| !id.is_empty()),
            created_at: row.try_get(6)?,
            source: row.try_get(7)?,
            state: row.try_get(8)?,
            version: row.try_get(9)?,
            due_at: row.try_get(10)?,
            check_at: row.try_get(11)?,
            review_at: row.try_get(12)?,
            progress: row.try_get::<Json<_>, _>(13)?.0,
        })
    }
}

/// `rest` starts with a condition.
pub fn matching(rest: &str) -> Query {
    sql(format!("{SELECT} WHERE {rest}"))
}

pub async fn find(db: &mut Db, id: &str) -> Result<Option<Order>> {
    matching("id = $1").bind(id).optional(db).await
}

pub async fn by_id(db: &mut Db, ids: impl IntoIterator<Item = String>) -> Result<Vec<Order>> {
    matching("id @in(id) ORDER BY created_at, id").texts("id", ids).all(db).await
}

pub async fn lock(tx: &mut Tx, ids: impl IntoIterator<Item = String>) -> Result<Vec<Order>> {
    matching("id @in(id) ORDER BY id @lock").texts("id", ids).all(tx).await
}

/// Writes locked orders, and the events and outcomes of their transitions.
pub async fn save(tx: &mut Tx, orders: &[&Order], effects: Effects) -> Result<()> {
    let each = || orders.iter();
    let millis = |time: Option<Timestamp>| time.map(|time| time.0);
    if !orders.is_empty() {
        sql("UPDATE unstuck_orders SET state = batch.state, version = batch.version, cause = batch.cause,
               due_at = batch.due_at, check_at = batch.check_at, review_at = batch.review_at, progress = batch.progress
             FROM @batch WHERE unstuck_orders.id = batch.id")
        .texts("id", each().map(|order| order.id.clone()))
        .texts("state", each().map(|order| order.state.to_string()))
        .ints("version", each().map(|order| order.version))
        .texts("cause", each().map(|order| order.cause()))
        .ints("due_at", each().map(|order| millis(order.due_at)))
        .ints("check_at", each().map(|order| millis(order.check_at)))
        .ints("review_at", each().map(|order| millis(order.review_at)))
        .texts("progress", each().map(|order| serde_json::to_string(&order.progress)).collect::<Result<Vec<_>, _>>()?)
        .execute(tx)
        .await?;
    }
    if !effects.events.is_empty() {
        sql("INSERT INTO unstuck_outbox (topic, ordering_key, payload) SELECT topic, ordering_key, payload FROM @batch")
            .texts("topic", effects.events.iter().map(|event| event.topic.to_owned()))
            .texts("ordering_key", effects.events.iter().map(|event| event.order_id.clone()))
            .texts("payload", effects.events.into_iter().map(|event| event.payload))
            .execute(tx)
            .await?;
    }
    for (source, row, verb, command_id) in &effects.write_backs {
        mirror::write_back(tx, source, row, *verb, *command_id).await?;
    }
    for (command_id, outcome) in &effects.outcomes {
        outcome::append(tx, *command_id, outcome).await?;
    }
    let wakeups = [
        (effects.wakes_runner, FLOW_TOPIC),
        (effects.wakes_checker, PROVIDER_TOPIC),
        (effects.wakes_reviewer, REVIEW_TOPIC),
    ];
    for (_, topic) in wakeups.into_iter().filter(|(wanted, _)| *wanted) {
        tx.wake(topic).await?;
    }
    Ok(())
}

impl Order {
    pub fn cause(&self) -> Option<String> {
        let in_trouble = matches!(self.state, OrderState::Stuck | OrderState::UndoStuck)
            || self.progress.failing.is_some();
        self.progress.why.as_deref().filter(|_| in_trouble).map(cause::normalise)
    }
}
