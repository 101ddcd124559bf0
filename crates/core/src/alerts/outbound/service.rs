//! What Slack and PagerDuty are sent.

use secrecy::{ExposeSecret, SecretString};
use serde_json::{Value, json};

use crate::alerts::AlertState;
use crate::call::Failure;
use crate::cause::{count_of, readable};
use crate::config::HttpUrl;
use crate::item::{Problem, Severity};

const MOST_IN_A_MESSAGE: usize = 4;

pub(super) enum Service {
    Slack(HttpUrl),
    PagerDuty { url: HttpUrl, routing_key: SecretString },
}

/// An alert's state, for a channel that has not heard of it.
#[derive(Clone)]
pub(super) struct News {
    /// The same for the alert's whole life.
    pub public_id: String,
    pub state: AlertState,
    pub problem: Problem,
}

impl Service {
    /// Whether one request tells of many alerts.
    pub(super) fn gathers(&self) -> bool {
        matches!(self, Self::Slack(_))
    }

    /// `source` names the database.
    pub(super) async fn tell(
        &self,
        http: &reqwest::Client,
        source: &str,
        news: &[News],
    ) -> Result<(), Failure> {
        match self {
            Self::Slack(url) => super::send(http.post(url.0.clone()).json(&message(source, news))).await,
            Self::PagerDuty { url, routing_key } => {
                for news in news {
                    let mut event = event(source, news);
                    event["routing_key"] = routing_key.expose_secret().into();
                    super::send(http.post(url.0.clone()).json(&event)).await?;
                }
                Ok(())
            }
        }
    }
}

fn message(source: &str, news: &[News]) -> Value {
    let mut worst_first: Vec<_> = news.iter().collect();
    worst_first.sort_by_key(|news| (news.state, std::cmp::Reverse(news.problem.severity)));
    let mut lines: Vec<_> = worst_first.iter().take(MOST_IN_A_MESSAGE).map(|news| line(news)).collect();
    for alike in worst_first[lines.len()..].chunk_by(|a, b| a.state == b.state) {
        lines.push(format!("And {}, now {}.", count_of(alike.len() as i64, "more alert"), alike[0].state));
    }
    lines.push(format!("From Unstuck on {source}"));
    json!({ "text": as_text(&lines.join("\n")), "mrkdwn": false, "unfurl_links": false, "unfurl_media": false })
}

fn line(News { state, problem, .. }: &News) -> String {
    let title = readable(&problem.title);
    match (state, problem.severity) {
        (AlertState::Open, Severity::Critical) => format!("Critical: {title}\n{}", readable(&problem.detail)),
        (AlertState::Open, Severity::Warning) => format!("Warning: {title}\n{}", readable(&problem.detail)),
        (state, _) => format!("{title}: {state}"),
    }
}

/// Slack reads mentions and links between angle brackets, and finds bare addresses by itself. Services that
/// imitate it also read `@here` and Markdown's links. A zero-width space breaks those up.
fn as_text(text: &str) -> String {
    [
        ("&", "&amp;"),
        ("<", "&lt;"),
        (">", "&gt;"),
        ("@", "@\u{200b}"),
        ("://", ":\u{200b}//"),
        ("](", "]\u{200b}("),
        ("www.", "www\u{200b}."),
    ]
    .iter()
    .fold(text.to_owned(), |text, (active, inert)| text.replace(active, inert))
}

fn event(source: &str, News { public_id, state, problem }: &News) -> Value {
    let dedup_key = format!("unstuck-{public_id}");
    match state {
        AlertState::Open | AlertState::Recovering => json!({
            "event_action": "trigger",
            "dedup_key": dedup_key,
            "client": "Unstuck",
            "payload": {
                "summary": readable(&problem.title),
                "severity": problem.severity,
                "source": source,
                "group": problem.category,
                "custom_details": { "detail": problem.detail },
            },
        }),
        AlertState::Acknowledged | AlertState::Snoozed => {
            json!({ "event_action": "acknowledge", "dedup_key": dedup_key })
        }
        AlertState::Resolved => json!({ "event_action": "resolve", "dedup_key": dedup_key }),
    }
}
