//! Passes people's commands on to a source, by what this agent's own config says.
//!
//! The row is read first, and nothing is sent unless it is as the person saw it. That a request may
//! leave is stored before it does. After that, only a definite answer or the row itself settles it.

mod send;

use std::time::{Duration, Instant};

use super::row::Raw;
use super::session::Session;
use crate::call::Failure;
use crate::config::{SourceKind, Stage, WriteBack};
use crate::item::{CommandState, Instruction, Outcome, Verb, outcome};
use crate::mirror::{self, Change, Mirror, Row};
use crate::store::{Tx, sql};
use crate::time::Timestamp;
use crate::{Result, orders};

/// The waits double from a second, so it is given up after about a minute.
const MOST_FAILURES: i64 = 6;
const LONGEST_WAIT: Duration = Duration::from_secs(60);
/// A long bulk must not hold up the refreshes.
const LONGEST_TURN: Duration = Duration::from_secs(1);

#[derive(sqlx::FromRow)]
struct Intent {
    row_id: String,
    verb: Verb,
    command_id: i64,
    key: String,
    seen: String,
    sent: Option<String>,
    failures: i64,
    cause: Option<String>,
    due_at: Timestamp,
    actor: String,
    reason: String,
    now: Timestamp,
}

enum Next {
    /// With the row as it was before a request that has taken effect.
    End(Outcome, Option<Box<Row>>),
    Later(Failure),
}

