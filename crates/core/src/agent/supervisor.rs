//! Keeps an agent running as a child process: restarts it with backoff, and kills it when it goes silent.

use std::collections::VecDeque;
use std::path::PathBuf;
use std::process::Stdio;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::process::{Child, Command};
use tokio::sync::{Notify, watch};
use tokio_util::sync::{CancellationToken, DropGuard};

use super::stop::{self, Crash};
use super::watchdog::TICK;
use super::{TRIP_EXIT_CODE, pipe};
use crate::retry::Pace;
use crate::store::Store;
use crate::time::in_words;
use crate::worker::{STOP_GRACE, new_agent_id};
use crate::{Error, ErrorCode, Result};

const SILENCE_LIMIT: Duration = Duration::from_secs(10);
/// The watchdog speaks only once the agent has joined, which may take a migration.
const START_LIMIT: Duration = Duration::from_secs(120);
const RECORD_AGAIN_AFTER: Duration = Duration::from_secs(1);
const SHORTEST_BACKOFF: Duration = Duration::from_millis(500);
const BACKOFF: Pace = Pace::Backoff { base: SHORTEST_BACKOFF, max: Duration::from_secs(30) };
/// An agent that lasted this long starts the backoff afresh.
const STEADY: Duration = Duration::from_secs(60);

#[derive(Debug, Clone)]
pub struct Launch {
    pub program: PathBuf,
    pub config: Option<PathBuf>,
    pub name: String,
    /// Added to the agent's environment.
    pub env: Vec<(String, String)>,
}

impl Launch {
    /// The `unstuck` that lies beside this executable, never one from the search path.
    pub fn beside_this_program(config: Option<PathBuf>, name: String) -> Result<Self> {
        let this = std::env::current_exe()
            .map_err(|error| Error::fault(format!("Cannot find this program: {error}")))?;
        let program = this.with_file_name(format!("unstuck{}", std::env::consts::EXE_SUFFIX));
        Ok(Self { program, config, name, env: Vec::new() })
    }
}

#[derive(Debug, Clone, Default)]
pub struct Supervision {
    /// The agent's process id, from when it has joined until it ends.
    pub running: Option<u32>,
    pub crashes: u32,
    pub last_crash: Option<Crash>,
    /// The database does not know of the last crash yet.
    pub unrecorded: bool,
}

/// Dropping it stops the agent.
pub struct Supervisor {
    status: watch::Receiver<Supervision>,
    stall: Arc<Notify>,
    stopping: DropGuard,
}

impl Supervisor {
    pub fn start(launch: Launch, store: Store) -> Self {
        let (report, status) = watch::channel(Supervision::default());
        let (stall, stopping) = (Arc::new(Notify::new()), CancellationToken::new());
        tokio::spawn(Task { launch, store, report, stall: stall.clone(), stopping: stopping.clone() }.run());
        Self { status, stall, stopping: stopping.drop_guard() }
    }

    pub fn status(&self) -> watch::Receiver<Supervision> {
        self.status.clone()
    }

    /// A drill: makes one of the agent's loops hang, so that its watchdog trips.
    pub fn stall_agent(&self) {
        self.stall.notify_one();
    }

    /// Returns once the agent has ended.
    pub async fn stop(&self) {
        self.stopping.token().cancel();
        let _ = self.status().wait_for(|_| false).await;
    }
}

struct Task {
    launch: Launch,
    store: Store,
    report: watch::Sender<Supervision>,
    stall: Arc<Notify>,
    stopping: CancellationToken,
}

impl Task {
    async fn run(self) {
        let (mut failures, mut unrecorded) = (0, VecDeque::new());
        loop {
            let (agent_id, started) = (new_agent_id(), Instant::now());
            let ended = match self.spawn(&agent_id) {
                Ok(child) => tokio::select! {
                    ended = self.watch(child) => ended,
                    never = self.keep_recording(&mut unrecorded) => never,
                },
                Err(error) => {
                    Some((format!("Cannot start {}: {error}", self.launch.program.display()), false))
                }
            };
            let Some((cause, tripped)) = ended else { return };
            tracing::warn!("Restarting the agent. {cause}.");
            let crash = Crash { agent_id, name: self.launch.name.clone(), cause, tripped };
            self.report.send_modify(|status| {
                *status = Supervision {
                    running: None,
                    crashes: status.crashes + 1,
                    last_crash: Some(crash.clone()),
                    unrecorded: true,
                };
            });
            unrecorded.push_back(crash);
            failures = if started.elapsed() > STEADY { 1 } else { failures + 1 };
            let before_restart = async {
                tokio::join!(
                    self.wait_for_database(&mut unrecorded),
                    tokio::time::sleep(SHORTEST_BACKOFF + BACKOFF.delay(failures))
                );
            };
            if self.stopping.run_until_cancelled(before_restart).await.is_none() {
                return;
            }
        }
    }

