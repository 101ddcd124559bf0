//! Sources as items, and what is wrong with them.

use std::time::Duration;

use serde::Serialize;
use ts_rs::TS;

use super::row::Unreadable;
use super::shelf::Shelf;
use crate::cause::{self, count_of, readable};
use crate::config::{AlertSettings, SourceKind};
use crate::item::{
    Event, Instruction, Item, Kind, ListQuery, Outcome, Page, Problem, Severity, StateCount, Tone, Verb, Work,
};
use crate::mirror::{Attachment, SOURCE};
use crate::store::{Db, Flag, Tx, sql, text_enum};
use crate::time::{Timestamp, in_words};
use crate::worker::{claim, registry};
use crate::{Error, Result, outbox};

/// A shorter failure is a restart or a migration's lock, and alerts nobody.
const FAILING_FOR: Duration = Duration::from_secs(10);
const UNREADABLE_SHOWN: i64 = 50;

text_enum! {
    /// Worst first.
    pub enum SourceState {
        /// It cannot be read, or has not been for too long.
        Stale = "stale",
        /// Rows are due, and its own relay or worker takes none.
        Stalled = "stalled",
        /// Some of its rows cannot be read.
        Partial = "partial",
        Loading = "loading",
        Current = "current",
    }
}

impl SourceState {
    fn tone(self) -> Tone {
        match self {
            Self::Stale | Self::Stalled => Tone::Bad,
            Self::Partial => Tone::Warn,
            Self::Loading => Tone::Busy,
            Self::Current => Tone::Good,
        }
    }
}

#[derive(Debug, Clone, Serialize, TS)]
pub struct SourceFacts {
    pub holds: SourceKind,
    pub database: String,
    /// The table, the preset or "a query".
    pub reads: String,
    pub write_backs: Vec<Verb>,
    pub read_at: Option<Timestamp>,
    pub stale_since: Option<Timestamp>,
    pub full_pass_at: Option<Timestamp>,
    pub unfinished: i64,
    /// Of its unsent messages.
    pub oldest_at: Option<Timestamp>,
    /// Unfinished messages or runs from before `watch_from`, which are not mirrored. Null while unknown.
    pub older: Option<i64>,
    pub unreadable: i64,
}

#[derive(Debug, Clone, Serialize, TS)]
pub struct SourceMore {
    /// The first 50.
    pub unreadable: Vec<Unreadable>,
}

#[derive(sqlx::FromRow)]
struct Status {
    name: String,
    kind: SourceKind,
    created_at: Timestamp,
    read_at: Option<Timestamp>,
    fresh_until: Timestamp,
    error: Option<String>,
    failing_since: Option<Timestamp>,
    trace_error: Option<String>,
    full_pass_at: Option<Timestamp>,
    older: Option<i64>,
    without_id: i64,
    unfinished: i64,
    waiting_since: Option<Timestamp>,
    oldest_at: Option<Timestamp>,
    left_at: Timestamp,
    stalled: i64,
    unreadable: i64,
    #[sqlx(flatten)]
    attachment: Attachment,
    #[sqlx(try_from = "Flag")]
    offered: bool,
    now: Timestamp,
}

async fn all(db: &mut Db) -> Result<Vec<Status>> {
    let all = format!(
        "SELECT s.*, {}, {} AS offered, {} AS oldest_at, @now AS now,
           s.without_id + (SELECT count(*) FROM unstuck_unreadable_rows u WHERE u.source = s.name) AS unreadable
         FROM unstuck_sources s",
        Attachment::columns("s.name"),
        registry::offered(SOURCE, "s.name"), outbox::mirrored::oldest_at("s.name")
    );
    let mut all: Vec<Status> = sql(all).all(db).await?;
    all.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(all)
}

impl Status {
    fn state(&self) -> SourceState {
        match self {
            _ if self.attachment.stale_since.is_some() => SourceState::Stale,
            Self { read_at: None, .. } => SourceState::Loading,
            Self { stalled: 1.., .. } => SourceState::Stalled,
            Self { unreadable: 1.., .. } => SourceState::Partial,
            _ => SourceState::Current,
        }
    }

