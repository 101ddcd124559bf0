//! Finds the ids on one page of a list, for kinds that may have millions of rows.
//!
//! What an index can answer narrows a *stream*. Any other filter is a *sieve*, which looks at a bounded
//! stretch of the streams for each page. Such a page may be short, or empty, and still have a `next`.

use super::{ListQuery, Page};
use crate::Result;
use crate::store::{Db, Query, sql};

// The parameters that conditions may name.
/// A page looks at keys from `OLDEST` to before `NEWEST`.
pub const NEWEST: &str = "$1";
pub const OLDEST: &str = "$4";
pub const CAUSE: &str = "$5";
pub const PLACE: &str = "$6";
pub const TEXT: &str = "$7";
/// The search text in lower case, by Unicode's rules. SQLite's `lower` knows only ASCII.
pub const LOWER_TEXT: &str = "$8";
const PATTERNS: [&str; 2] = ["lower($9)", "$10"];
pub const FROM: &str = "$11";
pub const TO: &str = "$12";

const SIEVED_PER_ITEM: i64 = 100;
/// A search that names more rows than this becomes a sieve.
const MOST_NAMED: usize = 2000;

pub struct Listing<'a> {
    /// Each a table, known as `t`, and a condition. An index gives each in the list's order.
    pub streams: Vec<(&'static str, String)>,
    pub key: Key,
    pub sieves: Vec<String>,
    /// Selects the ids of the rows that the search text names exactly, through indexes.
    pub named: &'a str,
    /// The sieve for a search text that names no row.
    pub mentions: String,
}

#[derive(Clone, Copy)]
pub enum Key {
    /// A whole number that rises with time.
    Serial(&'static str),
    /// `created_at`, and a text `id` for ties. `from` and `to` then need no sieve.
    Time,
}

/// True if one of these columns holds the search text, in any letter case.
pub fn mentioned_in(query: &ListQuery, columns: &[&str]) -> String {
    let text = columns
        .iter()
        .map(|column| format!("coalesce({column}, '')"))
        .collect::<Vec<_>>()
        .join(" || ' ' || ");
    let spellings = if query.search().is_some_and(str::is_ascii) { 1 } else { 2 };
    let ways = PATTERNS[..spellings].iter().map(|pattern| format!("lower({text}) LIKE {pattern} ESCAPE '!'"));
    format!("({})", ways.collect::<Vec<_>>().join(" OR "))
}

/// For `LIKE … ESCAPE '!'`: matches whatever holds this text.
pub fn pattern(text: &str) -> String {
    format!("%{}%", text.trim().replace('!', "!!").replace('%', "!%").replace('_', "!_"))
}

/// The condition for the query's cause. An empty one asks for items that have none.
pub fn has_cause(query: &ListQuery, column: &str) -> String {
    match query.cause.as_deref() {
        None => "true".into(),
        Some("") => format!("{column} IS NULL"),
        Some(_) => format!("{column} = {CAUSE}"),
    }
}

pub fn has_place(query: &ListQuery, column: &str) -> String {
    query.place.as_ref().map_or("true".into(), |_| format!("{column} = {PLACE}"))
}

/// The sieve for `from` and `to`, if the query has either.
pub fn in_period(query: &ListQuery, column: &str) -> Option<String> {
    query.from.or(query.to).map(|_| format!("{column} >= {FROM} AND {column} < {TO}"))
}

impl Listing<'_> {
    /// Newest first.
    pub async fn ids(mut self, db: &mut Db, query: &ListQuery) -> Result<Page<String>> {
        let limit = query.limit()?;
        query.check()?;
        // A statement has one lower bound: of two, SQLite seeks to the first and reads all that follows.
        let (id, rank, tie, before, floor) = match self.key {
            Key::Serial(id) => (id, id, "''", format!("{id} < $1"), None),
            Key::Time => ("id", "created_at", "id", "(created_at, id) < ($1, $2)".into(), query.from),
        };
        let (within, floor) =
            (format!("{before} AND {rank} >= {OLDEST}"), floor.map_or(i64::MIN, |from| from.0));
        let mut start = query.after_time()?;
        if let (Key::Time, Some(to)) = (self.key, query.to) {
            start = start.min((to.0, String::new()));
        }
        let statement = |text: String, edge: i64| bound(sql(text), query, &start, limit, edge);

        let mut named: Vec<String> = Vec::new();
        if query.search().is_some() {
            let naming =
                format!("SELECT CAST(id AS TEXT) FROM ({}) AS named LIMIT {}", self.named, MOST_NAMED + 1);
            named = statement(naming, 0).values(db).await?;
            if named.is_empty() {
                self.sieves.push(self.mentions);
            } else if named.len() > MOST_NAMED {
                named.clear();
                self.sieves.push(format!("({id} IN ({})) IS TRUE", self.named));
            }
        }

        let mut edge = None;
        if named.is_empty() && !self.sieves.is_empty() {
            let edges = self.streams.iter().map(|(table, condition)| {
                format!(
                    "SELECT (SELECT {rank} FROM {table} AS t WHERE {within} AND {condition} ORDER BY {rank} DESC
                     LIMIT 1 OFFSET $3 * {SIEVED_PER_ITEM})"
                )
            });
            let edges = statement(edges.collect::<Vec<_>>().join(" UNION ALL "), floor);
            edge = edges.values::<Option<i64>>(db).await?.into_iter().flatten().max();
        }

