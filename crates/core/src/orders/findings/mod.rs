//! Findings: things that are wrong with money. They open and resolve with the facts, and a person can dismiss one.

mod items;

use std::collections::HashMap;

pub use items::{FindingFacts, FindingMore, Findings};

use crate::Result;
use crate::cause::count_of;
use crate::item::Tone;
use crate::store::{Tx, sql, text_enum};
use crate::time::Timestamp;

text_enum! {
    pub enum FindingKind {
        ChargedTwice = "charged_twice",
        RefundFailed = "refund_failed",
        /// Charged, but the order failed or was compensated.
        OrderFailed = "order_failed",
        NoOrder = "no_order",
        /// Paid here, but not at the provider.
        Unpaid = "unpaid",
        /// The amount or the currency.
        AmountDiffers = "amount_differs",
        SuspectedDuplicate = "suspected_duplicate",
        FewMatch = "few_match",
    }
}

impl FindingKind {
    pub fn counted(self, count: i64) -> String {
        match self {
            Self::ChargedTwice => count_of(count, "double charge"),
            Self::RefundFailed => count_of(count, "failed refund"),
            Self::OrderFailed => format!("{} for a failed order", count_of(count, "charge")),
            Self::NoOrder => format!("{} without an order", count_of(count, "charge")),
            Self::Unpaid => format!("{} paid here but not at Stripe", count_of(count, "order")),
            Self::AmountDiffers => format!("{} of the wrong amount", count_of(count, "payment")),
            Self::SuspectedDuplicate => count_of(count, "suspected double charge"),
            Self::FewMatch => "Few payments match an order".into(),
        }
    }

    /// Whether it is certain that a customer is owed money.
    pub fn is_certain(self) -> bool {
        matches!(self, Self::ChargedTwice | Self::RefundFailed | Self::OrderFailed)
    }
}

text_enum! {
    pub enum FindingState {
        Open = "open",
        /// Its money is on the way back.
        Fixing = "fixing",
        Resolved = "resolved",
        Dismissed = "dismissed",
    }
}

impl FindingState {
    pub fn tone(self) -> Tone {
        match self {
            Self::Open => Tone::Bad,
            Self::Fixing => Tone::Busy,
            Self::Resolved => Tone::Good,
            Self::Dismissed => Tone::Quiet,
        }
    }
}

/// What a review finds.
#[derive(Debug, Clone, PartialEq, sqlx::FromRow)]
pub struct Found {
    /// The same for as long as it is the same thing that is wrong.
    pub key: String,
    pub kind: FindingKind,
    pub sentence: String,
    pub advice: String,
    /// The charge that it is about, and that `at_risk` is part of.
    pub payment_id: Option<String>,
    pub twin_id: Option<String>,
    pub order_id: Option<String>,
    pub at_risk: i64,
    pub currency: String,
    #[sqlx(skip)]
    pub being_fixed: bool,
}

impl Found {
    pub fn new(kind: FindingKind) -> Self {
        let (key, sentence, advice, payment_id, twin_id, order_id, at_risk, currency, being_fixed) =
            Default::default();
        Self { key, kind, sentence, advice, payment_id, twin_id, order_id, at_risk, currency, being_fixed }
    }
}

#[derive(Debug, Clone, sqlx::FromRow)]
pub struct Finding {
    pub id: i64,
    pub state: FindingState,
    pub version: i64,
    pub found_at: Timestamp,
    pub closed_at: Option<Timestamp>,
    #[sqlx(flatten)]
    pub found: Found,
}

/// Makes `found` all that is open about these payments and orders.
pub async fn keep_in_step(
    tx: &mut Tx,
    payments: impl Iterator<Item = &String>,
    orders: impl Iterator<Item = &String>,
    found: Vec<Found>,
) -> Result<()> {
    let stored = sql("SELECT * FROM unstuck_findings WHERE payment_id @in(payment)
                      UNION ALL SELECT * FROM unstuck_findings WHERE order_id @in(order) AND payment_id IS NULL");
    let stored = stored.texts("payment", payments.cloned()).texts("order", orders.cloned()).all(tx).await?;
    replace(tx, stored, found).await
}

pub async fn keep_one_in_step(tx: &mut Tx, key: &str, found: Option<Found>) -> Result<()> {
    let stored = sql("SELECT * FROM unstuck_findings WHERE key = $1").bind(key).all(tx).await?;
    replace(tx, stored, found.into_iter().collect()).await
}

/// A dismissed finding stays so, whatever is found.
async fn replace(tx: &mut Tx, stored: Vec<Finding>, found: Vec<Found>) -> Result<()> {
    let mut stored: HashMap<_, _> =
        stored.into_iter().map(|finding| (finding.found.key.clone(), finding)).collect();
    for new in found {
        let state = if new.being_fixed { FindingState::Fixing } else { FindingState::Open };
        let new = Found { being_fixed: false, ..new };
        let old = stored.remove(&new.key);
        if old
            .is_some_and(|old| old.state == FindingState::Dismissed || old.state == state && old.found == new)
        {
            continue;
        }
        sql("INSERT INTO unstuck_findings
               (key, kind, state, sentence, advice, payment_id, twin_id, order_id, at_risk, currency, found_at)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, @now)
             ON CONFLICT (key) DO UPDATE SET state = excluded.state, sentence = excluded.sentence,
               advice = excluded.advice, twin_id = excluded.twin_id, order_id = excluded.order_id,
               at_risk = excluded.at_risk, closed_at = NULL, version = unstuck_findings.version + 1")
        .bind(new.key)
        .bind(new.kind)
        .bind(state)
        .bind(new.sentence)
        .bind(new.advice)
        .bind(new.payment_id)
        .bind(new.twin_id)
        .bind(new.order_id)
        .bind(new.at_risk)
        .bind(new.currency)
        .execute(tx)
        .await?;
    }
    for gone in
        stored.into_values().filter(|old| matches!(old.state, FindingState::Open | FindingState::Fixing))
    {
        set_state(tx, gone.id, FindingState::Resolved).await?;
    }
    Ok(())
}

async fn set_state(tx: &mut Tx, id: i64, state: FindingState) -> Result<()> {
    let closed_at = if matches!(state, FindingState::Open | FindingState::Fixing) { "NULL" } else { "@now" };
    let setting = format!(
        "UPDATE unstuck_findings SET state = $2, version = version + 1, closed_at = {closed_at} WHERE id = $1"
    );
    sql(setting).bind(id).bind(state).execute(tx).await.map(drop)
}
