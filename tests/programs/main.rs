//! Black-box tests of the `unstuck` program.

mod alerts;
mod attach;
mod backup;
mod contract;
mod demo;
mod doctor;
mod https;
mod orders;
mod outbox;
mod pgbouncer;
mod queues;
mod schedule;
mod startup;
mod stripe_sdk;
mod support;
mod team;
mod triage;
mod watchdog;
