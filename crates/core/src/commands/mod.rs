//! The one path by which a person changes anything. Recording the command, changing the item and
//! raising its version are one transaction.

pub mod log;

use futures_util::future::BoxFuture;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

pub use log::Command;

use crate::item::{CommandState, Instruction, Item, Kind, Outcome, Verb, Work, outcome};
use crate::store::Tx;
use crate::worker::pause::Pause;
use crate::worker::presence;
use crate::{Error, ErrorCode, Result};

const MAX_KEY_CHARS: usize = 255;
const MAX_REASON_CHARS: usize = 2000;

#[derive(Debug, Clone, Deserialize, TS, schemars::JsonSchema)]
pub struct CommandRequest {
    /// Chosen by the caller, once for each decision. Sending it again has no further effect.
    pub key: String,
    pub verb: Verb,
    pub kind: Kind,
    pub id: String,
    /// The version that the operator saw. Without it, the command applies to the item as it is now.
    pub if_version: Option<i64>,
    pub reason: String,
}

#[derive(Debug, Clone, Serialize, TS)]
pub struct CommandReply {
    #[serde(flatten)]
    pub command: Command,
    /// The key had been used before, and nothing was done now.
    pub replayed: bool,
    /// It was accepted, but no agent is running to carry it out.
    pub waits_for_agent: bool,
}

/// May hold a command that its locked item allows.
pub trait Gate: Sync {
    /// Gives the outcome to record instead, or `None` to let it through.
    fn hold<'a>(
        &'a self,
        tx: &'a mut Tx,
        kind: Kind,
        item: Item<()>,
        instruction: &'a Instruction<'a>,
    ) -> BoxFuture<'a, Result<Option<Outcome>>>;
}

/// It takes effect when the caller commits. After an error, the transaction must be dropped.
pub async fn issue_in<W: Work>(
    tx: &mut Tx,
    actor: &str,
    request: &CommandRequest,
    gate: Option<&dyn Gate>,
) -> Result<CommandReply> {
    let request = &tidy(request)?;
    let inserted = log::insert(tx, actor, request, None).await?;
    if let Some(command_id) = inserted {
        W::lock(tx, &request.id).await?;
        let item = W::find(tx, &request.id).await?.ok_or_else(|| not_found(request.kind, &request.id))?;
        decide::<W>(tx, actor, request, &item, command_id, gate).await?;
        log::note_version(tx, command_id, item.version).await?;
    }
    let command = log::by_key(tx, &request.key).await?.ok_or_else(|| Error::fault("The command vanished"))?;
    if !is_same(&command, request) {
        return Err(Error::refused(format!(
            "The key `{}` belongs to another command: {} {} {}, with the reason \"{}\". Use a new key.",
            command.key, command.verb, command.kind, command.target, command.reason
        )));
    }
    let waits_for_agent = command.state == CommandState::Accepted && !presence::any_alive(tx).await?;
    Ok(CommandReply { command, replayed: inserted.is_none(), waits_for_agent })
}

/// A command on a locked item, as one part of the command `whole`.
pub async fn issue_as_part<W: Work>(
    tx: &mut Tx,
    actor: &str,
    request: &CommandRequest,
    item: &Item<W::Facts>,
    whole: i64,
) -> Result<Outcome> {
    let command_id = log::insert(tx, actor, request, Some(whole)).await?;
    decide::<W>(tx, actor, request, item, command_id.ok_or_else(|| Error::fault("The key is taken"))?, None)
        .await
}

/// Logs that a customer's data is to be taken out of an item. Gives the command's id, for its outcome.
pub async fn record_erasure(
    tx: &mut Tx,
    actor: &str,
    kind: Kind,
    id: String,
    version: i64,
    reason: String,
) -> Result<i64> {
    let key = uuid::Uuid::new_v4().to_string();
    let request = CommandRequest { key, verb: Verb::Erase, kind, id, if_version: Some(version), reason };
    let command_id =
        log::insert(tx, actor, &request, None).await?.ok_or_else(|| Error::fault("The key is taken"))?;
    outcome::append(tx, command_id, &Outcome::accepted("The customer's data is being erased."))
        .await
        .map(|()| command_id)
}

