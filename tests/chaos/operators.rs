//! People at the command line, who act at the same moment and keep a journal of what they were told.

use std::collections::HashSet;
use std::process::Stdio;
use std::time::{Duration, Instant};

use futures_util::future::join_all;
use serde_json::Value;
use tokio::process::Command;
use unstuck_core::store::sql;
use unstuck_demo::stripe::Fault;

use crate::agents::unstuck;
use crate::shop::DoubleCharge;
use crate::world::World;

/// A command that takes longer is killed, at whatever point it has reached.
const PATIENCE: Duration = Duration::from_secs(4);
/// For what has to get through, even on a busy machine.
const LONG_PATIENCE: Duration = Duration::from_secs(40);
pub const REFUSAL: Fault = Fault::Refuse("charge_not_refundable");
const REFUND_FAULTS: [Fault; 7] = [
    Fault::LoseReply,
    Fault::ErrorAfterEffect,
    Fault::LoseRequest,
    Fault::ErrorBeforeLateEffect,
    Fault::RateLimit,
    Fault::ErrorWithoutEffect,
    REFUSAL,
];

#[derive(Default)]
pub struct Journal {
    /// To single commands.
    pub replies: Vec<Value>,
    /// The charges that somebody has asked Unstuck to refund.
    pub to_refund: HashSet<String>,
    /// The refunds made in Stripe's dashboard.
    pub by_dashboard: HashSet<String>,
    /// Each awaits one request to refund.
    pub refund_faults: Vec<Fault>,
}

/// `line` has no argument with a space in it.
async fn run(world: &World, line: String, patience: Duration) -> Option<Value> {
    let mut command = Command::from(unstuck(&world.config));
    command.arg("--json").args(line.split(' ')).stderr(Stdio::null()).kill_on_drop(true);
    let output = tokio::time::timeout(patience, command.output()).await.ok()?.unwrap();
    let reply: Value =
        serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{line}: {output:?}"));
    let said = [&reply["state"], &reply["detail"], &reply["error"]["message"]]
        .map(|part| part.as_str().unwrap_or_default());
    world.log(&format!("  {line}: {}", said.join(" ")));
    if reply["replayed"].is_boolean() {
        world.journal.lock().unwrap().replies.push(reply.clone());
    }
    Some(reply)
}

/// It was a race only if two were answered, or reached the log. The winner may be killed as it waits.
async fn together<const N: usize>(world: &World, lines: [String; N]) -> Option<()> {
    let keys = lines.iter().filter_map(|line| Some(line.split_once("--key=")?.1.to_owned()));
    let logged = sql("SELECT count(*) FROM unstuck_commands WHERE key @in(sent)").texts("sent", keys);
    let replies = join_all(lines.map(|line| run(world, line, PATIENCE))).await;
    let answered = replies.iter().flatten().filter(|reply| reply["error"].is_null()).count();
    (answered >= 2 || world.number(logged).await >= Some(2)).then_some(())
}

fn signed(command: &str) -> String {
    format!("{command} --reason=chaos --yes --key={}", fastrand::u64(..))
}

/// One person presses twice, and another once, on an item as both saw it.
async fn race(world: &World, kind: &str, item: &Value, verbs: [&str; 2]) -> Option<()> {
    let on_item = format!("{kind} {} --if-version={}", item["id"].as_str()?, item["version"]);
    let [first, second] = verbs.map(|verb| signed(&format!("{verb} {on_item}")));
    together(world, [first.clone(), second, first]).await
}

async fn show(world: &World, kind: &str, id: &str) -> Option<Value> {
    run(world, format!("show {kind} {id}"), LONG_PATIENCE).await.filter(|item| item["id"] == id)
}

pub async fn race_on_message(world: &World, choice: usize) -> Option<()> {
    let stuck = run(world, "list messages --state=stuck --limit=1".into(), LONG_PATIENCE).await?;
    race(world, "message", &stuck[0], ["retry", if choice.is_multiple_of(4) { "retry" } else { "fail" }])
        .await
}

pub async fn race_on_run(world: &World, choice: usize) -> Option<()> {
    let trigger = || "trigger every-time".to_owned();
    match choice % 7 {
        0 | 1 => together(world, [trigger(), trigger(), trigger()]).await,
        _ => race(world, "activity", &show(world, "activity", "by-hand").await?, ["run", "run"]).await,
    }
}

