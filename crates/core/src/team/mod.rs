//! What sharing a server takes: tokens, roles, second approvers, and looking after customer data.

pub mod approvals;
pub mod idempotency;
mod keeper;
mod role;
pub mod tokens;

pub use keeper::Keeper;
pub use role::TeamRole;
