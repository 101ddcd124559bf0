//! Hides the window to the tray and brings it back. It is never hidden where no tray shows.

use std::time::Duration;

use tauri::{AppHandle, Manager, WebviewWindow, Window, WindowEvent};
use unstuck_core::item::Problem;

use crate::tray;

/// At login the desktop's tray may start after the app.
const LOOK_FOR_TRAY_EVERY: Duration = Duration::from_secs(5);

pub fn main(app: &AppHandle) -> Option<WebviewWindow> {
    app.get_webview_window("main")
}

pub fn reveal(app: &AppHandle) {
    if let Some(window) = main(app) {
        let _ = window.show().and(window.unminimize()).and(window.set_focus());
    }
}

/// The page knows where each problem is shown.
pub fn open_at(app: &AppHandle, problem: &Problem) {
    reveal(app);
    if let (Some(window), Ok(problem)) = (main(app), serde_json::to_string(problem)) {
        let _ =
            window.eval(format!("dispatchEvent(new CustomEvent('open-problem', {{ detail: {problem} }}))"));
    }
}

pub fn hide_instead_of_closing(window: &Window, event: &WindowEvent) {
    if let WindowEvent::CloseRequested { api, .. } = event
        && tray::is_shown(window.app_handle())
        && window.hide().is_ok()
    {
        api.prevent_close();
    }
}

pub fn reveal_whenever_the_tray_goes(app: AppHandle) {
    std::thread::spawn(move || {
        loop {
            std::thread::sleep(LOOK_FOR_TRAY_EVERY);
            let hidden = main(&app).is_some_and(|window| window.is_visible().is_ok_and(|visible| !visible));
            if hidden && !tray::is_shown(&app) {
                reveal(&app);
            }
        }
    });
}
