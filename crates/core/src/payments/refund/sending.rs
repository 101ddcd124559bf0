//! The only place that sends money back. Each attempt reads afresh, decides, records its intent, sends
//! once and records the answer.

use std::collections::BTreeMap;
use std::time::Duration;

use sha2::{Digest, Sha256};

use super::{Purpose, Refund, Sending, Stage, move_to};
use crate::call::Failure;
use crate::item::{Outcome, Tone, outcome};
use crate::payments::ledger::{DAY, Ledger};
use crate::payments::provider::{RefundRequest, WriteReply};
use crate::payments::{ChargeStatus, Link, Payment, RefundStatus, Role, Snag, reading, sweep, table};
use crate::retry::Pace;
use crate::store::Tx;
use crate::time::Timestamp;
use crate::{Error, Result};

/// After this, Stripe may have forgotten a key, and will no longer complete a request that failed under it.
const KEY_LIFE: Duration = DAY;
const RETRIES: Pace = Pace::Backoff { base: Duration::from_millis(500), max: Duration::from_secs(3600) };
/// The feed reports a pending refund's end. Reading it as well is only a safety net.
const FOLLOW_EVERY: Duration = Duration::from_secs(6 * 3600);

/// Makes one attempt at the refund that has been due the longest.
pub async fn pass(link: &Link) -> Result<Duration, Snag> {
    let idle = Duration::from_secs(2);
    if !link.worker.may_act() {
        return Ok(idle);
    }
    let next = table::matching("refund_due_at IS NOT NULL ORDER BY refund_due_at, id LIMIT 1");
    let next = table::fetch(&mut link.worker.store.read().await?, next).await?.pop();
    let Some((payment, refund)) = next.as_ref().and_then(|next| Some((next, next.active_refund()?))) else {
        return Ok(idle);
    };
    let wait = refund.due_at.since(link.now().await?);
    if !wait.is_zero() {
        return Ok(wait.min(idle));
    }
    if let Err(failure) = Snag::split(attempt(link, payment, refund).await)? {
        let note = format!("Stripe could not be read: {}", failure.cause());
        change(link, payment.id(), refund, |payment, now| put_off(payment, note, failure.retry_after(), now))
            .await?;
    }
    Ok(Duration::ZERO)
}

async fn attempt(link: &Link, payment: &Payment, refund: &Refund) -> Result<(), Snag> {
    let id = payment.id();
    let may_send = matches!(refund.stage, Stage::Waiting | Stage::Unknown);
    // A charge that looks single may have a duplicate which the sweep has not met yet.
    if may_send && refund.purpose == Purpose::Requested && !sweep::catch_up(link, link.now().await?).await? {
        return Ok(change(link, id, refund, reschedule).await?);
    }
    let started = link.now().await?;
    reading::refresh(link, id).await?;
    if may_send && refund.purpose != Purpose::Compensation {
        let current = table::find(&mut link.worker.store.read().await?, id).await?;
        for related in current
            .iter()
            .filter(|payment| payment.is_going_back())
            .flat_map(|payment| &payment.standing.related)
        {
            reading::refresh(link, related).await?;
        }
    }

    if !link.worker.may_act() {
        return Ok(());
    }
    let (mut tx, now) = link.write().await?;
    (link.review)(&mut tx, vec![id.to_owned()]).await?;
    let Some(mut payment) = still_at(&mut tx, id, refund).await? else { return Ok(tx.commit().await?) };
    let related = table::by_id(&mut tx, payment.standing.related.clone()).await?;
    let unread_shop = match (payment.refund.as_ref().map(|refund| refund.purpose), &payment.standing.order_id)
    {
        (Some(Purpose::Owed), Some(order)) => crate::mirror::doubtful_source(&mut tx, order).await?,
        _ => None,
    };
    let decision = decide(&mut payment, &related, unread_shop, started, now);
    let news = if let Decision::Rest(news) = &decision { news.clone() } else { None };
    save(link, &mut tx, &payment, news).await?;
    let Decision::Send { sending, doubtful } = decision else { return Ok(tx.commit().await?) };
    let live = payment.charge.live && payment.charge.status == ChargeStatus::Captured;
    Ledger::update(&mut tx, |ledger| ledger.sent_live_refund |= live).await?;
    tx.commit().await?;

    // A process that was frozen here has only stale reasons to send.
    if !(link.is_held().await? && link.worker.may_act()) {
        return Ok(());
    }
    let provider = link.provider().await?;
    let answer = match (&payment.charge.intent, payment.charge.status) {
        (Some(intent), ChargeStatus::Held) => {
            provider.release(intent).await.map(|reply| reply.map(|()| None))
        }
        _ => {
            let request = RefundRequest {
                charge: id,
                key: &sending.key,
                id: &refund.id,
                duplicate: sending.as_duplicate,
            };
            provider.refund(request).await.map(|reply| reply.map(|made| Some(made.id)))
        }
    };
    Ok(change(link, id, refund, |payment, now| answered(payment, answer, doubtful, now)).await?)
}

