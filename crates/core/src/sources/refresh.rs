//! The steady read: the rows that are new, changed or unfinished, and no others.

use std::collections::{HashSet, VecDeque};
use std::time::{Duration, Instant};

use super::session::{Queue, Session};
use super::table::Serial;
use crate::Result;
use crate::config::{Field, SourceKind, Stage};
use crate::mirror::Mirror;
use crate::store::sql;
use crate::time::Timestamp;

/// A transaction may commit this long after it took its ids and times. The full pass finds later ones.
const OVERLAP: Duration = Duration::from_secs(120);
const SHORTEST_OVERLAP: Duration = Duration::from_secs(1);
/// How far back a new source is read for finished rows, so that a healthy one does not look empty.
const FIRST_IDS: i64 = 100;
const FIRST_TIME: Duration = Duration::from_secs(3600);
/// With more news than this, a full pass takes over.
const MOST_NEWS: usize = 50_000;

/// How far the source has been read.
#[derive(Clone)]
pub(super) struct Marks {
    time: Timestamp,
    /// It shrinks while the source is so busy that the usual one would be mostly old news.
    overlap: Duration,
    /// The highest id at the start of each recent refresh, oldest first.
    ids: VecDeque<(Timestamp, i64)>,
    /// What the overlap gave last time: ids, with their `updated_at` if that found them.
    listed: HashSet<(String, Option<String>)>,
    /// Whether `updated_at` can be searched without a scan.
    pub updates_are_cheap: Option<bool>,
}

impl Marks {
    pub fn resume(read_at: Option<Timestamp>, from_id: Option<i64>, now: Timestamp) -> Self {
        let ids = from_id.map(|id| (now, id)).into_iter().collect();
        Self {
            time: read_at.unwrap_or(now - FIRST_TIME),
            overlap: OVERLAP,
            ids,
            listed: HashSet::new(),
            updates_are_cheap: None,
        }
    }

    /// Call it before the first full pass, so that the first refresh finds what came during it.
    pub fn start_at(&mut self, serial: Option<Serial>, now: Timestamp) {
        if let Some(serial) = serial.filter(|_| self.ids.is_empty()) {
            self.ids.push_back((now, serial.highest.saturating_sub(FIRST_IDS)));
        }
    }
}

pub(super) struct Refresh {
    started_at: Timestamp,
    pub queue: Queue,
    /// They count once every row has been mirrored.
    pub marks: Marks,
    pub overflowed: bool,
    unfinished: i64,
    waiting_since: Option<Timestamp>,
    overdue: i64,
}

impl Refresh {
    pub async fn start(session: &mut Session, before: &Marks) -> Result<Self> {
        let mut db = session.read().await?;
        let (now, unfinished) = (db.now().await?, session.shelf.unfinished(&mut db).await?);
        drop(db);
        let started = Instant::now();
        let mut marks = Marks { listed: HashSet::new(), ids: before.ids.clone(), ..*before };
        let (mut news, mut overflowed) = (Vec::new(), false);
        for (condition, stamp) in searches(session, &mut marks, now).await? {
            let rows = session.table.list(&mut session.connection, &condition, stamp, MOST_NEWS).await?;
            overflowed |= rows.len() >= MOST_NEWS;
            for listed in rows.into_iter().filter_map(|(id, stamp)| Some((id?, stamp))) {
                news.extend((!before.listed.contains(&listed)).then(|| listed.0.clone()));
                marks.listed.insert(listed);
            }
        }
        marks.time = now;
        marks.overlap = match marks.listed.len() {
            many if many > MOST_NEWS / 2 => (marks.overlap / 2).max(SHORTEST_OVERLAP),
            few if few < MOST_NEWS / 8 => (marks.overlap * 2).min(OVERLAP),
            _ => marks.overlap,
        };
        // A table that holds only unfinished rows reuses ids, or has none to go by.
        if holds_only_unfinished(session) {
            news.extend(marks.listed.drain().map(|(id, _)| id));
        } else if overflowed {
            news.clear();
            marks.listed.clear();
            marks.ids.drain(..marks.ids.len().saturating_sub(1));
            marks.time = now + marks.overlap;
        }
        let ids = unfinished.into_iter().map(|(id, _)| id).chain(news);
        let queue = Queue::new(ids, started.elapsed());
        if queue.is_done() {
            // A source whose columns have changed must not pass for an idle one.
            session.table.rows(&mut session.connection, "1 = 0", false).await?;
        }
        Ok(Self { started_at: now, queue, marks, overflowed, unfinished: 0, waiting_since: None, overdue: 0 })
    }

    pub async fn advance(&mut self, session: &mut Session) -> Result<()> {
        for mirror in self.queue.sync_some(session).await? {
            self.count(&mirror, session);
        }
        Ok(())
    }

