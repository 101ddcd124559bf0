//! The transactional outbox. A trigger notes each insert as an *arrival*. The router turns arrivals into
//! one *delivery* for each matching destination. A relay sends a destination's deliveries, and swaps each
//! for a *receipt* when it is acknowledged.

mod definitions;
mod destinations;
mod keeper;
mod messages;
pub mod mirrored;
mod problems;
mod progress;
mod queue;
mod relay;
mod router;
mod state;
mod transport;

pub use definitions::{announce, definitions, register};
pub use destinations::{DestinationFacts, DestinationState, Destinations};
pub use keeper::Keeper;
pub use messages::{Delivery, MessageFacts, MessageMore, Messages};
pub use problems::problems;
pub use progress::{delivered, oldest_unsent};
pub use relay::Relay;
pub use router::Router;
pub use state::MessageState;
pub use transport::knock;

use crate::Result;
use crate::store::{Tx, sql};
use crate::worker::{Loop, Worker};

/// A larger payload is never loaded: its message waits for a person.
pub const MAX_PAYLOAD_BYTES: i64 = 4 << 20;

/// The wake-up for arrivals. The PostgreSQL trigger names it too.
const ARRIVALS: &str = "outbox";
/// The kind of a destination's definition and lanes.
const DESTINATION: &str = "destination";

/// The wake-up for a destination's relays. A PostgreSQL trigger names it too.
fn wakeup_of(destination: &str) -> String {
    format!("outbox:{destination}")
}

pub fn loops(worker: &Worker) -> Result<Vec<Box<dyn Loop>>> {
    let mut loops: Vec<Box<dyn Loop>> = vec![Box::new(Router::new(worker)), Box::new(Keeper::new(worker))];
    for destination in &worker.config.destinations {
        loops.push(Box::new(Relay::new(worker, destination)?));
    }
    Ok(loops)
}

/// The insert that applications make, inside the caller's transaction. Returns the message's id.
pub async fn publish(tx: &mut Tx, topic: &str, ordering_key: Option<&str>, payload: &str) -> Result<String> {
    let insert = sql(
        "INSERT INTO unstuck_outbox (topic, ordering_key, payload) VALUES ($1, $2, $3) RETURNING public_id",
    );
    insert.bind(topic).bind(ordering_key).bind(payload).value(tx).await
}