        const PAGE: &str = "ORDER BY 1 DESC, 2 DESC LIMIT $3";
        let sieves: String = self.sieves.iter().map(|sieve| format!(" AND {sieve}")).collect();
        let newest = match self.key {
            Key::Serial(_) => "ORDER BY 1 DESC LIMIT $3",
            Key::Time => PAGE,
        };
        let streams = self.streams.iter().map(|(table, condition)| {
            // The limit makes the planner start from these few rows.
            let table = match named.is_empty() {
                true => (*table).to_owned(),
                false => format!("(SELECT * FROM {table} AS t WHERE {id} @in(named) LIMIT {})", i32::MAX),
            };
            format!(
                "SELECT * FROM (SELECT DISTINCT {rank} AS rank, {tie} AS tie FROM {table} AS t
                   WHERE {within} AND {condition}{sieves} {newest}) AS stream"
            )
        });
        let page = format!("{} {PAGE}", streams.collect::<Vec<_>>().join(" UNION "));
        let page = statement(page, edge.unwrap_or(floor));
        let page = match self.key {
            Key::Serial(_) => page.ints("named", numbers(&named)),
            Key::Time => page.texts("named", named),
        };
        let mut page =
            Page::of(page.all::<(i64, String)>(db).await?, limit, |(rank, tie)| format!("{rank}:{tie}"));
        page.next = page.next.or(edge.map(|edge| format!("{edge}:")));
        Ok(page.map(|(rank, tie)| if matches!(self.key, Key::Time) { tie } else { rank.to_string() }))
    }
}

/// The ids of a `Key::Serial` list.
pub fn numbers(ids: &[String]) -> Vec<i64> {
    ids.iter().filter_map(|id| id.parse().ok()).collect()
}

fn bound(statement: Query, query: &ListQuery, start: &(i64, String), limit: i64, edge: i64) -> Query {
    let text = query.search().unwrap_or_default();
    let pattern = pattern(text);
    statement
        .bind(start.0)
        .bind(&start.1)
        .bind(limit)
        .bind(edge)
        .bind(query.cause.as_ref())
        .bind(query.place.as_ref())
        .bind(text)
        .bind(text.to_lowercase())
        .bind(&pattern)
        .bind(pattern.to_lowercase())
        .bind(query.from.map_or(i64::MIN, |from| from.0))
        .bind(query.to.map_or(i64::MAX, |to| to.0))
}
