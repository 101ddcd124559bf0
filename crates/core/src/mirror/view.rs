//! A mirrored row in words, and the commands allowed on it.

use serde::Serialize;
use ts_rs::TS;

use super::{Attachment, Mirror};
use crate::cause::count_of;
use crate::config::Stage;
use crate::item::{Action, Event, Item, Tone, Verb};
use crate::time::Timestamp;

/// Where a mirrored item comes from.
#[derive(Debug, Clone, Serialize, TS)]
pub struct Origin {
    /// The source's own id for it.
    pub id: String,
    /// As the source words it.
    pub status: Option<String>,
    /// Its page in the shop's own admin.
    pub link: Option<String>,
    pub handed_back: bool,
    /// When its source was last read, if that is too long ago.
    pub stale_since: Option<Timestamp>,
    #[serde(skip)]
    pub(crate) mirror: Box<Mirror>,
}

impl Mirror {
    pub fn origin(&self, attachment: &Attachment) -> Origin {
        let link = attachment.summary().and_then(|summary| summary.link.as_ref()?.with_id(&self.row.id));
        Origin {
            id: self.row.id.clone(),
            status: self.row.status.clone(),
            link: link.map(String::from),
            handed_back: self.handed_back && self.row.stage == Stage::Open,
            stale_since: attachment.stale_since,
            mirror: self.clone().into(),
        }
    }

    /// Puts before `why` whatever makes it less than current.
    pub fn qualified(&self, source: &str, attachment: &Attachment, why: Option<String>) -> Option<String> {
        let caveats = [
            attachment.stale_since.map(|since| format!("Stale: {source} was last read at {since}.")),
            self.unreadable.as_ref().map(|cause| format!("Out of date, since {cause}.")),
            self.sending.map(|verb| format!("A {verb} is on its way to {source}.")),
        ];
        caveats.into_iter().chain([why]).flatten().reduce(|text, more| format!("{text} {more}"))
    }

    /// Why no command can be passed on now.
    pub fn hindrance(&self, source: &str) -> Option<String> {
        match (self.sending, &self.unreadable) {
            (Some(verb), _) => Some(format!("A {verb} is on its way to {source} already.")),
            (_, Some(cause)) => Some(format!("Its row cannot be read: {cause}.")),
            _ => self.deleted.then(|| format!("Its row has been deleted from {source}.")),
        }
    }

    /// `action`, if its source takes it.
    pub fn if_taken(&self, source: &str, attachment: &Attachment, action: Action) -> Action {
        let verb = action.verb;
        let unset = || {
            format!("Unstuck only reads {source}. To allow this, set `{verb}` under its [source.write_back].")
        };
        match self.hindrance(source).or_else(|| (!attachment.takes(verb)).then(unset)) {
            Some(why) if action.allowed => Action::off(verb, action.label, why),
            _ => action,
        }
    }

    /// Gives a message or a run its words and its commands. `worker` is what the source works it off with.
    pub fn dress<Facts>(
        &self,
        item: &mut Item<Facts>,
        attachment: &Attachment,
        worker: &str,
        fail_label: &str,
    ) {
        let (source, stage) = (&item.source, self.row.stage);
        let hand_back = format!(
            "Hands it back to the {worker} of {source}, to try now. Unstuck sends and runs nothing itself."
        );
        let retry = Action::allowed(Verb::Retry, "Retry", hand_back);
        let fail = Action::allowed(Verb::Fail, fail_label, format!("Tells {source} to give up on it."));
        let off = |action: &Action, why: &str| Action::off(action.verb, &*action.label, why);
        let actions = match stage {
            Stage::Open if self.handed_back => [off(&retry, "It has been handed back already."), fail],
            Stage::Open => [retry, fail],
            Stage::Failed => [retry.recommended(), fail],
            Stage::Cancelled => [retry.dangerous(), off(&fail, "It has been given up on already.")],
            Stage::Running => {
                [retry, fail].map(|action| off(&action, &format!("Its {worker} is at work on it.")))
            }
            Stage::Done | Stage::Paid => [retry, fail].map(|action| off(&action, "It is done.")),
        };
        item.actions = actions.map(|action| self.if_taken(source, attachment, action)).into();
        item.why = self.qualified(source, attachment, Some(self.why(source, worker)));
    }

    fn why(&self, source: &str, worker: &str) -> String {
        let after = match self.row.attempts {
            0 => String::new(),
            attempts => format!(" after {}", count_of(attempts, "attempt")),
        };
        let error = self.trouble().unwrap_or_default();
        match self.row.stage {
            Stage::Open if self.handed_back => format!("Handed back to the {worker} of {source}."),
            Stage::Open if self.is_retrying() => format!("Its {worker} will try again{after}: {error}"),
            Stage::Open => format!("Waiting for the {worker} of {source}."),
            Stage::Running => format!("The {worker} of {source} is at work on it."),
            Stage::Failed => format!("Failed{after}: {error}"),
            Stage::Cancelled if self.deleted => {
                format!("Its row was deleted from {source} before it was seen to be done.")
            }
            Stage::Cancelled => format!("Given up on in {source}."),
            _ if self.deleted => format!("Its row has left {source}, which deletes what is done."),
            _ => format!("Done by the {worker} of {source}."),
        }
    }

    pub fn ended_at(&self) -> Timestamp {
        self.row.done_at.unwrap_or(self.since).max(self.created_at())
    }

    /// A source keeps no history, so this is its start and its present.
    pub fn timeline<Facts>(&self, item: &Item<Facts>) -> Vec<Event> {
        let written = Event { at: item.at, tone: Tone::Quiet, text: format!("Written to {}", item.source) };
        let present = item.why.clone().filter(|_| self.ended_at() > item.at);
        [written]
            .into_iter()
            .chain(present.map(|text| Event { at: self.ended_at(), tone: item.tone, text }))
            .collect()
    }
}
