//! Reads that are made before any agent has the key.

use secrecy::{ExposeSecret, SecretString};
use serde::de::IgnoredAny;

use super::{SESSIONS, Stripe};
use crate::call::Failure;
use crate::config::StripeSettings;
use crate::payments::Charge;
use crate::payments::provider::Provider;
use crate::time::Timestamp;

/// By the names that a restricted key's permissions have.
const NEEDED: [(&str, &[&str]); 6] = [
    ("Charges", &["charges"]),
    ("Refunds", &["refunds"]),
    ("PaymentIntents", &["payment_intents"]),
    ("Checkout Sessions", SESSIONS),
    ("Customers", &["customers"]),
    ("Events", &["events"]),
];

/// Most sessions are never paid, so it takes several pages of them to cover one of charges.
const SESSION_PAGES: usize = 8;

pub struct Access {
    pub account: Option<String>,
    /// What Unstuck needs and the key may not read.
    pub closed: Vec<&'static str>,
}

pub fn is_live_key(key: &SecretString) -> bool {
    key.expose_secret().split('_').nth(1) == Some("live")
}

/// Costs seven reads.
pub async fn access(
    http: reqwest::Client,
    settings: &StripeSettings,
    key: SecretString,
) -> Result<Access, Failure> {
    let stripe = Stripe::new(http, settings.clone(), key);
    let (one, mut closed) = (vec![("limit", "1".to_owned())], Vec::new());
    for (name, path) in NEEDED {
        if stripe.0.get_unless::<IgnoredAny>(reqwest::StatusCode::FORBIDDEN, path, &one).await?.is_none() {
            closed.push(name);
        }
    }
    Ok(Access { account: stripe.account().await?, closed })
}

/// One page of charges, newest first, with what their Checkout Sessions say. Also whether there are more.
pub async fn newest_charges(
    http: reqwest::Client,
    settings: &StripeSettings,
    key: SecretString,
    since: Timestamp,
) -> Result<(Vec<Charge>, bool), Failure> {
    let stripe = Stripe::new(http, settings.clone(), key);
    let mut charges = stripe.charges(since, None).await?;
    let Some(oldest) = charges.items.last().map(|charge| charge.created) else {
        return Ok((Vec::new(), false));
    };
    let mut after = None;
    for _ in 0..SESSION_PAGES {
        // A session can be paid for a day.
        let page = stripe.checkouts(oldest - crate::payments::ledger::DAY, after.as_deref()).await?;
        for checkout in page.items {
            for charge in
                charges.items.iter_mut().filter(|charge| charge.intent.as_ref() == Some(&checkout.intent))
            {
                charge.order_ref = charge.order_ref.take().or(checkout.order_ref.clone());
                (charge.session, charge.client_ref) =
                    (Some(checkout.session.clone()), checkout.client_ref.clone());
            }
        }
        after = page.next;
        if after.is_none() {
            break;
        }
    }
    Ok((charges.items, charges.next.is_some()))
}
