//! Which way the backlog is going.

use std::time::Duration;

use serde::Serialize;
use ts_rs::TS;

use super::reading::Reading;
use super::rollup::{self, Period};
use crate::Result;
use crate::cause::{count_of, grouped};
use crate::config::AlertSettings;
use crate::item::{Kind, Problem, Severity};
use crate::store::Db;
use crate::time::{Timestamp, in_words};
use crate::worker::pause::Pause;

const OVER: Duration = Duration::from_secs(60);
const SHORTEST: Duration = Duration::from_secs(3);
/// A busy outbox always has a few messages in flight.
const NOISE: u64 = 5;
/// Growth must show in each of this many parts of its time, so that one burst is no alert.
const PARTS: u32 = 4;

#[derive(Debug, Clone, Serialize, TS)]
pub struct Trend {
    /// Negative while it drains, and zero while it holds steady.
    per_minute: f64,
    /// At that pace. Absent unless it is draining.
    drains_in_seconds: Option<f64>,
}

/// Over about the last minute. `None` if nobody has watched lately.
pub(super) async fn lately(db: &mut Db, now: &Reading) -> Result<Option<Trend>> {
    let readings = readings_since(db, now.at - OVER).await?;
    let Some(&(at, before)) = readings.first().filter(|(at, _)| now.at.since(*at) >= SHORTEST) else {
        return Ok(None);
    };
    let backlog = now.levels.backlog;
    let change = if backlog.abs_diff(before) <= NOISE { 0 } else { backlog - before };
    let per_second = change as f64 / now.at.since(at).as_secs_f64();
    let drains_in_seconds = (change < 0).then(|| backlog as f64 / -per_second);
    Ok(Some(Trend { per_minute: per_second * 60.0, drains_in_seconds }))
}

pub async fn problems(db: &mut Db, settings: &AlertSettings) -> Result<Option<Problem>> {
    let (time, step) = (settings.backlog_growing_for.0, Period::Hour.step());
    let pause = Pause::read(db).await?;
    if pause.waited(Timestamp(0)) <= time {
        return Ok(None);
    }
    let readings = readings_since(db, pause.now - time - step).await?;
    let Some(&(latest, backlog)) = readings.last() else { return Ok(None) };
    let checkpoints = (0..=PARTS).rev().map(|parts| {
        let (_, backlog) = readings
            .iter()
            .find(|(at, _)| Period::Hour.slot(*at) == Period::Hour.slot(latest - time * parts / PARTS))?;
        Some(*backlog)
    });
    let Some(checkpoints) = checkpoints.collect::<Option<Vec<i64>>>() else { return Ok(None) };
    let before = checkpoints[0];
    if !checkpoints.is_sorted_by(|a, b| a < b) || backlog - before < settings.backlog_growing_by.into() {
        return Ok(None);
    }
    let detail = format!(
        "It has gone from {} to {} in {}. Look for a destination that is slow, paused or limited.",
        grouped(before.unsigned_abs()),
        count_of(backlog, "message"),
        in_words(time)
    );
    let problem = Problem::new("backlog-growing", Severity::Warning, "The backlog keeps growing", detail);
    Ok(Some(problem.about_state(Kind::Message, crate::outbox::MessageState::Pending)))
}

/// One for each of the finest rollups.
async fn readings_since(db: &mut Db, from: Timestamp) -> Result<Vec<(Timestamp, i64)>> {
    Ok(rollup::since(db, Period::Hour, from)
        .await?
        .into_iter()
        .map(|rollup| (rollup.last_at, rollup.last_backlog))
        .collect())
}
