//! Two things that would make a healthy table look stuck: times in the wrong zone, and sent rows that
//! nothing marks as sent.

use std::time::Duration;

use super::catalog::Column;
use super::inquiry::Inquiry;
use super::names;
use super::recent::Recent;
use super::study::Doubt;
use crate::Result;
use crate::cause::count_of;
use crate::config::Field;
use crate::sources::value::{self, Form, Value};
use crate::sources::{Row, Unreadable};
use crate::time::{Timestamp, in_words};

const CLOCK_DRIFT: Duration = Duration::from_secs(10 * 60);
const ZONE_SHIFTS: std::ops::Range<Duration> = Duration::from_secs(50 * 60)..Duration::from_secs(15 * 3600);
/// Nobody's relay has been down for this long while this many rows came in.
const IMPLAUSIBLE: (Duration, i64) = (Duration::from_secs(7 * 86_400), 100);

impl Inquiry<'_> {
    pub fn check_zone(&mut self, rows: &[Result<Row, Unreadable>]) {
        let Some(column) = self.column(Field::CreatedAt).filter(|_| self.choices.timezone.is_none()) else {
            return;
        };
        if column.type_name.contains("with time zone") || column.is_integer() {
            return;
        }
        let (name, now) = (&column.name, Timestamp::from(chrono::Utc::now()));
        let ahead =
            rows.iter().flatten().filter_map(|row| row.created_at).max().map(|newest| newest.since(now));
        if let Some(ahead) = ahead.filter(|ahead| *ahead > CLOCK_DRIFT) {
            let text = format!(
                "Read as UTC, the newest {name} is {} in the future. Which time zone is it in?",
                in_words(ahead)
            );
            self.ask(Doubt::Timezone, text, None);
        } else if let Some(shift) = self.shift_from_payments(rows) {
            let text = format!(
                "Read as UTC, {name} is about {} away from the time of each payment. Which time zone is it in?",
                in_words(shift)
            );
            self.ask(Doubt::Timezone, text, None);
        } else if column.may_default_to_local_time {
            self.ask(
                Doubt::Timezone,
                format!("{name} has no zone, and its default is local time. Which time zone is it in?"),
                None,
            );
        } else if names::is_from_cap(self.table) {
            let text = format!("CAP writes {name} in the application's local time. Which time zone is that?");
            self.ask(Doubt::Timezone, text, None);
        } else {
            self.study.notes.push("Times that have no zone are read as UTC.".into());
        }
    }

    /// Some customers pay at once, so in the right zone the quickest payment follows its order closely.
    fn shift_from_payments(&self, rows: &[Result<Row, Unreadable>]) -> Option<Duration> {
        let lag = |row: &Row| Some(self.payments?.of(row)?.created.0 - row.created_at?.0);
        let lags: Vec<_> = rows.iter().flatten().filter_map(lag).collect();
        let quickest = Duration::from_millis(lags.iter().min().filter(|_| lags.len() >= 3)?.unsigned_abs());
        Some(quickest).filter(|shift| ZONE_SHIFTS.contains(shift))
    }

    pub async fn check_sent_marker(&mut self, recent: &Recent) -> Result<()> {
        let is_marked = self.source.has(Field::Status) || self.source.has(Field::DoneAt);
        if !is_marked {
            self.study
                .notes
                .push("No column marks a row as done, so a row that is deleted counts as done.".into());
        }
        let is_chosen =
            [Field::DoneAt, Field::Status].iter().any(|field| self.choices.columns.contains_key(field));
        if is_chosen || names::is_known_to_delete(self.table) {
            return Ok(());
        }
        let is_mapped = |column: &Column| self.columns.values().any(|mapped| mapped.name == column.name);
        let mut unexplained =
            self.table.columns.iter().filter(|it| (it.is_time() || it.is_flag()) && !is_mapped(it));
        if let Some(column) = unexplained.next().filter(|_| !is_marked) {
            let field = if column.is_flag() { Field::Status } else { Field::DoneAt };
            let text = format!(
                "Does {} mark a row as done? If no column does, done rows must be deleted.",
                column.name
            );
            self.ask_column(field, text, Some(column.name.clone()));
            return Ok(());
        }

        let some_finished = self
            .study
            .statuses
            .iter()
            .any(|it| it.rows > 0 && it.stage.is_none_or(|stage| stage.is_finished()));
        let Some(created_at) = self.column(Field::CreatedAt).filter(|_| !some_finished) else {
            return Ok(());
        };
        let done_at = self.column(Field::DoneAt).map_or("NULL".into(), Column::in_sql);
        let found = recent
            .aggregate(self.connection, &format!("count(*), count({done_at}), min({})", created_at.in_sql()))
            .await?;
        let [Some(rows), Some(done), Some(oldest)] = &found[..] else { return Ok(()) };
        let Ok(Some((oldest, _))) =
            value::time(&Value { text: oldest.clone(), form: Form::Text }, chrono_tz::UTC)
        else {
            return Ok(());
        };
        let (age, rows) = (Timestamp::from(chrono::Utc::now()).since(oldest), rows.parse().unwrap_or(0));
        if done == "0" && age > IMPLAUSIBLE.0 && rows >= IMPLAUSIBLE.1 {
            let text = format!(
                "None of {} from the last {} is done, so all would be backlog. Which column marks a row as done?",
                count_of(rows, "row"),
                in_words(age)
            );
            self.ask_column(Field::DoneAt, text, None);
        }
        Ok(())
    }
}
