//! The part of a config that the window's forms show and change. Secrets only ever travel inwards.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::thresholds::{self, Threshold};
use super::{Profile, Profiles};
use crate::config::{Config, ConfigFile, HttpUrl, Name, SecretEnv, StripeSettings};
use crate::store::Location;
use crate::{Error, Result, payments};

/// A secret that a person typed.
#[derive(Debug, Clone, Default, Deserialize, TS)]
#[serde(from = "String")]
#[ts(type = "string")]
pub struct TypedSecret(SecretString);

impl From<String> for TypedSecret {
    fn from(text: String) -> Self {
        Self(text.trim().into())
    }
}

impl TypedSecret {
    pub fn given(&self) -> Option<SecretString> {
        Some(self.0.clone()).filter(|secret| !secret.expose_secret().is_empty())
    }
}

/// A form's contents. A secret that is left empty stays as it is.
#[derive(Debug, Clone, Default, Deserialize, TS)]
#[serde(default)]
pub struct Draft {
    pub name: String,
    pub production: bool,
    /// Whether `address` is a team server's and `secret` its token, or a database's and its password.
    pub on_server: bool,
    /// Empty, in a new profile: an embedded database of its own.
    pub address: String,
    pub secret: TypedSecret,
    pub stripe_key: TypedSecret,
    pub forget_stripe: bool,
    /// Empty: the default. So for the other two, and for each threshold.
    pub stripe_address: String,
    pub order_metadata_key: String,
    pub thresholds: BTreeMap<String, String>,
}

#[derive(Debug, Clone, Serialize, TS)]
pub struct Settings {
    pub profile: Profile,
    pub address: String,
    pub secret: SecretState,
    /// Absent when the profile does not use Stripe.
    pub stripe: Option<StripeShown>,
    pub thresholds: Vec<Threshold>,
    /// Each by its name, with what it reads.
    pub sources: Vec<(String, String)>,
}

#[derive(Debug, Clone, Serialize, TS)]
pub struct StripeShown {
    pub key: SecretState,
    pub live: bool,
    pub address: String,
    pub order_metadata_key: String,
}

/// All that the window learns of a secret.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, TS)]
#[serde(tag = "is", rename_all = "snake_case")]
pub enum SecretState {
    Unset,
    InKeychain,
    InEnvironment { variable: String },
    InConfig,
    Missing { why: String },
}

impl SecretState {
    fn of(secret: &SecretEnv) -> Self {
        match secret.read("it") {
            Ok(_) if secret.is_in_environment() => Self::InEnvironment { variable: secret.name().into() },
            Ok(_) => Self::InKeychain,
            Err(missing) => Self::Missing { why: missing.message },
        }
    }
}

const PASSWORD: &str = "database_password_env";
const TOKEN: &str = "profile.token_env";
const STRIPE_KEY: &str = "stripe.api_key_env";
const STRIPE_ADDRESS: &str = "stripe.base_url";
const METADATA_KEY: &str = "stripe.order_metadata_key";

impl Settings {
    pub fn read(file: &Path) -> Result<Self> {
        let (profile, file) = (Profile::at(file), ConfigFile::open(file)?);
        let config = file.config()?;
        let (address, secret) = match &config.profile.server {
            Some(server) => (shown(server), config.profile.token_env.as_ref().map(SecretState::of)),
            None => {
                let address = config.database_address()?;
                let written = address.split_password().1.map(|_| SecretState::InConfig);
                (address.written(), config.database_password_env.as_ref().map(SecretState::of).or(written))
            }
        };
        let stripe = config.stripe.as_ref().map(|stripe| StripeShown {
            key: SecretState::of(&stripe.api_key_env),
            live: stripe.api_key().is_ok_and(|key| payments::is_live_key(&key)),
            address: shown(&stripe.base_url),
            order_metadata_key: stripe.order_metadata_key.clone(),
        });
        let secret = secret.unwrap_or(SecretState::Unset);
        let sources = config.sources.iter().map(|source| {
            let what = source
                .preset
                .map(|preset| preset.to_string())
                .or(source.table.clone())
                .unwrap_or("a query".into());
            (source.name.to_string(), format!("{what} in {}", source.database))
        });
        Ok(Self {
            profile,
            address,
            secret,
            stripe,
            sources: sources.collect(),
            thresholds: thresholds::read(&file),
        })
    }
}

