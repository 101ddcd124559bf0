//! Sends one message to one destination.

mod http;
#[cfg(feature = "kafka")]
mod kafka;

use super::MAX_PAYLOAD_BYTES;
use super::relay::Parcel;
use super::state::{Blame, Rejection};
use crate::Result;
use crate::config::{Destination, Target};
use crate::worker::Worker;

pub(super) enum Transport {
    Http(Box<http::Webhook>),
    #[cfg(feature = "kafka")]
    Kafka(kafka::Producer),
}

impl Transport {
    pub(super) fn new(worker: &Worker, destination: &Destination) -> Result<Self> {
        match &destination.target {
            Target::Http { url, secret_env } => {
                http::Webhook::new(worker, destination, url, secret_env.as_ref())
                    .map(|webhook| Self::Http(webhook.into()))
            }
            #[cfg(feature = "kafka")]
            Target::Kafka(settings) => kafka::Producer::new(worker, destination, settings).map(Self::Kafka),
            #[cfg(not(feature = "kafka"))]
            Target::Kafka(_) => Err(crate::Error::config(format!(
                "Destination {} needs Kafka, and this program was built without the `kafka` feature.",
                destination.name
            ))),
        }
    }

    pub(super) async fn send(&self, parcel: &Parcel) -> Result<(), Rejection> {
        let Some(payload) = &parcel.payload else {
            let error = format!("The payload is larger than the limit of {} MiB", MAX_PAYLOAD_BYTES >> 20);
            return Err(Rejection::new(Blame::Unsendable, error));
        };
        match self {
            Self::Http(webhook) => webhook.send(parcel, payload).await,
            #[cfg(feature = "kafka")]
            Self::Kafka(producer) => producer.send(parcel, payload).await,
        }
    }
}

/// Connects to a destination as a relay would, and sends no message.
pub async fn knock(worker: &Worker, destination: &Destination, timeout: std::time::Duration) -> Result<()> {
    let answer = match Transport::new(worker, destination)? {
        Transport::Http(webhook) => webhook.endpoint.knock(timeout).await,
        #[cfg(feature = "kafka")]
        Transport::Kafka(producer) => producer.knock(timeout).await,
    };
    answer.map_err(|cause| crate::Error::new(crate::ErrorCode::Unreachable, cause))
}
