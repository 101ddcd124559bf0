//! What a person can do to a run or an activity.

use serde_json::json;
use unstuck_core::agent::stop::{self, Crash};
use unstuck_testkit::{TestDb, eventually, on_both};

use super::{NEEDS_INPUT, Rig, action, set_clock, steps, text};

on_both!(
    retry_reports_the_attempts_real_outcome,
    reconcile_takes_the_checks_verdict,
    compensate_runs_the_undo_once,
    fail_ends_the_step_under_way,
    calling_off_an_undo_keeps_the_result,
    ten_people_pressing_retry_make_one_attempt,
    run_now_uses_up_no_scheduled_time,
    a_pause_holds_runs_and_retries_and_its_times_pass_unused,
    a_tripped_agents_attempt_is_marked_interrupted_at_once,
    an_activity_is_forgotten_only_once_no_agent_has_it,
);

async fn retry_reports_the_attempts_real_outcome(db: TestDb) {
    let mut rig = Rig::daily(db, NEEDS_INPUT).await;
    rig.at("05T06:00:00").await;
    assert_eq!(
        rig.command("retry").await,
        "failed: Attempt 2 failed: no input yet (exit code 3). The run is now failed."
    );
    rig.create("input");
    assert_eq!(rig.command("retry").await, "done: Attempt 3 ended well.");
    assert!(rig.command("retry").await.starts_with("refused: It has succeeded."));
    assert_eq!(rig.command("reconcile").await, "refused: This activity has no `check`.");
    assert_eq!(rig.command("compensate").await, "refused: This activity has no `undo`.");
    assert_eq!((rig.lines("log").len(), rig.alerts().await.len()), (3, 0));
}

async fn reconcile_takes_the_checks_verdict(db: TestDb) {
    let mut rig = Rig::daily(db, "command = ['false']\ncheck = ['./shell', '-c', 'test -e result']").await;
    rig.at("05T06:00:00").await;
    std::os::unix::fs::symlink("/bin/sh", rig.db.folder().join("shell")).unwrap();
    assert_eq!(rig.command("reconcile").await, "done: The check failed: exit code 1. The run is failed.");
    rig.create("result");
    assert_eq!(rig.command("reconcile").await, "done: The check passed: the run has succeeded.");
    rig.remove("result");
    assert_eq!(rig.command("reconcile").await, "done: The check failed: exit code 1. The run is failed.");
    rig.create("result");
    rig.command("reconcile").await;
    rig.remove("shell");
    let no_verdict = rig.command("reconcile").await;
    assert!(
        no_verdict.starts_with("failed: The check could not start") && no_verdict.ends_with("is succeeded.")
    );
    assert_eq!(rig.latest().await["facts"]["attempts"], 1);
}

const UNDO: &str = r#"undo = ["sh", "-c", "test -e input && echo $UNSTUCK_SCHEDULED_AT >> undone"]"#;

async fn compensate_runs_the_undo_once(db: TestDb) {
    let mut rig = Rig::daily(db, &format!("command = ['true']\nretry = {{}}\n{UNDO}")).await;
    rig.at("05T06:00:00").await;
    assert_eq!(
        rig.command("compensate").await,
        "failed: The undo failed: exit code 1. The run is now failed."
    );
    assert_eq!(action(&rig.latest().await, "compensate")["recommended"], true);
    rig.create("input");
    assert_eq!(rig.command("compensate").await, "done: The undo ended well.");
    assert_eq!(rig.command("compensate").await, "refused: It has been undone already.");
    assert_eq!(
        (rig.runs().await, rig.lines("undone")),
        (vec!["05T06:00 compensated".into()], vec!["2037-01-05T06:00:00Z".into()])
    );
}

async fn start_a_long_job(db: TestDb, settings: &str) -> Rig {
    let mut rig =
        Rig::daily(db, &format!("command = ['sh', '-c', 'echo $$ | tee pid; exec sleep 600']\n{settings}"))
            .await;
    set_clock(&rig.db, "05T06:00:00").await;
    eventually("its output, while it runs", async || {
        rig.pass().await;
        (rig.latest().await["more"]["steps"][0]["output"] != "").then_some(())
    })
    .await;
    rig
}

