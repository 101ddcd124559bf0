use serde::Deserialize;

use crate::span::Span;

#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "an [orders] section")]
pub struct OrderSettings {
    /// How long an order may stand still before it is reconciled.
    pub stuck_after: Span,
}

impl Default for OrderSettings {
    fn default() -> Self {
        Self { stuck_after: Span::seconds(15 * 60) }
    }
}
