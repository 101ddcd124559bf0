//! Who may do what. No match here has a wildcard, so a new kind or verb does not compile without a decision.

use crate::item::{Kind, Verb};
use crate::store::text_enum;

text_enum! {
    pub enum TeamRole {
        Viewer = "viewer",
        Support = "support",
        OnCall = "on-call",
        Admin = "admin",
        /// An application. It has `/v1`, and none of the window's requests.
        Service = "service",
    }
}

impl TeamRole {
    pub fn is_person(self) -> bool {
        self != Self::Service
    }

    /// Sends commands, and sees payloads and customer details.
    pub fn is_operator(self) -> bool {
        matches!(self, Self::Support | Self::OnCall | Self::Admin)
    }

    pub fn writes_as_application(self) -> bool {
        matches!(self, Self::Service | Self::Admin)
    }

    /// For a kind that stands for another command, the rights for that one are needed too.
    pub fn may(self, verb: Verb, kind: Kind) -> bool {
        let looks_after_kind = match kind {
            Kind::Run | Kind::Activity | Kind::Message | Kind::Destination | Kind::Source | Kind::System => {
                self == Self::OnCall
            }
            Kind::Payment | Kind::Finding | Kind::Pair => self == Self::Support,
            Kind::Order | Kind::Alert | Kind::Bulk | Kind::Approval => self.is_operator(),
        };
        self == Self::Admin
            || match verb {
                Verb::Retry
                | Verb::Fail
                | Verb::Compensate
                | Verb::Reconcile
                | Verb::Run
                | Verb::Pause
                | Verb::Resume
                | Verb::Acknowledge
                | Verb::Snooze
                | Verb::Finish
                | Verb::Dismiss
                | Verb::Pair
                | Verb::Confirm
                | Verb::Stop
                | Verb::Approve
                | Verb::Decline => looks_after_kind,
                Verb::Note => self.is_operator(),
                Verb::Forget | Verb::Erase => false,
            }
    }

    /// Why this role is turned away, and who would not be.
    pub fn refusal(self, allows: impl Fn(Self) -> bool) -> String {
        let able: Vec<_> = Self::ALL.iter().filter(|role| allows(**role)).map(|role| role.as_str()).collect();
        format!("This needs the {} role, and yours is {self}.", able.join(" or "))
    }
}