    /// An agent can do nothing without the database, so its restart waits for that too.
    async fn wait_for_database(&self, crashes: &mut VecDeque<Crash>) {
        while self.record(crashes).await.is_err_and(|error| error.code == ErrorCode::Unreachable) {
            tokio::time::sleep(RECORD_AGAIN_AFTER).await;
        }
    }

    /// A database that answers may still refuse to write, as on a full disk. That holds up no restart.
    async fn keep_recording<Never>(&self, crashes: &mut VecDeque<Crash>) -> Never {
        while self.record(crashes).await.is_err() {
            tokio::time::sleep(RECORD_AGAIN_AFTER).await;
        }
        std::future::pending().await
    }

    async fn record(&self, crashes: &mut VecDeque<Crash>) -> Result<()> {
        while let Some(crash) = crashes.front() {
            stop::record_crash(&self.store, crash).await?;
            crashes.pop_front();
        }
        self.report.send_if_modified(|status| std::mem::take(&mut status.unrecorded));
        Ok(())
    }

    fn spawn(&self, agent_id: &str) -> std::io::Result<Child> {
        let mut command = Command::new(&self.launch.program);
        if let Some(config) = &self.launch.config {
            command.arg("--config").arg(config);
        }
        command.arg("agent").arg(format!("--name={}", self.launch.name)).args(["--supervised-as", agent_id]);
        // Ctrl-C in a terminal must reach the supervisor alone.
        crate::process::set_apart(&mut command);
        command.envs(self.launch.env.iter().cloned()).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()
    }

    /// The cause of the agent's end and whether it stalled, or `None` if it was asked to stop.
    async fn watch(&self, mut child: Child) -> Option<(String, bool)> {
        let mut input = child.stdin.take().expect("it is piped");
        let mut lines = BufReader::new(child.stdout.take().expect("it is piped")).lines();
        let (mut last_words, mut silence, mut limit) = (None, Duration::ZERO, START_LIMIT);
        loop {
            tokio::select! {
                biased;
                () = self.stopping.cancelled() => {
                    drop(input);
                    end(&mut child, STOP_GRACE + Duration::from_secs(4)).await;
                    return None;
                }
                line = lines.next_line() => {
                    let Ok(Some(line)) = line else { break };
                    (silence, limit) = (Duration::ZERO, SILENCE_LIMIT);
                    match line.strip_prefix(pipe::ENDING) {
                        Some(cause) => last_words = Some(cause.to_owned()),
                        None => drop(self.report.send_if_modified(|status| {
                            std::mem::replace(&mut status.running, child.id()) != child.id()
                        })),
                    }
                }
                () = self.stall.notified() => drop(input.write_all(format!("{}\n", pipe::STALL).as_bytes()).await),
                // Counted in ticks, so that a laptop's sleep is not silence.
                () = tokio::time::sleep(TICK) => {
                    silence += TICK;
                    if silence > limit {
                        end(&mut child, Duration::ZERO).await;
                        return Some((format!("The agent was silent for {}, and was killed", in_words(limit)), true));
                    }
                }
            }
        }
        let status = end(&mut child, Duration::from_secs(2)).await;
        let tripped = status.is_some_and(|status| status.code() == Some(TRIP_EXIT_CODE));
        let how = status.map_or_else(|| "killed".to_owned(), |status| status.to_string());
        Some((last_words.unwrap_or_else(|| format!("The agent's process ended ({how})")), tripped))
    }
}

async fn end(child: &mut Child, grace: Duration) -> Option<std::process::ExitStatus> {
    let status = tokio::time::timeout(grace, child.wait()).await.ok().and_then(Result::ok);
    if status.is_none() {
        let _ = child.kill().await;
    }
    status
}
