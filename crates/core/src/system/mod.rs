//! Unstuck as a whole: pausing and resuming everything, backing it up, and what a restored copy must
//! not carry on with.

mod backup;
mod item;
mod restore;

pub use backup::back_up;
pub use item::{EVERYTHING, System};
pub use restore::notice_restore;
