//! Turns one row of a source into what Unstuck keeps of it, or says why it cannot.

use std::collections::BTreeMap;

use super::value::{self, Form, Value};
use crate::cause::readable;
use crate::config::{AmountUnit, Field, Source, SourceKind, Stage, status_form};
use crate::mirror::Row;
use crate::money;
use crate::time::Timestamp;

/// An item's id is the source's name, a colon and the row's id.
const MAX_ITEM_ID_CHARS: usize = 200;

#[derive(Debug, Clone, PartialEq, Eq, serde::Serialize, ts_rs::TS, sqlx::FromRow)]
pub struct Unreadable {
    pub id: String,
    pub why: String,
}

/// A row's mapped columns, less the null ones.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct Raw {
    pub values: BTreeMap<Field, Value>,
    pub passes_filter: bool,
}

impl Raw {
    pub fn id(&self) -> &str {
        self.values.get(&Field::Id).map_or("", |id| &id.text)
    }

    pub fn convert(&self, source: &Source) -> Result<Row, Unreadable> {
        Reading { raw: self, source }.row().map_err(|why| Unreadable { id: self.id().to_owned(), why })
    }

    /// Judged apart from the rest, so that an old row is left alone even if it cannot be read.
    pub fn is_before(&self, start: Timestamp, source: &Source) -> bool {
        Reading { raw: self, source }
            .time(Field::CreatedAt)
            .is_ok_and(|time| time.is_some_and(|time| time < start))
    }
}

struct Reading<'a> {
    raw: &'a Raw,
    source: &'a Source,
}

impl Reading<'_> {
    fn row(&self) -> Result<Row, String> {
        let (id, source) = (self.raw.id(), self.source);
        let room = MAX_ITEM_ID_CHARS - source.name.chars().count() - 1;
        if id.is_empty() || id.trim() != id || id.contains(['\0', '\u{fffd}']) || id.chars().count() > room {
            return Err(self.wrong(Field::Id, &format!("is not an id of 1 to {room} plain characters")));
        }
        let created_at = self.time(Field::CreatedAt)?;
        if created_at.is_none() && source.has(Field::CreatedAt) {
            return Err(self.wrong(Field::CreatedAt, "is not a time"));
        }
        let attempts = self.text(Field::Attempts).map(|text| value::scaled(text, 0)).transpose();
        let attempts = attempts.map_err(|_| self.wrong(Field::Attempts, "is not a count"))?.unwrap_or(0);
        let done_at = self.time(Field::DoneAt)?;
        let (amount, currency) =
            (source.kind() == SourceKind::Orders).then(|| self.money()).transpose()?.unzip();
        let line = |field| self.text(field).map(readable);
        Ok(Row {
            id: id.to_owned(),
            stage: self.stage(done_at.is_some(), attempts)?,
            status: line(Field::Status),
            created_at,
            done_at,
            next_attempt_at: self.time(Field::NextAttemptAt)?,
            attempts,
            error: line(Field::Error),
            topic: line(Field::Topic),
            ordering_key: line(Field::OrderingKey),
            payload: self.raw.values.get(&Field::Payload).map(|payload| payload.text.clone()),
            amount,
            currency,
            email: line(Field::Email),
            payment_id: line(Field::PaymentId),
        })
    }

    fn stage(&self, is_done: bool, attempts: i64) -> Result<Stage, String> {
        let source = self.source;
        let status = status_form(self.text(Field::Status).unwrap_or_default());
        let listed =
            source.states.iter().find(|(_, values)| values.iter().any(|value| status_form(value) == status));
        // Where a status can say done, a time may be left over from an earlier attempt.
        let is_done = is_done && !source.states.contains_key(&Stage::Done);
        let is_order = source.kind() == SourceKind::Orders;
        let is_spent = !is_order && source.max_attempts.is_some_and(|most| attempts >= most.get().into());
        Ok(match listed.map(|(stage, _)| *stage) {
            Some(closed @ (Stage::Failed | Stage::Cancelled)) => closed,
            _ if is_done && !is_order => Stage::Done,
            None if source.has(Field::Status) => {
                return Err(self.wrong(Field::Status, "is in no list under [source.states]"));
            }
            Some(Stage::Open) | None if is_done => Stage::Paid,
            Some(Stage::Open) | None if is_spent => Stage::Failed,
            stage => stage.unwrap_or(Stage::Open),
        })
    }

    fn money(&self) -> Result<(i64, String), String> {
        let named = self.text(Field::Currency).or(self.source.currency.as_deref());
        let currency = named.unwrap_or_default().trim().to_lowercase();
        if currency.len() != 3 || !currency.chars().all(|c| c.is_ascii_lowercase()) {
            return Err(self.wrong(Field::Currency, "is not a three-letter currency code"));
        }
        let shift = match self.source.amount_unit {
            Some(AmountUnit::Major) => money::decimals(&currency) as usize,
            _ => 0,
        };
        let amount = self.raw.values.get(&Field::Amount).filter(|amount| amount.form != Form::Bytes);
        let amount = value::scaled(&amount.map(Value::decimal).unwrap_or_default(), shift);
        Ok((amount.map_err(|why| self.wrong(Field::Amount, why))?, currency))
    }

    fn text(&self, field: Field) -> Option<&str> {
        self.raw.values.get(&field).map(|value| value.text.trim()).filter(|text| !text.is_empty())
    }

    fn time(&self, field: Field) -> Result<Option<Timestamp>, String> {
        let Some(value) = self.raw.values.get(&field) else { return Ok(None) };
        let time = value::time(value, self.source.timezone.unwrap_or_default());
        Ok(time.map_err(|why| self.wrong(field, why))?.map(|(time, _)| time))
    }

    fn wrong(&self, field: Field, why: &str) -> String {
        let value =
            self.raw.values.get(&field).map_or("NULL".into(), |value| format!("`{}`", readable(&value.text)));
        format!("{value} in {} {why}", self.source.columns.get(&field).map_or(field.as_str(), String::as_str))
    }
}