enum Decision {
    /// `doubtful`: an earlier attempt may have had its effect.
    Send {
        sending: Sending,
        doubtful: bool,
    },
    Rest(Option<(i64, Outcome)>),
}

/// The charge has just been read, and that did not settle the refund.
fn decide(
    payment: &mut Payment,
    related: &BTreeMap<String, Payment>,
    unread_shop: Option<String>,
    read_since: Timestamp,
    now: Timestamp,
) -> Decision {
    let related_are_fresh = related.values().all(|each| each.read_at >= read_since);
    let Some(refund) = payment.refund.clone() else { return Decision::Rest(None) };
    let expired = refund.sending.as_ref().is_some_and(|sent| now.since(sent.since) > KEY_LIFE);
    let doubtful = refund.stage == Stage::Unknown && !expired;
    let objection = match refund.stage {
        Stage::Pending => {
            reschedule(payment, now + FOLLOW_EVERY);
            return Decision::Rest(None);
        }
        Stage::Refused => {
            return Decision::Rest(move_to(payment, Stage::Failed, refund.note.unwrap_or_default(), now));
        }
        _ if payment.read_at < read_since => {
            return Decision::Rest(move_to(
                payment,
                Stage::Failed,
                "Stripe no longer has this charge".into(),
                now,
            ));
        }
        _ => objection(payment, refund.purpose),
    };
    match objection {
        Some(why) if !doubtful => {
            return Decision::Rest(move_to(payment, Stage::Stopped, format!("Not refunded. {why}"), now));
        }
        Some(why) => {
            put_off(payment, format!("It is not sent again. {}", why.trim_end_matches('.')), None, now)
        }
        None if let Some(shop) = unread_shop => {
            put_off(payment, format!("Its order has yet to be read again in {shop}"), None, now);
        }
        None if !related_are_fresh && refund.purpose != Purpose::Compensation => {
            put_off(payment, "A related charge has yet to be read".into(), None, now);
        }
        None => {
            let sending = match refund.sending.clone() {
                Some(sending) if !expired => sending,
                _ => new_sending(payment, related, &refund, now),
            };
            let amount = payment.charge.outstanding();
            payment.refund =
                Some(Refund { stage: Stage::Unknown, sending: Some(sending.clone()), amount, ..refund });
            return Decision::Send { sending, doubtful };
        }
    }
    Decision::Rest(None)
}

/// Why the charge must not be refunded as things now stand.
fn objection(payment: &Payment, purpose: Purpose) -> Option<String> {
    if payment.charge.disputed {
        return Some("The customer has disputed it, and a refund could pay them twice.".into());
    }
    match (purpose, payment.standing.role) {
        (Purpose::Compensation, _) | (_, Role::Owed) => None,
        (_, Role::Extra) => payment.standing.obstacle.clone(),
        (Purpose::Duplicate, _) => {
            Some("It is no longer an extra charge: without it, the purchase would be unpaid.".into())
        }
        (Purpose::Owed, _) => Some("Its order has been revived, and would be unpaid without it.".into()),
        (_, Role::Keeper) => Some("It has a duplicate, and this is the charge that stays.".into()),
        _ => None,
    }
}

/// Keys are account-wide. One made from the pair lets Stripe take only one refund of that pair, even from
/// two installations that disagree on which half is the extra one.
/// It changes only once it is used up: by a refund that failed, which every installation sees, or by a refusal.
fn new_sending(
    payment: &Payment,
    related: &BTreeMap<String, Payment>,
    refund: &Refund,
    now: Timestamp,
) -> Sending {
    // Stripe may still be replaying an error under the pair's key.
    let renewed = refund.stage == Stage::Unknown;
    let twin = payment.standing.twin.as_ref().filter(|_| payment.standing.role == Role::Extra);
    let key = match twin.filter(|_| !renewed) {
        Some(twin) => {
            let (first, second) = (payment.id().min(&twin.id), payment.id().max(&twin.id));
            let refunds =
                related.get(&twin.id).into_iter().chain([payment]).flat_map(|each| &each.charge.refunds);
            let failed = refunds.filter(|each| each.status == RefundStatus::Failed).count();
            format!(
                "unstuck-pair-{}-{failed}-{}",
                hex::encode(Sha256::digest(format!("{first} {second}"))),
                refund.refusals
            )
        }
        None => format!("unstuck-refund-{}-{}", refund.id, now.0),
    };
    Sending { key, as_duplicate: twin.is_some(), since: now }
}

