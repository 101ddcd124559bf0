//! The agent: its loops, the watchdog over them, and the supervisor over the whole process.

mod drive;
mod folding;
mod heartbeat;
mod pipe;
mod run;
pub mod stop;
mod supervisor;
mod watchdog;

pub use drive::drive;
pub use run::{Options, run};
pub use supervisor::{Launch, Supervision, Supervisor};

use crate::config::Config;
use crate::worker::registry::Definition;
use crate::worker::{Loop, Worker, presence, registry};
use crate::{Result, alerts, bulk, health, orders, outbox, schedule, sources};

/// The exit code of an agent that its watchdog ended.
pub const TRIP_EXIT_CODE: i32 = 70;

/// Every loop that an agent runs. It touches no database, so a wrong config fails here with nothing changed.
pub fn loops(worker: &Worker) -> Result<Vec<Box<dyn Loop>>> {
    let mut loops: Vec<Box<dyn Loop>> =
        vec![Box::new(heartbeat::Heartbeat(worker.clone())), Box::new(health::Sampler::new(worker))];
    loops.push(Box::new(folding::Folding(worker.store.clone())));
    loops.push(Box::new(bulk::Finisher::new(&worker.store)));
    loops.extend(alerts::loops(worker)?);
    loops.extend(outbox::loops(worker)?);
    loops.extend(schedule::loops(worker)?);
    loops.extend(orders::loops(worker)?);
    loops.push(Box::new(crate::team::Keeper(worker.clone())));
    loops.extend(sources::loops(worker));
    loops.push(Box::new(crate::erasure::Retention::new(&worker.store, &worker.config.retention)));
    Ok(loops)
}

fn definitions(config: &Config) -> Result<Vec<Definition>> {
    #[rustfmt::skip]
    let by_module = [
        outbox::definitions(config)?,
        schedule::definitions(config)?,
        orders::definitions(config)?,
        sources::definitions(config)?,
    ];
    Ok(by_module.concat())
}

/// Takes a lease and registers the config's definitions.
pub async fn join(worker: &Worker, name: &str) -> Result<()> {
    let config = &worker.config;
    let mut tx = worker.store.write().await?;
    crate::system::notice_restore(&mut tx).await?;
    presence::join(&mut tx, worker, name).await?;
    registry::register(&mut tx, &worker.id, &definitions(config)?).await?;
    outbox::register(&mut tx, config).await?;
    schedule::register(&mut tx, config).await?;
    orders::register(&mut tx, config).await?;
    sources::register(&mut tx, config).await?;
    tx.commit().await
}
