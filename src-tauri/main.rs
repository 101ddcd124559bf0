//! The desktop shell: a window, one IPC command, notifications and a clean exit.

#![cfg_attr(not(debug_assertions), windows_subsystem = "windows")]

mod assets;
mod backend;
mod notifications;

use clap::Parser;
use tauri::{Manager, RunEvent, State, async_runtime};
use unstuck_core::api::{Caller, Request, Response};

use backend::{Backend, Options};

#[tauri::command]
async fn api(
    backend: State<'_, Backend>,
    caller: State<'_, Caller>,
    request: Request,
) -> unstuck_core::Result<Response> {
    backend.api().await?.handle(&caller, request).await
}

fn main() -> tauri::Result<()> {
    let options = Options::parse();
    unstuck_cli::start_logging();
    let app = tauri::Builder::default()
        .manage(Backend::new(options))
        .manage(Caller::local())
        .invoke_handler(tauri::generate_handler![api])
        .build(tauri::generate_context!(assets = assets::Embedded))?;

    // The database opens while the page loads. The page reports a failure, since it asks too.
    let handle = app.handle().clone();
    async_runtime::spawn(async move { handle.state::<Backend>().api().await.map(drop) });
    let handle = app.handle().clone();
    async_runtime::spawn(async move {
        unstuck_cli::stop_signal()?.cancelled().await;
        handle.exit(0);
        unstuck_core::Result::<()>::Ok(())
    });

    app.run(|app, event| {
        if let RunEvent::Exit = event {
            async_runtime::block_on(app.state::<Backend>().stop());
        }
    });
    Ok(())
}