/// The next attempt's read is what ends the refund, whatever the answer was.
fn answered(
    payment: &mut Payment,
    answer: Result<WriteReply<Option<String>>, Failure>,
    doubtful: bool,
    now: Timestamp,
) {
    let Some(refund) = payment.refund.as_mut().filter(|refund| refund.stage == Stage::Unknown) else {
        return;
    };
    let refusal = match answer {
        Ok(WriteReply::Done(provider_id)) => {
            (refund.provider_id, refund.note) = (provider_id, None);
            refund.attempts += 1;
            refund.due_at =
                now + if refund.attempts > 1 { RETRIES.delay(refund.attempts - 1) } else { Duration::ZERO };
            return;
        }
        Ok(WriteReply::Denied(cause)) if doubtful => {
            Err((format!("The Stripe key may not refund: {cause}"), None))
        }
        Ok(WriteReply::Denied(cause)) => Ok(format!("The Stripe key may not refund: {cause}")),
        Ok(WriteReply::KeyTaken) => {
            Ok("Another installation has asked Stripe to refund one of this pair, and unless that refund fails no other is taken for a day".into())
        }
        Err(Failure::Refused { cause }) => {
            refund.refusals += 1;
            Ok(format!("Stripe refused: {cause}"))
        }
        Err(Failure::TryAgain { cause, after }) => {
            refund.stage = if doubtful { Stage::Unknown } else { Stage::Waiting };
            Err((format!("Stripe did not take the request: {cause}"), after))
        }
        Err(Failure::Unknown { cause }) => Err((format!("The outcome is not known yet: {cause}"), None)),
    };
    match refusal {
        Ok(note) => (refund.stage, refund.note, refund.due_at) = (Stage::Refused, Some(note), now),
        Err((note, after)) => put_off(payment, note, after, now),
    }
}

fn put_off(payment: &mut Payment, note: String, at_least: Option<Duration>, now: Timestamp) {
    let Some(refund) = &mut payment.refund else { return };
    refund.attempts += 1;
    refund.due_at = now + RETRIES.delay(refund.attempts).max(at_least.unwrap_or_default());
    // A refusal's note is its reason, which the next read needs.
    if refund.stage != Stage::Refused && refund.note.as_ref() != Some(&note) {
        payment.history.note(now, Tone::Warn, format!("{note}."));
        refund.note = Some(note);
    }
}

fn reschedule(payment: &mut Payment, at: Timestamp) {
    if let Some(refund) = &mut payment.refund {
        refund.due_at = at;
    }
}

/// The payment, if `refund` is still its active one.
async fn still_at(tx: &mut Tx, id: &str, refund: &Refund) -> Result<Option<Payment>> {
    let payment =
        table::find(tx, id).await?.ok_or_else(|| Error::fault(format!("Payment {id} has vanished")))?;
    Ok(payment.active_refund().is_some_and(|active| active.id == refund.id).then_some(payment))
}

async fn change(
    link: &Link,
    id: &str,
    refund: &Refund,
    edit: impl FnOnce(&mut Payment, Timestamp),
) -> Result<()> {
    let (mut tx, now) = link.write().await?;
    if let Some(mut payment) = still_at(&mut tx, id, refund).await? {
        edit(&mut payment, now);
        table::save(&mut tx, &[&payment]).await?;
    }
    tx.commit().await
}

async fn save(link: &Link, tx: &mut Tx, payment: &Payment, news: Option<(i64, Outcome)>) -> Result<()> {
    table::save(tx, &[payment]).await?;
    if let Some((command_id, outcome)) = news {
        outcome::append(tx, command_id, &outcome).await?;
    }
    if payment.active_refund().is_none() {
        (link.review)(tx, vec![payment.id().to_owned()]).await?;
    }
    Ok(())
}