    /// What it holds, and what works that off.
    fn nouns(&self) -> (&str, &str) {
        match self.kind {
            SourceKind::Orders => ("open order", "shop"),
            SourceKind::Messages => ("unsent message", "relay"),
            SourceKind::Runs => ("unfinished job", "worker"),
        }
    }

    fn why(&self) -> String {
        let noun = self.nouns().0;
        match self.state() {
            SourceState::Stale => {
                let cause = self.error.as_deref().unwrap_or("No agent is reading it");
                let shown = match self.read_at {
                    Some(read_at) => format!("Its rows are shown as they were at {read_at}."),
                    None => "It has never been read in full, so its rows are missing.".into(),
                };
                format!("{}. {shown}", cause.trim_end_matches('.'))
            }
            SourceState::Loading => "It is being read for the first time.".into(),
            SourceState::Stalled => {
                format!(
                    "{} overdue, and none has been seen to leave since {}.",
                    count_of(self.stalled, noun),
                    self.left_at
                )
            }
            SourceState::Partial => {
                format!("{} cannot be read. The rest are current.", count_of(self.unreadable, "row"))
            }
            SourceState::Current => match self.older.filter(|older| *older > 0) {
                Some(older) => {
                    format!(
                        "{}, and {} from before watch_from.",
                        count_of(self.unfinished, noun),
                        cause::grouped(older as u64)
                    )
                }
                None => format!("{}.", count_of(self.unfinished, noun)),
            },
        }
    }

    fn item(&self) -> Item<SourceFacts> {
        let (state, summary) = (self.state(), self.attachment.summary());
        let forget = "Removes what was mirrored from it. Its own tables are not touched.";
        Item {
            id: self.name.clone(),
            state: state.to_string(),
            tone: state.tone(),
            title: self.name.clone(),
            why: Some(self.why()),
            cause: self.error.as_deref().map(cause::normalise),
            source: self.name.clone(),
            version: 1,
            at: self.created_at,
            actions: vec![registry::forget_action(self.offered, forget)],
            facts: SourceFacts {
                holds: self.kind,
                database: summary.map(|summary| summary.database.clone()).unwrap_or_default(),
                reads: summary.map(|summary| summary.reads.clone()).unwrap_or_default(),
                write_backs: summary.map(|summary| summary.write_backs.clone()).unwrap_or_default(),
                read_at: self.read_at,
                stale_since: self.attachment.stale_since,
                full_pass_at: self.full_pass_at,
                unfinished: self.unfinished,
                oldest_at: self.oldest_at,
                older: self.older,
                unreadable: self.unreadable,
            },
        }
    }

    async fn unreadable(&self, db: &mut Db, most: i64) -> Result<Vec<Unreadable>> {
        let first = sql("SELECT id, why FROM unstuck_unreadable_rows WHERE source = $1 ORDER BY id LIMIT $2");
        let mut rows: Vec<Unreadable> = first.bind(&self.name).bind(most).all(db).await?;
        let nameless = || Unreadable {
            id: "NULL".into(),
            why: format!("{} with no id", count_of(self.without_id, "row")),
        };
        rows.extend((self.without_id > 0).then(nameless));
        Ok(rows)
    }
}

