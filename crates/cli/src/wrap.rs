//! `unstuck wrap`: runs someone else's job and reports on it. Nothing that goes wrong with the report may
//! keep the job from starting, slow it down or change its exit code.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::{ExitCode, ExitStatus, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::process::{Child, Command};
#[cfg(unix)]
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;
use unstuck_core::config::Config;
use unstuck_core::remote::Remote;
use unstuck_core::schedule::{Ending, Output, Report};
use unstuck_core::store::{Location, Store};
use unstuck_core::{Error, ErrorCode, Result};

/// How long the last report may take, once the job is over: if the database has been answering, and if not.
const PATIENCE: Duration = Duration::from_secs(3);
const PATIENCE_UNHEARD: Duration = Duration::from_secs(1);
/// What the job has left running may hold its output open for ever. A pipe holds at most 1 MiB.
const DRAIN_TIME: Duration = Duration::from_millis(100);
const DRAIN_BYTES: usize = 1 << 20;

#[derive(clap::Args)]
pub struct Wrap {
    /// A watched activity
    activity: String,
    /// Report to this server, with the token in UNSTUCK_TOKEN, and not to the database
    #[arg(long, value_name = "ADDRESS", env = "UNSTUCK_SERVER")]
    server: Option<String>,
    /// The job, after `--`
    #[arg(last = true, required = true, value_name = "COMMAND")]
    command: Vec<OsString>,
}

impl Wrap {
    /// Gives the job's exit code.
    pub async fn run(self, config: Option<PathBuf>) -> ExitCode {
        let (output, answering) = (Output::default(), Arc::new(AtomicBool::new(false)));
        let (finish, finished) = watch::channel(None);
        let reporting = tokio::spawn(report(
            config,
            self.server,
            Report::new(&self.activity, output.clone()),
            finished,
            answering.clone(),
        ));
        let (ending, code) = match run_job(&self.command, &output).await {
            Ok(status) => (Ending::of_exit(status, &output.last_line()), exit_code(status)),
            Err(error) => {
                let ending = Ending::of_spawn(&self.command[0].to_string_lossy(), &error);
                warn(&format!("cannot run {}", ending.detail));
                // As a shell reports it.
                (ending, if error.kind() == std::io::ErrorKind::NotFound { 127 } else { 126 })
            }
        };
        finish.send_replace(Some(ending));
        let mut reporting = std::pin::pin!(reporting);
        let mut reported = tokio::time::timeout(PATIENCE_UNHEARD, &mut reporting).await;
        if reported.is_err() && answering.load(Ordering::Relaxed) {
            reported = tokio::time::timeout(PATIENCE - PATIENCE_UNHEARD, &mut reporting).await;
        }
        match reported {
            Ok(Ok(Ok(()))) => {}
            Ok(Ok(Err(error))) => warn(&format!("this run was not recorded. {error}")),
            _ => warn("this run may not be recorded. The database or server did not answer in time."),
        }
        ExitCode::from(u8::try_from(code).unwrap_or(u8::MAX))
    }
}

/// `eprintln!` would panic on a closed pipe, and lose the exit code.
fn warn(text: &str) {
    let _ = std::io::Write::write_all(&mut std::io::stderr(), format!("unstuck wrap: {text}\n").as_bytes());
}

enum Recipient {
    Database(Location),
    Server(Remote),
}

async fn report(
    config: Option<PathBuf>,
    server: Option<String>,
    report: Report,
    mut finished: watch::Receiver<Option<Ending>>,
    answering: Arc<AtomicBool>,
) -> Result<()> {
    let recipient = match server {
        Some(address) => {
            let missing = |_| Error::config("Set UNSTUCK_TOKEN to a token with the service role.");
            Recipient::Server(Remote::new(&address, std::env::var("UNSTUCK_TOKEN").map_err(missing)?.into())?)
        }
        None => Recipient::Database(Config::find(config.as_deref())?.database()?),
    };
    let mut store = None;
    loop {
        let ending = finished.borrow_and_update().clone();
        let sending = async {
            let database = match &recipient {
                Recipient::Server(server) => return report.send_to_server(server, ending.as_ref()).await,
                Recipient::Database(database) => database,
            };
            let store = match &store {
                Some(store) => store,
                None => store.insert(Store::open(database.clone()).await?),
            };
            answering.store(true, Ordering::Relaxed);
            report.send(store, ending.as_ref()).await
        };
        let sent = sending.await;
        if ending.is_some() {
            return sent;
        }
        answering.store(!sent.is_err_and(|error| error.code == ErrorCode::Unreachable), Ordering::Relaxed);
        let _ = tokio::time::timeout(Report::HEARTBEAT, finished.changed()).await;
    }
}

