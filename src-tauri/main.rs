//! The desktop shell: a window, one IPC command, notifications and a clean exit.

#![cfg_attr(not(debug_assertions), windows_subsystem = "windows")]

mod assets;
mod backend;
mod notifications;

use clap::Parser;
use tauri::plugin::{self, TauriPlugin};
use tauri::{Manager, RunEvent, State, Url, Wry, async_runtime};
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

/// A link that is dropped on the window must not replace it.
fn stay_on_own_page() -> TauriPlugin<Wry> {
    let is_own = |url: &Url| url.scheme() == "tauri" || url.host_str() == Some("tauri.localhost");
    plugin::Builder::new("own-page").on_navigation(move |_, url| is_own(url)).build()
}

fn main() -> tauri::Result<()> {
    let options = Options::parse();
    unstuck_cli::start_logging();
    let displays = ["DISPLAY", "WAYLAND_DISPLAY"].map(std::env::var_os);
    if cfg!(target_os = "linux") && displays.iter().flatten().all(|display| display.is_empty()) {
        eprintln!("No display was found. `unstuck agent`, `unstuck status` and `unstuck demo` need none.");
        std::process::exit(1);
    }
    let app = tauri::Builder::default()
        .plugin(stay_on_own_page())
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
