//! Puts a search to Stripe. Only an agent has the key, so the request and its answer are a row.

use std::time::Duration;

use serde::Serialize;
use ts_rs::TS;

use super::terms::Terms;
use crate::Result;
use crate::payments::ledger::DAY;
use crate::payments::{self, Clue, Link, PROVIDER_TOPIC, Snag, reading, sweep};
use crate::store::{Store, sql, text_enum};
use crate::time::Timestamp;

/// The same search within this time is not put to Stripe again.
const FRESH_FOR: Duration = Duration::from_secs(60);

text_enum! {
    pub enum LookupState {
        NotAsked = "not_asked",
        Asking = "asking",
        Answered = "answered",
        Failed = "failed",
        /// No agent with a Stripe key is running.
        Unavailable = "unavailable",
    }
}

#[derive(Debug, Clone, Serialize, TS)]
pub struct Lookup {
    pub state: LookupState,
    /// What that means for the answer, unless Stripe has answered.
    pub note: Option<String>,
}

pub(super) async fn state(store: &Store, terms: &Terms, ask: bool) -> Result<Lookup> {
    let with = |state, note: &str| Ok(Lookup { state, note: Some(note.to_owned()) });
    let mut db = store.read().await?;
    let recent = sql(
        "SELECT answered_at, failure FROM unstuck_lookups WHERE text = $1 AND coalesce(answered_at, @now) > @now - $2",
    );
    let recent = recent
        .bind(&terms.text)
        .bind(FRESH_FOR)
        .optional::<(Option<Timestamp>, Option<String>)>(&mut db)
        .await?;
    match &recent {
        Some((Some(_), None)) => return Ok(Lookup { state: LookupState::Answered, note: None }),
        Some((Some(_), Some(cause))) => {
            return with(LookupState::Failed, &format!("Stripe could not be searched: {cause}."));
        }
        _ => {}
    }
    if !payments::is_served(&mut db).await? {
        return with(
            LookupState::Unavailable,
            "No running agent can ask Stripe, so the newest and the oldest payments may be missing.",
        );
    }
    drop(db);
    if recent.is_none() {
        if !ask {
            return with(LookupState::NotAsked, "Stripe has not been asked for older payments.");
        }
        let mut tx = store.write().await?;
        let asking = sql("INSERT INTO unstuck_lookups (text, asked_at) VALUES ($1, @now)
                          ON CONFLICT (text) DO UPDATE SET asked_at = excluded.asked_at, answered_at = NULL, failure = NULL");
        asking.bind(&terms.text).execute(&mut tx).await?;
        tx.wake(PROVIDER_TOPIC).await?;
        tx.commit().await?;
    }
    with(LookupState::Asking, "Stripe is being asked for the newest and for older payments.")
}

/// Answers the latest search that waits.
pub async fn pass(link: &Link) -> Result<Duration, Snag> {
    let next = sql(
        "SELECT text, asked_at FROM unstuck_lookups WHERE answered_at IS NULL ORDER BY asked_at DESC LIMIT 1",
    );
    let next = next.optional::<(String, Timestamp)>(&mut link.worker.store.read().await?).await?;
    let Some((text, asked_at)) = next else { return Ok(Duration::from_secs(2)) };
    let failure = Snag::split(ask(link, &Terms::parse(&text)?, asked_at).await)?.err();
    let (mut tx, now) = link.write().await?;
    let answering = sql("UPDATE unstuck_lookups SET answered_at = @now, failure = $2 WHERE text = $1");
    answering.bind(text).bind(failure.as_ref().map(|failure| failure.cause())).execute(&mut tx).await?;
    sql("DELETE FROM unstuck_lookups WHERE asked_at < $1").bind(now - DAY).execute(&mut tx).await?;
    tx.commit().await?;
    Ok(Duration::ZERO)
}

async fn ask(link: &Link, terms: &Terms, asked_at: Timestamp) -> Result<(), Snag> {
    // One round is enough: during a long first listing, the search below stands in for it.
    sweep::catch_up(link, asked_at).await?;
    let (ids, mut clues) = terms.for_provider();
    for id in ids {
        let read = reading::refresh(link, id).await?;
        let found = payments::table::by(&mut link.worker.store.read().await?, "id", read).await?;
        let ledger = link.ledger().await?.0;
        let old = found.iter().map(|payment| &payment.charge).filter(|charge| !ledger.covers(charge.created));
        clues.extend(old.map(|charge| Clue::Near(charge.amount, charge.created)));
    }
    for clue in &clues {
        reading::discover(link, clue).await?;
    }
    Ok(())
}
