//! An agent's hold on one source: its claim, its connection, and the one step by which rows are mirrored.

use std::collections::{HashMap, HashSet};
use std::time::{Duration, Instant};

use super::connection::Connection;
use super::erased;
use super::fate::{Fate, Judge};
use super::row::Raw;
use super::shelf::Shelf;
use super::table::Table;
use crate::Result;
use crate::config::{Field, Source};
use crate::mirror::{Change, Mirror};
use crate::store::{Db, Tx, sql};
use crate::time::Timestamp;
use crate::worker::{Claim, Worker};

/// The most rows that one query reads, and one transaction mirrors.
pub(super) const BATCH: usize = 500;
const HISTORY: Duration = Duration::from_secs(86_400);
const TAKEN: &str = "a local order has the id that it would get";

pub(super) struct Session {
    pub worker: Worker,
    pub claim: Claim,
    pub shelf: Shelf,
    pub table: Table,
    pub connection: Connection,
}

impl Session {
    pub fn source(&self) -> &Source {
        &self.table.source
    }

    pub async fn read(&self) -> Result<Db> {
        self.worker.store.read().await
    }

    /// A transaction that holds the claim.
    pub async fn write(&self) -> Result<Tx> {
        let mut tx = self.worker.store.write_queue().await?;
        self.claim.hold(&mut tx).await?;
        Ok(tx)
    }

    pub fn window(&self, now: Timestamp) -> Timestamp {
        self.source().watch_from.unwrap_or_default().start(now)
    }

    /// Brings the mirror of these ids up to date, and writes only if something has changed. Returns
    /// them as they now stand, and how long the source took.
    pub async fn sync(&mut self, ids: &[String]) -> Result<(Vec<Mirror>, Duration)> {
        let started = Instant::now();
        let mut found = HashMap::<_, Vec<_>>::new();
        for raw in self.table.by_id(&mut self.connection, ids, false).await? {
            found.entry(raw.id().to_owned()).or_default().push(raw);
        }
        let cost = started.elapsed();
        let mut db = self.worker.store.read_queue().await?;
        let (now, before) = (db.now().await?, self.shelf.load(&mut db, ids).await?);
        let reported = sql("SELECT id, why FROM unstuck_unreadable_rows WHERE source = $1 AND id @in(id)");
        let reported =
            reported.bind(&self.shelf.source).texts("id", ids.iter().cloned()).all(&mut db).await?;
        let reported: HashMap<String, String> = reported.into_iter().collect();
        let mut fates = self.fates(ids, &before, &found, now);
        erased::in_rows(&mut db, &self.shelf.source, &mut fates).await?;
        drop(db);

        let differs = |id: &String, fate: &Fate| {
            fate.departed
                || fate.mirror.as_ref() != before.get(id)
                || fate.unreadable.as_ref() != reported.get(id)
        };
        let changed: Vec<_> =
            ids.iter().zip(&fates).filter(|(id, fate)| differs(id, fate)).map(|(id, _)| id.clone()).collect();
        let mirrors: Vec<_> = fates.into_iter().filter_map(|fate| fate.mirror).collect();
        if !changed.is_empty() {
            let payloads = self.payloads(&before, &mirrors).await?;
            self.record(&changed, &found, payloads, now).await?;
        }
        Ok((mirrors, cost))
    }

    fn fates(
        &self,
        ids: &[String],
        before: &HashMap<String, Mirror>,
        found: &HashMap<String, Vec<Raw>>,
        now: Timestamp,
    ) -> Vec<Fate> {
        let config = &self.worker.config;
        let kept = HISTORY.min(config.outbox.keep_sent.0).min(config.schedule.keep_runs.0);
        let judge = Judge { source: self.source(), now, window: self.window(now), history: now - kept };
        ids.iter().map(|id| judge.fate(before.get(id), found.get(id).map_or(&[], Vec::as_slice))).collect()
    }

