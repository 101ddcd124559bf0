//! Works out one table's `[[source]]` from its names, its newest rows and a person's choices.

use std::collections::{BTreeMap, HashSet};

use super::catalog::{Column, Relation};
use super::evidence::Payments;
use super::recent::{self, Recent};
use super::study::{Choices, Doubt, PreviewRow, Question, Status, Study};
use super::{names, pick};
use crate::cause::{count_of, readable};
use crate::config::{
    AmountUnit, Field, Preset, Source, SourceKind, Stage, WriteBack, source_sql, status_form,
};
use crate::money::Money;
use crate::sources::{Connection, Row, Unreadable};
use crate::{Error, Result};

const SAMPLED: usize = 300;
const SHOWN: usize = 8;

pub(super) struct Inquiry<'a> {
    pub connection: &'a mut Connection,
    pub table: &'a Relation,
    pub choices: &'a Choices,
    pub payments: Option<&'a Payments>,
    pub columns: BTreeMap<Field, &'a Column>,
    pub source: Source,
    pub study: Study,
}

impl<'a> Inquiry<'a> {
    pub async fn run(mut self) -> Result<(Study, Source)> {
        if let Some(preset) = self.study.preset {
            self.take_preset(preset).await?;
            return Ok((self.study, self.source));
        }
        let kind = self.study.kind;
        (self.source.kind, self.source.table) = (Some(kind), Some(self.table.written()));
        self.map_columns()?;
        let recent = &Recent::of(self.connection, self.table, self.column(Field::CreatedAt)).await?;
        if kind == SourceKind::Orders {
            self.find_payment_id(recent).await?;
        }
        let name = |field| self.column(field).map(|column| column.name.clone());
        let fields = Field::ALL.iter().filter(|field| field.applies_to(kind));
        self.study.columns = fields.map(|&field| (field, name(field))).collect();
        self.source.columns =
            self.columns.iter().map(|(field, column)| (*field, column.name.clone())).collect();
        self.sort_statuses(recent).await?;
        let is_readable =
            self.study.questions.iter().all(|open| open.about != Doubt::Column || open.suggestion.is_some());
        self.source.filter = given(&self.choices.filter);
        if is_readable {
            match kind {
                SourceKind::Orders => self.settle_money(recent).await?,
                _ => self.check_sent_marker(recent).await?,
            }
            let rows = self.sample(Some(recent), self.source.amount_unit).await?;
            self.check_rows(&rows);
            self.check_matching(recent, &rows).await?;
            self.show(rows);
        }
        (self.study.filter, self.study.currency) = (self.source.filter.clone(), self.source.currency.clone());
        Ok((self.study, self.source))
    }

