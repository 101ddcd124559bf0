//! The one retry policy: when to try again, and when to stop.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::span::Span;
use crate::time::Timestamp;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "Written", into = "Written")]
pub struct RetryPolicy {
    pub pace: Pace,
    /// How long to keep trying, counted from the first failure.
    pub window: Duration,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Pace {
    /// Exponential backoff with full jitter.
    Backoff {
        base: Duration,
        max: Duration,
    },
    Period(Duration),
}

impl Pace {
    /// The wait after the given number of failures in a row, from 1.
    pub fn delay(self, failures: i64) -> Duration {
        match self {
            Self::Period(period) => period,
            Self::Backoff { base, max } => {
                let doublings = (failures - 1).clamp(0, 31);
                base.saturating_mul(1 << doublings).min(max).mul_f64(fastrand::f64())
            }
        }
    }
}

const BASE: Duration = Duration::from_millis(100);
const MAX: Duration = Duration::from_secs(300);
const WINDOW: Duration = Duration::from_secs(86_400);

impl Default for RetryPolicy {
    fn default() -> Self {
        Self { pace: Pace::Backoff { base: BASE, max: MAX }, window: WINDOW }
    }
}

impl RetryPolicy {
    /// `None` once the next attempt would fall outside the window.
    pub fn next_attempt(
        &self,
        failures: i64,
        since: Timestamp,
        now: Timestamp,
        retry_after: Option<Duration>,
    ) -> Option<Timestamp> {
        let closes = since + self.window;
        let paced = match self.pace {
            Pace::Period(period) => now + period,
            // One long draw must not forfeit the rest of the window.
            Pace::Backoff { .. } => (now + self.pace.delay(failures)).min(closes),
        };
        let next = paced.max(now + retry_after.unwrap_or_default());
        (now < closes && next <= closes).then_some(next)
    }
}

#[derive(Serialize, Deserialize)]
#[serde(
    deny_unknown_fields,
    expecting = "a table such as { base = \"100ms\", max = \"5m\", window = \"24h\" }"
)]
struct Written {
    base: Option<Span>,
    max: Option<Span>,
    period: Option<Span>,
    window: Option<Span>,
}

impl TryFrom<Written> for RetryPolicy {
    type Error = &'static str;

    fn try_from(written: Written) -> Result<Self, Self::Error> {
        let pace = match (written.period, written.base, written.max) {
            (Some(period), None, None) => Pace::Period(period.0),
            (Some(_), ..) => return Err("give either `period`, or `base` and `max`, not both"),
            (None, Some(base), Some(max)) if base > max => return Err("`base` is longer than `max`"),
            (None, base, max) => {
                let base = base.map_or(BASE, |base| base.0);
                Pace::Backoff { base, max: max.map_or(MAX.max(base), |max| max.0) }
            }
        };
        Ok(Self { pace, window: written.window.map_or(WINDOW, |window| window.0) })
    }
}

impl From<RetryPolicy> for Written {
    fn from(policy: RetryPolicy) -> Self {
        let (base, max, period) = match policy.pace {
            Pace::Backoff { base, max } => (Some(Span(base)), Some(Span(max)), None),
            Pace::Period(period) => (None, None, Some(Span(period))),
        };
        Self { base, max, period, window: Some(Span(policy.window)) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SECOND: Duration = Duration::from_secs(1);

    #[test]
    fn backoff_is_jittered_over_the_whole_doubling_range_up_to_max() {
        fastrand::seed(7);
        let pace = Pace::Backoff { base: SECOND, max: SECOND * 60 };
        for (failures, ceiling) in [(1, 1), (2, 2), (4, 8), (7, 60), (10_000, 60)] {
            let delays: Vec<_> = (0..500).map(|_| pace.delay(failures)).collect();
            let (shortest, longest) = (*delays.iter().min().unwrap(), *delays.iter().max().unwrap());
            assert!(shortest < SECOND * ceiling / 20, "{shortest:?} after {failures}");
            assert!(longest > SECOND * ceiling * 19 / 20 && longest <= SECOND * ceiling, "{longest:?}");
        }
    }

    #[test]
    fn attempts_stay_inside_the_window_and_honour_retry_after() {
        let policy = RetryPolicy { pace: Pace::Period(SECOND * 5), window: SECOND * 60 };
        let next = |now, after| policy.next_attempt(1, Timestamp(0), Timestamp(now), after);
        assert_eq!(next(1_000, None), Some(Timestamp(6_000)));
        assert_eq!(next(1_000, Some(SECOND * 30)), Some(Timestamp(31_000)));
        assert_eq!(next(55_000, None), Some(Timestamp(60_000)));
        assert_eq!(next(55_001, None), None);
        assert_eq!(next(1_000, Some(SECOND * 90)), None);
    }
}
