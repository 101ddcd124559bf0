//! `attention` and `search`.

use std::fmt::Write;

use unstuck_core::Result;
use unstuck_core::api::{Attention, Group};
use unstuck_core::cause::{count_of, readable};
use unstuck_core::money::Money;

use crate::output::table;
use crate::{Client, ask};

pub async fn show(client: &Client) -> Result<()> {
    client.output.print(&ask!(client, Attention), |Attention { groups, more, alerts }| {
        let mut text = String::new();
        for alert in alerts {
            let _ = writeln!(text, "{}\n  {}\n", alert.title, alert.why.as_deref().unwrap_or_default());
        }
        for group in groups {
            let _ = writeln!(text, "{}", describe(group));
        }
        if *more > 0 {
            let _ = writeln!(text, "And {} in smaller groups.", count_of(*more, "item"));
        }
        if text.is_empty() { "Nothing needs attention.".into() } else { text }
    });
    Ok(())
}

fn describe(Group { id, kind, title, why, at_risk, recommended, .. }: &Group) -> String {
    let money =
        if at_risk.is_empty() { String::new() } else { format!(" ({} at risk)", Money::in_words(at_risk)) };
    let next = match recommended {
        Some(action) => format!("unstuck {} {kind}s --group {id} --reason TEXT", action.verb),
        None => format!("unstuck list {kind}s --group {id}"),
    };
    format!("{title}{money}\n  {}\n  {next}\n", readable(why))
}

/// The group with this id, if it is one of this kind.
pub async fn group(client: &Client, kind: unstuck_core::item::Kind, id: &str) -> Result<Group> {
    let is_it = |group: &Group| group.kind == kind && group.id.eq_ignore_ascii_case(id.trim());
    ask!(client, Attention).groups.into_iter().find(is_it).ok_or_else(|| {
        unstuck_core::Error::refused(format!(
            "No group of {kind}s has the id `{id}` now. See `unstuck attention`."
        ))
    })
}

pub async fn search(client: &Client, words: Vec<String>) -> Result<()> {
    client.output.print(&ask!(client, Search { text: words.join(" ") }), |hits| {
        let rows = hits.iter().map(|hit| {
            let item = hit.common();
            [hit.kind().to_string(), item.id, item.state, item.title]
        });
        if hits.is_empty() {
            "Nothing was found.".into()
        } else {
            table(["KIND", "ID", "STATE", "WHAT"], rows)
        }
    });
    Ok(())
}
