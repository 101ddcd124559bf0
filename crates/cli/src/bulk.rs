//! A command for many items: its preview, its confirmation and its progress.

use std::fmt::Write;
use std::process::ExitCode;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use tokio_util::sync::CancellationToken;
use unstuck_core::api::{AnyDetail, Detail};
use unstuck_core::bulk::{BulkFacts, BulkMore, BulkState, Seen, Selection, Skipped, digest};
use unstuck_core::cause::grouped;
use unstuck_core::commands::CommandRequest;
use unstuck_core::item::{Kind, Verb};
use unstuck_core::{Error, Result};

use crate::arguments::{Target, Targets};
use crate::{Client, FAULT, REFUSED, ask, attention, command};

type Bulk = Detail<BulkFacts, BulkMore>;

/// One id with no other choice is an ordinary command.
pub async fn run(client: &Client, verb: Verb, targets: Targets) -> Result<ExitCode> {
    let Targets { kind, mut ids, group, all, dry_run, filter, sending } = targets;
    let ways = [!ids.is_empty(), group.is_some(), all, !filter.is_empty()];
    if ways.into_iter().filter(|chosen| *chosen).count() != 1 {
        return Err(Error::invalid(
            "Choose items in one way: by id, by filters such as --state, by --group, or --all.",
        ));
    }
    if ids.len() == 1 && !dry_run {
        return command::run(client, verb, Target { kind, id: ids.remove(0), sending }).await;
    }
    if sending.if_version.is_some() && ids.len() != 1 {
        return Err(Error::invalid(
            "--if-version is for one item. A bulk fixes each item's version by itself.",
        ));
    }
    let query = filter.clone().query()?;
    if !dry_run {
        command::require_reason(Verb::Confirm, &sending)?;
    }
    let earlier = match sending.key.clone().filter(|_| !dry_run) {
        Some(key) => ask!(client, FindCommand { key }).filter(|command| command.kind == Kind::Bulk),
        None => None,
    };
    // A repeat is known by what was typed: its group may be gone by now, and `--from 2h` has moved.
    let tag = serde_json::json!([verb, kind, ids, group, filter]).to_string();
    let bulk = if let Some(earlier) = earlier {
        let bulk = show(client, earlier.target).await?;
        if bulk.item.facts.tag != Some(digest(&tag)) {
            return Err(Error::refused(format!(
                "The key `{}` belongs to another command: {} ({}). Use a new key.",
                earlier.key, bulk.item.title, bulk.item.facts.scope
            )));
        }
        bulk
    } else {
        let selection = match (group, query) {
            (Some(id), _) => Selection::Query(attention::group(client, kind, &id).await?.query),
            (None, query) if ids.is_empty() => Selection::Query(query),
            _ => {
                Selection::Items(ids.into_iter().map(|id| Seen { id, version: sending.if_version }).collect())
            }
        };
        unwrap(*ask!(client, Preview { verb, kind, selection, tag: Some(tag) }))
    };
    let item = &bulk.item;
    if item.state == BulkState::Previewed.as_str() {
        if dry_run || item.facts.total == 0 {
            client.output.print(&bulk, preview);
            return Ok(if dry_run { ExitCode::SUCCESS } else { REFUSED.into() });
        }
        client.output.remark(&preview(&bulk));
        if !sending.yes {
            command::ask_leave()?;
        }
    }
    let sending = crate::arguments::Sending { yes: true, if_version: None, ..sending };
    command::run(client, Verb::Confirm, Target { kind: Kind::Bulk, id: bulk.item.id, sending }).await
}

/// Shows a confirmed bulk's progress until it ends. Ctrl-C stops it.
pub async fn follow(client: &Client, id: String, interrupted: CancellationToken) -> Result<ExitCode> {
    let style = ProgressStyle::with_template("{bar:40} {human_pos} of {human_len}. Ctrl-C stops it.");
    let bar = ProgressBar::no_length().with_style(style.expect("the template is valid"));
    let bulk = loop {
        let bulk = show(client, id.clone()).await?;
        let facts = &bulk.item.facts;
        bar.set_length(facts.total as u64);
        bar.set_position((facts.applied + facts.skipped_count) as u64);
        if bulk.item.state != BulkState::Running.as_str() {
            break bulk;
        }
        tokio::select! {
            () = tokio::time::sleep(Duration::from_millis(50)) => {}
            () = interrupted.cancelled() => {
                let (key, reason) = (uuid::Uuid::new_v4().to_string(), "Interrupted".into());
                let stop = CommandRequest { key, verb: Verb::Stop, kind: Kind::Bulk, id: id.clone(), if_version: None, reason };
                ask!(client, Command(stop));
                break show(client, id).await?;
            }
        }
    };
    bar.finish_and_clear();
    client.output.print(&bulk, report);
    let went_through = bulk.item.state == BulkState::Done.as_str() && bulk.more.failed == 0;
    Ok(if went_through { ExitCode::SUCCESS } else { FAULT.into() })
}

async fn show(client: &Client, id: String) -> Result<Bulk> {
    Ok(unwrap(*ask!(client, Show { kind: Kind::Bulk, id })))
}

fn unwrap(detail: AnyDetail) -> Bulk {
    match detail {
        AnyDetail::Bulk(bulk) => bulk,
        _ => unreachable!("a bulk was asked for"),
    }
}

fn preview(Detail { item, more, .. }: &Bulk) -> String {
    let why = item.why.as_deref().unwrap_or_default();
    let mut text = format!("Bulk {}: {} ({})\n{why}\n", item.id, item.title, item.facts.scope);
    for example in &more.examples {
        let _ = writeln!(text, "  {}: {}", example.id, example.effect);
    }
    text + &passed_over("Left out", &item.facts.left_out)
}

fn report(Detail { item, more, .. }: &Bulk) -> String {
    let mut text = format!("{}: {}\n", item.state, item.why.as_deref().unwrap_or_default());
    for (count, what) in
        [(more.under_way, "Waiting for an agent's outcome"), (more.failed, "Did not succeed")]
    {
        if count > 0 {
            let _ = writeln!(text, "{what}: {}. See: unstuck list commands", grouped(count as u64));
        }
    }
    text + &passed_over("Skipped", &item.facts.skipped)
}

fn passed_over(heading: &str, skipped: &[Skipped]) -> String {
    const NAMED: usize = 3;
    let line = |Skipped { why, count, ids }: &Skipped| {
        let others = if *count as usize > NAMED { ", …" } else { "" };
        format!(
            "{heading} {} ({}{others}): {why}\n",
            grouped(*count as u64),
            ids[..ids.len().min(NAMED)].join(", ")
        )
    };
    skipped.iter().map(line).collect()
}
