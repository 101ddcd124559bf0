//! The core's behaviour, on SQLite and on PostgreSQL.

mod generated_types;
mod schedule;
