use std::path::PathBuf;

use clap::{Args, Parser};
use unstuck_core::item::Kind;

/// Finds stuck jobs, messages, orders and payments, and fixes them with commands that are safe to repeat.
#[derive(Parser)]
#[command(
    name = "unstuck",
    version,
    after_help = "Exit codes: 0 done, 1 fault, 2 usage or config, 3 refused, 4 unhealthy (status)."
)]
pub struct Arguments {
    /// The config file [default: unstuck.toml, here or in your config folder]
    #[arg(long, global = true, value_name = "FILE", env = "UNSTUCK_CONFIG")]
    pub config: Option<PathBuf>,

    /// Print JSON alone on standard output
    #[arg(long, global = true)]
    pub json: bool,

    #[command(subcommand)]
    pub subcommand: Subcommand,
}

#[derive(clap::Subcommand)]
pub enum Subcommand {
    /// Create or update Unstuck's tables
    Migrate,
    /// Run an agent in the foreground
    Agent(Agent),
    /// Run a simulated shop with faults to fix, apart from your own config and keys
    Demo,
    /// Show what is wrong, counts, destinations and agents. Exits with 4 if anything is wrong
    Status,
    /// List items, newest first
    List(List),
    /// Show one item, its history and the commands allowed on it
    Show {
        kind: Kind,
        #[arg(value_parser = pasted)]
        id: String,
    },
    /// Try again now
    Retry(Target),
    /// Give up, undoing nothing
    Fail(Target),
    /// Undo: refund a payment, reverse an order's steps, or run an activity's undo
    Compensate(Target),
    /// Ask the source of truth, and take its answer
    Reconcile(Target),
    /// Start an extra run of an activity, which uses up no scheduled time
    Run(Target),
    /// Start an activity's scheduled run early, or join it if it has started
    Trigger(crate::trigger::Trigger),
    /// Run a job from another cron, and report on it
    Wrap(crate::wrap::Wrap),
    #[command(name = unstuck_core::schedule::warden::SUBCOMMAND, hide = true)]
    Warden,
    /// Stop working on a destination or an activity
    Pause(Target),
    /// Carry on after a pause
    Resume(Target),
    /// Remove a destination or an activity that no config has any more
    Forget(Target),
    /// Mark an alert as seen
    Acknowledge(Target),
    /// Set an alert aside for an hour, or a snoozed one for a day
    Snooze(Target),
    /// Count an order's current step as done
    Finish(Target),
    /// Close a finding that needs no action
    Dismiss(Target),
    /// Look a customer up, and get a verdict and a reply to send them
    Support(crate::support::Search),
    /// Say that two charges are one purchase, so that the extra one can be refunded
    Pair(crate::support::Pair),
}

#[derive(Args)]
pub struct Agent {
    /// The name shown for this agent [default: the host's name]
    #[arg(long)]
    pub name: Option<String>,

    /// Run it as a child process, and restart it when it stalls or dies
    #[arg(long)]
    pub supervise: bool,

    #[arg(long, hide = true, conflicts_with = "supervise")]
    pub supervised_as: Option<String>,
}

#[derive(Args)]
pub struct List {
    /// runs, activities, messages, destinations, orders, payments, findings, alerts, commands or agents
    #[arg(value_parser = listed)]
    pub what: Listed,

    /// Only those in this state
    #[arg(long)]
    pub state: Option<String>,

    /// At most this many
    #[arg(long, default_value_t = 100, value_parser = clap::value_parser!(u32).range(1..))]
    pub limit: u32,
}

#[derive(Clone, Copy)]
pub enum Listed {
    Items(Kind),
    Commands,
    Agents,
}

fn listed(word: &str) -> Result<Listed, String> {
    let word = word.trim().to_lowercase();
    let singular = word
        .strip_suffix("ies")
        .map_or_else(|| word.trim_end_matches('s').to_owned(), |stem| format!("{stem}y"));
    match singular.as_str() {
        "command" => Ok(Listed::Commands),
        "agent" => Ok(Listed::Agents),
        kind => kind.parse().map(Listed::Items).map_err(|error| format!("{error}, command, agent")),
    }
}

#[derive(Args)]
pub struct Target {
    /// run, message, order, payment, finding, activity, destination or alert
    pub kind: Kind,

    #[arg(value_parser = pasted)]
    pub id: String,

    /// Why, for the audit log. Only run, pause, resume, acknowledge and snooze can do without
    #[arg(long, value_name = "TEXT")]
    pub reason: Option<String>,

    /// Makes the command safe to send again: the same key has no second effect [default: a new one]
    #[arg(long)]
    pub key: Option<String>,

    /// Refuse if the item is no longer at this version
    #[arg(long, value_name = "N")]
    pub if_version: Option<i64>,

    /// Do not ask before a command that cannot be taken back
    #[arg(long, short)]
    pub yes: bool,
}

/// An id copied from a ticket often brings a space along.
fn pasted(id: &str) -> Result<String, std::convert::Infallible> {
    Ok(id.trim().to_owned())
}
