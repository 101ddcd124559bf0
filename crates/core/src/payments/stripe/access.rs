//! Reads that are made before any agent has the key.

use secrecy::{ExposeSecret, SecretString};
use serde::de::IgnoredAny;

use super::{SESSIONS, Stripe};
use crate::call::Failure;
use crate::config::StripeSettings;
use crate::payments::provider::Provider;

/// By the names that a restricted key's permissions have.
const NEEDED: [(&str, &[&str]); 6] = [
    ("Charges", &["charges"]),
    ("Refunds", &["refunds"]),
    ("PaymentIntents", &["payment_intents"]),
    ("Checkout Sessions", SESSIONS),
    ("Customers", &["customers"]),
    ("Events", &["events"]),
];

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
