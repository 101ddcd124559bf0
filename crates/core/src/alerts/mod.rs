//! Alerts are rows. A *condition* is open while its problem lasts and resolves by itself. An *incident*,
//! such as a watchdog trip, stays open until a person acknowledges it.

mod items;
mod raise;

pub use items::{AlertFacts, AlertState, Alerts};
pub use raise::{Raiser, incident};
