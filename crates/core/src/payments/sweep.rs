//! Keeps the mirror whole: one listing of the last 30 days, and from then on the provider's event feed.

use std::time::Duration;

use super::ledger::{Budget, DAY, FeedPass, Ledger, Listing, MONTH};
use super::{Link, Snag, events, reading};
use crate::Result;
use crate::store::{Tx, sql};
use crate::time::Timestamp;

/// An event can enter the feed after a later one has.
const FEED_OVERLAP: Duration = Duration::from_secs(120);
/// A day short of what the feed keeps.
const LONGEST_GAP: Duration = Duration::from_secs(29 * 86_400);
/// With more rereads waiting than this, listing the charges is cheaper.
const MOST_REREADS: i64 = 200;
const PAGES_IN_A_CATCH_UP: usize = 10;

pub async fn pass(link: &Link) -> Result<Duration, Snag> {
    let (ledger, now) = link.ledger().await?;
    let every = link.settings.sweep_every.0;
    let under_way =
        ledger.listing.is_some() || ledger.feed_pass.is_some() || relist_from(link, &ledger, now).is_some();
    let wait = match (&ledger.trouble, ledger.swept_at) {
        // The longer the trouble has lasted, the less often it is tried.
        (Some(trouble), swept_at) => {
            let tried_at = swept_at.map_or(trouble.last_at, |at| at.max(trouble.last_at));
            (tried_at + (now.since(trouble.since) / 4).max(Duration::from_secs(1)).min(every)).since(now)
        }
        (None, Some(swept_at)) if !under_way => (swept_at + every).since(now),
        _ => Duration::ZERO,
    };
    if !wait.is_zero() {
        return Ok(wait.min(Duration::from_secs(5)));
    }
    if !under_way && !ledger.budget.allows_polling(now) {
        return Ok(Duration::from_secs(5));
    }
    let _turn = link.turn.lock().await;
    step(link).await.map(|()| Duration::ZERO)
}

/// Works towards a mirror that holds all that had happened by `time`. False if there is more to do.
pub async fn catch_up(link: &Link, time: Timestamp) -> Result<bool, Snag> {
    for _ in 0..PAGES_IN_A_CATCH_UP {
        let turn = link.turn.lock().await;
        let (ledger, now) = link.ledger().await?;
        if ledger.swept_at >= Some(time)
            && ledger.listing.is_none()
            && relist_from(link, &ledger, now).is_none()
        {
            drop(turn);
            return reading::drain(link, true).await;
        }
        step(link).await?;
    }
    Ok(false)
}

/// Reads the newest charges themselves, since an event enters the feed some time after its charge.
pub async fn read_newest(link: &Link) -> Result<(), Snag> {
    let (ledger, now) = link.ledger().await?;
    let since =
        ledger.newest_event.map_or(ledger.reach(), |newest| newest - FEED_OVERLAP).max(ledger.reach());
    let page = link.provider().await?.charges(since, None).await?;
    reading::take_in(link, page.items, now, None).await.map(drop)
}

/// Reads one page of whatever is next.
async fn step(link: &Link) -> Result<(), Snag> {
    // The first use of the provider may reset the ledger.
    link.provider().await?;
    let (ledger, now) = link.ledger().await?;
    match (relist_from(link, &ledger, now), ledger.listing.clone()) {
        (Some(from), _) => start_afresh(link, from, now).await,
        (None, Some(listing)) => list_page(link, listing, now).await,
        (None, None) => feed_page(link, ledger, now).await,
    }
}

/// Where to list from, if the feed cannot bring the mirror up to date.
fn relist_from(link: &Link, ledger: &Ledger, now: Timestamp) -> Option<Timestamp> {
    let recent = now - MONTH;
    let Some(swept_at) = ledger.swept_at else { return Some(recent) };
    if now.since(swept_at) > LONGEST_GAP {
        // Charges from before the gap may have been refunded or disputed during it.
        return Some(swept_at - MONTH);
    }
    let unfinished = ledger.listing.as_ref().map_or(recent, |listing| listing.from);
    (ledger.metadata_key.as_ref() != Some(&link.settings.order_metadata_key))
        .then_some(recent.min(unfinished))
}

async fn start_afresh(link: &Link, from: Timestamp, now: Timestamp) -> Result<(), Snag> {
    // The feed resumes from its own newest event, so no two clocks are ever compared.
    let newest_event =
        link.provider().await?.notices(None, None).await?.items.first().map(|notice| notice.created);
    let (mut tx, _) = link.write().await?;
    let key = Some(link.settings.order_metadata_key.clone());
    let start = |ledger: &mut Ledger| {
        if ledger.metadata_key != key {
            (ledger.metadata_key, ledger.unmatched_before) = (key, None);
        }
        (ledger.newest_event, ledger.swept_at, ledger.feed_pass) = (newest_event, Some(now), None);
        ledger.listing = Some(new_listing(from, now));
    };
    Ledger::update(&mut tx, start).await?;
    Ok(tx.commit().await?)
}

