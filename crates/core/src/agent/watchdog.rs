//! An OS thread that ends the process when a loop stops. It shares nothing with the async runtime or
//! its connections, since either may be what hangs.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::mpsc::{self, Sender};
use std::thread;
use std::time::Duration;

use super::stop::{self, Crash};
use super::{Options, TRIP_EXIT_CODE, pipe};
use crate::store::{Location, Store};
use crate::time::in_words;

pub(super) const TICK: Duration = Duration::from_millis(250);
const RECORDING_TIME: Duration = Duration::from_secs(3);

/// Ticks since its loop last reset it. Counting ticks, not time, keeps a laptop's sleep or a change of
/// clock from looking like a stall.
#[derive(Clone, Default)]
pub(super) struct Flag(Arc<AtomicU32>);

impl Flag {
    pub(super) fn reset(&self) {
        self.0.store(0, Ordering::Relaxed);
    }
}

/// Dropping it does not stop the thread: a shutdown that hangs is a stall too.
#[derive(Clone)]
pub(super) struct Watchdog(Sender<String>);

impl Watchdog {
    pub(super) fn start(
        flags: Vec<(String, Flag)>,
        limit: Duration,
        options: Options,
        database: Location,
    ) -> Self {
        let (sender, reports) = mpsc::channel();
        let watchdog = Self(sender.clone());
        thread::spawn(move || {
            let _keeps_the_channel_open = sender;
            let (cause, tripped) = loop {
                if options.supervised {
                    pipe::tell_supervisor(pipe::ALIVE);
                }
                if let Ok(cause) = reports.recv_timeout(TICK) {
                    break (cause, false);
                }
                let stalled =
                    flags.iter().find(|(_, flag)| TICK * flag.0.fetch_add(1, Ordering::Relaxed) > limit);
                if let Some((name, _)) = stalled {
                    break (format!("The {name} loop made no progress for {}", in_words(limit)), true);
                }
            };
            end_process(
                Crash { agent_id: options.id, name: options.name, cause, tripped },
                options.supervised,
                database,
            )
        });
        watchdog
    }

    /// Ends the process for a loop that cannot go on.
    pub(super) fn report(&self, cause: String) {
        let _ = self.0.send(cause);
    }
}

fn end_process(crash: Crash, supervised: bool, database: Location) -> ! {
    let code = if crash.tripped { TRIP_EXIT_CODE } else { 1 };
    let (done, recorded) = mpsc::channel();
    // Even the log may be what blocks, so all of this runs where it can be abandoned.
    thread::spawn(move || {
        if supervised {
            pipe::tell_supervisor(&format!("{}{}", pipe::ENDING, crash.cause));
        }
        if let Ok(runtime) = tokio::runtime::Builder::new_current_thread().enable_all().build() {
            tracing::error!("{}. The agent stops.", crash.cause);
            if let Err(error) =
                runtime.block_on(async { stop::record_crash(&Store::lazy(database)?, &crash).await })
            {
                tracing::error!("That could not be recorded: {error}");
            }
            let _ = done.send(());
        }
    });
    let _ = recorded.recv_timeout(RECORDING_TIME);
    std::process::exit(code)
}
