//! Free text: reasons, outcomes, errors and output, any of which may quote a customer.

use super::words::Words;
use crate::Result;
use crate::store::{Param, Store, Tx, sql};

/// A table is read in stretches of this many rows, so that no statement runs for long.
const STRETCH: i64 = 5000;

pub(super) struct Table {
    name: &'static str,
    /// An indexed column. It need not be unique.
    key: &'static str,
    is_numbered: bool,
    pub columns: &'static [&'static str],
}

impl Table {
    pub const fn numbered(name: &'static str, key: &'static str, columns: &'static [&'static str]) -> Self {
        Self { name, key, is_numbered: true, columns }
    }

    const fn named(name: &'static str, key: &'static str, columns: &'static [&'static str]) -> Self {
        Self { name, key, is_numbered: false, columns }
    }

    fn key(&self, text: &str) -> Param {
        if self.is_numbered { text.parse().unwrap_or(i64::MIN).into() } else { text.into() }
    }
}

const COMMANDS: Table = Table::numbered("unstuck_commands", "id", &["reason", "key"]);
const OUTCOMES: Table = Table::numbered("unstuck_command_outcomes", "command_id", &["detail"]);
const APPROVALS: Table = Table::numbered("unstuck_approvals", "command_id", &["title", "effect"]);
const FINDINGS: Table = Table::numbered("unstuck_findings", "id", &["sentence", "advice"]);
const TABLES: &[Table] = &[
    COMMANDS,
    OUTCOMES,
    APPROVALS,
    FINDINGS,
    Table::numbered("unstuck_pause", "version", &["reason"]),
    Table::numbered("unstuck_bulks", "id", &["plan", "skipped", "reason"]),
    Table::numbered("unstuck_runs", "id", &["error", "cause", "mirror"]),
    Table::numbered("unstuck_outbox", "id", &["mirror"]),
    Table::named("unstuck_unreadable_rows", "id", &["why"]),
    Table::named("unstuck_write_backs", "source", &["cause"]),
    Table::numbered("unstuck_run_steps", "run_id", &["detail", "output", "refused_result"]),
    Table::numbered("unstuck_deliveries", "message_id", &["last_error", "cause"]),
    Table::numbered("unstuck_delivery_failures", "message_id", &["error"]),
    Table::named("unstuck_destinations", "name", &["last_error", "paused_because"]),
    Table::named("unstuck_orders", "id", &["progress", "cause"]),
    Table::named("unstuck_payments", "id", &["record", "cause"]),
    Table::named("unstuck_checkouts", "intent", &["client_ref"]),
    // Last, because an agent keeps writing them afresh from the others.
    Table::numbered("unstuck_alerts", "id", &["title", "detail"]),
];
const JSON_COLUMNS: [&str; 5] = ["plan", "skipped", "progress", "record", "mirror"];

/// Takes all of the words out of every text that points to the customer. Gives the number of such texts.
pub(super) async fn everywhere(store: &Store, words: &Words) -> Result<i64> {
    let mut changed = 0;
    for table in TABLES {
        for column in table.columns {
            for some in find(store, table, column, words).await?.chunks(100) {
                let mut tx = store.write().await?;
                changed += rewrite(&mut tx, table, column, some, words).await?;
                tx.commit().await?;
            }
        }
    }
    let mut tx = store.write().await?;
    let searches = sql("SELECT text FROM unstuck_lookups").values::<String>(&mut tx).await?;
    let theirs = searches.into_iter().filter(|text| words.erase(text).is_some());
    changed +=
        sql("DELETE FROM unstuck_lookups WHERE text @in(text)").texts("text", theirs).execute(&mut tx).await?
            as i64;
    tx.commit().await.map(|()| changed)
}