async fn fail_ends_the_step_under_way(db: TestDb) {
    let mut rig = start_a_long_job(db, "retry = {}").await;
    assert_eq!(rig.db.ask(json!({ "type": "agents" })).await.unwrap()[0]["doing"], json!(["Running job"]));
    assert!(text(&rig.db.command("retry", "run", "1").await["detail"]).starts_with("The run is running."));
    assert_eq!(rig.command("fail").await, "done: Stopped. Attempt 1 was interrupted: a person gave it up.");
    assert_eq!((rig.runs().await, rig.alerts().await), (vec!["05T06:00 given_up".into()], vec![]));
    assert!(!std::path::Path::new(&format!("/proc/{}", rig.lines("pid")[0])).exists());
}

async fn calling_off_an_undo_keeps_the_result(db: TestDb) {
    let mut rig = Rig::daily(db, &format!("command = ['touch', 'input']\n{UNDO}")).await;
    rig.at("05T06:00:00").await;
    assert_eq!(rig.db.command("compensate", "run", "1").await["state"], "accepted");
    assert_eq!(rig.command("fail").await, "done: The undo was called off. The run is succeeded, as before.");
    assert_eq!(rig.latest().await["commands"][0]["detail"], "tester gave the run up.");
    assert!(rig.lines("undone").is_empty());
}

async fn ten_people_pressing_retry_make_one_attempt(db: TestDb) {
    let mut rig = Rig::daily(db, NEEDS_INPUT).await;
    rig.at("05T06:00:00").await;
    let version = &rig.latest().await["version"];
    let press = |person: u32| {
        let key = person.to_string();
        rig.db.ask(json!({ "type": "command", "key": key, "verb": "retry", "kind": "run", "id": "1", "if_version": version, "reason": "x" }))
    };
    let replies = futures_util::future::try_join_all((0..10).map(press)).await.unwrap();
    assert_eq!(replies.iter().filter(|reply| reply["state"] == "accepted").count(), 1);
    rig.work().await;
    assert_eq!(rig.lines("log").len(), 2);
}

async fn run_now_uses_up_no_scheduled_time(db: TestDb) {
    let mut rig = Rig::daily(db, "command = ['true']").await;
    rig.at("05T05:50:00").await;
    rig.db.command("run", "activity", "job").await;
    rig.work().await;
    rig.at("05T06:00:00").await;
    assert_eq!(rig.runs().await, ["05T05:50 succeeded", "05T06:00 succeeded"]);
    assert_eq!(rig.db.show("activity", "job").await["commands"][0]["state"], "done");
}

async fn a_pause_holds_runs_and_retries_and_its_times_pass_unused(db: TestDb) {
    let mut rig =
        Rig::daily(db, &format!("{NEEDS_INPUT}\nmissed = 'all'\nretry = {{ period = '5m' }}")).await;
    rig.at("05T06:00:00").await;
    rig.db.command("pause", "activity", "job").await;
    rig.create("input");
    rig.at("07T12:00:00").await;
    assert_eq!((rig.runs().await, rig.alerts().await), (vec!["05T06:00 retrying".into()], vec![]));
    let resumed = rig.db.command("resume", "activity", "job").await;
    assert_eq!(resumed["detail"], "Resumed. The next run is tomorrow at 06:00 UTC.");
    rig.work().await;
    rig.at("08T06:00:00").await;
    assert_eq!(rig.runs().await, ["05T06:00 succeeded", "08T06:00 succeeded"]);
}

async fn a_tripped_agents_attempt_is_marked_interrupted_at_once(db: TestDb) {
    let rig = start_a_long_job(db, "").await;
    let cause = "The alerts loop made no progress for 45 seconds".to_owned();
    let crash = Crash { agent_id: rig.worker.id.to_string(), name: "test".into(), cause, tripped: true };
    stop::record_crash(&rig.db.store, &crash).await.unwrap();
    let run = rig.latest().await;
    assert_eq!((text(&run["state"]), steps(&run)), ("interrupted", vec!["action superseded".into()]));
    assert!(text(&run["why"]).contains(&crash.cause), "{run}");
}

async fn an_activity_is_forgotten_only_once_no_agent_has_it(db: TestDb) {
    let mut rig = Rig::daily(db, "command = ['false']").await;
    rig.at("05T06:00:00").await;
    assert_eq!(rig.db.command("forget", "activity", "job").await["state"], "refused");
    stop::record_clean_stop(&rig.db.store, &rig.worker.id).await.unwrap();
    assert_eq!(rig.db.command("forget", "activity", "job").await["state"], "done");
    assert!(rig.db.list("activity", None).await.is_empty() && rig.alerts().await.is_empty());
    let run = rig.latest().await;
    assert_eq!((text(&run["state"]), &action(&run, "retry")["allowed"]), ("given_up", &json!(false)));
}
