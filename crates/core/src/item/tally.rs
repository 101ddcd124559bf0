//! Counts that triggers keep, so that reading them costs the same at any size.
//!
//! Only rows in trouble are tallied by place and cause. On PostgreSQL each write appends its difference,
//! because a shared counter would make applications' transactions wait for each other.

use std::str::FromStr;

use super::Kind;
use crate::store::{Db, Engine, Store, sql};
use crate::{Error, Result};

/// Rows beyond the needed ones that are not yet worth a write.
const SLACK: i64 = 200;

/// Items that are in the same trouble.
#[derive(Debug, sqlx::FromRow)]
pub struct Trouble {
    pub kind: Kind,
    pub state: String,
    pub place: String,
    pub cause: String,
    pub count: i64,
}

const SUMS: &str = "SELECT kind, state, place, cause, CAST(sum(count) AS BIGINT) AS count FROM";
const BY_ALL: &str = "GROUP BY kind, state, place, cause HAVING sum(count) <> 0";

/// Selects each state and its count, for the kind in `$1`.
pub const BY_STATE: &str =
    "SELECT state, CAST(sum(count) AS BIGINT) FROM unstuck_tallies WHERE kind = $1 GROUP BY state";

pub async fn by_state<State: FromStr<Err = Error>>(db: &mut Db, kind: Kind) -> Result<Vec<(State, i64)>> {
    let sums: Vec<(String, i64)> = sql(BY_STATE).bind(kind).all(db).await?;
    sums.into_iter().map(|(state, count)| Ok((state.parse()?, count))).collect()
}

pub async fn troubles(db: &mut Db) -> Result<Vec<Trouble>> {
    sql(format!("{SUMS} unstuck_tallies WHERE place <> '' OR cause <> '' {BY_ALL}")).all(db).await
}

/// Leaves one row for each sum. True if there was anything to do.
pub async fn fold(store: &Store) -> Result<bool> {
    let spare = format!(
        "SELECT (SELECT count(*) FROM unstuck_tallies) - count(*) FROM ({SUMS} unstuck_tallies {BY_ALL}) AS sums"
    );
    if sql(spare).value::<i64>(&mut store.read().await?).await? <= SLACK {
        return Ok(false);
    }
    fold_now(store).await.map(|()| true)
}

pub async fn fold_now(store: &Store) -> Result<()> {
    let mut tx = store.write().await?;
    sql(match store.engine() {
        Engine::Sqlite => "DELETE FROM unstuck_tallies WHERE count = 0".into(),
        Engine::Postgres => format!(
            "WITH gone AS (DELETE FROM unstuck_tallies
                           WHERE (SELECT pg_try_advisory_xact_lock(hashtext('unstuck_tallies'))) RETURNING *)
             INSERT INTO unstuck_tallies (kind, state, place, cause, count) {SUMS} gone {BY_ALL}"
        ),
    })
    .execute(&mut tx)
    .await?;
    tx.commit().await
}
