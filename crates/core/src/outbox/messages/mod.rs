//! Messages as items: one for each row of the outbox, with its progress at each destination.

mod commands;
mod describe;
mod list;
mod read;

use serde::Serialize;
use ts_rs::TS;

use super::MessageState;
use crate::Result;
use crate::item::{Event, Instruction, Item, LOCAL, ListQuery, Outcome, Page, StateCount, Verb, Work};
use crate::mirror::Origin;
use crate::store::{Db, Tx};
use crate::time::Timestamp;

#[derive(Debug, Clone, Serialize, TS)]
pub struct MessageFacts {
    pub topic: String,
    pub ordering_key: Option<String>,
    pub deliveries: Vec<Delivery>,
    pub origin: Option<Origin>,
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
    position: i64,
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

    const FILTERS: bool = true;

    async fn list(db: &mut Db, query: &ListQuery) -> Result<Page<Item<MessageFacts>>> {
        list::list(db, query).await
    }

    async fn counts(db: &mut Db) -> Result<Vec<StateCount>> {
        list::counts(db).await
    }

    async fn find(db: &mut Db, id: &str) -> Result<Option<Item<MessageFacts>>> {
        read::find(db, id).await
    }

    async fn details(db: &mut Db, message: &Item<MessageFacts>) -> Result<(Vec<Event>, MessageMore)> {
        read::details(db, message).await
    }

    async fn lock(tx: &mut Tx, id: &str) -> Result<()> {
        let row = read::row_of(tx, id).await?;
        commands::lock(tx, &row).await
    }

    async fn apply(
        tx: &mut Tx,
        message: &Item<MessageFacts>,
        instruction: &Instruction<'_>,
    ) -> Result<Outcome> {
        commands::apply(tx, message, instruction).await
    }

    fn outside_of(message: &Item<MessageFacts>, query: &ListQuery, verb: Verb) -> Option<&'static str> {
        commands::outside_of(&message.facts, query, verb)
    }

    fn seniority(message: &Item<MessageFacts>) -> i64 {
        message.facts.row
    }

    fn goes_together(message: &Item<MessageFacts>, verb: Verb) -> bool {
        let deliveries = &message.facts.deliveries;
        message.source == LOCAL
            && if verb == Verb::Fail {
                !deliveries.is_empty()
            } else {
                deliveries.iter().any(Delivery::is_troubled)
            }
    }

    async fn lock_together(tx: &mut Tx, rows: &[i64]) -> Result<Vec<Item<MessageFacts>>> {
        commands::lock(tx, rows).await?;
        read::load(tx, rows).await
    }

    /// The command's targets count towards a message's version, which spares rewriting its wide row.
    async fn apply_together(tx: &mut Tx, messages: &[Item<MessageFacts>], verb: Verb) -> Result<()> {
        let messages = messages.iter().map(|message| &message.facts);
        match verb {
            Verb::Fail => commands::give_up(tx, messages.flat_map(MessageFacts::to_fail).collect()).await,
            _ => commands::make_due(tx, messages.flat_map(MessageFacts::troubled).collect()).await,
        }
    }
}
