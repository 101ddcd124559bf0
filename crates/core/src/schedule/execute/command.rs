use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::process::{Child, Command};
use tokio::task::JoinSet;

use super::tree::{self, Tree};
use super::warden::Link;
use super::{Limits, Output, briefing};
use crate::config::Argv;
use crate::schedule::dispatch::Begun;
use crate::schedule::steps::{Ending, StepId, StepOutcome};

/// Between asking a command to end and killing it.
const CLEAN_UP_TIME: Duration = Duration::from_secs(1);
/// What a command has left running may hold its output open for ever.
const DRAIN_TIME: Duration = Duration::from_millis(250);

pub async fn run(argv: &Argv, folder: &Path, step: &Begun, mut limits: Limits<'_>, warden: &Link) -> Ending {
    let mut tree = Tree::of(step.run.agent_id.as_deref().unwrap_or_default(), StepId::latest_of(&step.run));
    // The warden hears first, so that there is no moment at which the agent's death would leave it running.
    if let Err(error) = warden.hold(&tree, limits.tenure.left()).await {
        return Ending::new(StepOutcome::NotStarted, format!("its warden cannot be started: {error}"));
    }
    let started = match limits.breach(false) {
        Some(breach) => Err(breach),
        None => {
            // Spawning waits for the program to load. A hundred at once would hold up the heartbeat.
            let mut command = prepare(argv, folder, step, &tree);
            let spawned = tokio::task::spawn_blocking(move || command.spawn()).await;
            spawned
                .unwrap_or_else(|lost| Err(lost.into()))
                .map_err(|error| Ending::of_spawn(&argv.program, &error))
        }
    };
    let ending = match started {
        Ok(child) => {
            tree.leader = child.id();
            follow(child, &tree, limits, warden).await
        }
        Err(ending) => ending,
    };
    warden.release(&tree).await;
    ending
}

fn prepare(argv: &Argv, folder: &Path, step: &Begun, tree: &Tree) -> Command {
    let program = Path::new(&argv.program);
    let from_search_path = program.components().count() == 1;
    let mut command = Command::new(if from_search_path { program.to_owned() } else { folder.join(program) });
    let variables =
        briefing(step).into_iter().map(|(name, value)| (format!("UNSTUCK_{}", name.to_uppercase()), value));
    command.args(&argv.arguments).current_dir(folder).envs(variables).env(tree::MARK_VARIABLE, &tree.mark);
    crate::process::set_apart(&mut command);
    // The agent's own input and output are its supervisor's pipes.
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true);
    command
}

async fn follow(mut child: Child, tree: &Tree, mut limits: Limits<'_>, warden: &Link) -> Ending {
    let output = &limits.control.output;
    // In tasks of their own, so that a flood of output cannot starve the limits.
    let mut readers = JoinSet::new();
    readers.spawn(collect(child.stdout.take().expect("it is piped"), output.clone(), Output::push));
    readers.spawn(collect(child.stderr.take().expect("it is piped"), output.clone(), Output::push_complaint));
    let exit = loop {
        // A warden that has died is started again here.
        let _ = warden.hold(tree, limits.tenure.left()).await;
        tokio::select! { _ = child.wait() => {}, () = limits.tick() => {} }
        let breach = limits.breach(true);
        match (child.try_wait(), breach) {
            (Ok(Some(status)), None) => break Ok(status),
            // If it was killed, the breach says why.
            (Ok(Some(status)), Some(_)) if status.code().is_some() => break Ok(status),
            (_, Some(breach)) => break Err(breach),
            (Err(error), None) => break Err(Ending::new(StepOutcome::Interrupted, error.to_string())),
            (Ok(None), None) => {}
        }
    };
    // An attempt that was killed from outside must not leave half of itself running either.
    if !exit.as_ref().is_ok_and(|status| status.code().is_some()) {
        end(&mut child, tree.clone(), CLEAN_UP_TIME.min(limits.tenure.left())).await;
    }
    let _ = tokio::time::timeout(DRAIN_TIME, readers.join_all()).await;
    exit.map_or_else(|breach| breach, |status| Ending::of_exit(status, &output.last_line()))
}

async fn end(child: &mut Child, mut tree: Tree, clean_up_time: Duration) {
    let asked = tokio::task::spawn_blocking(move || {
        tree.ask_to_end();
        tree
    });
    if let Ok(mut tree) = asked.await {
        let _ = tokio::time::timeout(clean_up_time, child.wait()).await;
        let _ = tokio::task::spawn_blocking(move || tree.kill()).await;
    }
    let _ = child.kill().await;
}

async fn collect(mut pipe: impl AsyncRead + Unpin, output: Output, keep: fn(&Output, &[u8])) {
    let mut buffer = vec![0; 16 << 10];
    while let Ok(length @ 1..) = pipe.read(&mut buffer).await {
        keep(&output, &buffer[..length]);
    }
}
