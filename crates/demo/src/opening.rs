//! The troubles that are already waiting when the demo opens. The shop sets their causes, and the agent
//! runs into them.

use std::time::{Duration, Instant};

use chrono::Utc;
use serde::Serialize;
use unstuck_core::api::Api;
use unstuck_core::item::{ListQuery, Work};
use unstuck_core::orders::Findings;
use unstuck_core::outbox::Messages;
use unstuck_core::schedule::{self, Runs};
use unstuck_core::store::{Store, Tx, sql};
use unstuck_core::{Error, Result};

use crate::shop::{self, Shop};

const MINUTE: Duration = Duration::from_secs(60);
const PAST_ORDERS: u32 = 40;
const BETWEEN_PAST_ORDERS: Duration = Duration::from_secs(107 * 60);
const BACKLOG: u32 = 1204;
const RATES_ARE_DUE_AT: Duration = Duration::from_secs(6 * 60 * 60);
const PATIENCE: Duration = Duration::from_secs(90);

/// The ids of the opening troubles.
#[derive(Debug, Clone, Serialize)]
pub struct Opening {
    pub double_charge: DoubleCharge,
    pub stuck_order: String,
    pub stuck_message: String,
    pub failed_run: String,
}

#[derive(Debug, Clone, Serialize)]
pub struct DoubleCharge {
    pub order: String,
    pub email: String,
    pub keeper: String,
    pub extra: String,
}

pub async fn stage(shop: &Shop, api: &Api) -> Result<Opening> {
    let mut tx = shop.store.write().await?;
    let double_charge = past_orders(shop, &mut tx).await?;
    let stuck_order = shop.next_order().plain(6450, "eur").aged(MINUTE * 26);
    stuck_order.insert(&mut tx).await?;
    let authorisation = shop.stripe.plant(stuck_order.payment().uncaptured());
    let gift = shop.next_order().aged(MINUTE * 9);
    gift.insert(&mut tx).await?;
    gift.send_email(&mut tx, shop::UNPUBLISHED_TEMPLATE).await?;
    shop.stripe.plant(gift.payment());
    for left in (1..=BACKLOG).rev() {
        shop::count_stock(&mut tx, MINUTE * 4 * left / BACKLOG).await?;
    }
    crate::history::invent(&mut tx).await?;
    tx.commit().await?;

    api.host().start_agent(&shop.store)?;
    let stuck_message = wait(api, "a stuck message", || first::<Messages>(&shop.store, "stuck")).await?;
    let last_due = (Utc::now() - RATES_ARE_DUE_AT).date_naive().to_string();
    schedule::trigger(&shop.store, "rates-feed", "import-rates", Some(&last_due)).await?;
    let failed_run = wait(api, "a failed run", || first::<Runs>(&shop.store, "failed")).await?;
    shop.services.mend();

    wait(api, "a double charge", || first::<Findings>(&shop.store, "open")).await?;
    wait(api, "a stuck order", || checked_and_stuck(&shop.store, &stuck_order.id)).await?;
    // With an event in the feed, the sweep would mend the order before anyone had seen it.
    shop.stripe.capture_unannounced(&authorisation.intent);
    Ok(Opening { double_charge, stuck_order: stuck_order.id, stuck_message, failed_run })
}

/// Three days of trade, in which a few customers never paid and one paid twice.
async fn past_orders(shop: &Shop, tx: &mut Tx) -> Result<DoubleCharge> {
    let twice = shop.next_order().plain(4200, "usd").aged(BETWEEN_PAST_ORDERS * (PAST_ORDERS + 1));
    twice.insert(tx).await?;
    let keeper = shop.stripe.plant(twice.payment()).charge;
    let extra = shop.stripe.plant(twice.payment().ago(twice.age - Duration::from_secs(48))).charge;
    for left in (1..=PAST_ORDERS).rev() {
        let (order, age) = (shop.next_order(), BETWEEN_PAST_ORDERS * left);
        // An unpaid parcel would count its wait from its first step, which runs only now.
        let is_paid = !matches!(left % 16, 0 | 5);
        let order = if is_paid { order } else { order.plain(2800, "usd") }.aged(age);
        order.insert(tx).await?;
        let payment = if left % 4 == 1 { order.payment().via_checkout() } else { order.payment() };
        match (is_paid, left % 2) {
            (true, _) => drop(shop.stripe.plant(payment)),
            (false, 0) => drop(shop.stripe.plant(payment.declined())),
            (false, _) => drop(shop.stripe.plant_unpaid(payment)),
        }
    }
    Ok(DoubleCharge { order: twice.id, email: twice.email, keeper, extra })
}

async fn first<Kind: Work>(store: &Store, state: &str) -> Result<Option<String>> {
    let page = Kind::list(&mut store.read().await?, &ListQuery::in_state(state)).await?;
    Ok(page.items.into_iter().next().map(|item| item.id))
}

/// Every past order has been settled, but for this one, which Stripe is next asked about in a while.
async fn checked_and_stuck(store: &Store, order: &str) -> Result<Option<String>> {
    sql("SELECT id FROM unstuck_orders WHERE id = $1 AND state = 'stuck' AND check_at > @now + $2
         AND NOT EXISTS (SELECT 1 FROM unstuck_orders WHERE id <> $1 AND state IN ('open', 'stuck'))")
    .bind(order)
    .bind(MINUTE)
    .optional_value(&mut store.read().await?)
    .await
}

async fn wait<Look>(api: &Api, what: &str, look: impl Fn() -> Look) -> Result<String>
where
    Look: Future<Output = Result<Option<String>>>,
{
    let started = Instant::now();
    while started.elapsed() < PATIENCE {
        if let Some(id) = look().await? {
            return Ok(id);
        }
        if let Some(crash) = api.host().supervision().and_then(|agent| agent.last_crash) {
            return Err(Error::fault(format!("The demo's agent did not start. {}.", crash.cause)));
        }
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
    Err(Error::fault(format!("Cannot start the demo: its agent never came upon {what}.")))
}
