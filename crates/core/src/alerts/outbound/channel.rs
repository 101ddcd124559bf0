//! Keeps one channel in step with the alerts. One agent holds its claim, and that agent also speaks for it
//! when the database is away.

use std::time::{Duration, Instant};

use tokio_util::sync::CancellationToken;

use super::posts::{self, Post};
use super::service::{News, Service};
use crate::alerts::{AlertState, database_problem};
use crate::call::Failure;
use crate::config::AlertFilter;
use crate::retry::Pace;
use crate::store::sql;
use crate::time::Timestamp;
use crate::worker::lanes::key_hash;
use crate::worker::{Claim, Worker, claim};
use crate::{Error, ErrorCode, Result};

const PAUSE: Duration = Duration::from_secs(2);
const BACKOFF: Pace = Pace::Backoff { base: Duration::from_secs(1), max: Duration::from_secs(60) };
/// While alerts keep coming they gather into one message, for at most this many pauses.
const LONGEST_GATHERING: usize = 10;

pub(super) struct Channel {
    pub name: String,
    worker: Worker,
    filter: AlertFilter,
    service: Service,
    claim: Option<Claim>,
    failures: i64,
    retry_after: Option<Duration>,
    /// How many were due at each pause since gathering began.
    gathering: Vec<usize>,
    /// Sent, with the error if it failed, and not yet in the database.
    unrecorded: Option<(Vec<Post>, Option<String>)>,
    database_lost_at: Option<Instant>,
    /// The alert for that, once it has been tried, and whether it arrived.
    outage: Option<(News, bool)>,
    /// When the newest agent started, as last seen while some agent had vanished.
    newest_agent: Option<Timestamp>,
}

impl Channel {
    pub(super) fn new(worker: &Worker, name: &str, filter: &AlertFilter, service: Service) -> Self {
        Self {
            name: name.to_owned(),
            worker: worker.clone(),
            filter: filter.clone(),
            service,
            claim: None,
            failures: 0,
            retry_after: None,
            gathering: Vec::new(),
            unrecorded: None,
            database_lost_at: None,
            outage: None,
            newest_agent: None,
        }
    }

    pub(super) async fn run(mut self, stopping: CancellationToken) {
        loop {
            let started = Instant::now();
            match self.step(&stopping).await {
                Ok(()) => {
                    self.database_lost_at = None;
                    self.end_outage().await;
                }
                Err(error) if error.code == ErrorCode::Superseded => self.claim = None,
                Err(error) => self.tell_of_outage(&error, started).await,
            }
            let backoff = if self.failures == 0 { Duration::ZERO } else { BACKOFF.delay(self.failures) };
            let pause = PAUSE.max(backoff).max(self.retry_after.take().unwrap_or_default());
            if stopping.run_until_cancelled(tokio::time::sleep(pause)).await.is_none() {
                return;
            }
        }
    }

    async fn step(&mut self, stopping: &CancellationToken) -> Result<()> {
        self.record().await?;
        let Some(claim) = self.take_claim().await? else { return Ok(()) };
        if !self.service.gathers() {
            self.close_pages_of_vanished_agents().await?;
        }
        let mut due = posts::due(&mut self.worker.store.read().await?, &self.name, &self.filter).await?;
        if due.is_empty() {
            self.gathering.clear();
            if self.outage.is_none() {
                self.failures = 0;
            }
        } else if self.service.gathers() && self.more_may_come(due.len()) {
            return Ok(());
        }
        while !due.is_empty() && !stopping.is_cancelled() {
            let batch = match self.service.gathers() {
                true => std::mem::take(&mut due),
                false => vec![due.remove(0).closing_if_seen()],
            };
            let mut tx = self.worker.store.write().await?;
            claim.hold(&mut tx).await?;
            posts::intend(&mut tx, &self.name, &batch).await?;
            tx.commit().await?;
            let failure = self.tell(&batch.iter().map(Post::news).collect::<Vec<_>>()).await.err();
            self.unrecorded = Some((batch, failure.as_ref().map(|failure| failure.cause().to_owned())));
            self.record().await?;
            if failure.is_some() {
                break;
            }
        }
        Ok(())
    }

