//! The schedule, with real agents and real jobs.

mod agents;
mod clocks;
mod stalls;
mod wrap;

use nix::sys::signal::Signal;
use serde_json::Value;
use unstuck_core::store::Engine;
use unstuck_testkit::{TestDb, eventually};

use crate::support::{Process, Unstuck};

/// A schedule that leaves the test to say when a run starts.
const LEAP_DAYS: &str = "0 0 29 2 *";

/// An activity whose command is a shell script.
fn activity(name: &str, schedule: &str, script: &str, settings: &str) -> String {
    format!(
        "[[activity]]\nname = '{name}'\nschedule = '{schedule}'\ncommand = ['sh', '-c', '''{script}''']\n{settings}\n"
    )
}

/// Starts a child in its own group, one that has left the group and lost its parent, and one that has left
/// the group and its environment. Notes all four processes in `tree`.
const SPRAWL: &str = "trap '' TERM; sleep 600 & echo $! >> tree; (setsid sleep 600 & echo $! >> tree);
    env -i setsid sleep 600 & echo $! >> tree; echo $$ >> tree; echo working; wait";

/// The first attempt sprawls, and later ones end at once.
fn sprawls_once() -> String {
    format!("echo $UNSTUCK_ATTEMPT >> attempts; [ $UNSTUCK_ATTEMPT = 1 ] || exit 0; {SPRAWL}")
}

async fn start_agent(unstuck: &Unstuck, name: &str) -> Process {
    let agent = unstuck.agent(name);
    agent.logs("is working on").await;
    agent
}

/// Gives the run's id.
async fn trigger(unstuck: &Unstuck, name: &str) -> String {
    unstuck.json(&["trigger", name]).await["id"].as_str().unwrap().to_owned()
}

fn lines(db: &TestDb, file: &str) -> Vec<String> {
    std::fs::read_to_string(db.folder().join(file)).unwrap_or_default().lines().map(str::to_owned).collect()
}

async fn until_lines(db: &TestDb, file: &str, count: usize) -> Vec<String> {
    eventually(&format!("{count} lines in {file}"), async || {
        Some(lines(db, file)).filter(|lines| lines.len() >= count)
    })
    .await
}

/// The letter that the kernel has for a process, unless it has ended.
fn process_state(id: &str) -> Option<char> {
    let stat = std::fs::read_to_string(format!("/proc/{id}/stat")).ok()?;
    stat.rsplit_once(") ")?.1.chars().next().filter(|state| *state != 'Z')
}

async fn until_dead(processes: &[String]) {
    eventually("the job's processes to end", async || {
        processes.iter().all(|id| process_state(id).is_none()).then_some(())
    })
    .await;
}

/// On SQLite it is frozen outside a write, which would keep the whole file locked.
async fn freeze(db: &TestDb, agent: &Process) {
    let _lock = match db.store.engine() {
        Engine::Sqlite => Some(db.store.write().await.unwrap()),
        Engine::Postgres => None,
    };
    agent.signal(Signal::SIGSTOP);
    let id = agent.child.id().unwrap().to_string();
    eventually("the agent to freeze", async || (process_state(&id) == Some('T')).then_some(())).await;
}

/// Each step of a run's detail: what it was, who ran it and how it ended.
fn steps(run: &Value) -> Vec<String> {
    let line = |step: &Value| {
        ["step", "runner", "outcome"].map(|field| step[field].as_str().unwrap_or("-")).join(", ")
    };
    run["more"]["steps"].as_array().unwrap().iter().map(line).collect()
}
