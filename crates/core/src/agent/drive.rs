use std::time::Duration;

use tokio_util::sync::CancellationToken;

use crate::item::{Problem, Severity};
use crate::worker::{Loop, STOP_GRACE, Worker};
use crate::{Error, ErrorCode, Result, alerts};

const PAUSE_AFTER_ERROR: Duration = Duration::from_secs(1);
const FAILURES_BEFORE_ALERT: u32 = 10;
/// Acknowledging the alert resolves it, so it is raised again while the failures go on.
const FAILURES_BETWEEN_ALERTS: u32 = 30;
const FLAG_RESET_WHILE_PAUSED: Duration = Duration::from_secs(1);

/// Passes and pauses until `stopping`. Fails only when the agent cannot go on at all.
pub async fn drive(
    mut each: Box<dyn Loop>,
    worker: Worker,
    stopping: CancellationToken,
    reset_flag: impl Fn() + Sync,
) -> Result<()> {
    let name = each.name();
    let mut woken = worker.wakeups.subscribe(&each.topic().unwrap_or_default());
    let (mut last_error, mut failures, mut alert_at) = (None, 0, FAILURES_BEFORE_ALERT);
    worker.pulse.expect(&name, Duration::ZERO);
    while !stopping.is_cancelled() {
        woken.mark_unchanged();
        let (pause, wakes) = match each.pass().await {
            Ok(pause) => {
                (failures, alert_at) = (0, FAILURES_BEFORE_ALERT);
                worker.pulse.expect(&name, pause);
                if last_error.take().is_some() {
                    tracing::info!("The {name} loop works again");
                }
                (pause, each.topic().is_some())
            }
            Err(error) if error.code == ErrorCode::Schema => return Err(error),
            Err(error) => {
                if last_error.as_ref() != Some(&error) {
                    tracing::warn!("The {name} loop will try again: {error}");
                }
                // While the lease is renewed the database is there, and a timeout is this loop's own.
                failures +=
                    u32::from(error.code != ErrorCode::Unreachable || !worker.lease.remaining().is_zero());
                if failures >= alert_at
                    && !worker.lease.remaining().is_zero()
                    && report(&worker, &name, &error).await.is_ok()
                {
                    alert_at = failures + FAILURES_BETWEEN_ALERTS;
                }
                last_error = Some(error);
                (PAUSE_AFTER_ERROR, false)
            }
        };
        reset_flag();
        tokio::select! {
            () = rest(pause, &reset_flag) => {}
            _ = woken.changed(), if wakes => {}
            () = stopping.cancelled() => {}
        }
    }
    if let Ok(Err(error)) = tokio::time::timeout(STOP_GRACE, each.stop()).await {
        tracing::warn!("The {name} loop did not stop cleanly: {error}");
    }
    Ok(())
}

/// A loop that fails every pass still resets its flag, so the watchdog would never notice it.
async fn report(worker: &Worker, name: &str, error: &Error) -> Result<()> {
    let title = format!("The {name} loop keeps failing");
    let problem = Problem::new(format!("loop-failing:{name}"), Severity::Critical, title, &error.message);
    let mut tx = worker.store.write().await?;
    alerts::incident(&mut tx, &problem).await?;
    tx.commit().await
}

async fn rest(mut pause: Duration, reset_flag: impl Fn()) {
    tokio::task::yield_now().await;
    while !pause.is_zero() {
        let step = pause.min(FLAG_RESET_WHILE_PAUSED);
        tokio::time::sleep(step).await;
        reset_flag();
        pause -= step;
    }
}
