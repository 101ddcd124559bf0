//! Lists: newest first, a page at a time, with only the filters that Stripe has.

use std::ops::RangeInclusive;

use axum::http::StatusCode;
use serde_json::{Value, json};

use super::Call;
use super::params::Params;
use crate::stripe::account::{Account, DAY, Table};
use crate::stripe::error::{ApiError, Result};
use crate::stripe::objects::{Event, Object};

const FEED_KEEPS: i64 = 30 * DAY;
const MOST_EVENT_TYPES: usize = 20;

pub fn charges(account: &mut Account, call: &Call) -> Result<Value> {
    page(&account.charges, call, |filter, charge| {
        filter.allows("payment_intent", &*charge.payment_intent)
            && filter.allows("customer", charge.customer.as_deref())
    })
}

pub fn intents(account: &mut Account, call: &Call) -> Result<Value> {
    page(&account.intents, call, |filter, intent| filter.allows("customer", intent.customer.as_deref()))
}

pub fn sessions(account: &mut Account, call: &Call) -> Result<Value> {
    page(&account.sessions, call, |filter, session| {
        let email = session.customer_details.as_ref().and_then(|details| details.email.as_deref());
        filter.allows("payment_intent", session.payment_intent.as_deref())
            && filter.allows("customer", session.customer.as_deref())
            && filter.allows("customer_details[email]", email)
            && filter.allows("status", session.status)
    })
}

/// Unlike search, this filter minds letter case.
pub fn customers(account: &mut Account, call: &Call) -> Result<Value> {
    page(&account.customers, call, |filter, customer| {
        filter.allows("email", customer.contact.email.as_deref())
    })
}

pub fn refunds(account: &mut Account, call: &Call) -> Result<Value> {
    page(&account.refunds, call, |filter, refund| {
        filter.allows("charge", &*refund.charge) && filter.allows("payment_intent", &*refund.payment_intent)
    })
}

pub fn disputes(account: &mut Account, call: &Call) -> Result<Value> {
    page(&account.disputes, call, |filter, dispute| {
        filter.allows("charge", &*dispute.charge) && filter.allows("payment_intent", &*dispute.payment_intent)
    })
}

pub fn invoice_payments(account: &mut Account, call: &Call) -> Result<Value> {
    page(&account.invoice_payments, call, |filter, paid| {
        filter.allows("payment[payment_intent]", paid.payment["payment_intent"].as_str())
    })
}

pub fn events(account: &mut Account, call: &Call) -> Result<Value> {
    let params = &call.params;
    let types: Vec<_> = params.array("types").collect();
    if types.len() > MOST_EVENT_TYPES || !types.is_empty() && params.get("type").is_some() {
        return Err(ApiError::invalid("types", "Pass either type or up to 20 types."));
    }
    for cursor in ["starting_after", "ending_before"] {
        params.get(cursor).map(|id| event(account, id).map_err(bad_cursor)).transpose()?;
    }
    let now = account.now();
    page(&account.events, call, |filter, event| {
        let of_type = match filter.get("type").and_then(|pattern| pattern.strip_suffix('*')) {
            Some(prefix) => event.kind.starts_with(prefix),
            None => filter.allows("type", event.kind),
        };
        in_feed(event, now) && of_type && (types.is_empty() || types.contains(&event.kind))
    })
}

pub fn event(account: &Account, id: &str) -> Result<Value> {
    let event = Some(account.events.get(id)?).filter(|event| in_feed(event, account.now()));
    event.map(Object::to_json).ok_or_else(|| ApiError::no_such(Event::NAME, id))
}

fn in_feed(event: &Event, now: i64) -> bool {
    now - event.created <= FEED_KEEPS
}

fn page<T: Object + Clone>(
    table: &Table<T>,
    call: &Call,
    keep: impl Fn(&Params, &T) -> bool,
) -> Result<Value> {
    let params = &call.params;
    let created = created(params)?;
    let wanted = |object: &&T| created.contains(&object.created()) && keep(params, object);
    let (data, has_more) = match (params.get("starting_after"), params.get("ending_before")) {
        (after, None) => take_page(params, table.older(after).map_err(bad_cursor)?.filter(wanted))?,
        (None, Some(before)) => {
            let (mut data, has_more) =
                take_page(params, table.newer(before).map_err(bad_cursor)?.filter(wanted))?;
            data.reverse();
            (data, has_more)
        }
        _ => return Err(ApiError::invalid("ending_before", "Pass either starting_after or ending_before.")),
    };
    Ok(json!({ "object": "list", "url": call.path(), "has_more": has_more, "data": data }))
}

/// Up to `limit` objects, and whether more follow.
pub fn take_page<'a, T: Object + 'a>(
    params: &Params,
    mut objects: impl Iterator<Item = &'a T>,
) -> Result<(Vec<Value>, bool)> {
    let limit = params.integer("limit")?.unwrap_or(10).clamp(1, 100) as usize;
    let data = objects.by_ref().take(limit).map(Object::to_json).collect();
    Ok((data, objects.next().is_some()))
}

fn created(params: &Params) -> Result<RangeInclusive<i64>> {
    let exactly = params.integer("created")?;
    let after = params.integer("created[gt]")?.map(|second| second.saturating_add(1));
    let before = params.integer("created[lt]")?.map(|second| second.saturating_sub(1));
    let first = [exactly, after, params.integer("created[gte]")?].into_iter().flatten().max();
    let last = [exactly, before, params.integer("created[lte]")?].into_iter().flatten().min();
    Ok(first.unwrap_or(i64::MIN)..=last.unwrap_or(i64::MAX))
}

fn bad_cursor(mut error: ApiError) -> ApiError {
    error.status = StatusCode::BAD_REQUEST;
    error
}