async fn decide<W: Work>(
    tx: &mut Tx,
    actor: &str,
    request: &CommandRequest,
    item: &Item<W::Facts>,
    command_id: i64,
    gate: Option<&dyn Gate>,
) -> Result<Outcome> {
    let mut outcome = if request.verb == Verb::Note {
        Outcome::done("Noted.")
    } else if let Some(objection) = objection::<W>(tx, item, request).await? {
        Outcome::refused(objection)
    } else {
        let instruction = Instruction { command_id, verb: request.verb, actor, reason: &request.reason };
        let held = match gate {
            Some(gate) => gate.hold(tx, request.kind, item.without_facts(), &instruction).await?,
            None => None,
        };
        match held {
            Some(held) => held,
            None => W::apply(tx, item, &instruction).await?,
        }
    };
    let needs_agent =
        outcome.state == CommandState::Accepted && !matches!(request.kind, Kind::Bulk | Kind::System);
    if needs_agent && Pause::read(tx).await?.paused {
        outcome.detail += " Everything is paused, so any outside effect waits for `unstuck resume`.";
    }
    outcome::append(tx, command_id, &outcome).await?;
    Ok(outcome)
}

pub fn not_found(kind: Kind, id: &str) -> Error {
    Error::new(
        ErrorCode::NotFound,
        format!("There is no {kind} with the id `{}`.", crate::cause::readable(id)),
    )
}

fn tidy(request: &CommandRequest) -> Result<CommandRequest> {
    let key = request.key.trim().to_owned();
    if key.is_empty() || key.chars().count() > MAX_KEY_CHARS {
        return Err(Error::invalid(format!("A command's key has 1 to {MAX_KEY_CHARS} characters.")));
    }
    if key.contains('\0') {
        return Err(Error::invalid("A key cannot hold a NUL character."));
    }
    Ok(CommandRequest { key, reason: tidy_reason(request.verb, &request.reason)?, ..request.clone() })
}

pub fn tidy_reason(verb: Verb, reason: &str) -> Result<String> {
    let reason = reason.trim();
    if reason.is_empty() && verb.needs_reason() {
        return Err(Error::invalid("Give a reason. It goes into the audit log."));
    }
    if reason.chars().count() > MAX_REASON_CHARS {
        return Err(Error::invalid(format!("A reason has at most {MAX_REASON_CHARS} characters.")));
    }
    if reason.contains('\0') {
        return Err(Error::invalid("A reason cannot hold a NUL character."));
    }
    Ok(reason.to_owned())
}

fn is_same(command: &Command, request: &CommandRequest) -> bool {
    (command.verb, command.kind, &command.target, &command.reason)
        == (request.verb, request.kind, &request.id, &request.reason)
        && request.if_version.is_none_or(|version| version == command.seen_version)
}

async fn objection<W: Work>(
    tx: &mut Tx,
    item: &Item<W::Facts>,
    request: &CommandRequest,
) -> Result<Option<String>> {
    let kind = request.kind;
    if let Some(seen) = request.if_version.filter(|seen| *seen != item.version) {
        let mover = match log::last_applied(tx, kind, &request.id, seen).await? {
            Some(command) if command.kind == Kind::Bulk && kind != Kind::Bulk => {
                format!("{} included it in bulk {} at {}", command.actor, command.target, command.at)
            }
            Some(command) => format!("{} sent {} at {}", command.actor, command.verb, command.at),
            None if seen > item.version => format!("it has never had version {seen}"),
            None => {
                let latest = W::details(tx, item).await?.0.into_iter().max_by_key(|event| event.at);
                format!(
                    "an agent moved it{}",
                    latest.map(|event| format!(" ({})", event.text)).unwrap_or_default()
                )
            }
        };
        return Ok(Some(format!(
            "This {kind} has changed since you saw it: {mover}. It is now {}, at version {}.",
            item.state, item.version
        )));
    }
    Ok(item.allowed(request.verb).err())
}
