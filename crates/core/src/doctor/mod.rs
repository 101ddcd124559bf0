//! Tries everything that a config names, and says how to mend what fails. It changes nothing anywhere.

mod database;
mod server;
mod sources;
mod stripe;

use std::time::Duration;

use futures_util::future::join_all;
use serde::Serialize;
use ts_rs::TS;

use crate::config::{Config, ConfigFile, Destination, Target};
use crate::remote::Remote;
use crate::store::{Location, Store, text_enum};
use crate::worker::Worker;
use crate::{ErrorCode, Result, outbox};

const CONNECT_WITHIN: Duration = Duration::from_secs(5);

text_enum! {
    pub enum CheckResult {
        Passed = "passed",
        /// It works, but not as well as it could.
        Warning = "warning",
        Failed = "failed",
    }
}

#[derive(Debug, Clone, Serialize, TS)]
pub struct Check {
    /// Such as "Database" or "Destination invoicing".
    pub subject: String,
    pub result: CheckResult,
    pub finding: String,
    /// What to do. Only a check that passed has none.
    pub fix: Option<String>,
    /// Statements that do it, for the database in question.
    pub sql: Option<String>,
}

impl Check {
    pub fn passed(subject: &str, finding: impl Into<String>) -> Self {
        Self {
            subject: subject.into(),
            result: CheckResult::Passed,
            finding: finding.into(),
            fix: None,
            sql: None,
        }
    }

    pub fn warning(subject: &str, finding: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { result: CheckResult::Warning, fix: Some(fix.into()), ..Self::passed(subject, finding) }
    }

    pub fn failed(subject: &str, finding: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { result: CheckResult::Failed, ..Self::warning(subject, finding, fix) }
    }

    fn with_sql(self, sql: String) -> Self {
        Self { sql: Some(sql), ..self }
    }

    fn lacks_secret(subject: &str, missing: &crate::Error) -> Self {
        Self::failed(subject, "A secret is missing or not usable.", &missing.message)
    }
}

/// What a form can get wrong: the team server, or the database and the Stripe key.
pub async fn connections(config: &Config) -> Vec<Check> {
    if let Some(remote) = Remote::of_profile(&config.profile).transpose() {
        return vec![server::check(remote).await];
    }
    let (mut checks, store) = database::connect(config).await;
    checks.extend(stripe::check(config, store.as_ref()).await);
    if let Some(store) = store {
        store.close().await;
    }
    checks
}

pub async fn everything(config: &Config) -> Result<Vec<Check>> {
    if config.profile.server.is_some() {
        return Ok(connections(config).await);
    }
    let (mut checks, store) = database::connect(config).await;
    // Trying a destination needs no database, so one that cannot be opened must not stand in the way.
    let worker = Worker::new("doctor", Store::lazy(Location::Sqlite("unused".into()))?, config.clone())?;
    let (sources, stripe, destinations) = tokio::join!(
        join_all(config.sources.iter().map(|each| sources::check(each, config))),
        stripe::check(config, store.as_ref()),
        join_all(config.destinations.iter().map(|each| destination(&worker, each)))
    );
    if let Some(store) = store {
        checks.push(database::agents(&store).await);
        store.close().await;
    }
    checks.extend(sources.into_iter().flatten().chain(stripe).chain(destinations));
    let named = config.file.as_deref().map(|file| ConfigFile::open(file)?.secrets()).transpose()?;
    for secret in named.unwrap_or_default() {
        let reported =
            checks.iter().filter_map(|check| check.fix.as_ref()).any(|fix| fix.contains(secret.name()));
        if let (false, Err(missing)) = (reported, secret.read("a secret that the config names")) {
            checks.push(Check::lacks_secret("Secrets", &missing));
        }
    }
    Ok(checks)
}

async fn destination(worker: &Worker, destination: &Destination) -> Check {
    let subject = &format!("Destination {}", destination.name);
    let (place, key) = match &destination.target {
        Target::Http { url, .. } => (url.to_string(), "url"),
        Target::Kafka(kafka) => (kafka.brokers.clone(), "kafka"),
    };
    match outbox::knock(worker, destination, CONNECT_WITHIN).await {
        Ok(()) => Check::passed(subject, format!("{place} takes connections. No message was sent.")),
        Err(error) if error.code == ErrorCode::Unreachable => Check::failed(
            subject,
            format!("Cannot connect to {place}: {error}."),
            format!(
                "Start the service, let this machine through to it, or correct the destination's `{key}`."
            ),
        ),
        Err(error) => Check::failed(subject, "It cannot be used as the config has it.", error.message),
    }
}

/// The fix for a database that turned a connection down, going by its words.
fn connection_fix(message: &str, address_key: &str, password_key: &str) -> String {
    let says = |words: &str| message.to_lowercase().contains(words);
    if says("password") {
        format!("Give the right password: in the window, or in the variable that `{password_key}` names.")
    } else if says("pg_hba") {
        "Let this user in from this machine in the server's pg_hba.conf, or add ?sslmode=require.".into()
    } else if says("certificate") {
        "Add &sslrootcert=FILE to the address, with the certificate of the server's authority.".into()
    } else if says("does not exist") {
        format!("Correct the user or the database name in `{address_key}`, or create it.")
    } else if says("not a database") || says("unable to open") || says("no such file") {
        format!("Correct the path in `{address_key}`, and let this user read the file and its folder.")
    } else {
        format!(
            "Check that the server is running and lets this machine through, and the address in `{address_key}`."
        )
    }
}
