//! `Idempotency-Key`, as the IETF draft has it. The key, the effect and the reply share one transaction, so a
//! write that is refused or cut short leaves its key unused.

use std::time::Duration;

use serde_json::Value;

use crate::Result;
use crate::digest::digest;
use crate::store::{Json, Store, Tx, sql};

/// Long enough for a retry after a weekend's outage.
pub const KEYS_LAST: Duration = Duration::from_secs(3 * 86_400);
const PRUNED_AT_ONCE: i64 = 5000;

pub struct Key<'a> {
    holder: &'a str,
    digest: String,
}

pub enum Earlier {
    Same(Value),
    Different,
}

impl<'a> Key<'a> {
    /// Each holder has keys of their own, which outlast a change of token.
    pub fn new(holder: &'a str, key: &str) -> Self {
        Self { holder, digest: digest(key) }
    }

    /// Takes the key, or says what it was used for. The same key on another server waits here for the first.
    pub async fn take(&self, tx: &mut Tx, request: &str) -> Result<Option<Earlier>> {
        let fingerprint = digest(request);
        // The update that changes nothing locks the earlier row, so that it cannot be pruned in between.
        let taking = sql("INSERT INTO unstuck_idempotency (holder, key_digest, fingerprint, at) VALUES ($1, $2, $3, @now)
             ON CONFLICT (holder, key_digest) DO UPDATE SET at = unstuck_idempotency.at RETURNING fingerprint, reply");
        let taking = taking.bind(self.holder).bind(&self.digest).bind(&fingerprint);
        let (first, reply) = taking.one::<(String, Option<Json<Value>>)>(tx).await?;
        Ok(reply.map(|reply| if first == fingerprint { Earlier::Same(reply.0) } else { Earlier::Different }))
    }

    pub async fn keep_reply(&self, tx: &mut Tx, reply: &Value) -> Result<()> {
        let keeping = sql("UPDATE unstuck_idempotency SET reply = $3 WHERE holder = $1 AND key_digest = $2");
        keeping.bind(self.holder).bind(&self.digest).bind(Json(reply)).execute(tx).await.map(drop)
    }
}

/// True if there may be more.
pub(super) async fn prune(store: &Store) -> Result<bool> {
    const OLD: &str =
        "SELECT holder, key_digest FROM unstuck_idempotency WHERE at < @now - $1 ORDER BY at LIMIT $2";
    if sql(OLD).bind(KEYS_LAST).bind(1).optional_value::<String>(&mut store.read().await?).await?.is_none() {
        return Ok(false);
    }
    let pruning =
        sql(format!("DELETE FROM unstuck_idempotency WHERE (holder, key_digest) IN ({OLD} @lock_or_skip)"));
    let mut tx = store.write().await?;
    let pruned = pruning.bind(KEYS_LAST).bind(PRUNED_AT_ONCE).execute(&mut tx).await?;
    tx.commit().await?;
    Ok(pruned as i64 == PRUNED_AT_ONCE)
}
