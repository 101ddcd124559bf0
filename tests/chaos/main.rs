//! The fault campaign: real agents under a shop's load and a seeded sequence of faults, judged by the
//! records of everything around them. docs/promises.md has the method.
//!
//! `FAULTS` and `SEED` choose the sequence. `UNSTUCK` names another build of the program.

mod agents;
mod ambush;
mod checker;
mod database;
mod faults;
mod operators;
mod plan;
mod services;
mod shop;
mod world;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::task::JoinSet;
use unstuck_testkit::{Engine, eventually};

use checker::Verdict;
use plan::{Kind, Plan};
use world::World;

const SHORT_RUN: u64 = 30;
/// For how long no fault may strike, or nothing that is owed be settled. It only turns a hang into a failure.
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
    let world = World::start(engine, seed, &format!("chaos-{engine:?}-{count}-{seed}").to_lowercase()).await;
    println!("{engine:?}: {count} faults from seed {seed}. The logs are in {}", world.logs.display());

    shop::stock_up(&world).await;
    let (trading, started) = (shop::trade(&world), Instant::now());
    let struck = strike(&world, Plan::new(engine, seed), count as usize).await;
    trading.close().await;
    let calm = Instant::now();
    let verdict = settle(&world).await;
    world.agents.stop().await;

    let (total, storm) = (struck.values().sum::<usize>(), calm - started);
    println!(
        "{engine:?}: {total} faults struck in {storm:.0?}, and the verdict came {:.0?} later",
        calm.elapsed()
    );
    println!("  {struck:?}\n  {:?}", verdict.judged);
    let failures = verdict.failures();
    assert!(failures.is_empty(), "The logs are in {}\n{}", world.logs.display(), failures.join("\n"));
    let missed: Vec<_> = struck.iter().filter(|(_, hits)| **hits == 0).collect();
    assert!(missed.is_empty() && total >= count as usize, "too few faults found their mark: {missed:?}");
}

/// Goes on until `count` faults have found something to strike, and one of each kind. Gives the hits.
async fn strike(world: &Arc<World>, mut plan: Plan, count: usize) -> BTreeMap<Kind, usize> {
    // A fault counts from when it begins, until it turns out to have missed.
    let mut hits: BTreeMap<_, _> = plan.deck.iter().map(|kind| (*kind, 0)).collect();
    let (started, mut last_hit, mut striking) = (Instant::now(), Instant::now(), JoinSet::new());
    loop {
        tokio::time::sleep_until((started + plan.advance()).into()).await;
        while let Some(ended) = striking.try_join_next() {
            match ended.unwrap() {
                (_, true) => last_hit = Instant::now(),
                (kind, false) => *hits.entry(kind).or_default() -= 1,
            }
        }
        let is_short = hits.values().sum::<usize>() < count;
        if !is_short {
            plan.skip_rests();
        }
        let is_wanted = |kind| (is_short || hits[&kind] == 0) && last_hit.elapsed() < PATIENCE;
        if let Some(fault) = plan.draw(is_wanted) {
            *hits.entry(fault.kind).or_default() += 1;
            striking.spawn(faults::strike(world.clone(), fault));
        } else if striking.is_empty() && !hits.keys().copied().any(is_wanted) {
            return hits;
        }
    }
}

/// Puts everything right, and judges until a promise is broken, nothing is owed or progress stops.
async fn settle(world: &World) -> Verdict {
    let ending = faults::heal(world).await;
    let mut least_owed = (usize::MAX, Instant::now());
    loop {
        operators::tidy_up(world).await;
        let verdict = eventually("the records to be readable", async || {
            checker::judge(world, ending).await.inspect_err(|error| world.log(&error.message)).ok()
        })
        .await;
        least_owed = least_owed.min((verdict.owed.len(), Instant::now()));
        if !verdict.broken.is_empty() || verdict.owed.is_empty() || least_owed.1.elapsed() > PATIENCE {
            return verdict;
        }
        world.log(&format!("{} are owed, such as: {}", verdict.owed.len(), verdict.owed[0]));
        tokio::time::sleep(Duration::from_secs(1)).await;
    }
}
