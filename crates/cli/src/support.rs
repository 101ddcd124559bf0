//! The support desk on the command line.

use std::time::{Duration, Instant};

use clap::Args;
use unstuck_core::Result;
use unstuck_core::item::Kind;
use unstuck_core::orders::support::{LookupState, SupportAnswer, SupportCase, SupportQuery};

use crate::arguments::{Sending, Target};
use crate::{Client, ask};

const WAIT_FOR_STRIPE: Duration = Duration::from_secs(20);

#[derive(Args)]
pub struct Search {
    /// An email, a name, an order id, a payment id, a card's last four digits or an amount, or several
    #[arg(required = true)]
    text: Vec<String>,
}

#[derive(Args)]
pub struct Pair {
    charge: String,
    other_charge: String,

    /// Why, for the audit log
    #[arg(long, value_name = "TEXT")]
    reason: String,

    /// Makes the command safe to send again [default: a new one]
    #[arg(long)]
    key: Option<String>,
}

impl From<Pair> for Target {
    fn from(Pair { charge, other_charge, reason, key }: Pair) -> Self {
        let mut ids = [charge.trim(), other_charge.trim()];
        ids.sort_unstable();
        Self {
            kind: Kind::Pair,
            id: ids.join("+"),
            sending: Sending { reason: Some(reason), key, ..Sending::default() },
        }
    }
}

pub async fn search(client: &Client, search: Search) -> Result<()> {
    let query = SupportQuery { text: search.text.join(" "), ask_stripe: true };
    let deadline = Instant::now() + WAIT_FOR_STRIPE;
    loop {
        let answer = ask!(client, Support(query.clone()));
        if answer.stripe.state != LookupState::Asking || Instant::now() > deadline {
            client.output.print(&*answer, describe);
            return Ok(());
        }
        tokio::time::sleep(Duration::from_millis(150)).await;
    }
}

fn describe(answer: &SupportAnswer) -> String {
    let mut parts = vec![answer.verdict.headline.clone()];
    if let [only] = &answer.cases[..] {
        parts.extend(in_full(only));
    } else if !answer.cases.is_empty() {
        let line = |case: &SupportCase| format!("  {}: {}", customer(case), case.verdict.headline);
        parts.push(answer.cases.iter().map(line).collect::<Vec<_>>().join("\n"));
    }
    parts.push(format!("Reply:\n  {}", answer.verdict.reply));
    parts.extend(answer.stripe.note.clone().filter(|_| !answer.cases.is_empty()));
    parts.join("\n\n")
}

fn customer(case: &SupportCase) -> String {
    let payment = case.payments.last().map(|payment| &payment.id);
    let known: Vec<_> =
        [case.name.as_ref(), case.email.as_ref().or(payment)].into_iter().flatten().cloned().collect();
    if known.is_empty() { "A guest".into() } else { known.join(", ") }
}

fn in_full(case: &SupportCase) -> Vec<String> {
    let timeline = case.timeline.iter().map(|event| format!("\n  {}  {}", event.at, event.text));
    let mut parts = vec![format!("{}:{}", customer(case), timeline.collect::<String>())];
    parts
        .extend(case.pair.as_ref().map(|pair| format!("Stays: {}\nOther: {}", pair.stays.id, pair.extra.id)));
    parts.extend(case.remedy.as_ref().map(|remedy| {
        let (action, id) = (&remedy.action, &remedy.id);
        if !action.allowed {
            return format!("{} is not possible: {}", action.label, action.explanation);
        }
        // The line is meant to be pasted into a shell, and an order's id is the shop's own text.
        let is_plain = id.chars().all(|c| c.is_ascii_alphanumeric() || "_-.".contains(c));
        let id = if is_plain { id.clone() } else { format!("'{}'", id.replace('\'', r"'\''")) };
        format!(
            "{}:\n  unstuck {} {} {id} --if-version {} --reason \"TICKET\"",
            action.label, action.verb, remedy.kind, remedy.version
        )
    }));
    parts
}
