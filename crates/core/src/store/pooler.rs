//! PgBouncer and its like. In transaction mode each transaction may meet another server connection, so
//! a prepared statement must not outlive its transaction, and LISTEN hears nothing.

use sqlx::{AnyConnection, Executor, Row};

/// The driver names its DateStyle when it connects. A pooler has connected to the server by itself, so
/// the server has that setting from anywhere but the client. It is asked with no prepared statement.
pub(super) async fn is_between(connection: &mut AnyConnection) -> sqlx::Result<bool> {
    let asking = "SELECT source <> 'client' FROM pg_settings WHERE name = 'DateStyle'";
    connection.fetch_all(asking).await?.first().ok_or(sqlx::Error::RowNotFound)?.try_get(0)
}

/// A server's refusal, with what to do about it if it is PgBouncer's of the driver's greeting.
pub(super) fn advised(refusal: &str) -> String {
    match refusal.strip_prefix("unsupported startup parameter: ") {
        Some(name) => format!("{refusal}. Set `ignore_startup_parameters = {name}` in pgbouncer.ini"),
        None => refusal.to_owned(),
    }
}
