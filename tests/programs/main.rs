//! Black-box tests of the `unstuck` program.

mod contract;
mod outbox;
mod schedule;
mod startup;
mod support;
mod watchdog;
