//! The few queries that a source is ever asked: the ids that meet a condition, and the rows of some ids.

use std::collections::HashMap;

use super::connection::{Cells, Connection};
use super::row::{Raw, Unreadable};
use super::value::{self, Clock, Form, Value};
use crate::config::source_sql::{self, literal, quoted};
use crate::config::{Field, Source, SourceKind, Stage, status_form};
use crate::mirror::Row;
use crate::store::Engine;
use crate::time::Timestamp;
use crate::{Error, Result};

const MAX_PAYLOAD_CHARS: usize = 65_536;
const MAX_ERROR_CHARS: usize = 2_000;
/// Enough values to find one that can be read.
const PROBED: usize = 50;
/// Larger ids are made from times or by chance, and may not rise.
const LARGEST_SERIAL: i64 = 1 << 40;
/// With ids that span less than this, a scan costs next to nothing.
const SMALL: i64 = 20_000;

/// A resolved source, with what has been learnt of its columns from their values.
pub(super) struct Table {
    pub source: Source,
    pub from: String,
    filter: String,
    id_form: Option<Form>,
    clocks: HashMap<Field, Clock>,
}

/// The range of ids that are numbers.
#[derive(Debug, Clone, Copy)]
pub(super) struct Serial {
    pub lowest: i64,
    pub highest: i64,
}

impl Serial {
    pub fn rises(self) -> bool {
        self.highest < LARGEST_SERIAL
    }

    pub fn is_small(self) -> bool {
        self.highest.saturating_sub(self.lowest) < SMALL
    }
}

impl Table {
    pub fn new(source: &Source) -> Result<Self> {
        source.check().map_err(Error::config)?;
        let source = source.resolved();
        let from = match (&source.table, &source.query) {
            (Some(table), _) => source_sql::table(table).map_err(Error::config)?,
            (None, query) => format!(
                "({})",
                source_sql::single(query.as_deref().unwrap_or_default()).map_err(Error::config)?
            ),
        };
        let filter =
            source_sql::single(source.filter.as_deref().unwrap_or("1 = 1")).map_err(Error::config)?;
        // Under its own name, a filter can say `orders.method`.
        let from = if source.table.is_some() { from } else { format!("{from} AS source") };
        Ok(Self { source, from, filter: format!("({filter})"), id_form: None, clocks: HashMap::new() })
    }

    /// Always qualified, since SQLite takes a lone quoted name that it does not know for a string.
    pub fn column(&self, field: Field) -> String {
        let table = if self.source.table.is_some() { &self.from } else { "source" };
        self.source.columns.get(&field).map_or("NULL".into(), |name| format!("{table}.{}", quoted(name)))
    }

    /// `rest` follows `WHERE`.
    pub fn select(&self, columns: &str, rest: &str) -> String {
        format!("SELECT {columns} FROM {} WHERE {rest}", self.from)
    }

    pub fn filtered(&self, condition: &str) -> String {
        format!("{condition} AND {}", self.filter)
    }

    /// The rows that `rest` selects, whether or not they pass the filter.
    pub async fn rows(
        &self,
        connection: &mut Connection,
        rest: &str,
        with_payload: bool,
    ) -> Result<Vec<Raw>> {
        let fields: Vec<_> = self.source.columns.keys().copied().collect();
        let expression = |field: &Field| {
            let column = self.column(*field);
            match field {
                Field::Payload if !with_payload => format!("CASE WHEN 1 = 0 THEN {column} END"),
                Field::Payload => format!("substr(CAST({column} AS TEXT), 1, {MAX_PAYLOAD_CHARS})"),
                Field::Error => format!("substr(CAST({column} AS TEXT), 1, {MAX_ERROR_CHARS})"),
                _ => column,
            }
        };
        let columns: Vec<_> = fields.iter().map(expression).collect();
        let columns = format!("{}, CASE WHEN {} THEN 1 END", columns.join(", "), self.filter);
        let raw = |mut cells: Cells| Raw {
            passes_filter: cells.pop().flatten().is_some(),
            values: fields.iter().zip(cells).filter_map(|(field, cell)| Some((*field, cell?))).collect(),
        };
        Ok(connection.read(&self.select(&columns, rest)).await?.into_iter().map(raw).collect())
    }

