//! Notices when few payments match any order, which is one fault in the set-up and not a thousand lost orders.

use crate::Result;
use crate::cause::count_of;
use crate::orders::findings::{self, FindingKind, Found};
use crate::orders::mirrored::traces;
use crate::payments::ledger::{DAY, Ledger};
use crate::store::{Tx, sql};
use crate::time::Timestamp;

/// The latest payments that are looked at.
const SAMPLE: i64 = 100;
/// Fewer unmatched payments than this are worth a look each.
const FLOOD: i64 = 10;
const KEY: &str = "few-match";

pub async fn reassess(tx: &mut Tx, has_news: bool, now: Timestamp) -> Result<Ledger> {
    let ledger = Ledger::read(tx).await?;
    if !has_news && !ledger.matching_is_broken {
        return Ok(ledger);
    }
    let latest = sql(format!(
        "SELECT matched, created_at FROM unstuck_payments p WHERE matched IS NOT NULL AND created_at >= $2
         AND (matched = 1 OR NOT {}) ORDER BY created_at DESC LIMIT $1",
        traces::may_be_elsewhere()
    ));
    let latest: Vec<(i64, Timestamp)> = latest.bind(SAMPLE).bind(ledger.reach()).all(tx).await?;
    let (seen, matched) = (latest.len() as i64, latest.iter().map(|(matched, _)| matched).sum::<i64>());
    // A listing may be about to match the older ones too.
    let is_broken = seen - matched >= FLOOD && matched * 2 < seen
        || ledger.matching_is_broken && ledger.listing.is_some();
    if !is_broken && !ledger.matching_is_broken {
        return Ok(ledger);
    }
    let key = ledger.metadata_key.as_deref().unwrap_or_default();
    let found = is_broken.then(|| Found {
        key: KEY.into(),
        sentence: format!(
            "Only {matched} of the last {} match an order, so payments without one are not listed one by one.",
            count_of(seen, "payment")
        ),
        advice: format!(
            "Put the order's id in each payment's metadata under `{key}`, or set `order_metadata_key` to the key that \
             you use. A session's client_reference_id, or a payment_id on the order, works too."
        ),
        ..Found::new(FindingKind::FewMatch)
    });
    findings::keep_one_in_step(tx, KEY, found).await?;
    let mut unmatched_before = ledger.unmatched_before;
    if is_broken && !ledger.matching_is_broken {
        let reported = "SELECT payment_id FROM unstuck_findings WHERE kind = 'no_order' AND state = 'open'";
        sql(format!("UPDATE unstuck_payments SET review_at = @now WHERE id IN ({reported})"))
            .execute(tx)
            .await?;
        mark_orders(
            tx,
            "review_at",
            "id IN (SELECT order_id FROM unstuck_findings WHERE kind = 'unpaid' AND state = 'open')",
        )
        .await?;
        let first_unmatched = latest.iter().filter(|(matched, _)| *matched == 0).map(|(_, at)| *at).min();
        let since = (first_unmatched.unwrap_or(now) - DAY).0;
        let written_off = format!("state = 'abandoned' AND payment_id IS NULL AND created_at >= {since}");
        mark_orders(tx, "check_at", &written_off).await?;
    } else if !is_broken {
        let elsewhere = traces::may_be_elsewhere();
        let withheld = sql(format!(
            "SELECT id FROM unstuck_payments p WHERE matched = 0 AND created_at >= $1 AND NOT {elsewhere} LIMIT $2"
        ));
        let withheld: Vec<String> =
            withheld.bind(unmatched_before.unwrap_or(ledger.reach())).bind(SAMPLE).values(tx).await?;
        if (withheld.len() as i64) < SAMPLE {
            sql("UPDATE unstuck_payments SET review_at = @now WHERE id @in(id)")
                .texts("id", withheld)
                .execute(tx)
                .await?;
            let since = ledger.reach().0;
            let lack_payments = format!(
                "state IN ('paid', 'completed') AND created_at >= {since}
                 AND NOT EXISTS (SELECT 1 FROM unstuck_payments WHERE order_id = unstuck_orders.id)"
            );
            mark_orders(tx, "review_at", &lack_payments).await?;
            mark_orders(tx, "check_at", r#"progress LIKE '%"coverage":"Unmatched"%'"#).await?;
        } else {
            unmatched_before = Some(now);
        }
    }
    Ledger::update(tx, |ledger| {
        (ledger.matching_is_broken, ledger.unmatched_before) = (is_broken, unmatched_before);
        ledger.clone()
    })
    .await
}

/// Makes them due for a review or a check. An order that is locked now is being moved, and is reviewed for that.
async fn mark_orders(tx: &mut Tx, due: &str, condition: &str) -> Result<()> {
    let chosen = format!(
        "SELECT id FROM unstuck_orders WHERE {condition} AND coalesce({due}, @now) >= @now @lock_or_skip"
    );
    sql(format!("UPDATE unstuck_orders SET {due} = @now WHERE id IN ({chosen})")).execute(tx).await.map(drop)
}
