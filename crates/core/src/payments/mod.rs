//! A mirror of the payment provider's charges, and the one path by which money goes back.
//!
//! The provider is the source of truth. An event only says which charge to read again, so events may
//! arrive twice and in any order. This module knows no orders: they fill in each payment's `Standing`
//! through the `Review` that a `Link` is given.

mod actions;
mod charge;
mod chore;
mod events;
mod history;
mod items;
pub mod ledger;
mod link;
mod payment;
mod provider;
pub mod reading;
pub mod refund;
mod status;
mod stripe;
pub mod sweep;
pub mod table;
mod webhook;

pub use actions::LIVE_REFUND_NOTICE;
pub use charge::{Charge, ChargeStatus, ProviderRefund, RefundStatus};
pub use chore::Chore;
pub use history::History;
pub use items::{PaymentFacts, PaymentMore, Payments};
pub use link::{Link, Review, Snag};
pub use payment::{Basis, Payment, PaymentState, Role, Standing, Twin};
pub use provider::Clue;
pub use status::{ProviderStatus, definition, is_served, is_watched, problems, retire_if_unused, status};
pub use stripe::{Access, access, is_live_key, is_reference, newest_charges};
pub use webhook::Receiver;

use crate::worker::Loop;

/// Wakes the loops that talk to the provider.
pub const PROVIDER_TOPIC: &str = "provider";
/// Wakes the loop that reviews payments and orders.
pub const REVIEW_TOPIC: &str = "review";

pub fn loops(link: &Link) -> Vec<Box<dyn Loop>> {
    vec![
        Chore::boxed("Stripe sweep", link, |link| Box::pin(sweep::pass(link))),
        Chore::boxed("payment reading", link, |link| Box::pin(reading::pass(link))),
        Chore::boxed("refund", link, |link| Box::pin(refund::pass(link))),
    ]
}
