use std::str::FromStr;

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::{Item, Tone};
use crate::time::Timestamp;
use crate::{Error, Result};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, TS, schemars::JsonSchema)]
#[ts(optional_fields = nullable)]
pub struct ListQuery {
    pub state: Option<String>,
    /// An item's `cause`, exactly. Empty asks for items that have none.
    pub cause: Option<String>,
    /// A message's destination, a run's activity or an order's source.
    pub place: Option<String>,
    /// An id, ordering key or email gives just what it names. Other text is looked for in any letter case.
    pub search: Option<String>,
    /// Of the item's `at`. `from` is included, and `to` is not.
    pub from: Option<Timestamp>,
    pub to: Option<Timestamp>,
    pub limit: Option<u32>,
    /// The `next` of the page before.
    pub after: Option<String>,
}

impl ListQuery {
    pub const MAX_LIMIT: u32 = 1000;

    pub fn in_state(state: &str) -> Self {
        Self { state: Some(state.into()), ..Self::default() }
    }

    pub fn search(&self) -> Option<&str> {
        self.search.as_deref().map(str::trim).filter(|text| !text.is_empty())
    }

    pub fn check(&self) -> Result<()> {
        const MOST_CHARS: usize = 1000;
        if [&self.cause, &self.place, &self.search]
            .into_iter()
            .flatten()
            .any(|text| text.chars().count() > MOST_CHARS)
        {
            return Err(Error::invalid("A filter has at most 1,000 characters."));
        }
        match self.from.zip(self.to) {
            Some((from, to)) if from > to => {
                Err(Error::invalid(format!("`from`, {from}, is after `to`, {to}.")))
            }
            _ => Ok(()),
        }
    }

    /// The filters beyond the state, for a kind that has few items.
    pub(super) fn admits<Facts>(&self, item: &Item<Facts>) -> bool {
        let mentions = |text: &str| {
            let said = [Some(&item.id), Some(&item.title), item.why.as_ref()];
            said.into_iter().flatten().any(|said| said.to_lowercase().contains(&text.to_lowercase()))
        };
        self.cause.as_deref().is_none_or(|cause| cause == item.cause.as_deref().unwrap_or_default())
            && self.place.as_ref().is_none_or(|place| *place == item.source)
            && self.from.is_none_or(|from| item.at >= from)
            && self.to.is_none_or(|to| item.at < to)
            && self.search().is_none_or(mentions)
    }

    pub fn in_words(&self) -> String {
        let filters = [
            self.state.as_ref().map(|state| format!("state {}", state.trim().to_lowercase())),
            self.place.as_ref().map(|place| format!("at {place}")),
            self.cause.as_ref().map(|cause| format!("cause \"{cause}\"")),
            self.search().map(|text| format!("matching \"{text}\"")),
            self.from.map(|from| format!("from {from}")),
            self.to.map(|to| format!("before {to}")),
        ];
        let words: Vec<_> = filters.into_iter().flatten().collect();
        if words.is_empty() { "all".into() } else { words.join(", ") }
    }

    pub fn state<State: FromStr<Err = Error>>(&self) -> Result<Option<State>> {
        self.state.as_deref().map(str::parse).transpose()
    }

    pub fn limit(&self) -> Result<i64> {
        match self.limit.unwrap_or(100) {
            limit @ 1..=Self::MAX_LIMIT => Ok(limit.into()),
            _ => Err(Error::invalid(format!("A page holds 1 to {} items", Self::MAX_LIMIT))),
        }
    }

    pub fn after<Cursor: FromStr>(&self) -> Result<Option<Cursor>> {
        let cursor = self.after.as_deref().map(str::parse).transpose();
        cursor.map_err(|_| Error::invalid("`after` is not the `next` of an earlier page"))
    }

    /// For a list made by `Page::by_time`: the time and id that its rows must sort before.
    pub fn after_time(&self) -> Result<(i64, String)> {
        let Some(cursor) = &self.after else { return Ok((i64::MAX, String::new())) };
        let (time, id) = cursor.split_once(':').unwrap_or_default();
        let time = Self { after: Some(time.into()), ..Self::default() }.after()?;
        Ok((time.unwrap_or_default(), id.into()))
    }
}

#[derive(Debug, Clone, Serialize, TS)]
pub struct Page<T> {
    pub items: Vec<T>,
    /// Present when there may be more. A filtered page may be short, or empty, and still have it.
    pub next: Option<String>,
}

impl<T> Page<T> {
    /// `rows` came from a query with this limit, and `cursor` says where a row stands in it.
    pub fn of(rows: Vec<T>, limit: i64, cursor: impl FnOnce(&T) -> String) -> Self {
        let next = rows.last().filter(|_| rows.len() as i64 >= limit).map(cursor);
        Self { items: rows, next }
    }

    /// The same page, with the items that its ids stand for.
    pub fn holding<U>(self, items: Vec<U>) -> Page<U> {
        Page { items, next: self.next }
    }

    pub fn map<U>(self, convert: impl FnMut(T) -> U) -> Page<U> {
        Page { items: self.items.into_iter().map(convert).collect(), next: self.next }
    }
}

impl<Facts> Page<Item<Facts>> {
    /// For items whose ids say nothing of their age.
    pub fn by_time(items: Vec<Item<Facts>>, limit: i64) -> Self {
        Self::of(items, limit, |item| format!("{}:{}", item.at.0, item.id))
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, TS)]
pub struct StateCount {
    pub state: String,
    pub tone: Tone,
    pub count: i64,
}

impl StateCount {
    /// One entry for each of `states`, from rows of state and count.
    pub fn tally<State>(states: &[State], rows: &[(State, i64)], tone: impl Fn(State) -> Tone) -> Vec<Self>
    where
        State: Copy + PartialEq + ToString,
    {
        let count = |state| rows.iter().filter(|row| row.0 == state).map(|row| row.1).sum();
        states
            .iter()
            .map(|&state| Self { state: state.to_string(), tone: tone(state), count: count(state) })
            .collect()
    }
}
