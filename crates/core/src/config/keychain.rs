//! The operating system's keychain. Entries belong to one config file, by its path, so that a copy of a
//! production config neither reads nor replaces production's secrets.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use keyring::Entry;
use secrecy::{ExposeSecret, SecretString};

use crate::{Error, Result};

const SERVICE: &str = "unstuck";
/// Reading a locked keychain opens a password prompt, and the window asks again every second.
const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(30);

static LAST_FAILURE: Mutex<Option<(Instant, Error)>> = Mutex::new(None);

#[derive(Clone)]
pub struct Keychain(PathBuf);

impl Keychain {
    pub fn of(config_file: &Path) -> Self {
        let about_to_exist =
            || Some(config_file.parent()?.canonicalize().ok()?.join(config_file.file_name()?));
        Self(config_file.canonicalize().ok().or_else(about_to_exist).unwrap_or_else(|| config_file.into()))
    }

    pub fn read(&self, name: &str) -> Result<Option<SecretString>> {
        let mut last_failure = LAST_FAILURE.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, error)) = last_failure.as_ref().filter(|(at, _)| at.elapsed() < PAUSE_AFTER_FAILURE) {
            return Err(error.clone());
        }
        match self.entry(name).and_then(|entry| entry.get_password()) {
            Ok(secret) => Ok(Some(secret.into())),
            Err(keyring::Error::NoEntry) => Ok(None),
            Err(error) => Err(last_failure.insert((Instant::now(), explain(error))).1.clone()),
        }
    }

    pub fn store(&self, name: &str, secret: &SecretString) -> Result<()> {
        self.entry(name).and_then(|entry| entry.set_password(secret.expose_secret())).map_err(explain)?;
        LAST_FAILURE.lock().unwrap_or_else(PoisonError::into_inner).take();
        Ok(())
    }

    pub fn forget(&self, name: &str) -> Result<()> {
        match self.entry(name).and_then(|entry| entry.delete_credential()) {
            Ok(()) | Err(keyring::Error::NoEntry) => Ok(()),
            Err(error) => Err(explain(error)),
        }
    }

    fn entry(&self, name: &str) -> keyring::Result<Entry> {
        Entry::new(SERVICE, &format!("{name} of {}", self.0.display()))
    }
}

fn explain(error: keyring::Error) -> Error {
    Error::config(match error {
        keyring::Error::NoDefaultStore => {
            "This computer has no keychain running. On Linux, start one such as GNOME Keyring, KWallet or \
             KeePassXC, and then Unstuck again."
                .to_owned()
        }
        keyring::Error::NoStorageAccess(cause) => format!("The keychain is locked ({cause}). Unlock it."),
        other => format!("The keychain cannot be used ({other})."),
    })
}
