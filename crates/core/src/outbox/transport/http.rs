//! Delivery as a Standard Webhook.

use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use bytes::Bytes;
use hmac::{Hmac, KeyInit, Mac};
use reqwest::Client;
use reqwest::header::{CONTENT_TYPE, HeaderName, HeaderValue};
use secrecy::ExposeSecret;
use sha2::Sha256;
use url::Url;

use crate::call::{self, Failure};
use crate::config::{Destination, HttpUrl, SecretEnv};
use crate::outbox::relay::Parcel;
use crate::outbox::state::{Blame, Rejection};
use crate::worker::Worker;
use crate::{Error, Result};

pub(in crate::outbox) struct Webhook {
    client: Client,
    url: Url,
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
        Ok(Self { client: worker.http.clone(), url: url.0.clone(), timeout: destination.timeout.0, signer })
    }

    pub(super) async fn send(&self, parcel: &Parcel, payload: &Bytes) -> Result<(), Rejection> {
        let timestamp = chrono::Utc::now().timestamp();
        let mut request = self
            .client
            .post(self.url.clone())
            .header(CONTENT_TYPE, const { HeaderValue::from_static("application/json") })
            .header(const { HeaderName::from_static("webhook-id") }, &parcel.id)
            .header(const { HeaderName::from_static("webhook-timestamp") }, timestamp)
            .header(const { HeaderName::from_static("unstuck-topic") }, header_text(&parcel.topic));
        if let Some(signer) = &self.signer {
            let signed =
                signer.clone().chain_update(format!("{}.{timestamp}.", parcel.id)).chain_update(payload);
            let signature = BASE64_STANDARD.encode(signed.finalize().into_bytes());
            request = request.header("webhook-signature", format!("v1,{signature}"));
        }
        let (failure, blame, retry_after) =
            match call::send(request.body(payload.clone()), self.timeout, call::EXCERPT_BYTES).await {
                Ok(reply) if reply.status.is_success() => return Ok(()),
                Ok(reply) => (reply.failure(), blame_for(reply.status.as_u16()), reply.retry_after()),
                Err(failure @ Failure::TryAgain { .. }) => (failure, Blame::Destination, None),
                Err(failure @ Failure::Refused { .. }) => (failure, Blame::Unsendable, None),
                Err(failure @ Failure::Unknown { .. }) => (failure, Blame::Unclear, None),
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

/// Percent-encoded, so that no topic can break out of its header.
fn header_text(text: &[u8]) -> String {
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
