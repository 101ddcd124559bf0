//! Several agents on one database, and what happens when one of them, or the database, goes.

use std::fs::read_to_string;

use chrono::DateTime;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::{Value, json};
use unstuck_core::store::Engine;
use unstuck_testkit::{Proxy, TestDb, eventually, on_both};

use super::{
    LEAP_DAYS, activity, freeze, lines, sprawls_once, start_agent, steps, trigger, until_dead, until_lines,
};
use crate::support::{Process, Unstuck};

on_both!(
    three_agents_one_of_them_late_run_each_second_exactly_once,
    a_frozen_agents_result_is_refused_and_shown,
    a_frozen_agents_command_is_killed_before_the_backup_repeats_it,
    a_dead_agents_command_is_killed_and_the_backup_takes_over,
    a_command_that_outlives_its_warden_too_is_killed_at_the_takeover,
    the_agent_outlasts_the_database_and_the_attempt_follows_its_policy,
    sigterm_lets_a_short_step_finish_and_interrupts_a_long_one,
    a_command_gets_no_supervisor_pipe_and_its_output_no_secret,
);

async fn three_agents_one_of_them_late_run_each_second_exactly_once(db: TestDb) {
    // The grace keeps a crowded machine from counting as an outage.
    let job = activity(
        "tick",
        "* * * * * *",
        "sleep 0.01; echo $UNSTUCK_SCHEDULED_AT $UNSTUCK_ATTEMPT >> log",
        "grace = '1m'",
    );
    let unstuck = Unstuck::new(&db, &job);
    let (first, second) = tokio::join!(start_agent(&unstuck, "first"), start_agent(&unstuck, "second"));
    until_lines(&db, "log", 3).await;
    let late = start_agent(&unstuck, "late").await;
    until_lines(&db, "log", lines(&db, "log").len() + 4).await;
    for mut agent in [first, second, late] {
        until_lines(&db, "log", lines(&db, "log").len() + 1).await;
        agent.signal(Signal::SIGTERM);
        assert!(agent.exit().await.success());
    }

    let second_of =
        |line: &String| DateTime::parse_from_rfc3339(line.strip_suffix(" 1").unwrap()).unwrap().timestamp();
    let seconds: Vec<_> = lines(&db, "log").iter().map(second_of).collect();
    assert_eq!(seconds, (seconds[0]..).take(seconds.len()).collect::<Vec<_>>());
    assert_eq!(db.list("run", Some("succeeded")).await.len(), seconds.len());
    assert_eq!(db.list("run", None).await.len(), seconds.len());
}

async fn a_frozen_agents_result_is_refused_and_shown(db: TestDb) {
    let script = "echo $$ >> pid; until [ -e go ]; do sleep 0.05; done; echo all done";
    let unstuck = Unstuck::new(&db, &activity("job", LEAP_DAYS, script, ""));
    let primary = start_agent(&unstuck, "primary").await;
    let id = trigger(&unstuck, "job").await;
    let job = until_lines(&db, "pid", 1).await;
    freeze(&db, &primary).await;
    std::fs::write(db.folder().join("go"), "").unwrap();
    until_dead(&job).await;
    let _backup = start_agent(&unstuck, "backup").await;
    let taken_over = db.until("run", &id, "interrupted").await;

    primary.signal(Signal::SIGCONT);
    let refusal =
        "Attempt 1 was superseded, so its late result from agent primary was refused: it ended well";
    eventually("the refusal", async || {
        unstuck.run(&["show", "run", &id]).await.stdout.contains(refusal).then_some(())
    })
    .await;
    let run = db.show("run", &id).await;
    assert_eq!([&run["state"], &run["version"]], [&taken_over["state"], &taken_over["version"]]);
    assert_eq!((&run["more"]["steps"][0]["output"], lines(&db, "pid").len()), (&json!("all done\n"), 1));
}

