//! What tables a database has, from its catalog alone.

use crate::Result;
use crate::sources::{Connection, quoted};
use crate::store::Engine;

#[derive(Debug, Clone)]
pub struct Relation {
    /// Absent on SQLite.
    pub schema: Option<String>,
    pub name: String,
    /// Whether its name finds it without the schema.
    pub on_path: bool,
    pub is_view: bool,
    pub columns: Vec<Column>,
}

#[derive(Debug, Clone)]
pub struct Column {
    pub name: String,
    /// In lower case.
    pub type_name: String,
    /// Whether it is the whole primary key.
    pub is_key: bool,
    /// Whether an index can give the rows in its order. Known only on PostgreSQL.
    pub is_ordered: bool,
    /// Whether the database itself may fill it in with its local time.
    pub may_default_to_local_time: bool,
}

const POSTGRES: &str = "SELECT n.nspname, c.relname, pg_table_is_visible(c.oid), c.relkind = 'v',
      a.attname, format_type(a.atttypid, a.atttypmod),
      EXISTS (SELECT 1 FROM pg_index i
        WHERE i.indrelid = c.oid AND i.indkey[0] = a.attnum AND i.indisprimary AND i.indnkeyatts = 1),
      EXISTS (SELECT 1 FROM pg_index i JOIN pg_class x ON x.oid = i.indexrelid JOIN pg_am m ON m.oid = x.relam
        WHERE i.indrelid = c.oid AND i.indkey[0] = a.attnum AND i.indisvalid AND i.indpred IS NULL AND m.amname = 'btree'),
      a.atthasdef AND a.atttypid = 'timestamp'::regtype AND current_setting('log_timezone') !~* '^(etc/)?(utc|gmt)$'
    FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace JOIN pg_attribute a ON a.attrelid = c.oid
    WHERE c.relkind IN ('r', 'p', 'v', 'm') AND NOT c.relispartition AND a.attnum > 0 AND NOT a.attisdropped
      AND n.nspname !~ '^pg_' AND n.nspname <> 'information_schema' AND c.relname !~ '^unstuck_'
    ORDER BY 1, 2, a.attnum";

const SQLITE: &str = "SELECT NULL, t.name, 1, 0, c.name, c.type,
      c.pk = 1 AND NOT EXISTS (SELECT 1 FROM pragma_table_info(t.name) WHERE pk = 2), 0,
      c.dflt_value LIKE '%localtime%'
    FROM sqlite_master t, pragma_table_xinfo(t.name) c
    WHERE t.type = 'table' AND t.rootpage > 0 AND t.name NOT GLOB 'sqlite_*' AND t.name NOT GLOB 'unstuck_*'
    ORDER BY t.name, c.cid";

pub async fn read(connection: &mut Connection) -> Result<Vec<Relation>> {
    let query = if connection.engine() == Engine::Postgres { POSTGRES } else { SQLITE };
    let mut relations: Vec<Relation> = Vec::new();
    for row in connection.query(query).await? {
        let text = |at: usize| row[at].clone().unwrap_or_default();
        let flag = |at: usize| matches!(row[at].as_deref(), Some("true" | "1"));
        let column = Column {
            name: text(4),
            type_name: text(5).to_lowercase(),
            is_key: flag(6),
            is_ordered: flag(7),
            may_default_to_local_time: flag(8),
        };
        match relations.last_mut().filter(|last| last.schema == row[0] && last.name == text(1)) {
            Some(relation) => relation.columns.push(column),
            None => relations.push(Relation {
                schema: row[0].clone(),
                name: text(1),
                on_path: flag(2),
                is_view: flag(3),
                columns: vec![column],
            }),
        }
    }
    Ok(relations)
}

/// `createdAt`, `created_at` and `CreatedAt` are all `createdat`.
pub fn plain(name: &str) -> String {
    name.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

impl Relation {
    /// As a config's `table` names it.
    pub fn written(&self) -> String {
        self.spelled(|part| {
            if part.contains(['.', '"']) || part.trim() != part { quoted(part) } else { part.into() }
        })
    }

    pub fn in_sql(&self) -> String {
        self.spelled(quoted)
    }

    fn spelled(&self, spell: impl Fn(&str) -> String) -> String {
        let schema = self.schema.as_deref().filter(|_| !self.on_path);
        schema.into_iter().chain([&*self.name]).map(spell).collect::<Vec<_>>().join(".")
    }

    /// Those of its columns that have one of these plain names, in the order of the names.
    pub fn among<'a>(&'a self, names: &str) -> Vec<&'a Column> {
        let named = |name| self.columns.iter().find(|column| plain(&column.name) == name);
        names.split_whitespace().filter_map(named).collect()
    }

    pub fn has_all(&self, names: &str) -> bool {
        self.among(names).len() == names.split_whitespace().count()
    }
}

impl Column {
    pub fn in_sql(&self) -> String {
        quoted(&self.name)
    }

    pub fn is_integer(&self) -> bool {
        self.type_name.contains("int") && !self.type_name.contains("interval")
    }

    pub fn is_flag(&self) -> bool {
        self.type_name.starts_with("bool") || self.type_name.starts_with("tinyint")
    }

    pub fn is_time(&self) -> bool {
        self.type_name.starts_with("timestamp") || self.type_name.starts_with("date")
    }
}
