//! `list` and `show`.

use std::fmt::Write;

use serde_json::Value;
use unstuck_core::Result;
use unstuck_core::api::AnyDetail;
use unstuck_core::commands::Command;
use unstuck_core::item::Kind;

use crate::output::table;
use crate::{Client, ask};

pub async fn show(client: &Client, kind: Kind, id: String) -> Result<()> {
    client.output.print(&*ask!(client, Show { kind, id }), |detail| describe(kind, detail));
    Ok(())
}

fn describe(kind: Kind, detail: &AnyDetail) -> String {
    let common = detail.common();
    let item = &common.item;
    let mut text = format!("{kind} {}: {}\n{}, version {}\n", item.id, item.title, item.state, item.version);
    let _ = writeln!(text, "{}\n", item.why.as_deref().unwrap_or_default());
    let particulars = serde_json::to_value(detail).unwrap_or_default();
    for part in ["facts", "more"] {
        write_fields(&mut text, &particulars[part], 0);
    }
    let events = common.timeline.iter().map(|event| (event.at, event.text.clone()));
    let commands =
        common.commands.iter().map(|Command { at, actor, verb, reason, state, detail, .. }| {
            (*at, format!("{actor} sent {verb} (\"{reason}\"), {state}: {detail}"))
        });
    let mut history: Vec<_> = events.chain(commands).collect();
    history.sort_by_key(|(at, _)| *at);
    let history = table(["AT", "HISTORY"], history.into_iter().map(|(at, text)| [at.to_string(), text]));
    let actions = item.actions.iter().map(|action| {
        let standing = if action.recommended {
            "recommended"
        } else if action.allowed {
            "allowed"
        } else {
            "off"
        };
        [action.verb.to_string(), standing.to_owned(), action.explanation.clone()]
    });
    format!("{text}\n{history}\n\n{}", table(["COMMAND", "IS", ""], actions))
}

/// Writes whatever a kind has to show as an indented outline, leaving out what is empty.
fn write_fields(text: &mut String, value: &Value, depth: usize) {
    let indent = "  ".repeat(depth);
    let is_empty =
        |value: &Value| value.is_null() || value == false || value.as_array().is_some_and(Vec::is_empty);
    let fields: Vec<(String, &Value)> = match value {
        Value::Object(fields) => fields.iter().map(|(name, value)| (name.replace('_', " "), value)).collect(),
        Value::Array(values) => (1..).map(|number: u32| number.to_string()).zip(values).collect(),
        _ => Vec::new(),
    };
    for (name, value) in fields.into_iter().filter(|(_, value)| !is_empty(value)) {
        if let Some(line) = in_one_line(value) {
            let _ = writeln!(text, "{indent}{name}: {line}");
            continue;
        }
        let _ = match value {
            Value::String(lines) if lines.contains('\n') => {
                writeln!(
                    text,
                    "{indent}{name}:\n{indent}  {}",
                    lines.trim_end().replace('\n', &format!("\n{indent}  "))
                )
            }
            Value::Object(_) | Value::Array(_) => writeln!(text, "{indent}{name}:"),
            Value::String(string) => writeln!(text, "{indent}{name}: {string}"),
            scalar => writeln!(text, "{indent}{name}: {scalar}"),
        };
        write_fields(text, value, depth + 1);
    }
}

/// An amount, a step, a setting, a time or another item, which a whole outline would bury.
fn in_one_line(value: &Value) -> Option<String> {
    let field = |name| value.get(name).and_then(Value::as_str);
    let amount = || field("currency").and(field("text")).map(str::to_owned);
    let item = || Some(format!("{}, {}: {}", field("id")?, field("state")?, field("title")?));
    let step = || {
        Some(format!("{}, {}", field("name")?, field("state")?))
            .filter(|_| value.as_object().is_some_and(|all| all.len() == 2))
    };
    let setting =
        || Some(format!("{}: {}", value[0].as_str()?, value[1].as_str()?)).filter(|_| value[2].is_null());
    amount().or_else(item).or_else(step).or_else(setting).or_else(|| field("in_words").map(str::to_owned))
}
