//! The second IPC command: what concerns this machine alone, and no team server may be asked.

use std::path::PathBuf;

use tauri::{AppHandle, State};
use tauri_plugin_dialog::DialogExt;
use unstuck_core::config::{Config, ConfigFile};
use unstuck_core::setup::{Draft, Profiles, Settings, SetupRequest, SetupResponse};
use unstuck_core::store::{Store, schema};
use unstuck_core::{Error, Result, doctor};

use crate::backend::{Backend, Choice};

#[tauri::command]
pub async fn setup(
    app: AppHandle,
    backend: State<'_, Backend>,
    request: SetupRequest,
) -> Result<SetupResponse> {
    let backend = &*backend;
    let config = || Config::load(&backend.open_file()?);
    Ok(match request {
        SetupRequest::Desk => SetupResponse::Desk(backend.desk()),
        SetupRequest::OpenDemo => {
            backend.switch_to(Choice::Demo).await;
            SetupResponse::OpenDemo(())
        }
        SetupRequest::Open { file } => {
            // A config can run commands, so the page may choose only among the profiles.
            if !backend.desk().profiles.iter().any(|profile| profile.file == file) {
                return Err(Error::refused("That profile is no longer there."));
            }
            backend.switch_to(Choice::Profile(file)).await;
            SetupResponse::Open(())
        }
        SetupRequest::Remove => {
            ConfigFile::open(&backend.open_file()?)?.retire()?;
            backend.switch_to(Choice::Nothing).await;
            SetupResponse::Remove(())
        }
        SetupRequest::Settings => SetupResponse::Settings(Settings::read(&backend.open_file()?)?.into()),
        SetupRequest::Test { draft, new } => {
            SetupResponse::Test(doctor::connections(&drafted(backend, &draft, new)?.config()?).await)
        }
        SetupRequest::Save { draft, new } => {
            SetupResponse::Save(save(backend, drafted(backend, &draft, new)?, new).await?)
        }
        SetupRequest::Doctor => SetupResponse::Doctor(doctor::everything(&config()?).await?),
        SetupRequest::NeedsMigration => SetupResponse::NeedsMigration(
            schema::version(&Store::lazy(config()?.database()?)?).await? < schema::VERSION,
        ),
        SetupRequest::Migrate { database } => {
            let store = Store::lazy(config()?.database()?)?;
            if store.location().to_string() != database {
                return Err(Error::refused("The config now names another database. Open the profile again."));
            }
            SetupResponse::Migrate(schema::migrate(&store).await.map(drop)?)
        }
        SetupRequest::PickFile => SetupResponse::PickFile(pick_file(&app).await),
    })
}

fn drafted(backend: &Backend, draft: &Draft, new: bool) -> Result<ConfigFile> {
    let existing = if new { None } else { Some(backend.open_file()?) };
    draft.apply(&Profiles::of_this_user()?, existing.as_deref())
}

async fn save(backend: &Backend, mut file: ConfigFile, new: bool) -> Result<()> {
    file.save()?;
    if new {
        backend.switch_to(Choice::Profile(file.path().into())).await;
        return Ok(());
    }
    backend.reopen().await.map_err(|error| Error { message: format!("Saved, but: {error}"), ..error })
}

async fn pick_file(app: &AppHandle) -> Option<PathBuf> {
    let (send, picked) = tokio::sync::oneshot::channel();
    app.dialog().file().set_title("Choose a SQLite database").pick_file(|file| drop(send.send(file)));
    picked.await.ok()??.into_path().ok()
}
