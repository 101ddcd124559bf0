//! The one item of its kind, so that a pause is a command like any other.

use super::notice_restore;
use crate::Result;
use crate::item::{
    Action, Event, Instruction, Item, LOCAL, ListQuery, Outcome, Page, StateCount, Tone, Verb, Work, outcome,
};
use crate::store::{Db, Tx, sql};
use crate::worker::pause::Pause;
use crate::worker::presence;

/// Its id.
pub const EVERYTHING: &str = "everything";

pub struct System;

impl System {
    pub async fn read(db: &mut Db) -> Result<Item<()>> {
        Ok(describe(&Pause::read(db).await?))
    }
}

fn describe(pause: &Pause) -> Item<()> {
    let stopping = "No agent starts a delivery, an activity, an order's step, a refund or a write-back until \
                    you resume. Reading and alerts go on.";
    let starting = "Agents carry on with everything that is waiting.";
    let resume = match pause.actor {
        Some(_) => Action::allowed(Verb::Resume, "Resume", starting),
        None => {
            let repeats = "Messages, runs and steps that ended after this copy was made are done again, so first \
                           stop every agent of the original database.";
            Action::allowed(Verb::Resume, "Resume", format!("{starting} {repeats}")).dangerous()
        }
    };
    let (state, tone, actions) = match pause.paused {
        true => (
            "paused",
            Tone::Warn,
            [Action::off(Verb::Pause, "Pause everything", "It is paused already."), resume],
        ),
        false => (
            "working",
            Tone::Good,
            [
                Action::allowed(Verb::Pause, "Pause everything", stopping),
                Action::off(Verb::Resume, "Resume", "It is not paused."),
            ],
        ),
    };
    Item {
        id: EVERYTHING.into(),
        state: state.into(),
        tone,
        title: "All agents".into(),
        why: pause.why(),
        cause: None,
        source: LOCAL.into(),
        // As it will be once the restore has been noticed.
        version: pause.version + i64::from(pause.transplanted),
        at: pause.paused_at.max(pause.resumed_at),
        actions: actions.into(),
        facts: (),
    }
}

impl Work for System {
    type Facts = ();
    type More = ();

    async fn list(db: &mut Db, query: &ListQuery) -> Result<Page<Item<()>>> {
        let mut items = vec![Self::read(db).await?];
        items.retain(|item| {
            query.state.as_ref().is_none_or(|state| item.state.eq_ignore_ascii_case(state.trim()))
        });
        Ok(Page { items, next: None })
    }

    async fn counts(_: &mut Db) -> Result<Vec<StateCount>> {
        Ok(Vec::new())
    }

    async fn find(db: &mut Db, id: &str) -> Result<Option<Item<()>>> {
        Ok(Some(Self::read(db).await?).filter(|item| item.id == id))
    }

    async fn details(_: &mut Db, _: &Item<()>) -> Result<(Vec<Event>, ())> {
        Ok((Vec::new(), ()))
    }

    async fn lock(tx: &mut Tx, _: &str) -> Result<()> {
        lock(tx).await?;
        notice_restore(tx).await
    }

    async fn apply(tx: &mut Tx, _: &Item<()>, instruction: &Instruction<'_>) -> Result<Outcome> {
        if instruction.verb == Verb::Resume {
            overtake(tx).await?;
            sql("UPDATE unstuck_pause SET paused = 0, resumed_at = @now, version = version + 1")
                .execute(tx)
                .await?;
            return Ok(Outcome::done("Resumed."));
        }
        let waiting = presence::any_alive(tx).await?.then_some(instruction.command_id);
        sql(
            "UPDATE unstuck_pause SET paused = 1, paused_at = @now, actor = $1, reason = $2, command_id = $3,
               version = version + 1",
        )
        .bind(instruction.actor)
        .bind(instruction.reason)
        .bind(waiting)
        .execute(tx)
        .await?;
        Ok(match waiting {
            Some(_) => Outcome::accepted("Each agent stops at its next heartbeat."),
            None => Outcome::done("Everything is paused. An agent that starts now waits too."),
        })
    }
}

pub(super) async fn lock(tx: &mut Tx) -> Result<()> {
    sql("SELECT version FROM unstuck_pause @lock").execute(tx).await.map(drop)
}

/// Answers a pausing command that is still waiting for an agent.
pub(super) async fn overtake(tx: &mut Tx) -> Result<()> {
    let Some(command_id) = Pause::read(tx).await?.command_id else { return Ok(()) };
    sql("UPDATE unstuck_pause SET command_id = NULL").execute(tx).await?;
    outcome::append(tx, command_id, &Outcome::done("Paused, and overtaken before every agent had seen it."))
        .await
}
