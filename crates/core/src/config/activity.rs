use std::num::NonZeroU16;

use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::{Deserialize, Deserializer, Serialize, de};

use super::cron::{Pattern, Timing, Zone};
use super::{HttpUrl, Name, SecretEnv};
use crate::retry::RetryPolicy;
use crate::span::Span;
use crate::store::text_enum;

#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a [schedule] section")]
pub struct ScheduleSettings {
    pub keep_runs: Span,
    /// The most steps that one agent has under way at once.
    pub concurrency: NonZeroU16,
}

impl Default for ScheduleSettings {
    fn default() -> Self {
        // A command takes three file descriptors, and many systems allow a process 1,024.
        Self { keep_runs: Span::seconds(30 * 86_400), concurrency: const { NonZeroU16::new(200).unwrap() } }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(try_from = "Written")]
pub struct Activity {
    pub name: Name,
    pub rules: Rules,
    /// Only a watched activity may have none.
    pub action: Option<Task>,
    pub check: Option<Task>,
    pub undo: Option<Task>,
    pub fallback: Option<Task>,
}

/// The part of an activity that says when, and names nothing to run.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Rules {
    pub timing: Timing,
    /// Someone else's cron starts it, under `unstuck wrap`.
    pub watched: bool,
    pub missed: MissedPolicy,
    /// How late a run may start before its time counts as missed.
    pub grace: Option<Span>,
    pub max_run_time: Span,
    pub stall_after: Option<Span>,
    pub retry: Option<RetryPolicy>,
    /// Set exactly when there is a fallback.
    pub max_stale: Option<Span>,
}

text_enum! {
    /// Which of the times that could not start when they were due still run.
    pub enum MissedPolicy {
        Latest = "latest",
        All = "all",
        None = "none",
    }
}

text_enum! {
    pub enum HttpMethod {
        Post = "POST",
        Get = "GET",
        Put = "PUT",
        Patch = "PATCH",
        Delete = "DELETE",
    }
}

#[derive(Debug, Clone, Serialize)]
pub enum Task {
    Command(Argv),
    Http(HttpCall),
}

impl Task {
    /// Arguments, paths and queries may hold secrets, so this leaves them out.
    pub fn outline(&self) -> String {
        match self {
            Self::Command(argv) => argv.program.clone(),
            Self::Http(call) => format!("{} {}", call.method(), call.url),
        }
    }
}

#[derive(Debug, Clone, Serialize)]
pub struct Argv {
    pub program: String,
    pub arguments: Vec<String>,
}

impl<'de> Deserialize<'de> for Argv {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        const EXAMPLE: &str = "write a command as a list of strings, such as [\"./job\", \"--all\"]; \
                               no shell reads it, so for pipes or variables use [\"sh\", \"-c\", \"…\"]";
        let mut words = Vec::<String>::deserialize(deserializer).unwrap_or_default().into_iter();
        match words.next().map(|program| program.trim().to_owned()) {
            Some(program) if !program.is_empty() => Ok(Self { program, arguments: words.collect() }),
            _ => Err(de::Error::custom(EXAMPLE)),
        }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct HttpCall {
    pub url: HttpUrl,
    #[serde(default, deserialize_with = "any_case")]
    method: Option<HttpMethod>,
    /// Holds a bearer token.
    pub token_env: Option<SecretEnv>,
}

impl HttpCall {
    pub fn method(&self) -> HttpMethod {
        self.method.unwrap_or(HttpMethod::Post)
    }
}

impl<'de> Deserialize<'de> for Task {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        const EXAMPLE: &str =
            "a command such as [\"./job\", \"--all\"], or a call such as { url = \"https://…\" }";
        struct ListOrTable;

        impl<'de> de::Visitor<'de> for ListOrTable {
            type Value = Task;

            fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str(EXAMPLE)
            }

            /// The usual error would quote the text, which may hold a secret.
            fn visit_str<E: de::Error>(self, _: &str) -> Result<Task, E> {
                Err(E::custom(format!("write {EXAMPLE}")))
            }

            fn visit_seq<A: de::SeqAccess<'de>>(self, list: A) -> Result<Task, A::Error> {
                Argv::deserialize(SeqAccessDeserializer::new(list)).map(Task::Command)
            }

            fn visit_map<A: de::MapAccess<'de>>(self, table: A) -> Result<Task, A::Error> {
                HttpCall::deserialize(MapAccessDeserializer::new(table)).map(Task::Http)
            }
        }

        deserializer.deserialize_any(ListOrTable)
    }
}

fn any_case<'de, D: Deserializer<'de>, Word>(deserializer: D) -> Result<Option<Word>, D::Error>
where
    Word: std::str::FromStr<Err = crate::Error>,
{
    String::deserialize(deserializer)?.parse().map(Some).map_err(de::Error::custom)
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an [[activity]] section")]
struct Written {
    name: Name,
    schedule: Pattern,
    #[serde(default)]
    timezone: Zone,
    command: Option<Argv>,
    url: Option<HttpUrl>,
    #[serde(default, deserialize_with = "any_case")]
    method: Option<HttpMethod>,
    token_env: Option<SecretEnv>,
    watched: Option<bool>,
    check: Option<Task>,
    undo: Option<Task>,
    fallback: Option<Task>,
    max_stale: Option<Span>,
    max_run_time: Option<Span>,
    stall_after: Option<Span>,
    retry: Option<RetryPolicy>,
    #[serde(default, deserialize_with = "any_case")]
    missed: Option<MissedPolicy>,
    grace: Option<Span>,
}

impl TryFrom<Written> for Activity {
    type Error = String;

    fn try_from(written: Written) -> Result<Self, String> {
        let Written {
            name,
            method,
            token_env,
            check,
            undo,
            fallback,
            max_stale,
            stall_after,
            retry,
            grace,
            ..
        } = written;
        let wrong = |problem: &str| Err(format!("activity `{name}` {problem}"));
        let action = match (written.command, written.url) {
            (Some(_), Some(_)) => return wrong("has both `command` and `url`: keep one"),
            (None, Some(url)) => Some(Task::Http(HttpCall { url, method, token_env })),
            _ if method.is_some() || token_env.is_some() => {
                return wrong("has `method` or `token_env`, but no `url`");
            }
            (command, None) => command.map(Task::Command),
        };
        let watched = written.watched.unwrap_or(action.is_none());
        if action.is_none() && (!watched || retry.is_some()) {
            return wrong("needs a `command` or a `url`, unless it is only watched and has no `retry`");
        }
        if fallback.is_some() != max_stale.is_some() {
            return wrong("needs `fallback` and `max_stale` together");
        }
        if watched && written.missed.is_some() {
            return wrong("is watched, so a missed time raises an alert and `missed` does not apply");
        }
        if stall_after.is_some() && !watched && matches!(action, Some(Task::Http(_))) {
            return wrong(
                "has `stall_after`, which follows a command's output: limit a call with `max_run_time`",
            );
        }
        let rules = Rules {
            timing: Timing { pattern: written.schedule, zone: written.timezone },
            watched,
            missed: written.missed.unwrap_or(MissedPolicy::Latest),
            grace,
            max_run_time: written.max_run_time.unwrap_or(Span::seconds(3600)),
            stall_after,
            retry,
            max_stale,
        };
        Ok(Self { name, rules, action, check, undo, fallback })
    }
}
