//! Takes in the provider's events, from its feed and its webhooks alike.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::PROVIDER_TOPIC;
use super::provider::{Checkout, Notice};
use crate::Result;
use crate::erased::{self, Mark};
use crate::store::{Tx, sql};

/// Records each event once, and queues a read of what the new ones are about. Needs the ledger's lock.
pub async fn take_in(tx: &mut Tx, notices: Vec<Notice>) -> Result<()> {
    let recording =
        sql("INSERT INTO unstuck_provider_events (id, seen_at) SELECT id, @now FROM @batch WHERE true
                         ON CONFLICT DO NOTHING RETURNING id");
    let new =
        recording.texts("id", notices.iter().map(|notice| notice.id.clone())).values::<String>(tx).await?;
    let new: HashSet<_> = new.into_iter().collect();
    let (mut references, mut checkouts) = (BTreeSet::new(), Vec::new());
    for notice in notices.into_iter().filter(|notice| new.contains(&notice.id)) {
        references.extend(notice.reference);
        checkouts.extend(notice.checkout);
    }
    if references.is_empty() {
        return Ok(());
    }
    save_checkouts(tx, checkouts).await?;
    sql("INSERT INTO unstuck_rereads (reference, asked_at) SELECT reference, @now FROM @batch WHERE true
         ON CONFLICT (reference) DO UPDATE SET asked_at = excluded.asked_at")
    .texts("reference", references)
    .execute(tx)
    .await?;
    tx.wake(PROVIDER_TOPIC).await
}

pub async fn save_checkouts(tx: &mut Tx, mut checkouts: Vec<Checkout>) -> Result<()> {
    let marks = |checkout: &Checkout| {
        (
            Mark::all_in(checkout.client_ref.as_deref().unwrap_or_default()).collect(),
            crate::time::Timestamp(0),
        )
    };
    let erased = erased::which(tx, &checkouts.iter().map(marks).collect::<Vec<_>>()).await?;
    for (checkout, is_erased) in checkouts.iter_mut().zip(erased) {
        checkout.client_ref.take_if(|_| is_erased);
    }
    let by_intent: BTreeMap<_, _> = checkouts.iter().map(|checkout| (&checkout.intent, checkout)).collect();
    if by_intent.is_empty() {
        return Ok(());
    }
    let each = || by_intent.values();
    sql("INSERT INTO unstuck_checkouts (intent, session, order_ref, client_ref)
         SELECT intent, session, order_ref, client_ref FROM @batch WHERE true
         ON CONFLICT (intent) DO UPDATE SET order_ref = excluded.order_ref, client_ref = excluded.client_ref")
    .texts("intent", each().map(|checkout| checkout.intent.clone()))
    .texts("session", each().map(|checkout| checkout.session.clone()))
    .texts("order_ref", each().map(|checkout| checkout.order_ref.clone()))
    .texts("client_ref", each().map(|checkout| checkout.client_ref.clone()))
    .execute(tx)
    .await
    .map(drop)
}
