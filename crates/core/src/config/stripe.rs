use std::net::SocketAddr;
use std::num::NonZeroU32;

use secrecy::SecretString;
use serde::{Deserialize, Deserializer, de};

use super::{HttpUrl, SecretEnv};
use crate::span::Span;

#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a [stripe] section")]
pub struct StripeSettings {
    pub api_key_env: SecretEnv,
    #[serde(deserialize_with = "metadata_key")]
    pub order_metadata_key: String,
    #[serde(deserialize_with = "address_fit_for_a_key")]
    pub base_url: HttpUrl,
    pub timeout: Span,
    /// How often the event feed is read, while the read budget allows.
    pub sweep_every: Span,
    pub max_per_second: NonZeroU32,
    /// Unset: a fifth of what Stripe allows the account.
    pub reads_per_month: Option<NonZeroU32>,
    pub webhook: Option<WebhookSettings>,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table of listen and secret_env")]
pub struct WebhookSettings {
    #[serde(deserialize_with = "address_and_port")]
    pub listen: SocketAddr,
    pub secret_env: SecretEnv,
}

impl StripeSettings {
    pub fn api_key(&self) -> crate::Result<SecretString> {
        self.api_key_env.read("the Stripe API key")
    }
}

impl Default for StripeSettings {
    fn default() -> Self {
        Self {
            api_key_env: "STRIPE_API_KEY".to_owned().try_into().expect("a valid name"),
            order_metadata_key: "order_id".into(),
            base_url: "https://api.stripe.com".to_owned().try_into().expect("a valid address"),
            timeout: Span::seconds(20),
            sweep_every: Span::seconds(60),
            max_per_second: NonZeroU32::new(8).expect("above zero"),
            reads_per_month: None,
            webhook: None,
        }
    }
}

fn metadata_key<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    let key = String::deserialize(deserializer)?.trim().to_owned();
    if !(1..=40).contains(&key.chars().count()) || key.contains(['[', ']']) {
        return Err(de::Error::custom("a Stripe metadata key has 1 to 40 characters and no square brackets"));
    }
    Ok(key)
}

pub(super) fn address_fit_for_a_key<'de, D: Deserializer<'de>>(deserializer: D) -> Result<HttpUrl, D::Error> {
    let address = HttpUrl::deserialize(deserializer)?;
    if address.0.scheme() == "http" && !address.is_on_this_machine() {
        return Err(de::Error::custom("use https://, since http:// would send the key unencrypted"));
    }
    Ok(address)
}

pub(super) fn address_and_port<'de, D: Deserializer<'de>>(deserializer: D) -> Result<SocketAddr, D::Error> {
    let wrong = || de::Error::custom("write an IP address and a port in quotes, such as \"127.0.0.1:8787\"");
    let text = String::deserialize(deserializer).map_err(|_| wrong())?;
    text.trim().to_lowercase().replace("localhost", "127.0.0.1").parse().map_err(|_| wrong())
}
