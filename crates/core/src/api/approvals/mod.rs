//! The second approver. A command that needs one is recorded and held. Approving it is a command too, which
//! carries out the first under its own id, so the audit log has both people.

mod items;

use futures_util::future::BoxFuture;

pub use items::{ApprovalFacts, Approvals};

use crate::Result;
use crate::bulk::Bulks;
use crate::commands::{self, CommandRequest, Gate};
use crate::config::ApprovalSettings;
use crate::item::{CommandState, Instruction, Item, Kind, Outcome, Verb, Work};
use crate::outbox::Destinations;
use crate::payments::LIVE_REFUND_NOTICE;
use crate::schedule::Activities;
use crate::store::{Db, Json, Tx, sql};
use crate::team::approvals::{self, Approval, ApprovalState, Stake};
use crate::time::in_words;

impl Gate for ApprovalSettings {
    fn hold<'a>(
        &'a self,
        tx: &'a mut Tx,
        kind: Kind,
        item: Item<()>,
        instruction: &'a Instruction<'a>,
    ) -> BoxFuture<'a, Result<Option<Outcome>>> {
        Box::pin(async move {
            let stake = stake(tx, instruction.verb, kind, &item).await?;
            let Some(rule) = stake.rule(self) else { return Ok(None) };
            let is_the_same = |other: &Approval| {
                (other.verb, other.seen_version, &other.stake.0) == (instruction.verb, item.version, &stake)
            };
            if let Some(other) =
                approvals::waiting_on(tx, kind, &item.id).await?.into_iter().find(is_the_same)
            {
                let (name, id) = (other.asked_by, other.id);
                let why = format!(
                    "{name} has asked for this already, and approval {id} waits for a second person."
                );
                return Ok(Some(Outcome::refused(why)));
            }
            sql("INSERT INTO unstuck_approvals (command_id, state, stake, title, effect, rule, expires_at)
                 VALUES ($1, $2, $3, $4, $5, $6, @now + $7)")
            .bind(instruction.command_id)
            .bind(ApprovalState::Waiting)
            .bind(Json(stake))
            .bind(&item.title)
            .bind(item.action(instruction.verb).map_or("", |action| &action.explanation))
            .bind(&rule)
            .bind(self.expire_after.0)
            .execute(tx)
            .await?;
            let time = in_words(self.expire_after.0);
            let detail = format!("It waits for a second person, who has {time} to approve it. {rule}");
            Ok(Some(Outcome { state: CommandState::AwaitingApproval, detail }))
        })
    }
}

/// Carries out the held command. `None` if its item, or what it comes to, is not what the requester saw.
pub(super) async fn carry_out<W: Work>(tx: &mut Tx, approval: &Approval) -> Result<Option<Outcome>> {
    let &Approval { id, verb, kind, seen_version, .. } = approval;
    W::lock(tx, &approval.target).await?;
    // Its whole point is to give up on a backlog, which grows while the approval waits.
    let may_grow = (verb, kind) == (Verb::Forget, Kind::Destination);
    let is_as_seen = |item: &Item<W::Facts>| {
        // Its effect can change under one version, as when the order behind a finding takes another step.
        let effect = |text: &str| text.replace(LIVE_REFUND_NOTICE, "");
        item.version == seen_version
            && item
                .allowed(verb)
                .is_ok_and(|action| may_grow || effect(&action.explanation) == effect(&approval.effect))
    };
    let Some(item) = W::find(tx, &approval.target).await?.filter(is_as_seen) else { return Ok(None) };
    if !may_grow && stake(tx, verb, kind, &item.without_facts()).await? != approval.stake.0 {
        return Ok(None);
    }
    let instruction =
        Instruction { command_id: id, verb, actor: &approval.asked_by, reason: &approval.reason };
    W::apply(tx, &item, &instruction).await.map(Some)
}

/// The money is that of the action itself, so it is the sum that the requester was shown.
async fn stake(db: &mut Db, verb: Verb, kind: Kind, item: &Item<()>) -> Result<Stake> {
    let money = item.action(verb).map(|action| action.refunds.clone()).unwrap_or_default();
    let gone = || commands::not_found(kind, &item.id);
    Ok(match (verb, kind) {
        (Verb::Confirm, Kind::Bulk) => {
            let bulk = Bulks::find(db, &item.id).await?.ok_or_else(gone)?.facts;
            Stake { verb: bulk.verb, kind: bulk.kind, items: bulk.total, money }
        }
        // It gives up on the whole backlog.
        (Verb::Forget, Kind::Destination) => Stake {
            verb,
            kind,
            items: Destinations::find(db, &item.id).await?.ok_or_else(gone)?.facts.backlog,
            money,
        },
        (Verb::Forget, Kind::Activity) => {
            Stake { verb, kind, items: Activities::unfinished_runs(db, &item.id).await?.max(1), money }
        }
        _ => Stake { verb, kind, items: 1, money },
    })
}

/// The verb and kind that a command on a bulk or an approval stands for. It needs their rights.
pub(super) async fn command_behind(db: &mut Db, command: &CommandRequest) -> Result<Option<(Verb, Kind)>> {
    let behind = match command.kind {
        _ if command.verb == Verb::Note => return Ok(None),
        Kind::Bulk => Bulks::find(db, &command.id).await?.map(|bulk| (bulk.facts.verb, bulk.facts.kind)),
        Kind::Approval => {
            Approvals::find(db, &command.id).await?.map(|approval| (approval.facts.verb, approval.facts.kind))
        }
        _ => return Ok(None),
    };
    behind.map(Some).ok_or_else(|| commands::not_found(command.kind, &command.id))
}
