//! The database's server and its disk.

use std::process::Stdio;

use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines};
use tokio::process::{ChildStdin, ChildStdout, Command};
use unstuck_testkit::{Engine, free_port};

/// A script that takes orders line by line, and cleans up when its input closes.
struct Script(ChildStdin, Lines<BufReader<ChildStdout>>);

impl Script {
    /// Also gives its first line.
    async fn start(command: &mut Command) -> (Self, String) {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
        let first = lines.next_line().await.unwrap().expect("the script starts");
        (Self(child.stdin.take().unwrap(), lines), first)
    }

    async fn order(&mut self, order: &str) {
        self.0.write_all(format!("{order}\n").as_bytes()).await.unwrap();
        assert_eq!(self.1.next_line().await.unwrap().as_deref(), Some("ready"), "{order}");
    }
}

pub struct Database {
    pub url: String,
    /// Otherwise a limit on the size of files stands in for a full disk.
    pub has_own_disk: bool,
    postgres: Option<Script>,
    disk: Script,
}

impl Database {
    pub async fn start(engine: Engine) -> Self {
        let script = |path| Command::new(format!("{}/{path}", env!("CARGO_MANIFEST_DIR")));
        let (disk, said) = Script::start(&mut script("tests/chaos/small-disk")).await;
        let (kind, folder) = said.split_once(' ').unwrap();
        let (url, postgres) = match engine {
            Engine::Sqlite => (format!("sqlite://{folder}/shop.db"), None),
            Engine::Postgres => {
                let (port, mut server) = (free_port().to_string(), script("tools/scratch-postgres"));
                server.args([&port, "-c max_connections=300"]).env("SCRATCH_FOLDER", folder);
                (
                    format!("postgres://postgres@127.0.0.1:{port}/postgres"),
                    Some(Script::start(&mut server).await.0),
                )
            }
        };
        Self { url, has_own_disk: kind == "mounted", postgres, disk }
    }

    /// One of the orders that tools/scratch-postgres takes. SQLite has no server.
    pub async fn tell_server(&mut self, order: &str) {
        if let Some(server) = &mut self.postgres {
            server.order(order).await;
        }
    }

    pub async fn set_full(&mut self, full: bool) {
        match (self.has_own_disk, full) {
            (true, true) => self.disk.order("fill").await,
            (true, false) => self.disk.order("free").await,
            (false, true) => self.tell_server("cramp").await,
            (false, false) => self.tell_server("restart").await,
        }
    }
}
