//! A made-up past for the Health screen's charts. It has no rows, alerts or commands behind it.

use std::f64::consts::TAU;
use std::time::Duration;

use unstuck_core::Result;
use unstuck_core::health::{self, Levels, Period, Rollup};
use unstuck_core::money::Money;
use unstuck_core::store::Tx;
use unstuck_core::time::{Timestamp, millis};

/// It stops short of the present, so that trends and alerts rest on real readings alone.
const ENDS_AGO: Duration = Duration::from_secs(180);
/// Stretches of hours ago. In an outage, the backlog builds for the first four fifths and then drains.
const OUTAGES: [(f64, f64); 5] = [(0.7, 0.4), (9.5, 8.4), (75.0, 72.0), (410.0, 405.0), (1300.0, 1291.0)];
const UNWATCHED: [(f64, f64); 3] = [(17.0, 14.5), (130.0, 118.0), (900.0, 830.0)];
const SAMPLES_IN_A_ROLLUP: u32 = 6;

pub async fn invent(tx: &mut Tx) -> Result<()> {
    let now = tx.now().await?;
    for &period in Period::ALL {
        let starts = std::iter::successors(Some(period.start(now)), |at| Some(*at + period.step()));
        let past = starts.take_while(|at| *at + period.step() < now - ENDS_AGO);
        health::put(tx, period, &past.filter_map(|at| rollup(at, period.step(), now)).collect::<Vec<_>>())
            .await?;
    }
    Ok(())
}

fn rollup(at: Timestamp, step: Duration, now: Timestamp) -> Option<Rollup> {
    let times = (0..SAMPLES_IN_A_ROLLUP).map(|part| at + step * part / SAMPLES_IN_A_ROLLUP);
    let hours_ago = times.map(|time| now.since(time).as_secs_f64() / 3600.0);
    let watched: Vec<_> = hours_ago.filter(|ago| progress(&UNWATCHED, *ago).is_none()).collect();
    let watched_for = step * watched.len() as u32 / SAMPLES_IN_A_ROLLUP;
    let late_hours = watched.iter().map(|ago| late_hours(*ago)).reduce(f64::max)?;
    let per_minute = watched.iter().map(|ago| per_minute(*ago)).sum::<f64>() / watched.len() as f64;
    let stuck_orders = (late_hours * 4.0).min(9.0) as i64;
    let peaks = Levels {
        backlog: (per_minute / 30.0 + late_hours * 60.0 * USUAL_PER_MINUTE) as i64,
        oldest_seconds: 1 + (late_hours * 3600.0) as u64,
        failing_messages: (late_hours * 300.0).min(64.0) as i64,
        failed_runs: i64::from(late_hours > 0.5),
        stuck_orders,
        money_at_risk: Money::totals([(stuck_orders * 3850, "usd")]),
    };
    let delivered = (per_minute * watched_for.as_secs_f64() / 60.0) as i64;
    Some(Rollup {
        at,
        watched_ms: millis(watched_for),
        delivered,
        last_at: at + step,
        last_backlog: peaks.backlog,
        peaks,
    })
}

const USUAL_PER_MINUTE: f64 = 150.0;

/// How far through one of these stretches a time is, from 0 to 1, and that stretch's length.
fn progress(stretches: &[(f64, f64)], ago: f64) -> Option<(f64, f64)> {
    let (from, to) = stretches.iter().find(|(from, to)| (*to..*from).contains(&ago))?;
    Some(((from - ago) / (from - to), from - to))
}

fn late_hours(ago: f64) -> f64 {
    progress(&OUTAGES, ago).map_or(0.0, |(part, hours)| hours * part.min(4.0 * (1.0 - part)))
}

fn per_minute(ago: f64) -> f64 {
    let daily = USUAL_PER_MINUTE * (1.0 + 0.45 * (ago * TAU / 24.0).cos() + 0.08 * (ago * 97.0).sin());
    match progress(&OUTAGES, ago) {
        Some((part, _)) if part < 0.8 => 0.0,
        Some(_) => 5.0 * daily,
        None => daily,
    }
}
