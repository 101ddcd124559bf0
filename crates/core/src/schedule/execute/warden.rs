//! A small process beside the agent that kills the agent's commands when the agent cannot: because it
//! has died, or is frozen while its lease runs out.

use std::collections::HashMap;
use std::io;
use std::path::PathBuf;
use std::process::Stdio;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use tokio::io::AsyncWriteExt;
use tokio::process::{ChildStdin, Command};
use tokio::sync::Mutex;

use super::tree::Tree;

/// The subcommand that must lead to `serve`.
pub const SUBCOMMAND: &str = "warden";
const WRITE_TIMEOUT: Duration = Duration::from_secs(1);

/// One line from the agent: how much longer a tree may live, or that it is no longer the warden's concern.
type Order = (Tree, Option<Duration>);

/// Follows orders on standard input. When that closes, it kills what is left and returns.
pub fn serve() {
    let (sender, orders) = mpsc::channel();
    std::thread::spawn(move || {
        let lines = io::stdin().lines().map_while(Result::ok);
        lines
            .filter_map(|line| serde_json::from_str::<Order>(&line).ok())
            .try_for_each(|order| sender.send(order))
    });
    let mut held: HashMap<String, (Tree, Instant)> = HashMap::new();
    loop {
        let first_deadline = held.values().map(|(_, deadline)| *deadline).min();
        let wait = first_deadline
            .map_or(Duration::MAX, |deadline| deadline.saturating_duration_since(Instant::now()));
        match orders.recv_timeout(wait) {
            Ok((tree, Some(left))) => drop(held.insert(tree.mark.clone(), (tree, Instant::now() + left))),
            Ok((tree, None)) => drop(held.remove(&tree.mark)),
            Err(RecvTimeoutError::Timeout) => {
                let overdue = held.extract_if(|_, (_, deadline)| *deadline <= Instant::now());
                kill_all(overdue.map(|(_, (tree, _))| tree));
            }
            Err(RecvTimeoutError::Disconnected) => return kill_all(held.into_values().map(|(tree, _)| tree)),
        }
    }
}

/// All at once, since each takes a moment and another agent is about to take over.
fn kill_all(trees: impl Iterator<Item = Tree>) {
    std::thread::scope(|scope| trees.for_each(|mut tree| drop(scope.spawn(move || tree.kill()))));
}

/// The agent's end. It starts the warden with the first command.
pub(super) struct Link {
    program: Option<PathBuf>,
    input: Mutex<Option<ChildStdin>>,
}

impl Link {
    pub fn new(program: Option<PathBuf>) -> Self {
        Self { program, input: Mutex::default() }
    }

    pub async fn hold(&self, tree: &Tree, left: Duration) -> io::Result<()> {
        self.send(&(tree.clone(), Some(left))).await
    }

    pub async fn release(&self, tree: &Tree) {
        let _ = self.send(&(tree.clone(), None)).await;
    }

    async fn send(&self, order: &Order) -> io::Result<()> {
        let Some(program) = &self.program else { return Ok(()) };
        let line = serde_json::to_string(order)? + "\n";
        let mut input = self.input.lock().await;
        if let Some(input) = input.as_mut()
            && let Ok(Ok(())) = tokio::time::timeout(WRITE_TIMEOUT, input.write_all(line.as_bytes())).await
        {
            return Ok(());
        }
        let mut command = Command::new(program);
        // A signal to the agent's group must leave it to do its job.
        crate::process::set_apart(&mut command);
        #[cfg(unix)]
        command.arg0("unstuck");
        let mut warden = command.arg(SUBCOMMAND).stdin(Stdio::piped()).stdout(Stdio::null()).spawn()?;
        input.insert(warden.stdin.take().expect("it is piped")).write_all(line.as_bytes()).await
    }
}

/// This executable, even after an upgrade has replaced its file.
pub fn this_program() -> crate::Result<PathBuf> {
    if cfg!(target_os = "linux") {
        return Ok("/proc/self/exe".into());
    }
    std::env::current_exe().map_err(|error| crate::Error::fault(format!("Cannot find this program: {error}")))
}
