//! Any list as CSV, a page at a time.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use ts_rs::TS;

use super::{Api, Caller, Request, Response, presentation};
use crate::commands::log::CommandFilter;
use crate::item::{Kind, ListQuery};
use crate::{Error, Result};

const ITEM_COLUMNS: &[&str] = &["id", "state", "at", "title", "why", "cause", "source"];
const COMMAND_COLUMNS: &[&str] = &[
    "id",
    "at",
    "actor",
    "verb",
    "kind",
    "target",
    "reason",
    "state",
    "detail",
    "outcome_at",
    "key",
    "approved_by",
];

#[derive(Debug, Clone, Deserialize, TS, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Exported {
    Items(Kind),
    Commands(CommandFilter),
}

#[derive(Debug, Clone, Serialize, TS)]
pub struct CsvPage {
    /// The first page starts with the header.
    pub csv: String,
    pub rows: i64,
    pub next: Option<String>,
}

/// Its rows are fitted to the caller, so it holds only what they may see.
pub(super) async fn export(
    api: &Api,
    caller: &Caller,
    what: Exported,
    mut query: ListQuery,
) -> Result<CsvPage> {
    let is_first = query.after.is_none();
    query.limit.get_or_insert(ListQuery::MAX_LIMIT);
    // The columns follow from the rows, so the header waits for one.
    let mut rows = loop {
        let request = match what.clone() {
            Exported::Items(kind) => Request::List { kind, query: query.clone() },
            Exported::Commands(filter) => Request::Commands { query: query.clone(), filter: Some(filter) },
        };
        let page = match Box::pin(api.answer(caller, request)).await? {
            Response::List(page) => page.map(serde_json::to_value),
            Response::Commands(page) => page.map(serde_json::to_value),
            _ => return Err(Error::fault("A list was answered with something else")),
        };
        query.after = page.next;
        if !page.items.is_empty() || query.after.is_none() {
            break page.items.into_iter().collect::<Result<Vec<_>, _>>()?;
        }
    };
    rows.iter_mut().for_each(|row| presentation::visit(row, None, caller));
    let columns = if matches!(what, Exported::Items(_)) { ITEM_COLUMNS } else { COMMAND_COLUMNS };
    let facts = rows.first().and_then(|row| row["facts"].as_object()).into_iter().flatten();
    let facts: Vec<_> = facts
        .filter(|(name, value)| !value.is_array() && !columns.contains(&name.as_str()))
        .map(|(name, _)| name.as_str())
        .collect();

    let unwritable =
        |error: &dyn std::error::Error| Error::fault(format!("The CSV cannot be written: {error}"));
    let mut csv = csv::WriterBuilder::new().quote_style(csv::QuoteStyle::Always).from_writer(Vec::new());
    if is_first {
        csv.write_record(columns.iter().chain(&facts)).map_err(|error| unwritable(&error))?;
    }
    for row in &rows {
        let values =
            columns.iter().map(|name| &row[name]).chain(facts.iter().map(|name| &row["facts"][name]));
        csv.write_record(values.map(cell)).map_err(|error| unwritable(&error))?;
    }
    let csv = String::from_utf8_lossy(&csv.into_inner().map_err(|error| unwritable(&error))?).into_owned();
    Ok(CsvPage { csv, rows: rows.len() as i64, next: query.after })
}

/// An apostrophe keeps a spreadsheet from running text as a formula, or rounding a long id.
fn cell(value: &Value) -> String {
    const EXACT_DIGITS: usize = 15;
    let text = match value.get("text").unwrap_or(value) {
        Value::Null => return String::new(),
        Value::String(text) => text,
        other => return other.to_string(),
    };
    let is_formula = text.trim_start().starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']);
    let is_long_number = text.len() > EXACT_DIGITS && text.bytes().all(|byte| byte.is_ascii_digit());
    if is_formula || is_long_number || text.starts_with(char::is_control) {
        format!("'{text}")
    } else {
        text.clone()
    }
}
