use std::fs::File;
use std::path::Path;

use tokio_util::sync::CancellationToken;
use unstuck_core::agent::{self, Launch, Options, Supervisor};
use unstuck_core::config::Config;
use unstuck_core::store::Store;
use unstuck_core::worker::{Worker, new_agent_id, presence};
use unstuck_core::{Error, Result};

use crate::arguments::Agent;

pub async fn run(config: Result<Config>, arguments: Agent) -> Result<()> {
    start_logging();
    let name = arguments.name.unwrap_or_else(presence::host_name);
    let stopping = stop_signal()?;
    if arguments.supervise {
        return supervise(config?, name, Vec::new(), stopping).await;
    }
    let supervised = arguments.supervised_as.is_some();
    agent::run(
        config,
        Options { id: arguments.supervised_as.unwrap_or_else(new_agent_id), name, supervised },
        stopping,
    )
    .await
}

/// `env` is added to the agent's environment.
pub async fn supervise(
    config: Config,
    name: String,
    env: Vec<(String, String)>,
    stopping: CancellationToken,
) -> Result<()> {
    let store = Store::lazy(config.database()?)?;
    let launch = Launch { env, ..Launch::beside_this_program(config.file.clone(), name)? };
    // A restart cannot mend a wrong config or database, so they are reported here, once.
    agent::loops(&Worker::new("", store.clone(), config)?)?;
    store.prepare().await?;
    let supervisor = Supervisor::start(launch, store);
    stopping.cancelled().await;
    supervisor.stop().await;
    Ok(())
}

/// Set to `json`, it makes each line of the log an object.
pub const LOG_FORMAT: &str = "UNSTUCK_LOG_FORMAT";
/// Names a file that takes the log in place of standard error.
pub const LOG_FILE: &str = "UNSTUCK_LOG_FILE";

/// Logs go to standard error. `UNSTUCK_LOG` names the level.
pub fn start_logging() {
    start_logging_as(&std::env::var(LOG_FORMAT).unwrap_or_default());
}

pub fn start_logging_as(format: &str) {
    log(format, std::env::var_os(LOG_FILE).as_deref().map(Path::new));
}

#[cfg(windows)]
pub fn start_logging_to(file: &Path) {
    log(&std::env::var(LOG_FORMAT).unwrap_or_default(), Some(file));
}

fn log(format: &str, file: Option<&Path>) {
    use tracing_subscriber::filter::{LevelFilter, Targets};
    use tracing_subscriber::fmt::writer::BoxMakeWriter;
    use tracing_subscriber::prelude::*;

    let level =
        std::env::var("UNSTUCK_LOG").ok().and_then(|level| level.parse().ok()).unwrap_or(LevelFilter::INFO);
    // Libraries log addresses and statements, which may hold secrets.
    let ours = Targets::new().with_target("unstuck", level);
    let (writer, unwritable) = match file.map(|file| File::options().create(true).append(true).open(file)) {
        Some(Ok(file)) => (BoxMakeWriter::new(file), None),
        opened => (BoxMakeWriter::new(std::io::stderr), opened.and_then(Result::err)),
    };
    let lines = tracing_subscriber::fmt::layer().with_target(false).with_writer(writer);
    let lines = lines.log_internal_errors(false);
    let as_json = format.trim().eq_ignore_ascii_case("json");
    let lines = if as_json { lines.json().flatten_event(true).boxed() } else { lines.boxed() };
    let _ = tracing_subscriber::registry().with(lines).with(ours).try_init();
    if let Some(error) = unwritable {
        tracing::warn!("Cannot write the file that {LOG_FILE} names: {error}");
    }
}

/// Cancelled by Ctrl-C or SIGTERM.
pub fn stop_signal() -> Result<CancellationToken> {
    let unable = |error| Error::fault(format!("Cannot listen for signals: {error}"));
    #[cfg(unix)]
    let mut signals = {
        use tokio::signal::unix::{SignalKind, signal};
        (signal(SignalKind::interrupt()).map_err(unable)?, signal(SignalKind::terminate()).map_err(unable)?)
    };
    #[cfg(windows)]
    let mut signals = {
        use tokio::signal::windows::{ctrl_c, ctrl_close};
        (ctrl_c().map_err(unable)?, ctrl_close().map_err(unable)?)
    };
    let stopping = CancellationToken::new();
    let stop = stopping.clone().drop_guard();
    tokio::spawn(async move {
        tokio::select! { _ = signals.0.recv() => {}, _ = signals.1.recv() => {} }
        drop(stop);
    });
    Ok(stopping)
}