async fn run_job(command: &[OsString], output: &Output) -> std::io::Result<ExitStatus> {
    let signals = Signals::catch();
    let mut job = Command::new(&command[0])
        .args(&command[1..])
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()?;
    let (stdout, stderr) = (job.stdout.take().expect("it is piped"), job.stderr.take().expect("it is piped"));
    let over = CancellationToken::new();
    let waiting = async {
        let _cancels_when_dropped = over.drop_guard_ref();
        signals.pass_on_until_exit(&mut job).await
    };
    let (status, (), ()) = tokio::join!(
        waiting,
        pass_through(stdout, tokio::io::stdout(), |bytes| output.push(bytes), &over),
        pass_through(stderr, tokio::io::stderr(), |bytes| output.push_complaint(bytes), &over)
    );
    status
}

/// If `to` closes, so does `from`, and the job finds out as it would have unwrapped.
async fn pass_through(
    mut from: impl AsyncRead + Unpin,
    mut to: impl AsyncWrite + Unpin,
    keep: impl Fn(&[u8]),
    over: &CancellationToken,
) {
    let mut buffer = vec![0; 64 << 10];
    let (mut bytes_left, mut time_left) = (DRAIN_BYTES, DRAIN_TIME);
    while bytes_left > 0 {
        let read = match over.is_cancelled() {
            false => match over.run_until_cancelled(from.read(&mut buffer)).await {
                Some(read) => read.ok(),
                None => continue,
            },
            true => {
                let asked = std::time::Instant::now();
                let read =
                    tokio::time::timeout(time_left, from.read(&mut buffer)).await.ok().and_then(Result::ok);
                time_left = time_left.saturating_sub(asked.elapsed());
                bytes_left = bytes_left.saturating_sub(read.unwrap_or(0));
                read
            }
        };
        let Some(length @ 1..) = read else { return };
        keep(&buffer[..length]);
        if to.write_all(&buffer[..length]).await.is_err() || to.flush().await.is_err() {
            return;
        }
    }
}

fn exit_code(status: ExitStatus) -> i32 {
    #[cfg(unix)]
    if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status) {
        return 128 + signal;
    }
    status.code().unwrap_or(1)
}

/// The signals that are meant for the job. They are caught before it starts, so that none is lost.
struct Signals(tokio::sync::mpsc::UnboundedReceiver<i32>);

impl Signals {
    fn catch() -> Self {
        let (_sender, caught) = tokio::sync::mpsc::unbounded_channel();
        #[cfg(unix)]
        for kind in [
            SignalKind::terminate(),
            SignalKind::interrupt(),
            SignalKind::user_defined1(),
            SignalKind::user_defined2(),
        ] {
            let (sender, Ok(mut stream)) = (_sender.clone(), signal(kind)) else { continue };
            // A terminal sends Ctrl-C to the job itself.
            let job_has_it =
                kind == SignalKind::interrupt() && std::io::IsTerminal::is_terminal(&std::io::stdin());
            tokio::spawn(async move {
                while stream.recv().await.is_some() && !job_has_it && sender.send(kind.as_raw_value()).is_ok()
                {
                }
            });
        }
        // The console sends Ctrl-C to the job itself, and this process has to outlive it to report.
        #[cfg(windows)]
        if let Ok(mut interrupts) = tokio::signal::windows::ctrl_c() {
            tokio::spawn(async move { while interrupts.recv().await.is_some() {} });
        }
        Self(caught)
    }

    async fn pass_on_until_exit(mut self, job: &mut Child) -> std::io::Result<ExitStatus> {
        loop {
            tokio::select! {
                status = job.wait() => return status,
                Some(_number) = self.0.recv() => {
                    #[cfg(unix)]
                    if let (Some(id), Ok(signal)) = (job.id(), nix::sys::signal::Signal::try_from(_number)) {
                        let _ = nix::sys::signal::kill(nix::unistd::Pid::from_raw(id.cast_signed()), signal);
                    }
                }
            }
        }
    }
}