    fn count(&mut self, mirror: &Mirror, session: &Session) {
        let (row, kind) = (&mirror.row, session.shelf.kind);
        self.unfinished += i64::from(match kind {
            SourceKind::Orders => row.stage == Stage::Open,
            _ => !row.stage.is_finished(),
        });
        // A job may run for hours. A message that a relay has picked up should be gone in a moment.
        let should_leave = match kind {
            SourceKind::Orders => false,
            SourceKind::Runs => row.stage == Stage::Open,
            SourceKind::Messages => matches!(row.stage, Stage::Open | Stage::Running),
        };
        if !should_leave || mirror.unreadable.is_some() {
            return;
        }
        let due_since = row.next_attempt_at.map_or(mirror.since, |next| next.max(mirror.since));
        self.overdue += i64::from(due_since + session.source().stalled_after() <= self.started_at);
        let waiting_since = if mirror.is_retrying() { mirror.created_at() } else { due_since };
        if waiting_since <= self.started_at {
            self.waiting_since =
                Some(self.waiting_since.map_or(waiting_since, |since| since.min(waiting_since)));
        }
    }

    /// `error` is that of a full pass, which a good refresh does not mend.
    pub async fn finish(
        &self,
        session: &Session,
        fresh_for: Duration,
        error: Option<&String>,
        trace_error: Option<&String>,
    ) -> Result<()> {
        let mut tx = session.write().await?;
        sql("UPDATE unstuck_sources SET read_at = $2, read_from_id = $3, fresh_until = @now + $4, error = $5,
               failing_since = CASE WHEN $5 IS NOT NULL THEN failing_since END, unfinished = $6, waiting_since = $7,
               stalled = CASE WHEN left_at <= $8 THEN $9 ELSE 0 END, trace_error = $10 WHERE name = $1")
        .bind(&session.shelf.source)
        .bind(self.started_at)
        .bind(self.marks.ids.front().map(|(_, id)| *id))
        .bind(fresh_for)
        .bind(error)
        .bind(self.unfinished)
        .bind(self.waiting_since)
        .bind(self.started_at - session.source().stalled_after())
        .bind(self.overdue)
        .bind(trace_error)
        .execute(&mut tx)
        .await?;
        tx.commit().await
    }
}

fn holds_only_unfinished(session: &Session) -> bool {
    session.shelf.kind != SourceKind::Orders && !session.source().shows_done()
}

/// The conditions that find new and changed rows, each with the column that tells a change.
async fn searches(
    session: &mut Session,
    marks: &mut Marks,
    now: Timestamp,
) -> Result<Vec<(String, Option<Field>)>> {
    let (start, since) = (session.window(now), marks.time - marks.overlap);
    let is_all_open = holds_only_unfinished(session);
    let Session { table, connection, .. } = session;
    let window = table.window(connection, start).await?;
    if is_all_open {
        return Ok(vec![(format!("{window} AND {}", table.unfinished(connection, now).await?), None)]);
    }
    let (serial, mut searches) = (table.serial(connection).await?, Vec::new());
    let from_id = serial.and_then(|serial| Some(marks.ids.front()?.1.min(serial.highest)));
    searches.extend(from_id.map(|id| (format!("{} > {id}", table.column(Field::Id)), None)));
    if from_id.is_none() || !serial.is_some_and(Serial::rises) {
        let condition = match table.bound(connection, Field::CreatedAt, since).await? {
            Some(bound) => format!("{} >= {bound}", table.column(Field::CreatedAt)),
            None => table.unfinished(connection, now).await?,
        };
        searches.push((condition, None));
    }
    if marks.updates_are_cheap != Some(false) {
        let bound = table.bound(connection, Field::UpdatedAt, since).await?;
        let condition = bound.map(|bound| format!("{} >= {bound}", table.column(Field::UpdatedAt)));
        let is_cheap = match &condition {
            _ if marks.updates_are_cheap.is_some() || serial.is_some_and(Serial::is_small) => true,
            Some(condition) => !table.scans(connection, condition).await?,
            None => false,
        };
        marks.updates_are_cheap = Some(is_cheap);
        let changed = condition.filter(|_| is_cheap).map(|condition| format!("{condition} AND {window}"));
        searches.extend(changed.map(|changed| (changed, Some(Field::UpdatedAt))));
    }
    match serial {
        Some(serial) => marks.ids.push_back((now, serial.highest)),
        None => marks.ids.clear(),
    }
    while marks.ids.get(1).is_some_and(|(at, _)| *at + marks.overlap <= now) {
        marks.ids.pop_front();
    }
    Ok(searches)
}
