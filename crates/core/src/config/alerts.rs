use serde::{Deserialize, Deserializer, de};

use super::{HttpUrl, Name, SecretEnv};
use crate::item::{Category, Problem, Severity};
use crate::span::Span;

#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "an [alerts] section")]
pub struct AlertSettings {
    /// A shorter outage is a restart, and alerts nobody.
    pub destination_down_for: Span,
    pub backlog_older_than: Span,
    #[serde(deserialize_with = "within_the_finest_rollups")]
    pub backlog_growing_for: Span,
    /// How many messages the backlog must gain in that time.
    pub backlog_growing_by: u32,
    pub run_overdue_after: Span,
    /// How long an agent goes without the database before it tells its channels.
    pub database_down_for: Span,
    /// An alert that comes back within this time must then stay clear for as long to resolve.
    pub settle: Span,
    pub heartbeat_url_env: Option<SecretEnv>,
    pub heartbeat_every: Span,
    #[serde(deserialize_with = "super::sections")]
    pub slack: Vec<SlackSettings>,
    #[serde(deserialize_with = "super::sections")]
    pub pagerduty: Vec<PagerDutySettings>,
}

impl Default for AlertSettings {
    fn default() -> Self {
        Self {
            destination_down_for: Span::seconds(15),
            backlog_older_than: Span::seconds(15 * 60),
            backlog_growing_for: Span::seconds(10 * 60),
            backlog_growing_by: 100,
            run_overdue_after: Span::seconds(120),
            database_down_for: Span::seconds(15),
            settle: Span::seconds(5 * 60),
            heartbeat_url_env: None,
            heartbeat_every: Span::seconds(60),
            slack: Vec::new(),
            pagerduty: Vec::new(),
        }
    }
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields, expecting = "an [[alerts.slack]] section")]
pub struct SlackSettings {
    #[serde(default = "slack")]
    pub name: Name,
    pub url_env: SecretEnv,
    #[serde(default)]
    pub only: AlertFilter,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields, expecting = "an [[alerts.pagerduty]] section")]
pub struct PagerDutySettings {
    #[serde(default = "pagerduty")]
    pub name: Name,
    pub routing_key_env: SecretEnv,
    #[serde(default = "events_api", deserialize_with = "super::stripe::address_fit_for_a_key")]
    pub url: HttpUrl,
    #[serde(default)]
    pub only: AlertFilter,
}

/// Which alerts a channel gets. By default, all.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table such as { severity = \"critical\" }")]
pub struct AlertFilter {
    /// This one, and any that is worse.
    severity: Option<Severity>,
    categories: Option<Vec<Category>>,
}

impl AlertFilter {
    pub fn admits(&self, problem: &Problem) -> bool {
        Some(problem.severity) >= self.severity
            && self.categories.as_ref().is_none_or(|categories| categories.contains(&problem.category))
    }
}

impl AlertSettings {
    pub fn channel_names(&self) -> impl Iterator<Item = &Name> {
        self.slack.iter().map(|slack| &slack.name).chain(self.pagerduty.iter().map(|pager| &pager.name))
    }
}

fn slack() -> Name {
    "Slack".to_owned().try_into().expect("a valid name")
}

fn pagerduty() -> Name {
    "PagerDuty".to_owned().try_into().expect("a valid name")
}

fn events_api() -> HttpUrl {
    "https://events.pagerduty.com/v2/enqueue".to_owned().try_into().expect("a valid address")
}

fn within_the_finest_rollups<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Span, D::Error> {
    Some(Span::deserialize(deserializer)?)
        .filter(|span| (Span::seconds(120)..=Span::seconds(3600)).contains(span))
        .ok_or_else(|| de::Error::custom("growth is judged over 2 minutes to 1 hour"))
}
