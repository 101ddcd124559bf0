use std::net::SocketAddr;

use serde::Serialize;
use tokio_util::sync::CancellationToken;
use unstuck_core::config::Config;
use unstuck_core::team::TeamRole;
use unstuck_core::{Error, Result};
use unstuck_demo::{Demo, Directions, Opening};

use crate::output::{Output, table};
use crate::serve::{self, Files, Listener};
use crate::tokens::{self, Created};
use crate::{start_logging, stop_signal};

pub async fn run(listen: Option<SocketAddr>, files: Files, output: Output) -> Result<()> {
    start_logging();
    if listen.is_some_and(|address| !address.ip().is_loopback()) {
        return Err(Error::invalid("The demo listens only on loopback, such as 127.0.0.1:7878."));
    }
    let stopping = stop_signal()?;
    let demo = Demo::start().await?;
    let ended = match listen {
        Some(address) => serve_it(&demo, address, files, output, stopping).await,
        None => {
            output.print(&demo.directions, in_words);
            stopping.cancelled().await;
            Ok(())
        }
    };
    demo.stop().await;
    ended
}

#[derive(Serialize)]
struct Served<'a> {
    #[serde(flatten)]
    directions: &'a Directions,
    address: &'a str,
    tokens: Vec<Created>,
}

async fn serve_it(
    demo: &Demo,
    address: SocketAddr,
    files: Files,
    output: Output,
    stopping: CancellationToken,
) -> Result<()> {
    let mut config = Config::load(&demo.directions.config)?;
    config.server.listen = address;
    let listener = Listener::bind(&config).await?;
    let mut served = Served { directions: &demo.directions, address: &listener.url, tokens: Vec::new() };
    for &role in TeamRole::ALL {
        served.tokens.push(tokens::create(demo.api().store().await?, &format!("demo-{role}"), role).await?);
    }
    output.print(&served, |Served { directions, address, tokens }| {
        let tokens = table(
            ["ROLE", "TOKEN"],
            tokens.iter().map(|each| [each.about.role.to_string(), each.token.clone()]),
        );
        format!("{}\n\nOpen {address} and sign in with one of these:\n\n{tokens}", in_words(directions))
    });
    serve::until_stopped(listener, demo.api().clone(), &config, files, stopping).await
}

fn in_words(Directions { config, shop, opening }: &Directions) -> String {
    let Opening { double_charge, stuck_order, stuck_message, failed_run } = opening;
    let (set, quote) = if cfg!(windows) { ("$env:", "''") } else { ("export ", r"'\''") };
    let config = config.display().to_string().replace('\'', quote);
    format!(
        "The demo is running. Ctrl-C stops it and removes its files. In another terminal:

  {set}UNSTUCK_CONFIG='{config}'
  unstuck status
  unstuck list findings --state open
  unstuck compensate payment {} --reason 'Charged twice'
  unstuck reconcile order {stuck_order} --reason 'The customer has a receipt'
  unstuck retry message {stuck_message} --reason 'The template is published'
  unstuck retry run {failed_run} --reason 'The rates are out'

List the faults, switch one on, and switch it off:

  curl {shop}/faults
  curl -X PUT {shop}/faults/destination-down
  curl -X DELETE {shop}/faults/destination-down",
        double_charge.extra,
    )
}
