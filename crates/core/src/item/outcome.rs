//! A command's outcomes. They are appended and never rewritten: the latest one counts.

use serde::Serialize;
use ts_rs::TS;

use crate::Result;
use crate::store::{Tx, sql, text_enum};

text_enum! {
    pub enum CommandState {
        /// Recorded, and nothing changes until a second person approves it.
        AwaitingApproval = "awaiting_approval",
        /// Recorded, and waiting for an agent to carry out its outside effect.
        Accepted = "accepted",
        Done = "done",
        /// Not allowed, and nothing was changed.
        Refused = "refused",
        /// Accepted, but its outside effect did not succeed.
        Failed = "failed",
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, TS)]
pub struct Outcome {
    pub state: CommandState,
    pub detail: String,
}

impl Outcome {
    pub fn accepted(detail: impl Into<String>) -> Self {
        Self { state: CommandState::Accepted, detail: detail.into() }
    }

    pub fn done(detail: impl Into<String>) -> Self {
        Self { state: CommandState::Done, detail: detail.into() }
    }

    pub fn refused(detail: impl Into<String>) -> Self {
        Self { state: CommandState::Refused, detail: detail.into() }
    }

    pub fn failed(detail: impl Into<String>) -> Self {
        Self { state: CommandState::Failed, detail: detail.into() }
    }
}

/// Call it in the transaction that records the result itself.
pub async fn append(tx: &mut Tx, command_id: i64, outcome: &Outcome) -> Result<()> {
    sql("INSERT INTO unstuck_command_outcomes (command_id, state, detail, at) VALUES ($1, $2, $3, @now)")
        .bind(command_id)
        .bind(outcome.state)
        .bind(&outcome.detail)
        .execute(tx)
        .await
        .map(drop)
}
