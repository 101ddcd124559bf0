use std::collections::BTreeMap;
use std::time::Duration;

use super::{Destinations, MessageState};
use crate::Result;
use crate::cause::{count_of, readable};
use crate::config::AlertSettings;
use crate::item::{Kind, ListQuery, Problem, Severity, Work, tally};
use crate::store::{Db, sql};
use crate::time::in_words;
use crate::worker::pause::Pause;

pub async fn problems(db: &mut Db, settings: &AlertSettings) -> Result<Vec<Problem>> {
    let pause = Pause::read(db).await?;
    let troubles = tally::troubles(db).await?;
    let [stuck, unrouted] = [MessageState::Stuck, MessageState::Unrouted].map(|state| {
        let mut places = BTreeMap::<_, (i64, &str)>::new();
        for trouble in
            troubles.iter().filter(|each| each.kind == Kind::Message && each.state == state.as_str())
        {
            let (count, cause) = places.entry(&trouble.place).or_insert((0, &trouble.cause));
            (*count, *cause) = (*count + trouble.count, (*cause).min(&trouble.cause));
        }
        places
    });
    let mut problems = Vec::new();
    for (&name, (count, cause)) in &stuck {
        let example = sql("SELECT last_error FROM unstuck_deliveries
                           WHERE state = 'stuck' AND cause = $1 AND destination = $2 ORDER BY message_id LIMIT 1");
        let error: String =
            example.bind(*cause).bind(name).optional_value(db).await?.unwrap_or_else(|| (*cause).into());
        let title = format!(
            "{} to {name} {} a person",
            count_of(*count, "message"),
            if *count == 1 { "needs" } else { "need" }
        );
        let detail = format!("{error}. Fix the cause and retry, or fail to let later messages go ahead.");
        problems.push(
            Problem::new(format!("messages-stuck:{name}"), Severity::Critical, title, detail)
                .affecting(*count)
                .about_state(Kind::Message, MessageState::Stuck),
        );
    }
    let every = ListQuery { limit: Some(ListQuery::MAX_LIMIT), ..ListQuery::default() };
    for destination in Destinations::list(db, &every).await?.items {
        let (name, facts) = (&destination.id, &destination.facts);
        let age = facts.oldest_at.map_or(Duration::ZERO, |oldest| pause.waited(oldest));
        let problem = if facts.backlog > 0
            && facts.down_since.is_some_and(|since| pause.now.since(since) >= settings.destination_down_for.0)
        {
            let next = match destination.state.as_str() {
                "paused" => "It is paused: resume it when it is back",
                _ if !facts.unreachable => {
                    "They go out by themselves when it is back. If it is up, these messages are the cause: fail them"
                }
                _ => "They go out by themselves when it is back",
            };
            let detail = format!(
                "{}. {} waiting. {next}.",
                facts.last_error.as_deref().unwrap_or_default(),
                count_of(facts.backlog, "message")
            );
            Problem::new(
                format!("destination-down:{name}"),
                Severity::Critical,
                format!("Destination {name} is down"),
                detail,
            )
        } else if age >= settings.backlog_older_than.0 && !stuck.contains_key(name) {
            let detail =
                format!("{} The oldest has waited {}.", destination.why.unwrap_or_default(), in_words(age));
            Problem::new(
                format!("backlog-old:{name}"),
                Severity::Warning,
                format!("Messages to {name} are late"),
                detail,
            )
        } else {
            continue;
        };
        problems.push(problem.about_item(Kind::Destination, name));
    }
    if let Some(topic) = unrouted.keys().next() {
        let count = unrouted.values().map(|(count, _)| count).sum();
        let title = format!("No destination for {}", count_of(count, "message"));
        let detail = format!(
            "No [[destination]] takes the topic {}. Add one, and they are sent by themselves.",
            readable(topic)
        );
        problems.push(
            Problem::new("messages-unrouted", Severity::Warning, title, detail)
                .about_state(Kind::Message, MessageState::Unrouted),
        );
    }
    Ok(problems)
}
