use unstuck_core::Result;

use crate::{Client, ask};

#[derive(clap::Args)]
pub struct Trigger {
    activity: String,

    /// The scheduled time: a date, a date and time in the activity's zone, or RFC 3339 [default: the nearest]
    #[arg(long = "for", value_name = "TIME")]
    time: Option<String>,
}

pub async fn run(client: &Client, Trigger { activity, time }: Trigger) -> Result<()> {
    client.output.print(&*ask!(client, Trigger { activity, time }), |reply| {
        let waits = if reply.waits_for_agent {
            "\nNo running agent has this activity. It waits for one."
        } else {
            ""
        };
        format!("{}{waits}", reply.detail)
    });
    Ok(())
}
