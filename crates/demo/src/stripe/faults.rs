//! What can go wrong with a request.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use axum::http::StatusCode;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::error::{ApiError, Result};
use super::http::Call;

/// The stored faults leave alone a request whose key already has a reply: that is replayed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// The connection breaks before anything is executed.
    LoseRequest,
    /// The request is executed and its reply stored, and then the connection breaks.
    LoseReply,
    /// A stored 500, though the effect took place.
    ErrorAfterEffect,
    /// A stored 500, and no effect.
    ErrorWithoutEffect,
    /// A stored 500, whose effect waits for [`super::Stripe::finish_late_effects`].
    ErrorBeforeLateEffect,
    /// A stored 400 with this code, such as `balance_insufficient`, `charge_not_refundable`,
    /// `refund_disputed_payment` or `approval_required`.
    Refuse(&'static str),
    /// 429 `rate_limit`.
    RateLimit,
    /// 429 `lock_timeout` with `Stripe-Should-Retry: true`.
    LockTimeout,
    /// 503, with nothing executed.
    Unavailable,
    /// 404 `resource_missing`, as for test data that has been deleted.
    Missing,
}

impl Fault {
    /// The reply of a fault that turns a request away at the door.
    pub(super) fn rejection(self) -> Result<()> {
        let too_many = |message| ApiError::rejected(StatusCode::TOO_MANY_REQUESTS, message);
        Err(match self {
            Self::RateLimit => too_many("Request rate limit exceeded.").code("rate_limit"),
            Self::LockTimeout => {
                too_many("Another request is using this object.").code("lock_timeout").should_retry(true)
            }
            Self::Unavailable => ApiError::rejected(StatusCode::SERVICE_UNAVAILABLE, "Service unavailable."),
            Self::Missing => ApiError::no_such("object", "deleted"),
            _ => return Ok(()),
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// Nothing has happened yet, but the request's idempotency key is in use.
    BeforeExecuting,
    /// The effect has taken place and the reply is stored, but not sent.
    AfterExecuting,
}

/// A request kept waiting. Dropping this releases it.
#[must_use = "dropping a hold releases it"]
pub struct Hold {
    reached: CancellationToken,
    _release: DropGuard,
}

impl Hold {
    /// Waits until a request is being held.
    pub async fn reached(&self) {
        self.reached.cancelled().await;
    }

    pub fn release(self) {}
}

/// The server's side of a [`Hold`].
#[derive(Clone)]
pub(super) struct Gate {
    pub stage: Stage,
    reached: CancellationToken,
    released: CancellationToken,
}

impl Gate {
    pub async fn pass(&self) {
        self.reached.cancel();
        self.released.cancelled().await;
    }
}

#[derive(Clone)]
pub(super) enum Mishap {
    Fault(Fault),
    Hold(Gate),
}

struct Queued {
    route: String,
    times: usize,
    mishap: Mishap,
}

#[derive(Default)]
pub(super) struct Faults {
    pub outage: bool,
    pub rate_limit: Option<usize>,
    pub late: Vec<Call>,
    queued: Vec<Queued>,
    admitted_this_second: VecDeque<Instant>,
}

impl Faults {
    pub fn queue(&mut self, route: &str, times: usize, fault: Fault) {
        self.queued.push(Queued { route: route.into(), times, mishap: Mishap::Fault(fault) });
    }

    pub fn hold(&mut self, route: &str, stage: Stage) -> Hold {
        let gate = Gate { stage, reached: CancellationToken::new(), released: CancellationToken::new() };
        let hold = Hold { reached: gate.reached.clone(), _release: gate.released.clone().drop_guard() };
        self.queued.push(Queued { route: route.into(), times: 1, mishap: Mishap::Hold(gate) });
        hold
    }

    pub fn clear(&mut self) {
        self.queued.clear();
    }

    /// What befalls a request that arrives now.
    pub fn strike(&mut self, route: &str) -> Option<Mishap> {
        if self.outage {
            return Some(Mishap::Fault(Fault::Unavailable));
        }
        if !self.admit() {
            return Some(Mishap::Fault(Fault::RateLimit));
        }
        // A hold that was dropped unreached must not take the turn of what is queued behind it.
        let is_dropped =
            |mishap: &Mishap| matches!(mishap, Mishap::Hold(gate) if gate.released.is_cancelled());
        self.queued.retain(|queued| queued.times > 0 && !is_dropped(&queued.mishap));
        let queued = self.queued.iter_mut().find(|queued| route.starts_with(&queued.route))?;
        queued.times -= 1;
        Some(queued.mishap.clone())
    }

    fn admit(&mut self) -> bool {
        let Some(limit) = self.rate_limit else { return true };
        self.admitted_this_second.retain(|at| at.elapsed() < Duration::from_secs(1));
        let admitted = self.admitted_this_second.len() < limit;
        if admitted {
            self.admitted_this_second.push_back(Instant::now());
        }
        admitted
    }
}
