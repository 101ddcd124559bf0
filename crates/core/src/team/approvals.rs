//! Commands that wait for a second person: which ones must, and their rows. An approval has its command's id.

use serde::{Deserialize, Serialize};

use crate::Result;
use crate::cause::{count_of, grouped};
use crate::config::ApprovalSettings;
use crate::item::{Kind, Outcome, Problem, Severity, Tone, Verb, outcome};
use crate::money::Money;
use crate::store::{Db, Json, Query, Store, Tx, sql, text_enum};
use crate::time::Timestamp;

text_enum! {
    pub enum ApprovalState {
        Waiting = "waiting",
        Approved = "approved",
        Declined = "declined",
        Expired = "expired",
        /// What was asked for is no longer what would happen.
        Outdated = "outdated",
    }
}

impl ApprovalState {
    pub fn tone(self) -> Tone {
        match self {
            Self::Waiting => Tone::Bad,
            Self::Approved => Tone::Good,
            Self::Declined | Self::Expired | Self::Outdated => Tone::Quiet,
        }
    }
}

/// What a command comes to. For a bulk, the verb and the kind are those of its items.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stake {
    pub verb: Verb,
    pub kind: Kind,
    pub items: i64,
    /// What may go back to customers, one sum for each currency.
    pub money: Vec<Money>,
}

impl Stake {
    /// The rule that calls for a second person, if one does.
    pub fn rule(&self, rules: &ApprovalSettings) -> Option<String> {
        if self.items > i64::from(rules.bulk_above.max(1)) {
            let most = grouped(rules.bulk_above.into());
            return Some(format!(
                "It covers {}, and one person may send {most}.",
                count_of(self.items, "item")
            ));
        }
        let (mut limits, mut share) = (Vec::new(), 0.0);
        for money in &self.money {
            let Some(&limit) = rules.refunds_above.get(&money.currency) else {
                let code = money.currency.to_uppercase();
                return Some(format!("It can refund {money}, and no limit is set for {code}."));
            };
            // Shares add up, so that several currencies do not make for several limits.
            share += money.amount as f64 / limit as f64;
            limits.push(Money::new(limit.try_into().unwrap_or(i64::MAX), &money.currency).text);
        }
        (share > 1.0).then(|| {
            format!(
                "It can refund {}, and one person may refund {}.",
                Money::in_words(&self.money),
                limits.join(" or ")
            )
        })
    }
}

#[derive(Debug, Clone, sqlx::FromRow)]
pub struct Approval {
    pub id: i64,
    pub state: ApprovalState,
    pub stake: Json<Stake>,
    /// The item's title and the action's explanation, as the requester saw them.
    pub title: String,
    pub effect: String,
    pub rule: String,
    pub expires_at: Timestamp,
    pub decided_at: Option<Timestamp>,
    pub decided_by: Option<String>,
    pub verb: Verb,
    pub kind: Kind,
    pub target: String,
    pub seen_version: i64,
    pub reason: String,
    pub asked_by: String,
    pub asked_at: Timestamp,
}

/// An approval expires by the clock, whether or not an agent has come to write that down.
pub const STATE: &str =
    "CASE WHEN a.state = 'waiting' AND a.expires_at <= @now THEN 'expired' ELSE a.state END";
const WAITING: &str = "a.state = 'waiting' AND a.expires_at > @now";

/// `rest` starts with a condition on the approval `a` or its command `c`.
pub fn matching(rest: &str) -> Query {
    sql(format!(
        "SELECT c.id, {STATE} AS state, a.stake, a.title, a.effect, a.rule, a.expires_at, a.decided_at, a.decided_by,
           c.verb, c.kind, c.target, c.seen_version, c.reason, c.actor AS asked_by, c.at AS asked_at
         FROM unstuck_approvals a JOIN unstuck_commands c ON c.id = a.command_id WHERE {rest}"
    ))
}

pub async fn find(db: &mut Db, id: &str) -> Result<Option<Approval>> {
    let Ok(id) = id.trim().parse::<i64>() else { return Ok(None) };
    matching("a.command_id = $1").bind(id).optional(db).await
}

pub async fn waiting_on(db: &mut Db, kind: Kind, id: &str) -> Result<Vec<Approval>> {
    matching(&format!("{WAITING} AND c.kind = $1 AND c.target = $2")).bind(kind).bind(id).all(db).await
}

/// Ends the wait, and gives the command behind it its next outcome.
pub async fn close(
    tx: &mut Tx,
    id: i64,
    state: ApprovalState,
    by: Option<&str>,
    outcome: &Outcome,
) -> Result<()> {
    let closing = sql(
        "UPDATE unstuck_approvals SET state = $2, decided_by = $3, decided_at = @now WHERE command_id = $1",
    );
    closing.bind(id).bind(state).bind(by).execute(tx).await?;
    outcome::append(tx, id, outcome).await
}

pub(super) async fn expire(store: &Store) -> Result<()> {
    const DUE: &str =
        "SELECT command_id FROM unstuck_approvals WHERE state = 'waiting' AND expires_at <= @now LIMIT 500";
    if sql(DUE).values::<i64>(&mut store.read().await?).await?.is_empty() {
        return Ok(());
    }
    let (mut tx, outcome) = (store.write().await?, Outcome::refused("Nobody approved it in time."));
    for id in sql(format!("{DUE} @lock_or_skip")).values(&mut tx).await? {
        close(&mut tx, id, ApprovalState::Expired, None, &outcome).await?;
    }
    tx.commit().await
}

/// One for each, so that every request notifies the people who could approve it.
pub async fn problems(db: &mut Db) -> Result<Vec<Problem>> {
    let problem = |approval: Approval| {
        let title = format!("{} needs a second person", approval.asked_by);
        Problem::new(format!("approval:{}", approval.id), Severity::Warning, title, approval.rule)
            .about_item(Kind::Approval, approval.id.to_string())
    };
    let waiting = matching(&format!("{WAITING} ORDER BY a.command_id LIMIT 20")).all(db).await?;
    Ok(waiting.into_iter().map(problem).collect())
}
