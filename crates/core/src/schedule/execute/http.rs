use std::collections::BTreeMap;
use std::time::Duration;

use reqwest::{Client, Method, StatusCode};
use secrecy::{ExposeSecret, SecretString};
use sha2::{Digest, Sha256};

use super::{Limits, briefing, output};
use crate::call::Failure;
use crate::config::{HttpCall, HttpMethod};
use crate::schedule::dispatch::Begun;
use crate::schedule::run::Step;
use crate::schedule::steps::{Ending, StepOutcome};
use crate::{Result, call};

pub fn token(call: &HttpCall, activity: &str) -> Result<Option<SecretString>> {
    let purpose = format!("the token of activity {activity}");
    let token = call.token_env.as_ref().map(|variable| variable.read(&purpose)).transpose()?;
    Ok(token.inspect(|token| output::hide(token.expose_secret())))
}

pub async fn call(target: &HttpCall, client: &Client, step: &Begun, mut limits: Limits<'_>) -> Ending {
    let method = Method::from_bytes(target.method().as_str().as_bytes()).expect("each is a valid method");
    let mut request = client.request(method, target.url.0.clone());
    let facts = briefing(step);
    for (name, value) in &facts {
        request = request.header(format!("unstuck-{}", name.replace('_', "-")), value.as_bytes());
    }
    // A check has to be answered afresh each time.
    let has_key = matches!(step.run.step, Step::Action | Step::Fallback | Step::Undo);
    if has_key {
        let run = &step.run;
        let identity =
            format!("{}/{}/{}/{}/{}", run.activity, run.scheduled_at.0, run.extra, run.step, step.undos);
        request = request.header("idempotency-key", hex::encode(&Sha256::digest(identity)[..16]));
    }
    if target.method() != HttpMethod::Get {
        request = request.json(&facts.into_iter().collect::<BTreeMap<_, _>>());
    }
    match token(target, &step.run.activity) {
        Ok(Some(token)) => request = request.bearer_auth(token.expose_secret()),
        Ok(None) => {}
        Err(error) => return Ending::new(StepOutcome::NotStarted, error.message),
    }
    // `limits` ends it first, and says why.
    let timeout = limits.rules.max_run_time.0 + Duration::from_secs(5);
    let mut sending = std::pin::pin!(call::send(request, timeout, output::KEPT_BYTES));
    let reply = loop {
        if let Some(breach) = limits.breach(false) {
            return breach;
        }
        tokio::select! {
            biased;
            reply = &mut sending => break reply,
            () = limits.tick() => {}
        }
    };
    let mut reply = match reply {
        Ok(reply) => reply,
        Err(failure) => return failure.into(),
    };
    limits.control.output.push(&reply.body);
    reply.body = limits.control.output.text().into_bytes();
    let status = reply.status;
    match reply.done() {
        Ok(_) => Ending::new(StepOutcome::Done, ""),
        // An earlier attempt under this key is still being worked on.
        Err(failure) if has_key && status == StatusCode::CONFLICT => {
            Ending::new(StepOutcome::Interrupted, failure.cause())
        }
        Err(failure @ Failure::TryAgain { .. }) => {
            Ending { outcome: StepOutcome::TurnedAway, ..failure.into() }
        }
        Err(failure) => failure.into(),
    }
}