impl Draft {
    /// The config that this makes of an existing profile's, or of nothing. It is checked, and not saved.
    pub fn apply(&self, profiles: &Profiles, existing: Option<&Path>) -> Result<ConfigFile> {
        if self.name.trim().is_empty() {
            return Err(Error::invalid("Give the profile a name."));
        }
        let name = Name::try_from(self.name.clone()).map_err(Error::invalid)?;
        let path = existing.map_or_else(|| profiles.new_file(&name, self.on_server), PathBuf::from);
        let mut file = ConfigFile::open(&path)?;
        let before = file.config()?;
        if existing.is_none_or(|file| Profile::at(file).name != *name) {
            profiles.refuse_taken(&name, file.path())?;
            file.set("profile.name", &*name);
        }
        if self.production != before.profile.production {
            file.set("profile.production", self.production);
        }
        if self.on_server {
            self.set_server(&mut file, &before)?;
        } else {
            let address = match (self.address.trim(), existing) {
                ("", None) => profiles.new_database(&name),
                (typed, _) => Location::typed(typed, &before.folder)?,
            };
            self.set_database(&mut file, &before, &address)?;
            self.set_stripe(&mut file, &before)?;
            thresholds::write(&mut file, &self.thresholds)?;
        }
        file.config()?;
        Ok(file)
    }

    fn set_server(&self, file: &mut ConfigFile, before: &Config) -> Result<()> {
        let typed = self.address.trim();
        let typed = if typed.contains("://") { typed.into() } else { format!("https://{typed}") };
        let address = web_address("The server's address", &typed)?;
        let same_server =
            before.profile.server.as_ref().is_some_and(|old| old.0.origin() == address.0.origin());
        match self.secret.given() {
            Some(token) => keep(file, TOKEN, "token", token)?,
            None if same_server => {}
            None => return Err(Error::invalid("Give your token for this server.")),
        }
        file.set("profile.server", shown(&address));
        Ok(())
    }

    fn set_database(&self, file: &mut ConfigFile, before: &Config, address: &Location) -> Result<()> {
        let (address, in_address) = address.split_password();
        let (old, in_config) = before.database_address()?.split_password();
        let typed = self.secret.given().or(in_address).filter(|_| matches!(address, Location::Postgres(_)));
        if address == old && typed.is_none() {
            return Ok(());
        }
        file.set("database", address.written());
        // A password is never sent anywhere but where it was given for, and a source may share the old one.
        let same_login = address.has_login_of(&old);
        if !same_login {
            file.unset(PASSWORD);
        }
        let password = typed.or(in_config.filter(|_| same_login));
        password.map_or(Ok(()), |password| keep(file, PASSWORD, "database password", password))
    }

    fn set_stripe(&self, file: &mut ConfigFile, before: &Config) -> Result<()> {
        let key = self.stripe_key.given();
        if self.forget_stripe || key.is_none() && before.stripe.is_none() {
            file.unset("stripe");
            return Ok(());
        }
        let (usual, old) = (StripeSettings::default(), before.stripe.clone().unwrap_or_default());
        let address = match self.stripe_address.trim() {
            "" => usual.base_url,
            typed => web_address("Stripe's address", typed)?,
        };
        if shown(&address) != shown(&old.base_url) {
            if key.is_none() {
                return Err(Error::invalid(
                    "Type the Stripe key again, since it is to go to another address.",
                ));
            }
            file.set(STRIPE_ADDRESS, shown(&address));
        }
        let metadata_key = Some(self.order_metadata_key.trim()).filter(|typed| !typed.is_empty());
        let metadata_key = metadata_key.unwrap_or(&usual.order_metadata_key);
        if metadata_key != old.order_metadata_key {
            file.set(METADATA_KEY, metadata_key);
        }
        let Some(key) = key else { return Ok(()) };
        let text = key.expose_secret();
        if !(text.starts_with("sk_") || text.starts_with("rk_")) || text.contains(char::is_whitespace) {
            return Err(Error::invalid(
                "That is not a Stripe API key. A restricted key starts with rk_ and a secret key with sk_.",
            ));
        }
        keep(file, STRIPE_KEY, "stripe key", key)
    }
}

/// Keeps a secret under the name that `key` gives, or under a new one.
fn keep(file: &mut ConfigFile, key: &str, what: &str, secret: SecretString) -> Result<()> {
    let named = file.get(key).and_then(|name| name.as_str()).map(|name| name.trim().to_owned());
    let name = named.unwrap_or_else(|| file.secret_name(what));
    file.set(key, &name);
    file.keep_secret(&name, secret)
}

fn web_address(what: &str, typed: &str) -> Result<HttpUrl> {
    let wrong = |mistake: &str| Error::invalid(format!("{what} is not usable: {mistake}."));
    let address = HttpUrl::try_from(typed.to_owned()).map_err(|mistake| wrong(&mistake))?;
    if !address.0.username().is_empty() || address.0.password().is_some() || address.0.query().is_some() {
        return Err(wrong("leave out any login, and anything from `?` on"));
    }
    if address.0.scheme() == "http" && !address.is_on_this_machine() {
        return Err(wrong("use https://, since http:// would send the secret unencrypted"));
    }
    Ok(address)
}

fn shown(address: &HttpUrl) -> String {
    format!("{address}{}", address.0.path().trim_end_matches('/'))
}
