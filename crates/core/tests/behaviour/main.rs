//! The core's behaviour, on SQLite and on PostgreSQL.

mod alerts;
mod attach;
mod commands;
mod config;
mod generated_types;
mod health;
mod orders;
mod outbox;
mod pause;
mod payments;
mod schedule;
mod settings;
mod sources;
mod store;
mod stored;
mod triage;
