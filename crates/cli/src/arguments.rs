use std::path::PathBuf;

use clap::{Args, Parser};
use unstuck_core::item::{Kind, Verb};
use unstuck_core::system::EVERYTHING;

use crate::filter::Filter;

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

    /// One of the window's profiles, in place of a config file
    #[arg(long, global = true, value_name = "NAME")]
    pub profile: Option<String>,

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
    /// Watch the orders, outbox or jobs in a database that you already have
    Attach(Box<crate::attach::Attach>),
    /// Try the database, the sources, the Stripe key and the destinations, and say how to mend what fails
    Doctor,
    /// Run an agent in the foreground
    Agent(Agent),
    /// Run an agent, and serve the API and the window to a team over HTTP
    Serve(crate::serve::Serve),
    /// Run the agent as a Windows service
    #[command(subcommand, hide = !cfg!(windows))]
    Service(crate::service::Service),
    /// Create, list and revoke the server's personal tokens
    #[command(subcommand)]
    Token(crate::tokens::Tokens),
    /// Erase a customer's data by email address, and keep who did what
    Erase(crate::erase::Erase),
    /// Run a simulated shop with faults to fix, apart from your own config and keys
    Demo {
        /// Also serve it to browsers on this loopback address, and print a token for each role
        #[arg(long, value_name = "ADDRESS", value_parser = crate::serve::listen_address)]
        listen: Option<std::net::SocketAddr>,
    },
    /// Show what is wrong, counts, destinations and agents. Exits with 4 if anything is wrong
    Status,
    /// Show what needs a person, grouped by cause, worst first
    Attention,
    /// Find an item of any kind by id, ordering key or email, or recent ones by any text
    Search {
        #[arg(required = true)]
        text: Vec<String>,
    },
    /// List items, newest first
    List(List),
    /// Show one item, its history and the commands allowed on it
    Show {
        #[arg(value_parser = kind)]
        kind: Kind,
        #[arg(value_parser = pasted)]
        id: String,
    },
    /// Try again now
    Retry(Targets),
    /// Give up, undoing nothing
    Fail(Targets),
    /// Undo: refund a payment, reverse an order's steps, or run an activity's undo
    Compensate(Targets),
    /// Ask the source of truth, and take its answer
    Reconcile(Targets),
    /// Start an extra run of an activity, which uses up no scheduled time
    Run(Target),
    /// Start an activity's scheduled run early, or join it if it has started
    Trigger(crate::trigger::Trigger),
    /// Run a job from another cron, and report on it
    Wrap(crate::wrap::Wrap),
    #[command(name = unstuck_core::schedule::warden::SUBCOMMAND, hide = true)]
    Warden,
    /// Stop working on everything, or on one destination or activity
    Pause(Scope),
    /// Carry on after a pause
    Resume(Scope),
    /// Copy a SQLite database to a new file while it is in use. The copy starts paused
    Backup { file: PathBuf },
    /// Remove a destination, activity or source that no config has any more
    Forget(Target),
    /// Mark an alert as seen
    Acknowledge(Targets),
    /// Set an alert aside for an hour, or a snoozed one for a day
    Snooze(Targets),
    /// Count an order's current step as done
    Finish(Target),
    /// Close a finding that needs no action
    Dismiss(Targets),
    /// Carry out a bulk that --dry-run has previewed
    Confirm(Target),
    /// Stop a bulk that is running
    Stop(Target),
    /// Add a note to an item's history
    Note {
        #[arg(value_parser = kind)]
        kind: Kind,
        #[arg(value_parser = pasted)]
        id: String,
        text: String,
    },
    /// Print completions for a shell
    Completions { shell: clap_complete::Shell },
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
    /// runs, activities, messages, destinations, orders, payments, findings, alerts, sources, bulks, approvals, commands or agents
    #[arg(value_parser = listed)]
    pub what: Listed,

    /// At most this many [default: 100, or all with --csv]
    #[arg(long, value_parser = clap::value_parser!(u32).range(1..))]
    pub limit: Option<u32>,

    /// Print CSV
    #[arg(long, conflicts_with = "json")]
    pub csv: bool,

    #[command(flatten)]
    pub filter: Filter,

    /// Only a group that `attention` shows
    #[arg(long, value_name = "ID", conflicts_with = "Filter")]
    pub group: Option<String>,

    /// Only commands by this person
    #[arg(long, value_name = "NAME")]
    pub actor: Option<String>,

    /// Only commands with this verb
    #[arg(long)]
    pub verb: Option<Verb>,

    /// Only commands on this kind of item
    #[arg(long, value_parser = kind)]
    pub kind: Option<Kind>,
}

