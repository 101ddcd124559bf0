//! A profile is a config file. The first is the `unstuck.toml` that the command line finds by itself, and
//! the others lie in `profiles/` beside it.

use std::fs;
use std::path::{Path, PathBuf};

use serde::Serialize;
use ts_rs::TS;

use crate::config::{Config, FILE_NAME, user_folders};
use crate::store::Location;
use crate::{Error, Result};

const LAST_OPENED: &str = "last-profile";

#[derive(Debug, Clone, PartialEq, Eq, Serialize, TS)]
pub struct Profile {
    pub file: PathBuf,
    pub name: String,
    pub production: bool,
    /// Its database or its server, without the password. For a config with a mistake, the mistake.
    pub place: String,
    pub on_server: bool,
}

impl Profile {
    pub fn at(file: &Path) -> Self {
        let file = std::path::absolute(file).unwrap_or_else(|_| file.into());
        let config = Config::load(&file);
        let settings = config.as_ref().map(|config| config.profile.clone()).unwrap_or_default();
        let place = match &settings.server {
            Some(server) => Ok(server.to_string()),
            None => config.and_then(|config| config.database_address()).map(|address| address.to_string()),
        };
        let name = match &settings.name {
            Some(name) => name.to_string(),
            None if file.ends_with(FILE_NAME) => "Default".into(),
            None => file.file_stem().unwrap_or_default().to_string_lossy().into(),
        };
        let place = place.unwrap_or_else(|mistake| mistake.message);
        Self { file, name, production: settings.production, place, on_server: settings.server.is_some() }
    }
}

/// The folders in which a user's profiles and their embedded databases lie.
#[derive(Debug, Clone)]
pub struct Profiles {
    pub configs: PathBuf,
    pub data: PathBuf,
}

impl Profiles {
    pub fn of_this_user() -> Result<Self> {
        let folders =
            user_folders().ok_or_else(|| Error::config("No home folder: name a config with --config"))?;
        Ok(Self { configs: folders.config_dir().into(), data: folders.data_local_dir().into() })
    }

    pub fn list(&self) -> Vec<Profile> {
        let others = fs::read_dir(self.configs.join("profiles")).into_iter().flatten().flatten();
        let files = others.map(|entry| entry.path()).chain([self.default_file()]);
        let configs =
            files.filter(|file| file.extension().is_some_and(|end| end == "toml") && file.is_file());
        let mut profiles: Vec<_> = configs.map(|file| Profile::at(&file)).collect();
        profiles.sort_by_key(|profile| (profile.name.to_lowercase(), profile.file.clone()));
        profiles
    }

    pub fn named(&self, name: &str) -> Result<Profile> {
        let profiles = self.list();
        let names: Vec<_> = profiles.iter().map(|profile| profile.name.as_str()).collect();
        let wrong =
            |how: &str| Error::config(format!("{how} named `{name}`. There are: {}.", names.join(", ")));
        match profiles.iter().filter(|profile| same_name(&profile.name, name)).collect::<Vec<_>>()[..] {
            [profile] => Ok(profile.clone()),
            [] if names.is_empty() => {
                Err(Error::config("There are no profiles yet. The window creates them."))
            }
            [] => Err(wrong("No profile is")),
            _ => Err(wrong("More than one profile is")),
        }
    }

    /// The one that a window starts with: `unstuck.toml` here, else the last that was open, else any.
    pub fn to_open(&self) -> Option<PathBuf> {
        let last = fs::read_to_string(self.configs.join(LAST_OPENED)).ok().map(PathBuf::from);
        let known = [std::path::absolute(FILE_NAME).ok(), last, Some(self.default_file())];
        known
            .into_iter()
            .flatten()
            .find(|file| file.is_file())
            .or_else(|| Some(self.list().first()?.file.clone()))
    }

    pub fn remember(&self, file: &Path) {
        if let Err(error) = fs::write(self.configs.join(LAST_OPENED), file.as_os_str().as_encoded_bytes()) {
            tracing::warn!("The next start will not know which profile was open: {error}");
        }
    }

    pub fn default_file(&self) -> PathBuf {
        self.configs.join(FILE_NAME)
    }

    pub(super) fn refuse_taken(&self, name: &str, own_file: &Path) -> Result<()> {
        match self.list().iter().find(|other| same_name(&other.name, name) && other.file != own_file) {
            Some(other) => Err(Error::invalid(format!("Another profile is named {}.", other.name))),
            None => Ok(()),
        }
    }

    pub(super) fn new_file(&self, name: &str, on_server: bool) -> PathBuf {
        // The command line cannot use a server's profile, so that is never its default.
        match !on_server
            && self.list().iter().all(|profile| profile.on_server)
            && !self.default_file().exists()
        {
            true => self.default_file(),
            false => unused(&self.configs.join("profiles"), name, "toml", Path::exists),
        }
    }

    pub(super) fn new_database(&self, name: &str) -> Location {
        // A profile that has never been opened names a file that is not there yet.
        let named: Vec<_> = self.list().into_iter().map(|profile| PathBuf::from(profile.place)).collect();
        Location::Sqlite(unused(&self.data, name, "db", |path| {
            path.exists() || named.iter().any(|it| it == path)
        }))
    }
}

fn same_name(one: &str, other: &str) -> bool {
    one.trim().to_lowercase() == other.trim().to_lowercase()
}

fn unused(folder: &Path, name: &str, extension: &str, is_taken: impl Fn(&Path) -> bool) -> PathBuf {
    let stem: String =
        name.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "-").chars().take(40).collect();
    // `unstuck.db` is the database of every config that names none.
    let first = if stem == "unstuck" { 2 } else { 1 };
    let numbered =
        (first..).map(|number| if number == 1 { stem.clone() } else { format!("{stem}-{number}") });
    let mut paths = numbered.map(|stem| folder.join(format!("{stem}.{extension}")));
    paths.find(|path| !is_taken(path)).expect("a folder holds fewer files than there are numbers")
}