fn new_listing(from: Timestamp, now: Timestamp) -> Listing {
    Listing { from, started_at: now, sessions_done: false, after: None, reached: now }
}

async fn list_page(link: &Link, listing: Listing, read_at: Timestamp) -> Result<(), Snag> {
    let (provider, after, from) = (link.provider().await?, listing.after.as_deref(), listing.from);
    let (mut tx, rest) = if listing.sessions_done {
        let page = provider.charges(from, after).await?;
        let reached = page.items.last().map_or(from, |oldest| oldest.created);
        let (mut tx, now) = link.write().await?;
        reading::record(link, &mut tx, page.items, read_at, now).await?;
        (tx, page.next.map(|after| Listing { after: Some(after), reached, ..listing }))
    } else {
        // A session can be paid up to a day after it was made.
        let page = provider.checkouts(from - DAY, after).await?;
        let (mut tx, _) = link.write().await?;
        events::save_checkouts(&mut tx, page.items).await?;
        (tx, Some(Listing { sessions_done: page.next.is_none(), after: page.next, ..listing }))
    };
    let per_month = if rest.is_none() { Some(reads_per_month(link, &mut tx).await?) } else { None };
    let advance = |ledger: &mut Ledger| {
        if let Some(per_month) = per_month {
            ledger.listed_from = Some(ledger.listed_from.map_or(from, |earlier| earlier.min(from)));
            ledger.budget.per_month = per_month;
        }
        (ledger.listing, ledger.trouble) = (rest, None);
    };
    Ledger::update(&mut tx, advance).await?;
    if per_month.is_some() {
        // Some conclusions wait for the listing to end.
        (link.review)(&mut tx, Vec::new()).await?;
    }
    Ok(tx.commit().await?)
}

/// The feed is newest first, so its position moves only when a pass has reached the end.
async fn feed_page(link: &Link, ledger: Ledger, now: Timestamp) -> Result<(), Snag> {
    let since = ledger.newest_event.map(|newest| newest - FEED_OVERLAP);
    let mut pass = ledger.feed_pass.unwrap_or(FeedPass { started_at: now, after: None, newest_event: None });
    let page = link.provider().await?.notices(since, pass.after.as_deref()).await?;
    pass.newest_event = page.items.iter().map(|notice| notice.created).chain(pass.newest_event).max();
    let (mut tx, now) = link.write().await?;
    events::take_in(&mut tx, page.items).await?;
    if page.next.is_some() {
        Ledger::update(&mut tx, |ledger| ledger.feed_pass = Some(FeedPass { after: page.next, ..pass }))
            .await?;
        return Ok(tx.commit().await?);
    }
    let has_news = pass.newest_event > ledger.newest_event;
    let per_month = if has_news || link.settings.reads_per_month.is_some() {
        reads_per_month(link, &mut tx).await?
    } else {
        ledger.budget.per_month
    };
    // Only those of this pass count: rereads of old charges outlast a listing, and must not start another.
    let queued = sql("SELECT count(*) FROM unstuck_rereads WHERE asked_at >= $1").bind(pass.started_at);
    let backlog = queued.value::<i64>(&mut tx).await? > MOST_REREADS;
    sql("DELETE FROM unstuck_provider_events WHERE seen_at < $1")
        .bind(now - (MONTH + DAY))
        .execute(&mut tx)
        .await?;
    // A feed that answers does not end the trouble of charges that cannot be read.
    let unread =
        sql("SELECT reference FROM unstuck_rereads WHERE asked_at < $1 LIMIT 1").bind(pass.started_at);
    let is_well = unread.optional_value::<String>(&mut tx).await?.is_none();
    let finish = |ledger: &mut Ledger| {
        ledger.trouble.take_if(|_| is_well);
        ledger.newest_event = ledger.newest_event.max(pass.newest_event);
        (ledger.swept_at, ledger.feed_pass) = (Some(pass.started_at), None);
        ledger.budget.per_month = per_month;
        ledger.listing = backlog.then(|| new_listing(since.unwrap_or(Timestamp(0)).max(now - MONTH), now));
    };
    Ledger::update(&mut tx, finish).await?;
    Ok(tx.commit().await?)
}

async fn reads_per_month(link: &Link, tx: &mut Tx) -> Result<i64> {
    if let Some(chosen) = link.settings.reads_per_month {
        return Ok(chosen.get().into());
    }
    let charges =
        sql("SELECT count(*) FROM unstuck_payments WHERE state = 'captured' AND created_at > @now - $1");
    Ok(Budget::share_for(charges.bind(MONTH).value(tx).await?))
}
