//! Saves a list as CSV. The page names only the list: the user picks the file, and no row passes through it.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::{Map, Value, json};
use tauri::{State, WebviewWindow};
use tauri_plugin_dialog::DialogExt;
use tempfile::NamedTempFile;
use tokio::sync::oneshot;
use unstuck_core::{Error, Result};

use crate::backend::Backend;

/// Without it, Excel reads UTF-8 as the machine's old code page.
const BYTE_ORDER_MARK: &str = "\u{FEFF}";

#[derive(Deserialize)]
struct Page {
    csv: String,
    rows: i64,
    next: Value,
}

/// Gives the number of rows, or nothing if the user picked no file.
#[tauri::command]
pub async fn save_csv(
    window: WebviewWindow,
    backend: State<'_, Backend>,
    name: String,
    what: Value,
    mut query: Map<String, Value>,
) -> Result<Option<i64>> {
    let Some(path) = pick_file(&window, name).await else { return Ok(None) };
    let unwritable = |error: io::Error| Error::fault(format!("Cannot write {}: {error}", path.display()));
    // It gets its name when it is whole, so a failure leaves no half of a list and spoils no older file.
    let mut file = NamedTempFile::new_in(path.parent().unwrap_or(Path::new("."))).map_err(unwritable)?;
    file.write_all(BYTE_ORDER_MARK.as_bytes()).map_err(unwritable)?;
    let mut rows = 0;
    loop {
        let page: Page = backend.ask_for(json!({ "type": "export", "what": what, "query": query })).await?;
        file.write_all(page.csv.as_bytes()).map_err(unwritable)?;
        rows += page.rows;
        query.insert("after".into(), page.next.clone());
        if page.next.is_null() {
            file.persist(&path).map_err(|failed| unwritable(failed.error))?;
            return Ok(Some(rows));
        }
    }
}

async fn pick_file(window: &WebviewWindow, name: String) -> Option<PathBuf> {
    let (picked, answer) = oneshot::channel();
    let dialog = window.dialog().file().set_parent(window).set_title("Export as CSV");
    dialog.set_file_name(name).add_filter("CSV", &["csv"]).save_file(|path| drop(picked.send(path)));
    answer.await.ok()??.into_path().ok()
}
