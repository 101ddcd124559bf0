//! What a person has decided about a table, and what Unstuck makes of the table given that.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::config::{AmountUnit, Field, Preset, SourceKind, Stage};
use crate::sources::Unreadable;
use crate::store::text_enum;
use crate::time::Timestamp;

#[derive(Debug, Clone, Serialize, TS)]
pub struct FoundTable {
    pub table: String,
    /// What it seems to hold, if that is anything that Unstuck watches.
    pub kind: Option<SourceKind>,
    pub preset: Option<Preset>,
    /// Recognised, not attached yet, and with no rival for being the table of orders.
    pub proposed: bool,
    pub attached: bool,
}

/// Whatever is left unset is proposed, or asked about. An empty text says "none".
#[derive(Debug, Clone, Default, Deserialize, TS)]
#[serde(default)]
#[ts(optional_fields)]
pub struct Choices {
    pub table: String,
    pub kind: Option<SourceKind>,
    pub name: Option<String>,
    pub columns: BTreeMap<Field, String>,
    pub statuses: BTreeMap<String, Stage>,
    pub amount_unit: Option<AmountUnit>,
    pub currency: Option<String>,
    pub filter: Option<String>,
    pub timezone: Option<String>,
    pub link: Option<String>,
    /// Lets Retry change a preset's table.
    pub allow_retry: bool,
}

#[derive(Debug, Clone, Serialize, TS)]
pub struct Study {
    pub table: String,
    pub name: String,
    pub kind: SourceKind,
    pub preset: Option<Preset>,
    /// Every column of the table.
    pub available: Vec<String>,
    /// Every field that this kind has, with its column. None for a preset.
    pub columns: Vec<(Field, Option<String>)>,
    /// What a status of this kind can mean.
    pub stages: Vec<Stage>,
    pub statuses: Vec<Status>,
    pub amount_unit: Option<AmountUnit>,
    pub amount_example: Option<AmountExample>,
    pub currency: Option<String>,
    pub filter: Option<String>,
    /// It cannot be attached while any is open.
    pub questions: Vec<Question>,
    /// What was assumed, and why.
    pub notes: Vec<String>,
    pub rows: Vec<PreviewRow>,
    pub unreadable: Vec<Unreadable>,
    /// Present for orders, when Stripe could be read.
    pub matching: Option<Matching>,
}

#[derive(Debug, Clone, Serialize, TS)]
pub struct Status {
    /// Empty for NULL.
    pub value: String,
    /// Among the newest.
    pub rows: i64,
    pub stage: Option<Stage>,
}

/// A real amount, and what it comes to in either unit.
#[derive(Debug, Clone, Serialize, TS)]
pub struct AmountExample {
    pub stored: String,
    /// Absent if it has a fraction.
    pub as_minor: Option<String>,
    pub as_major: String,
}

text_enum! {
    /// The choice that settles a question.
    pub enum Doubt {
        Column = "column",
        Statuses = "statuses",
        AmountUnit = "amount_unit",
        Currency = "currency",
        Filter = "filter",
        Timezone = "timezone",
    }
}

/// Something that a wrong guess would turn into wrong money or false alarms.
#[derive(Debug, Clone, Serialize, TS)]
pub struct Question {
    pub about: Doubt,
    /// For a column, which.
    pub field: Option<Field>,
    pub text: String,
    /// The likeliest answer, for a person to confirm.
    pub suggestion: Option<String>,
}

#[derive(Debug, Clone, Serialize, TS)]
pub struct PreviewRow {
    pub id: String,
    pub created_at: Option<Timestamp>,
    pub status: Option<String>,
    /// Absent while its status is not sorted.
    pub stage: Option<Stage>,
    /// An order's amount, or else the topic.
    pub what: Option<String>,
    /// An order's email address, or else the error.
    pub detail: Option<String>,
    /// Whether Stripe has its money. Absent if that is not known.
    pub has_payment: Option<bool>,
}

/// Of the newest orders that are marked paid.
#[derive(Debug, Clone, Copy, Serialize, TS)]
pub struct Matching {
    pub paid: usize,
    pub matched: usize,
}
