//! How hard a destination may be pressed: its rate limit, slow start, and single probes while it is down.

use std::time::{Duration, Instant};

use super::buffer::Health;
use crate::config::Destination;
use crate::outbox::state::{Blame, Rejection};

/// This many different messages failing in a row on their first attempt is an outage.
const FAILURES_IN_AN_OUTAGE: u32 = 5;
/// Where most messages fail and some do not, a run of failures is no outage. So after a recovery it takes
/// a much longer run, until no message has failed its first attempt for this long.
const CALM: Duration = Duration::from_secs(60);
const FIRST_WINDOW: usize = 8;
/// The gap between probes starts short, since each tries another message.
const FIRST_PROBE_GAP: Duration = Duration::from_millis(40);
const PROBE_GAP_GROWTH: f64 = 1.15;
const LONGEST_PROBE_GAP: Duration = Duration::from_secs(10);
/// Timers are coarse, so a rate limit may catch up by this much at once.
const BURST: Duration = Duration::from_millis(10);

pub(super) struct Gate {
    concurrency: usize,
    max_per_second: Option<f64>,
    /// Requests allowed at once. It grows by one with each success, which doubles it every round trip.
    window: usize,
    pub on_the_wire: usize,
    gap: Duration,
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
            (self.outage, self.next_probe) = (Some(FIRST_PROBE_GAP), Instant::now());
        }
    }

    pub(super) fn is_down(&self) -> bool {
        self.outage.is_some()
    }

    pub(super) fn has_room(&self) -> bool {
        self.on_the_wire < if self.is_down() { 1 } else { self.window }
    }

    /// Lets one request start, or says until when to wait: `None` is until a request ends.
    pub(super) fn admit(&mut self, now: Instant) -> Result<(), Option<Instant>> {
        let not_before = if self.is_down() { self.next_start.max(self.next_probe) } else { self.next_start };
        if !self.has_room() {
            return Err(None);
        }
        if now < not_before {
            return Err(Some(not_before));
        }
        self.next_start = self.next_start.max(now.checked_sub(BURST).unwrap_or(now)) + self.gap;
        self.on_the_wire += 1;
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
        // Requests that were on the wire when it went down are not probes.
        let growth = if self.on_the_wire == 0 { PROBE_GAP_GROWTH } else { 1.0 };
        let gap = self.outage.map_or(FIRST_PROBE_GAP, |gap| gap.mul_f64(growth).min(LONGEST_PROBE_GAP));
        (self.outage, self.window) = (Some(gap), 1);
        self.next_probe = Instant::now() + gap.max(retry_after.unwrap_or_default());
        Some(if *blame == Blame::Retired {
            Health::Retired(error.clone())
        } else {
            Health::Down(error.clone())
        })
    }
}