    pub async fn by_id(
        &mut self,
        connection: &mut Connection,
        ids: &[String],
        with_payload: bool,
    ) -> Result<Vec<Raw>> {
        if ids.is_empty() {
            return Ok(Vec::new());
        }
        let (engine, form) = (connection.engine(), self.id_form(connection).await?);
        let constants: Vec<_> =
            form.iter().flat_map(|form| ids.iter().flat_map(|id| constants(engine, *form, id))).collect();
        if constants.is_empty() {
            return Ok(Vec::new());
        }
        self.rows(
            connection,
            &format!("{} IN ({})", self.column(Field::Id), constants.join(", ")),
            with_payload,
        )
        .await
    }

    /// `None` while the table is empty.
    async fn id_form(&mut self, connection: &mut Connection) -> Result<Option<Form>> {
        if self.id_form.is_none() {
            self.id_form = self.some_values(connection, Field::Id).await?.first().map(|id| id.form);
        }
        Ok(self.id_form)
    }

    /// `None` unless the ids are integers.
    pub async fn serial(&mut self, connection: &mut Connection) -> Result<Option<Serial>> {
        if self.id_form(connection).await? != Some(Form::Number) {
            return Ok(None);
        }
        let id = self.column(Field::Id);
        let end = |order| self.select(&id, &format!("{id} IS NOT NULL ORDER BY {id} {order} LIMIT 1"));
        let ends = connection.read(&format!("SELECT ({}), ({})", end("ASC"), end("DESC"))).await?.concat();
        let ends: Option<Vec<_>> = ends.iter().map(|end| end.as_ref()?.integer()).collect();
        Ok(ends.and_then(|ends| Some(Serial { lowest: *ends.first()?, highest: *ends.last()? })))
    }

    /// `time` as this column would hold it. `None` while the column has no value at all.
    pub async fn bound(
        &mut self,
        connection: &mut Connection,
        field: Field,
        time: Timestamp,
    ) -> Result<Option<String>> {
        let zone = self.source.timezone.unwrap_or_default();
        if self.source.has(field) && !self.clocks.contains_key(&field) {
            let values = self.some_values(connection, field).await?;
            let times: Vec<_> = values.iter().map(|value| value::time(value, zone)).collect();
            // The oldest, since "infinity" says nothing of the rest.
            match times.iter().flatten().flatten().min_by_key(|(time, _)| *time) {
                Some((_, clock)) => drop(self.clocks.insert(field, *clock)),
                None if times.len() == PROBED && times.iter().all(Result::is_err) => {
                    return Err(Error::config(format!(
                        "The column {} holds no times",
                        self.source.columns[&field]
                    )));
                }
                None => {}
            }
        }
        Ok(self.clocks.get(&field).map(|clock| clock.literal(time, zone)))
    }

    pub async fn some_values(&self, connection: &mut Connection, field: Field) -> Result<Vec<Value>> {
        let column = self.column(field);
        let rows =
            connection.read(&self.select(&column, &format!("{column} IS NOT NULL LIMIT {PROBED}"))).await?;
        Ok(rows.into_iter().flatten().flatten().collect())
    }

    /// After a failed query, which a change of type may have caused.
    pub fn forget_columns(&mut self) {
        self.id_form = None;
        self.clocks.clear();
    }

    /// The ids of the rows that pass the filter and meet `condition`, oldest first, each with its `stamp`.
    pub async fn list(
        &self,
        connection: &mut Connection,
        condition: &str,
        stamp: Option<Field>,
        most: usize,
    ) -> Result<Vec<(Option<String>, Option<String>)>> {
        let (id, stamp) = (self.column(Field::Id), stamp.map_or("NULL".into(), |field| self.column(field)));
        let age =
            if self.source.has(Field::CreatedAt) { self.column(Field::CreatedAt) } else { "NULL".into() };
        // Sorted outside the limit, or the planner might walk a whole index to spare itself the sort.
        let some =
            self.select(&format!("{id} AS id, {stamp} AS stamp, {age} AS age"), &self.filtered(condition));
        let sorted = format!("SELECT id, stamp FROM ({some} LIMIT {most}) AS listed ORDER BY age, id");
        let pair = |mut cells: Vec<Option<String>>| (cells.swap_remove(0), cells.pop().flatten());
        Ok(connection.query(&sorted).await?.into_iter().map(pair).collect())
    }

