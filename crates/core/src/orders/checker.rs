//! Asks the provider about orders that are stuck, or that a person wants checked, closed or refunded.
//!
//! One pass over the feed answers for any number of orders. Only an order with a stored payment id, or
//! with a person waiting on it, costs reads of its own.

use std::collections::{BTreeSet, HashMap};
use std::time::Duration;

use super::mirrored::traces;
use super::order::{Coverage, Order};
use super::transition::{AT_ONCE, Check};
use super::{review, table};
use crate::call::Failure;
use crate::payments::ledger::Ledger;
use crate::payments::table::search_form;
use crate::payments::{self, Clue, Link, Payment, Snag, reading, sweep};

const ORDERS_IN_A_ROUND: i64 = 50;
/// Some shops write the order only once it has been paid.
const PAID_BEFORE_THE_ORDER: Duration = Duration::from_secs(600);
const IDLE: Duration = Duration::from_secs(1);
/// Leaves out every order that `wants_attempts_closed`, so that in a pause the others are still checked.
const ONLY_READS: &str = r#"progress NOT LIKE '%"closing":"%' AND progress NOT LIKE '%"may_refund":true%'"#;

pub async fn pass(link: &Link) -> Result<Duration, Snag> {
    let (ledger, now) = link.ledger().await?;
    let until = if ledger.budget.allows_reading(now) { now } else { AT_ONCE };
    let allowed = if link.worker.may_act() { "true" } else { ONLY_READS };
    // Mirrored orders are many, so they wait for a sweep instead of starting one.
    let may_conclude =
        ledger.listing.is_none() && !traces::any_overdue(&mut link.worker.store.read().await?).await?;
    let swept_at = ledger.swept_at.filter(|_| may_conclude).unwrap_or(AT_ONCE);
    let due = table::matching(&format!(
        "check_at <= $1 AND {allowed} AND (source = 'local' OR check_at <= $3) ORDER BY check_at LIMIT $2"
    ));
    let due = due.bind(until).bind(ORDERS_IN_A_ROUND).bind(swept_at);
    let mut orders: Vec<Order> = due.all(&mut link.worker.store.read().await?).await?;
    let Some(first) = orders.first() else { return Ok(IDLE) };
    if first.check_at == Some(AT_ONCE) {
        orders.retain(|order| order.check_at == Some(AT_ONCE));
    }
    let asked_at = orders.iter().filter_map(|order| order.check_at.max(order.progress.check.asked_at)).max();
    let caught_up = match Snag::split(sweep::catch_up(link, asked_at.map_or(now, |at| at.min(now))).await)? {
        Ok(false) => return Ok(Duration::ZERO),
        ended => ended.map(drop),
    };
    let mut failure = caught_up.err();
    let searched = failure.is_none() && search_for_unpaid(link, &ledger, &orders).await?;
    let (ledger, _) = link.ledger().await?;
    let mut checks = HashMap::new();
    for order in &orders {
        let asked = match &failure {
            Some(failure) => Err(failure.clone()),
            None => Snag::split(ask_about(link, &ledger, order, searched).await)?,
        };
        let (result, left_open) = asked.unwrap_or_else(|own| {
            let cause = own.cause().to_owned();
            // A refusal may be about this order alone. Anything else would meet the others too.
            failure = failure.take().or(Some(own).filter(|own| !matches!(own, Failure::Refused { .. })));
            (Err(cause), None)
        });
        let (round, payment_id) = (order.progress.check.round, order.payment_id.clone());
        checks.insert(order.id.clone(), Check { round, payment_id, result, left_open });
    }
    let (mut tx, _) = link.write().await?;
    // Otherwise the answers rest on what is no longer so, and the round is repeated.
    if Ledger::read(&mut tx).await?.matching_is_broken == ledger.matching_is_broken {
        review::checked_orders(&mut tx, checks).await?;
    }
    tx.commit().await?;
    Ok(Duration::ZERO)
}

/// The sweep alone answers for a mirrored cart, and for a mirrored order that it cannot answer for.
fn is_worth_reads(order: &Order, ledger: &Ledger) -> bool {
    order.progress.mirror.is_none()
        || order.check_at == Some(AT_ONCE)
        || order.state.is_undoing()
        || order.state.is_fulfilled() && ledger.covers(order.created_at - PAID_BEFORE_THE_ORDER)
}

/// Search reaches further back than the sweep. False if it could not be used, which is no obstacle by itself.
async fn search_for_unpaid(link: &Link, ledger: &Ledger, orders: &[Order]) -> Result<bool, Snag> {
    let unpaid =
        orders.iter().filter(|order| !order.progress.money.ever_captured && is_worth_reads(order, ledger));
    let unpaid: Vec<_> = unpaid.map(|order| order.own_id().to_owned()).collect();
    if unpaid.is_empty() {
        return Ok(true);
    }
    Ok(Snag::split(reading::discover(link, &Clue::Orders(unpaid)).await)?.is_ok())
}

