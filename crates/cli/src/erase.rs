use unstuck_core::Result;
use unstuck_core::cause::count_of;

use crate::{Client, ask, command};

#[derive(clap::Args)]
pub struct Erase {
    /// The customer's address
    email: String,

    /// Why, for the audit log
    #[arg(long, value_name = "TEXT")]
    reason: String,

    /// Do not ask first
    #[arg(long, short)]
    yes: bool,
}

pub async fn run(client: &Client, Erase { email, reason, yes }: Erase) -> Result<()> {
    if !yes {
        client.output.remark(&format!(
            "Takes {}, their name and their card's digits out of Unstuck's tables, for good. Amounts, ids and who did \
             what stay. Stripe and attached tables are not changed.",
            email.trim()
        ));
        command::ask_leave()?;
    }
    client.output.print(&ask!(client, Erase { email, reason }), |erased| {
        format!(
            "Erased from {}, {}, {} and {}.",
            count_of(erased.orders, "order"),
            count_of(erased.payments, "payment"),
            count_of(erased.messages, "message"),
            count_of(erased.mentions, "other text")
        )
    });
    Ok(())
}
