//! The agents' processes. The first runs under `--supervise`, as in the desktop app. Whatever ends is
//! started again, as systemd would.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::Mutex;
use std::time::Duration;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use unstuck_testkit::{Engine, Proxy};

pub fn count(engine: Engine) -> usize {
    if engine == Engine::Postgres { 3 } else { 1 }
}

/// The program under test. It dies with this process, and survives a write past a limit on file size.
pub fn unstuck(config: &Path) -> Command {
    let mut command = Command::new("setpriv");
    command.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).env("HOME", config.parent().unwrap());
    command.args(["--pdeathsig", "KILL", "env", "--ignore-signal=XFSZ"]);
    command.arg(std::env::var_os("UNSTUCK").unwrap_or(env!("CARGO_BIN_EXE_unstuck").into()));
    command.arg("--config").arg(config).stdin(Stdio::null());
    command
}

pub struct Agent {
    pub name: String,
    /// Between it and PostgreSQL.
    pub proxy: Option<Proxy>,
    /// Held by the fault that is signalling it.
    pub turn: tokio::sync::Mutex<()>,
    log: PathBuf,
    supervised: bool,
    process: Mutex<(Command, Child)>,
}

impl Agent {
    pub fn start(number: usize, config: &Path, proxy: Option<Proxy>, stripe_key: &str) -> Self {
        let (name, supervised) = (format!("agent-{number}"), number == 0);
        let (log, mut command) = (config.with_extension("log"), unstuck(config));
        command.args(["agent", "--name", &name]).args(supervised.then_some("--supervise"));
        command.env("STRIPE_API_KEY", stripe_key).env("PAGER_KEY", "0123456789abcdef0123456789abcdef");
        let child =
            command.stderr(File::options().append(true).create(true).open(&log).unwrap()).spawn().unwrap();
        Self { name, log, proxy, turn: Default::default(), supervised, process: (command, child).into() }
    }

    /// Of the process that does the work, unless there is none just now.
    pub fn pid(&self) -> Option<i32> {
        let (_, child) = &mut *self.process.lock().unwrap();
        let own = child.try_wait().unwrap().is_none().then(|| child.id())?;
        if !self.supervised {
            return Some(own as i32);
        }
        let threads = std::fs::read_dir(format!("/proc/{own}/task")).ok()?.flatten();
        let mut children =
            threads.filter_map(|thread| std::fs::read_to_string(thread.path().join("children")).ok());
        children.find_map(|children| children.split_whitespace().next()?.parse().ok())
    }

    pub fn signal(&self, signal: Signal) -> bool {
        self.pid().is_some_and(|pid| kill(Pid::from_raw(pid), signal).is_ok())
    }

    /// Unless a supervisor survives it, it stays down for `down_for`.
    pub async fn kill(&self, choice: usize, down_for: Duration) -> Option<()> {
        let _turn = self.turn.lock().await;
        // A supervisor that is killed too forgets its growing backoff.
        let hit = if choice % 7 < 3 { self.signal(Signal::SIGKILL) } else { self.kill_all() };
        tokio::time::sleep(down_for).await;
        hit.then_some(())
    }

    /// `None` unless the same process both froze and thawed. Its supervisor may kill it in between.
    pub async fn frozen_during<T>(&self, meanwhile: impl Future<Output = T>) -> Option<T> {
        let _turn = self.turn.lock().await;
        let pid = self.pid()?;
        self.signal(Signal::SIGSTOP).then_some(())?;
        let outcome = meanwhile.await;
        (self.signal(Signal::SIGCONT) && self.pid() == Some(pid)).then_some(outcome)
    }

    pub fn logged(&self) -> String {
        String::from_utf8_lossy(&std::fs::read(&self.log).unwrap()).into_owned()
    }

    /// With its supervisor, if it has one.
    fn kill_all(&self) -> bool {
        let hit = self.signal(Signal::SIGKILL);
        self.kill_outermost();
        hit
    }

    pub fn kill_outermost(&self) {
        let (_, child) = &mut *self.process.lock().unwrap();
        child.kill().and_then(|()| child.wait()).unwrap();
    }

    pub fn restart_if_ended(&self) {
        let (command, child) = &mut *self.process.lock().unwrap();
        if child.try_wait().unwrap().is_some() {
            *child = command.spawn().unwrap();
        }
    }
}

pub struct Agents(pub Vec<Agent>);

impl Agents {
    pub fn pick(&self, choice: usize) -> &Agent {
        &self.0[choice % self.0.len()]
    }

    /// Keeps their turns for good. One that was started again would create its database anew after the clean-up.
    pub async fn stop(&self) {
        for agent in &self.0 {
            std::mem::forget(agent.turn.lock().await);
            agent.kill_all();
        }
    }
}