/// The findings and commands on these items are about the customer, whether or not they name them in full.
pub(super) async fn filed_under(
    tx: &mut Tx,
    orders: Vec<String>,
    payments: Vec<String>,
    words: &Words,
) -> Result<()> {
    let findings = sql("SELECT id FROM unstuck_findings WHERE order_id @in(order)
                        UNION SELECT id FROM unstuck_findings WHERE payment_id @in(payment)");
    let findings: Vec<i64> =
        findings.texts("order", orders.clone()).texts("payment", payments.clone()).values(tx).await?;
    let pairs = sql("SELECT first, second FROM unstuck_pairs WHERE first @in(id) OR second @in(id)");
    let pairs: Vec<(String, String)> = pairs.texts("id", payments.clone()).all(tx).await?;
    let pairs = pairs.iter().flat_map(|(one, other)| [format!("{one}+{other}"), format!("{other}+{one}")]);
    let mut commands: Vec<i64> =
        sql("SELECT id FROM unstuck_commands WHERE kind IN ('order', 'payment', 'pair') AND target @in(item)
             UNION SELECT id FROM unstuck_commands WHERE kind = 'finding' AND target @in(finding)")
        .texts("item", orders.into_iter().chain(payments).chain(pairs))
        .texts("finding", findings.iter().map(i64::to_string))
        .values(tx)
        .await?;
    let decisions = sql("SELECT id FROM unstuck_commands WHERE kind = 'approval' AND target @in(id)");
    commands.extend(decisions.texts("id", commands.iter().map(i64::to_string)).values::<i64>(tx).await?);

    for (table, keys) in
        [(FINDINGS, &findings), (COMMANDS, &commands), (OUTCOMES, &commands), (APPROVALS, &commands)]
    {
        let Table { name, key, .. } = table;
        for column in table.columns {
            let texts = sql(format!("SELECT CAST({key} AS TEXT), {column} FROM {name} WHERE {key} @in(key)"));
            let texts = texts.ints("key", keys.iter().copied()).all(tx).await?;
            rewrite(tx, &table, column, &texts, words).await?;
        }
    }
    Ok(())
}

/// The key and the text of each row that points to the customer.
pub(super) async fn find(
    store: &Store,
    table: &Table,
    column: &str,
    words: &Words,
) -> Result<Vec<(String, String)>> {
    let (Table { name, key, .. }, patterns) = (table, words.patterns());
    let alike: Vec<_> =
        (3..patterns.len() + 3).map(|number| format!("lower({column}) LIKE ${number}")).collect();
    let (mut found, mut after) = (Vec::new(), String::new());
    loop {
        let db = &mut store.read().await?;
        let last = sql(format!(
            "SELECT CAST(max(k) AS TEXT) FROM (SELECT {key} AS k FROM {name} WHERE {key} > $1 ORDER BY {key} LIMIT $2) AS stretch"
        ));
        let Some(last) = last.bind(table.key(&after)).bind(STRETCH).value::<Option<String>>(db).await? else {
            return Ok(found);
        };
        let stretch = sql(format!(
            "SELECT CAST({key} AS TEXT), @bytes({column}) FROM {name} WHERE {key} > $1 AND {key} <= $2 AND ({})",
            alike.join(" OR ")
        ));
        let stretch = patterns
            .iter()
            .fold(stretch.bind(table.key(&after)).bind(table.key(&last)), |all, one| all.bind(one));
        let texts = stretch.all::<(String, Vec<u8>)>(db).await?.into_iter();
        let texts = texts.map(|(key, bytes)| (key, String::from_utf8_lossy(&bytes).into_owned()));
        found.extend(texts.filter(|(_, text)| words.points_to_them(text)));
        after = last;
    }
}

/// A row that has changed since it was read is left to whoever changed it.
async fn rewrite(
    tx: &mut Tx,
    table: &Table,
    column: &str,
    texts: &[(String, String)],
    words: &Words,
) -> Result<i64> {
    let (Table { name, key, .. }, mut changed) = (table, 0);
    for (row, text) in texts {
        let erased = if JSON_COLUMNS.contains(&column) {
            let mut json = serde_json::from_str(text)?;
            words.erase_in_json(&mut json).then(|| json.to_string())
        } else if column == "key" {
            // A command's key stays unique. One that merely shares a first name or four digits stays as it is.
            words.points_to_them(text).then(|| format!("erased-{}", uuid::Uuid::new_v4()))
        } else {
            words.erase(text)
        };
        let Some(erased) = erased else { continue };
        let rewriting = sql(format!("UPDATE {name} SET {column} = $3 WHERE {key} = $1 AND {column} = $2"));
        changed += rewriting.bind(table.key(row)).bind(text).bind(erased).execute(tx).await? as i64;
    }
    Ok(changed)
}
