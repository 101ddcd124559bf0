//! How hard a destination may be pressed: its rate limit, slow start, and single probes while it is down.

use std::time::{Duration, Instant};

use super::buffer::Health;
use crate::config::Destination;
use crate::outbox::state::{Blame, LONGEST_PROBE_GAP, Rejection};

/// This many different messages failing in a row on their first attempt is an outage.
const FAILURES_IN_AN_OUTAGE: u32 = 5;
/// Where most messages fail and some do not, a run of failures is no outage. So after a recovery it takes
/// a much longer run, until no message has failed its first attempt for this long.
const CALM: Duration = Duration::from_secs(60);
const FIRST_WINDOW: usize = 8;
/// The gap between probes starts short, since each tries another message.
const FIRST_PROBE_GAP: Duration = Duration::from_millis(40);
const PROBE_GAP_GROWTH: f64 = 1.15;
/// Requests that have hung for this long stop holding others back, up to `concurrency`.
const PATIENCE: Duration = Duration::from_secs(1);
/// Timers are coarse, so a rate limit may catch up by this much at once.
const BURST: Duration = Duration::from_millis(10);

pub(super) struct Gate {
    concurrency: usize,
    max_per_second: Option<f64>,
    /// Requests allowed at once. It grows by one with each success, which doubles it every round trip.
    window: usize,
    pub on_the_wire: usize,
    gap: Duration,
    last_start: Instant,
    next_start: Instant,
    failures_in_a_row: u32,
    failures_in_an_outage: u32,
    last_failure: Instant,
    /// The gap between probes, while it is down.
    outage: Option<Duration>,
    next_probe: Instant,
}

impl Gate {
    pub(super) fn new(destination: &Destination) -> Self {
        Self {
            concurrency: destination.concurrency,
            max_per_second: destination.max_per_second.map(|rate| rate.get().into()),
            window: FIRST_WINDOW.min(destination.concurrency),
            on_the_wire: 0,
            gap: Duration::ZERO,
            last_start: Instant::now(),
            next_start: Instant::now(),
            failures_in_a_row: 0,
            failures_in_an_outage: FAILURES_IN_AN_OUTAGE,
            last_failure: Instant::now(),
            outage: None,
            next_probe: Instant::now(),
        }
    }

    /// An agent gets the share of the rate limit that it has of the lanes.
    pub(super) fn set_share(&mut self, share: f64) {
        if let Some(rate) = self.max_per_second.filter(|_| share > 0.0) {
            self.gap = Duration::from_secs_f64(1.0 / (rate * share));
        }
    }

    /// At the start, and when a person has acted: if it is down, probe now.
    pub(super) fn look_again(&mut self, recorded_as_down: bool) {
        if recorded_as_down || self.is_down() {
            (self.outage, self.next_probe, self.window) = (Some(FIRST_PROBE_GAP), Instant::now(), 1);
        }
    }

    pub(super) fn is_down(&self) -> bool {
        self.outage.is_some()
    }

    pub(super) fn has_room(&self) -> bool {
        self.on_the_wire < self.concurrency
    }

    /// Lets one request start, or says until when to wait: `None` is until a request ends.
    pub(super) fn admit(&mut self, now: Instant) -> Result<(), Option<Instant>> {
        if !self.has_room() {
            return Err(None);
        }
        let window_full = self.on_the_wire >= self.window;
        let waits = [window_full.then_some(self.last_start + PATIENCE), self.outage.map(|_| self.next_probe)];
        let not_before = waits.into_iter().flatten().fold(self.next_start, Instant::max);
        if now < not_before {
            return Err(Some(not_before));
        }
        match &mut self.outage {
            Some(gap) => {
                *gap = gap.mul_f64(PROBE_GAP_GROWTH).min(LONGEST_PROBE_GAP);
                self.next_probe = now + *gap;
            }
            None if window_full => self.window = (2 * self.on_the_wire).min(self.concurrency),
            None => {}
        }
        self.next_start = self.next_start.max(now.checked_sub(BURST).unwrap_or(now)) + self.gap;
        (self.last_start, self.on_the_wire) = (now, self.on_the_wire + 1);
        Ok(())
    }

    /// Returns the destination's health if this changed it.
    pub(super) fn finish(&mut self, first_attempt: bool, rejection: Option<&Rejection>) -> Option<Health> {
        self.on_the_wire -= 1;
        let Some(Rejection { error, blame, retry_after }) = rejection.filter(|no| no.blame != Blame::Message)
        else {
            let run = std::mem::take(&mut self.failures_in_a_row);
            self.window = (self.window + 1).min(self.concurrency);
            self.outage.take()?;
            self.failures_in_an_outage = self.failures_in_an_outage.max(run.saturating_mul(4));
            return Some(Health::Up);
        };
        match blame {
            Blame::Unsendable => return None,
            Blame::Overload => self.window = self.window.div_ceil(2),
            _ => {}
        }
        if first_attempt {
            self.failures_in_a_row += 1;
            if std::mem::replace(&mut self.last_failure, Instant::now()).elapsed() > CALM {
                self.failures_in_an_outage = FAILURES_IN_AN_OUTAGE;
            }
        }
        let certain = matches!(blame, Blame::Destination | Blame::Retired);
        if !(certain || self.is_down() || self.failures_in_a_row >= self.failures_in_an_outage) {
            return None;
        }
        (self.outage, self.window) = (self.outage.or(Some(FIRST_PROBE_GAP)), 1);
        self.next_probe =
            self.next_probe.max(Instant::now() + FIRST_PROBE_GAP.max(retry_after.unwrap_or_default()));
        Some(if *blame == Blame::Retired {
            Health::Retired(error.clone())
        } else {
            Health::Down { error: error.clone(), unreachable: certain }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn gate() -> Gate {
        Gate::new(&toml::from_str("name = 'a'\ntopics = ['*']\nurl = 'http://127.0.0.1/'").unwrap())
    }

    fn admitted(gate: &mut Gate, now: Instant) -> usize {
        std::iter::from_fn(|| gate.admit(now).ok()).count()
    }

    #[test]
    fn recovery_starts_with_one_request_and_doubles_each_round_trip() {
        let (mut gate, now) = (gate(), Instant::now() + Duration::from_secs(3600));
        gate.admit(now).unwrap();
        gate.finish(true, Some(&Rejection::new(Blame::Destination, "refused")));
        let mut round_trip = || {
            let sent = admitted(&mut gate, now);
            (0..sent).for_each(|_| drop(gate.finish(true, None)));
            sent
        };
        assert_eq!([(); 8].map(|()| round_trip()), [1, 2, 4, 8, 16, 32, 64, 64]);
    }

    #[test]
    fn requests_that_hang_stop_holding_others_back() {
        let (mut gate, now) = (gate(), Instant::now());
        let at_millis = [0, 999, 1000, 2000, 3000, 4000];
        assert_eq!(
            at_millis.map(|at| admitted(&mut gate, now + Duration::from_millis(at))),
            [8, 0, 8, 16, 32, 0]
        );
    }
}
