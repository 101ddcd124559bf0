//! A `[[source]]`: someone else's table, and what its columns mean.

use std::collections::{BTreeMap, HashSet};
use std::num::NonZeroU32;
use std::time::Duration;

use chrono_tz::Tz;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::source_values::{self as values, AmountUnit, Field, LinkTemplate, SourceKind, Stage, WatchFrom};
use super::{Name, Preset, SecretEnv, WriteBacks, source_sql};
use crate::item::LOCAL;
use crate::span::Span;
use crate::store::{Engine, Location};

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(remote = "Self", deny_unknown_fields, expecting = "a [[source]] section")]
pub struct Source {
    pub name: Name,
    #[serde(serialize_with = "values::without_password")]
    pub database: Location,
    pub password_env: Option<SecretEnv>,
    pub preset: Option<Preset>,
    /// Where a preset's tables are.
    pub schema: Option<String>,
    pub kind: Option<SourceKind>,
    pub table: Option<String>,
    pub query: Option<String>,
    /// An SQL condition on the table's or the query's columns.
    pub filter: Option<String>,
    pub watch_from: Option<WatchFrom>,
    pub link: Option<LinkTemplate>,
    pub amount_unit: Option<AmountUnit>,
    /// For rows that name none.
    pub currency: Option<String>,
    /// Of times that are stored without a zone.
    #[serde(default, deserialize_with = "values::zone")]
    pub timezone: Option<Tz>,
    /// An open row with this many attempts has failed.
    pub max_attempts: Option<NonZeroU32>,
    pub deletes_when_done: Option<bool>,
    pub refresh_every: Option<Span>,
    pub full_pass_every: Option<Span>,
    pub stalled_after: Option<Span>,
    pub timeout: Option<Span>,
    #[serde(default, deserialize_with = "values::columns", skip_serializing_if = "BTreeMap::is_empty")]
    pub columns: BTreeMap<Field, String>,
    /// The status values that mean each stage. The empty one stands for NULL too.
    #[serde(default, deserialize_with = "values::states", skip_serializing_if = "BTreeMap::is_empty")]
    pub states: BTreeMap<Stage, Vec<String>>,
    #[serde(default, skip_serializing_if = "WriteBacks::is_empty")]
    pub write_back: WriteBacks,
}

impl Serialize for Source {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Self::serialize(self, serializer)
    }
}

impl<'de> Deserialize<'de> for Source {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let source = Self::deserialize(deserializer)?;
        source.check().map_err(de::Error::custom)?;
        Ok(source)
    }
}

impl Source {
    /// One that maps nothing yet.
    pub fn new(name: Name, database: Location) -> Self {
        let (password_env, preset, schema, kind, table, query, filter, watch_from) = Default::default();
        let (link, amount_unit, currency, timezone, max_attempts, deletes_when_done) = Default::default();
        let (refresh_every, full_pass_every, stalled_after, timeout) = Default::default();
        let (columns, states, write_back) = Default::default();
        Self {
            name,
            database,
            password_env,
            preset,
            schema,
            kind,
            table,
            query,
            filter,
            watch_from,
            link,
            amount_unit,
            currency,
            timezone,
            max_attempts,
            deletes_when_done,
            refresh_every,
            full_pass_every,
            stalled_after,
            timeout,
            columns,
            states,
            write_back,
        }
    }

    /// Every preset is a job queue.
    pub fn kind(&self) -> SourceKind {
        self.kind.unwrap_or(SourceKind::Runs)
    }

    /// The same source, with what its preset stands for written out.
    pub fn resolved(&self) -> Self {
        self.preset.map_or_else(|| self.clone(), |preset| preset.spell_out(self))
    }

    pub fn has(&self, field: Field) -> bool {
        self.columns.contains_key(&field)
    }

    /// Unless the config says, it does if no column can show that a row is done.
    pub fn deletes_when_done(&self) -> bool {
        self.deletes_when_done.unwrap_or(!self.shows_done())
    }

    pub fn shows_done(&self) -> bool {
        self.has(Field::DoneAt) || self.states.contains_key(&Stage::Done)
    }

    pub fn refresh_every(&self) -> Duration {
        self.refresh_every.unwrap_or(Span::seconds(5)).0
    }

    pub fn full_pass_every(&self) -> Duration {
        self.full_pass_every.unwrap_or(Span::seconds(15 * 60)).0
    }

    pub fn stalled_after(&self) -> Duration {
        self.stalled_after.unwrap_or(Span::seconds(5 * 60)).0
    }

    pub fn timeout(&self) -> Duration {
        self.timeout.unwrap_or(Span::seconds(15)).0
    }

    pub fn check(&self) -> Result<(), String> {
        self.check_preset()
            .and_then(|()| self.resolved().check_mapping())
            .map_err(|problem| format!("source `{}` {problem}", self.name))
    }

