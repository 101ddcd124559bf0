use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::Kind;
use crate::store::text_enum;

text_enum! {
    pub enum Severity {
        Warning = "warning",
        Critical = "critical",
    }
}

text_enum! {
    /// What an alert is about. People and channels choose theirs by it.
    pub enum Category {
        /// Unstuck's own trouble, and that of any problem that is put under no other.
        Agents = "agents",
        Database = "database",
        Schedule = "schedule",
        Outbox = "outbox",
        Orders = "orders",
        Payments = "payments",
        Sources = "sources",
    }
}

impl Category {
    pub fn of(self, problems: impl IntoIterator<Item = Problem>) -> impl Iterator<Item = Problem> {
        problems.into_iter().map(move |problem| problem.under(self))
    }
}

/// Something that is wrong. Modules expose theirs, and `alerts` turns them into rows.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, TS, sqlx::FromRow)]
pub struct Problem {
    /// The same for as long as it is the same problem: `trouble:what`. Many items with one cause are
    /// one problem.
    pub key: String,
    pub category: Category,
    pub severity: Severity,
    pub title: String,
    /// The cause, and what to do about it.
    pub detail: String,
    /// Where to look: a list, narrowed to a state or to one item.
    pub look_at: Option<Kind>,
    pub look_at_state: Option<String>,
    pub look_at_id: Option<String>,
    /// Rises when the problem happens anew while it lasts, so that people are told again.
    pub occasion: i64,
}

impl Problem {
    pub fn new(
        key: impl Into<String>,
        severity: Severity,
        title: impl Into<String>,
        detail: impl Into<String>,
    ) -> Self {
        let (key, title, detail) = (key.into(), title.into(), detail.into());
        let (look_at, look_at_state, look_at_id) = (None, None, None);
        Self {
            key,
            category: Category::Agents,
            severity,
            title,
            detail,
            look_at,
            look_at_state,
            look_at_id,
            occasion: 0,
        }
    }

    pub fn under(self, category: Category) -> Self {
        Self { category, ..self }
    }

    /// It happens anew each time that this count doubles.
    pub fn affecting(self, count: i64) -> Self {
        self.on_occasion(count.max(1).ilog2().into())
    }

    pub fn on_occasion(self, occasion: i64) -> Self {
        Self { occasion, ..self }
    }

    pub fn about_item(self, kind: Kind, id: impl Into<String>) -> Self {
        Self { look_at: Some(kind), look_at_id: Some(id.into()), ..self }
    }

    pub fn about_state(self, kind: Kind, state: impl ToString) -> Self {
        Self { look_at: Some(kind), look_at_state: Some(state.to_string()), ..self }
    }
}
