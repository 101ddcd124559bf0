//! Delivery as a Standard Webhook.

use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use bytes::Bytes;
use hmac::{Hmac, KeyInit, Mac};
use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use secrecy::ExposeSecret;
use sha2::Sha256;

use crate::call::{Endpoint, Failure};
use crate::config::{Destination, HttpUrl, SecretEnv};
use crate::outbox::relay::Parcel;
use crate::outbox::state::{Blame, Rejection};
use crate::worker::Worker;
use crate::{Error, Result};

pub(in crate::outbox) struct Webhook {
    pub(super) endpoint: Endpoint,
    timeout: Duration,
    signer: Option<Hmac<Sha256>>,
}

impl Webhook {
    pub(super) fn new(
        worker: &Worker,
        destination: &Destination,
        url: &HttpUrl,
        secret: Option<&SecretEnv>,
    ) -> Result<Self> {
        let signer = secret.map(|secret| signer(secret, &destination.name)).transpose()?;
        Ok(Self { endpoint: Endpoint::new(&worker.http, &url.0)?, timeout: destination.timeout.0, signer })
    }

    pub(super) async fn send(&self, parcel: &Parcel, payload: &Bytes) -> Result<(), Rejection> {
        let timestamp = chrono::Utc::now().timestamp();
        let signature = self.signer.clone().map(|signer| {
            let signed = signer.chain_update(format!("{}.{timestamp}.", parcel.id)).chain_update(payload);
            header(format!("v1,{}", BASE64_STANDARD.encode(signed.finalize().into_bytes())))
        });
        let (id, topic, signature) =
            (header(&parcel.id)?, header(percent_encoded(&parcel.topic))?, signature.transpose()?);
        let add_headers = |headers: &mut HeaderMap| {
            headers.insert(CONTENT_TYPE, const { HeaderValue::from_static("application/json") });
            headers.insert(const { HeaderName::from_static("webhook-id") }, id.clone());
            headers.insert(const { HeaderName::from_static("webhook-timestamp") }, timestamp.into());
            headers.insert(const { HeaderName::from_static("unstuck-topic") }, topic.clone());
            if let Some(signature) = &signature {
                headers.insert(const { HeaderName::from_static("webhook-signature") }, signature.clone());
            }
        };
        let (failure, blame, retry_after) = match self.endpoint.post(add_headers, payload, self.timeout).await
        {
            Ok(reply) if reply.status.is_success() => return Ok(()),
            Ok(reply) => (reply.failure(), blame_for(reply.status.as_u16()), reply.retry_after()),
            Err(failure @ Failure::TryAgain { .. }) => (failure, Blame::Destination, None),
            Err(failure) => (failure, Blame::Unclear, None),
        };
        Err(Rejection { error: failure.cause().to_owned(), blame, retry_after })
    }
}

fn blame_for(status: u16) -> Blame {
    match status {
        400 | 409 | 413 | 415 | 422 | 431 => Blame::Message,
        410 => Blame::Retired,
        429 | 502 | 504 => Blame::Overload,
        _ => Blame::Unclear,
    }
}

/// Only an id that an application chose for itself can be unfit.
fn header(text: impl TryInto<HeaderValue>) -> Result<HeaderValue, Rejection> {
    text.try_into().map_err(|_| Rejection::new(Blame::Unsendable, "Its id cannot be sent in a header"))
}

/// So that no topic can break out of its header.
fn percent_encoded(text: &[u8]) -> String {
    url::form_urlencoded::byte_serialize(text).map(|piece| if piece == "+" { "%20" } else { piece }).collect()
}

fn signer(secret: &SecretEnv, destination: &str) -> Result<Hmac<Sha256>> {
    let secret = secret.read(&format!("the signing secret of destination {destination}"))?;
    let key = BASE64_STANDARD.decode(secret.expose_secret().trim_start_matches("whsec_")).ok();
    key.filter(|key| !key.is_empty()).and_then(|key| Hmac::new_from_slice(&key).ok()).ok_or_else(|| {
        Error::config(format!(
            "The signing secret of destination {destination} is not base64. Make one with: echo whsec_$(openssl rand -base64 32)"
        ))
    })
}
