//! Tests of the real window, under Xvfb and by WebDriver.

#![cfg(target_os = "linux")]

mod access;
mod alerts;
mod attach;
mod browser;
mod demo;
mod desktop;
mod health;
mod outbox;
mod pause;
mod profiles;
mod schedule;
mod shell;
mod support;
mod team_server;
mod tray;
mod triage;
mod window;