    /// The rows from `start` on, and those whose time cannot be compared, which are judged once read.
    pub async fn window(&mut self, connection: &mut Connection, start: Timestamp) -> Result<String> {
        let Some(bound) = self.bound(connection, Field::CreatedAt, start).await? else {
            return Ok("(1 = 1)".into());
        };
        let created = self.column(Field::CreatedAt);
        // In SQLite, numbers sort before all text.
        let numbers = match connection.engine() == Engine::Sqlite && bound.contains('-') {
            true => format!(" OR {created} < '1970'"),
            false => String::new(),
        };
        Ok(format!("({created} >= {bound} OR {created} IS NULL{numbers})"))
    }

    /// The rows that may need something: every order, and the messages and runs that are not finished.
    pub async fn unfinished(&mut self, connection: &mut Connection, now: Timestamp) -> Result<String> {
        let not_finished = format!("NOT {}", self.has_status(Stage::is_finished));
        let goes_by_time =
            self.source.kind() != SourceKind::Orders && !self.source.states.contains_key(&Stage::Done);
        if !goes_by_time || self.bound(connection, Field::DoneAt, now).await?.is_none() {
            return Ok(not_finished);
        }
        let is_number =
            matches!(self.clocks[&Field::DoneAt], Clock::Epoch { as_text: false, .. } | Clock::Julian);
        // Some tables have a zero, or the year 1, in place of NULL.
        let (done_at, never) = (self.column(Field::DoneAt), if is_number { "= 0" } else { "< '0002-01-01'" });
        let failed = self.has_status(|stage| stage == Stage::Failed);
        Ok(format!("({done_at} IS NULL OR {done_at} {never} OR {failed}) AND {not_finished}"))
    }

    fn has_status(&self, wanted: impl Fn(Stage) -> bool) -> String {
        let statuses =
            self.source.states.iter().filter(|(stage, _)| wanted(**stage)).flat_map(|(_, values)| values);
        let spellings = |value: &String| match status_form(value).as_str() {
            "1" => ["1".to_owned(), "true".into()],
            "0" => ["0".to_owned(), "false".into()],
            form => [value.clone(), form.to_owned()],
        };
        let engine = self.source.database.engine();
        let among: Vec<_> = statuses.flat_map(spellings).map(|status| literal(engine, &status)).collect();
        if among.is_empty() {
            return "(1 = 0)".into();
        }
        let (status, among) =
            (format!("coalesce(CAST({} AS TEXT), '')", self.column(Field::Status)), among.join(", "));
        // The first test is the cheap one, and settles most rows.
        format!("({status} IN ({among}) OR lower(trim({status})) IN ({among}))")
    }
}

/// The constants that can equal `id`. PostgreSQL fails a whole query for one of the wrong type, and a
/// SQLite column may hold several types.
fn constants(engine: Engine, form: Form, id: &str) -> Vec<String> {
    let digits = id.strip_prefix('-').unwrap_or(id);
    let number = (!digits.is_empty() && digits.bytes().all(|c| c.is_ascii_digit())).then(|| id.to_owned());
    let text = Some(literal(engine, id));
    let possible = match (engine, form) {
        (Engine::Postgres, Form::Number) => [number, None],
        (Engine::Postgres, Form::Uuid) => [uuid::Uuid::try_parse(id).ok().map(|id| format!("'{id}'")), None],
        (Engine::Postgres, _) => [text, None],
        (Engine::Sqlite, Form::Bytes) => [text, hex::decode(id).is_ok().then(|| format!("X'{id}'"))],
        (Engine::Sqlite, _) => [text, number],
    };
    possible.into_iter().flatten().collect()
}

impl Connection {
    /// The newest rows that pass the filter, however old, as the mirror would read them.
    pub async fn sample(&mut self, source: &Source, limit: usize) -> Result<Vec<Result<Row, Unreadable>>> {
        let mut table = Table::new(source)?;
        let by_id =
            table.serial(self).await?.is_some_and(Serial::rises) || !table.source.has(Field::CreatedAt);
        let newest = table.column(if by_id { Field::Id } else { Field::CreatedAt });
        let rows =
            table.rows(self, &format!("{} ORDER BY {newest} DESC LIMIT {limit}", table.filter), true).await?;
        Ok(rows.iter().map(|raw| raw.convert(&table.source)).collect())
    }
}
