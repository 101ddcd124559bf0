//! How hard a destination may be pressed: its rate limit, slow start, and single probes while it is down.

use std::time::{Duration, Instant};

use super::buffer::Health;
use crate::config::Destination;
use crate::outbox::state::{Blame, Rejection};
use crate::retry::Pace;

/// This many different messages failing in a row on their first attempt is an outage.
const FAILURES_IN_AN_OUTAGE: u32 = 5;
const FIRST_WINDOW: usize = 8;
const SHORTEST_PROBE_GAP: Duration = Duration::from_millis(200);
const PROBES: Pace = Pace::Backoff { base: SHORTEST_PROBE_GAP, max: Duration::from_secs(10) };
/// Timers are coarse, so a rate limit may catch up by this much at once.
const BURST: Duration = Duration::from_millis(10);

pub(super) enum Turn {
    /// Probes take the oldest and the newest message by turns, so that bad ones cannot hide a recovery.
    Go { newest: bool },
    /// Until then, or until a request ends.
    Wait(Option<Instant>),
}

pub(super) struct Gate {
    concurrency: usize,
    max_per_second: Option<f64>,
    /// Requests allowed at once. It grows by one with each success, which doubles it every round trip.
    window: usize,
    pub on_the_wire: usize,
    gap: Duration,
    next_start: Instant,
    failures_in_a_row: u32,
    /// Failed probes, while it is down.
    outage: Option<i64>,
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
            (self.outage, self.next_probe) = (Some(0), Instant::now());
        }
    }

    pub(super) fn is_down(&self) -> bool {
        self.outage.is_some()
    }

    pub(super) fn has_room(&self) -> bool {
        self.on_the_wire < if self.is_down() { 1 } else { self.window }
    }

    pub(super) fn turn(&mut self, now: Instant) -> Turn {
        let not_before = if self.is_down() { self.next_start.max(self.next_probe) } else { self.next_start };
        if !self.has_room() {
            return Turn::Wait(None);
        }
        if now < not_before {
            return Turn::Wait(Some(not_before));
        }
        self.next_start = self.next_start.max(now.checked_sub(BURST).unwrap_or(now)) + self.gap;
        self.on_the_wire += 1;
        Turn::Go { newest: self.outage.is_some_and(|probes| probes % 2 == 1) }
    }

    /// Returns the destination's health if this changed it.
    pub(super) fn finish(&mut self, first_attempt: bool, rejection: Option<&Rejection>) -> Option<Health> {
        self.on_the_wire -= 1;
        let Some(Rejection { error, blame, retry_after }) = rejection.filter(|no| no.blame != Blame::Message)
        else {
            self.failures_in_a_row = 0;
            self.window = (self.window + 1).min(self.concurrency);
            return self.outage.take().map(|_| Health::Up);
        };
        match blame {
            Blame::Unsendable => return None,
            Blame::Overload => self.window = self.window.div_ceil(2),
            _ => {}
        }
        self.failures_in_a_row += u32::from(first_attempt);
        let certain = matches!(blame, Blame::Destination | Blame::Retired);
        if !(certain || self.is_down() || self.failures_in_a_row >= FAILURES_IN_AN_OUTAGE) {
            return None;
        }
        // Requests that were on the wire when it went down are not probes.
        let probes = self.outage.map_or(0, |probes| probes + i64::from(self.on_the_wire == 0));
        self.outage = Some(probes);
        self.window = 1;
        self.next_probe =
            Instant::now() + (SHORTEST_PROBE_GAP + PROBES.delay(probes)).max(retry_after.unwrap_or_default());
        Some(if *blame == Blame::Retired {
            Health::Retired(error.clone())
        } else {
            Health::Down(error.clone())
        })
    }
}
