//! Opens a shop's admin page in the browser. The page itself has no right to open anything.

use unstuck_core::config::HttpUrl;
use unstuck_core::{Error, Result};

/// Its type admits only http and https, so that no link can start a program.
#[tauri::command]
pub fn open_link(address: HttpUrl) -> Result<()> {
    tauri_plugin_opener::open_url(address.0, None::<&str>)
        .map_err(|error| Error::fault(format!("Cannot open the browser: {error}")))
}
