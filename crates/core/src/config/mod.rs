//! The config file. Only what it defines is ever run: no command line or address comes from the database.

mod activity;
mod alerts;
mod cron;
mod destination;
mod edit;
mod explain;
mod flow;
mod keychain;
mod orders;
mod profile;
mod secrets;
mod source;
mod source_presets;
pub mod source_sql;
mod source_values;
mod source_write_back;
mod stripe;
mod team;
mod values;

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use directories::ProjectDirs;
use serde::{Deserialize, Deserializer};

pub use activity::{Activity, Argv, HttpCall, HttpMethod, MissedPolicy, Rules, ScheduleSettings, Task};
pub use alerts::{AlertFilter, AlertSettings, PagerDutySettings, SlackSettings};
pub use cron::Timing;
pub use destination::{Destination, Kafka, Target, TopicPattern};
pub use edit::ConfigFile;
pub use flow::{Flow, Step, StepTask};
pub use orders::OrderSettings;
pub use profile::ProfileSettings;
pub use secrets::SecretEnv;
pub use source::Source;
pub use source_presets::Preset;
pub use source_values::{AmountUnit, Field, LinkTemplate, SourceKind, Stage, WatchFrom, status_form};
pub use source_write_back::{WriteBack, WriteBacks};
pub use stripe::{StripeSettings, WebhookSettings};
pub use team::{ApprovalSettings, RetentionSettings, ServerSettings, TlsFiles};
pub use values::{HttpUrl, Name};

use crate::span::Span;
use crate::store::Location;
use crate::{Error, Result};

pub(crate) const FILE_NAME: &str = "unstuck.toml";
const MAX_FILE_BYTES: u64 = 16 << 20;

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// The file that this came from, if there is one.
    #[serde(skip)]
    pub file: Option<PathBuf>,
    /// Where relative paths start.
    #[serde(skip)]
    pub folder: PathBuf,
    #[serde(skip)]
    secrets: secrets::Secrets,
    database: Option<Location>,
    pub database_password_env: Option<SecretEnv>,
    pub profile: ProfileSettings,
    pub agent: AgentSettings,
    pub alerts: AlertSettings,
    pub outbox: OutboxSettings,
    #[serde(rename = "destination", deserialize_with = "sections")]
    pub destinations: Vec<Destination>,
    pub schedule: ScheduleSettings,
    #[serde(rename = "activity")]
    pub activities: Vec<Activity>,
    pub orders: OrderSettings,
    #[serde(rename = "flow")]
    pub flows: Vec<Flow>,
    pub stripe: Option<StripeSettings>,
    #[serde(rename = "source", deserialize_with = "sections")]
    pub sources: Vec<Source>,
    pub server: ServerSettings,
    pub approvals: ApprovalSettings,
    pub retention: RetentionSettings,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "an [agent] section")]
pub struct AgentSettings {
    /// How long a loop may go without finishing a pass before the watchdog ends the agent.
    pub watchdog: Span,
    /// Whether the window starts an agent by itself. Unset: only for SQLite.
    pub start_with_window: Option<bool>,
}

impl Default for AgentSettings {
    fn default() -> Self {
        Self { watchdog: Span::seconds(45), start_with_window: None }
    }
}

#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "an [outbox] section")]
pub struct OutboxSettings {
    pub keep_sent: Span,
}

impl Default for OutboxSettings {
    fn default() -> Self {
        Self { keep_sent: Span::seconds(7 * 86_400) }
    }
}

impl Config {
    /// Reads the named file, else `unstuck.toml` here or in the user's config folder, else the defaults.
    pub fn find(named: Option<&Path>) -> Result<Self> {
        let users_own = user_folders().map(|folders| folders.config_dir().join(FILE_NAME));
        let found = || [Some(FILE_NAME.into()), users_own].into_iter().flatten().find(|path| path.exists());
        named.map(Path::to_owned).or_else(found).map_or_else(|| Ok(Self::default()), |path| Self::load(&path))
    }

    pub fn load(path: &Path) -> Result<Self> {
        let unreadable = |error| Error::config(format!("Cannot read the config {}: {error}", path.display()));
        if std::fs::metadata(path).map_err(unreadable)?.len() > MAX_FILE_BYTES {
            return Err(Error::config(format!("The config {} is larger than 16 MiB", path.display())));
        }
        let text = std::fs::read_to_string(path).map_err(unreadable)?;
        let file = std::path::absolute(path).map_err(unreadable)?;
        Self::parse_file(&text, file).map_err(|error| Error::config(format!("{}: {error}", path.display())))
    }

    fn parse_file(text: &str, file: PathBuf) -> Result<Self> {
        let config = Self::parse(text, file.parent().unwrap_or(&file))?;
        if config.profile.keychain {
            config.secrets.use_keychain(keychain::Keychain::of(&file));
        }
        Ok(Self { file: Some(file), ..config })
    }

    pub fn parse(text: &str, folder: &Path) -> Result<Self> {
        let secrets = secrets::Secrets::default();
        let parsed = secrets.while_parsing(|| toml::from_str(text));
        let config =
            Self { secrets, ..parsed.map_err(|error| Error::config(explain::mistake(text, &error)))? };
        unique("activity", config.activities.iter().map(|activity| &activity.name))?;
        if config.agent.watchdog < Span::seconds(2) {
            return Err(Error::config(
                "`watchdog` under [agent] must be at least 2s, or it trips on an idle agent",
            ));
        }
        unique("alerts.slack]] or [[alerts.pagerduty", config.alerts.channel_names())?;
        unique("destination", config.destinations.iter().map(|destination| &destination.name))?;
        unique("source", config.sources.iter().map(|source| &source.name))?;
        unique("flow", config.flows.iter().map(|flow| &flow.name))?;
        Ok(Self { folder: folder.to_owned(), ..config })
    }

    pub fn database(&self) -> Result<Location> {
        if let Some(server) = &self.profile.server {
            return Err(Error::config(format!(
                "This profile is a window onto the server at {server}, and has no database. Choose another."
            )));
        }
        match (self.database_address()?, &self.database_password_env) {
            (address, Some(password)) => {
                Ok(address.with_password(&password.read("the database's password")?))
            }
            (address, None) => Ok(address),
        }
    }

    /// `database`, without looking for its password.
    pub fn database_address(&self) -> Result<Location> {
        if let Some(location) = &self.database {
            return Ok(location.clone().relative_to(&self.folder));
        }
        let folders =
            user_folders().ok_or_else(|| Error::config("No home folder: set `database` in a config"))?;
        Ok(Location::Sqlite(folders.data_local_dir().join("unstuck.db")))
    }
}

/// Reads `[[sections]]` so that an error in one carries its own line, not that of the first.
fn sections<'de, D: Deserializer<'de>, T: Deserialize<'de>>(deserializer: D) -> Result<Vec<T>, D::Error> {
    #[derive(Deserialize)]
    struct Section<T>(T);

    Ok(Vec::<Section<T>>::deserialize(deserializer)?.into_iter().map(|section| section.0).collect())
}

pub(crate) fn user_folders() -> Option<ProjectDirs> {
    ProjectDirs::from("", "", "unstuck")
}

fn unique<'a>(section: &str, mut names: impl Iterator<Item = &'a Name>) -> Result<()> {
    let mut seen = HashSet::new();
    match names.find(|name| !seen.insert(*name)) {
        Some(name) => Err(Error::config(format!("more than one [[{section}]] is named `{name}`"))),
        None => Ok(()),
    }
}
