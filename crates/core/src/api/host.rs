//! What belongs to the process that serves the API, not to the database: its agent and the demo.

use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::agent::{Launch, Supervision, Supervisor};
use crate::store::Store;
use crate::{Error, Result};

/// A fault that the demo can switch on.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, TS)]
pub struct Fault {
    pub name: String,
    pub label: String,
    /// What happens, and where to watch it.
    pub description: String,
    pub on: bool,
}

pub trait DemoControls: Send + Sync {
    fn faults(&self) -> Vec<Fault>;

    /// `agent` is the supervisor of the demo's agent, once it has been started.
    fn set_fault(&self, name: &str, on: bool, agent: Option<&Supervisor>) -> Result<()>;
}

#[derive(Default)]
pub struct Host {
    launch: Option<Launch>,
    demo: Option<Arc<dyn DemoControls>>,
    supervisor: OnceLock<Supervisor>,
}

impl Host {
    /// A host that can run an agent. `Host::default()` cannot.
    pub fn new(launch: Launch, demo: Option<Arc<dyn DemoControls>>) -> Self {
        Self { launch: Some(launch), demo, supervisor: OnceLock::new() }
    }

    pub fn start_agent(&self, store: &Store) -> Result<()> {
        let launch =
            self.launch.as_ref().ok_or_else(|| Error::refused("Run `unstuck agent` to start an agent."))?;
        self.supervisor.get_or_init(|| Supervisor::start(launch.clone(), store.clone()));
        Ok(())
    }

    /// Returns once the agent has ended.
    pub async fn stop_agent(&self) {
        if let Some(supervisor) = self.supervisor.get() {
            supervisor.stop().await;
        }
    }

    pub(super) fn can_start_agent(&self) -> bool {
        self.launch.is_some() && self.supervisor.get().is_none()
    }

    pub fn supervision(&self) -> Option<Supervision> {
        self.supervisor.get().map(|supervisor| supervisor.status().borrow().clone())
    }

    pub(super) fn faults(&self) -> Option<Vec<Fault>> {
        self.demo.as_ref().map(|demo| demo.faults())
    }

    pub(super) fn set_fault(&self, name: &str, on: bool) -> Result<()> {
        let demo = self.demo.as_ref().ok_or_else(|| Error::refused("Faults exist only in the demo."))?;
        demo.set_fault(name, on, self.supervisor.get())
    }
}
