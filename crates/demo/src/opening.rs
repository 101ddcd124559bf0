//! The troubles that are already waiting when the demo opens.

use std::time::{Duration, Instant};

use serde::Serialize;
use serde_json::json;
use unstuck_core::api::Api;
use unstuck_core::item::{ListQuery, Work};
use unstuck_core::outbox::Messages;
use unstuck_core::{Error, Result};

use crate::shop::{self, Shop};

const BACKLOG: u32 = 1204;
const BACKLOG_AGE: Duration = Duration::from_secs(4 * 60);
const PATIENCE: Duration = Duration::from_secs(90);

/// The ids of the opening troubles.
#[derive(Debug, Clone, Serialize)]
pub struct Opening {
    pub stuck_message: String,
}

pub async fn stage(shop: &Shop, api: &Api) -> Result<Opening> {
    let mut tx = shop.store.write().await?;
    for index in 0..BACKLOG {
        shop::count_stock(&mut tx, BACKLOG_AGE * (BACKLOG - index) / BACKLOG).await?;
    }
    let receipt = json!({ "to": "ingrid.berg@example.com", "template": "gift-receipt", "order": "ord_1033" });
    shop::publish(&mut tx, "email.receipt", "ord_1033", &receipt, Duration::ZERO).await?;
    tx.commit().await?;

    api.host().start_agent(&shop.store)?;
    let stuck_message = first::<Messages>(shop, "stuck").await?;
    shop.mend();
    Ok(Opening { stuck_message })
}

/// Waits for the agent to bring an item into a state.
async fn first<Kind: Work>(shop: &Shop, state: &str) -> Result<String> {
    let started = Instant::now();
    while started.elapsed() < PATIENCE {
        let page = Kind::list(&mut shop.store.read().await?, &ListQuery::in_state(state)).await?;
        if let Some(item) = page.items.into_iter().next() {
            return Ok(item.id);
        }
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
    Err(Error::fault("Cannot start the demo: its agent did no work."))
}
