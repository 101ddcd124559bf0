//! Messages as items: one for each row of the outbox, with its progress at each destination.

mod commands;
mod describe;
mod read;

use serde::Serialize;
use ts_rs::TS;

use super::MessageState;
use crate::Result;
use crate::item::{Event, Instruction, Item, ListQuery, Outcome, Page, StateCount, Work};
use crate::store::{Db, Tx};
use crate::time::Timestamp;

#[derive(Debug, Clone, Serialize, TS)]
pub struct MessageFacts {
    pub topic: String,
    pub ordering_key: Option<String>,
    pub deliveries: Vec<Delivery>,
    #[serde(skip)]
    row: i64,
}

#[derive(Debug, Clone, Serialize, TS, sqlx::FromRow)]
pub struct Delivery {
    pub destination: String,
    pub state: MessageState,
    pub attempts: i64,
    pub next_attempt_at: Option<Timestamp>,
    pub sent_at: Option<Timestamp>,
    pub last_error: Option<String>,
    /// The id of the message that holds its ordering key.
    pub waits_behind: Option<String>,
    #[serde(skip)]
    message_id: i64,
    #[serde(skip)]
    key_hash: i64,
    #[serde(skip)]
    cause: Option<String>,
    /// "paused", "down" or "forgotten".
    #[serde(skip)]
    destination_trouble: Option<String>,
}

#[derive(Debug, Clone, Serialize, TS)]
pub struct MessageMore {
    /// As stored, up to 256 KiB.
    pub payload: String,
    pub payload_bytes: i64,
    pub payload_cut: bool,
}

pub struct Messages;

impl Work for Messages {
    type Facts = MessageFacts;
    type More = MessageMore;

    async fn list(db: &mut Db, query: &ListQuery) -> Result<Page<Item<MessageFacts>>> {
        read::list(db, query).await
    }

    async fn counts(db: &mut Db) -> Result<Vec<StateCount>> {
        read::counts(db).await
    }

    async fn find(db: &mut Db, id: &str) -> Result<Option<Item<MessageFacts>>> {
        read::find(db, id).await
    }

    async fn details(db: &mut Db, message: &Item<MessageFacts>) -> Result<(Vec<Event>, MessageMore)> {
        read::details(db, message).await
    }

    async fn lock(tx: &mut Tx, id: &str) -> Result<()> {
        commands::lock(tx, id).await
    }

    async fn apply(
        tx: &mut Tx,
        message: &Item<MessageFacts>,
        instruction: &Instruction<'_>,
    ) -> Result<Outcome> {
        commands::apply(tx, message, instruction).await
    }
}
