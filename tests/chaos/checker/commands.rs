//! Promise 4.

use std::collections::{HashMap, HashSet};

use unstuck_core::Result;
use unstuck_core::store::sql;

use super::{Case, Verdict, grouped};

/// The commands that were let through.
const APPLIED: &str = "unstuck_commands c WHERE
    (SELECT state FROM unstuck_command_outcomes WHERE command_id = c.id ORDER BY id LIMIT 1) <> 'refused'";

pub async fn judge(case: &mut Case<'_>, verdict: &mut Verdict) -> Result<()> {
    let replies = case.world.journal.lock().unwrap().replies.clone();
    let jobs = case.calls(&["/jobs"]);
    let logged = sql("SELECT key, CAST(id AS TEXT) FROM unstuck_commands").all(&mut case.db).await?;
    let logged: HashMap<String, String> = logged.into_iter().collect();
    for (key, replies) in grouped(&replies, |reply| reply["key"].as_str().unwrap().to_owned()) {
        let is_logged = replies.iter().all(|reply| logged.get(&key).is_some_and(|id| reply["id"] == **id));
        verdict.require(4, is_logged, || {
            format!("the key {key} was answered with a command that the log does not have")
        });
        let firsts = replies.iter().filter(|reply| reply["replayed"] == false).count();
        verdict.require(4, firsts <= 1, || format!("the key {key} was new {firsts} times"));
    }

    let twice = sql(format!(
        "SELECT kind, target FROM (SELECT kind, target, seen_version FROM {APPLIED} AND reason = 'chaos'
           UNION ALL SELECT kind, target, seen_version FROM unstuck_command_targets) AS applied
         GROUP BY kind, target, seen_version HAVING count(*) > 1"
    ));
    for (kind, id) in twice.all::<(String, String)>(&mut case.db).await? {
        verdict.require(4, false, || format!("two commands changed one version of {kind} {id}"));
    }

    let by_hand = jobs.iter().filter(|call| call.body["activity"] == "by-hand");
    let runs = by_hand.map(|call| call.header("unstuck-run")).collect::<HashSet<_>>().len() as i64;
    let asked: i64 =
        sql(format!("SELECT count(*) FROM {APPLIED} AND verb = 'run'")).value(&mut case.db).await?;
    verdict.require(4, runs <= asked, || format!("{asked} commands made {runs} runs"));
    verdict.expect(4, runs >= asked, || format!("{asked} commands made {runs} runs"));

    let running: i64 =
        sql("SELECT count(*) FROM unstuck_bulks WHERE state = 'running'").value(&mut case.db).await?;
    verdict.expect(4, running == 0, || format!("{running} bulks are unfinished"));
    verdict.count("commands", logged.len());
    Ok(())
}
