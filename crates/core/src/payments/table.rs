//! Reads and writes payments. Every write needs the ledger's lock.

use std::collections::{BTreeMap, BTreeSet};

use super::{ChargeStatus, Payment, Role};
use crate::store::{Db, Json, Query, Tx, sql};
use crate::time::Timestamp;
use crate::{Result, cause};

/// A query for `fetch`. `rest` starts with a condition.
pub fn matching(rest: &str) -> Query {
    sql(format!("SELECT record FROM unstuck_payments WHERE {rest}"))
}

pub async fn fetch(db: &mut Db, query: Query) -> Result<Vec<Payment>> {
    Ok(query.values::<Json<Payment>>(db).await?.into_iter().map(|record| record.0).collect())
}

/// The payments whose `column` holds one of `values`.
pub async fn by(
    db: &mut Db,
    column: &'static str,
    values: impl IntoIterator<Item = String>,
) -> Result<Vec<Payment>> {
    let values: Vec<_> = values.into_iter().collect();
    if values.is_empty() {
        return Ok(Vec::new());
    }
    fetch(db, matching(&format!("{column} @in(value) ORDER BY created_at, id")).texts("value", values)).await
}

pub async fn by_id(db: &mut Db, ids: impl IntoIterator<Item = String>) -> Result<BTreeMap<String, Payment>> {
    Ok(by(db, "id", ids).await?.into_iter().map(|payment| (payment.id().to_owned(), payment)).collect())
}

pub async fn find(db: &mut Db, id: &str) -> Result<Option<Payment>> {
    Ok(fetch(db, matching("id = $1").bind(id)).await?.pop())
}

pub async fn save(tx: &mut Tx, payments: &[&Payment]) -> Result<()> {
    const COLUMNS: &str = "state, version, cause, created_at, amount, kept, currency, intent_id, session_id, order_ref, \
        client_ref, order_id, matched, email, name, customer_id, fingerprint, last4, wallet_last4, refund_due_at, record";
    if payments.is_empty() {
        return Ok(());
    }
    let updates: Vec<_> = COLUMNS.split(", ").map(|column| format!("{column} = excluded.{column}")).collect();
    let upsert = format!(
        "INSERT INTO unstuck_payments (id, source, {COLUMNS}) SELECT id, 'stripe', {COLUMNS} FROM @batch WHERE true
         ON CONFLICT (id) DO UPDATE SET {}",
        updates.join(", ")
    );
    let each = || payments.iter();
    let charges = || each().map(|payment| &payment.charge);
    sql(upsert)
        .texts("id", charges().map(|charge| charge.id.clone()))
        .texts("state", each().map(|payment| payment.state().to_string()))
        .ints("version", each().map(|payment| payment.version))
        .texts(
            "cause",
            each().map(|payment| payment.failed_refund().map(|failed| cause::normalise(failed.cause))),
        )
        .ints("created_at", charges().map(|charge| charge.created.0))
        .ints("amount", charges().map(|charge| charge.taken()))
        .ints("kept", charges().map(|charge| charge.kept()))
        .texts("currency", charges().map(|charge| charge.currency.clone()))
        .texts("intent_id", charges().map(|charge| charge.intent.clone()))
        .texts("session_id", charges().map(|charge| charge.session.clone()))
        .texts("order_ref", charges().map(|charge| charge.order_ref.clone()))
        .texts("client_ref", charges().map(|charge| charge.client_ref.clone()))
        .texts("order_id", each().map(|payment| payment.standing.order_id.clone()))
        .ints("matched", each().map(|payment| matched(payment)))
        .texts("email", charges().map(|charge| charge.email.as_deref().map(search_form)))
        .texts("name", charges().map(|charge| charge.name.as_deref().map(search_form)))
        .texts("customer_id", charges().map(|charge| charge.customer.clone()))
        .texts("fingerprint", charges().map(|charge| charge.fingerprint.clone()))
        .texts("last4", charges().map(|charge| charge.last4.clone()))
        .texts("wallet_last4", charges().map(|charge| charge.wallet_last4.clone()))
        .ints("refund_due_at", each().map(|payment| payment.active_refund().map(|refund| refund.due_at.0)))
        .texts("record", each().map(serde_json::to_string).collect::<Result<Vec<_>, _>>()?)
        .execute(tx)
        .await?;
    save_words(tx, payments).await
}

async fn save_words(tx: &mut Tx, payments: &[&Payment]) -> Result<()> {
    let ids = payments.iter().map(|payment| payment.id().to_owned());
    sql("DELETE FROM unstuck_payment_words WHERE payment_id @in(id)").texts("id", ids).execute(tx).await?;
    let mut rows = BTreeSet::new();
    for charge in payments.iter().map(|payment| &payment.charge) {
        for text in [&charge.name, &charge.email].into_iter().flatten() {
            rows.extend(words(&search_form(text)).map(|word| (word, &charge.id)));
        }
    }
    sql("INSERT INTO unstuck_payment_words (word, payment_id) SELECT word, id FROM @batch")
        .texts("id", rows.iter().map(|(_, id)| (*id).clone()))
        .texts("word", rows.into_iter().map(|(word, _)| word))
        .execute(tx)
        .await
        .map(drop)
}

/// The runs of letters in a name or an email. A search by name matches their beginnings.
pub fn words(text: &str) -> impl Iterator<Item = String> {
    const MOST_LETTERS: usize = 40;
    let runs = text.split(|c: char| !c.is_alphabetic()).filter(|run| !run.is_empty());
    runs.map(|run| run.chars().take(MOST_LETTERS).collect())
}

/// Sets or clears the time of each payment's next review.
pub async fn schedule_reviews(tx: &mut Tx, reviews: Vec<(String, Option<Timestamp>)>) -> Result<()> {
    sql("UPDATE unstuck_payments SET review_at = batch.at FROM @batch
         WHERE unstuck_payments.id = batch.id AND coalesce(review_at, -1) <> coalesce(batch.at, -1)")
    .ints("at", reviews.iter().map(|(_, at)| at.map(|at| at.0)))
    .texts("id", reviews.into_iter().map(|(id, _)| id))
    .execute(tx)
    .await
    .map(drop)
}

/// How emails and names are stored for comparison: lower case, with single spaces.
pub fn search_form(text: &str) -> String {
    text.to_lowercase().split_whitespace().collect::<Vec<_>>().join(" ")
}

fn matched(payment: &Payment) -> Option<i64> {
    let needs_order = payment.charge.status == ChargeStatus::Captured && !payment.charge.renewal;
    (needs_order && payment.standing.role != Role::Unreviewed)
        .then(|| payment.standing.order_id.is_some().into())
}
