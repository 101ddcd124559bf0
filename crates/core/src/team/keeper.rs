use std::time::Duration;

use futures_util::future::BoxFuture;

use super::{approvals, idempotency};
use crate::Result;
use crate::worker::{Loop, Worker};

const PAUSE: Duration = Duration::from_secs(30);

/// The loop that lets go of whatever has had its time.
pub struct Keeper(pub Worker);

impl Loop for Keeper {
    fn name(&self) -> String {
        "expiry".into()
    }

    fn pass(&mut self) -> BoxFuture<'_, Result<Duration>> {
        Box::pin(async {
            let store = &self.0.store;
            approvals::expire(store).await?;
            Ok(if idempotency::prune(store).await? { Duration::ZERO } else { PAUSE })
        })
    }
}
