//! Whether this agent is doing its work. The watchdog notices a loop that hangs, but not one that fails.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

const GRACE: Duration = Duration::from_secs(10);

/// For each loop, by when its next pass must have succeeded.
#[derive(Clone, Default)]
pub struct Pulse(Arc<Mutex<HashMap<String, Instant>>>);

impl Pulse {
    pub fn expect(&self, name: &str, after: Duration) {
        self.deadlines().insert(name.to_owned(), Instant::now() + after + GRACE);
    }

    /// A loop that has been failing or hanging for a while, if there is one.
    pub fn overdue(&self) -> Option<String> {
        let now = Instant::now();
        self.deadlines().iter().find(|(_, deadline)| **deadline < now).map(|(name, _)| name.clone())
    }

    fn deadlines(&self) -> MutexGuard<'_, HashMap<String, Instant>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
