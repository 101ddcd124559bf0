//! A table's newest rows, found without reading the rest. Every look at data goes through this.

use super::catalog::{Column, Relation};
use crate::sources::{Connection, literal};
use crate::store::Engine;
use crate::{ErrorCode, Result};

const ROWS: usize = 50_000;
/// Reading this many of PostgreSQL's pages, 16 MiB, is over in a moment.
const PAGES: i64 = 2_000;
const MOST_VALUES: usize = 60;

pub struct Recent {
    table: String,
    /// SQL that only the newest rows meet. Absent if all are taken.
    pub condition: Option<String>,
}

/// One of a column's values, with NULL as the empty one.
pub struct Tally {
    pub value: String,
    pub rows: i64,
    /// How many of those rows have the other column set.
    pub with_other: i64,
}

impl Recent {
    pub async fn of(
        connection: &mut Connection,
        table: &Relation,
        created_at: Option<&Column>,
    ) -> Result<Self> {
        let mut recent = Self { table: table.in_sql(), condition: None };
        if connection.engine() == Engine::Sqlite {
            recent.condition = match recent.last_by(connection, "rowid").await {
                Err(without_rowid) if without_rowid.code == ErrorCode::Fault => None,
                found => found?,
            };
            return Ok(recent);
        }
        let pages = pages(connection, table).await?;
        let serial = table.columns.iter().find(|column| column.is_key && column.is_integer());
        recent.condition = match serial.or(created_at).filter(|column| column.is_ordered) {
            _ if pages <= PAGES => None,
            Some(column) => recent.last_by(connection, &column.in_sql()).await?,
            // New rows mostly land at the end of the file.
            None => Some(format!("ctid >= '({},0)'", pages - PAGES)),
        };
        Ok(recent)
    }

    async fn last_by(&self, connection: &mut Connection, column: &str) -> Result<Option<String>> {
        let table = &self.table;
        let query = format!(
            "SELECT {column} FROM {table} WHERE {column} IS NOT NULL ORDER BY 1 DESC LIMIT 1 OFFSET {ROWS}"
        );
        let first_too_old = connection.query(&query).await?.concat().pop().flatten();
        Ok(first_too_old.map(|value| format!("{column} >= {}", literal(connection.engine(), &value))))
    }

    fn select(&self, what: &str) -> String {
        let condition = self.condition.as_deref().unwrap_or("1 = 1");
        format!(
            "SELECT {what} FROM (SELECT * FROM {} WHERE {condition} LIMIT {}) AS recent",
            self.table,
            4 * ROWS
        )
    }

    /// How many rows meet each condition.
    pub async fn count(&self, connection: &mut Connection, conditions: &[String]) -> Result<Vec<i64>> {
        if conditions.is_empty() {
            return Ok(Vec::new());
        }
        let counts: Vec<_> =
            conditions.iter().map(|each| format!("count(CASE WHEN {each} THEN 1 END)")).collect();
        Ok(self.aggregate(connection, &counts.join(", ")).await?.iter().map(number).collect())
    }

    pub async fn aggregate(&self, connection: &mut Connection, what: &str) -> Result<Vec<Option<String>>> {
        Ok(connection.query(&self.select(what)).await?.concat())
    }

    /// The commonest first. `None` if there are too many for a status or the like.
    pub async fn values(
        &self,
        connection: &mut Connection,
        expression: &str,
        other: Option<&Column>,
    ) -> Result<Option<Vec<Tally>>> {
        let other = other.map_or("NULL".into(), Column::in_sql);
        let select =
            self.select(&format!("coalesce(CAST({expression} AS TEXT), ''), count(*), count({other})"));
        let rows = connection
            .query(&format!("{select} GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT {}", MOST_VALUES + 1))
            .await?;
        let tally = |row: &Vec<Option<String>>| Tally {
            value: row[0].clone().unwrap_or_default(),
            rows: number(&row[1]),
            with_other: number(&row[2]),
        };
        Ok((rows.len() <= MOST_VALUES).then(|| rows.iter().map(tally).collect()))
    }
}

/// The values that PostgreSQL knows a column to have, from its enum and from its statistics.
pub async fn known_values(
    connection: &mut Connection,
    table: &Relation,
    column: &Column,
) -> Result<Vec<String>> {
    let Some(schema) = &table.schema else { return Ok(Vec::new()) };
    let [relation, schema, table, column] =
        [&table.in_sql(), schema, &table.name, &column.name].map(|name| literal(Engine::Postgres, name));
    let query = format!(
        "SELECT enumlabel::text FROM pg_enum JOIN pg_attribute ON atttypid = enumtypid
           WHERE attrelid = {relation}::regclass AND attname = {column}
         UNION SELECT unnest(most_common_vals::text::text[]) FROM pg_stats
           WHERE schemaname = {schema} AND tablename = {table} AND attname = {column} ORDER BY 1"
    );
    Ok(connection.query(&query).await?.into_iter().flatten().flatten().collect())
}

pub async fn is_large(connection: &mut Connection, table: &Relation) -> Result<bool> {
    Ok(pages(connection, table).await? > 10 * PAGES)
}

/// Of the table, or of its largest partition.
async fn pages(connection: &mut Connection, table: &Relation) -> Result<i64> {
    let name = literal(Engine::Postgres, &table.in_sql());
    let query = format!(
        "SELECT greatest(pg_relation_size({name}), (SELECT max(pg_relation_size(relid)) FROM pg_partition_tree({name})))
           / current_setting('block_size')::bigint"
    );
    Ok(connection.query(&query).await?.concat().first().map_or(0, number))
}

fn number(cell: &Option<String>) -> i64 {
    cell.as_deref().and_then(|text| text.parse().ok()).unwrap_or(0)
}
