//! The tray icon: the worst open alert at a glance, and the way back to the window.

use std::panic::{AssertUnwindSafe, catch_unwind};

use tauri::image::Image;
use tauri::menu::{Menu, MenuItem, PredefinedMenuItem};
use tauri::tray::{TrayIcon, TrayIconBuilder};
use tauri::{AppHandle, Manager, Wry};
use unstuck_core::api::Situation;
use unstuck_core::cause::count_of;
use unstuck_core::item::Severity;

use crate::window;

struct Tray {
    icon: TrayIcon,
    status: MenuItem<Wry>,
}

#[derive(Clone, PartialEq)]
pub struct Status {
    text: String,
    worst: Option<Severity>,
}

impl Status {
    pub fn of(situation: Option<&Situation>) -> Self {
        let Some(Situation { local_alerts, alerts, .. }) = situation else {
            return Self { text: "Not watching anything".into(), worst: Some(Severity::Warning) };
        };
        let stored = alerts.iter().flatten().map(|alert| &alert.facts.problem);
        let severities: Vec<_> = local_alerts.iter().chain(stored).map(|problem| problem.severity).collect();
        let text = match (local_alerts.first(), severities.len()) {
            (Some(problem), _) => problem.title.clone(),
            (None, 0) => "No open alerts".into(),
            (None, open) => count_of(open as i64, "open alert"),
        };
        Self { text, worst: severities.into_iter().max() }
    }

    /// Each badge has a shape of its own, so that colour does not stand alone.
    fn icon(&self) -> tauri::Result<Image<'static>> {
        Image::from_bytes(match self.worst {
            None => include_bytes!("icons/icon.png"),
            Some(Severity::Warning) => include_bytes!("icons/tray-warning.png"),
            Some(Severity::Critical) => include_bytes!("icons/tray-critical.png"),
        })
    }
}

/// Without a tray the app still works, and closing its window quits it.
pub fn create(app: &AppHandle) {
    // Tauri panics where Linux lacks the indicator library.
    match catch_unwind(AssertUnwindSafe(|| build(app))) {
        Ok(Ok(tray)) => drop(app.manage(tray)),
        Ok(Err(error)) => tracing::warn!("There is no tray icon: {error}"),
        Err(_) => tracing::warn!("There is no tray icon: install libayatana-appindicator3"),
    }
}

fn build(app: &AppHandle) -> tauri::Result<Tray> {
    let item = |id, text, enabled| MenuItem::with_id(app, id, text, enabled, None::<&str>);
    let starting = Status { text: "Starting".into(), worst: None };
    let status = item("status", starting.text.as_str(), false)?;
    let (open, quit) = (item("open", "Open Unstuck", true)?, item("quit", "Quit", true)?);
    let icon = TrayIconBuilder::new()
        .icon(starting.icon()?)
        .menu(&Menu::with_items(app, &[&status, &PredefinedMenuItem::separator(app)?, &open, &quit])?)
        .on_menu_event(|app, event| match event.id().as_ref() {
            "open" => window::reveal(app),
            "quit" => app.exit(0),
            _ => {}
        })
        .build(app)?;
    Ok(Tray { icon, status })
}

/// Returns at once: the main thread may be waiting for the caller's runtime.
pub fn update(app: &AppHandle, status: Status) {
    let handle = app.clone();
    let _ = app.run_on_main_thread(move || {
        if let Some(tray) = handle.try_state::<Tray>() {
            // In a menu, one ampersand marks a shortcut.
            let _ = tray.status.set_text(status.text.replace('&', "&&"));
            let _ = tray.icon.set_tooltip(Some(format!("Unstuck: {}", status.text)));
            let _ = tray.icon.set_icon(status.icon().ok());
        }
    });
}

pub fn is_shown(app: &AppHandle) -> bool {
    #[cfg(target_os = "linux")]
    if !desktop_has_a_tray().unwrap_or(false) {
        return false;
    }
    app.try_state::<Tray>().is_some()
}

/// Creating the icon succeeds even where nothing shows it, as on plain GNOME.
#[cfg(target_os = "linux")]
fn desktop_has_a_tray() -> zbus::Result<bool> {
    const WATCHER: &str = "org.kde.StatusNotifierWatcher";
    let bus = zbus::blocking::connection::Builder::session()?;
    let reply = bus.method_timeout(std::time::Duration::from_secs(2)).build()?.call_method(
        Some(WATCHER),
        "/StatusNotifierWatcher",
        Some("org.freedesktop.DBus.Properties"),
        "Get",
        &(WATCHER, "IsStatusNotifierHostRegistered"),
    )?;
    Ok(reply.body().deserialize::<zbus::zvariant::OwnedValue>()?.try_into()?)
}
