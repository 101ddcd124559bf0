//! `expand[]`: replaces ids with their objects.

use serde_json::{Value, json};

use crate::stripe::account::Account;
use crate::stripe::error::{ApiError, Result};
use crate::stripe::objects::Object;

const DEEPEST: usize = 4;
const REFUNDS_IN_A_CHARGE: usize = 10;

/// What `field` of an `object` expands to.
fn target<'a>(object: &'a str, field: &str) -> Option<&'a str> {
    match (object, field) {
        (list, "data") => list.strip_suffix("[]"),
        ("charge", "refunds") => Some("refund[]"),
        ("charge" | "payment_intent" | "checkout.session", "customer") => Some("customer"),
        ("charge" | "refund" | "dispute" | "checkout.session", "payment_intent") => Some("payment_intent"),
        ("payment_intent", "latest_charge") | ("refund" | "dispute", "charge") => Some("charge"),
        _ => None,
    }
}

pub fn check(object: &str, path: &str) -> Result<()> {
    if path.split('.').count() > DEEPEST {
        return Err(ApiError::invalid("expand", format!("You cannot expand more than 4 levels ({path}).")));
    }
    let end = path.split('.').try_fold(object, target);
    end.map(drop)
        .ok_or_else(|| ApiError::invalid("expand", format!("This property cannot be expanded ({path}).")))
}

pub fn apply(account: &Account, object: &str, path: &str, value: &mut Value) -> Result<()> {
    let (field, rest) = path.split_once('.').unwrap_or((path, ""));
    let Some(target) = target(object, field).filter(|_| !value.is_null()) else { return Ok(()) };
    if field == "refunds" && value.get(field).is_none() {
        value[field] = refunds_of(account, value["id"].as_str().unwrap_or_default());
    }
    let inner = &mut value[field];
    if let Some(id) = inner.as_str() {
        *inner = account.find(target, id)?;
    }
    match inner {
        Value::Array(items) => items.iter_mut().try_for_each(|item| apply(account, target, rest, item)),
        one => apply(account, target, rest, one),
    }
}

fn refunds_of(account: &Account, charge: &str) -> Value {
    let mut refunds = account.refunds.oldest_first().rev().filter(|refund| refund.charge == charge);
    let data: Vec<_> = refunds.by_ref().take(REFUNDS_IN_A_CHARGE).map(Object::to_json).collect();
    let url = format!("/v1/charges/{charge}/refunds");
    json!({ "object": "list", "data": data, "has_more": refunds.next().is_some(), "url": url })
}
