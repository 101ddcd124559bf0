//! How the work has been going, from an hour to 90 days back. Agents take a reading every few seconds and
//! fold it into rollups of several sizes. A stretch with no rollup is one in which nobody watched.

mod marks;
mod reading;
mod report;
mod rollup;
mod sampler;
mod trend;

pub use reading::Levels;
pub use report::{HealthReport, report};
pub use rollup::{Period, Rollup, put};
pub use sampler::Sampler;
pub use trend::problems;
