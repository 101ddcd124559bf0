//! Everything that Unstuck knows and does, with no window attached.
//!
//! A module imports only from the groups above its own.

pub mod call;
pub mod cause;
pub mod config;
pub mod digest;
pub mod error;
pub mod item;
pub mod mirror;
pub mod money;
pub mod process;
pub mod remote;
pub mod retry;
pub mod span;
pub mod store;
pub mod time;
pub mod worker;

pub mod erased;

pub mod outbox;
pub mod payments;
pub mod schedule;

pub mod orders;

pub mod sources;
pub mod team;

pub mod alerts;
pub mod commands;
pub mod health;

pub mod bulk;
pub mod erasure;

pub mod system;

pub mod agent;
pub mod api;
pub mod doctor;

pub mod setup;

pub use error::{Error, ErrorCode, Result};
