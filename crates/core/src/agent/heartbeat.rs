use std::time::Duration;

use futures_util::future::BoxFuture;

use crate::worker::{Loop, Worker, presence};
use crate::{Error, ErrorCode, Result};

pub(super) struct Heartbeat(pub Worker);

impl Loop for Heartbeat {
    fn name(&self) -> String {
        "heartbeat".into()
    }

    fn pass(&mut self) -> BoxFuture<'_, Result<Duration>> {
        Box::pin(async {
            if presence::renew(&self.0).await? {
                Ok(presence::HEARTBEAT)
            } else {
                Err(Error::new(
                    ErrorCode::Schema,
                    "The database no longer knows this agent, as after a restore",
                ))
            }
        })
    }
}
