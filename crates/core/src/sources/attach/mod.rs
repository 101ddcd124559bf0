//! From a database's address to `[[source]]` sections, for the command line and the window's wizard alike.
//!
//! It only reads, and of a table only the newest rows. Where a wrong guess would give wrong money or false
//! alarms it asks a `Question`, and writes nothing until that is settled.

mod alarms;
mod catalog;
mod evidence;
mod inquiry;
mod money;
mod names;
mod recent;
mod study;

use std::time::Duration;

use secrecy::SecretString;
use serde::Deserialize;
use serde::de::IntoDeserializer;
use toml_edit::{Item, Table};

pub use study::{AmountExample, Choices, Doubt, FoundTable, Matching, PreviewRow, Question, Status, Study};

use self::catalog::{Relation, plain};
use self::evidence::Payments;
use self::inquiry::{Inquiry, given};
use super::Connection;
use crate::config::{Config, ConfigFile, Name, SecretEnv, Source, SourceKind, Stage};
use crate::store::Location;
use crate::{Error, Result};

const QUERY_TIMEOUT: Duration = Duration::from_secs(10);

pub struct Attachment {
    file: ConfigFile,
    config: Config,
    database: Location,
    password: Password,
    connection: Connection,
    tables: Vec<Relation>,
    /// Read once, for the first table of orders.
    payments: Option<Result<Payments>>,
}

pub enum Password {
    /// None, or one that the driver finds by itself.
    Unneeded,
    /// To be kept in the keychain.
    Typed(SecretString),
    Named(SecretEnv),
}

impl Attachment {
    /// Connects and reads the catalog. A password in the address counts as typed.
    pub async fn begin(file: ConfigFile, address: &Location, password: Password) -> Result<Self> {
        let (config, (database, in_address)) = (file.config()?, address.split_password());
        let same_login = config.sources.iter().filter(|source| source.database.has_login_of(&database));
        let password =
            match (password, in_address, same_login.filter_map(|it| it.password_env.clone()).next()) {
                _ if matches!(database, Location::Sqlite(_)) => Password::Unneeded,
                (Password::Unneeded, Some(typed), _) => Password::Typed(typed),
                (Password::Unneeded, None, Some(named)) => Password::Named(named),
                (given, ..) => given,
            };
        let secret = match &password {
            Password::Unneeded => None,
            Password::Typed(secret) => Some(secret.clone()),
            Password::Named(name) => Some(name.read("the database's password")?),
        };
        let mut connection = Connection::new(database.clone(), secret, QUERY_TIMEOUT);
        let tables = catalog::read(&mut connection).await?;
        if tables.is_empty() {
            return Err(Error::invalid(format!("{database} has no tables to attach.")));
        }
        Ok(Self { file, config, database, password, connection, tables, payments: None })
    }

    /// Every table: orders first, then messages, then runs, then those that were not recognised.
    pub fn tables(&self) -> Vec<FoundTable> {
        let with_presets: Vec<_> =
            self.tables.iter().filter(|it| !it.on_path && names::preset_of(it).is_some()).collect();
        let found = self.tables.iter().map(|table| {
            let preset = names::preset_of(table);
            let is_a_queues_own = with_presets.iter().any(|queue| queue.schema == table.schema);
            let kind =
                preset.map(|_| SourceKind::Runs).or(names::kind_of(table).filter(|_| !is_a_queues_own));
            let attached = self.is_attached(table);
            (
                table,
                FoundTable {
                    table: table.written(),
                    kind,
                    preset,
                    proposed: kind.is_some() && !attached,
                    attached,
                },
            )
        });
        let mut found: Vec<_> = found.collect();
        let mut orders: Vec<_> =
            found.iter_mut().filter(|(_, it)| it.kind == Some(SourceKind::Orders)).collect();
        let is_plainly_named = |table: &Relation| plain(&table.name).trim_end_matches('s') == "order";
        let (rivals, plainly_named) =
            (orders.len(), orders.iter().filter(|(table, _)| is_plainly_named(table)).count());
        for (table, found) in &mut orders {
            found.proposed &= rivals == 1 || plainly_named == 1 && is_plainly_named(table);
        }
        found.sort_by_key(|(_, found)| (found.kind.is_none(), found.kind, !found.proposed));
        found.into_iter().map(|(_, found)| found).collect()
    }

