//! The SQL that differs between the engines. Statements name these fragments with `@`:
//!
//! | Fragment | Meaning |
//! |---|---|
//! | `@now` | The database's clock, in milliseconds |
//! | `@lock` | Locks the selected rows until the transaction ends |
//! | `@lock_or_skip` | The same, passing over rows that are locked already |
//! | `@share` | Keeps others from taking `@lock` on the selected rows, and from nothing else |
//! | `@bytes(column)` | A text column's bytes, even if SQLite was given invalid UTF-8 |
//! | `@batch` | A table named `batch`, made of the columns given to `Query::ints` and `Query::texts` |
//! | `@in(column)` | Follows an expression: it is among the values of that batch column |

use serde::{Deserialize, Serialize};
use ts_rs::TS;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum Engine {
    Sqlite,
    Postgres,
}

#[derive(Clone, Copy)]
pub(super) enum Plans {
    Usual,
    /// A queue swings between empty and millions of rows faster than PostgreSQL's statistics follow. A
    /// plan cached while it was empty would scan it whole, so allow only look-ups by index.
    ByIndex,
}

/// A frozen agent must lose its row locks before its lease ends.
macro_rules! postgres_begin {
    () => {
        "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL idle_in_transaction_session_timeout = 5000; \
         SET LOCAL statement_timeout = 9000"
    };
    (by_index) => {
        concat!(
            postgres_begin!(),
            "; SET LOCAL enable_seqscan = off; SET LOCAL enable_bitmapscan = off; SET LOCAL enable_hashjoin = off; \
             SET LOCAL enable_mergejoin = off; SET LOCAL enable_material = off; SET LOCAL jit = off"
        )
    };
}

pub(super) enum Values {
    Ints(Vec<Option<i64>>),
    Texts(Vec<Option<String>>),
}

impl Engine {
    pub(super) fn session_setup(self) -> Option<&'static str> {
        (self == Self::Sqlite).then_some(
            "PRAGMA synchronous = FULL; PRAGMA busy_timeout = 8000; PRAGMA journal_size_limit = 67108864; \
             PRAGMA wal_autocheckpoint = 4000; PRAGMA temp_store = MEMORY",
        )
    }

    /// A deferred SQLite transaction that reads and then writes fails at once, whatever the busy timeout.
    pub(super) fn begin_write(self, plans: Plans) -> &'static str {
        match (self, plans) {
            (Self::Sqlite, _) => "BEGIN IMMEDIATE",
            (Self::Postgres, Plans::Usual) => postgres_begin!(),
            (Self::Postgres, Plans::ByIndex) => postgres_begin!(by_index),
        }
    }

    /// Planning a queue's read costs more than running it, so its plan is kept.
    pub(super) fn begin_read_by_index(self) -> Option<&'static str> {
        (self == Self::Postgres)
            .then_some(concat!(postgres_begin!(by_index), "; SET LOCAL plan_cache_mode = force_generic_plan"))
    }

    pub(super) fn now(self) -> &'static str {
        match self {
            Self::Sqlite => "CAST(unixepoch('subsec') * 1000 + 0.5 AS INTEGER)",
            Self::Postgres => "CAST(date_part('epoch', statement_timestamp()) * 1000 AS BIGINT)",
        }
    }

    /// SQLite's write transaction already excludes every other writer.
    pub(super) fn lock(self, skip_locked: bool) -> &'static str {
        match (self, skip_locked) {
            (Self::Sqlite, _) => "",
            (Self::Postgres, false) => "FOR UPDATE",
            (Self::Postgres, true) => "FOR UPDATE SKIP LOCKED",
        }
    }

    pub(super) fn share(self) -> &'static str {
        if self == Self::Postgres { "FOR KEY SHARE" } else { "" }
    }

    pub(super) fn bytes(self, column: &str) -> String {
        match self {
            Self::Sqlite => format!("CAST({column} AS BLOB)"),
            Self::Postgres => format!("textsend({column})"),
        }
    }

    /// `@in`, and the one parameter that it reads.
    pub(super) fn among(self, values: &Values, parameter: usize) -> (String, String) {
        match self {
            Self::Sqlite => (format!("IN (SELECT value FROM json_each(${parameter}))"), values.json()),
            Self::Postgres => (format!("= ANY({})", values.cast(parameter)), values.postgres_array()),
        }
    }

    /// `@batch`, and the parameters that it reads, numbered from `first`. Rows keep their order.
    pub(super) fn batch(self, columns: &[(&str, Values)], first: usize) -> (String, Vec<String>) {
        let numbered = columns.iter().enumerate();
        match self {
            Self::Postgres => {
                let arrays: Vec<_> = numbered.map(|(n, (_, values))| values.cast(first + n)).collect();
                let names: Vec<_> = columns.iter().map(|(name, _)| *name).collect();
                let table = format!("unnest({}) AS batch({})", arrays.join(", "), names.join(", "));
                (table, columns.iter().map(|(_, values)| values.postgres_array()).collect())
            }
            Self::Sqlite => {
                let fields: Vec<_> =
                    numbered.map(|(n, (name, _))| format!("value ->> {n} AS {name}")).collect();
                let table = format!("(SELECT {} FROM jsonb_each(${first})) AS batch", fields.join(", "));
                let length = columns.first().map_or(0, |(_, values)| values.len());
                let rows: Vec<Vec<_>> = (0..length)
                    .map(|row| columns.iter().map(|(_, values)| values.at(row)).collect())
                    .collect();
                (table, vec![json(&rows)])
            }
        }
    }
}

#[derive(Serialize)]
#[serde(untagged)]
enum Cell<'a> {
    Int(Option<i64>),
    Text(Option<&'a str>),
}

impl Values {
    pub(super) fn len(&self) -> usize {
        match self {
            Self::Ints(values) => values.len(),
            Self::Texts(values) => values.len(),
        }
    }

    fn at(&self, row: usize) -> Cell<'_> {
        match self {
            Self::Ints(values) => Cell::Int(values[row]),
            Self::Texts(values) => Cell::Text(values[row].as_deref()),
        }
    }

    fn json(&self) -> String {
        match self {
            Self::Ints(values) => json(values),
            Self::Texts(values) => json(values),
        }
    }

    /// The subquery makes PostgreSQL parse the array once, not once for each row that it is compared to.
    fn cast(&self, parameter: usize) -> String {
        let element = if matches!(self, Self::Ints(_)) { "BIGINT" } else { "TEXT" };
        format!("CAST((SELECT CAST(${parameter} AS {element}[])) AS {element}[])")
    }

    fn postgres_array(&self) -> String {
        let elements = match self {
            Self::Ints(_) => self.json().trim_matches(['[', ']']).to_owned(),
            Self::Texts(values) => {
                let quote =
                    |text: &String| format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\""));
                values
                    .iter()
                    .map(|text| text.as_ref().map_or("NULL".into(), quote))
                    .collect::<Vec<_>>()
                    .join(",")
            }
        };
        format!("{{{elements}}}")
    }
}

fn json(values: &impl Serialize) -> String {
    serde_json::to_string(values).expect("integers and strings are valid JSON")
}
