//! What `unstuck wrap` tells of its job, to the database or to a server.

use std::time::{Duration, Instant};

use uuid::Uuid;

use super::execute::{Output, Unsaved};
use super::steps::Ending;
use super::watched::{JobEnding, JobReport};
use crate::Result;
use crate::remote::Remote;
use crate::store::Store;
use crate::worker::presence;

/// Any call may fail: the next one that works makes up for it. With no ending, the job is still running.
pub struct Report {
    activity: String,
    job: Uuid,
    output: Output,
    started: Instant,
}

impl Report {
    pub const HEARTBEAT: Duration = Duration::from_secs(2);

    /// For a job that starts now.
    pub fn new(activity: &str, output: Output) -> Self {
        Self { activity: activity.into(), job: Uuid::new_v4(), output, started: Instant::now() }
    }

    pub async fn send(&self, store: &Store, ending: Option<&Ending>) -> Result<()> {
        let mut tx = store.write().await?;
        let (report, unsaved) = self.now(ending);
        report.record(&mut tx, "", &self.activity).await?;
        tx.commit().await?;
        unsaved.into_iter().for_each(Unsaved::saved);
        Ok(())
    }

    pub async fn send_to_server(&self, server: &Remote, ending: Option<&Ending>) -> Result<()> {
        let (report, unsaved) = self.now(ending);
        server
            .write(&["activities", &self.activity, "reports"], &Uuid::new_v4().to_string(), &report)
            .await?;
        unsaved.into_iter().for_each(Unsaved::saved);
        Ok(())
    }

    fn now(&self, ending: Option<&Ending>) -> (JobReport, Option<Unsaved>) {
        let unsaved = self.output.unsaved();
        let report = JobReport {
            job: self.job.to_string(),
            runner: Some(format!(
                "unstuck wrap on {} (process {})",
                presence::host_name(),
                std::process::id()
            )),
            running_for_ms: self.started.elapsed().as_millis() as u64,
            silent_for_ms: self.output.silence().as_millis() as u64,
            output: unsaved.as_ref().map(|output| output.text.clone()),
            ending: ending.map(JobEnding::of),
        };
        (report, unsaved)
    }
}
