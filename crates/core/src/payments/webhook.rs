//! Receives Stripe's webhooks. They only make the mirror quicker: the sweep finds whatever they miss.

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::body::Bytes;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use axum::routing::post;
use futures_util::future::BoxFuture;
use hmac::{Hmac, KeyInit, Mac};
use secrecy::{ExposeSecret, SecretString};
use sha2::Sha256;
use tokio::net::TcpListener;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::ledger::Ledger;
use super::{events, stripe};
use crate::config::{StripeSettings, WebhookSettings};
use crate::store::Store;
use crate::worker::{Loop, Worker};
use crate::{Error, Result};

const TOLERANCE_SECONDS: u64 = 300;

/// The loop that listens, or keeps trying to and says why it cannot.
pub struct Receiver {
    worker: Worker,
    settings: WebhookSettings,
    inbox: Result<Arc<Inbox>>,
    serving: Option<DropGuard>,
}

struct Inbox {
    store: Store,
    secret: SecretString,
    order_key: String,
}

impl Receiver {
    pub fn new(
        worker: &Worker,
        stripe: &StripeSettings,
        settings: &WebhookSettings,
        secret: Result<SecretString>,
    ) -> Self {
        let (store, order_key) = (worker.store.clone(), stripe.order_metadata_key.clone());
        let inbox = secret.map(|secret| Arc::new(Inbox { store, secret, order_key }));
        Self { worker: worker.clone(), settings: settings.clone(), inbox, serving: None }
    }

    async fn listen(&self) -> Result<DropGuard> {
        let (inbox, address) = (self.inbox.clone()?, self.settings.listen);
        let listener = TcpListener::bind(address).await;
        let listener =
            listener.map_err(|error| Error::config(format!("Cannot listen on {address}: {error}.")))?;
        let (router, stop) =
            (Router::new().fallback(post(receive)).with_state(inbox), CancellationToken::new());
        tokio::spawn(
            axum::serve(listener, router)
                .with_graceful_shutdown(stop.clone().cancelled_owned())
                .into_future(),
        );
        Ok(stop.drop_guard())
    }
}

impl Loop for Receiver {
    fn name(&self) -> String {
        "Stripe webhook".into()
    }

    fn pass(&mut self) -> BoxFuture<'_, Result<Duration>> {
        Box::pin(async {
            if self.serving.is_none() {
                let (listening, id) = (self.listen().await, self.worker.id.to_string());
                let mut tx = self.worker.store.write().await?;
                let note = |ledger: &mut Ledger| match &listening {
                    Ok(_) => drop(ledger.deaf_agent.take_if(|(deaf, _)| *deaf == id)),
                    Err(error) => ledger.deaf_agent = Some((id, error.message.clone())),
                };
                Ledger::update(&mut tx, note).await?;
                tx.commit().await?;
                self.serving = listening.ok();
            }
            Ok(Duration::from_secs(5))
        })
    }
}

async fn receive(
    State(inbox): State<Arc<Inbox>>,
    headers: HeaderMap,
    body: Bytes,
) -> (StatusCode, &'static str) {
    let signature = headers.get("stripe-signature").and_then(|value| value.to_str().ok()).unwrap_or_default();
    if let Err(why) = verify(&inbox.secret, signature, &body, chrono::Utc::now().timestamp()) {
        return (StatusCode::BAD_REQUEST, why);
    }
    let Ok(event) = serde_json::from_slice::<stripe::Event>(&body) else {
        return (StatusCode::BAD_REQUEST, "The body is not a Stripe event.");
    };
    let recording = async {
        let mut tx = inbox.store.write().await?;
        Ledger::lock(&mut tx).await?;
        events::take_in(&mut tx, vec![event.into_notice(&inbox.order_key)]).await?;
        tx.commit().await
    };
    match recording.await {
        Ok(()) => (StatusCode::OK, "Recorded."),
        Err(error) => {
            tracing::warn!("A Stripe webhook could not be recorded: {error}");
            (StatusCode::SERVICE_UNAVAILABLE, "It could not be recorded. Send it again.")
        }
    }
}

fn verify(secret: &SecretString, header: &str, body: &[u8], now: i64) -> Result<(), &'static str> {
    let values = |name| header.split(',').filter_map(move |part| part.trim().strip_prefix(name));
    let sent_at = values("t=").next().ok_or("The Stripe-Signature header is missing or has no time.")?;
    let mac = Hmac::<Sha256>::new_from_slice(secret.expose_secret().as_bytes())
        .expect("HMAC takes a key of any length");
    let mac = mac.chain_update(sent_at).chain_update(".").chain_update(body);
    if !values("v1=")
        .filter_map(|text| hex::decode(text).ok())
        .any(|tag| mac.clone().verify_slice(&tag).is_ok())
    {
        return Err("The signature does not match the webhook secret.");
    }
    match sent_at.parse::<i64>() {
        Ok(sent_at) if sent_at.abs_diff(now) <= TOLERANCE_SECONDS => Ok(()),
        _ => Err("The signature's time is more than five minutes from this machine's."),
    }
}
