//! Approvals as an operator sees them.

use serde::Serialize;
use ts_rs::TS;

use crate::api::kinds;
use crate::cause::{count_of, readable};
use crate::item::{
    Action, CommandState, Event, Instruction, Item, Kind, LOCAL, ListQuery, Outcome, Page, StateCount, Tone,
    Verb, Work,
};
use crate::money::Money;
use crate::store::{Db, Tx, sql};
use crate::team::approvals::{self, Approval, ApprovalState, STATE};
use crate::team::tokens;
use crate::time::Timestamp;
use crate::{Error, Result};

pub struct Approvals;

#[derive(Debug, Clone, Serialize, TS)]
pub struct ApprovalFacts {
    /// What is asked for, which the approver must have the right to do.
    pub verb: Verb,
    pub kind: Kind,
    pub items: i64,
    pub money: Vec<Money>,
    /// The item that the command was sent to, its title then, and what the requester was told would happen.
    pub target_kind: Kind,
    pub target: String,
    pub subject: String,
    pub effect: String,
    pub asked_by: String,
    pub reason: String,
    pub expires_at: Timestamp,
    pub decided_by: Option<String>,
    pub decided_at: Option<Timestamp>,
}

impl Approvals {
    pub(in crate::api) const NOT_YOUR_OWN: &str =
        "You asked for this yourself, so someone else has to approve it.";
}

impl From<Approval> for Item<ApprovalFacts> {
    fn from(approval: Approval) -> Self {
        let Approval { state, stake: crate::store::Json(stake), asked_by, .. } = approval;
        let what = match approval.kind {
            Kind::Bulk => count_of(stake.items, stake.kind.as_str()),
            kind => format!("{kind} {}", readable(&approval.target)),
        };
        let title = match &stake.money[..] {
            [] => format!("{asked_by} asks to {} {what}", stake.verb),
            money => format!("{asked_by} asks to refund {} on {what}", Money::in_words(money)),
        };
        let decider = approval.decided_by.as_deref().unwrap_or_default();
        let why = match state {
            ApprovalState::Waiting => format!("It waits for a second person. {}", approval.rule),
            ApprovalState::Approved => format!("{decider} approved it."),
            ApprovalState::Declined if decider == asked_by => format!("{decider} withdrew it."),
            ApprovalState::Declined => format!("{decider} declined it."),
            ApprovalState::Expired => "Nobody approved it in time.".into(),
            ApprovalState::Outdated => "Things changed before it was approved, so nothing was done.".into(),
        };
        let actions = [
            Action::allowed(Verb::Approve, "Approve", &approval.effect).dangerous(),
            Action::allowed(Verb::Decline, "Decline", "Closes this request. Nothing else changes."),
        ];
        let waits = state == ApprovalState::Waiting;
        Self {
            id: approval.id.to_string(),
            state: state.to_string(),
            tone: state.tone(),
            title,
            cause: None,
            source: LOCAL.into(),
            version: if waits { 1 } else { 2 },
            at: approval.asked_at,
            actions: actions
                .map(|action| if waits { action } else { Action::off(action.verb, action.label, &why) })
                .into(),
            why: Some(why),
            facts: ApprovalFacts {
                verb: stake.verb,
                kind: stake.kind,
                items: stake.items,
                money: stake.money,
                target_kind: approval.kind,
                target: approval.target,
                subject: approval.title,
                effect: approval.effect,
                asked_by,
                reason: approval.reason,
                expires_at: approval.expires_at,
                decided_by: approval.decided_by,
                decided_at: approval.decided_at,
            },
        }
    }
}

impl Work for Approvals {
    type Facts = ApprovalFacts;
    type More = ();

    async fn list(db: &mut Db, query: &ListQuery) -> Result<Page<Item<ApprovalFacts>>> {
        let (limit, state) =
            (query.limit()?, query.state::<ApprovalState>()?.map_or("", ApprovalState::as_str));
        let page = approvals::matching(&format!(
            "a.command_id < $1 AND $2 IN ('', {STATE}) ORDER BY a.command_id DESC LIMIT $3"
        ));
        let rows = page.bind(query.after()?.unwrap_or(i64::MAX)).bind(state).bind(limit).all(db).await?;
        Ok(Page::of(rows, limit, |approval: &Approval| approval.id.to_string()).map(Item::from))
    }

    async fn counts(db: &mut Db) -> Result<Vec<StateCount>> {
        let rows =
            sql(format!("SELECT {STATE}, count(*) FROM unstuck_approvals a GROUP BY 1")).all(db).await?;
        Ok(StateCount::tally(ApprovalState::ALL, &rows, ApprovalState::tone))
    }

    async fn find(db: &mut Db, id: &str) -> Result<Option<Item<ApprovalFacts>>> {
        Ok(approvals::find(db, id).await?.map(Item::from))
    }

    async fn details(_: &mut Db, item: &Item<ApprovalFacts>) -> Result<(Vec<Event>, ())> {
        let asked = Event { at: item.at, tone: Tone::Busy, text: format!("{} asked.", item.facts.asked_by) };
        let expired = (item.state == ApprovalState::Expired.as_str()).then(|| Event {
            at: item.facts.expires_at,
            tone: Tone::Quiet,
            text: "It expired.".into(),
        });
        Ok(([asked].into_iter().chain(expired).collect(), ()))
    }

    async fn lock(tx: &mut Tx, id: &str) -> Result<()> {
        let locking = sql("SELECT command_id FROM unstuck_approvals WHERE command_id = $1 @lock");
        locking.bind(id.trim().parse::<i64>().ok()).values::<i64>(tx).await.map(drop)
    }

    async fn apply(
        tx: &mut Tx,
        item: &Item<ApprovalFacts>,
        instruction: &Instruction<'_>,
    ) -> Result<Outcome> {
        let approval =
            approvals::find(tx, &item.id).await?.ok_or_else(|| Error::fault("The approval vanished"))?;
        let (actor, asked_by, stake) = (instruction.actor, &approval.asked_by, &approval.stake.0);
        let request = format!("{asked_by}'s {} on {} {}", approval.verb, approval.kind, approval.target);
        if instruction.verb == Verb::Decline {
            let declined = Outcome::refused(format!("{actor} declined it: {}", instruction.reason));
            approvals::close(tx, approval.id, ApprovalState::Declined, Some(actor), &declined).await?;
            return Ok(Outcome::done(format!("Declined {request}.")));
        }
        if actor == asked_by {
            return Ok(Outcome::refused(Self::NOT_YOUR_OWN));
        }
        let still_may =
            tokens::roles_of(tx, asked_by).await?.iter().any(|role| role.may(stake.verb, stake.kind));
        let outcome = match still_may {
            true => kinds::carry_out(tx, &approval).await?.unwrap_or_else(|| {
                Outcome::refused(format!(
                    "The {} has changed since {asked_by} asked. Look at it again.",
                    approval.kind
                ))
            }),
            false => Outcome::refused(format!("{asked_by} no longer has a token that allows this.")),
        };
        if outcome.state == CommandState::Refused {
            approvals::close(tx, approval.id, ApprovalState::Outdated, None, &outcome).await?;
            return Ok(outcome);
        }
        approvals::close(tx, approval.id, ApprovalState::Approved, Some(actor), &outcome).await?;
        Ok(Outcome::done(format!("Approved {request}.")))
    }
}