    pub async fn study(&mut self, choices: &Choices) -> Result<Study> {
        Ok(self.inquire(choices).await?.0)
    }

    /// The config with these tables added, checked and ready to be saved.
    pub async fn finish(&mut self, all: &[Choices]) -> Result<ConfigFile> {
        let mut file = self.file.clone();
        let mut password = match &self.password {
            Password::Named(name) => Some(name.clone()),
            _ => None,
        };
        for choices in all {
            let (study, mut source) = self.inquire(choices).await?;
            if let Some(open) = study.questions.first() {
                return Err(Error::invalid(format!("{}: {}", study.table, open.text)));
            }
            source.name = unused_name(&file.config()?, &source.name, choices.name.is_some())?;
            if let (Password::Typed(secret), None) = (&self.password, &password) {
                let name = file.secret_name(&format!("{} password", source.name));
                file.keep_secret(&name, secret.clone())?;
                password = Some(name.try_into().map_err(Error::fault)?);
            }
            source.password_env = password.clone();
            file.append("source", section(&source)?);
        }
        file.config()?;
        Ok(file)
    }

    async fn inquire(&mut self, choices: &Choices) -> Result<(Study, Source)> {
        let table = pick(&self.tables, &choices.table, Relation::written, "table")?;
        if self.is_attached(table) {
            return Err(Error::refused(format!("{} is attached already.", table.written())));
        }
        let preset =
            names::preset_of(table).filter(|_| choices.kind.is_none_or(|kind| kind == SourceKind::Runs));
        let kind =
            preset.map(|_| SourceKind::Runs).or(choices.kind).or(names::kind_of(table)).ok_or_else(|| {
                Error::invalid(format!(
                    "Say with --kind whether {} holds orders, messages or runs.",
                    table.written()
                ))
            })?;
        let usual = preset.map_or(&*table.name, |preset| preset.as_str());
        let usual: String = usual
            .to_lowercase()
            .replace(|c: char| !c.is_alphanumeric() && c != '_', "-")
            .chars()
            .take(40)
            .collect();
        let name = Name::try_from(given(&choices.name).unwrap_or(usual)).map_err(Error::invalid)?;
        let mut source =
            Source::new(unused_name(&self.config, &name, choices.name.is_some())?, self.database.clone());
        source.timezone = given(&choices.timezone).map(|zone| time_zone(&zone)).transpose()?;
        let link = given(&choices.link).map(|link| Deserialize::deserialize(link.into_deserializer()));
        source.link = link
            .transpose()
            .map_err(|error: serde::de::value::Error| Error::invalid(format!("The link: {error}.")))?;

        let mut notes = Vec::new();
        let mut payments = None;
        if kind == SourceKind::Orders {
            if let (Some(stripe), None) = (&self.config.stripe, &self.payments) {
                self.payments = Some(Payments::read(stripe).await);
            }
            match &self.payments {
                Some(Ok(read)) => payments = Some(read),
                Some(Err(error)) => notes.push(format!("No order was compared with Stripe. {error}")),
                None => {
                    notes.push("No order was compared with Stripe, since no Stripe key is set up.".into())
                }
            }
        }
        let study = Study {
            table: table.written(),
            name: source.name.to_string(),
            kind,
            preset,
            available: table.columns.iter().map(|column| column.name.clone()).collect(),
            columns: Vec::new(),
            stages: Stage::ALL.iter().copied().filter(|stage| stage.applies_to(kind)).collect(),
            statuses: Vec::new(),
            amount_unit: None,
            amount_example: None,
            currency: None,
            filter: None,
            questions: Vec::new(),
            notes,
            rows: Vec::new(),
            unreadable: Vec::new(),
            matching: None,
        };
        let connection = &mut self.connection;
        Inquiry { connection, table, choices, payments, columns: Default::default(), source, study }
            .run()
            .await
    }