/// Carries out those that are due, and returns how long until the next.
pub(super) async fn some(session: &mut Session) -> Result<Duration> {
    let started = Instant::now();
    while started.elapsed() < LONGEST_TURN {
        let first = sql("SELECT w.*, c.actor, c.reason, @now AS now FROM unstuck_write_backs w
             JOIN unstuck_commands c ON c.id = w.command_id WHERE w.source = $1 ORDER BY w.due_at LIMIT 1");
        let first = first.bind(&session.shelf.source).optional::<Intent>(&mut session.read().await?).await?;
        let Some(mut intent) = first else { return Ok(Duration::MAX) };
        if intent.due_at > intent.now {
            return Ok(intent.due_at.since(intent.now));
        }
        if !session.worker.may_act() {
            return Ok(Duration::from_secs(1));
        }
        match attempt(session, &mut intent).await? {
            Next::End(outcome, before) => conclude(session, &intent, outcome, before.as_deref()).await?,
            Next::Later(failure) if intent.failures < MOST_FAILURES => {
                put_off(session, &intent, &failure).await?
            }
            Next::Later(failure) => {
                conclude(session, &intent, intent.failed(session, failure.cause()), None).await?
            }
        }
    }
    Ok(Duration::ZERO)
}

impl Intent {
    fn failed(&self, session: &Session, cause: &str) -> Outcome {
        let (source, cause) = (&session.shelf.source, cause.trim_end_matches('.'));
        Outcome::failed(match self.sent {
            None => format!("{cause}. Nothing was changed in {source}."),
            Some(_) => format!(
                "{cause}. It is not known whether it took effect, and it is not sent again by itself. Look at the row in {source}."
            ),
        })
    }

    /// Whether the row is where this command would put it.
    fn is_fulfilled_by(&self, row: &Row) -> bool {
        match self.verb {
            Verb::Reconcile => row.stage == Stage::Paid,
            Verb::Retry => {
                row.grounds() != self.seen && !matches!(row.stage, Stage::Failed | Stage::Cancelled)
            }
            _ => row.grounds() != self.seen && matches!(row.stage, Stage::Failed | Stage::Cancelled),
        }
    }
}

async fn attempt(session: &mut Session, intent: &mut Intent) -> Result<Next> {
    let (name, ids) = (session.shelf.source.clone(), [intent.row_id.clone()]);
    let found = match session.table.by_id(&mut session.connection, &ids, false).await {
        Ok(found) => found,
        Err(error) => return Ok(Next::Later(Failure::TryAgain { cause: error.message, after: None })),
    };
    let session = &*session;
    let give_up = |intent: &Intent, cause: &str| Ok(Next::End(intent.failed(session, cause), None));
    let how = session.source().write_back.each().find(|(verb, _)| *verb == intent.verb);
    let Some((_, how)) = how else {
        return give_up(intent, &format!("The config no longer has `{}`", intent.verb));
    };
    let (raw, row) = match &found[..] {
        [] => return give_up(intent, "Its row has been deleted"),
        [raw] => match raw.convert(session.source()) {
            Ok(row) => (raw, row),
            Err(unreadable) => {
                return give_up(intent, &format!("Its row cannot be read: {}", unreadable.why));
            }
        },
        _ => return give_up(intent, "Several rows have its id"),
    };
    let lost = intent.cause.clone().unwrap_or_else(|| "Its agent stopped before the answer came".into());
    match &intent.sent {
        Some(_) if intent.is_fulfilled_by(&row) => {
            return Ok(Next::End(
                Outcome::done(format!("The answer was lost, and the row in {name} shows the effect.")),
                None,
            ));
        }
        Some(sent) if *sent != fingerprint(raw) || !how.is_safe_to_repeat() => return give_up(intent, &lost),
        None if row.grounds() != intent.seen => {
            let status = row.status.unwrap_or_else(|| row.stage.to_string());
            return give_up(intent, &format!("Its row has changed since the command, and is now {status}"));
        }
        _ => {}
    }
    let mut charge = None;
    if session.shelf.kind == SourceKind::Orders {
        match orders::mirrored::payment_for(&mut session.read().await?, &name, &row.id, intent.verb).await? {
            Ok(keeper) => charge = keeper,
            Err(objection) => return give_up(intent, &objection),
        }
    }
    let request = send::Request { session, intent, raw, row: &row, charge: charge.as_ref() };
    Ok(match request.send(how).await? {
        Ok(()) => Next::End(done(session, intent.verb, how), Some(row.into())),
        Err(Failure::Refused { cause }) if intent.sent.is_none() => {
            Next::End(intent.failed(session, &cause), None)
        }
        Err(unknown @ Failure::Unknown { .. }) => {
            intent.sent = Some(fingerprint(raw));
            Next::Later(unknown)
        }
        // After a request that may have had its effect, a refusal may be of the repeat alone.
        Err(failure) => Next::Later(failure),
    })
}

fn fingerprint(raw: &Raw) -> String {
    mirror::digest(&raw.values.iter().map(|(field, value)| (field, &value.text)).collect::<Vec<_>>())
}

fn done(session: &Session, verb: Verb, how: &WriteBack) -> Outcome {
    let source = &session.shelf.source;
    let by = if matches!(how, WriteBack::Call { .. }) { "has accepted the call" } else { "has been updated" };
    Outcome::done(match (verb, session.shelf.kind) {
        (Verb::Retry, SourceKind::Messages) => {
            format!("Handed back to the relay of {source}, which sends it.")
        }
        (Verb::Retry, SourceKind::Runs) => format!("Handed back to the worker of {source}, which runs it."),
        (Verb::Reconcile, _) => format!("Stripe has its payment, and {source} {by}."),
        _ => format!("{source} {by}."),
    })
}

async fn put_off(session: &Session, intent: &Intent, failure: &Failure) -> Result<()> {
    let wait = Duration::from_secs(1 << intent.failures).max(failure.retry_after().unwrap_or_default());
    let mut tx = session.write().await?;
    sql("UPDATE unstuck_write_backs SET sent = $3, cause = $4, failures = failures + 1, due_at = @now + $5
         WHERE source = $1 AND row_id = $2")
    .bind(&session.shelf.source)
    .bind(&intent.row_id)
    .bind(intent.sent.as_ref())
    .bind(failure.cause())
    .bind(wait.min(LONGEST_WAIT))
    .execute(&mut tx)
    .await?;
    tx.commit().await
}

async fn conclude(
    session: &mut Session,
    intent: &Intent,
    outcome: Outcome,
    sent_for: Option<&Row>,
) -> Result<()> {
    let ids = [intent.row_id.clone()];
    // If the source cannot be read now, the next refresh says so.
    let _ = session.sync(&ids).await;
    let (mut tx, shelf) = (session.write().await?, &session.shelf);
    if let Some(before) = shelf.lock(&mut tx, &ids).await?.remove(&intent.row_id) {
        let is_untouched = |sent_for: &Row| {
            before.row.attempts <= sent_for.attempts
                && (before.row.stage == Stage::Open || before.row == *sent_for)
        };
        let handed_back = intent.verb == Verb::Retry
            && shelf.kind != SourceKind::Orders
            && sent_for.is_some_and(is_untouched);
        let after =
            Mirror { sending: None, handed_back: handed_back || before.handed_back, ..before.clone() };
        shelf.save(&mut tx, &[Change { before: Some(before), after }]).await?;
    }
    let ending = sql("DELETE FROM unstuck_write_backs WHERE source = $1 AND row_id = $2");
    ending.bind(&shelf.source).bind(&intent.row_id).execute(&mut tx).await?;
    if intent.verb == Verb::Compensate && outcome.state == CommandState::Done {
        let Intent { command_id, verb, actor, reason, .. } = intent;
        let instruction = Instruction { command_id: *command_id, verb: *verb, actor, reason };
        orders::mirrored::refund(&mut tx, &shelf.source, &intent.row_id, &instruction).await?;
    } else {
        outcome::append(&mut tx, intent.command_id, &outcome).await?;
    }
    tx.commit().await
}

/// Ends the commands that wait for a source whose rows are being dropped.
pub(super) async fn call_off(tx: &mut Tx, source: &str) -> Result<()> {
    let ending = sql("DELETE FROM unstuck_write_backs WHERE source = $1 RETURNING command_id").bind(source);
    let outcome =
        Outcome::failed(format!("The source {source} was forgotten or changed before it had answered."));
    for command_id in ending.values::<i64>(tx).await? {
        outcome::append(tx, command_id, &outcome).await?;
    }
    Ok(())
}
