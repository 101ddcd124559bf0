//! One PostgreSQL server for each test process.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::sync::OnceLock;

use crate::free_port;

/// The script removes the server when its input closes, however this process ends.
static SERVER: OnceLock<(Child, u16)> = OnceLock::new();

pub fn port() -> u16 {
    SERVER.get_or_init(start).1
}

fn start() -> (Child, u16) {
    let port = free_port();
    let mut script = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../../tools/scratch-postgres"))
        .args([&port.to_string(), "-c fsync=off -c max_connections=500"])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .expect("tools/scratch-postgres runs");
    let said = BufReader::new(script.stdout.take().unwrap()).lines().next().and_then(Result::ok);
    assert_eq!(said.as_deref(), Some("ready"), "PostgreSQL did not start; `make setup` installs it");
    (script, port)
}
