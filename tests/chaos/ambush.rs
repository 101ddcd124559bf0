//! Faults that wait for a request to be on the wire, since a blind one seldom falls in that moment.

use std::time::{Duration, Instant};

use tokio::sync::oneshot;
use tokio::time::{sleep, timeout};
use unstuck_core::store::sql;
use unstuck_core::worker::lanes::LANES;
use unstuck_demo::stripe::Stage;

use crate::agents::Agent;
use crate::operators;
use crate::services::Call;
use crate::world::World;

const WAIT_FOR_A_REQUEST: Duration = Duration::from_secs(6);
const WAIT_FOR_A_TAKEOVER: Duration = Duration::from_secs(12);

/// The fence is read after the request has left, so once it has risen, that attempt is superseded for certain.
pub async fn late_answer(world: &World, choice: usize) -> Option<()> {
    let (trap, sprung) = oneshot::channel();
    world.services.state().trap = Some((["/steps", "/warehouse", "/jobs"][choice % 3], trap));
    let caught = timeout(WAIT_FOR_A_REQUEST, sprung).await.ok()?.ok()?;
    let resource = claim_behind(world, &caught.call).await?;
    let (agent, fence) = holder(world, &resource).await?;
    let taken_over = async {
        let started = Instant::now();
        while started.elapsed() < WAIT_FOR_A_TAKEOVER {
            let current = sql("SELECT fence FROM unstuck_claims WHERE resource = $1").bind(&resource);
            if world.number(current).await > Some(fence) {
                return true;
            }
            sleep(Duration::from_millis(100)).await;
        }
        false
    };
    let superseded = agent.frozen_during(taken_over).await?;
    caught.release.send(superseded).ok()?;
    // The work stays open for long enough that the thawed agent could spoil it.
    sleep(Duration::from_secs(2)).await;
    drop(caught.keeps_failing);
    superseded.then_some(())
}

/// Stripe sits on the request for `lasts` more, so the next agent may find it still under way.
pub async fn kill_in_refund(world: &World, choice: usize, lasts: Duration) -> Option<()> {
    let stage = [Stage::BeforeExecuting, Stage::AfterExecuting][choice % 2];
    let request = world.stripe.hold_next("POST /v1/refunds", stage);
    let killing = async {
        timeout(WAIT_FOR_A_REQUEST, request.reached()).await.ok()?;
        holder(world, "provider").await?.0.kill(choice, Duration::ZERO).await?;
        sleep(lasts).await;
        request.release();
        Some(())
    };
    tokio::join!(killing, operators::refund(world)).0
}

/// With the claim's fence.
async fn holder<'a>(world: &'a World, resource: &str) -> Option<(&'a Agent, i64)> {
    let held = "unstuck_claims c JOIN unstuck_agents a ON a.id = c.agent_id WHERE resource = $1";
    let held = sql(format!("SELECT a.name, c.fence FROM {held}")).bind(resource);
    let (name, fence): (String, i64) = held.one(&mut world.store.read().await.ok()?).await.ok()?;
    Some((world.agents.0.iter().find(|agent| agent.name == name)?, fence))
}

async fn claim_behind(world: &World, call: &Call) -> Option<String> {
    let (scope, lane) = match &*call.path {
        "/jobs" => return Some(format!("activity:{}", call.header("unstuck-activity"))),
        "/steps" => {
            let lane = sql("SELECT lane FROM unstuck_orders WHERE id = $1");
            ("flow:parcel", lane.bind(call.body["order_id"].as_str()?))
        }
        _ => {
            let delivery =
                "unstuck_deliveries d JOIN unstuck_outbox o ON o.id = d.message_id WHERE public_id = $1";
            let lane = sql(format!("SELECT key_hash % {LANES} FROM {delivery}"));
            ("destination:warehouse", lane.bind(call.header("webhook-id")))
        }
    };
    Some(format!("{scope}:{}", world.number(lane).await?))
}
