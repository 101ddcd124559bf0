//! Which of a source's reads lack an index, by its own planner's word.

use super::connection::Connection;
use super::table::{Serial, Table};
use crate::Result;
use crate::config::source_sql::quoted;
use crate::config::{Field, Source};
use crate::store::Engine;

/// An index without which refreshes scan the table, or leave some changes to the full pass.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct MissingIndex {
    pub column: String,
    pub why: &'static str,
    /// What creates it, where the source is a table.
    pub statement: Option<String>,
}

impl Table {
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

impl Connection {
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
