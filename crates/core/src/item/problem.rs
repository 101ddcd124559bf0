use serde::Serialize;
use ts_rs::TS;

use super::Kind;
use crate::store::text_enum;

text_enum! {
    pub enum Severity {
        Warning = "warning",
        Critical = "critical",
    }
}

/// Something that is wrong. Modules expose theirs, and `alerts` turns them into rows.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, TS, sqlx::FromRow)]
pub struct Problem {
    /// The same for as long as it is the same problem: `category:what`. Many items with one cause are
    /// one problem.
    pub key: String,
    pub severity: Severity,
    pub title: String,
    /// The cause, and what to do about it.
    pub detail: String,
    /// Where to look: a list, narrowed to a state or to one item.
    pub look_at: Option<Kind>,
    pub look_at_state: Option<String>,
    pub look_at_id: Option<String>,
}

impl Problem {
    pub fn new(
        key: impl Into<String>,
        severity: Severity,
        title: impl Into<String>,
        detail: impl Into<String>,
    ) -> Self {
        let (key, title, detail) = (key.into(), title.into(), detail.into());
        Self { key, severity, title, detail, look_at: None, look_at_state: None, look_at_id: None }
    }

    pub fn about_item(self, kind: Kind, id: impl Into<String>) -> Self {
        Self { look_at: Some(kind), look_at_id: Some(id.into()), ..self }
    }

    pub fn about_state(self, kind: Kind, state: impl ToString) -> Self {
        Self { look_at: Some(kind), look_at_state: Some(state.to_string()), ..self }
    }
}