    fn is_attached(&self, table: &Relation) -> bool {
        let place = |location: &Location| match location.clone().relative_to(&self.config.folder) {
            Location::Sqlite(path) => path.canonicalize().unwrap_or(path).display().to_string(),
            Location::Postgres(url) => {
                format!("{:?}:{}{}", url.host_str(), url.port().unwrap_or(5432), url.path())
            }
        };
        let reads_it = |source: &&Source| match (source.preset, &source.table, &source.query) {
            (Some(preset), ..) => {
                let schema = source.schema.as_deref().or(preset.default_schema());
                names::preset_of(table) == Some(preset)
                    && schema.map_or(table.on_path, |it| table.schema.as_deref() == Some(it))
            }
            (_, Some(name), _) => {
                *name == table.written() || *name == Relation { on_path: false, ..table.clone() }.written()
            }
            (_, _, query) => {
                query.as_ref().is_some_and(|query| query.ends_with(&format!("FROM {}", table.in_sql())))
            }
        };
        self.config
            .sources
            .iter()
            .filter(reads_it)
            .any(|source| place(&source.database) == place(&self.database))
    }
}

/// The one with this name: exactly, or else in any letter case.
fn pick<'a, T>(all: &'a [T], typed: &str, name: impl Fn(&T) -> String, what: &str) -> Result<&'a T> {
    let loose =
        |text: &str| text.trim().replace('"', "").to_lowercase().trim_start_matches("public.").to_owned();
    let alike: Vec<_> = all.iter().filter(|each| loose(&name(each)) == loose(typed)).collect();
    match (alike.iter().find(|each| name(each) == typed.trim()), &alike[..]) {
        (Some(found), _) | (None, [found]) => Ok(found),
        (None, []) => {
            let likeness = |each: &&T| strsim::jaro_winkler(&loose(&name(each)), &loose(typed));
            let nearest =
                all.iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b))).map(&name).unwrap_or_default();
            Err(Error::invalid(format!("No {what} is named `{}`. The nearest is `{nearest}`.", typed.trim())))
        }
        _ => Err(Error::invalid(format!(
            "More than one {what} is named like `{typed}`: mind the letter case."
        ))),
    }
}

fn unused_name(config: &Config, wanted: &Name, is_chosen: bool) -> Result<Name> {
    let is_free = |name: &String| !config.sources.iter().any(|source| source.name.eq_ignore_ascii_case(name));
    let numbered = (2..).map(|number| format!("{wanted}-{number}"));
    match [wanted.to_string()].into_iter().chain(numbered).find(is_free) {
        Some(name) if !is_chosen || name == **wanted => name.try_into().map_err(Error::invalid),
        _ => Err(Error::invalid(format!("Another source is named {wanted}."))),
    }
}

fn time_zone(typed: &str) -> Result<chrono_tz::Tz> {
    let found = chrono_tz::TZ_VARIANTS.iter().find(|zone| zone.name().eq_ignore_ascii_case(typed));
    found
        .copied()
        .ok_or_else(|| Error::invalid(format!("`{typed}` is not a time zone such as Europe/Paris or UTC.")))
}

/// With `[source.columns]` and the like as sections of their own.
fn section(source: &Source) -> Result<Table> {
    let document = toml_edit::ser::to_document(source).map_err(|error| Error::fault(error.to_string()))?;
    let mut table = Table::new();
    for (key, item) in document.iter() {
        let item = match (key, item.as_str()) {
            ("link", Some(link)) => toml_edit::value(link.replace("%7Bid%7D", "{id}")),
            _ => item.clone().into_table().map_or_else(|value| value, Item::Table),
        };
        table.insert(key, item);
    }
    Ok(table)
}
