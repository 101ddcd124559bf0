mod refunds;
pub mod shop;
mod sweep;
mod webhooks;
