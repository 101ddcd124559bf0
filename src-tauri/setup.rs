//! The second IPC command: what concerns this machine alone, and no team server may be asked.

use std::path::PathBuf;

use tauri::{AppHandle, State};
use tauri_plugin_dialog::DialogExt;
use tokio::sync::Mutex;
use unstuck_core::config::{Config, ConfigFile};
use unstuck_core::doctor::CheckResult;
use unstuck_core::setup::{Draft, Profiles, Settings, SetupRequest, SetupResponse, TypedSecret};
use unstuck_core::sources::attach::{Attachment, Password};
use unstuck_core::store::{Location, Store, schema};
use unstuck_core::{Error, Result, doctor};

use crate::backend::{Backend, Choice};

/// The attaching that is under way, and whether it makes a new profile. It keeps the typed secrets and
/// Stripe's answer between the wizard's steps.
#[derive(Default)]
pub struct Wizard(Mutex<Option<(Attachment, bool)>>);

#[tauri::command]
pub async fn setup(
    app: AppHandle,
    backend: State<'_, Backend>,
    wizard: State<'_, Wizard>,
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
        SetupRequest::Look { address, password, profile } => {
            let attachment = look(backend, &address, &password, profile.as_ref()).await?;
            SetupResponse::Look(wizard.0.lock().await.insert((attachment, profile.is_some())).0.tables())
        }
        SetupRequest::Study { choices } => {
            let mut wizard = wizard.0.lock().await;
            SetupResponse::Study(wizard.as_mut().ok_or_else(not_begun)?.0.study(&choices).await?.into())
        }
        SetupRequest::Attach { tables } => {
            let mut wizard = wizard.0.lock().await;
            let (attachment, new) = wizard.as_mut().ok_or_else(not_begun)?;
            save(backend, attachment.finish(&tables).await?, *new).await?;
            *wizard = None;
            SetupResponse::Attach(())
        }
        SetupRequest::Detach { source } => {
            let mut file = ConfigFile::open(&backend.open_file()?)?;
            file.detach(&source)?;
            SetupResponse::Detach(save(backend, file, false).await?)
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

async fn look(
    backend: &Backend,
    address: &str,
    password: &TypedSecret,
    profile: Option<&Draft>,
) -> Result<Attachment> {
    let file = match profile {
        Some(draft) => drafted(backend, draft, true)?,
        None => ConfigFile::open(&backend.open_file()?)?,
    };
    let config = file.config()?;
    let address = Location::typed(address, &config.folder)?;
    let checks = if profile.is_some() { doctor::connections(&config).await } else { Vec::new() };
    if let Some(failed) = checks.into_iter().find(|check| check.result == CheckResult::Failed) {
        return Err(Error::invalid(format!("{} {}", failed.finding, failed.fix.unwrap_or_default())));
    }
    Attachment::begin(file, &address, password.given().map_or(Password::Unneeded, Password::Typed)).await
}

fn not_begun() -> Error {
    Error::refused("Go back and connect to the database again.")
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
