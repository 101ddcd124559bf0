//! The sections for a team: its server, second approvers and the retention of customer data.

use std::collections::BTreeMap;
use std::net::{Ipv4Addr, SocketAddr};
use std::num::NonZeroU32;
use std::path::PathBuf;

use serde::{Deserialize, Deserializer, de};

use super::stripe::address_and_port;
use crate::span::Span;

#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a [server] section")]
pub struct ServerSettings {
    #[serde(deserialize_with = "address_and_port")]
    pub listen: SocketAddr,
    pub tls: Option<TlsFiles>,
    /// A proxy in front ends TLS, so plain HTTP may be served beyond loopback.
    pub behind_proxy: bool,
    /// For each token, on each server.
    pub requests_per_second: NonZeroU32,
}

impl Default for ServerSettings {
    fn default() -> Self {
        Self {
            listen: (Ipv4Addr::LOCALHOST, 7878).into(),
            tls: None,
            behind_proxy: false,
            requests_per_second: NonZeroU32::new(200).expect("above zero"),
        }
    }
}

/// Both in PEM.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields, expecting = "{ certificate = \"cert.pem\", key = \"key.pem\" }")]
pub struct TlsFiles {
    pub certificate: PathBuf,
    pub key: PathBuf,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "an [approvals] section")]
pub struct ApprovalSettings {
    /// In minor units. A currency that is not here has a limit of nothing.
    #[serde(deserialize_with = "by_currency")]
    pub refunds_above: BTreeMap<String, u64>,
    pub bulk_above: u32,
    pub expire_after: Span,
}

impl Default for ApprovalSettings {
    fn default() -> Self {
        let refunds_above = ["eur", "gbp", "usd"].map(|currency| (currency.into(), 20_000)).into();
        Self { refunds_above, bulk_above: 100, expire_after: Span::seconds(3600) }
    }
}

fn by_currency<'de, D: Deserializer<'de>>(deserializer: D) -> Result<BTreeMap<String, u64>, D::Error> {
    const EXAMPLE: &str = "write each currency's code with a whole number of minor units, such as \
        { usd = 20000, jpy = 30000 } for $200 and ¥30,000";
    let mut limits = BTreeMap::new();
    let written =
        BTreeMap::<String, u64>::deserialize(deserializer).map_err(|_| de::Error::custom(EXAMPLE))?;
    for (currency, limit) in written {
        let code = currency.trim().to_lowercase();
        if code.len() != 3 || !code.bytes().all(|letter| letter.is_ascii_lowercase()) {
            return Err(de::Error::custom(format!("`{currency}` is not a currency: {EXAMPLE}")));
        }
        if limits.insert(code, limit).is_some() {
            return Err(de::Error::custom(format!("`{currency}` has two limits")));
        }
    }
    Ok(limits)
}

#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a [retention] section")]
pub struct RetentionSettings {
    /// From the day of an order or a charge.
    pub customer_data: Span,
}

impl Default for RetentionSettings {
    fn default() -> Self {
        Self { customer_data: Span::seconds(730 * 86_400) }
    }
}
