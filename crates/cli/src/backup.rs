use std::path::Path;

use unstuck_core::config::Config;
use unstuck_core::store::Store;
use unstuck_core::{Error, Result, system};

use crate::output::Output;

pub async fn run(config: &Config, file: &Path, output: Output) -> Result<()> {
    let store = Store::lazy(config.database()?)?;
    // Caught, so that the draft is removed.
    let interrupted = crate::stop_signal()?;
    let ended = interrupted.run_until_cancelled(system::back_up(&store, file)).await;
    ended.ok_or_else(|| Error::fault("Interrupted. No backup was made."))??;
    output.print(&serde_json::json!({ "file": file.display().to_string() }), |_| {
        format!("Backed up to {}. The copy starts paused.", file.display())
    });
    Ok(())
}
