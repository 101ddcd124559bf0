use unstuck_core::Result;
use unstuck_demo::{Demo, Directions, Opening};

use crate::output::Output;
use crate::{start_logging, stop_signal};

pub async fn run(output: Output) -> Result<()> {
    start_logging();
    let stopping = stop_signal()?;
    let demo = Demo::start().await?;
    output.print(&demo.directions, in_words);
    stopping.cancelled().await;
    demo.stop().await;
    Ok(())
}

fn in_words(Directions { config, shop, opening }: &Directions) -> String {
    let Opening { double_charge, stuck_order, stuck_message, failed_run } = opening;
    let config = config.display().to_string().replace('\'', r"'\''");
    format!(
        "The demo is running. Ctrl-C stops it and removes its files. In another terminal:

  export UNSTUCK_CONFIG='{config}'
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
