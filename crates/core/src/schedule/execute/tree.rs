//! A command and every process that it has started.

use serde::{Deserialize, Serialize};

use crate::schedule::steps::StepId;

/// Inherited by every descendant, so it finds those that have left the process group and lost their parent.
pub const MARK_VARIABLE: &str = "UNSTUCK_STEP";

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Tree {
    pub mark: String,
    /// The command's own process, which leads its group.
    pub leader: Option<u32>,
    /// Members seen so far. Once their parent has ended, nothing else may tell that they belong.
    #[cfg(unix)]
    #[serde(skip)]
    known: std::collections::HashSet<i32>,
}

impl Tree {
    pub fn of(agent_id: &str, step: StepId) -> Self {
        Self {
            mark: format!("{agent_id}-{}-{}", step.run, step.number),
            leader: None,
            #[cfg(unix)]
            known: Default::default(),
        }
    }
}

#[cfg(unix)]
mod unix {
    use nix::sys::signal::{Signal, kill, killpg};
    use nix::unistd::Pid;

    use super::{MARK_VARIABLE, Tree};

    struct Process {
        id: i32,
        parent: i32,
        group: i32,
    }

    impl Tree {
        pub fn ask_to_end(&mut self) {
            self.signal(Signal::SIGTERM);
        }

        pub fn kill(&mut self) {
            // A member may fork between the search and the signal.
            for _ in 0..20 {
                if self.signal(Signal::SIGKILL) == 0 {
                    return;
                }
                std::thread::sleep(std::time::Duration::from_millis(5));
            }
        }

        /// Returns how many living members it found.
        fn signal(&mut self, signal: Signal) -> usize {
            let group = self.leader.map(u32::cast_signed);
            let members = self.members(group);
            if let Some(group) = group {
                let _ = killpg(Pid::from_raw(group), signal);
            }
            for stray in members.iter().filter(|member| Some(member.group) != group) {
                let _ = kill(Pid::from_raw(stray.id), signal);
            }
            members.len()
        }

        fn members(&mut self, group: Option<i32>) -> Vec<Process> {
            let mark = format!("{MARK_VARIABLE}={}", self.mark);
            let is_marked = |process: &Process| {
                let environment = std::fs::read(format!("/proc/{}/environ", process.id)).unwrap_or_default();
                environment.split(|byte| *byte == 0).any(|variable| variable == mark.as_bytes())
            };
            let belongs = |process: &_| {
                is_marked(process) || Some(process.group) == group || self.known.contains(&process.id)
            };
            let (mut members, mut others): (Vec<_>, Vec<_>) = living().partition(belongs);
            let mut searched = 0;
            while let Some(parent) = members.get(searched).map(|member| member.id) {
                members.extend(others.extract_if(.., |other| other.parent == parent));
                searched += 1;
            }
            self.known = members.iter().map(|member| member.id).collect();
            members
        }
    }

    /// Empty where there is no /proc, which leaves the process group alone to go by.
    fn living() -> impl Iterator<Item = Process> {
        std::fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(|entry| {
            let id = entry.file_name().to_str()?.parse().ok()?;
            let stat = std::fs::read(entry.path().join("stat")).ok()?;
            let stat = String::from_utf8_lossy(&stat);
            // The name comes before these, in brackets, and may hold anything.
            let mut fields = stat.rsplit_once(") ")?.1.split(' ');
            fields.next().filter(|state| *state != "Z")?;
            Some(Process { id, parent: fields.next()?.parse().ok()?, group: fields.next()?.parse().ok()? })
        })
    }
}

#[cfg(windows)]
impl Tree {
    /// Windows has no gentle way to end a process without a console or a window.
    pub fn ask_to_end(&mut self) {
        self.kill();
    }

    pub fn kill(&mut self) {
        if let Some(leader) = self.leader.take() {
            let _ = std::process::Command::new("taskkill")
                .args(["/T", "/F", "/PID", &leader.to_string()])
                .output();
        }
    }
}
