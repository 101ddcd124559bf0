mod attempts;
mod commands;
mod config;
mod history;
mod times;
mod triggers;
mod watched;

use chrono::{DateTime, Utc};
use serde_json::Value;
use unstuck_core::item::Problem;
use unstuck_core::schedule::{self, Scheduler};
use unstuck_core::time::Timestamp;
use unstuck_core::worker::{Loop, Worker, presence};
use unstuck_testkit::{TestDb, eventually};

/// Notes what it was told in `log`, and succeeds once there is a file named `input`.
const NEEDS_INPUT: &str = r#"command = ["sh", "-c",
    "echo $UNSTUCK_SCHEDULED_AT $UNSTUCK_ATTEMPT >> log; test -e input || { echo no input yet >&2; exit 3; }"]"#;

/// One scheduler that the test steps, on a clock that the test sets. It has one activity, `job`, and starts
/// at 05:00 UTC on Monday 5 January 2037.
struct Rig {
    db: TestDb,
    worker: Worker,
    scheduler: Scheduler,
}

impl Rig {
    async fn new(db: TestDb, schedule: &str, settings: &str) -> Self {
        set_clock(&db, "05T05:00:00").await;
        let worker =
            db.worker(&format!("[[activity]]\nname = 'job'\nschedule = '{schedule}'\n{settings}")).await;
        Self { scheduler: Scheduler::new(&worker).unwrap(), db, worker }
    }

    async fn daily(db: TestDb, settings: &str) -> Self {
        Self::new(db, "0 6 * * *", settings).await
    }

    /// Moves to a time in January 2037, and does all that is due.
    async fn at(&mut self, time: &str) {
        set_clock(&self.db, time).await;
        self.work().await;
    }

    async fn work(&mut self) {
        eventually("the scheduler to come to rest", async || {
            self.pass().await;
            let due = self.db.number("SELECT count(*) FROM unstuck_activities WHERE wake_at <= @now").await;
            (due == 0 && self.scheduler.is_idle()).then_some(())
        })
        .await;
    }

    async fn pass(&mut self) {
        presence::renew(&self.worker).await.unwrap();
        self.scheduler.pass().await.unwrap();
    }

    /// Oldest first: each run's day and time, and its state.
    async fn runs(&self) -> Vec<String> {
        let line = |run: &Value| format!("{} {}", &text(&run["at"])[8..16], text(&run["state"]));
        self.db.list("run", None).await.iter().rev().map(line).collect()
    }

    async fn latest(&self) -> Value {
        self.db.show("run", text(&self.db.list("run", None).await[0]["id"])).await
    }

    /// Sends a command to the latest run, does what follows, and gives the command's last outcome.
    async fn command(&mut self, verb: &str) -> String {
        let id = self.latest().await["id"].clone();
        self.db.command(verb, "run", text(&id)).await;
        self.work().await;
        let run = self.db.show("run", text(&id)).await;
        let command = run["commands"].as_array().unwrap().last().unwrap();
        format!("{}: {}", text(&command["state"]), text(&command["detail"]))
    }

    async fn problems(&self) -> Vec<Problem> {
        schedule::problems(&mut self.db.store.read().await.unwrap(), &Default::default()).await.unwrap()
    }

    async fn alerts(&self) -> Vec<String> {
        self.problems().await.into_iter().map(|problem| problem.title).collect()
    }

    fn lines(&self, file: &str) -> Vec<String> {
        let text = std::fs::read_to_string(self.db.folder().join(file)).unwrap_or_default();
        text.lines().map(str::to_owned).collect()
    }

    fn create(&self, file: &str) {
        std::fs::write(self.db.folder().join(file), "").unwrap();
    }

    fn remove(&self, file: &str) {
        std::fs::remove_file(self.db.folder().join(file)).unwrap();
    }
}

async fn set_clock(db: &TestDb, time: &str) {
    let time: Timestamp = format!("2037-01-{time}Z").parse::<DateTime<Utc>>().unwrap().into();
    let now = db.store.read().await.unwrap().now().await.unwrap();
    db.store.advance_clock(time.since(now));
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("{value} is not text"))
}

/// Each step of a run's detail, with its outcome.
fn steps(run: &Value) -> Vec<String> {
    let line =
        |step: &Value| format!("{} {}", text(&step["step"]), step["outcome"].as_str().unwrap_or("running"));
    run["more"]["steps"].as_array().unwrap().iter().map(line).collect()
}

fn action<'a>(item: &'a Value, verb: &str) -> &'a Value {
    item["actions"].as_array().unwrap().iter().find(|action| action["verb"] == verb).unwrap()
}
