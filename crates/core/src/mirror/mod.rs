//! What messages, runs and orders share when they stand for a row in someone else's table. `sources`
//! reads those tables, and each module keeps the rows among its own.

mod attachment;
mod view;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

pub use attachment::{Attachment, SOURCE, Summary};
pub use view::Origin;

use self::attachment::STALE;
use crate::Result;
use crate::config::Stage;
use crate::item::{Outcome, Verb};
use crate::store::{Db, Tx, sql};
use crate::time::Timestamp;

/// Wakes the agents that pass commands on to sources.
pub const TOPIC: &str = "sources";

/// A source's row, converted.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Row {
    pub id: String,
    pub stage: Stage,
    /// As the source words it.
    pub status: Option<String>,
    pub created_at: Option<Timestamp>,
    pub done_at: Option<Timestamp>,
    pub next_attempt_at: Option<Timestamp>,
    pub attempts: i64,
    pub error: Option<String>,
    pub topic: Option<String>,
    pub ordering_key: Option<String>,
    /// It is read only for a new message, and stored in the outbox.
    #[serde(skip)]
    pub payload: Option<String>,
    /// In Stripe's minor units.
    pub amount: Option<i64>,
    /// In lower case.
    pub currency: Option<String>,
    /// It is stored once, in the order's own column.
    #[serde(skip)]
    pub email: Option<String>,
    pub payment_id: Option<String>,
}

impl Row {
    /// A hash of all that could alter a decision about it. Failed attempts do not while more will
    /// follow, or nobody could act on a row that is being retried.
    pub fn grounds(&self) -> String {
        let Self { stage, status, created_at, amount, currency, payment_id, .. } = self;
        let attempts = (*stage == Stage::Failed).then_some(self.attempts);
        digest(&(stage, status, created_at, attempts, amount, currency, payment_id))
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mirror {
    pub row: Row,
    /// When it was seen to enter its stage. For a row that was first seen in it, when it was created.
    pub since: Timestamp,
    pub deleted: bool,
    /// Why its row can no longer be read.
    pub unreadable: Option<String>,
    /// A command that waits to be passed on.
    pub sending: Option<Verb>,
    /// A retry has reached the source, whose own worker has not taken the row up yet.
    pub handed_back: bool,
}

impl Mirror {
    pub fn created_at(&self) -> Timestamp {
        self.row.created_at.unwrap_or(self.since)
    }

    /// Its last attempt failed, and its source will make another.
    pub fn is_retrying(&self) -> bool {
        self.row.stage == Stage::Open
            && !self.handed_back
            && (self.row.attempts > 0 || self.row.error.is_some())
    }

    /// The source's error, or the lack of one, while the row is in trouble.
    pub fn trouble(&self) -> Option<String> {
        let is_troubled = self.is_retrying() || self.row.stage == Stage::Failed;
        is_troubled.then(|| self.row.error.clone().unwrap_or_else(|| "Its source gives no error".into()))
    }

    pub fn alters_decisions(&self, before: &Self) -> bool {
        let flags = |mirror: &Self| (mirror.deleted, mirror.unreadable.is_some(), mirror.sending);
        flags(self) != flags(before) || self.row.grounds() != before.row.grounds()
    }
}

pub struct Change {
    pub before: Option<Mirror>,
    pub after: Mirror,
}

impl Change {
    pub fn version_step(&self) -> i64 {
        self.before.as_ref().is_some_and(|before| self.after.alters_decisions(before)).into()
    }
}

/// A name holds no colon, so no two sources share an id.
pub fn item_id(source: &str, row_id: &str) -> String {
    format!("{source}:{row_id}")
}

pub fn digest(value: &impl Serialize) -> String {
    hex::encode(&Sha256::digest(serde_json::to_vec(value).expect("plain data is valid JSON"))[..16])
}

pub fn may_be_revived(source: &str) -> String {
    format!("Its order cannot be read in {source} now, and may have been revived there since.")
}

/// The source of this item, if what was last read of it may no longer be so.
pub async fn doubtful_source(db: &mut Db, item_id: &str) -> Result<Option<String>> {
    let Some((source, row_id)) = item_id.split_once(':') else { return Ok(None) };
    let doubtful = format!(
        "SELECT name FROM unstuck_sources WHERE name = $1
           AND ({STALE} OR EXISTS (SELECT 1 FROM unstuck_unreadable_rows WHERE source = $1 AND id = $2))"
    );
    sql(doubtful).bind(source).bind(row_id).optional_value(db).await
}

pub fn accepted(source: &str) -> Outcome {
    Outcome::accepted(format!("An agent is passing it on to {source}."))
}

/// Records the intent to pass a command on. The caller saves the mirror that this returns.
pub async fn write_back(
    tx: &mut Tx,
    source: &str,
    mirror: &Mirror,
    verb: Verb,
    command_id: i64,
) -> Result<Change> {
    sql("INSERT INTO unstuck_write_backs (source, row_id, verb, command_id, key, seen, due_at)
         VALUES ($1, $2, $3, $4, $5, $6, @now)")
    .bind(source)
    .bind(&mirror.row.id)
    .bind(verb)
    .bind(command_id)
    .bind(uuid::Uuid::new_v4().to_string())
    .bind(mirror.row.grounds())
    .execute(tx)
    .await?;
    tx.wake(TOPIC).await?;
    Ok(Change { before: Some(mirror.clone()), after: Mirror { sending: Some(verb), ..mirror.clone() } })
}