/// Returns what the answer proves, and why unpaid attempts were left open if they were.
async fn ask_about(
    link: &Link,
    ledger: &Ledger,
    order: &Order,
    searched: bool,
) -> Result<(Result<Coverage, String>, Option<String>), Snag> {
    if !is_worth_reads(order, ledger) {
        if order.state.is_fulfilled() || !ledger.covers(order.created_at) {
            return Ok((Ok(Coverage::BeforeSweep), None));
        }
        let known =
            payments::table::by(&mut link.worker.store.read().await?, "order_id", [order.id.clone()]).await?;
        return Ok((coverage(link, ledger, order, &known, false).await?, None));
    }
    let mut payments = read_payments(link, order).await?;
    let holds_money = payments.iter().any(|payment| payment.charge.outstanding() > 0);
    let mut left_open = None;
    if order.wants_attempts_closed() && !(holds_money && order.progress.check.closing.is_some()) {
        let declined = payments.iter().filter(|payment| !payment.charge.went_through());
        let attempts: Vec<_> = declined
            .flat_map(|payment| payment.charge.references())
            .chain(&order.payment_id)
            .cloned()
            .collect();
        let shops = traces::shops(&mut link.worker.store.read().await?).await?;
        let unique_id =
            (order.progress.mirror.is_none() && (shops == 0 || !order.is_numbered())).then_some(&*order.id);
        left_open = link.close_attempts(unique_id, &attempts).await?;
        if unique_id.is_none() && order.payment_id.is_none() {
            left_open.get_or_insert("it stores no payment id, and its id may be another order's too".into());
        }
        // The customer may have paid in the moment before.
        let closed_at = link.now().await?;
        while !sweep::catch_up(link, closed_at).await? {}
        sweep::read_newest(link).await?;
        payments = read_payments(link, order).await?;
    }
    Ok((coverage(link, ledger, order, &payments, searched).await?, left_open))
}

async fn coverage(
    link: &Link,
    ledger: &Ledger,
    order: &Order,
    payments: &[Payment],
    searched: bool,
) -> Result<Result<Coverage, String>, Snag> {
    let has_own_id = order.payment_id.as_deref().is_some_and(payments::is_reference);
    let stray = payments::table::matching(
        "email = $1 AND kept = $2 AND currency = $3 AND created_at >= $4 AND matched = 0 AND order_ref IS NULL LIMIT 1",
    );
    let stray = stray.bind(order.email.as_deref().map(search_form)).bind(order.amount).bind(&order.currency);
    let stray = stray.bind(order.created_at - PAID_BEFORE_THE_ORDER);
    let has_stray = !payments::table::fetch(&mut link.worker.store.read().await?, stray).await?.is_empty();
    // A declined attempt says nothing of the next one, which the search may have missed.
    let is_found =
        has_own_id || payments.iter().any(|each| each.charge.status != payments::ChargeStatus::Declined);
    Ok(if has_stray && payments.is_empty() {
        Ok(Coverage::LookAlike)
    } else if !has_own_id
        && payments.is_empty()
        && ledger.covers(order.created_at)
        && !ledger.matches_at(order.created_at)
    {
        Ok(Coverage::Unmatched)
    } else if is_found || ledger.covers(order.created_at) {
        Ok(Coverage::Complete)
    } else if searched {
        Ok(Coverage::SearchOnly)
    } else {
        Err("the order is older than the sweep reaches, and Stripe's search did not answer".to_owned())
    })
}

async fn read_payments(link: &Link, order: &Order) -> Result<Vec<Payment>, Snag> {
    let mut read = BTreeSet::new();
    if let Some(reference) = &order.payment_id {
        read.extend(reading::refresh(link, reference).await?);
    }
    let known =
        payments::table::by(&mut link.worker.store.read().await?, "order_id", [order.id.clone()]).await?;
    let is_urgent = order.check_at == Some(AT_ONCE);
    for payment in known.iter().filter(|payment| !read.contains(payment.id())) {
        let undecided = matches!(
            payment.charge.status,
            payments::ChargeStatus::Processing | payments::ChargeStatus::Held
        );
        if undecided || is_urgent && payment.charge.went_through() {
            reading::refresh(link, payment.id()).await?;
        }
    }
    Ok(payments::table::by(&mut link.worker.store.read().await?, "order_id", [order.id.clone()]).await?)
}
