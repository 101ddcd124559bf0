//! Brings alerts to this person's desktop, and keeps their choices. It runs whether or not the window shows.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};

use serde::{Deserialize, Serialize};
use tauri::{AppHandle, Manager, State, async_runtime};
use tauri_plugin_autostart::AutoLaunchManager;
use unstuck_core::api::{self, Notice, Situation};
use unstuck_core::item::{Category, Problem, Severity};
use unstuck_core::{Error, Result};

use crate::backend::Backend;
use crate::{notifications, tray, window};

/// What only this machine can answer. The API that a team server exposes has none of it.
#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum DesktopRequest {
    Read,
    Choose { category: Category, on: bool },
    StartAtLogin { on: bool },
    TestAlert,
    CloseWindow,
}

#[derive(Serialize)]
pub struct DesktopSettings {
    muted: BTreeSet<Category>,
    /// Absent in the demo.
    start_at_login: Option<bool>,
    closes_to_tray: bool,
}

/// The categories that stay off this desktop. Kept this way round, so that a new category reaches it.
pub struct Muted {
    file: PathBuf,
    categories: Mutex<BTreeSet<Category>>,
}

impl Muted {
    /// A file that cannot be read mutes nothing.
    pub fn load(app: &AppHandle) -> tauri::Result<Self> {
        let file = app.path().app_config_dir()?.join("muted-alerts.json");
        let stored = std::fs::read(&file).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
        Ok(Self { file, categories: Mutex::new(stored.unwrap_or_default()) })
    }

    fn categories(&self) -> MutexGuard<'_, BTreeSet<Category>> {
        self.categories.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn set(&self, category: Category, muted: bool) -> std::io::Result<()> {
        let mut current = self.categories();
        let others = current.iter().copied().filter(|other| *other != category);
        let changed: BTreeSet<_> = others.chain(muted.then_some(category)).collect();
        self.file.parent().map(std::fs::create_dir_all).transpose()?;
        std::fs::write(&self.file, serde_json::to_vec(&changed)?)?;
        *current = changed;
        Ok(())
    }
}

#[tauri::command]
pub async fn desktop(
    app: AppHandle,
    muted: State<'_, Muted>,
    request: DesktopRequest,
) -> Result<DesktopSettings> {
    let login = app.try_state::<AutoLaunchManager>();
    match request {
        DesktopRequest::Read => {}
        DesktopRequest::Choose { category, on } => muted.set(category, !on).map_err(not_saved)?,
        DesktopRequest::StartAtLogin { on } => {
            let login = login.as_ref().ok_or_else(|| Error::refused("The demo does not start at login."))?;
            if on { login.enable() } else { login.disable() }.map_err(not_saved)?;
        }
        DesktopRequest::TestAlert => notifications::show(app.clone(), test_notice()).await?,
        DesktopRequest::CloseWindow => drop(window::main(&app).map(|window| window.close())),
    }
    let handle = app.clone();
    let closes_to_tray =
        async_runtime::spawn_blocking(move || tray::is_shown(&handle)).await.unwrap_or(false);
    let start_at_login = login.map(|login| login.is_enabled().unwrap_or(false));
    Ok(DesktopSettings { muted: muted.categories().clone(), start_at_login, closes_to_tray })
}

fn not_saved(error: impl std::fmt::Display) -> Error {
    Error::fault(format!("That could not be saved: {error}"))
}

fn test_notice() -> Notice {
    let problem =
        Problem::new("test", Severity::Warning, "Test alert", "Unstuck's alerts reach this desktop.");
    Notice { title: problem.title.clone(), body: problem.detail.clone(), problem }
}

/// Its first look opens the database, while the page is still loading.
pub async fn watch(app: AppHandle) {
    let mut shown = None;
    let wanted = |category| {
        app.state::<Backend>().has_choice() && !app.state::<Muted>().categories().contains(&category)
    };
    let seen = |situation: &Result<Situation>, notice| {
        let status = tray::Status::of(situation.as_ref().ok());
        if shown.replace(status.clone()).as_ref() != Some(&status) {
            tray::update(&app, status);
        }
        if let Some(notice) = notice {
            async_runtime::spawn(notifications::show(app.clone(), notice));
        }
    };
    api::watch_for_alerts(|| situation(&app), wanted, seen).await;
}

async fn situation(app: &AppHandle) -> Result<Situation> {
    app.state::<Backend>().ask_for(serde_json::json!({ "type": "situation" })).await
}
