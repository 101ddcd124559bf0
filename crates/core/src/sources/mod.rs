//! Tables that a team already has, mirrored into Unstuck's own.
#![allow(dead_code, reason = "the mirror lands next")]

mod connection;
mod row;
mod table;
mod value;

pub use connection::Connection;
pub use row::{Row, Unreadable};
pub use table::MissingIndex;

pub use crate::config::source_sql::{literal, quoted};
