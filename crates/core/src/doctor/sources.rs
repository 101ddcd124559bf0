//! An attached table: can its rows be read, and quickly?

use super::{Check, connection_fix};
use crate::cause::count_of;
use crate::config::{Config, Source, SourceKind, WriteBack, source_sql};
use crate::sources::{Connection, literal};
use crate::store::Engine;
use crate::{Error, Result};

const SAMPLED: usize = 200;

pub async fn check(source: &Source, config: &Config) -> Vec<Check> {
    let subject = &format!("Source {}", source.name);
    let mut connection = match Connection::to(source, config) {
        Ok(connection) => connection,
        Err(missing) => return vec![Check::lacks_secret(subject, &missing)],
    };
    let user = match connection.engine() {
        Engine::Postgres => "SELECT quote_ident(current_user)",
        Engine::Sqlite => "SELECT '' FROM sqlite_master LIMIT 1",
    };
    let user = match connection.query(user).await {
        Ok(rows) => rows.concat().pop().flatten().unwrap_or_default(),
        Err(error) => {
            let fix = connection_fix(&error.message, "database", "password_env");
            return vec![Check::failed(subject, error.message, fix)];
        }
    };
    let mut checks = vec![match connection.sample(source, SAMPLED).await {
        Ok(rows) => {
            let unreadable: Vec<_> = rows.iter().filter_map(|row| row.as_ref().err()).collect();
            let newest = count_of(rows.len() as i64, "row");
            match unreadable.first() {
                None if rows.is_empty() => Check::passed(subject, "It can be read, and has no rows now."),
                None => Check::passed(subject, format!("Its newest {newest} can be read.")),
                Some(first) => {
                    let finding = format!(
                        "{} of its newest {newest} cannot be read. Row {}: {}.",
                        unreadable.len(),
                        first.id,
                        first.why
                    );
                    let fix = "Correct the source's `columns` or `states`, or the rows.";
                    match unreadable.len() * 2 > rows.len() {
                        true => Check::failed(subject, finding, fix),
                        false => Check::warning(subject, finding, fix),
                    }
                }
            }
        }
        Err(error) => unreadable(subject, source, &user, error),
    }];
    // Whatever makes this fail has been reported above.
    for index in connection.missing_indexes(source).await.unwrap_or_default() {
        let finding = format!("{} has no index. {}", index.column, index.why);
        checks.push(match index.statement {
            Some(statement) => Check::warning(subject, finding, "As the table's owner, run:")
                .with_sql(format!("{statement};")),
            None => Check::warning(
                subject,
                finding,
                "Index the column behind it, in the table that the query reads.",
            ),
        });
    }
    checks.extend(may_write_back(&mut connection, subject, source, &user).await.ok().flatten());
    if source.kind() == SourceKind::Orders && config.stripe.is_none() {
        let fix = "Add a [stripe] section and its key, or enter the key in the window's Settings.";
        checks.push(Check::warning(subject, "Its orders are not compared with any payments.", fix));
    }
    checks
}

fn unreadable(subject: &str, source: &Source, user: &str, error: Error) -> Check {
    let schema = source.schema.as_deref().or(source.preset.and_then(|preset| preset.default_schema()));
    let grant = match (error.message.split_once("permission denied for "), &source.table, schema) {
        (Some((_, what)), ..) if what.starts_with("schema ") => {
            Some(format!("USAGE ON SCHEMA {}", source_sql::quoted(&what["schema ".len()..])))
        }
        (Some(_), Some(table), _) => source_sql::table(table).ok().map(|table| format!("SELECT ON {table}")),
        (Some((_, what)), None, schema) => what.split_once(' ').map(|(_, name)| {
            let parts: Vec<_> = schema.into_iter().chain([name]).map(source_sql::quoted).collect();
            format!("SELECT ON {}", parts.join("."))
        }),
        (None, ..) => None,
    };
    match grant {
        Some(grant) => Check::failed(subject, error.message, "As the table's owner, run:")
            .with_sql(format!("GRANT {grant} TO {user};")),
        None if error.message.contains("took over") => {
            Check::failed(subject, error.message, "Create the indexes below, or raise its `timeout`.")
        }
        None => Check::failed(
            subject,
            error.message,
            "Bring the source's table, columns and filter in line with the schema.",
        ),
    }
}

/// Asks the catalog, since trying a write-back would change a row.
async fn may_write_back(
    connection: &mut Connection,
    subject: &str,
    source: &Source,
    user: &str,
) -> Result<Option<Check>> {
    let updates = |(_, write_back): (_, &WriteBack)| matches!(write_back, WriteBack::Sql(statements) if statements.iter().take(1).any(|first| first.trim_start().to_lowercase().starts_with("update")));
    let by_this_login = connection.engine() == Engine::Postgres && source.write_back.database.is_none();
    let Some(table) =
        source.table.as_deref().filter(|_| by_this_login && source.write_back.each().any(updates))
    else {
        return Ok(None);
    };
    let table = source_sql::table(table).map_err(Error::config)?;
    let lacking = format!(
        "SELECT 1 WHERE NOT has_any_column_privilege({}, 'UPDATE')",
        literal(Engine::Postgres, &table)
    );
    let fix = "Give [source.write_back] a `database` whose login may, or as the table's owner, run:";
    let check = Check::failed(
        subject,
        format!("Its write-back would be refused: {user} may not update {table}."),
        fix,
    );
    Ok(connection
        .query(&lacking)
        .await?
        .pop()
        .map(|_| check.with_sql(format!("GRANT UPDATE ON {table} TO {user};"))))
}