/// A primary in the middle of a job, and a backup. The check notes any of the job's processes that still live.
async fn primary_and_backup(db: &TestDb) -> (Process, Process, String) {
    let check = r#"check = ['sh', '-c', '''for id in $(cat tree); do grep -sv ') Z' /proc/$id/stat >> survivors; done
        [ $UNSTUCK_ATTEMPT = 2 ]''']"#;
    let unstuck =
        Unstuck::new(db, &activity("job", LEAP_DAYS, &sprawls_once(), &format!("retry = {{}}\n{check}")));
    let primary = start_agent(&unstuck, "primary").await;
    let id = trigger(&unstuck, "job").await;
    until_lines(db, "tree", 4).await;
    let backup = start_agent(&unstuck, "backup").await;
    let agents = unstuck.json(&["list", "agents"]).await;
    let has_job = |agent: &Value| agent["doing"].as_array().unwrap().contains(&json!("Running job"));
    let doing: Vec<_> =
        agents.as_array().unwrap().iter().map(|agent| json!([agent["name"], has_job(agent)])).collect();
    assert_eq!(doing, [json!(["backup", false]), json!(["primary", true])]);
    (primary, backup, id)
}

async fn assert_backup_took_over(db: &TestDb, id: &str) {
    assert_eq!(
        steps(&db.until("run", id, "succeeded").await),
        [
            "action, agent primary, superseded",
            "recheck, agent backup, failed",
            "action, agent backup, done",
            "check, agent backup, done"
        ]
    );
    assert_eq!(lines(db, "survivors"), [""; 0]);
}

async fn a_frozen_agents_command_is_killed_before_the_backup_repeats_it(db: TestDb) {
    let (primary, _backup, id) = primary_and_backup(&db).await;
    freeze(&db, &primary).await;
    assert_backup_took_over(&db, &id).await;
}

async fn a_dead_agents_command_is_killed_and_the_backup_takes_over(db: TestDb) {
    let (primary, _backup, id) = primary_and_backup(&db).await;
    primary.signal(Signal::SIGKILL);
    assert_backup_took_over(&db, &id).await;
}

async fn a_command_that_outlives_its_warden_too_is_killed_at_the_takeover(db: TestDb) {
    let (primary, _backup, id) = primary_and_backup(&db).await;
    freeze(&db, &primary).await;
    let threads = std::fs::read_dir(format!("/proc/{}/task", primary.child.id().unwrap())).unwrap();
    let children: String =
        threads.map(|thread| read_to_string(thread.unwrap().path().join("children")).unwrap()).collect();
    let is_warden = |id: &&str| read_to_string(format!("/proc/{id}/cmdline")).unwrap() == "unstuck\0warden\0";
    let warden = children.split_whitespace().find(is_warden).unwrap();
    kill(Pid::from_raw(warden.parse().unwrap()), Signal::SIGKILL).unwrap();
    primary.signal(Signal::SIGKILL);
    assert_backup_took_over(&db, &id).await;
}

async fn the_agent_outlasts_the_database_and_the_attempt_follows_its_policy(db: TestDb) {
    let job = activity("job", LEAP_DAYS, &sprawls_once(), "retry = {}");
    let proxy = if db.store.engine() == Engine::Postgres { Some(Proxy::before(&db).await) } else { None };
    let url = proxy.as_ref().map_or(&db.url, |proxy| &proxy.url);
    let unstuck = Unstuck::with_config(db.folder(), &format!("database = '{url}'\n{job}"));
    let mut agent = start_agent(&unstuck, "only").await;
    let id = trigger(&unstuck, "job").await;
    let tree = until_lines(&db, "tree", 4).await;

    // SQLite is away while another program holds its lock.
    let lock = if proxy.is_none() { Some(db.store.write().await.unwrap()) } else { None };
    proxy.iter().for_each(Proxy::hang);
    until_dead(&tree).await;
    proxy.iter().for_each(Proxy::cut);
    agent.logs("will try again").await;
    drop(lock);
    proxy.iter().for_each(Proxy::open);

    let run = db.until("run", &id, "succeeded").await;
    assert_eq!(steps(&run), ["action, agent only, interrupted", "action, agent only, done"]);
    assert_eq!(run["more"]["steps"][0]["detail"], "its agent could not renew its lease");
    assert!(agent.child.try_wait().unwrap().is_none());
}

async fn sigterm_lets_a_short_step_finish_and_interrupts_a_long_one(db: TestDb) {
    let short =
        activity("short", LEAP_DAYS, "echo >> started; until [ -e go ]; do sleep 0.05; done; sleep 0.2", "");
    let unstuck = Unstuck::new(&db, &(short + &activity("long", LEAP_DAYS, &sprawls_once(), "")));
    let mut agent = start_agent(&unstuck, "only").await;
    let (short, long) = (trigger(&unstuck, "short").await, trigger(&unstuck, "long").await);
    until_lines(&db, "started", 1).await;
    let tree = until_lines(&db, "tree", 4).await;
    agent.signal(Signal::SIGTERM);
    std::fs::write(db.folder().join("go"), "").unwrap();
    assert!(agent.exit().await.success());

    assert_eq!(
        [&db.show("run", &short).await["state"], &db.show("run", &long).await["state"]],
        ["succeeded", "interrupted"]
    );
    assert_eq!(unstuck.json(&["list", "agents"]).await[0]["state"], "stopped");
    until_dead(&tree).await;
}

async fn a_command_gets_no_supervisor_pipe_and_its_output_no_secret(db: TestDb) {
    let unstuck = Unstuck::new(
        &db,
        &activity("job", LEAP_DAYS, "cat; echo $SHOP_TOKEN $SHOP_DB $SHOP_NAME; exit 1", ""),
    );
    let mut command = unstuck.command(&["agent", "--supervise"]);
    command.envs([
        ("SHOP_TOKEN", "0123456789"),
        ("SHOP_DB", "postgres://shop:hunter22@db/shop"),
        ("SHOP_NAME", "corner-shop"),
    ]);
    let mut supervisor = Process::start(command, db.folder());
    supervisor.logs("is working on").await;
    let run = db.until("run", &trigger(&unstuck, "job").await, "failed").await;
    assert_eq!(run["more"]["steps"][0]["output"], "[secret] postgres://shop[secret]db/shop corner-shop\n");
    assert!(!run.to_string().contains("0123456789"));
    supervisor.signal(Signal::SIGTERM);
    assert!(supervisor.exit().await.success());
}
