//! Sends one command, and follows it to its outcome.

use std::io::IsTerminal;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use unstuck_core::commands::{CommandReply, CommandRequest};
use unstuck_core::item::{CommandState, Kind, Verb};
use unstuck_core::{Error, ErrorCode, Result};

use crate::arguments::{Sending, Target};
use crate::{Client, FAULT, REFUSED, ask};

const FOLLOW_FOR: Duration = Duration::from_secs(10);

pub async fn run(client: &Client, verb: Verb, target: Target) -> Result<ExitCode> {
    require_reason(verb, &target.sending)?;
    let Target { kind, id, sending: Sending { reason, key, if_version, yes } } = target;
    let key = key.unwrap_or_else(|| uuid::Uuid::new_v4().to_string());
    let mut request = CommandRequest { key, verb, kind, id, if_version, reason: reason.unwrap_or_default() };
    if !yes {
        confirm(client, &mut request).await?;
    }
    // Listening starts first, so that Ctrl-C never leaves a bulk running.
    let interrupted = (verb == Verb::Confirm && kind == Kind::Bulk).then(crate::stop_signal).transpose()?;
    let key = request.key.clone();
    let mut reply = send(client, request).await.map_err(|error| match error.code {
        ErrorCode::Unreachable => {
            Error { message: format!("{error}. It is safe to send it again with --key {key}"), ..error }
        }
        _ => error,
    })?;

    if let Some(interrupted) = interrupted.filter(|_| reply.command.state != CommandState::Refused) {
        if reply.replayed {
            client.output.remark("This key has been used before, so nothing is done twice.");
        }
        return crate::bulk::follow(client, reply.command.target, interrupted).await;
    }
    let deadline = Instant::now() + FOLLOW_FOR;
    while reply.command.state == CommandState::Accepted && !reply.waits_for_agent && Instant::now() < deadline
    {
        tokio::time::sleep(Duration::from_millis(50)).await;
        reply.command = ask!(client, FindCommand { key: key.clone() }).unwrap_or(reply.command);
    }
    client.output.print(&reply, describe);
    Ok(match reply.command.state {
        CommandState::AwaitingApproval | CommandState::Accepted | CommandState::Done => ExitCode::SUCCESS,
        CommandState::Refused => REFUSED.into(),
        CommandState::Failed => FAULT.into(),
    })
}

pub fn require_reason(verb: Verb, sending: &Sending) -> Result<()> {
    match verb.needs_reason() && sending.reason.as_ref().is_none_or(|reason| reason.trim().is_empty()) {
        true => Err(Error::invalid("Give a --reason. It goes into the audit log.")),
        false => Ok(()),
    }
}

async fn send(client: &Client, request: CommandRequest) -> Result<CommandReply> {
    Ok(ask!(client, Command(request)))
}

/// Asks before a dangerous command, and ties the command to the version that was judged.
async fn confirm(client: &Client, request: &mut CommandRequest) -> Result<()> {
    let item = ask!(client, Show { kind: request.kind, id: request.id.clone() }).common().item;
    // Looked up second: if the key is unused now, the version above is from before its command.
    if ask!(client, FindCommand { key: request.key.clone() }).is_some() {
        return Ok(());
    }
    let dangerous = item.action(request.verb).filter(|action| action.allowed && action.dangerous);
    if let Some(action) =
        dangerous.filter(|_| *request.if_version.get_or_insert(item.version) == item.version)
    {
        client
            .output
            .remark(&format!("{} {}: {}\n{}", request.kind, item.id, item.title, action.explanation));
        ask_leave()?;
    }
    Ok(())
}

pub fn ask_leave() -> Result<()> {
    if !std::io::stdin().is_terminal() {
        return Err(Error::invalid("Nothing was done. Add --yes to confirm."));
    }
    eprint!("Go ahead? [y/N] ");
    let answer = std::io::stdin().lines().next().and_then(Result::ok).unwrap_or_default();
    match answer.trim().to_lowercase().as_str() {
        "y" | "yes" => Ok(()),
        _ => Err(Error::refused("Nothing was done.")),
    }
}

fn describe(CommandReply { command, replayed, waits_for_agent }: &CommandReply) -> String {
    let mut text = format!("{}: {}", command.state, command.detail);
    if *replayed {
        text += &format!(
            "\nThis key was used by {} at {}, so nothing was done again.",
            command.actor, command.at
        );
    }
    if *waits_for_agent {
        text += "\nNo agent is running. It will be carried out when one starts.";
    } else if command.state == CommandState::Accepted {
        text += &format!("\nIt is still under way. See: unstuck show {} {}", command.kind, command.target);
    }
    text
}