#[derive(Clone, Copy)]
pub enum Listed {
    Items(Kind),
    Commands,
    Agents,
}

fn singular(word: &str) -> String {
    let word = word.trim().to_lowercase();
    word.strip_suffix("ies").map_or_else(|| word.trim_end_matches('s').to_owned(), |stem| format!("{stem}y"))
}

fn kind(word: &str) -> unstuck_core::Result<Kind> {
    singular(word).parse()
}

fn listed(word: &str) -> Result<Listed, String> {
    match singular(word).as_str() {
        "command" => Ok(Listed::Commands),
        "agent" => Ok(Listed::Agents),
        kind => kind.parse().map(Listed::Items).map_err(|error| format!("{error}, command, agent")),
    }
}

#[derive(Args)]
pub struct Target {
    /// run, message, order, payment, finding, activity, destination, source, alert or bulk
    #[arg(value_parser = kind)]
    pub kind: Kind,

    #[arg(value_parser = pasted)]
    pub id: String,

    #[command(flatten)]
    pub sending: Sending,
}

#[derive(Args)]
pub struct Scope {
    /// destination or activity [default: everything]
    #[arg(value_parser = kind, requires = "id")]
    kind: Option<Kind>,

    #[arg(value_name = "NAME", value_parser = pasted)]
    id: Option<String>,

    #[command(flatten)]
    sending: Sending,
}

impl From<Scope> for Target {
    fn from(Scope { kind, id, sending }: Scope) -> Self {
        let (kind, id) = kind.zip(id).unwrap_or_else(|| (Kind::System, EVERYTHING.into()));
        Self { kind, id, sending }
    }
}

#[derive(Args)]
pub struct Targets {
    /// run, message, order, payment, finding or alert
    #[arg(value_parser = kind)]
    pub kind: Kind,

    /// One id, or several. Without any, choose with filters, --group or --all
    #[arg(value_name = "ID", value_parser = pasted)]
    pub ids: Vec<String>,

    /// Every item of a group that `attention` shows
    #[arg(long, value_name = "ID")]
    pub group: Option<String>,

    /// Every item that the command applies to
    #[arg(long)]
    pub all: bool,

    /// Show what would happen, and change nothing
    #[arg(long)]
    pub dry_run: bool,

    #[command(flatten)]
    pub sending: Sending,

    #[command(flatten)]
    pub filter: Filter,
}

#[derive(Args, Default)]
pub struct Sending {
    /// Why, for the audit log. Only run, pause, resume, stop, acknowledge and snooze can do without
    #[arg(long, value_name = "TEXT")]
    pub reason: Option<String>,

    /// Makes the command safe to send again: the same key has no second effect [default: a new one]
    #[arg(long)]
    pub key: Option<String>,

    /// Refuse if the item is no longer at this version
    #[arg(long, value_name = "N")]
    pub if_version: Option<i64>,

    /// Do not ask before a bulk, or a command that cannot be taken back
    #[arg(long, short)]
    pub yes: bool,
}

/// An id copied from a ticket often brings a space along.
fn pasted(id: &str) -> Result<String, std::convert::Infallible> {
    Ok(id.trim().to_owned())
}
