//! The kinds of value in a `[[source]]`.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use chrono::{DateTime, NaiveDate, NaiveTime};
use chrono_tz::{TZ_VARIANTS, Tz};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::de::IntoDeserializer;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use url::Url;

use super::HttpUrl;
use crate::span::Span;
use crate::store::{Location, text_enum};
use crate::time::Timestamp;

text_enum! {
    pub enum SourceKind {
        Orders = "orders",
        Messages = "messages",
        Runs = "runs",
    }
}

text_enum! {
    /// What a source's column can stand for.
    pub enum Field {
        Id = "id",
        CreatedAt = "created_at",
        UpdatedAt = "updated_at",
        Status = "status",
        /// Once it is set, the row is sent, finished or paid.
        DoneAt = "done_at",
        Error = "error",
        Attempts = "attempts",
        NextAttemptAt = "next_attempt_at",
        /// A message's topic, or a run's queue or task.
        Topic = "topic",
        OrderingKey = "ordering_key",
        Payload = "payload",
        Amount = "amount",
        Currency = "currency",
        Email = "email",
        PaymentId = "payment_id",
    }
}

impl Field {
    pub fn applies_to(self, kind: SourceKind) -> bool {
        match self {
            Self::Amount | Self::Currency | Self::Email | Self::PaymentId => kind == SourceKind::Orders,
            Self::OrderingKey | Self::Payload => kind == SourceKind::Messages,
            Self::Topic => kind != SourceKind::Orders,
            _ => true,
        }
    }
}

text_enum! {
    /// What a source's status can mean.
    pub enum Stage {
        Open = "open",
        Running = "running",
        Paid = "paid",
        Done = "done",
        Failed = "failed",
        Cancelled = "cancelled",
    }
}

impl Stage {
    pub fn applies_to(self, kind: SourceKind) -> bool {
        match self {
            Self::Open | Self::Failed => true,
            Self::Paid => kind == SourceKind::Orders,
            Self::Running | Self::Done | Self::Cancelled => kind != SourceKind::Orders,
        }
    }

    /// A message or run that needs nothing more.
    pub fn is_finished(self) -> bool {
        matches!(self, Self::Done | Self::Cancelled)
    }
}

text_enum! {
    pub enum AmountUnit {
        /// 4200 is $42.00.
        Minor = "minor",
        /// 42.00 is $42.00.
        Major = "major",
    }
}

/// The form in which statuses are compared. SQLite has 1 and 0 where PostgreSQL has true and false.
pub fn status_form(status: &str) -> String {
    match status.trim().to_lowercase().as_str() {
        "true" => "1".into(),
        "false" => "0".into(),
        other => other.into(),
    }
}

/// The oldest rows to watch: an age, or a fixed start.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(untagged)]
pub enum WatchFrom {
    Age(Span),
    Time(Timestamp),
}

impl WatchFrom {
    pub fn start(self, now: Timestamp) -> Timestamp {
        match self {
            Self::Age(age) => now - age.0,
            Self::Time(time) => time,
        }
    }
}

impl Default for WatchFrom {
    fn default() -> Self {
        Self::Age(Span::seconds(30 * 86_400))
    }
}

impl<'de> Deserialize<'de> for WatchFrom {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = match toml::Value::deserialize(deserializer)? {
            toml::Value::String(text) => text.trim().to_owned(),
            other => other.to_string(),
        };
        let day = text.parse::<NaiveDate>().map(|day| day.and_time(NaiveTime::MIN).and_utc());
        if let Ok(time) = day.or_else(|_| DateTime::parse_from_rfc3339(&text).map(|time| time.to_utc())) {
            return Ok(Self::Time(time.into()));
        }
        let age: Result<_, de::value::Error> = Span::deserialize(text.into_deserializer());
        age.map(Self::Age)
            .map_err(|error| de::Error::custom(format!("{error}; a date such as \"2026-11-30\" works too")))
    }
}

/// An http or https address in which `{id}` stands for a row's id.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "HttpUrl")]
pub struct LinkTemplate(HttpUrl);