    /// An agent that paged about the database may be ended before it has the database back. Whenever one
    /// has vanished and another starts, the page is resolved from here. PagerDuty ignores that if there is none.
    async fn close_pages_of_vanished_agents(&mut self) -> Result<()> {
        let newest = sql("SELECT max(started_at) FROM unstuck_agents
                          WHERE EXISTS (SELECT 1 FROM unstuck_agents WHERE stopped = 0 AND lease_until < @now)");
        let newest: Option<Timestamp> = newest.value(&mut self.worker.store.read().await?).await?;
        if std::mem::replace(&mut self.newest_agent, newest) < newest && self.outage.is_none() {
            self.outage = Some((self.database_news(&Error::fault("")), false));
        }
        Ok(())
    }

    fn more_may_come(&mut self, due: usize) -> bool {
        let waits = self.gathering.last() != Some(&due) && self.gathering.len() < LONGEST_GATHERING;
        self.gathering.push(due);
        if !waits {
            self.gathering.clear();
        }
        waits
    }

    async fn take_claim(&mut self) -> Result<Option<Claim>> {
        let (worker, resource) = (self.worker.clone(), format!("alerts:{}", self.name));
        let holders = claim::live_holders(&mut worker.store.read().await?, [resource.clone()]).await?;
        match holders.get(&resource) {
            Some(holder) if **holder != *worker.id => self.claim = None,
            Some(_) if self.claim.is_some() => {}
            _ => {
                let mut tx = worker.store.write().await?;
                let wanted = [(resource, format!("Sending alerts to {}", self.name))];
                let taken = claim::acquire(&mut tx, &worker.id, &wanted, 1).await?.pop();
                tx.commit().await?;
                self.claim = taken;
            }
        }
        Ok(self.claim.clone())
    }

    /// It needs no claim: whoever holds that now, this is what the channel has heard.
    async fn record(&mut self) -> Result<()> {
        if let Some((batch, error)) = &self.unrecorded {
            let mut tx = self.worker.store.write().await?;
            posts::record(&mut tx, &self.name, batch, error.as_deref()).await?;
            tx.commit().await?;
            self.unrecorded = None;
        }
        Ok(())
    }

    async fn tell_of_outage(&mut self, error: &Error, since: Instant) {
        let lost_for = self.database_lost_at.get_or_insert(since).elapsed();
        let news = self.database_news(error);
        if self.claim.is_some()
            && lost_for >= self.worker.config.alerts.database_down_for.0
            && self.filter.admits(&news.problem)
            && !matches!(self.outage, Some((_, true)))
        {
            let arrived = self.tell(std::slice::from_ref(&news)).await.is_ok();
            self.outage = Some((news, arrived));
        }
    }

    async fn end_outage(&mut self) {
        if let Some((news, _)) = self.outage.take()
            && self.tell(&[News { state: AlertState::Resolved, ..news.clone() }]).await.is_err()
        {
            self.outage = Some((news, false));
        }
    }

    fn database_news(&self, error: &Error) -> News {
        let hash = key_hash("database", self.worker.store.location().to_string().as_bytes());
        let (public_id, problem) = (format!("database-{hash:x}"), database_problem(error));
        News { public_id, state: AlertState::Open, problem }
    }

    async fn tell(&mut self, news: &[News]) -> Result<(), Failure> {
        let told =
            self.service.tell(&self.worker.http, &self.worker.store.location().to_string(), news).await;
        self.failures = if told.is_ok() { 0 } else { self.failures + 1 };
        if let Err(failure) = &told {
            self.retry_after = failure.retry_after();
            tracing::warn!("An alert did not reach {}, and is tried again: {}", self.name, failure.cause());
        }
        told
    }
}
