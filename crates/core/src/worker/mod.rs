//! What the agent lends to each module's loops: an identity with a lease, claims and the registry.

pub mod claim;
pub mod lanes;
pub mod pause;
pub mod presence;
pub mod pulse;
pub mod registry;

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;

pub use claim::Claim;

use crate::config::Config;
use crate::store::{Store, Wakeups};
use crate::{Result, call};

#[derive(Clone)]
pub struct Worker {
    /// New with every process.
    pub id: Arc<str>,
    pub store: Store,
    pub config: Arc<Config>,
    pub http: reqwest::Client,
    pub wakeups: Wakeups,
    pub lease: presence::Lease,
    pub pulse: pulse::Pulse,
    /// The program that guards commands against this process's death. Unset, they have no such guard.
    pub warden: Option<std::path::PathBuf>,
}

impl Worker {
    pub fn new(id: &str, store: Store, config: Config) -> Result<Self> {
        let (wakeups, lease, pulse) = Default::default();
        Ok(Self {
            id: id.into(),
            store,
            config: Arc::new(config),
            http: call::client()?,
            wakeups,
            lease,
            pulse,
            warden: None,
        })
    }

    /// Ask just before starting any outside effect. Without a lease another agent may be doing the same
    /// work, and this one would not hear of a pause.
    pub fn may_act(&self) -> bool {
        self.lease.allows_acting()
    }
}

pub fn new_agent_id() -> String {
    uuid::Uuid::new_v4().simple().to_string()
}

/// One of the agent's loops. The agent calls `pass` over and over, and resets the loop's watchdog flag
/// after each, so a pass must end well within the watchdog's limit: long work goes into its own task.
pub trait Loop: Send {
    /// Completes "The … loop".
    fn name(&self) -> String;

    /// The wake-up topic that ends its pause early.
    fn topic(&self) -> Option<String> {
        None
    }

    /// Does one round of work, and returns how long to pause. After an error the agent logs it, waits a
    /// moment and calls again, so an error must leave the loop able to carry on.
    fn pass(&mut self) -> BoxFuture<'_, Result<Duration>>;

    /// Finishes or hands back work under way at a clean stop. It gets `STOP_GRACE`.
    fn stop(&mut self) -> BoxFuture<'_, Result<()>> {
        Box::pin(async { Ok(()) })
    }
}

pub const STOP_GRACE: Duration = Duration::from_secs(8);
