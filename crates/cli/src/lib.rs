//! The `unstuck` program: the command line, the headless agent and the team server.

mod agent;
mod arguments;
mod attach;
mod attention;
mod backup;
mod bulk;
mod command;
mod demo;
mod doctor;
mod erase;
mod filter;
mod inspect;
mod list;
mod migrate;
mod money;
mod output;
mod serve;
mod service;
mod status;
mod support;
mod tokens;
mod trigger;
mod wrap;

use std::process::ExitCode;

use clap::{CommandFactory, Parser};
use unstuck_core::api::{Api, Caller, Host, Request, Response};
use unstuck_core::config::Config;
use unstuck_core::item::Verb;
use unstuck_core::schedule::warden;
use unstuck_core::store::Store;
use unstuck_core::{Error, ErrorCode, Result};

pub use agent::{start_logging, stop_signal};
pub use arguments::Arguments;
pub use serve::Files;

use self::arguments::{Sending, Subcommand, Target};
use self::output::Output;

const FAULT: u8 = 1;
const USAGE: u8 = 2;
const REFUSED: u8 = 3;
const UNHEALTHY: u8 = 4;

pub fn main(files: Files) -> ExitCode {
    let arguments = Arguments::parse();
    if let Subcommand::Warden = arguments.subcommand {
        warden::serve();
        return ExitCode::SUCCESS;
    }
    let output = Output { json: arguments.json };
    let runtime =
        tokio::runtime::Runtime::new().map_err(|error| Error::fault(format!("Cannot start: {error}")));
    let ended = runtime.and_then(|runtime| {
        let ended = runtime.block_on(run(arguments, files, output));
        // A look-up of a host name cannot be cancelled, and must not delay the exit.
        runtime.shutdown_background();
        ended
    });
    ended.unwrap_or_else(|error| {
        output.error(&error);
        ExitCode::from(match error.code {
            ErrorCode::Config | ErrorCode::Invalid => USAGE,
            ErrorCode::Refused
            | ErrorCode::NotFound
            | ErrorCode::SignedOut
            | ErrorCode::Forbidden
            | ErrorCode::Limited => REFUSED,
            ErrorCode::Unreachable | ErrorCode::Schema | ErrorCode::Superseded | ErrorCode::Fault => FAULT,
        })
    })
}

async fn run(mut arguments: Arguments, files: Files, output: Output) -> Result<ExitCode> {
    if let Some(name) = &arguments.profile {
        let file = unstuck_core::setup::Profiles::of_this_user()?.named(name)?.file;
        if arguments.config.replace(file).is_some() {
            return Err(Error::invalid("Give --profile, or --config or UNSTUCK_CONFIG, but not both."));
        }
    }
    let config = || Config::find(arguments.config.as_deref());
    let client = || Client::new(&config()?, output);
    match arguments.subcommand {
        Subcommand::Migrate => migrate::run(&config()?, output).await?,
        Subcommand::Attach(attach) => attach::run(arguments.config, *attach, output).await?,
        Subcommand::Doctor => return doctor::run(&config()?, output).await,
        Subcommand::Agent(agent) => agent::run(config(), agent).await?,
        Subcommand::Serve(serve) => serve::run(config()?, serve, files, output).await?,
        Subcommand::Service(service) => service::run(service, arguments.config, output).await?,
        Subcommand::Erase(erase) => erase::run(&client()?, erase).await?,
        Subcommand::Token(command) => tokens::run(&config()?, command, output).await?,
        Subcommand::Demo { listen } => demo::run(listen, files, output).await?,
        Subcommand::Status => return status::run(&client()?).await,
        Subcommand::Attention => attention::show(&client()?).await?,
        Subcommand::Search { text } => attention::search(&client()?, text).await?,
        Subcommand::List(list) => list::run(&client()?, list).await?,
        Subcommand::Show { kind, id } => inspect::show(&client()?, kind, id).await?,
        Subcommand::Retry(target) => return bulk::run(&client()?, Verb::Retry, target).await,
        Subcommand::Fail(target) => return bulk::run(&client()?, Verb::Fail, target).await,
        Subcommand::Compensate(target) => return bulk::run(&client()?, Verb::Compensate, target).await,
        Subcommand::Reconcile(target) => return bulk::run(&client()?, Verb::Reconcile, target).await,
        Subcommand::Run(target) => return command::run(&client()?, Verb::Run, target).await,
        Subcommand::Trigger(trigger) => trigger::run(&client()?, trigger).await?,
        Subcommand::Wrap(wrap) => return Ok(wrap.run(arguments.config).await),
        Subcommand::Warden => unreachable!("it is served without a runtime"),
        Subcommand::Pause(target) => return command::run(&client()?, Verb::Pause, target.into()).await,
        Subcommand::Resume(target) => return command::run(&client()?, Verb::Resume, target.into()).await,
        Subcommand::Backup { file } => backup::run(&config()?, &file, output).await?,
        Subcommand::Forget(target) => return command::run(&client()?, Verb::Forget, target).await,
        Subcommand::Acknowledge(target) => return bulk::run(&client()?, Verb::Acknowledge, target).await,
        Subcommand::Snooze(target) => return bulk::run(&client()?, Verb::Snooze, target).await,
        Subcommand::Finish(target) => return command::run(&client()?, Verb::Finish, target).await,
        Subcommand::Dismiss(target) => return bulk::run(&client()?, Verb::Dismiss, target).await,
        Subcommand::Confirm(target) => return command::run(&client()?, Verb::Confirm, target).await,
        Subcommand::Stop(target) => return command::run(&client()?, Verb::Stop, target).await,
        Subcommand::Note { kind, id, text } => {
            let sending = Sending { reason: Some(text), ..Sending::default() };
            return command::run(&client()?, Verb::Note, Target { kind, id, sending }).await;
        }
        Subcommand::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "unstuck", &mut script);
            output.raw(&String::from_utf8_lossy(&script));
        }
        Subcommand::Support(search) => support::search(&client()?, search).await?,
        Subcommand::Pair(pair) => return command::run(&client()?, Verb::Pair, pair.into()).await,
    }
    Ok(ExitCode::SUCCESS)
}

struct Client {
    api: Api,
    output: Output,
}

impl Client {
    fn new(config: &Config, output: Output) -> Result<Self> {
        Ok(Self { api: Api::new(Store::lazy(config.database()?)?, Host::default()), output })
    }

    async fn handle(&self, request: Request) -> Result<Response> {
        self.api.handle(&Caller::local(), request).await
    }
}

/// `ask!(client, Show { kind, id })` sends a request, and gives what its response holds.
macro_rules! ask {
    ($client:expr, $variant:ident $($fields:tt)?) => {
        match $client.handle(unstuck_core::api::Request::$variant $($fields)?).await? {
            unstuck_core::api::Response::$variant(answer) => answer,
            _ => unreachable!("each response has its request's name"),
        }
    };
}
use ask;
