use serde::Serialize;
use ts_rs::TS;

use super::marks::{self, Fixes, Mark, Resolutions};
use super::reading::{self, Reading};
use super::rollup::{self, Period, Rollup};
use super::trend::{self, Trend};
use crate::Result;
use crate::store::Db;
use crate::time::{Timestamp, millis};

/// As many marks as fit side by side on a chart.
const SLOTS: u32 = 24;

#[derive(Debug, Clone, Serialize, TS)]
pub struct HealthReport {
    from: Timestamp,
    /// Read afresh, so it is right even while no agent runs.
    now: Reading,
    trend: Option<Trend>,
    /// The length of a rollup, and of a slot of marks or resolutions.
    step_ms: i64,
    slot_ms: i64,
    /// Oldest first. Where one is missing, nobody watched.
    rollups: Vec<Rollup>,
    resolutions: Vec<Resolutions>,
    alerts: Vec<Mark>,
    commands: Vec<Mark>,
    fixes: Vec<Fixes>,
}

pub async fn report(db: &mut Db, period: Period) -> Result<HealthReport> {
    let now = reading::take(db).await?;
    let (from, slot) = (period.start(now.at), period.length() / SLOTS);
    Ok(HealthReport {
        from,
        trend: trend::lately(db, &now).await?,
        now,
        step_ms: millis(period.step()),
        slot_ms: millis(slot),
        rollups: rollup::since(db, period, from).await?,
        resolutions: marks::resolutions(db, from, slot).await?,
        alerts: marks::alerts(db, from, slot).await?,
        commands: marks::commands(db, from, slot).await?,
        fixes: marks::fixes(db, from).await?,
    })
}
