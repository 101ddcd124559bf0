//! The shop's own messages.

use std::time::Duration;

use serde_json::{Value, json};
use unstuck_core::Result;
use unstuck_core::store::{Tx, sql};

const TEAS: [&str; 8] =
    ["assam", "darjeeling", "earl-grey", "genmaicha", "jasmine", "matcha", "rooibos", "sencha"];

pub async fn publish(tx: &mut Tx, topic: &str, key: &str, payload: &Value, ago: Duration) -> Result<()> {
    sql("INSERT INTO unstuck_outbox (topic, ordering_key, payload, created_at) VALUES ($1, $2, $3, @now - $4)")
        .bind(topic)
        .bind(key)
        .bind(payload.to_string())
        .bind(ago)
        .execute(tx)
        .await
        .map(drop)
}

pub async fn count_stock(tx: &mut Tx, ago: Duration) -> Result<()> {
    let sku = format!("{}-{}g", TEAS[fastrand::usize(..TEAS.len())], 50 * fastrand::u32(1..=10));
    publish(tx, "stock.counted", &sku, &json!({ "sku": sku, "on_hand": fastrand::u32(..400) }), ago).await
}
