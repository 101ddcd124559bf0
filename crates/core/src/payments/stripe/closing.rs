//! A declined or untouched attempt can still be paid, so it is ended before its order is.

use std::collections::BTreeSet;

use reqwest::StatusCode;

use super::objects::{Identified, Intent, List};
use super::{Stripe, next_after, page, search};
use crate::call::Failure;
use crate::payments::provider::{Closing, WriteReply};

const UNPAID: [&str; 3] = ["requires_payment_method", "requires_confirmation", "requires_action"];
/// Sessions cannot be filtered by order. One that is missed ends by itself within a day.
const MOST_SESSION_PAGES: usize = 10;

pub async fn close_attempts(
    stripe: &Stripe,
    order_id: Option<&str>,
    references: &[String],
) -> Result<Closing, Failure> {
    let mut closing = Closing::default();
    let with_prefix = |prefix| references.iter().filter(move |reference| reference.starts_with(prefix));
    let mut sessions = match order_id {
        Some(id) => open_sessions_naming(stripe, id).await?,
        None => BTreeSet::new(),
    };
    for id in with_prefix("cs_") {
        match stripe.session(id).await?.and_then(|session| session.status).as_deref() {
            Some("open") => _ = sessions.insert(id.clone()),
            Some("complete") => closing.not_ended.push(id.clone()),
            _ => {}
        }
    }
    // Expiring a session cancels its intent, which cannot be cancelled directly.
    for id in &sessions {
        closing.note(id, end(stripe, vec!["checkout", "sessions", id, "expire"]).await)?;
    }
    let mut intents: BTreeSet<String> = with_prefix("pi_").cloned().collect();
    if let Some(order_id) = order_id {
        let query = page([("query", search::order_clause(stripe, order_id))], None);
        // Search is not offered in every country.
        let found =
            stripe.0.get_unless(StatusCode::BAD_REQUEST, &["payment_intents", "search"], &query).await?;
        intents
            .extend(found.into_iter().flat_map(|list: List<Identified>| list.data).map(|intent| intent.id));
    }
    for id in &intents {
        let intent: Option<Intent> =
            stripe.0.get_unless(StatusCode::NOT_FOUND, &["payment_intents", id], &Vec::new()).await?;
        match intent.as_ref().map(|intent| &*intent.status) {
            None | Some("canceled") => {}
            Some(status) if UNPAID.contains(&status) => {
                closing.note(id, end(stripe, vec!["payment_intents", id, "cancel"]).await)?;
            }
            Some(_) => closing.not_ended.push(id.clone()),
        }
    }
    Ok(closing)
}

impl Closing {
    /// Stripe also refuses to end an attempt that has just been paid.
    fn note(&mut self, id: &str, answer: Result<WriteReply<()>, Failure>) -> Result<(), Failure> {
        match answer {
            Ok(WriteReply::Denied(cause)) | Err(Failure::Refused { cause }) => {
                self.not_ended.push(id.to_owned());
                self.refusal.get_or_insert(cause);
                Ok(())
            }
            answer => answer.map(drop),
        }
    }
}

/// No idempotency key: ending a thing twice is harmless, and a stored 500 would block it for a day.
pub async fn end(stripe: &Stripe, path: Vec<&str>) -> Result<WriteReply<()>, Failure> {
    Ok(stripe.0.post::<Identified>(&path, &Vec::new(), None).await?.map(drop))
}

async fn open_sessions_naming(stripe: &Stripe, order_id: &str) -> Result<BTreeSet<String>, Failure> {
    let (mut found, mut after) = (BTreeSet::new(), None);
    for _ in 0..MOST_SESSION_PAGES {
        let list = stripe.sessions_where("status", "open", after.as_deref()).await?;
        after = next_after(&list, |session| &session.id);
        let own = list.data.into_iter().filter(|session| session.names_order(stripe.order_key(), order_id));
        found.extend(own.map(|session| session.id));
        if after.is_none() {
            break;
        }
    }
    Ok(found)
}
