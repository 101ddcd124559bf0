//! What applications write through `/v1`. Each write takes a key, and happens once for it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Value, to_value};

use super::{Api, Caller};
use crate::commands::{self, CommandRequest};
use crate::item::{CommandState, Item, Kind, Verb, Work};
use crate::orders::{NewOrder, Orders};
use crate::schedule::{self, JobReport};
use crate::store::{Db, Tx, sql};
use crate::team::TeamRole;
use crate::team::idempotency::{Earlier, Key};
use crate::{Error, Result};

const LONGEST_NAME: usize = 255;

#[derive(Debug, Serialize)]
pub enum Write {
    CreateOrder(NewOrder),
    FinishStep { order: String, step: String },
    Trigger { activity: String, when: TriggerTime },
    Report { activity: String, report: JobReport },
    Publish(NewMessage),
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct TriggerTime {
    /// The scheduled time: a date, a date and time in the activity's zone, or RFC 3339. By default, the nearest.
    pub time: Option<String>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NewMessage {
    #[schemars(length(min = 1, max = 255))]
    pub topic: String,
    #[schemars(length(max = 255))]
    pub ordering_key: Option<String>,
    /// A string is delivered as its text. Any other JSON is delivered as it is written here, byte for byte.
    #[schemars(with = "Value")]
    pub payload: Box<RawValue>,
}

/// An order, a run or a message, as it stood after the write. It holds no customer data, since it is kept for replays.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Receipt {
    pub id: String,
    pub state: String,
}

impl<Facts> From<Item<Facts>> for Receipt {
    fn from(item: Item<Facts>) -> Self {
        Self { id: item.id, state: item.state }
    }
}

/// Each reply is a `Receipt`.
#[derive(Debug)]
pub enum Written {
    Now(Value),
    Before(Value),
    /// The key belongs to another request.
    KeyIsTaken,
}

impl Api {
    pub async fn write(&self, caller: &Caller, key: &str, write: &Write) -> Result<Written> {
        caller.require(TeamRole::writes_as_application)?;
        let (key, mut tx) = (Key::new(&caller.actor, key), self.store().await?.write().await?);
        match key.take(&mut tx, &serde_json::to_string(write)?).await? {
            Some(Earlier::Same(reply)) => return Ok(Written::Before(reply)),
            Some(Earlier::Different) => return Ok(Written::KeyIsTaken),
            None => {}
        }
        let reply = to_value(Box::pin(carry_out(&mut tx, &caller.actor, write)).await?)?;
        key.keep_reply(&mut tx, &reply).await?;
        tx.commit().await?;
        Ok(Written::Now(reply))
    }

    pub async fn order_receipt(&self, caller: &Caller, id: &str) -> Result<Receipt> {
        caller.require(TeamRole::writes_as_application)?;
        order_receipt(&mut self.read().await?, id).await
    }
}

async fn carry_out(tx: &mut Tx, actor: &str, write: &Write) -> Result<Receipt> {
    match write {
        Write::CreateOrder(order) => {
            let id = order.insert(tx).await?;
            order_receipt(tx, &id).await
        }
        Write::FinishStep { order, step } => finish_step(tx, actor, order.trim(), step).await,
        Write::Trigger { activity, when } => {
            Ok(schedule::trigger_in(tx, actor, activity, when.time.as_deref()).await?.run.into())
        }
        Write::Report { activity, report } => {
            let (id, state) = report.record(tx, actor, activity).await?;
            Ok(Receipt { id: id.to_string(), state: state.to_string() })
        }
        Write::Publish(message) => publish(tx, message).await,
    }
}

async fn order_receipt(db: &mut Db, id: &str) -> Result<Receipt> {
    Ok(Orders::find(db, id.trim()).await?.ok_or_else(|| commands::not_found(Kind::Order, id))?.into())
}

/// It goes by the command path, so the audit log has it.
async fn finish_step(tx: &mut Tx, actor: &str, id: &str, step: &str) -> Result<Receipt> {
    if Orders::awaits(tx, id, step).await?.ok_or_else(|| commands::not_found(Kind::Order, id))? {
        let request = CommandRequest {
            key: uuid::Uuid::new_v4().to_string(),
            verb: Verb::Finish,
            kind: Kind::Order,
            id: id.into(),
            if_version: None,
            reason: "Reported through the API".into(),
        };
        let command = commands::issue_in::<Orders>(tx, actor, &request, None).await?.command;
        if command.state == CommandState::Refused {
            return Err(Error::refused(command.detail));
        }
    }
    order_receipt(tx, id).await
}

async fn publish(tx: &mut Tx, NewMessage { topic, ordering_key, payload }: &NewMessage) -> Result<Receipt> {
    let payload = match payload.get() {
        text if text.starts_with('"') => serde_json::from_str(text)?,
        json => json.to_owned(),
    };
    let (topic, key) = (topic.trim(), ordering_key.as_deref().unwrap_or_default());
    if topic.is_empty() || [topic, key].iter().any(|name| name.chars().count() > LONGEST_NAME) {
        return Err(Error::invalid(format!(
            "A topic has 1 to {LONGEST_NAME} characters, and an ordering key no more."
        )));
    }
    if [topic, key, &payload].iter().any(|text| text.contains('\0')) {
        return Err(Error::invalid("A message is text, and cannot hold a NUL character."));
    }
    let inserting = sql(
        "INSERT INTO unstuck_outbox (topic, ordering_key, payload) VALUES ($1, $2, $3) RETURNING public_id",
    );
    let id = inserting.bind(topic).bind(ordering_key.as_ref()).bind(payload).value(tx).await?;
    Ok(Receipt { id, state: crate::outbox::MessageState::Pending.to_string() })
}
