//! Carries out each fault, and at the end puts everything right.

use std::sync::Arc;
use std::time::{Duration, Instant};

use nix::sys::signal::Signal;
use tokio::sync::oneshot;
use tokio::time::{sleep, timeout};
use unstuck_core::store::sql;
use unstuck_core::worker::lanes::LANES;
use unstuck_demo::stripe;
use unstuck_testkit::{Engine, eventually};

use crate::agents::Agent;
use crate::operators;
use crate::plan::{Fault, Kind};
use crate::services::{Call, SERVICES, Trouble};
use crate::world::{World, now};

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
        Kind::Kill => {
            let _turn = agent.turn.lock().await;
            // A supervisor that is killed too forgets its growing backoff.
            let hit = if choice % 7 < 3 { agent.signal(Signal::SIGKILL) } else { agent.kill_all() };
            sleep(lasts).await;
            hit.then_some(())?;
        }
        Kind::Freeze => frozen_during(agent, sleep(lasts)).await?,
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
        Kind::LateAnswer => late_answer(world, ["/steps", "/warehouse"][choice % 2]).await?,
        Kind::RestartDatabase => world.database.lock().await.tell_server("restart").await,
        Kind::HoldWriteLock => {
            let _lock = world.store.write().await.ok()?;
            sleep(lasts).await;
        }
        Kind::FullDisk => full_disk(world, lasts).await,
        Kind::ServiceDown => trouble(world, choice, Trouble::Down, lasts).await,
        Kind::ServiceRejects => trouble(world, choice, Trouble::Rejects, lasts).await,
        Kind::ServiceSlow => trouble(world, choice, Trouble::Slow, lasts).await,
        Kind::StripeOutage => {
            world.stripe.set_outage(true);
            sleep(lasts).await;
            world.stripe.set_outage(false);
        }
        Kind::StripeReadFails => {
            use stripe::Fault::{LockTimeout, LoseReply, LoseRequest, RateLimit, Unavailable};
            world
                .stripe
                .fail_next("GET", [LoseRequest, LoseReply, RateLimit, LockTimeout, Unavailable][choice % 5]);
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

async fn frozen_during<T>(agent: &Agent, meanwhile: impl Future<Output = T>) -> Option<T> {
    let _turn = agent.turn.lock().await;
    agent.signal(Signal::SIGSTOP).then_some(())?;
    let outcome = meanwhile.await;
    agent.signal(Signal::SIGCONT);
    Some(outcome)
}

async fn trouble(world: &World, choice: usize, trouble: Trouble, lasts: Duration) {
    let path = SERVICES[choice % SERVICES.len()];
    world.services.state().troubles.insert(path, trouble);
    sleep(lasts).await;
    world.services.state().troubles.remove(path);
}

async fn full_disk(world: &World, lasts: Duration) {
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
    database.set_full(true).await;
    limit_writer("1");
    sleep(lasts).await;
    limit_writer("unlimited");
    database.set_full(false).await;
    // PostgreSQL gives up if its log cannot be written.
    sleep(Duration::from_millis(300)).await;
    database.tell_server("revive").await;
}

/// The fence is read after the request has left, so once it has risen, that attempt is superseded for certain.
async fn late_answer(world: &World, path: &'static str) -> Option<()> {
    let (trap, sprung) = oneshot::channel();
    world.services.state().trap = Some((path, trap));
    let caught = timeout(Duration::from_secs(8), sprung).await.ok()?.ok()?;
    let resource = claim_behind(world, &caught.call).await?;
    let holder = sql(
        "SELECT a.name, c.fence FROM unstuck_claims c JOIN unstuck_agents a ON a.id = c.agent_id WHERE resource = $1",
    );
    let (name, fence): (String, i64) =
        holder.bind(&resource).one(&mut world.store.read().await.ok()?).await.ok()?;
    let taken_over = async {
        let started = Instant::now();
        while started.elapsed() < Duration::from_secs(12) {
            if world.number(sql("SELECT fence FROM unstuck_claims WHERE resource = $1").bind(&resource)).await
                > Some(fence)
            {
                return true;
            }
            sleep(Duration::from_millis(100)).await;
        }
        false
    };
    let superseded =
        frozen_during(world.agents.0.iter().find(|agent| agent.name == name)?, taken_over).await?;
    caught.release.send(superseded).ok()?;
    // The work stays open for long enough that the thawed agent could spoil it.
    sleep(Duration::from_secs(2)).await;
    drop(caught.keeps_failing);
    superseded.then_some(())
}

async fn claim_behind(world: &World, call: &Call) -> Option<String> {
    let (scope, lane) = match call.body["order_id"].as_str() {
        Some(order) => ("flow:parcel", sql("SELECT lane FROM unstuck_orders WHERE id = $1").bind(order)),
        None => {
            let delivery =
                "unstuck_deliveries d JOIN unstuck_outbox o ON o.id = d.message_id WHERE public_id = $1";
            let lane = sql(format!("SELECT key_hash % {LANES} FROM {delivery}"));
            ("destination:warehouse", lane.bind(call.header("webhook-id")))
        }
    };
    Some(format!("{scope}:{}", world.number(lane).await?))
}

/// Ends with one more kill, of a supervised agent, which nothing can keep from being told. Gives its time.
pub async fn heal(world: &World) -> i64 {
    world.database.lock().await.tell_server("revive").await;
    world.stripe.clear_faults();
    world.stripe.finish_late_effects();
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
