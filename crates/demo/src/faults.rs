//! The panel of faults.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};

use tokio::sync::watch;
use unstuck_core::agent::{Supervision, Supervisor};
use unstuck_core::api::{self, DemoControls};
use unstuck_core::{Error, Result};

use crate::lock;
use crate::shop::Shop;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Fault {
    LostPaymentReply,
    MissedWebhook,
    DestinationDown,
    StalledActivity,
    StalledAgent,
}

/// Each with its name, label and description.
const FAULTS: [(Fault, &str, &str, &str); 5] = [
    (
        Fault::LostPaymentReply,
        "lost-payment-reply",
        "Lost payment reply",
        "One customer in five never hears that they have paid, and pays again. Each shows as a double charge.",
    ),
    (
        Fault::MissedWebhook,
        "missed-webhook",
        "Missed webhook",
        "Stripe's webhooks are lost. Paid orders stay open until you reconcile them, or the sweep does within 15 seconds.",
    ),
    (
        Fault::DestinationDown,
        "destination-down",
        "Destination down",
        "Invoicing answers 503. Its backlog grows in the outbox, and drains when you switch this off.",
    ),
    (
        Fault::StalledActivity,
        "stalled-activity",
        "Stalled activity",
        "The activity sync-prices hangs. Each attempt is ended after 5 seconds, and tried again until you switch this off.",
    ),
    (
        Fault::StalledAgent,
        "stalled-agent",
        "Stalled agent",
        "One of the agent's loops hangs. After 8 seconds its watchdog ends it, it restarts, and you get an alert.",
    ),
];

#[derive(Default)]
pub struct Switches {
    on: Mutex<HashSet<Fault>>,
    /// The agent's status, and its count of crashes when it was stalled. The next crash ends the stall.
    stall: Mutex<Option<(watch::Receiver<Supervision>, u32)>>,
}

impl Switches {
    pub fn is_on(&self, fault: Fault) -> bool {
        match fault {
            Fault::StalledAgent => lock(&self.stall)
                .as_ref()
                .is_some_and(|(status, crashes)| status.borrow().crashes == *crashes),
            _ => lock(&self.on).contains(&fault),
        }
    }

    fn stall(&self, agent: &Supervisor) {
        let status = agent.status();
        let crashes = status.borrow().crashes;
        *lock(&self.stall) = Some((status, crashes));
        agent.stall_agent();
    }
}

pub struct Panel(pub Arc<Shop>);

impl DemoControls for Panel {
    fn faults(&self) -> Vec<api::Fault> {
        let describe = |(fault, name, label, description): (Fault, &str, &str, &str)| api::Fault {
            name: name.into(),
            label: label.into(),
            description: description.into(),
            on: self.0.switches.is_on(fault),
        };
        FAULTS.map(describe).into()
    }

    fn set_fault(&self, name: &str, on: bool, agent: Option<&Supervisor>) -> Result<()> {
        let (fault, switches) = (named(name)?, &self.0.switches);
        match (fault, on, agent) {
            _ if on == switches.is_on(fault) => return Ok(()),
            (Fault::StalledAgent, true, Some(agent)) => switches.stall(agent),
            (Fault::StalledAgent, ..) => return Err(Error::refused("Only the watchdog can end a stall.")),
            (_, true, _) => drop(lock(&switches.on).insert(fault)),
            (_, false, _) => drop(lock(&switches.on).remove(&fault)),
        }
        self.0.follow_switch(fault, on);
        Ok(())
    }
}

fn named(name: &str) -> Result<Fault> {
    let found = FAULTS.iter().find(|fault| fault.1.eq_ignore_ascii_case(name.trim())).map(|fault| fault.0);
    found
        .ok_or_else(|| Error::invalid(format!("The faults are: {}.", FAULTS.map(|fault| fault.1).join(", "))))
}
