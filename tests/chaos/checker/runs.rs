//! Promise 2, and promise 3 for runs.

use std::collections::HashSet;

use chrono::DateTime;
use unstuck_core::Result;
use unstuck_core::store::sql;

use super::{Case, Verdict, grouped};
use crate::services::{Call, LATE};

/// Of `every-time`.
const PERIOD_MILLIS: usize = 2000;

fn fact<'a>(call: &'a Call, name: &str) -> &'a str {
    call.body[name].as_str().unwrap()
}

fn scheduled_at(call: &Call) -> i64 {
    DateTime::parse_from_rfc3339(fact(call, "scheduled_at")).unwrap().timestamp_millis()
}

pub async fn judge(case: &mut Case<'_>, verdict: &mut Verdict) -> Result<()> {
    let done = sql("SELECT run_id, attempt FROM unstuck_run_steps WHERE outcome = 'done'");
    let done: Vec<(i64, i64)> = done.all(&mut case.db).await?;
    let calls = case.calls(&["/jobs"]);

    let scheduled = calls.iter().filter(|call| fact(call, "activity") != "by-hand");
    let times = grouped(scheduled, |call| (fact(call, "activity").to_owned(), scheduled_at(call)));
    for ((activity, time), attempts) in &times {
        let identities: HashSet<_> =
            attempts.iter().map(|call| (fact(call, "run"), call.header("idempotency-key"))).collect();
        verdict.require(2, identities.len() == 1, || format!("{activity} ran as {identities:?} for {time}"));
        let may_repeat = activity != "never-twice";
        verdict
            .require(2, may_repeat || attempts.len() == 1, || format!("{activity} was repeated for {time}"));
    }
    let served: HashSet<_> = calls
        .iter()
        .filter(|call| fact(call, "activity") == "every-time" && call.acknowledged.is_some())
        .map(scheduled_at)
        .collect();
    let first =
        times.keys().find(|(activity, _)| activity == "every-time").map_or(case.ending, |(_, time)| *time);
    for time in (first..=case.ending).step_by(PERIOD_MILLIS) {
        verdict.expect(2, served.contains(&time), || format!("every-time has not run for {time}"));
    }

    let attempts = grouped(&calls, |call| format!("{}/{}", fact(call, "run"), fact(call, "attempt")));
    for (attempt, made) in &attempts {
        verdict.require(2, made.len() == 1, || format!("attempt {attempt} was made {} times", made.len()));
    }
    for attempt in done.iter().map(|(run, attempt)| format!("{run}/{attempt}")) {
        let was_answered = attempts.get(&attempt).is_some_and(|made| made[0].acknowledged.is_some());
        verdict
            .require(3, was_answered, || format!("attempt {attempt} counts as done, and got no such answer"));
    }
    let overtaken = sql("SELECT s.run_id FROM unstuck_run_steps s JOIN unstuck_run_steps later
           ON later.run_id = s.run_id AND later.number = s.number + 1
         WHERE s.ended_at IS NULL OR s.ended_at > later.started_at OR s.outcome = 'done'");
    for run in overtaken.values::<i64>(&mut case.db).await? {
        verdict
            .require(3, false, || format!("in run {run}, an attempt's result stands beside a later attempt"));
    }
    let spoilt = sql(
        "SELECT run_id FROM unstuck_run_steps WHERE outcome <> 'superseded' AND detail || output LIKE $1",
    );
    for run in spoilt.bind(format!("%{LATE}%")).values::<i64>(&mut case.db).await? {
        verdict.require(3, false, || format!("a superseded attempt at run {run} recorded its answer"));
    }
    verdict.count("scheduled times", times.len());
    let unrepeatable = times.keys().filter(|(activity, _)| activity == "never-twice");
    verdict.count("times with no retry policy", unrepeatable.count());
    Ok(())
}
