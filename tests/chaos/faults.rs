//! Carries out each fault, and at the end puts everything right.

use std::sync::Arc;
use std::time::Duration;

use nix::sys::signal::Signal;
use tokio::time::{sleep, timeout};
use unstuck_core::store::sql;
use unstuck_demo::stripe;
use unstuck_testkit::{Engine, eventually};

use crate::agents::Agent;
use crate::plan::{Fault, Kind};
use crate::services::{SERVICES, Trouble};
use crate::world::{World, now};
use crate::{ambush, operators};

/// No longer than any place rests in the plan.
const OVERTIME: Duration = Duration::from_secs(2);

/// Also tells whether it found anything to strike.
pub async fn strike(world: Arc<World>, fault: Fault) -> (Kind, bool) {
    world.log(&format!("begins {fault:?}"));
    let hit = carry_out(&world, fault).await.is_some();
    world.log(&format!("{} {fault:?}", if hit { "ends" } else { "missed" }));
    (fault.kind, hit)
}

async fn carry_out(world: &World, Fault { kind, choice, lasts, .. }: Fault) -> Option<()> {
    let agent = world.agents.pick(choice);
    match kind {
        Kind::Kill => agent.kill(choice, lasts).await?,
        Kind::KillInRefund => ambush::kill_in_refund(world, choice, lasts).await?,
        Kind::Freeze => agent.frozen_during(sleep(lasts)).await?,
        Kind::StallConnections | Kind::CutConnections => {
            let proxy = agent.proxy.as_ref()?;
            if kind == Kind::CutConnections {
                proxy.cut()
            } else {
                proxy.hang()
            }
            sleep(lasts).await;
            proxy.open();
        }
        Kind::LateAnswer => ambush::late_answer(world, choice).await?,
        Kind::RestartDatabase => world.database.lock().await.tell_server("restart").await,
        Kind::HoldWriteLock => {
            let _lock = world.store.write().await.ok()?;
            sleep(lasts).await;
        }
        Kind::FullDisk => full_disk(world, lasts).await?,
        Kind::ServiceDown => trouble(world, choice, Trouble::Down, lasts).await?,
        Kind::ServiceRejects => trouble(world, choice, Trouble::Rejects, lasts).await?,
        Kind::ServiceSlow => trouble(world, choice, Trouble::Slow, lasts).await?,
        Kind::StripeOutage => {
            world.stripe.set_outage(true);
            let before = world.stripe.requests("").len();
            let hit = last_until_met(lasts, || world.stripe.requests("").len() > before).await;
            world.stripe.set_outage(false);
            hit?;
        }
        Kind::StripeReadFails => {
            use stripe::Fault::{LockTimeout, LoseReply, LoseRequest, RateLimit, Unavailable};
            let fault = [LoseRequest, LoseReply, RateLimit, LockTimeout, Unavailable][choice % 5];
            world.stripe.fail_next("GET", fault);
            let before = world.stripe.requests("GET").len();
            last_until_met(lasts, || world.stripe.requests("GET").len() > before).await?;
        }
        Kind::RaceOnMessage => operators::race_on_message(world, choice).await?,
        Kind::RaceOnRun => operators::race_on_run(world, choice).await?,
        Kind::RaceOnRefund => operators::race_on_refund(world, choice).await?,
        Kind::RaceWithDashboard => operators::race_with_dashboard(world).await?,
        Kind::BulkRetry => operators::bulk_retry(world).await?,
        Kind::BulkRefund => operators::bulk_refund(world, choice).await?,
        Kind::Pause => operators::pause(world, lasts).await?,
    }
    Some(())
}

/// Waits for `lasts`, and a little longer if no agent has run into the fault by then.
async fn last_until_met(lasts: Duration, is_met: impl Fn() -> bool) -> Option<()> {
    sleep(lasts).await;
    let overtime = async move {
        while !is_met() {
            sleep(Duration::from_millis(200)).await;
        }
    };
    timeout(OVERTIME, overtime).await.ok()
}

async fn trouble(world: &World, choice: usize, trouble: Trouble, lasts: Duration) -> Option<()> {
    let path = SERVICES[choice % SERVICES.len()];
    world.services.state().troubles.insert(path, trouble);
    let before = world.services.state().calls.len();
    let is_met = || world.services.state().calls[before..].iter().any(|call| call.path == path);
    let hit = last_until_met(lasts, is_met).await;
    world.services.state().troubles.remove(path);
    hit
}

async fn full_disk(world: &World, lasts: Duration) -> Option<()> {
    let mut database = world.database.lock().await;
    let writer = world
        .agents
        .pick(0)
        .pid()
        .filter(|_| !database.has_own_disk && world.store.engine() == Engine::Sqlite);
    let limit_writer = |size: &str| {
        let limiting = |pid| {
            std::process::Command::new("prlimit")
                .args([format!("--pid={pid}"), format!("--fsize={size}:")])
                .output()
        };
        writer.map(limiting).transpose().unwrap();
    };
    let complaints = || {
        let logs = world.agents.0.iter().map(Agent::logged).collect::<String>();
        logs.matches("No space left on device").count() + logs.matches("disk is full").count()
    };
    // A limit on size refuses every write, those to the agent's log too.
    let refuses_all =
        !database.has_own_disk && (world.store.engine() == Engine::Postgres || writer.is_some());
    let before = complaints();
    if let (Engine::Sqlite, Ok(mut db)) = (world.store.engine(), world.store.read().await) {
        // A log that has grown long would take every write without asking for room.
        let _ = db.script("PRAGMA wal_checkpoint(TRUNCATE)").await;
    }
    database.set_full(true).await;
    limit_writer("1");
    let hit = last_until_met(lasts, || refuses_all || complaints() > before).await;
    limit_writer("unlimited");
    database.set_full(false).await;
    // PostgreSQL gives up if its log cannot be written.
    sleep(Duration::from_millis(300)).await;
    database.tell_server("revive").await;
    hit
}

/// Ends with one more kill, of a supervised agent, which nothing can keep from being told. Gives its time.
pub async fn heal(world: &World) -> i64 {
    world.database.lock().await.tell_server("revive").await;
    world.stripe.clear_faults();
    world.services.state().is_mended = true;
    let supervised = world.agents.pick(0);
    // The supervisor may be in a long backoff. Its agent stops cleanly by itself.
    supervised.kill_outermost();
    eventually("a new supervised agent", async || {
        let joined =
            sql("SELECT pid FROM unstuck_agents WHERE pid = $1 AND stopped = 0 AND lease_until > @now");
        world.number(joined.bind(supervised.pid()?)).await
    })
    .await;
    let killed_at = now();
    assert!(supervised.signal(Signal::SIGKILL));
    world.log("the last kill");
    killed_at
}
