use std::num::NonZeroU32;

use serde::{Deserialize, Serialize};

use super::{HttpUrl, Name, SecretEnv};
use crate::retry::RetryPolicy;
use crate::span::Span;

const MAX_CONCURRENCY: u32 = 4096;

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(try_from = "Written")]
pub struct Destination {
    pub name: Name,
    pub topics: Vec<TopicPattern>,
    pub target: Target,
    pub timeout: Span,
    pub retry: RetryPolicy,
    /// The most messages that one agent has on the wire at once.
    pub concurrency: usize,
    /// Shared by all agents.
    pub max_per_second: Option<NonZeroU32>,
}

#[derive(Debug, Clone, Serialize)]
pub enum Target {
    Http { url: HttpUrl, secret_env: Option<SecretEnv> },
    Kafka(Kafka),
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table such as { brokers = \"kafka:9092\" }")]
pub struct Kafka {
    /// Comma-separated `host:port` pairs.
    pub brokers: String,
    /// Unset: each message's own topic.
    pub topic: Option<String>,
    /// Unset: on when there is a login.
    pub tls: Option<bool>,
    pub ca_file: Option<std::path::PathBuf>,
    pub sasl: Option<Sasl>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table of mechanism, username and password_env")]
pub struct Sasl {
    pub mechanism: String,
    pub username: String,
    pub password_env: SecretEnv,
}

/// A topic, in which `*` stands for any run of characters.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct TopicPattern(String);

impl TopicPattern {
    pub fn matches(&self, topic: &str) -> bool {
        let Some((start, rest)) = self.0.split_once('*') else { return self.0 == topic };
        let (middle, end) = rest.rsplit_once('*').unwrap_or(("", rest));
        let between = topic.strip_prefix(start).and_then(|rest| rest.strip_suffix(end));
        let after_all =
            |between| middle.split('*').try_fold(between, |left: &str, part| Some(left.split_once(part)?.1));
        between.and_then(after_all).is_some()
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl TryFrom<String> for TopicPattern {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        match text.trim() {
            "" => Err("a topic cannot be empty; \"*\" takes every topic"),
            pattern if pattern.contains(',') => Err("list topics one by one, as [\"a.*\", \"b.*\"]"),
            pattern => Ok(Self(pattern.to_owned())),
        }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a [[destination]] section")]
struct Written {
    name: Name,
    topics: Vec<TopicPattern>,
    url: Option<HttpUrl>,
    secret_env: Option<SecretEnv>,
    kafka: Option<Kafka>,
    timeout: Option<Span>,
    retry: Option<RetryPolicy>,
    concurrency: Option<NonZeroU32>,
    max_per_second: Option<NonZeroU32>,
}

impl TryFrom<Written> for Destination {
    type Error = String;

    fn try_from(written: Written) -> Result<Self, String> {
        let Written { name, topics, secret_env, max_per_second, .. } = written;
        let wrong = |problem: &str| Err(format!("destination `{name}` {problem}"));
        let (target, usual_concurrency) = match (written.url, written.kafka) {
            (Some(url), None) => (Target::Http { url, secret_env }, 64),
            (None, Some(_)) if secret_env.is_some() => {
                return wrong("has `secret_env`, which is for HTTP only");
            }
            (None, Some(kafka)) => (Target::Kafka(kafka), 1024),
            _ => return wrong("needs either `url` or `kafka`"),
        };
        let concurrency = written.concurrency.map_or(usual_concurrency, NonZeroU32::get);
        if concurrency > MAX_CONCURRENCY {
            return wrong(&format!("has a `concurrency` above {MAX_CONCURRENCY}"));
        }
        if topics.is_empty() {
            return wrong("has no `topics`; [\"*\"] takes every topic");
        }
        let (timeout, retry) =
            (written.timeout.unwrap_or(Span::seconds(15)), written.retry.unwrap_or_default());
        Ok(Self { name, topics, target, timeout, retry, concurrency: concurrency as usize, max_per_second })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_star_stands_for_any_run_of_characters() {
        let matches = |pattern: &str, topic| TopicPattern(pattern.into()).matches(topic);
        for (pattern, topic) in
            [("*", ""), ("order.*", "order.item.added"), ("*.paid", "order.paid"), ("a*b*c", "abbc")]
        {
            assert!(matches(pattern, topic), "{pattern} {topic}");
        }
        for (pattern, topic) in
            [("order.*", "orders.paid"), ("order", "order.paid"), ("ab*bc", "abc"), ("a*b*c", "ac")]
        {
            assert!(!matches(pattern, topic), "{pattern} {topic}");
        }
    }
}
