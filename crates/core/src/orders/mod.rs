//! Orders, the flows that they follow, and what it means when they and their payments disagree.
//!
//! Three loops move an order, each by its own column: the *runner* calls its steps (`due_at`), the
//! *checker* asks the provider about it (`check_at`), and the *reviewer* weighs it against its payments
//! (`review_at`). They and people's commands all go through `transition`.

mod actions;
mod checker;
mod findings;
mod intake;
mod items;
pub mod mirrored;
mod order;
mod pairs;
mod plan;
mod problems;
mod review;
mod runner;
pub mod support;
mod table;
mod transition;

pub use findings::{FindingFacts, FindingKind, FindingMore, FindingState, Findings};
pub use intake::NewOrder;
pub use items::{OrderFacts, OrderMore, Orders};
pub use order::OrderState;
pub use pairs::{PairFacts, Pairs};
pub use plan::{definitions, register};
pub use problems::{money_at_risk, open_findings, problems};

use secrecy::SecretString;

use crate::Result;
use crate::config::StripeSettings;
use crate::payments::{self, Chore, Link, Receiver};
use crate::worker::{Loop, Worker};

/// Wakes the runners. The PostgreSQL trigger names it too.
const FLOW_TOPIC: &str = "orders";

/// The loops of payments too. Without a `[stripe]` section, or without its key, none of them reaches Stripe.
pub fn loops(worker: &Worker) -> Result<Vec<Box<dyn Loop>>> {
    let mut loops: Vec<Box<dyn Loop>> = vec![Box::new(review::Reviewer(worker.clone()))];
    for flow in plan::flows(&worker.config) {
        loops.push(Box::new(runner::Runner::new(worker, flow)?));
    }
    let Some(stripe) = &worker.config.stripe else { return Ok(loops) };
    if let Some(webhook) = &stripe.webhook {
        let secret = webhook.secret_env.read("the signing secret of Stripe's webhooks");
        loops.push(Box::new(Receiver::new(worker, stripe, webhook, secret)));
    }
    match stripe.api_key() {
        Ok(key) => loops.extend(provider_loops(worker, stripe, key)),
        Err(missing) => tracing::warn!("Stripe is not being read. {missing}"),
    }
    Ok(loops)
}

/// The loops that talk to Stripe.
pub fn provider_loops(worker: &Worker, settings: &StripeSettings, key: SecretString) -> Vec<Box<dyn Loop>> {
    let link = Link::new(worker, settings, key, review::payments);
    let mut loops = payments::loops(&link);
    loops.push(Chore::boxed("order check", &link, |link| Box::pin(checker::pass(link))));
    loops.push(Chore::boxed("support lookup", &link, |link| Box::pin(support::lookup::pass(link))));
    loops
}