    fn check_preset(&self) -> Result<(), String> {
        let has_mapping = self.table.is_some()
            || self.query.is_some()
            || !self.columns.is_empty()
            || !self.states.is_empty();
        Err(match self.preset {
            None if self.kind.is_none() => {
                "needs a `preset`, or a `kind`: \"orders\", \"messages\" or \"runs\""
            }
            None if self.schema.is_some() => {
                "has `schema`, which is for presets: write table = \"schema.table\""
            }
            Some(_) if has_mapping => {
                "has a `preset`, which sets `table`, `query`, `columns` and `states` itself"
            }
            Some(_) if self.kind() != SourceKind::Runs => "has a `preset`, whose kind is \"runs\"",
            Some(_) if self.database.engine() != Engine::Postgres => "has a `preset`, which needs PostgreSQL",
            _ => return Ok(()),
        }
        .into())
    }

    fn check_mapping(&self) -> Result<(), String> {
        let kind = self.kind();
        if self.name.eq_ignore_ascii_case(LOCAL) {
            return Err("needs another name, since that one stands for Unstuck's own work".into());
        }
        match (&self.table, &self.query) {
            (Some(table), None) => {
                drop(source_sql::table(table).map_err(|why| format!("has a `table` {why}"))?)
            }
            (None, Some(_)) => {}
            _ => return Err("needs either `table` or `query`".into()),
        }
        for (key, text) in [("query", &self.query), ("filter", &self.filter)] {
            text.as_deref()
                .map(source_sql::single)
                .transpose()
                .map_err(|why| format!("has a `{key}` {why}"))?;
        }
        if let Some(field) = self.columns.keys().find(|field| !field.applies_to(kind)) {
            return Err(format!("maps `{field}`, which {kind} do not have"));
        }
        let needed: &[Field] = match kind {
            SourceKind::Orders => &[Field::Id, Field::CreatedAt, Field::Amount],
            _ => &[Field::Id],
        };
        if let Some(field) = needed.iter().find(|field| !self.has(**field)) {
            return Err(format!("needs `{field}` under [source.columns]"));
        }
        if self.watch_from.is_some() && !self.has(Field::CreatedAt) {
            return Err("has `watch_from`, which needs `created_at` under [source.columns]".into());
        }
        if self.max_attempts.is_some() && !self.has(Field::Attempts) {
            return Err("has `max_attempts`, which needs `attempts` under [source.columns]".into());
        }
        if self.refresh_every() < Duration::from_millis(100) {
            return Err("has a `refresh_every` below 100ms".into());
        }
        self.check_states()?;
        self.check_money()?;
        self.write_back.check(self)
    }

    fn check_states(&self) -> Result<(), String> {
        let kind = self.kind();
        let stages: Vec<_> =
            Stage::ALL.iter().filter(|stage| stage.applies_to(kind)).map(|s| s.as_str()).collect();
        let stages = stages.join(", ");
        if let Some(stage) = self.states.keys().find(|stage| !stage.applies_to(kind)) {
            return Err(format!("has `{stage}` under [source.states]; for {kind}, use {stages}"));
        }
        match (self.has(Field::Status), self.states.is_empty()) {
            (true, true) => return Err(format!("needs [source.states], to sort its statuses into {stages}")),
            (false, false) => {
                return Err("has [source.states], and no `status` under [source.columns]".into());
            }
            (false, true) if kind == SourceKind::Orders && !self.has(Field::DoneAt) => {
                return Err("needs `status` or `done_at` under [source.columns]".into());
            }
            _ => {}
        }
        let mut seen = HashSet::new();
        for values in self.states.values() {
            let own: HashSet<_> = values.iter().map(|value| values::status_form(value)).collect();
            if let Some(twice) = own.into_iter().find(|value| !seen.insert(value.clone())) {
                return Err(format!("gives the status `{twice}` two meanings"));
            }
        }
        Ok(())
    }

    fn check_money(&self) -> Result<(), String> {
        let is_code = |code: &str| code.len() == 3 && code.chars().all(|c| c.is_ascii_alphabetic());
        Err(match (self.kind(), self.amount_unit, &self.currency) {
            (SourceKind::Orders, None, _) => {
                "needs `amount_unit`: \"minor\" if 4200 means $42.00, or \"major\" if 42.00 does"
            }
            (SourceKind::Orders, _, None) if !self.has(Field::Currency) => {
                "needs `currency`: a code such as \"usd\", or a column under [source.columns]"
            }
            (SourceKind::Orders, _, Some(code)) if !is_code(code.trim()) => {
                "has a `currency` that is no three-letter code; a column goes under [source.columns]"
            }
            (SourceKind::Orders, ..) | (_, None, None) => return Ok(()),
            _ => "has `amount_unit` or `currency`, which are for orders",
        }
        .into())
    }
}
