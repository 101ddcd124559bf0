//! The core's behaviour, on SQLite and on PostgreSQL.

mod commands;
mod config;
mod generated_types;
mod outbox;
mod schedule;
mod store;