    pub fn column(&self, field: Field) -> Option<&'a Column> {
        self.columns.get(&field).copied()
    }

    pub fn ask(&mut self, about: Doubt, text: impl Into<String>, suggestion: Option<String>) {
        self.study.questions.push(Question { about, field: None, text: text.into(), suggestion });
    }

    pub fn ask_column(&mut self, field: Field, text: impl Into<String>, suggestion: Option<String>) {
        self.study.questions.push(Question {
            about: Doubt::Column,
            field: Some(field),
            text: text.into(),
            suggestion,
        });
    }

    async fn take_preset(&mut self, preset: Preset) -> Result<()> {
        let usual = preset
            .default_schema()
            .map_or(self.table.on_path, |usual| self.table.schema.as_deref() == Some(usual));
        self.source.preset = Some(preset);
        self.source.schema = self.table.schema.clone().filter(|_| !usual);
        self.source.write_back.retry = self.choices.allow_retry.then_some(WriteBack::Preset);
        self.source.filter = given(&self.choices.filter);
        self.study.filter = self.source.filter.clone();
        // No index gives pg-boss's jobs newest first.
        if preset == Preset::PgBoss && recent::is_large(self.connection, self.table).await? {
            self.study
                .notes
                .push("It has too many jobs to find the newest quickly, so none is shown.".into());
            return Ok(());
        }
        let rows = self.sample(None, None).await?;
        self.show(rows);
        Ok(())
    }

    fn map_columns(&mut self) -> Result<()> {
        let (table, kind) = (self.table, self.study.kind);
        for &field in Field::ALL {
            let column = match self.choices.columns.get(&field).map(|name| name.trim()) {
                Some("") => None,
                Some(_) if !field.applies_to(kind) => {
                    return Err(Error::invalid(format!("{kind} have no `{field}`.")));
                }
                Some(name) => Some(pick(
                    &table.columns,
                    name,
                    |column| column.name.clone(),
                    &format!("column of {}", table.name),
                )?),
                // A status says more than a time of payment, and ids are told by their values.
                None if field == Field::DoneAt
                    && kind == SourceKind::Orders
                    && self.column(Field::Status).is_some() =>
                {
                    None
                }
                None if field == Field::PaymentId => None,
                None => names::candidates(table, kind, field).first().copied(),
            };
            self.columns.extend(column.map(|column| (field, column)));
        }
        let mut needed = vec![(Field::Id, "identifies a row")];
        if kind == SourceKind::Orders {
            needed.extend([
                (Field::CreatedAt, "holds when an order was made"),
                (Field::Amount, "holds what the customer pays"),
            ]);
            needed.extend(
                self.column(Field::DoneAt)
                    .is_none()
                    .then_some((Field::Status, "says whether an order is paid")),
            );
        }
        for (field, meaning) in needed {
            if self.column(field).is_none() {
                self.ask_column(field, format!("Which column {meaning}?"), None);
            }
        }
        Ok(())
    }

    async fn sort_statuses(&mut self, recent: &Recent) -> Result<()> {
        let (table, kind) = (self.table, self.study.kind);
        let Some(column) = self.column(Field::Status) else { return Ok(()) };
        if let Some(stage) = self.choices.statuses.values().find(|stage| !stage.applies_to(kind)) {
            return Err(Error::invalid(format!("{kind} cannot be `{stage}`.")));
        }
        if kind == SourceKind::Messages
            && names::has_blocked_flag(table)
            && !self.choices.columns.contains_key(&Field::Status)
        {
            self.merge_flags();
            return Ok(());
        }
        let done_at = names::candidates(table, kind, Field::DoneAt).first().copied();
        let Some(seen) = recent.values(self.connection, &column.in_sql(), done_at).await? else {
            self.ask_column(
                Field::Status,
                format!("{} has too many values for a status. Which column has it?", column.name),
                None,
            );
            return Ok(());
        };
        let known = match column.is_flag() {
            true => vec!["false".into(), "true".into()],
            false => recent::known_values(self.connection, table, column).await?,
        };
        let some_are_done = seen.iter().any(|tally| tally.with_other > 0);
        let unseen = known
            .into_iter()
            .chain(self.choices.statuses.keys().cloned())
            .chain(names::usual_statuses(table, kind, column));
        let all = seen.iter().map(|tally| (tally.value.clone(), tally.rows, tally.with_other));
        for (value, rows, done) in all.chain(unseen.map(|value| (value, 0, 0))) {
            let form = status_form(&value);
            if let Some(same) =
                self.study.statuses.iter_mut().find(|status| status_form(&status.value) == form)
            {
                same.rows += rows;
                continue;
            }
            let chosen = self.choices.statuses.iter().find(|(status, _)| status_form(status) == form);
            let by_word = names::stage_of(table, kind, column, &value);
            let has_times_of_payment = kind == SourceKind::Orders && rows > 0 && some_are_done;
            let likely = match by_word {
                _ if !has_times_of_payment => by_word,
                None if names::is_either_side_of_paying(&value) && done == 0 => Some(Stage::Open),
                None if names::is_either_side_of_paying(&value) && done == rows => Some(Stage::Paid),
                // A status that the times of payment contradict may be about shipping.
                Some(Stage::Open) if done * 2 > rows => None,
                Some(Stage::Paid) if done * 2 < rows => None,
                _ => by_word,
            };
            let stage = chosen.map(|(_, stage)| *stage).or(likely);
            if let Some(stage) = stage {
                self.source.states.entry(stage).or_default().push(value.clone());
            }
            self.study.statuses.push(Status { value, rows, stage });
        }
        let unsorted = |in_use: bool| {
            let statuses = self
                .study
                .statuses
                .iter()
                .filter(|status| status.stage.is_none() && (status.rows > 0) == in_use);
            let shown = statuses.map(|status| {
                if status.value.is_empty() { "NULL".into() } else { format!("`{}`", readable(&status.value)) }
            });
            shown.collect::<Vec<_>>().join(", ")
        };
        let (in_use, unused) = (unsorted(true), unsorted(false));
        if !in_use.is_empty() {
            self.ask(
                Doubt::Statuses,
                format!("What do these values of {} mean: {in_use}?", column.name),
                None,
            );
        } else if self.source.states.is_empty() {
            self.ask(
                Doubt::Statuses,
                format!("The table has no rows yet. Which values can {} have?", column.name),
                None,
            );
        } else if !unused.is_empty() {
            self.study
                .notes
                .push(format!("No recent row is {unused}. One that is will be reported as unreadable."));
        }
        Ok(())
    }

    /// Reads the table through a query that makes one status of its two flags.
    fn merge_flags(&mut self) {
        let is_set = |flag: &&Column| format!("CAST({} AS TEXT) IN ('true', '1')", flag.in_sql());
        let flags: Vec<_> = self.table.among("processed blocked").iter().map(is_set).collect();
        let status = format!(
            "CASE WHEN {} THEN 'processed' WHEN {} THEN 'blocked' ELSE 'pending' END",
            flags[0], flags[1]
        );
        self.source.query = Some(format!("SELECT *, {status} AS status FROM {}", self.table.in_sql()));
        self.source.table = None;
        self.source.columns.insert(Field::Status, "status".into());
        let states = [(Stage::Open, "pending"), (Stage::Done, "processed"), (Stage::Failed, "blocked")];
        self.source.states = states.map(|(stage, status)| (stage, vec![status.into()])).into();
        self.source.deletes_when_done = Some(true);
        self.study
            .notes
            .push("A blocked row counts as failed, and one that is processed or deleted as sent.".into());
    }

    /// The newest rows as the mirror would read them, with stand-ins for whatever is not settled.
    pub async fn sample(
        &mut self,
        recent: Option<&Recent>,
        unit: Option<AmountUnit>,
    ) -> Result<Vec<Result<Row, Unreadable>>> {
        let mut source = self.source.clone();
        let unsorted = self.study.statuses.iter().filter(|status| status.stage.is_none());
        unsorted.for_each(|status| source.states.entry(Stage::Open).or_default().push(status.value.clone()));
        if source.has(Field::Status) && source.states.is_empty() {
            return Ok(Vec::new());
        }
        if source.kind() == SourceKind::Orders {
            source.amount_unit = unit.or(Some(AmountUnit::Major));
            source.currency = source.currency.take().or((!source.has(Field::Currency)).then(|| "xxx".into()));
        }
        // As a query, so that even the search for the highest id stays among the newest rows.
        if let Some(newest) =
            recent.and_then(|recent| recent.condition.as_ref()).filter(|_| source.table.is_some())
        {
            source.check().map_err(Error::invalid)?;
            let filter = source_sql::single(source.filter.take().as_deref().unwrap_or("1 = 1"))
                .map_err(Error::invalid)?;
            source.query =
                Some(format!("SELECT * FROM {} WHERE {newest} AND ({filter})", self.table.in_sql()));
            source.table = None;
        }
        self.connection.sample(&source, SAMPLED).await
    }

    fn check_rows(&mut self, rows: &[Result<Row, Unreadable>]) {
        let unreadable: Vec<_> = rows.iter().filter_map(|row| row.as_ref().err()).collect();
        if let Some(first) = unreadable.first().filter(|_| unreadable.len() * 2 > rows.len()) {
            let text = format!(
                "{} of the newest {} cannot be read: {}.",
                unreadable.len(),
                count_of(rows.len() as i64, "row"),
                first.why
            );
            self.ask(Doubt::Column, text, None);
        }
        let mut ids = HashSet::new();
        if let Some(twice) = rows.iter().flatten().find(|row| !ids.insert(&row.id)) {
            self.ask_column(
                Field::Id,
                format!("More than one row has the id {}. Which column identifies a row?", twice.id),
                None,
            );
        }
        self.check_zone(rows);
    }

    fn show(&mut self, rows: Vec<Result<Row, Unreadable>>) {
        let is_unsorted = |row: &Row| {
            let form = status_form(row.status.as_deref().unwrap_or_default());
            self.study
                .statuses
                .iter()
                .any(|status| status.stage.is_none() && status_form(&status.value) == form)
        };
        let is_settled = self.source.amount_unit.is_some()
            && (self.source.currency.is_some() || self.source.has(Field::Currency));
        let shown = rows.iter().flatten().take(SHOWN).map(|row| {
            let money = row.amount.zip(row.currency.as_deref()).filter(|_| is_settled);
            PreviewRow {
                id: row.id.clone(),
                created_at: row.created_at,
                status: row.status.clone(),
                stage: Some(row.stage).filter(|_| !is_unsorted(row)),
                what: money.map(|(amount, currency)| Money::new(amount, currency).text).or(row.topic.clone()),
                detail: row.email.clone().or(row.error.clone()),
                has_payment: self.payments.and_then(|payments| payments.has_one_for(row)),
            }
        });
        self.study.rows = shown.collect();
        self.study.unreadable = rows.into_iter().filter_map(Result::err).take(SHOWN).collect();
    }
}

pub(super) fn given(choice: &Option<String>) -> Option<String> {
    choice.as_deref().map(str::trim).filter(|text| !text.is_empty()).map(Into::into)
}
