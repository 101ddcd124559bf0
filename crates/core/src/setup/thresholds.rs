//! The thresholds that Settings offers.

use std::collections::BTreeMap;

use serde::de::IntoDeserializer;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::config::{Config, ConfigFile};
use crate::span::Span;
use crate::{Error, Result};

#[derive(Debug, Clone, Serialize, TS)]
pub struct Threshold {
    pub key: String,
    pub label: String,
    /// Empty when the config leaves it at the default.
    pub value: String,
    pub default: String,
}

enum Measure {
    Time(Span),
    Count(u32),
}

/// Each key with its label and its default.
fn offered() -> [(&'static str, &'static str, Measure); 8] {
    use Measure::{Count, Time};
    let Config { orders, alerts, agent, .. } = Config::default();
    [
        ("orders.stuck_after", "An order is stuck after", Time(orders.stuck_after)),
        ("alerts.run_overdue_after", "A run is overdue after", Time(alerts.run_overdue_after)),
        ("alerts.backlog_older_than", "The backlog is too old after", Time(alerts.backlog_older_than)),
        ("alerts.destination_down_for", "A destination is down after", Time(alerts.destination_down_for)),
        (
            "alerts.backlog_growing_for",
            "The backlog is growing if it rises for",
            Time(alerts.backlog_growing_for),
        ),
        ("alerts.backlog_growing_by", "… and gains this many messages", Count(alerts.backlog_growing_by)),
        ("alerts.settle", "A recurring alert resolves after", Time(alerts.settle)),
        ("agent.watchdog", "The agent has stalled after", Time(agent.watchdog)),
    ]
}

pub(super) fn read(file: &ConfigFile) -> Vec<Threshold> {
    let text = |value: &toml_edit::Value| {
        value.as_str().map(Into::into).or(value.as_integer().map(|it| it.to_string()))
    };
    let shown = offered().map(|(key, label, default)| Threshold {
        key: key.into(),
        label: label.into(),
        value: file.get(key).and_then(text).unwrap_or_default(),
        default: match default {
            Measure::Time(span) => span.into(),
            Measure::Count(count) => count.to_string(),
        },
    });
    shown.into()
}

pub(super) fn write(file: &mut ConfigFile, typed: &BTreeMap<String, String>) -> Result<()> {
    for ((key, label, measure), saved) in offered().into_iter().zip(read(file)) {
        let Some(text) = typed.get(key).map(|text| text.trim()).filter(|text| *text != saved.value) else {
            continue;
        };
        let wrong =
            |mistake: &str| Error::invalid(format!("{label}: {}.", mistake.replace(" in quotes and", "")));
        match measure {
            _ if text.is_empty() => file.unset(key),
            Measure::Time(_) => {
                let span: Result<_, serde::de::value::Error> = Span::deserialize(text.into_deserializer());
                span.map_err(|error| wrong(&error.to_string()))?;
                file.set(key, text);
            }
            Measure::Count(_) => {
                let count: u32 = text.parse().map_err(|_| wrong("write a whole number, in digits alone"))?;
                file.set(key, i64::from(count));
            }
        }
        // A limit of the config's own names a line, which a form does not have.
        file.config().map_err(|error| wrong(error.message.rsplit(": ").next().unwrap_or_default()))?;
    }
    Ok(())
}
