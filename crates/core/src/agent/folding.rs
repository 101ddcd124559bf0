//! Keeps the tallies short.

use std::time::Duration;

use futures_util::future::BoxFuture;

use crate::Result;
use crate::item::tally;
use crate::store::Store;
use crate::worker::Loop;

pub(super) struct Folding(pub Store);

impl Loop for Folding {
    fn name(&self) -> String {
        "tally".into()
    }

    fn pass(&mut self) -> BoxFuture<'_, Result<Duration>> {
        Box::pin(async { Ok(Duration::from_secs(if tally::fold(&self.0).await? { 1 } else { 5 })) })
    }
}
