//! The fault campaign: real agents under a shop's load and a seeded sequence of faults, judged by the
//! records of everything around them. docs/promises.md has the method.
//!
//! `FAULTS` and `SEED` choose the sequence. `UNSTUCK` names another build of the program.

mod agents;
mod checker;
mod database;
mod faults;
mod operators;
mod plan;
mod services;
mod shop;
mod world;

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use tokio::task::JoinSet;
use unstuck_testkit::{Engine, eventually};

use world::World;

const SHORT_RUN: u64 = 60;
/// For how long nothing that is owed may be settled. It only turns a hang into a failure.
const PATIENCE: Duration = Duration::from_secs(90);

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn postgres() {
    campaign(Engine::Postgres).await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn sqlite() {
    campaign(Engine::Sqlite).await;
}

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name)
        .map_or(default, |text| text.trim().parse().unwrap_or_else(|_| panic!("{name} is a number")))
}

async fn campaign(engine: Engine) {
    let (count, seed) = (setting("FAULTS", SHORT_RUN), setting("SEED", 1));
    let plan = plan::draw(engine, count as usize, seed);
    let world = World::start(engine, seed).await;
    println!("{engine:?}: {count} faults from seed {seed}. The logs are in {}", world.logs.display());

    shop::stock_up(&world).await;
    let trading = shop::trade(&world);
    let (started, mut striking) = (Instant::now(), JoinSet::new());
    for fault in plan.iter().copied() {
        tokio::time::sleep_until((started + fault.at).into()).await;
        striking.spawn(faults::strike(world.clone(), fault));
    }
    let mut struck = BTreeMap::<_, usize>::new();
    for (kind, hit) in striking.join_all().await {
        *struck.entry(kind).or_default() += usize::from(hit);
    }
    trading.close().await;

    let ending = faults::heal(&world).await;
    let healed = Instant::now();
    let mut least_owed = (usize::MAX, healed);
    let verdict = loop {
        operators::tidy_up(&world).await;
        let verdict = eventually("the records to be readable", async || {
            checker::judge(&world, ending).await.inspect_err(|error| world.log(&error.message)).ok()
        })
        .await;
        least_owed = least_owed.min((verdict.owed.len(), Instant::now()));
        if !verdict.broken.is_empty() || verdict.owed.is_empty() || least_owed.1.elapsed() > PATIENCE {
            break verdict;
        }
        world.log(&format!("{} are owed, such as: {}", verdict.owed.len(), verdict.owed[0]));
        tokio::time::sleep(Duration::from_secs(1)).await;
    };
    println!(
        "{engine:?}: {} of {count} faults struck in {:.0?}, and all was settled {:.0?} later\n  {struck:?}\n  {:?}",
        struck.values().sum::<usize>(),
        healed - started,
        healed.elapsed(),
        verdict.judged
    );
    world.agents.stop();
    let failures = if verdict.broken.is_empty() { verdict.owed } else { verdict.broken };
    assert!(
        failures.is_empty(),
        "{} breaches:\n{}",
        failures.len(),
        failures[..failures.len().min(30)].join("\n")
    );
}
