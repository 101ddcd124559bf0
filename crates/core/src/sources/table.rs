//! The few queries that a source is ever asked: the ids that meet a condition, and the rows of some ids.

use std::collections::HashMap;

use super::connection::{Cells, Connection};
use super::row::{Raw, Row, Unreadable};
use super::value::{self, Clock, Form, Value};
use crate::config::source_sql::{self, literal, quoted};
use crate::config::{Field, Source, SourceKind, status_form};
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
    from: String,
    filter: String,
    id_form: Option<Form>,
    clocks: HashMap<Field, Clock>,
}

/// An index without which refreshes scan the table, or leave some changes to the full pass.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct MissingIndex {
    pub column: String,
    pub why: &'static str,
    /// What creates it, where the source is a table.
    pub statement: Option<String>,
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

    async fn some_values(&self, connection: &mut Connection, field: Field) -> Result<Vec<Value>> {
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

    /// The rows that may need something: every order, and the messages and runs that are not finished.
    pub fn unfinished(&self) -> String {
        let (source, mut conditions) = (&self.source, vec!["1 = 1".to_owned()]);
        if source.kind() != SourceKind::Orders && source.has(Field::DoneAt) {
            let done_at = self.column(Field::DoneAt);
            let is_number =
                matches!(self.clocks.get(&Field::DoneAt), Some(Clock::Epoch { as_text: false, .. }));
            conditions.push(match self.clocks.get(&Field::DoneAt) {
                _ if is_number => format!("({done_at} IS NULL OR {done_at} = 0)"),
                Some(_) => format!("({done_at} IS NULL OR {done_at} < '0002-01-01')"),
                None => format!("({done_at} IS NULL OR CAST({done_at} AS TEXT) < '0002')"),
            });
        }
        let finished =
            source.states.iter().filter(|(stage, _)| stage.is_finished()).flat_map(|(_, values)| values);
        let spellings = |value: &String| match status_form(value).as_str() {
            "1" => vec!["1".to_owned(), "true".into()],
            "0" => vec!["0".to_owned(), "false".into()],
            form => vec![form.to_owned()],
        };
        let engine = source.database.engine();
        let finished: Vec<_> = finished.flat_map(spellings).map(|status| literal(engine, &status)).collect();
        if !finished.is_empty() {
            let status = format!("coalesce(CAST({} AS TEXT), '')", self.column(Field::Status));
            // The first test is the cheap one, and settles most rows.
            let among = finished.join(", ");
            conditions.push(format!("{status} NOT IN ({among}) AND lower(trim({status})) NOT IN ({among})"));
        }
        conditions.join(" AND ")
    }

    /// Whether finding the rows that meet `condition` would read the whole table.
    pub async fn scans(&self, connection: &mut Connection, condition: &str) -> Result<bool> {
        let query = self.select(&self.column(Field::Id), condition);
        let plan = match connection.engine() {
            Engine::Postgres => connection.query(&format!("EXPLAIN {query}")).await?,
            Engine::Sqlite => connection.query(&format!("EXPLAIN QUERY PLAN {query}")).await?,
        };
        // PostgreSQL rightly scans a few pages, such as a small table in a join.
        let is_scan = |line: &String| match line.split_once("Seq Scan") {
            Some((_, rest)) => rest.split_once("..").is_some_and(|(_, cost)| cost.find('.') > Some(3)),
            None => line.starts_with("SCAN "),
        };
        Ok(plan.iter().flatten().flatten().any(is_scan))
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

    pub async fn missing_indexes(&mut self, source: &Source) -> Result<Vec<MissingIndex>> {
        let mut table = Table::new(source)?;
        let (serial, now) = (table.serial(self).await?, chrono::Utc::now().into());
        let Some(id) = table.some_values(self, Field::Id).await?.pop() else { return Ok(Vec::new()) };
        if serial.is_some_and(Serial::is_small) {
            return Ok(Vec::new());
        }
        let from = |bound: Option<String>| bound.map(|bound| format!(">= {bound}"));
        let created = from(table.bound(self, Field::CreatedAt, now).await?)
            .filter(|_| !serial.is_some_and(Serial::rises));
        let updated = from(table.bound(self, Field::UpdatedAt, now).await?);
        let payment = table.source.has(Field::PaymentId).then(|| "= 'pi_0'".to_owned());
        let wanted = [
            (
                Field::Id,
                Some(format!("= {}", id.literal(self.engine()))),
                "Each refresh scans the table for its open rows.",
            ),
            (Field::CreatedAt, created, "Each refresh scans the table for its new rows."),
            (Field::UpdatedAt, updated, "A change to a closed row costs a scan, or waits for the full pass."),
            (Field::PaymentId, payment, "Each payment without an order costs a scan of the table."),
        ];
        let mut missing = Vec::new();
        for (field, test, why) in wanted {
            let Some(test) = test else { continue };
            if table.scans(self, &format!("{} {test}", table.column(field))).await? {
                let column = table.source.columns[&field].clone();
                let statement = source.table.as_ref().map(|name| match self.engine() {
                    Engine::Postgres => {
                        format!("CREATE INDEX CONCURRENTLY ON {} ({})", table.from, quoted(&column))
                    }
                    Engine::Sqlite => {
                        format!(
                            "CREATE INDEX {} ON {} ({})",
                            quoted(&format!("{name}_{column}")),
                            table.from,
                            quoted(&column)
                        )
                    }
                });
                missing.push(MissingIndex { column, why, statement });
            }
        }
        Ok(missing)
    }
}
