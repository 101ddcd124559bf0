//! A delivery's states, and the one function that decides what a failed attempt leads to.

use std::time::Duration;

use crate::item::Tone;
use crate::retry::RetryPolicy;
use crate::store::text_enum;
use crate::time::Timestamp;

text_enum! {
    /// Worst first. A message is in the worst state of its deliveries.
    pub enum MessageState {
        /// Past its retry window, or impossible to send. It holds its key until a person decides.
        Stuck = "stuck",
        /// Its topic matches no destination.
        Unrouted = "unrouted",
        Retrying = "retrying",
        /// Behind an earlier message with its ordering key.
        Held = "held",
        Pending = "pending",
        /// A person gave up on it.
        Failed = "failed",
        Sent = "sent",
    }
}

impl MessageState {
    pub(super) fn tone(self) -> Tone {
        match self {
            Self::Stuck | Self::Unrouted => Tone::Bad,
            Self::Retrying => Tone::Warn,
            Self::Held | Self::Pending => Tone::Busy,
            Self::Failed => Tone::Quiet,
            Self::Sent => Tone::Good,
        }
    }

    pub(super) fn is_open(self) -> bool {
        !matches!(self, Self::Failed | Self::Sent)
    }
}

/// What a failure says about where the trouble lies.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Blame {
    /// It was not sent, and never can be.
    Unsendable,
    /// The destination works, and rejected this message.
    Message,
    /// Either: other messages will tell.
    Unclear,
    /// As `Unclear`, and the destination asks for less.
    Overload,
    /// The destination cannot be reached.
    Destination,
    /// The destination asks not to be called again.
    Retired,
}

#[derive(Debug, Clone)]
pub(super) struct Rejection {
    pub error: String,
    pub blame: Blame,
    pub retry_after: Option<Duration>,
}

impl Rejection {
    pub(super) fn new(blame: Blame, error: impl Into<String>) -> Self {
        Self { error: error.into(), blame, retry_after: None }
    }
}

pub(super) const LONGEST_PROBE_GAP: Duration = Duration::from_secs(10);

/// When to try again after failed attempt number `attempt`, or `None` if it is now stuck.
/// An outage is not the message's fault, so its window never closes during one, and it is soon due
/// again: it may be the only message left to probe with.
pub(super) fn after_failure(
    policy: &RetryPolicy,
    rejection: &Rejection,
    attempt: i64,
    failing_since: Timestamp,
    destination_down: bool,
    now: Timestamp,
) -> Option<Timestamp> {
    match rejection.blame {
        Blame::Unsendable => None,
        _ if destination_down => {
            let wait = policy.pace.delay(attempt).min(LONGEST_PROBE_GAP);
            Some(now + wait.max(rejection.retry_after.unwrap_or_default()))
        }
        _ => policy.next_attempt(attempt, failing_since, now, rejection.retry_after),
    }
}
