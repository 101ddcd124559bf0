//! Unstuck's own database: can it be reached, has it the right tables, and may this user work on them?

use super::{Check, connection_fix};
use crate::cause::count_of;
use crate::config::Config;
use crate::store::schema::{self, VERSION};
use crate::store::{Engine, Flag, Location, Store, sql};
use crate::worker::presence::{self, AgentState};
use crate::{ErrorCode, Result};

const DATABASE: &str = "Database";
const PERMISSIONS: &str = "Permissions";

/// Gives the store too, if its tables can be read.
pub async fn connect(config: &Config) -> (Vec<Check>, Option<Store>) {
    let store = match config.database().and_then(Store::lazy) {
        Ok(store) => store,
        Err(error) => return (vec![Check::failed(DATABASE, "It cannot be opened.", error.message)], None),
    };
    let place = store.location();
    let tables = match schema::version(&store).await {
        Ok(VERSION) => Check::passed(DATABASE, format!("Connected to {place}. Its tables are up to date.")),
        Ok(version) => return (behind(&store, version).await, None),
        Err(error) => {
            let fix = match error.code {
                ErrorCode::Schema => "Install the version of Unstuck that the rest of the team runs.".into(),
                _ if error.message.contains("permission denied") => {
                    return (vec![permissions(&store).await], None);
                }
                _ => connection_fix(&error.message, "database", "database_password_env"),
            };
            return (vec![Check::failed(DATABASE, error.message, fix)], None);
        }
    };
    (vec![tables, permissions(&store).await], Some(store))
}

/// An agent migrates a SQLite file, so only PostgreSQL has to wait for a person.
async fn behind(store: &Store, version: i64) -> Vec<Check> {
    let place = store.location();
    let state = if version == 0 { "has no Unstuck tables yet" } else { "has the tables of an older Unstuck" };
    match place {
        Location::Sqlite(path) if !path.exists() => {
            vec![Check::passed(DATABASE, format!("{place} will be created at the first start."))]
        }
        Location::Sqlite(_) => vec![Check::warning(
            DATABASE,
            format!("{place} {state}. An agent changes that as it starts."),
            "If this is your application's database and Unstuck should only read it, attach it instead.",
        )],
        Location::Postgres(_) => {
            let fix = "Run `unstuck migrate`, or open it in the window, which offers to create them.";
            let mut checks = vec![Check::failed("Tables", format!("Connected, but {place} {state}."), fix)];
            checks.extend(may_create(store).await.ok().flatten());
            checks
        }
    }
}

async fn may_create(store: &Store) -> Result<Option<Check>> {
    let lacking = sql("SELECT format('GRANT CREATE ON SCHEMA %I TO %I;', name, current_user)
        FROM coalesce(current_schema()::text, 'public') AS name WHERE NOT has_schema_privilege(name, 'CREATE')");
    Ok(lacking.optional_value(&mut store.read().await?).await?.map(|grant| {
        Check::failed(PERMISSIONS, "This user may not create tables.", "As the database's owner, run:")
            .with_sql(grant)
    }))
}

async fn permissions(store: &Store) -> Check {
    let checked = async {
        if store.engine() == Engine::Sqlite {
            // It is rolled back, and changes no row anyway.
            sql("DELETE FROM unstuck_migrations WHERE version < 0")
                .execute(&mut *store.write().await?)
                .await?;
            return Ok(None);
        }
        let db = &mut store.read().await?;
        if sql("SELECT current_setting('transaction_read_only') = 'on'").value::<Flag>(db).await?.0 {
            let fix = "Point `database` at the primary, as a user whose transactions may write.";
            return Ok(Some(Check::failed(PERMISSIONS, "The connection is read-only.", fix)));
        }
        let closed: Vec<String> = sql(r"SELECT oid::regclass::text FROM pg_class
            WHERE relkind IN ('r', 'p') AND relname LIKE 'unstuck\_%' AND pg_table_is_visible(oid) AND EXISTS (
                SELECT 1 FROM unnest(ARRAY['SELECT', 'INSERT', 'UPDATE', 'DELETE']) AS need
                WHERE NOT has_table_privilege(oid, need))
            ORDER BY 1")
        .values(db)
        .await?;
        let user: String = sql("SELECT quote_ident(current_user)").value(db).await?;
        let finding =
            format!("{user} may not read and write {} of Unstuck's.", count_of(closed.len() as i64, "table"));
        let grant = format!("GRANT SELECT, INSERT, UPDATE, DELETE ON {} TO {user};", closed.join(", "));
        let check = Check::failed(PERMISSIONS, finding, "As the tables' owner, run:").with_sql(grant);
        Result::<_>::Ok((!closed.is_empty()).then_some(check))
    };
    match checked.await {
        Ok(None) => Check::passed(PERMISSIONS, "Unstuck's tables can be read and written."),
        Ok(Some(failed)) => failed,
        Err(error) => Check::failed(PERMISSIONS, error.message, "Let this user write to the database."),
    }
}

pub async fn agents(store: &Store) -> Check {
    let listed = async { presence::agents(&mut store.read().await?).await };
    match listed.await.map(|agents| agents.iter().filter(|agent| agent.state == AgentState::Alive).count()) {
        Ok(0) => Check::warning(
            "Agents",
            "No agent is running, so nothing is being watched.",
            "Run `unstuck agent`, or start one in the window.",
        ),
        Ok(alive) => Check::passed("Agents", format!("{} running.", count_of(alive as i64, "agent"))),
        Err(error) => Check::failed("Agents", error.message, "Mend the permissions first."),
    }
}
