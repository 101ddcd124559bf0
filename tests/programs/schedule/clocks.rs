//! Clocks that change, are wrong, or jump.

use chrono::{DateTime, TimeDelta, Utc};
use nix::sys::signal::Signal;
use unstuck_core::store::Engine;
use unstuck_testkit::{TestDb, eventually, on_both};

use super::{activity, freeze, lines, until_lines};
use crate::support::{Process, Unstuck};

on_both!(
    when_the_clocks_go_forward_daily_jobs_run_once_and_minutely_has_no_gap,
    when_the_clocks_go_back_daily_jobs_run_once_and_minutely_has_no_gap,
    agent_clocks_five_minutes_off_trip_nothing_and_repeat_nothing,
    an_eight_hour_sleep_trips_nothing_and_the_missed_run_policy_applies,
);

/// Sets the time of day of the agents' machine and of the database. Monotonic clocks run on untouched, as
/// they do over a laptop's sleep. SQLite's clock is the machine's.
struct Clocks<'a>(&'a TestDb);

impl<'a> Clocks<'a> {
    /// Call it before anything else connects.
    async fn at(db: &'a TestDb, time: &str) -> Self {
        if db.store.engine() == Engine::Postgres {
            let name = db.url.rsplit('/').next().unwrap();
            db.execute("CREATE TABLE clock AS SELECT 0::bigint AS ahead").await;
            db.execute(
                "CREATE FUNCTION public.statement_timestamp() RETURNS timestamptz STABLE LANGUAGE sql
                 AS 'SELECT pg_catalog.statement_timestamp() + make_interval(secs => ahead) FROM clock'",
            )
            .await;
            db.execute(&format!("ALTER DATABASE {name} SET search_path = public, pg_catalog")).await;
        }
        let clocks = Self(db);
        clocks.set(time).await;
        clocks
    }

    async fn set(&self, time: &str) {
        let ahead = seconds_until(time);
        if self.0.store.engine() == Engine::Postgres {
            self.0.execute(&format!("UPDATE clock SET ahead = {ahead}")).await;
        }
        self.set_machine("here", ahead);
    }

    fn set_machine(&self, machine: &str, ahead: i64) {
        let draft = self.0.folder().join("draft.clock");
        std::fs::write(&draft, format!("{ahead:+}")).unwrap();
        std::fs::rename(draft, self.0.folder().join(format!("{machine}.clock"))).unwrap();
    }

    async fn agent(&self, unstuck: &Unstuck, machine: &str) -> Process {
        let library = std::process::Command::new("faketime")
            .args(["-m", "-f", "+0", "printenv", "LD_PRELOAD"])
            .output();
        let library =
            String::from_utf8(library.expect("faketime runs; `make setup` installs it").stdout).unwrap();
        let mut command = unstuck.command(&["agent", "--name", machine]);
        command.env("FAKETIME_TIMESTAMP_FILE", self.0.folder().join(format!("{machine}.clock")));
        command.envs([
            ("LD_PRELOAD", library.trim()),
            ("FAKETIME_NO_CACHE", "1"),
            ("FAKETIME_DONT_FAKE_MONOTONIC", "1"),
        ]);
        let agent = Process::start(command, self.0.folder());
        agent.logs("is working on").await;
        agent
    }
}

fn seconds_until(time: &str) -> i64 {
    (time.parse::<DateTime<Utc>>().unwrap() - Utc::now()).num_seconds() + 1
}

/// Notes each scheduled time in a file of its own name.
fn logging(name: &str, schedule: &str, settings: &str) -> String {
    activity(name, schedule, &format!("echo $UNSTUCK_SCHEDULED_AT >> {name}"), settings)
}

fn series(first: &str, step: TimeDelta, count: usize) -> Vec<String> {
    let times = std::iter::successors(first.parse::<DateTime<Utc>>().ok(), |time| Some(*time + step));
    times.take(count).map(|time| time.format("%FT%TZ").to_string()).collect()
}

/// Takes an agent through a night in New York, stopping at each of `stops`, in UTC. Under `missed = 'all'` a
/// time that came twice, or never, shows in the files.
async fn live_through(db: &TestDb, day: &str, stops: [&str; 4], minutes: usize) -> [Vec<String>; 2] {
    let clocks = Clocks::at(db, &format!("{day}T{}:00Z", stops[0])).await;
    let jobs = [("0130", "30 1 * * *"), ("0230", "30 2 * * *"), ("minutely", "* * * * *")];
    let jobs =
        jobs.map(|(name, schedule)| logging(name, schedule, "timezone = 'America/New_York'\nmissed = 'all'"));
    let _agent = clocks.agent(&Unstuck::new(db, &jobs.concat()), "here").await;
    for stop in &stops[1..] {
        let now = format!("{day}T{stop}:00Z");
        clocks.set(&now).await;
        eventually(&format!("the run for {now}"), async || {
            lines(db, "minutely").contains(&now).then_some(())
        })
        .await;
    }
    let start = format!("{day}T{}:00Z", stops[0]);
    assert_eq!(lines(db, "minutely")[..minutes], series(&start, TimeDelta::minutes(1), minutes + 1)[1..]);
    [lines(db, "0130"), lines(db, "0230")]
}

