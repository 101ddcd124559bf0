//! What needs a person, grouped by cause, worst first.

use std::cmp::Reverse;

use serde::Serialize;
use sha2::{Digest, Sha256};
use ts_rs::TS;

use super::{AnyItem, kinds};
use crate::alerts::{AlertFacts, Alerts};
use crate::cause::count_of;
use crate::item::tally::{self, Trouble};
use crate::item::{Action, Item, Kind, ListQuery, Tone, Verb, Work};
use crate::money::Money;
use crate::store::Db;
use crate::time::Timestamp;
use crate::{Result, orders};

const MOST_GROUPS: usize = 40;

#[derive(Debug, Clone, Serialize, TS)]
pub struct Attention {
    pub groups: Vec<Group>,
    /// Items in lesser groups, beyond the 40 that are given.
    pub more: i64,
    /// Open alerts about something that no group holds.
    pub alerts: Vec<Item<AlertFacts>>,
}

/// Items of one kind, in one state and place, with one cause.
#[derive(Debug, Clone, Serialize, TS)]
pub struct Group {
    /// The same for as long as it is the same trouble.
    pub id: String,
    pub kind: Kind,
    pub state: String,
    pub tone: Tone,
    pub count: i64,
    /// Such as "1,204 messages to invoicing are stuck".
    pub title: String,
    /// The cause, as it reads on the newest item.
    pub why: String,
    pub newest_id: String,
    pub newest_version: i64,
    pub newest_at: Timestamp,
    pub at_risk: Vec<Money>,
    /// As it stands on the newest item. For the whole group, preview its verb with `query`.
    pub recommended: Option<Action>,
    pub query: ListQuery,
}

pub(super) async fn attention(db: &mut Db) -> Result<Attention> {
    let mut troubles = tally::troubles(db).await?;
    troubles.sort_by_cached_key(|trouble| (urgency(trouble), Reverse(trouble.count), id_of(trouble)));
    let open = Alerts::list(db, &ListQuery::in_state("open")).await?.items;
    let mut alerts = Vec::new();
    for alert in open {
        if !is_about(db, &alert, &troubles).await? {
            alerts.push(alert);
        }
    }
    let lesser = troubles.split_off(troubles.len().min(MOST_GROUPS));
    let mut groups = Vec::new();
    for trouble in troubles {
        groups.extend(group(db, trouble).await?);
    }
    groups.sort_by_key(|group| group.tone != Tone::Bad);
    Ok(Attention { groups, more: lesser.iter().map(|trouble| trouble.count).sum(), alerts })
}

/// Customers' money comes first, and what may still mend by itself comes last.
fn urgency(trouble: &Trouble) -> u8 {
    match (trouble.kind, &*trouble.state) {
        (Kind::Finding, _) => 0,
        (Kind::Order, "undo_stuck") => 1,
        (_, "retrying" | "open" | "compensating") => 3,
        _ => 2,
    }
}

fn id_of(Trouble { kind, state, place, cause, .. }: &Trouble) -> String {
    hex::encode(&Sha256::digest([kind.as_str(), state, place, cause].join("\0"))[..4])
}

async fn is_about(db: &mut Db, alert: &Item<AlertFacts>, troubles: &[Trouble]) -> Result<bool> {
    let problem = &alert.facts.problem;
    let Some(kind) = problem.look_at.filter(|kind| troubles.iter().any(|trouble| trouble.kind == *kind))
    else {
        return Ok(false);
    };
    let item = kinds::find(db, kind, problem.look_at_id.as_slice()).await?.pop();
    let state = item.map(|item| item.common().state).or(problem.look_at_state.clone());
    // A list of all open orders says more than the few of them that are failing.
    let has_group = |trouble: &Trouble| trouble.kind == kind && Some(&trouble.state) == state.as_ref();
    Ok(troubles.iter().any(|trouble| has_group(trouble) && urgency(trouble) < 3))
}

async fn group(db: &mut Db, trouble: Trouble) -> Result<Option<Group>> {
    let query = ListQuery {
        place: Some(trouble.place.clone()).filter(|place| !place.is_empty()),
        cause: Some(trouble.cause.clone()),
        ..ListQuery::in_state(&trouble.state)
    };
    let newest =
        kinds::list(db, trouble.kind, &ListQuery { limit: Some(1), ..query.clone() }).await?.items.pop();
    // A message's own `why` tells of its worst destination, which may be another.
    let error = match &newest {
        Some(AnyItem::Message(message)) => {
            let here = message.facts.deliveries.iter().find(|delivery| delivery.destination == trouble.place);
            here.and_then(|delivery| delivery.last_error.clone())
        }
        _ => None,
    };
    let Some(newest) = newest.map(|item| item.common()) else { return Ok(None) };
    let retry = newest.allowed(Verb::Retry).ok().filter(|retry| !retry.dangerous);
    let recommended = newest.actions.iter().find(|action| action.recommended).or(retry).cloned();
    let (title, why, at_risk) = match trouble.kind {
        Kind::Finding => {
            let (title, at_risk) = orders::open_findings(db, &trouble.cause, trouble.count).await?;
            (title, format!("{} {}", newest.title, newest.why.unwrap_or_default()), at_risk)
        }
        _ => (title(&trouble), error.or(newest.why).unwrap_or_default(), Vec::new()),
    };
    Ok(Some(Group {
        id: id_of(&trouble),
        tone: if urgency(&trouble) == 3 { Tone::Warn } else { newest.tone },
        kind: trouble.kind,
        state: trouble.state,
        count: trouble.count,
        title,
        why,
        newest_id: newest.id,
        newest_version: newest.version,
        newest_at: newest.at,
        at_risk,
        recommended,
        query,
    }))
}

fn title(Trouble { kind, state, place, count, .. }: &Trouble) -> String {
    let (items, place) = (count_of(*count, kind.as_str()), crate::cause::readable(place));
    let (are, were, have) = if *count == 1 { ("is", "was", "has") } else { ("are", "were", "have") };
    let subject = match kind {
        Kind::Message if state == "unrouted" => format!("{items} about {place}"),
        Kind::Message => format!("{items} to {place}"),
        Kind::Order if place == crate::item::LOCAL => items,
        Kind::Order => format!("{items} in {place}"),
        _ => format!("{items} of {place}"),
    };
    match &**state {
        "unrouted" => format!("{subject} {have} no destination"),
        "retrying" => format!("{subject} {are} being retried"),
        "open" | "compensating" => format!("{subject} {have} a failing step"),
        "undo_stuck" => format!("{subject} cannot be undone"),
        "failed" => format!("{subject} failed"),
        "missed" => format!("{subject} did not start"),
        "interrupted" => format!("{subject} {were} interrupted"),
        state => format!("{subject} {are} {}", state.replace('_', " ")),
    }
}
