//! Decides what a source is asked next, and paces it by how long the source takes to answer.

use std::time::{Duration, Instant};

use super::full_pass::FullPass;
use super::refresh::{Marks, Refresh};
use super::session::Session;
use super::trace;
use crate::config::SourceKind;
use crate::store::sql;
use crate::time::Timestamp;
use crate::{Error, ErrorCode, Result};

/// Each kind of read is followed by a rest this many times as long as the source worked on it.
const REST_AFTER_REFRESH: u32 = 10;
const REST_AFTER_TRACE: u32 = 50;
const REST_AFTER_FULL_PASS: u32 = 1000;
const REST_WITHIN_FULL_PASS: u32 = 4;
const LONGEST_REST: Duration = Duration::from_secs(60);
const SHORTEST_BETWEEN_FULL_PASSES: Duration = Duration::from_secs(30);
/// What a read may be late by, as when another agent takes over, before the source counts as stale.
pub(super) const GRACE: Duration = Duration::from_secs(30);

pub(super) struct Reader {
    marks: Marks,
    /// Until the first full pass has ended, there are no refreshes.
    is_loaded: bool,
    /// The full pass is making up for something, and takes no rests.
    hurries: bool,
    refresh: Option<Refresh>,
    full_pass: Option<FullPass>,
    full_pass_error: Option<String>,
    trace_error: Option<String>,
    is_failing: bool,
    /// After each full pass, the payments that lack an order are traced once more.
    traces_again: bool,
    next_refresh: Instant,
    next_full_pass: Instant,
    next_trace: Instant,
    last_sign_of_life: Instant,
}

impl Reader {
    pub async fn resume(session: &Session) -> Result<Self> {
        let stored = sql("SELECT read_at, read_from_id, @now FROM unstuck_sources WHERE name = $1");
        let (read_at, from_id, now): (Option<Timestamp>, _, _) =
            stored.bind(&session.shelf.source).one(&mut session.read().await?).await?;
        let soon = Instant::now();
        Ok(Self {
            marks: Marks::resume(read_at, from_id, now),
            is_loaded: read_at.is_some(),
            hurries: read_at.is_none(),
            refresh: None,
            full_pass: None,
            full_pass_error: None,
            trace_error: None,
            is_failing: false,
            traces_again: false,
            next_refresh: soon,
            next_full_pass: soon,
            next_trace: soon,
            last_sign_of_life: soon,
        })
    }

    /// Does one short piece of what is due, and returns how long until the next.
    pub async fn step(&mut self, session: &mut Session) -> Result<Duration> {
        let started = Instant::now();
        if self.is_loaded && self.next_refresh <= started {
            if let Err(error) = self.refresh(session).await {
                (self.refresh, self.is_failing) = (None, true);
                self.next_refresh = Instant::now() + rest(session, started.elapsed());
                self.next_full_pass = self.next_full_pass.max(self.next_refresh);
                fail(session, error).await?;
            }
        } else if self.next_full_pass <= started
            && let Err(error) = self.full_pass(session).await
        {
            self.full_pass = None;
            self.full_pass_error = (error.code != ErrorCode::Unreachable).then(|| error.message.clone());
            self.next_full_pass = Instant::now() + rest(session, started.elapsed());
            fail(session, error).await?;
        }
        let next =
            if self.is_loaded { self.next_refresh.min(self.next_full_pass) } else { self.next_full_pass };
        Ok(next.saturating_duration_since(Instant::now()))
    }