impl LinkTemplate {
    /// `None` for an id that an address would read as a step up or across.
    pub fn with_id(&self, id: &str) -> Option<Url> {
        const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');
        let encoded = utf8_percent_encode(id, ESCAPED).to_string();
        let address = self.0.0.as_str().replace("%7Bid%7D", "{id}").replace("{id}", &encoded);
        Url::parse(&address).ok().filter(|_| !matches!(id, "." | ".."))
    }

    pub fn has_login(&self) -> bool {
        self.0.0.password().is_some() || !self.0.0.username().is_empty()
    }

    pub fn origin(&self) -> String {
        self.0.to_string()
    }
}

impl TryFrom<HttpUrl> for LinkTemplate {
    type Error = &'static str;

    fn try_from(address: HttpUrl) -> Result<Self, Self::Error> {
        if address.to_string().contains('{') {
            return Err("`{id}` belongs after the host's name");
        }
        let rest = address.0.as_str().replace("%7Bid%7D", "").replace("{id}", "");
        if rest.contains('{') || rest.contains("%7B") {
            return Err("`{id}` is the only placeholder that an address can have");
        }
        Ok(Self(address))
    }
}

pub(super) fn without_password<S: Serializer>(location: &Location, serializer: S) -> Result<S::Ok, S::Error> {
    match location {
        Location::Sqlite(path) => serializer.collect_str(&format_args!("sqlite://{}", path.display())),
        Location::Postgres(url) => {
            let mut bare = url.clone();
            let _ = bare.set_password(None);
            bare.set_query(None);
            for (key, value) in url.query_pairs().filter(|(key, _)| key != "password") {
                bare.query_pairs_mut().append_pair(&key, &value);
            }
            serializer.collect_str(&bare)
        }
    }
}

pub(super) fn zone<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Tz>, D::Error> {
    let find = |name: String| {
        let found = TZ_VARIANTS.iter().find(|zone| zone.name().eq_ignore_ascii_case(name.trim()));
        found
            .copied()
            .ok_or_else(|| de::Error::custom(format!("`{name}` is not a time zone such as \"Europe/Paris\"")))
    };
    Option::deserialize(deserializer)?.map(find).transpose()
}

/// Reads a table's key as one of an enum's words, so that a mistake is explained as any unknown key is.
macro_rules! key_of {
    ($key:ident, $words:ty) => {
        #[derive(PartialEq, Eq, PartialOrd, Ord)]
        struct $key($words);

        impl<'de> Deserialize<'de> for $key {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                static WORDS: LazyLock<Vec<&str>> =
                    LazyLock::new(|| <$words>::ALL.iter().map(|word| word.as_str()).collect());
                let key = String::deserialize(deserializer)?;
                key.parse().map(Self).map_err(|_| de::Error::unknown_field(&key, &WORDS))
            }
        }
    };
}
key_of!(FieldKey, Field);
key_of!(StageKey, Stage);

pub(super) fn columns<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<BTreeMap<Field, String>, D::Error> {
    let written = BTreeMap::<FieldKey, String>::deserialize(deserializer)?;
    let column = |(FieldKey(field), name): (FieldKey, String)| match name.trim() {
        "" => Err(de::Error::custom(format!("`{field}` names no column"))),
        name => Ok((field, name.to_owned())),
    };
    written.into_iter().map(column).collect()
}

pub(super) fn states<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<BTreeMap<Stage, Vec<String>>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged, expecting = "list the statuses, as [\"new\", \"pending\"], [0, 1] or [true]")]
    enum Status {
        Word(String),
        Number(i64),
        Flag(bool),
    }

    let text = |status| match status {
        Status::Word(word) => word,
        Status::Number(number) => number.to_string(),
        Status::Flag(flag) => flag.to_string(),
    };
    let written = BTreeMap::<StageKey, Vec<Status>>::deserialize(deserializer)?;
    let listed = written.into_iter().filter(|(_, values)| !values.is_empty());
    Ok(listed.map(|(stage, values)| (stage.0, values.into_iter().map(text).collect())).collect())
}