pub async fn problems(db: &mut Db, settings: &AlertSettings) -> Result<Vec<Problem>> {
    let mut problems = Vec::new();
    for status in all(db).await? {
        let (name, now, (noun, worker)) = (&status.name, status.now, status.nouns());
        let mut raise = |key: &str, severity, title: String, detail: String| {
            problems.push(
                Problem::new(format!("source-{key}:{name}"), severity, title, detail)
                    .about_item(Kind::Source, name),
            );
        };
        let waited = status.waiting_since.map_or(Duration::ZERO, |since| now.since(since));
        let is_failing = status.failing_since.is_some_and(|since| now.since(since) >= FAILING_FOR);
        match status.state() {
            // The registry reports one that no agent has.
            SourceState::Stale
                if status.offered && (is_failing || status.fresh_until + FAILING_FOR < now) =>
            {
                raise("stale", Severity::Critical, format!("Source {name} cannot be read"), status.why());
            }
            SourceState::Stalled => {
                let detail =
                    format!("{} Look at its {worker}: Unstuck does not do that work for it.", status.why());
                raise("stalled", Severity::Critical, format!("Nothing is leaving {name}"), detail);
            }
            SourceState::Partial | SourceState::Current
                if status.kind == SourceKind::Messages && waited >= settings.backlog_older_than.0 =>
            {
                let detail = format!(
                    "{}. The oldest has waited {}.",
                    count_of(status.unfinished, noun),
                    in_words(waited)
                );
                raise("late", Severity::Warning, format!("Messages in {name} are late"), detail);
            }
            _ => {}
        }
        if let Some(error) = &status.trace_error {
            let detail =
                format!("{error}. Until this is mended, payments without an order are not reported.");
            raise("untraced", Severity::Warning, format!("Payments cannot be looked up in {name}"), detail);
        }
        if status.unreadable > 0
            && let Some(first) = status.unreadable(db, 1).await?.first()
        {
            let title = format!("{} of {name} cannot be read", count_of(status.unreadable, "row"));
            let detail =
                format!("Row {}: {}. Mend the row, or the source's mapping.", readable(&first.id), first.why);
            raise("unreadable", Severity::Warning, title, detail);
        }
    }
    Ok(problems)
}

pub(super) async fn note_failure(tx: &mut Tx, source: &str, error: &Error) -> Result<()> {
    let noting = sql(
        "UPDATE unstuck_sources SET error = $2, failing_since = coalesce(failing_since, @now) WHERE name = $1",
    );
    noting.bind(source).bind(&error.message).execute(tx).await.map(drop)
}

pub struct Sources;

impl Work for Sources {
    type Facts = SourceFacts;
    type More = SourceMore;

    /// By name.
    async fn list(db: &mut Db, query: &ListQuery) -> Result<Page<Item<SourceFacts>>> {
        let (state, limit) = (query.state::<SourceState>()?, query.limit()?);
        let is_wanted = |each: &&Status| {
            state.is_none_or(|state| each.state() == state) && Some(&each.name) > query.after.as_ref()
        };
        let items = all(db).await?.iter().filter(is_wanted).take(limit as usize).map(Status::item).collect();
        Ok(Page::of(items, limit, |item| item.id.clone()))
    }

    async fn counts(db: &mut Db) -> Result<Vec<StateCount>> {
        let rows: Vec<_> = all(db).await?.iter().map(|status| (status.state(), 1)).collect();
        Ok(StateCount::tally(SourceState::ALL, &rows, SourceState::tone))
    }

    async fn find(db: &mut Db, id: &str) -> Result<Option<Item<SourceFacts>>> {
        Ok(all(db).await?.iter().find(|status| status.name == id.trim()).map(Status::item))
    }

    async fn details(db: &mut Db, item: &Item<SourceFacts>) -> Result<(Vec<Event>, SourceMore)> {
        let mut events = vec![Event { at: item.at, tone: Tone::Quiet, text: "Attached".into() }];
        let Some(status) = all(db).await?.into_iter().find(|status| status.name == item.id) else {
            return Ok((events, SourceMore { unreadable: Vec::new() }));
        };
        events.extend(status.failing_since.map(|at| Event {
            at,
            tone: Tone::Bad,
            text: "Reads began to fail".into(),
        }));
        Ok((events, SourceMore { unreadable: status.unreadable(db, UNREADABLE_SHOWN).await? }))
    }

    async fn lock(tx: &mut Tx, id: &str) -> Result<()> {
        claim::lock(tx, [super::resource(id.trim())]).await.map(drop)
    }

    async fn apply(tx: &mut Tx, item: &Item<SourceFacts>, _: &Instruction<'_>) -> Result<Outcome> {
        super::drop_mirror(tx, &Shelf { source: item.id.clone(), kind: item.facts.holds }).await?;
        registry::forget(tx, SOURCE, &item.id).await?;
        Ok(Outcome::done("Forgotten, with everything that was mirrored from it."))
    }
}
