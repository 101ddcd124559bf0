//! Alerts are rows, one for each problem's key. A *condition* is open while its problem lasts and resolves
//! by itself. An *incident*, such as a watchdog trip, stays open until a person acknowledges it. Either
//! reopens when its problem recurs.

mod items;
mod outbound;
mod raise;
mod transition;

pub use items::{AlertFacts, AlertState, Alerts};
pub use raise::Raiser;
pub use transition::incident;

use crate::item::{Category, Problem, Severity};
use crate::worker::{Loop, Worker};
use crate::{Error, ErrorCode, Result};

pub fn loops(worker: &Worker) -> Result<Vec<Box<dyn Loop>>> {
    let mut loops = outbound::loops(worker)?;
    loops.push(Box::new(Raiser::new(worker)));
    Ok(loops)
}

/// The one alert that cannot be a row.
pub fn database_problem(error: &Error) -> Problem {
    // Two keys, or an outage soon after a migration would pass for the same problem, and tell nobody.
    let (key, title) = match error.code {
        ErrorCode::Unreachable => ("database", "The database is unreachable"),
        _ => ("database-unusable", "The database cannot be used"),
    };
    Problem::new(key, Severity::Critical, title, &error.message).under(Category::Database)
}
