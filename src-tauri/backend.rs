//! What the window has open: a profile, the demo, or at first launch nothing.

use std::path::{Path, PathBuf};
use std::sync::{MutexGuard, PoisonError};

use clap::Parser;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::sync::Mutex;
use unstuck_core::api::Caller;
use unstuck_core::setup::{Desk, Profile, Profiles};
use unstuck_core::store::Location;
use unstuck_core::{Error, Result};

use crate::session::{Link, Session};

/// Unstuck's window.
#[derive(Parser)]
#[command(name = "unstuck-desktop", version)]
pub struct Options {
    /// The config file [default: unstuck.toml here, else the profile that was open last]
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// Open a simulated shop, with a database of its own
    #[arg(long, conflicts_with = "config")]
    pub demo: bool,
}

#[derive(Clone, PartialEq, Eq)]
pub enum Choice {
    Nothing,
    Demo,
    Profile(PathBuf),
}

#[derive(Clone)]
struct Current {
    choice: Choice,
    opening: u32,
    /// The profile as its session read it.
    running: Option<Profile>,
}

pub struct Backend {
    caller: Caller,
    /// The profile that the window started with, which may lie outside the user's folder.
    first: Choice,
    /// Changed only while `session` is locked, and readable while a slow start holds that lock.
    current: std::sync::Mutex<Current>,
    session: Mutex<Option<Session>>,
}

impl Backend {
    pub fn new(options: Options) -> Self {
        let named = options.config.map(|file| std::path::absolute(&file).unwrap_or(file));
        let first = match options.demo {
            true => Choice::Demo,
            false => named
                .or_else(|| Profiles::of_this_user().ok()?.to_open())
                .map_or(Choice::Nothing, Choice::Profile),
        };
        let current = Current { choice: first.clone(), opening: 0, running: None }.into();
        Self { caller: Caller::local(), current, first, session: Mutex::default() }
    }

    /// Takes a `Request` and gives a `Response`, as JSON, since a team server may be the one to answer.
    /// `opening` is the asker's `Desk::opening`: a command meant for one profile must never reach the next.
    pub async fn ask(&self, request: Value, opening: Option<u32>) -> Result<Value> {
        self.link(opening).await?.ask(&self.caller, request).await
    }

    /// `ask`, for what the response holds.
    pub async fn ask_for<T: DeserializeOwned>(&self, request: Value) -> Result<T> {
        Ok(serde_json::from_value(self.ask(request, None).await?["data"].take())?)
    }

    /// Starts on first use. After a failure it tries afresh, so a mended config needs no restart.
    async fn link(&self, opening: Option<u32>) -> Result<Link> {
        let mut session = self.session.lock().await;
        if opening.is_some_and(|opening| opening != self.current().opening) {
            return Err(Error::refused("Another profile has been opened, so nothing was sent."));
        }
        if let Some(session) = &*session {
            return Ok(session.link());
        }
        Ok(session.insert(self.start(None).await?).link())
    }

    async fn start(&self, had_agent_on: Option<Location>) -> Result<Session> {
        let choice = self.current().choice.clone();
        match choice {
            Choice::Nothing => Err(Error::config("No profile is open.")),
            Choice::Demo => Session::demo().await,
            Choice::Profile(file) => {
                let profile = Profile::at(&file);
                let started = Session::open(&file, had_agent_on).await?;
                self.current().running = Some(profile);
                Ok(started)
            }
        }
    }

    /// Ends what is open, agent included. The next request starts `choice`.
    pub async fn switch_to(&self, choice: Choice) {
        let mut session = self.session.lock().await;
        if let Some(session) = session.take() {
            session.stop().await;
        }
        if let (Choice::Profile(file), Ok(profiles)) = (&choice, Profiles::of_this_user()) {
            profiles.remember(file);
        }
        let mut current = self.current();
        *current = Current { choice, opening: current.opening + 1, running: None };
    }

    /// Reads the open profile again. An agent that a person started here comes back with the new config.
    pub async fn reopen(&self) -> Result<()> {
        let mut session = self.session.lock().await;
        let Some(ended) = session.take() else { return Ok(()) };
        let had_agent_on = ended.agent_database();
        ended.stop().await;
        let before = self.current().running.take().map(|profile| profile.place);
        let started = self.start(had_agent_on).await;
        let mut current = self.current();
        if current.running.as_ref().map(|profile| &profile.place) != before.as_ref() {
            current.opening += 1;
        }
        *session = Some(started?);
        Ok(())
    }

    /// Lets a start that is under way finish, so that nothing is left behind or starts afterwards.
    pub async fn stop(&self) {
        self.switch_to(Choice::Nothing).await;
    }

    pub fn open_file(&self) -> Result<PathBuf> {
        match &self.current().choice {
            Choice::Profile(file) => Ok(file.clone()),
            Choice::Demo => Err(Error::refused("The demo has no settings.")),
            Choice::Nothing => Err(Error::refused("No profile is open.")),
        }
    }

    pub fn desk(&self) -> Desk {
        let mut profiles = Profiles::of_this_user().map(|profiles| profiles.list()).unwrap_or_default();
        let Current { choice, opening, running } = self.current().clone();
        for file in [&self.first, &choice].into_iter().filter_map(Choice::file) {
            if file.exists() && !profiles.iter().any(|profile| profile.file == file) {
                profiles.push(Profile::at(file));
            }
        }
        let (demo, started) = (choice == Choice::Demo, running.is_some() || choice.file().is_none());
        Desk { open: running.or_else(|| choice.file().map(Profile::at)), started, opening, demo, profiles }
    }

    pub fn has_choice(&self) -> bool {
        self.current().choice != Choice::Nothing
    }

    fn current(&self) -> MutexGuard<'_, Current> {
        self.current.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Choice {
    fn file(&self) -> Option<&Path> {
        match self {
            Self::Profile(file) => Some(file),
            Self::Nothing | Self::Demo => None,
        }
    }
}
