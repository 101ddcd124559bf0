use std::time::Duration;

use futures_util::future::BoxFuture;
use tokio::task::JoinHandle;
use tokio::time::Instant;

use super::{Link, PROVIDER_TOPIC, Snag};
use crate::Result;
use crate::retry::Pace;
use crate::worker::Loop;

const WAIT_IN_ONE_PASS: Duration = Duration::from_millis(250);
/// Far longer than the timeouts of all the calls in one round.
const STALLED_AFTER: Duration = Duration::from_secs(1800);
const AFTER_FAILURE: Pace = Pace::Backoff { base: Duration::from_secs(1), max: Duration::from_secs(15) };

type Round = for<'a> fn(&'a Link) -> BoxFuture<'a, Result<Duration, Snag>>;

/// A loop that works with the provider while this agent holds the link. Each round runs as its own
/// task, since a slow provider is no reason for the watchdog to end the agent.
pub struct Chore {
    name: &'static str,
    link: Link,
    round: Round,
    running: Option<(JoinHandle<Result<Duration, Snag>>, Instant)>,
    failures: i64,
    not_before: Instant,
}

impl Chore {
    pub fn boxed(name: &'static str, link: &Link, round: Round) -> Box<dyn Loop> {
        Box::new(Self {
            name,
            link: link.clone(),
            round,
            running: None,
            failures: 0,
            not_before: Instant::now(),
        })
    }

    async fn step(&mut self) -> Result<Duration> {
        let resting = self.not_before.saturating_duration_since(Instant::now());
        if !resting.is_zero() {
            return Ok(resting);
        }
        let (link, round) = (self.link.clone(), self.round);
        let work = async move {
            if link.is_held().await? { round(&link).await } else { Ok(Duration::from_secs(1)) }
        };
        let (task, started) = self.running.get_or_insert_with(|| (tokio::spawn(work), Instant::now()));
        let Ok(ended) = tokio::time::timeout(WAIT_IN_ONE_PASS, task).await else {
            assert!(started.elapsed() < STALLED_AFTER, "one round has taken over half an hour");
            return Ok(Duration::ZERO);
        };
        self.running = None;
        match Snag::split(ended.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic())))? {
            Ok(pause) => {
                self.failures = 0;
                Ok(pause)
            }
            Err(failure) => {
                self.failures += 1;
                let pause = AFTER_FAILURE.delay(self.failures).max(failure.retry_after().unwrap_or_default());
                self.not_before = Instant::now() + pause;
                self.link.note_trouble(&failure).await?;
                Ok(pause)
            }
        }
    }
}

impl Loop for Chore {
    fn name(&self) -> String {
        self.name.into()
    }

    fn topic(&self) -> Option<String> {
        Some(PROVIDER_TOPIC.into())
    }

    fn pass(&mut self) -> BoxFuture<'_, Result<Duration>> {
        Box::pin(self.step())
    }

    /// Whatever is cut short was recorded as intent first, and the next agent settles it.
    fn stop(&mut self) -> BoxFuture<'_, Result<()>> {
        Box::pin(async {
            if let Some((mut task, _)) = self.running.take() {
                let _ = tokio::time::timeout(Duration::from_secs(2), &mut task).await;
                task.abort();
            }
            Ok(())
        })
    }
}