    /// A payload is read once. SQLite gives a deleted row's id to the next one, which is then new too.
    async fn payloads(
        &mut self,
        before: &HashMap<String, Mirror>,
        after: &[Mirror],
    ) -> Result<HashMap<String, String>> {
        let is_new = |mirror: &&Mirror| {
            let is_other = |before: &Mirror| before.deleted || before.row.created_at != mirror.row.created_at;
            self.source().has(Field::Payload)
                && !mirror.deleted
                && before.get(&mirror.row.id).is_none_or(is_other)
        };
        let new: Vec<_> = after.iter().filter(is_new).map(|mirror| mirror.row.id.clone()).collect();
        let rows = self.table.by_id(&mut self.connection, &new, true).await?;
        let payload = |mut raw: Raw| Some((raw.id().to_owned(), raw.values.remove(&Field::Payload)?.text));
        Ok(rows.into_iter().filter_map(payload).collect())
    }

    /// Judges the rows again under their locks, since a command may have come in between.
    async fn record(
        &self,
        ids: &[String],
        found: &HashMap<String, Vec<Raw>>,
        mut payloads: HashMap<String, String>,
        now: Timestamp,
    ) -> Result<()> {
        let mut tx = self.write().await?;
        let mut before = self.shelf.lock(&mut tx, ids).await?;
        let (mut changes, mut gone, mut unreadable, mut departures) =
            (Vec::new(), Vec::new(), Vec::new(), 0_i64);
        let mut fates = self.fates(ids, &before, found, now);
        erased::in_rows(&mut tx, &self.shelf.source, &mut fates).await?;
        erased::in_payloads(&mut tx, &fates, &mut payloads).await?;
        for (id, fate) in ids.iter().zip(fates) {
            departures += i64::from(fate.departed);
            unreadable.extend(fate.unreadable.map(|why| (id.clone(), why)));
            match (before.remove(id), fate.mirror) {
                (before, Some(mut after)) if before.as_ref() != Some(&after) => {
                    after.row.payload = payloads.remove(id);
                    changes.push(Change { before, after });
                }
                (Some(_), None) => gone.push(id.clone()),
                _ => {}
            }
        }
        unreadable
            .extend(self.shelf.save(&mut tx, &changes).await?.into_iter().map(|id| (id, TAKEN.to_owned())));
        self.shelf.remove(&mut tx, &gone).await?;
        let source = &self.shelf.source;
        let mended = sql("DELETE FROM unstuck_unreadable_rows WHERE source = $1 AND id @in(id)");
        mended.bind(source).texts("id", ids.iter().cloned()).execute(&mut tx).await?;
        if !unreadable.is_empty() {
            let (ids, whys): (Vec<_>, Vec<_>) = unreadable.into_iter().unzip();
            let report =
                sql("INSERT INTO unstuck_unreadable_rows (source, id, why) SELECT $1, id, why FROM @batch");
            report.bind(source).texts("id", ids).texts("why", whys).execute(&mut tx).await?;
        }
        if departures > 0 {
            let noting = sql("UPDATE unstuck_sources SET left_at = @now,
                departures = departures + CASE WHEN read_at IS NULL THEN 0 ELSE $2 END WHERE name = $1");
            noting.bind(source).bind(departures).execute(&mut tx).await?;
        }
        tx.commit().await
    }
}

/// Ids that wait to be synced, each once, in the order in which they came.
#[derive(Default)]
pub(super) struct Queue {
    ids: Vec<String>,
    taken: usize,
    /// The time that the source has spent on them, and on finding them.
    pub cost: Duration,
}

impl Queue {
    pub fn new(ids: impl IntoIterator<Item = String>, cost: Duration) -> Self {
        let mut seen = HashSet::new();
        Self { ids: ids.into_iter().filter(|id| seen.insert(id.clone())).collect(), taken: 0, cost }
    }

    pub fn is_done(&self) -> bool {
        self.taken == self.ids.len()
    }

    pub async fn sync_some(&mut self, session: &mut Session) -> Result<Vec<Mirror>> {
        let end = self.ids.len().min(self.taken + BATCH);
        if self.taken == end {
            return Ok(Vec::new());
        }
        let (mirrors, cost) = session.sync(&self.ids[self.taken..end]).await?;
        (self.taken, self.cost) = (end, self.cost + cost);
        Ok(mirrors)
    }
}