/// The oldest double charge, once Unstuck offers to refund it, with its extra charge as shown.
async fn take_double_charge(world: &World) -> Option<(DoubleCharge, Value)> {
    let pair = world.books.lock().unwrap().double_charges.pop_front()?;
    let is_offered = |extra: &Value| {
        extra["actions"].as_array().unwrap().iter().any(|action| action["recommended"] == true)
    };
    let Some(extra) = show(world, "payment", &pair.extra).await.filter(is_offered) else {
        world.books.lock().unwrap().double_charges.push_front(pair);
        return None;
    };
    world.journal.lock().unwrap().to_refund.insert(pair.extra.clone());
    Some((pair, extra))
}

fn trip_a_refund(world: &World, choice: usize) {
    world.stripe.finish_late_effects();
    let fault = REFUND_FAULTS[choice % REFUND_FAULTS.len()];
    world.journal.lock().unwrap().refund_faults.push(fault);
    world.stripe.fail_next("POST /v1/refunds", fault);
}

pub async fn refund(world: &World) -> Option<()> {
    let (pair, _) = take_double_charge(world).await?;
    run(world, signed(&format!("compensate payment {}", pair.extra)), PATIENCE).await.map(drop)
}

pub async fn race_on_refund(world: &World, choice: usize) -> Option<()> {
    let (_, extra) = take_double_charge(world).await?;
    trip_a_refund(world, choice);
    race(world, "payment", &extra, ["compensate", "compensate"]).await
}

pub async fn race_with_dashboard(world: &World) -> Option<()> {
    let (pair, extra) = take_double_charge(world).await?;
    // The agent must not learn of it from the feed before the command is in.
    let _feed = world.stripe.hold_next("GET /v1/events", unstuck_demo::stripe::Stage::BeforeExecuting);
    let refund = world.stripe.refund_in_dashboard(&pair.keeper, None);
    world.journal.lock().unwrap().by_dashboard.insert(refund.id);
    let command = format!("compensate payment {} --if-version={}", pair.extra, extra["version"]);
    run(world, signed(&command), PATIENCE).await;
    // Only once the command is accepted is the fresh read all that guards the order.
    let accepted =
        sql("SELECT c.id FROM unstuck_commands c JOIN unstuck_command_outcomes o ON o.command_id = c.id
                        WHERE target = $1 AND o.state = 'accepted' LIMIT 1");
    world.number(accepted.bind(&pair.extra)).await.map(drop)
}

/// One bulk names both halves of a double charge, while another names the extra one.
pub async fn bulk_refund(world: &World, choice: usize) -> Option<()> {
    let ((first, _), second) = (take_double_charge(world).await?, take_double_charge(world).await);
    let other = second.map_or("ch_unknown".into(), |(pair, _)| pair.extra);
    trip_a_refund(world, choice);
    let preview = async |ids: String| {
        let bulk = run(world, format!("compensate payments {ids} --dry-run"), LONG_PATIENCE).await?;
        Some(signed(&format!("confirm bulk {}", bulk["id"].as_str()?)))
    };
    // Both are previewed first: after the refund, the charge that stays is a payment like any other.
    let both = preview(format!("{} {}", first.keeper, first.extra)).await?;
    together(world, [preview(format!("{} {other}", first.extra)).await?, both.clone(), both]).await
}

async fn any_stuck(world: &World) -> Option<()> {
    world.number(sql("SELECT position FROM unstuck_deliveries WHERE state = 'stuck' LIMIT 1")).await.map(drop)
}

pub async fn bulk_retry(world: &World) -> Option<()> {
    any_stuck(world).await?;
    together(world, ["retry", "retry"].map(|verb| signed(&format!("{verb} messages --state=stuck")))).await
}

pub async fn pause(world: &World, lasts: Duration) -> Option<()> {
    let raced = together(world, [signed("pause"), signed("pause")]).await;
    tokio::time::sleep(lasts).await;
    resume(world).await;
    raced
}

async fn resume(world: &World) {
    let started = Instant::now();
    while world.number(sql("SELECT paused FROM unstuck_pause")).await != Some(0) {
        assert!(started.elapsed() < crate::PATIENCE, "everything stays paused");
        run(world, signed("resume"), LONG_PATIENCE).await;
        tokio::time::sleep(Duration::from_millis(200)).await;
    }
}

/// What on-call does afterwards. It also sees to it that even an unlucky run has a refund to judge.
pub async fn tidy_up(world: &World) {
    resume(world).await;
    world.stripe.finish_late_effects();
    if any_stuck(world).await.is_some() {
        run(world, signed("retry messages --state=stuck"), LONG_PATIENCE).await;
    }
    let by_dashboard = world.journal.lock().unwrap().by_dashboard.len();
    if world.stripe.refunds().len() == by_dashboard {
        refund(world).await;
    }
}
