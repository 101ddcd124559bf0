//! A message's state in words, and the commands allowed on it.

use super::{Delivery, MessageFacts};
use crate::cause::{count_of, readable};
use crate::item::{Action, Item, Verb};
use crate::mirror::{Attachment, Mirror};
use crate::outbox::MessageState::{self, Failed, Held, Pending, Retrying, Sent, Stuck, Unrouted};
use crate::store::{Flag, Json};
use crate::time::Timestamp;

#[derive(sqlx::FromRow)]
pub(super) struct Stored {
    pub id: i64,
    public_id: String,
    topic: Vec<u8>,
    ordering_key: Option<Vec<u8>>,
    created_at: Timestamp,
    source: String,
    version: i64,
    unrouted: Option<MessageState>,
    mirror: Option<Json<Mirror>>,
    #[sqlx(try_from = "Flag")]
    is_erased: bool,
    #[sqlx(flatten)]
    attachment: Attachment,
}

pub(super) fn describe(stored: Stored, deliveries: Vec<Delivery>) -> Item<MessageFacts> {
    let worst = deliveries.iter().min_by_key(|delivery| delivery.state);
    let state = worst.map(|delivery| delivery.state).or(stored.unrouted).unwrap_or(Pending);
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    let (topic, ordering_key) = (text(&stored.topic), stored.ordering_key.as_deref().map(text));
    let why = match (worst, state) {
        (Some(_), Sent) => format!("Delivered to {}.", names(&deliveries, |_| true)),
        (Some(delivery), _) => why(delivery),
        (None, Unrouted) => "No destination takes this topic. It is sent as soon as one does.".into(),
        (None, Failed) => "A person gave up on it before it had a destination.".into(),
        (None, _) => "Waiting for an agent to route it.".into(),
    };
    let mut item = Item {
        id: stored.public_id,
        state: state.to_string(),
        tone: state.tone(),
        title: readable(
            &ordering_key.as_ref().map_or_else(|| topic.clone(), |key| format!("{topic} · {key}")),
        ),
        why: Some(why),
        cause: worst.and_then(|delivery| delivery.cause.clone()),
        source: stored.source,
        // An acknowledgement raises the version without rewriting the row. A failed attempt does not,
        // or nobody could act on a message that is being retried.
        version: stored.version + deliveries.iter().filter(|delivery| delivery.state == Sent).count() as i64,
        at: stored.created_at,
        actions: vec![
            retry(state, &deliveries, stored.is_erased),
            fail(state, &deliveries, ordering_key.is_some()),
        ],
        facts: MessageFacts { topic, ordering_key, deliveries, origin: None, row: stored.id },
    };
    if let Some(Json(mirror)) = stored.mirror {
        mirror.dress(&mut item, &stored.attachment, "relay", "Fail");
        item.facts.origin = Some(mirror.origin(&stored.attachment));
        for delivery in item.facts.deliveries.iter_mut().filter(|delivery| delivery.state == Retrying) {
            delivery.next_attempt_at = mirror.row.next_attempt_at;
        }
    }
    item
}

fn why(delivery: &Delivery) -> String {
    let Delivery { destination, attempts, .. } = delivery;
    let failures = || {
        format!(
            "{} to {destination}: {}",
            count_of(*attempts, "failed attempt"),
            delivery.last_error.as_deref().unwrap_or_default()
        )
    };
    match (delivery.state, &delivery.waits_behind, &delivery.destination_trouble) {
        (Stuck, ..) => format!("Needs a person after {}", failures()),
        (Retrying, ..) => format!("Will be tried again after {}", failures()),
        (Failed, ..) => format!("A person gave up on delivering it to {destination}."),
        (_, Some(earlier), _) => format!("Waiting behind {earlier}, which has the same ordering key."),
        (_, None, Some(trouble)) => format!("Waiting for {destination}, which is {trouble}."),
        (_, None, None) => format!("On its way to {destination}."),
    }
}

fn names(deliveries: &[Delivery], wanted: impl Fn(&Delivery) -> bool) -> String {
    let names: Vec<_> = deliveries
        .iter()
        .filter(|delivery| wanted(delivery))
        .map(|delivery| &*delivery.destination)
        .collect();
    names.join(", ")
}

impl Delivery {
    pub(super) fn is_troubled(&self) -> bool {
        matches!(self.state, Stuck | Retrying)
    }

    pub(super) fn can_be_revived(&self) -> bool {
        self.state == Failed && self.destination_trouble.as_deref() != Some("forgotten")
    }
}

/// While any delivery is in trouble, a retry is for those alone, and leaves earlier decisions to fail standing.
fn retry(state: MessageState, deliveries: &[Delivery], is_erased: bool) -> Action {
    const OUT_OF_ORDER: &str =
        "It was given up on, so it arrives out of order: later messages with its key may be there already.";
    let (troubled, revivable) =
        (names(deliveries, Delivery::is_troubled), names(deliveries, Delivery::can_be_revived));
    let allowed = |effect| Action::allowed(Verb::Retry, "Retry", effect);
    let off = |why: &str| Action::off(Verb::Retry, "Retry", why);
    match state {
        Stuck => allowed(format!(
            "Delivers it to {troubled} again now, under the same id, with a fresh retry window."
        ))
        .recommended(),
        Retrying => allowed(format!("Delivers it to {troubled} again now, under the same id.")),
        Failed if is_erased => off("Its payload has been erased, so there is nothing to deliver."),
        _ if !revivable.is_empty() => {
            allowed(format!("Delivers it to {revivable}, under the same id. {OUT_OF_ORDER}")).dangerous()
        }
        Failed if deliveries.is_empty() => allowed(format!("Routes it again. {OUT_OF_ORDER}")).dangerous(),
        Failed => off("Its destination has been forgotten."),
        Unrouted => off("No destination takes its topic. Add one to the config, and it is sent by itself."),
        Held => off("It waits behind an earlier message with its key. Retry or fail that one."),
        Pending => off("It is already on its way."),
        Sent => off("It has been delivered."),
    }
}

/// While any delivery is in trouble, those alone are given up: the other destinations still get it.
pub(super) fn to_fail(deliveries: &[Delivery]) -> impl Fn(&Delivery) -> bool {
    let any_troubled = deliveries.iter().any(Delivery::is_troubled);
    move |delivery| if any_troubled { delivery.is_troubled() } else { delivery.state.is_open() }
}

fn fail(state: MessageState, deliveries: &[Delivery], has_key: bool) -> Action {
    match state {
        Sent => Action::off(Verb::Fail, "Fail", "It has been delivered."),
        Failed => Action::off(Verb::Fail, "Fail", "It has been given up on already."),
        _ => {
            let to = if deliveries.is_empty() {
                String::new()
            } else {
                format!(" to {}", names(deliveries, to_fail(deliveries)))
            };
            let key = if has_key { " Later messages with its key go ahead." } else { "" };
            Action::allowed(
                Verb::Fail,
                "Fail",
                format!("Gives up on delivering it{to}, and keeps it here.{key}"),
            )
        }
    }
}
