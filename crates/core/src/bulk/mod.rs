//! One command for many items. A *preview* fixes the items and their versions as a *bulk*, which is
//! itself an item: confirming or stopping it is an ordinary command. It is carried out in *steps*, each
//! one transaction, so any process can take it up where another ended.

mod items;
mod preview;
mod record;
mod steps;

use sha2::{Digest, Sha256};

pub use items::{BulkFacts, BulkMore, Bulks};
pub use preview::{Seen, Selection, preview};
pub use record::{BulkState, Skipped};
pub use steps::{Finisher, carry_out, step, stop_all};

/// Short, and the same in every release.
pub fn digest(text: &str) -> String {
    hex::encode(&Sha256::digest(text)[..4])
}

/// Evaluates `$body` with `$work` naming the `Work` of a kind that takes bulk commands.
macro_rules! with_work {
    ($kind:expr, $work:ident => $body:expr) => {
        with_work!($kind, $work => $body; Run schedule::Runs, Message outbox::Messages, Order orders::Orders,
            Payment payments::Payments, Finding orders::Findings, Alert alerts::Alerts)
    };
    ($kind:expr, $work:ident => $body:expr; $($variant:ident $module:ident::$type:ident),*) => {
        match $kind {
            $($crate::item::Kind::$variant => {
                type $work = $crate::$module::$type;
                Box::pin($body).await
            })*
            _ => Err($crate::Error::invalid(
                "Only runs, messages, orders, payments, findings and alerts take bulk commands.",
            )),
        }
    };
}
use with_work;
