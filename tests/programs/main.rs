//! Black-box tests of the `unstuck` program.

mod alerts;
mod attach;
mod backup;
mod contract;
mod demo;
mod doctor;
mod examples;
mod https;
mod manual;
mod orders;
mod outbox;
#[cfg(all(target_os = "linux", feature = "desktop"))]
mod packages;
mod pgbouncer;
mod queues;
mod schedule;
mod startup;
mod stripe_sdk;
mod support;
mod team;
mod triage;
mod watchdog;
