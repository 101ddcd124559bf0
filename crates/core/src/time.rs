use std::fmt;
use std::ops::{Add, Sub};
use std::time::Duration;

use chrono::{DateTime, FixedOffset, NaiveDate, NaiveDateTime, SecondsFormat, Utc};
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::{Error, Result};

/// A moment on the database's clock: milliseconds since 1970 in a column, RFC 3339 in JSON.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, TS, schemars::JsonSchema,
)]
#[serde(from = "DateTime<Utc>", into = "DateTime<Utc>")]
#[ts(type = "string")]
#[schemars(with = "String", extend("format" = "date-time"))]
pub struct Timestamp(pub i64);

impl Timestamp {
    /// Zero when `earlier` is in fact later.
    pub fn since(self, earlier: Self) -> Duration {
        Duration::from_millis(self.0.saturating_sub(earlier.0).try_into().unwrap_or(0))
    }
}

pub fn millis(duration: Duration) -> i64 {
    duration.as_millis().try_into().unwrap_or(i64::MAX)
}

/// A duration in its largest whole unit, for sentences: "3 minutes".
pub fn in_words(duration: Duration) -> String {
    let (count, unit) = match duration.as_secs() {
        0 => return format!("{} ms", duration.as_millis()),
        seconds @ ..120 => (seconds, "second"),
        seconds @ ..7_200 => (seconds / 60, "minute"),
        seconds @ ..172_800 => (seconds / 3_600, "hour"),
        seconds => (seconds / 86_400, "day"),
    };
    crate::cause::count_of(count as i64, unit)
}

/// A time as a person typed it: a moment with an offset, a time of day without one, or only a day.
pub struct TypedTime {
    pub exact: Option<DateTime<FixedOffset>>,
    pub local: Option<NaiveDateTime>,
    pub day: NaiveDate,
}

impl TypedTime {
    pub fn parse(typed: &str) -> Result<Self> {
        let text = typed
            .trim()
            .to_uppercase()
            .replace('/', "-")
            .replacen(' ', "T", 1)
            .replace(' ', "")
            .replace("UTC", "Z");
        let formats = ["%Y-%m-%dT%H:%M:%S%.f", "%Y-%m-%dT%H:%M"];
        let exact =
            formats.iter().find_map(|format| DateTime::parse_from_str(&text, &format!("{format}%#z")).ok());
        let local = formats.iter().find_map(|format| NaiveDateTime::parse_from_str(&text, format).ok());
        let date = NaiveDate::parse_from_str(&text, "%Y-%m-%d").ok();
        // chrono reads "02-01-27" as a day of the year 2.
        let year_first = text.find('-') == Some(4);
        let day = exact.map(|exact| exact.date_naive()).or(local.map(|local| local.date())).or(date);
        let day = day.filter(|_| year_first).ok_or_else(|| {
            Error::invalid(format!(
                "`{typed}` is not a time. Write the year first: 2027-01-04, \"2027-01-04 06:00\" or 2027-01-04T05:00:00Z."
            ))
        })?;
        Ok(Self { exact, local, day })
    }
}

impl Add<Duration> for Timestamp {
    type Output = Self;

    fn add(self, duration: Duration) -> Self {
        Self(self.0.saturating_add(millis(duration)))
    }
}

impl Sub<Duration> for Timestamp {
    type Output = Self;

    fn sub(self, duration: Duration) -> Self {
        Self(self.0.saturating_sub(millis(duration)))
    }
}

impl From<DateTime<Utc>> for Timestamp {
    fn from(time: DateTime<Utc>) -> Self {
        Self(time.timestamp_millis())
    }
}

impl From<Timestamp> for DateTime<Utc> {
    fn from(time: Timestamp) -> Self {
        Self::from_timestamp_millis(time.0).unwrap_or(Self::MAX_UTC)
    }
}

impl fmt::Display for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&DateTime::<Utc>::from(*self).to_rfc3339_opts(SecondsFormat::Secs, true))
    }
}
