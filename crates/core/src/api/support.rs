//! Adds people's commands to the support desk's timelines.

use crate::Result;
use crate::commands::log;
use crate::item::{CommandState, Event, Kind, Tone};
use crate::orders::support::{self, SupportAnswer, SupportQuery};
use crate::store::Store;

pub(super) async fn search(store: &Store, query: &SupportQuery) -> Result<SupportAnswer> {
    let mut answer = support::search(store, query).await?;
    let db = &mut store.read().await?;
    for case in &mut answer.cases {
        let payments = case.payments.iter().map(|item| (Kind::Payment, &item.id));
        let orders = case.orders.iter().map(|item| (Kind::Order, &item.id));
        let findings = case.findings.iter().map(|item| (Kind::Finding, &item.id));
        let targets: Vec<_> = payments.chain(orders).chain(findings).collect();
        for command in log::on_items(db, &targets).await? {
            let went_wrong = matches!(command.state, CommandState::Refused | CommandState::Failed);
            let text = format!(
                "{} sent {} on {} {} (\"{}\"), {}: {}",
                command.actor,
                command.verb,
                command.kind,
                command.target,
                command.reason,
                command.state,
                command.detail
            );
            case.timeline.push(Event {
                at: command.at,
                tone: if went_wrong { Tone::Warn } else { Tone::Quiet },
                text,
            });
        }
        case.timeline.sort_by_key(|event| event.at);
    }
    Ok(answer)
}
