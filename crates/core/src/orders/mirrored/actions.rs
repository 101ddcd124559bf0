//! What a person may do to a mirrored order.

use crate::config::Stage;
use crate::item::{Action, Verb};
use crate::mirror::{self, Attachment, Mirror};
use crate::orders::order::{Order, OrderState};

impl Order {
    /// `usual` is the action as it would stand for a local order. `None` if it does not apply.
    pub(in crate::orders) fn mirrored_action(
        &self,
        mirror: &Mirror,
        attachment: &Attachment,
        usual: Action,
    ) -> Option<Action> {
        let (source, stage, verb) = (&self.source, mirror.row.stage, usual.verb);
        let if_taken = |action| mirror.if_taken(source, attachment, action);
        let off = |why: &str| Action::off(verb, &*usual.label, why);
        let saying = |effect: String| {
            if usual.allowed { Action { explanation: effect, ..usual.clone() } } else { usual.clone() }
        };
        let action = match verb {
            Verb::Fail if self.state.is_undoing() => off("It is being compensated."),
            // The shop has had its say, and the rest is between Unstuck and Stripe.
            _ if self.state.is_undoing() => return Some(usual),
            Verb::Reconcile => {
                let then = match stage {
                    Stage::Open if attachment.takes(verb) => {
                        format!(", and tells {source} to mark it as paid if it is")
                    }
                    Stage::Open => format!(
                        ". Nothing is written to {source}, which has no `reconcile` under [source.write_back]"
                    ),
                    _ => String::new(),
                };
                let action = saying(format!("Asks Stripe about this order{then}. Moves no money."));
                if self.state == OrderState::Stuck { action.recommended() } else { action }
            }
            Verb::Retry if stage == Stage::Paid || self.state == OrderState::Compensated => {
                off(&format!("It is {}.", self.state))
            }
            Verb::Retry => if_taken(Action::allowed(
                verb,
                &*usual.label,
                format!("Asks {source} to take the order up again."),
            )),
            Verb::Compensate if stage == Stage::Failed && attachment.stale_since.is_some() => {
                off(&mirror::may_be_revived(source))
            }
            Verb::Compensate if stage == Stage::Failed => usual.clone(),
            Verb::Compensate => {
                if_taken(saying(format!("{} {source} is told first, and may refuse.", usual.explanation)))
            }
            Verb::Fail => if_taken(saying(format!("{} {source} is told to close it.", usual.explanation))),
            _ => return None,
        };
        Some(mirror.hindrance(source).filter(|_| action.allowed).map_or(action, |why| off(&why)))
    }
}
