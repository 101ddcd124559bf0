//! What a viewer may read. Errors, reasons and output can quote anything, so no text gets through unless its
//! field is named here: a new field is hidden until someone decides otherwise.

use reqwest::StatusCode;
use serde_json::Value;

use super::Object;
use crate::item::Kind;

const HIDDEN: &str = "Hidden from viewers.";

/// Fields that hold only Unstuck's own words, ids, times, colleagues' names and what the config says.
#[rustfmt::skip]
const PLAIN: &[&str] = &[
    "type", "kind", "target_kind", "state", "tone", "verb", "severity", "engine", "role", "finding", "outcome", "step",
    "id", "target", "next", "source", "look_at", "look_at_state", "look_at_id", "waits_behind",
    "order_id", "payment_id", "twin_id", "intent_id", "session_id", "account", "currency",
    "at", "now", "from", "until", "coming", "down_since", "listed_from", "cut_before", "cut_after",
    "actor", "asked_by", "approved_by", "decided_by", "runner", "host", "doing",
    "activity", "schedule", "timezone", "schedule_in_words", "in_words", "settings", "flow",
    "topic", "topics", "place", "newest_id", "destination", "label", "description",
    "category", "snoozed_until", "oldest_message",
    "holds", "reads", "write_backs", "stale_since",
];

pub(super) fn redact(object: &mut Object, kind: Option<Kind>) {
    let title = object.contains_key("title").then(|| title(object, kind));
    if is_group(object) {
        // Its own id is a hash of its cause, against which a guess could be tested.
        let id =
            format!("{}:{}", kind.map_or("", Kind::as_str), object["newest_id"].as_str().unwrap_or_default());
        object.insert("id".into(), id.into());
    }
    let has = |name| object.contains_key(name);
    let (is_money, is_problem, is_customer) = (has("currency"), has("severity"), has("email"));
    // Every action of a viewer's has had its explanation replaced by the role's.
    let is_action = has("allowed");
    for (name, value) in object {
        let gist = || value.as_str().and_then(gist);
        *value = match name.as_str() {
            name if PLAIN.contains(&name) || name.ends_with("_at") => continue,
            "text" if is_money => continue,
            "key" if is_problem => continue,
            "name" if !is_customer => continue,
            "explanation" if is_action => continue,
            "title" => title.clone().into(),
            "timeline" if value.is_array() => Value::Array(Vec::new()),
            // Its rows were redacted before they became text.
            "csv" => continue,
            "cause" | "name" | "email" | "card" | "customer_id" | "order_ref" | "ordering_key" => Value::Null,
            "why" => gist().into(),
            "detail" => gist().unwrap_or_default().into(),
            "last_error" | "error" if value.is_string() => gist().unwrap_or_else(|| HIDDEN.into()).into(),
            "reason" => "".into(),
            _ => {
                hide(value);
                continue;
            }
        };
    }
}

/// Of the items that need attention. Its title counts them, and names none.
fn is_group(object: &Object) -> bool {
    object.contains_key("newest_id")
}

/// Objects are left for their own turn.
fn hide(value: &mut Value) {
    match value {
        Value::String(text) if !text.is_empty() => *text = HIDDEN.into(),
        Value::Array(values) => values.iter_mut().for_each(hide),
        _ => {}
    }
}

fn title(object: &Object, kind: Option<Kind>) -> String {
    let at = |pointer| object.get("facts").and_then(|facts| facts.pointer(pointer)?.as_str());
    let title = match kind {
        _ if is_group(object) => object["title"].as_str().map(str::to_owned),
        Some(
            Kind::Run
            | Kind::Activity
            | Kind::Destination
            | Kind::Source
            | Kind::Alert
            | Kind::Bulk
            | Kind::System
            | Kind::Approval,
        ) => object["title"].as_str().map(str::to_owned),
        Some(Kind::Message) => at("/topic").map(str::to_owned),
        Some(Kind::Order | Kind::Payment) => at("/amount/text").map(str::to_owned),
        Some(Kind::Finding) => {
            at("/finding").map(|finding| format!("Finding: {}", finding.replace('_', " ")))
        }
        Some(Kind::Pair) => Some("Two charges".into()),
        None => None,
    };
    title.unwrap_or_else(|| HIDDEN.into())
}

/// What kind of failure a text tells of, in words that are not taken from it.
fn gist(text: &str) -> Option<String> {
    let status = text.split("HTTP ").skip(1).find_map(|rest| {
        let status: StatusCode = rest.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()?;
        status.canonical_reason().map(|_| format!("HTTP {status}"))
    });
    let phrases = ["Cannot connect", "No reply", "Cannot reach the database"];
    status.or_else(|| phrases.into_iter().find(|phrase| text.contains(phrase)).map(str::to_owned))
}
