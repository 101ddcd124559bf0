use std::path::{Path, PathBuf};
use std::process::{ExitStatus, Stdio};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::Value;
use tokio::process::{Child, Command};
use unstuck_testkit::{TestDb, eventually};

/// The program with one config file, as a user has it.
#[derive(Clone)]
pub struct Unstuck {
    pub config: PathBuf,
}

#[derive(Debug)]
pub struct Ran {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|_| panic!("not JSON: {self:?}"))
    }
}

impl Unstuck {
    pub fn new(db: &TestDb, sections: &str) -> Self {
        Self::with_config(db.folder(), &db.config_text(sections))
    }

    pub fn with_config(folder: &Path, text: &str) -> Self {
        let config = tempfile::Builder::new().suffix(".toml").tempfile_in(folder).unwrap().keep().unwrap().1;
        std::fs::write(&config, text).unwrap();
        Self { config }
    }

    /// Its home is the test's folder, so that it finds nothing of the user's.
    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_unstuck"));
        command
            .env_clear()
            .env("HOME", self.config.parent().unwrap())
            .env("PATH", std::env::var_os("PATH").unwrap());
        command.arg("--config").arg(&self.config).args(arguments).stdin(Stdio::null()).kill_on_drop(true);
        command
    }

    pub async fn run(&self, arguments: &[&str]) -> Ran {
        let output = self.command(arguments).output().await.unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Ran { code: output.status.code().unwrap(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }

    /// Runs it with `--json`, and expects success.
    pub async fn json(&self, arguments: &[&str]) -> Value {
        let ran = self.run(&[&["--json"], arguments].concat()).await;
        assert_eq!(ran.code, 0, "{arguments:?}: {ran:?}");
        ran.json()
    }

    pub fn agent(&self, name: &str) -> Process {
        Process::start(self.command(&["agent", "--name", name]), self.config.parent().unwrap())
    }
}

/// Killed when dropped. Its log is printed if the test is failing.
pub struct Process {
    pub child: Child,
    log: tempfile::NamedTempFile,
}

impl Process {
    pub fn start(mut command: Command, folder: &Path) -> Self {
        let log = tempfile::NamedTempFile::new_in(folder).unwrap();
        Self { child: command.stderr(log.reopen().unwrap()).kill_on_drop(true).spawn().unwrap(), log }
    }

    pub fn log(&self) -> String {
        std::fs::read_to_string(self.log.path()).unwrap_or_default()
    }

    pub async fn logs(&self, text: &str) {
        eventually(&format!("\"{text}\" in the log"), async || self.log().contains(text).then_some(())).await;
    }

    pub fn signal(&self, signal: Signal) {
        kill(Pid::from_raw(self.child.id().unwrap() as i32), signal).unwrap();
    }

    pub async fn exit(&mut self) -> ExitStatus {
        eventually("the process to end", async || self.child.try_wait().unwrap()).await
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("--- process log ---\n{}", self.log());
        }
    }
}
