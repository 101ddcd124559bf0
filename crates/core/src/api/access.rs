//! Who is asking, and whether they may. The match has no wildcard, so a new request does not compile without
//! a decision.

use std::sync::Arc;

use serde::Serialize;
use ts_rs::TS;

use super::{Api, Request, approvals};
use crate::config::ApprovalSettings;
use crate::item::{Kind, ListQuery};
use crate::team::TeamRole;
use crate::team::tokens::Holder;
use crate::worker::presence;
use crate::{Error, ErrorCode, Result};

#[derive(Debug, Clone)]
pub struct Caller {
    /// The audit log names them so.
    pub actor: String,
    pub(super) role: TeamRole,
    /// Present for whoever comes with a token.
    pub(super) approvals: Option<Arc<ApprovalSettings>>,
}

#[derive(Debug, Clone, Serialize, TS)]
pub struct Identity {
    pub name: String,
    pub role: TeamRole,
    /// They came to a server with a token, and not to the database itself.
    pub signed_in: bool,
}

impl Caller {
    /// The person logged in on this machine.
    pub fn local() -> Self {
        let user = whoami::username().unwrap_or_else(|_| "unknown".into());
        Self::named(format!("{user}@{}", presence::host_name()))
    }

    /// Someone with the database's password. They could change any row, so they are an admin whom nothing holds up.
    pub fn named(actor: impl Into<String>) -> Self {
        Self { actor: actor.into(), role: TeamRole::Admin, approvals: None }
    }

    pub fn with_token(holder: &Holder, approvals: Arc<ApprovalSettings>) -> Self {
        Self { actor: holder.name.clone(), role: holder.role, approvals: Some(approvals) }
    }

    pub(super) fn identity(&self) -> Identity {
        Identity { name: self.actor.clone(), role: self.role, signed_in: self.approvals.is_some() }
    }

    pub(super) fn require(&self, allows: impl Fn(TeamRole) -> bool) -> Result<()> {
        if allows(self.role) {
            Ok(())
        } else {
            Err(Error::new(ErrorCode::Forbidden, self.role.refusal(allows)))
        }
    }
}

/// What a request does, and whose answer it is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Nature {
    /// Everyone with one role gets the same answer.
    CommonRead,
    OwnRead,
    Write,
}

impl Request {
    pub fn nature(&self) -> Nature {
        use Kind::Approval;
        match self {
            // Nobody may approve their own, so an approval's actions differ from person to person.
            Self::List { kind: Approval, .. }
            | Self::Find { kind: Approval, .. }
            | Self::Show { kind: Approval, .. } => Nature::OwnRead,
            Self::Whoami
            | Self::FindCommand { .. }
            | Self::Support(_)
            | Self::Search { .. }
            | Self::Export { .. } => Nature::OwnRead,
            Self::Situation
            | Self::Overview
            | Self::Attention
            | Self::List { .. }
            | Self::Counts { .. }
            | Self::Find { .. }
            | Self::Show { .. }
            | Self::Commands { .. }
            | Self::Agents
            | Self::Health { .. }
            | Self::Timeline(_) => Nature::CommonRead,
            Self::Erase { .. }
            | Self::Command(_)
            | Self::Preview { .. }
            | Self::Trigger { .. }
            | Self::StartAgent
            | Self::SetFault { .. } => Nature::Write,
        }
    }
}

pub(super) async fn check(api: &Api, caller: &Caller, request: &Request) -> Result<()> {
    match request {
        Request::Whoami => Ok(()),
        Request::Situation
        | Request::Overview
        | Request::Attention
        | Request::Search { .. }
        | Request::Counts { .. }
        | Request::Find { .. }
        | Request::Show { .. }
        | Request::Health { .. }
        | Request::Agents => caller.require(TeamRole::is_person),
        Request::List { query, .. } | Request::Commands { query, .. } | Request::Export { query, .. } => {
            may_list(caller, query)
        }
        Request::Timeline(timeline) => may_list(caller, &timeline.activities),
        Request::Preview { verb, kind, .. } => caller.require(|role| role.may(*verb, *kind)),
        Request::FindCommand { .. } | Request::Support(_) => caller.require(TeamRole::is_operator),
        Request::Command(command) => {
            caller.require(|role| role.may(command.verb, command.kind))?;
            let behind = approvals::command_behind(&mut api.read().await?, command).await?;
            caller.require(|role| behind.is_none_or(|(verb, kind)| role.may(verb, kind)))
        }
        Request::Trigger { .. } => caller.require(|role| matches!(role, TeamRole::OnCall | TeamRole::Admin)),
        Request::Erase { .. } | Request::StartAgent | Request::SetFault { .. } => {
            caller.require(|role| role == TeamRole::Admin)
        }
    }
}

/// Whether a search finds anything would tell a viewer what the hidden text says.
fn may_list(caller: &Caller, query: &ListQuery) -> Result<()> {
    let probes_text = query.search().is_some() || query.cause.is_some();
    caller.require(if probes_text { TeamRole::is_operator } else { TeamRole::is_person })
}