    async fn refresh(&mut self, session: &mut Session) -> Result<()> {
        let mut refresh = match self.refresh.take() {
            Some(under_way) => under_way,
            None => Refresh::start(session, &self.marks).await?,
        };
        refresh.advance(session).await?;
        if !refresh.queue.is_done() {
            self.refresh = Some(refresh);
            return self.show_life(session).await;
        }
        let tracing = Instant::now();
        if session.shelf.kind == SourceKind::Orders && self.next_trace <= tracing {
            let traced = trace::some(session, std::mem::take(&mut self.traces_again)).await;
            let pause = match &traced {
                Ok(true) => Duration::ZERO,
                Ok(false) => (tracing.elapsed() * REST_AFTER_TRACE).min(LONGEST_REST),
                // Most often a scan that ran out of time, which takes nothing from the mirror.
                Err(error) if error.code == ErrorCode::Fault => {
                    (tracing.elapsed() * REST_AFTER_TRACE).max(LONGEST_REST)
                }
                Err(error) => return Err(error.clone()),
            };
            (self.next_trace, self.trace_error) =
                (Instant::now() + pause, traced.err().map(|error| error.message));
        }
        if refresh.overflowed || std::mem::take(&mut self.is_failing) {
            (self.next_full_pass, self.hurries) = (Instant::now(), self.hurries || refresh.overflowed);
        }
        let pause = rest(session, refresh.queue.cost);
        let fresh_for = pause + session.source().timeout() + GRACE;
        refresh.finish(session, fresh_for, self.full_pass_error.as_ref(), self.trace_error.as_ref()).await?;
        (self.marks, self.next_refresh) = (refresh.marks, Instant::now() + pause);
        self.last_sign_of_life = Instant::now();
        Ok(())
    }

    async fn full_pass(&mut self, session: &mut Session) -> Result<()> {
        let mut pass = match self.full_pass.take() {
            Some(under_way) => under_way,
            None => {
                if !self.is_loaded {
                    let now = session.read().await?.now().await?;
                    self.marks.start_at(session.table.serial(&mut session.connection).await?, now);
                }
                FullPass::start(session).await?
            }
        };
        let started = Instant::now();
        pass.queue.sync_some(session).await?;
        self.full_pass_error = None;
        if !pass.queue.is_done() {
            let pause = if self.hurries { Duration::ZERO } else { started.elapsed() * REST_WITHIN_FULL_PASS };
            (self.full_pass, self.next_full_pass) = (Some(pass), Instant::now() + pause);
            return if self.is_loaded { Ok(()) } else { self.show_life(session).await };
        }
        pass.finish(session).await?;
        self.traces_again = self.is_loaded;
        let pause = (pass.queue.cost * REST_AFTER_FULL_PASS).max(SHORTEST_BETWEEN_FULL_PASSES);
        self.next_full_pass = Instant::now() + pause.min(session.source().full_pass_every());
        (self.is_loaded, self.hurries, self.marks.updates_are_cheap) = (true, false, None);
        Ok(())
    }

    /// A long read that is getting on is not a stale one.
    async fn show_life(&mut self, session: &Session) -> Result<()> {
        if self.last_sign_of_life.elapsed() < GRACE / 6 {
            return Ok(());
        }
        self.last_sign_of_life = Instant::now();
        let mut tx = session.write().await?;
        let extending =
            sql("UPDATE unstuck_sources SET fresh_until = @now + $2, error = NULL, failing_since = NULL
             WHERE name = $1 AND (read_at IS NULL OR fresh_until >= @now AND error IS NULL)");
        extending
            .bind(&session.shelf.source)
            .bind(session.source().timeout() + GRACE)
            .execute(&mut tx)
            .await?;
        tx.commit().await
    }
}

fn rest(session: &Session, cost: Duration) -> Duration {
    (cost * REST_AFTER_REFRESH).min(LONGEST_REST).max(session.source().refresh_every())
}

/// The mirror stays as it is, and is marked as stale.
async fn fail(session: &mut Session, error: Error) -> Result<()> {
    session.table.forget_columns();
    if error.code == ErrorCode::Superseded {
        return Err(error);
    }
    let mut tx = session.write().await?;
    super::status::note_failure(&mut tx, &session.shelf.source, &error).await?;
    tx.commit().await
}
