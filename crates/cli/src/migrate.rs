use unstuck_core::config::Config;
use unstuck_core::store::{Store, schema};
use unstuck_core::{Result, outbox, schedule};

use crate::output::Output;

pub async fn run(config: &Config, output: Output) -> Result<()> {
    let store = Store::lazy(config.database()?)?;
    let applied = schema::migrate(&store).await?;
    let mut tx = store.write().await?;
    outbox::announce(&mut tx, config).await?;
    schedule::announce(&mut tx, config).await?;
    tx.commit().await?;
    store.close().await;
    let database = store.location().to_string();
    output.print(
        &serde_json::json!({ "database": database, "version": schema::VERSION, "applied": applied }),
        |_| {
            let state = if applied.is_empty() { "was up to date" } else { "is ready" };
            format!("The database at {database} {state} (schema version {}).", schema::VERSION)
        },
    );
    Ok(())
}
