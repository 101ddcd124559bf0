//! One HTTP call to a step or to its undo.

use std::time::Duration;

use reqwest::header::CONTENT_TYPE;
use secrecy::{ExposeSecret, SecretString};
use sha2::{Digest, Sha256};
use tokio::sync::Semaphore;

use crate::Result;
use crate::call::{self, EXCERPT_BYTES, Failure};
use crate::config::{Flow, StepTask};
use crate::orders::order::Order;
use crate::orders::transition::Call;
use crate::worker::Worker;

/// A call that has waited this long for its turn is dropped, since a person may have moved its order.
const STALE_AFTER: Duration = Duration::from_secs(1);

pub struct Caller {
    worker: Worker,
    pub flow: Flow,
    token: Option<SecretString>,
    wire: Semaphore,
}

impl Caller {
    pub fn new(worker: &Worker, flow: Flow) -> Result<Self> {
        let token = flow
            .token_env
            .as_ref()
            .map(|name| name.read(&format!("the token of flow {}", flow.name)))
            .transpose()?;
        Ok(Self { worker: worker.clone(), token, wire: Semaphore::new(flow.concurrency), flow })
    }

    /// `None` if nothing was sent.
    pub async fn call(&self, order: &Order, call: &Call) -> Option<Result<(), Failure>> {
        let step = self.flow.steps.iter().find(|step| *step.name == *call.step)?;
        let StepTask::Call { url, undo } = &step.task else { return None };
        let url = if call.undo { undo.as_ref()? } else { url };
        let _turn = tokio::time::timeout(STALE_AFTER, self.wire.acquire()).await.ok()?;
        if self.worker.lease.remaining().is_zero() {
            return None;
        }
        let mut request = (self.worker.http.post(url.0.clone()))
            .header(CONTENT_TYPE, "application/json")
            .header("Idempotency-Key", key(&order.id, call))
            .body(order.described(Some(&call.step)));
        if let Some(token) = &self.token {
            request = request.bearer_auth(token.expose_secret());
        }
        Some(
            call::guarded(async {
                judge(&call::send(request, self.flow.timeout.0, EXCERPT_BYTES).await?, call)
            })
            .await,
        )
    }
}

/// A step's name holds no colon, so no two calls share a key.
fn key(order_id: &str, call: &Call) -> String {
    let direction = if call.undo { "undo" } else { "do" };
    hex::encode(&Sha256::digest(format!("{direction}:{}:{order_id}", call.step))[..16])
}

fn judge(reply: &call::Reply, call: &Call) -> Result<(), Failure> {
    let cause = || reply.failure().cause().to_owned();
    match reply.status.as_u16() {
        200..300 => Ok(()),
        404 if call.doubtful => Ok(()),
        // An earlier request under this key is still running.
        409 => Err(Failure::Unknown { cause: cause() }),
        // These speak of the address or the login, not of the order. A bad deploy must not cancel every order.
        300..=399 | 401 | 403..=405 | 407 => Err(Failure::TryAgain { cause: cause(), after: None }),
        _ => Err(reply.failure()),
    }
}