async fn when_the_clocks_go_forward_daily_jobs_run_once_and_minutely_has_no_gap(db: TestDb) {
    let daily = live_through(&db, "2037-03-08", ["06:28", "06:59", "07:01", "07:35"], 67).await;
    assert_eq!(daily, [["2037-03-08T06:30:00Z"], ["2037-03-08T07:00:00Z"]]);
}

async fn when_the_clocks_go_back_daily_jobs_run_once_and_minutely_has_no_gap(db: TestDb) {
    let daily = live_through(&db, "2037-11-01", ["05:28", "05:59", "06:31", "07:35"], 127).await;
    assert_eq!(daily, [["2037-11-01T05:30:00Z"], ["2037-11-01T07:30:00Z"]]);
}

async fn assert_nothing_tripped(db: &TestDb, agents: &mut [Process]) {
    for agent in agents {
        agent.signal(Signal::SIGTERM);
        assert!(agent.exit().await.success());
    }
    assert_eq!(db.number("SELECT count(*) FROM unstuck_alerts WHERE severity = 'critical'").await, 0);
    assert_eq!(db.number("SELECT count(*) FROM unstuck_run_steps WHERE outcome <> 'done'").await, 0);
}

/// Starts once, soon after 12:00, and runs until there is a file named `go`. It may take two minutes.
fn long_job() -> String {
    let script = "echo >> long; until [ -e go ]; do sleep 0.1; done";
    activity("long", "0 12 * * *", script, "max_run_time = '2m'\nstall_after = '2m'")
}

async fn agent_clocks_five_minutes_off_trip_nothing_and_repeat_nothing(db: TestDb) {
    let noon = "2037-01-05T12:00:00Z";
    let clocks = Clocks::at(&db, "2037-01-05T11:58:00Z").await;
    let unstuck = Unstuck::new(&db, &(logging("minutely", "* * * * *", "missed = 'all'") + &long_job()));
    let mut agents = Vec::new();
    if db.store.engine() == Engine::Postgres {
        for (machine, error) in [("fast", 300), ("slow", -300)] {
            clocks.set_machine(machine, seconds_until(noon) + error);
            agents.push(clocks.agent(&unstuck, machine).await);
        }
        clocks.set(noon).await;
        until_lines(&db, "long", 1).await;
        // Long enough for a lease that was judged by an agent's own clock to be taken.
        tokio::time::sleep(std::time::Duration::from_secs(3)).await;
        assert_eq!(until_lines(&db, "minutely", 2).await, ["2037-01-05T11:59:00Z", noon]);
    } else {
        // Agents on one SQLite file share a clock, so it is set wrong under them: ahead, then behind.
        agents.extend([clocks.agent(&unstuck, "here").await, clocks.agent(&unstuck, "here").await]);
        clocks.set(noon).await;
        until_lines(&db, "long", 1).await;
        for time in ["12:05", "11:55", "12:06"] {
            clocks.set(&format!("2037-01-05T{time}:00Z")).await;
            tokio::time::sleep(std::time::Duration::from_secs(2)).await;
        }
        assert_eq!(
            until_lines(&db, "minutely", 8).await,
            series("2037-01-05T11:59:00Z", TimeDelta::minutes(1), 8)
        );
    }
    std::fs::write(db.folder().join("go"), "").unwrap();
    assert_nothing_tripped(&db, &mut agents).await;
    assert_eq!(lines(&db, "long").len(), 1);
}

async fn an_eight_hour_sleep_trips_nothing_and_the_missed_run_policy_applies(db: TestDb) {
    let clocks = Clocks::at(&db, "2037-01-05T11:50:00Z").await;
    let hourly = ["latest", "all", "none"]
        .map(|policy| logging(policy, "10 * * * *", &format!("missed = '{policy}'")));
    let unstuck = Unstuck::new(&db, &(hourly.concat() + &long_job()));
    let agent = clocks.agent(&unstuck, "here").await;
    clocks.set("2037-01-05T12:00:00Z").await;
    until_lines(&db, "long", 1).await;
    freeze(&db, &agent).await;
    clocks.set("2037-01-05T20:00:00Z").await;
    agent.signal(Signal::SIGCONT);

    assert_eq!(until_lines(&db, "all", 8).await, series("2037-01-05T12:10:00Z", TimeDelta::hours(1), 8));
    assert_eq!(lines(&db, "latest"), ["2037-01-05T19:10:00Z"]);
    db.alert("run-skipped:none").await;
    assert_eq!(lines(&db, "none"), [""; 0]);
    std::fs::write(db.folder().join("go"), "").unwrap();
    assert_nothing_tripped(&db, &mut [agent]).await;
}
