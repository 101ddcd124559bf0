//! Where a secret comes from: the environment, else the keychain entries of the config that names it.

use std::cell::RefCell;
use std::collections::HashMap;
use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use secrecy::SecretString;
use serde::{Deserialize, Serialize};

use super::keychain::Keychain;
use crate::{Error, Result};

/// The secrets of one config, shared by every `SecretEnv` in it.
#[derive(Clone, Default)]
pub(super) struct Secrets(Arc<Mutex<Held>>);

#[derive(Default)]
struct Held {
    keychain: Option<Keychain>,
    /// Read from the keychain before, or typed in and not yet saved.
    known: HashMap<String, SecretString>,
}

thread_local! {
    /// Serde passes no context down, so this is how a `SecretEnv` learns which config it is part of.
    static BEING_PARSED: RefCell<Secrets> = RefCell::default();
}

impl Secrets {
    pub fn while_parsing<T>(&self, parse: impl FnOnce() -> T) -> T {
        BEING_PARSED.set(self.clone());
        let parsed = parse();
        BEING_PARSED.take();
        parsed
    }

    pub fn use_keychain(&self, keychain: Keychain) {
        self.held().keychain = Some(keychain);
    }

    pub fn supply(&self, name: &str, secret: SecretString) {
        self.held().known.insert(name.into(), secret);
    }

    fn held(&self) -> MutexGuard<'_, Held> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl fmt::Debug for Secrets {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Secrets")
    }
}

/// The name of a secret: of the environment variable that holds it, and of its keychain entry.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct SecretEnv {
    name: String,
    secrets: Secrets,
}

impl SecretEnv {
    pub fn name(&self) -> &str {
        &self.name
    }

    /// `purpose` completes "…, which holds": "the signing secret of invoicing".
    pub fn read(&self, purpose: &str) -> Result<SecretString> {
        let name = &self.name;
        let mut held = self.secrets.held();
        if let Some(secret) = in_environment(name).or_else(|| held.known.get(name).cloned()) {
            return Ok(secret);
        }
        let missing = format!("Set the environment variable {name}, which holds {purpose}.");
        match held.keychain.as_ref().map(|keychain| keychain.read(name)) {
            Some(Ok(Some(secret))) => Ok(held.known.entry(name.clone()).or_insert(secret).clone()),
            Some(Ok(None)) => Err(Error::config(format!("{missing} The keychain does not have it either."))),
            Some(Err(unusable)) => Err(Error::config(format!("{unusable} Or: {missing}"))),
            None => Err(Error::config(missing)),
        }
    }

    pub fn is_in_environment(&self) -> bool {
        in_environment(&self.name).is_some()
    }
}

pub(super) fn in_environment(name: &str) -> Option<SecretString> {
    std::env::var(name).ok().filter(|secret| !secret.trim().is_empty()).map(|secret| secret.trim().into())
}

impl PartialEq for SecretEnv {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl Eq for SecretEnv {}

impl From<SecretEnv> for String {
    fn from(secret: SecretEnv) -> Self {
        secret.name
    }
}

impl TryFrom<String> for SecretEnv {
    type Error = &'static str;

    /// Refuses a pasted secret here, since a later message would print it as a variable's name.
    fn try_from(text: String) -> Result<Self, Self::Error> {
        let name = text.trim();
        let pasted = ["sk_", "rk_", "pk_", "whsec_"].iter().any(|prefix| name.starts_with(prefix));
        let routing_key = name.len() == 32 && !name.contains('_');
        if name.is_empty()
            || pasted
            || routing_key
            || !name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        {
            return Err(
                "give the name of an environment variable, such as \"MY_SECRET\", not the secret itself",
            );
        }
        Ok(Self { name: name.to_owned(), secrets: BEING_PARSED.with_borrow(Secrets::clone) })
    }
}
