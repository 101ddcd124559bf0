//! Alerts are rows, one for each problem's key. A *condition* is open while its problem lasts and resolves
//! by itself. An *incident*, such as a watchdog trip, stays open until a person acknowledges it. Either
//! reopens when its problem recurs.

mod items;
mod raise;
mod transition;

pub use items::{AlertFacts, AlertState, Alerts};
pub use raise::Raiser;
pub use transition::incident;
