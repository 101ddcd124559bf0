//! The desktop shell: a window, its IPC commands, notifications, the tray and a clean exit.

#![cfg_attr(not(debug_assertions), windows_subsystem = "windows")]

mod alerts;
mod assets;
mod backend;
mod export;
mod instance;
mod link;
mod notifications;
mod session;
mod setup;
mod tray;
mod window;

use clap::Parser;
use serde_json::Value;
use tauri::plugin::{self, TauriPlugin};
use tauri::{Manager, RunEvent, State, Url, Wry, async_runtime};

use backend::{Backend, Options};

/// Unstuck's window.
#[derive(Parser)]
#[command(name = "unstuck-desktop", version)]
struct Arguments {
    #[command(flatten)]
    options: Options,
    /// Start in the tray, where the desktop has one
    #[arg(long)]
    hidden: bool,
}

#[tauri::command]
async fn api(
    backend: State<'_, Backend>,
    request: Value,
    opening: Option<u32>,
) -> unstuck_core::Result<Value> {
    backend.ask(request, opening).await
}

/// A link that is dropped on the window must not replace it.
fn stay_on_own_page() -> TauriPlugin<Wry> {
    let is_own = |url: &Url| url.scheme() == "tauri" || url.host_str() == Some("tauri.localhost");
    plugin::Builder::new("own-page").on_navigation(move |_, url| is_own(url)).build()
}

fn main() -> tauri::Result<()> {
    let Arguments { options, hidden } = Arguments::parse();
    unstuck_cli::start_logging();
    let displays = ["DISPLAY", "WAYLAND_DISPLAY"].map(std::env::var_os);
    if cfg!(target_os = "linux") && displays.iter().flatten().all(|display| display.is_empty()) {
        eprintln!("No display was found. `unstuck agent`, `unstuck status` and `unstuck demo` need none.");
        std::process::exit(1);
    }
    let mut context = tauri::generate_context!(assets = assets::Embedded);
    context.config_mut().app.windows.iter_mut().for_each(|window| window.visible = !hidden);
    let app = instance::set_up(&mut context, &options)
        .plugin(stay_on_own_page())
        .plugin(tauri_plugin_dialog::init())
        .manage(Backend::new(options))
        .manage(setup::Wizard::default())
        .invoke_handler(tauri::generate_handler![
            api,
            alerts::desktop,
            export::save_csv,
            link::open_link,
            setup::setup
        ])
        .on_window_event(window::hide_instead_of_closing)
        .setup(|app| {
            tray::create(app.handle());
            window::reveal_whenever_the_tray_goes(app.handle().clone());
            Ok(())
        })
        .build(context)?;

    app.manage(alerts::Muted::load(app.handle())?);
    async_runtime::spawn(alerts::watch(app.handle().clone()));
    let handle = app.handle().clone();
    async_runtime::spawn(async move {
        unstuck_cli::stop_signal()?.cancelled().await;
        handle.exit(0);
        unstuck_core::Result::<()>::Ok(())
    });

    app.run(|app, event| {
        #[cfg(target_os = "macos")]
        if let RunEvent::Reopen { .. } = event {
            window::reveal(app);
        }
        if let RunEvent::Exit = event {
            async_runtime::block_on(app.state::<Backend>().stop());
        }
    });
    Ok(())
}
