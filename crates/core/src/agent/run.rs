//! Runs an agent in this process, from joining to stopping.

use std::panic::AssertUnwindSafe;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, join_all};
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use super::watchdog::{Flag, Watchdog};
use super::{drive, pipe, stop};
use crate::config::Config;
use crate::store::Store;
use crate::worker::{Loop, STOP_GRACE, Worker, presence};
use crate::{Result, cause};

#[derive(Debug, Clone)]
pub struct Options {
    pub id: String,
    pub name: String,
    /// Standard input and output are a supervisor's pipes.
    pub supervised: bool,
}

/// Returns when `stopping` is cancelled or the supervisor goes away. A stall or a panic in a loop ends
/// the whole process instead. It takes a config that failed to load too, to tell the supervisor why.
pub async fn run(config: Result<Config>, options: Options, stopping: CancellationToken) -> Result<()> {
    let supervised = options.supervised;
    let ended = async { start_and_run(config?, options, stopping).await }.await;
    if let (true, Err(error)) = (supervised, &ended) {
        pipe::tell_supervisor(&format!(
            "{}{}",
            pipe::ENDING,
            cause::readable(error.message.trim_end_matches('.'))
        ));
    }
    ended
}

async fn start_and_run(config: Config, options: Options, stopping: CancellationToken) -> Result<()> {
    let (database, limit) = (config.database()?, config.agent.watchdog.0);
    let worker = Worker::new(&options.id, Store::for_agent(database.clone())?, config)?;
    let worker = Worker { warden: Some(crate::schedule::warden::this_program()?), ..worker };
    let mut loops = super::loops(&worker)?;
    if options.supervised {
        loops.push(Box::new(Drill::following_supervisor(stopping.clone())));
    }
    worker.store.prepare().await?;
    super::join(&worker, &options.name).await?;
    tracing::info!("Agent {} is working on {database}", options.name);
    if worker.store.is_pooled() {
        tracing::info!(
            "A connection pooler is in between, so work is polled for and no statement is kept prepared"
        );
    }

    let flags: Vec<_> = loops.iter().map(|each| (each.name(), Flag::default())).collect();
    let watchdog = Watchdog::start(flags.clone(), limit, options, database);
    let wakeups = tokio::spawn(worker.wakeups.clone().follow(worker.store.clone()));
    let tasks = loops.into_iter().zip(flags.clone()).map(|(each, (name, flag))| {
        let (driven, watchdog) =
            (drive(each, worker.clone(), stopping.clone(), move || flag.reset()), watchdog.clone());
        tokio::spawn(async move {
            match AssertUnwindSafe(driven).catch_unwind().await {
                Ok(Ok(())) => return,
                Ok(Err(error)) => watchdog.report(error.message),
                Err(panic) => watchdog.report(format!("The {name} loop {}", cause::of_panic(&*panic))),
            }
            std::future::pending().await
        })
    });
    let all_stopped = join_all(tasks).then(|_| stop::record_clean_stop(&worker.store, &worker.id));
    // Loops that are finishing their work still need the lease. Their flags rest meanwhile.
    let lease_while_stopping = async {
        stopping.cancelled().await;
        let renewing = async {
            loop {
                tokio::time::sleep(presence::HEARTBEAT).await;
                let _ = presence::renew(&worker).await;
            }
        };
        let resting = async {
            for _ in 0..(STOP_GRACE.as_secs() + 2) * 10 {
                flags.iter().for_each(|(_, flag)| flag.reset());
                tokio::time::sleep(Duration::from_millis(100)).await;
            }
        };
        tokio::select! { () = renewing => {}, () = resting => {} }
    };
    tokio::select! {
        recorded = all_stopped => if let Err(error) = recorded {
            tracing::warn!("The stop could not be recorded: {error}");
        },
        () = lease_while_stopping => tracing::warn!("Stopping with work unfinished"),
    }
    wakeups.abort();
    worker.store.close().await;
    Ok(())
}

/// A loop that hangs when the supervisor asks, to prove the watchdog, the restart and the alert.
struct Drill(watch::Receiver<bool>);

impl Drill {
    /// Also stops the agent when the supervisor's pipe closes.
    fn following_supervisor(stopping: CancellationToken) -> Self {
        let (stall, stalled) = watch::channel(false);
        std::thread::spawn(move || {
            for line in std::io::stdin().lines().map_while(Result::ok) {
                stall.send_modify(|stall| *stall |= line == pipe::STALL);
            }
            stopping.cancel();
        });
        Self(stalled)
    }
}

impl Loop for Drill {
    fn name(&self) -> String {
        "drill".into()
    }

    fn pass(&mut self) -> BoxFuture<'_, Result<Duration>> {
        let stalled = *self.0.borrow();
        Box::pin(
            async move { if stalled { std::future::pending().await } else { Ok(Duration::from_secs(1)) } },
        )
    }
}
