//! One HTTP call to a step or to its undo.

use std::time::Duration;

use reqwest::header::{AUTHORIZATION, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use secrecy::ExposeSecret;
use sha2::{Digest, Sha256};
use tokio::sync::Semaphore;

use crate::call::{self, Endpoint, Failure};
use crate::config::{Flow, SecretEnv, StepTask};
use crate::orders::order::Order;
use crate::orders::transition::Call;
use crate::worker::Worker;
use crate::{Error, Result};

/// A call that has waited this long for its turn is dropped, since a person may have moved its order.
const STALE_AFTER: Duration = Duration::from_secs(1);

pub struct Caller {
    worker: Worker,
    pub flow: Flow,
    /// Each with its step's name, and whether it is the undo.
    endpoints: Vec<(String, bool, Endpoint)>,
    authorization: Option<HeaderValue>,
    wire: Semaphore,
}

impl Caller {
    pub fn new(worker: &Worker, flow: Flow) -> Result<Self> {
        let mut endpoints = Vec::new();
        for step in &flow.steps {
            let StepTask::Call { url, undo } = &step.task else { continue };
            for (is_undo, url) in [(false, url)].into_iter().chain(undo.iter().map(|undo| (true, undo))) {
                endpoints.push((step.name.to_string(), is_undo, Endpoint::new(&worker.http, &url.0)?));
            }
        }
        let authorization = flow.token_env.as_ref().map(|token| bearer(token, &flow.name)).transpose()?;
        Ok(Self {
            worker: worker.clone(),
            endpoints,
            authorization,
            wire: Semaphore::new(flow.concurrency),
            flow,
        })
    }

    /// `None` if nothing was sent.
    pub async fn call(&self, order: &Order, call: &Call) -> Option<Result<(), Failure>> {
        let (.., endpoint) =
            self.endpoints.iter().find(|(step, undo, _)| *step == call.step && *undo == call.undo)?;
        let _turn = tokio::time::timeout(STALE_AFTER, self.wire.acquire()).await.ok()?;
        if !self.worker.may_act() {
            return None;
        }
        let key = HeaderValue::try_from(key(&order.id, call)).expect("hex is a valid header");
        let add_headers = |headers: &mut HeaderMap| {
            headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
            headers.insert(const { HeaderName::from_static("idempotency-key") }, key.clone());
            headers.extend(self.authorization.clone().map(|value| (AUTHORIZATION, value)));
        };
        let body = order.described(Some(&call.step)).into();
        Some(
            call::guarded(async {
                judge(&endpoint.post(add_headers, &body, self.flow.timeout.0).await?, call)
            })
            .await,
        )
    }
}

fn bearer(token: &SecretEnv, flow: &str) -> Result<HeaderValue> {
    let token = token.read(&format!("the token of flow {flow}"))?;
    HeaderValue::try_from(format!("Bearer {}", token.expose_secret())).map_err(|_| {
        Error::config(format!("The token of flow {flow} has a character that a header cannot hold."))
    })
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
