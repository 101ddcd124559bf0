//! Delivery as a Kafka record, laid out as Debezium's outbox does: the ordering key is the record's key,
//! the header `id` is the message's id, and the value is the payload alone.

use std::sync::{Arc, Mutex, PoisonError, RwLock};
use std::time::Duration;

use rdkafka::config::RDKafkaLogLevel;
use rdkafka::error::{KafkaError, RDKafkaErrorCode as Code};
use rdkafka::message::{Header, OwnedHeaders};
use rdkafka::producer::{FutureProducer, FutureRecord, Producer as _};
use rdkafka::{ClientConfig, ClientContext};
use secrecy::ExposeSecret;

use crate::config::{Destination, Kafka};
use crate::outbox::MAX_PAYLOAD_BYTES;
use crate::outbox::relay::Parcel;
use crate::outbox::state::{Blame, Rejection};
use crate::worker::Worker;
use crate::{Error, Result, cause};

pub(in crate::outbox) struct Producer {
    settings: ClientConfig,
    client: RwLock<Arc<FutureProducer<BrokerTrouble>>>,
    trouble: BrokerTrouble,
    topic: Option<String>,
    timeout: Duration,
}

/// A record only ever reports that it timed out. Why no broker took it arrives here.
#[derive(Clone, Default)]
struct BrokerTrouble(Arc<Mutex<Option<String>>>);

impl BrokerTrouble {
    fn latest(&self) -> std::sync::MutexGuard<'_, Option<String>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl ClientContext for BrokerTrouble {
    fn log(&self, _: RDKafkaLogLevel, _: &str, message: &str) {
        tracing::debug!("Kafka: {message}");
    }

    fn error(&self, error: KafkaError, reason: &str) {
        if error.rdkafka_error_code() != Some(Code::AllBrokersDown) {
            *self.latest() = Some(cause::readable(reason));
        }
    }
}

impl Producer {
    pub(super) fn new(worker: &Worker, destination: &Destination, kafka: &Kafka) -> Result<Self> {
        let timeout = destination.timeout.0;
        let mut settings = ClientConfig::new();
        settings
            .set("bootstrap.servers", &kafka.brokers)
            .set("client.id", "unstuck")
            .set("enable.idempotence", "true")
            // Places a key on the partition that Java's producer would choose.
            .set("partitioner", "murmur2_random")
            .set("linger.ms", "1")
            .set("message.max.bytes", (2 * MAX_PAYLOAD_BYTES).to_string())
            .set("message.timeout.ms", timeout.as_millis().to_string());
        let protocol =
            match (kafka.tls.unwrap_or(kafka.sasl.is_some() || kafka.ca_file.is_some()), &kafka.sasl) {
                (true, Some(_)) => "sasl_ssl",
                (true, None) => "ssl",
                (false, Some(_)) => "sasl_plaintext",
                (false, None) => "plaintext",
            };
        settings.set("security.protocol", protocol);
        if let Some(ca_file) = &kafka.ca_file {
            settings.set("ssl.ca.location", worker.config.folder.join(ca_file).to_string_lossy());
        }
        if let Some(sasl) = &kafka.sasl {
            let password =
                sasl.password_env.read(&format!("the Kafka password of destination {}", destination.name))?;
            settings
                .set("sasl.mechanism", sasl.mechanism.to_uppercase())
                .set("sasl.username", &sasl.username)
                .set("sasl.password", password.expose_secret());
        }
        let trouble = BrokerTrouble::default();
        let client = settings
            .create_with_context(trouble.clone())
            .map_err(|error| Error::config(format!("Destination {}: {error}", destination.name)))?;
        Ok(Self {
            settings,
            client: RwLock::new(Arc::new(client)),
            trouble,
            topic: kafka.topic.clone(),
            timeout,
        })
    }

    pub(super) async fn send(&self, parcel: &Parcel, payload: &[u8]) -> Result<(), Rejection> {
        let own_topic = String::from_utf8_lossy(&parcel.topic);
        let topic = self.topic.as_deref().unwrap_or(&own_topic);
        if !(1..250).contains(&topic.len())
            || !topic.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
        {
            return Err(Rejection::new(
                Blame::Unsendable,
                "Kafka's topics have 1 to 249 of the characters a-z A-Z 0-9 . _ -",
            ));
        }
        let headers = OwnedHeaders::new_with_capacity(2)
            .insert(Header { key: "id", value: Some(&parcel.id) })
            .insert(Header { key: "topic", value: Some(&parcel.topic) });
        let mut record = FutureRecord::to(topic).payload(payload).headers(headers);
        record.key = parcel.ordering_key.as_deref();

        let client = self.client.read().unwrap_or_else(PoisonError::into_inner).clone();
        let Err((error, _)) = client.send(record, self.timeout).await else {
            *self.trouble.latest() = None;
            return Ok(());
        };
        self.replace_if_broken();
        let trouble = self.trouble.latest().clone();
        Err(match (error.rdkafka_error_code(), trouble) {
            (Some(Code::MessageTimedOut), Some(trouble)) => {
                Rejection::new(Blame::Destination, format!("Kafka: {trouble}"))
            }
            (Some(code @ (Code::MessageSizeTooLarge | Code::InvalidRecord)), _) => {
                Rejection::new(Blame::Message, format!("Kafka: {code}"))
            }
            (Some(code), _) => Rejection::new(Blame::Unclear, format!("Kafka: {code}")),
            (None, _) => Rejection::new(Blame::Unclear, format!("Kafka: {error}")),
        })
    }

    /// Logs in and asks who the brokers are. It names no topic, which a broker might then create.
    pub(super) async fn knock(&self, timeout: Duration) -> Result<(), String> {
        let producer = self.client.read().unwrap_or_else(PoisonError::into_inner).clone();
        let asking =
            tokio::task::spawn_blocking(move || producer.client().fetch_metadata(None, timeout).map(drop));
        let answer = asking.await.map_err(|error| error.to_string())?;
        answer.map_err(|error| self.trouble.latest().clone().unwrap_or_else(|| error.to_string()))
    }

    /// After a fatal error, an idempotent producer refuses every record for good.
    fn replace_if_broken(&self) {
        let mut client = self.client.write().unwrap_or_else(PoisonError::into_inner);
        if client.client().fatal_error().is_some()
            && let Ok(fresh) = self.settings.create_with_context(self.trouble.clone())
        {
            *client = Arc::new(fresh);
        }
    }
}
