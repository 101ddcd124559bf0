//! How a run gets its verdict: actions, checks, retries and fallbacks.

use std::time::Duration;

use serde_json::{Value, json};
use unstuck_testkit::{Answer, Receiver, TestDb, eventually, on_both};

use super::{NEEDS_INPUT, Rig, action, set_clock, steps, text};

on_both!(
    an_attempt_is_told_its_time_and_number_and_retries_by_period,
    without_a_retry_policy_a_failure_waits_for_a_person,
    the_check_decides_even_after_exit_code_0,
    arguments_reach_the_command_unread_and_its_output_is_capped,
    a_missing_program_fails_with_the_cause,
    an_interrupted_attempt_whose_check_passes_is_not_repeated,
    an_interrupted_attempt_repeats_only_under_a_retry_policy,
    a_check_that_keeps_dying_is_not_repeated_for_ever,
    a_closed_window_falls_back_only_on_a_result_within_max_stale,
    a_call_is_told_its_time_and_keeps_its_key_across_attempts,
    a_call_without_a_reply_is_checked_and_not_repeated,
    an_activity_is_not_shown_as_well_while_its_run_stalls,
    a_call_after_an_undo_has_a_new_key,
    a_call_that_gets_503_is_turned_away_and_one_that_gets_409_may_have_worked,
);

async fn an_attempt_is_told_its_time_and_number_and_retries_by_period(db: TestDb) {
    let settings =
        format!("{NEEDS_INPUT}\ntimezone = 'America/Noronha'\nretry = {{ period = '5m', window = '2h' }}");
    let mut rig = Rig::daily(db, &settings).await;
    rig.at("05T07:55:00").await;
    assert!(rig.runs().await.is_empty());
    rig.at("05T08:00:00").await;
    assert_eq!(rig.latest().await["cause"], "Attempt # failed: no input yet (exit code #)");
    rig.at("05T08:03:00").await;
    assert_eq!((rig.runs().await, rig.alerts().await), (vec!["05T08:00 retrying".into()], vec![]));
    rig.create("input");
    rig.at("05T08:07:00").await;
    assert_eq!(rig.runs().await, ["05T08:00 succeeded"]);
    assert_eq!(rig.lines("log"), ["2037-01-05T08:00:00Z 1", "2037-01-05T08:00:00Z 2"]);
    assert_eq!(rig.latest().await["more"]["steps"][0]["output"], "no input yet\n");
}

async fn without_a_retry_policy_a_failure_waits_for_a_person(db: TestDb) {
    let mut rig = Rig::daily(db, NEEDS_INPUT).await;
    rig.at("05T06:00:00").await;
    let first = rig.problems().await.remove(0);
    assert_eq!(first.detail, "Attempt 1 failed: no input yet (exit code 3). Retry it or give it up.");
    rig.create("input");
    rig.at("06T06:00:00").await;
    assert_eq!(rig.runs().await, ["05T06:00 failed", "06T06:00 succeeded"]);
    assert_eq!(rig.problems().await, std::slice::from_ref(&first));

    rig.remove("input");
    rig.at("07T06:00:00").await;
    assert!(rig.problems().await[0].occasion > first.occasion, "a failure after a recovery notifies again");
}

async fn the_check_decides_even_after_exit_code_0(db: TestDb) {
    let check =
        r#"check = ["sh", "-c", "echo $UNSTUCK_SCHEDULED_AT $UNSTUCK_ATTEMPT >> log; test -e result"]"#;
    let mut rig = Rig::daily(db, &format!("command = ['true']\n{check}")).await;
    rig.at("05T06:00:00").await;
    assert_eq!(steps(&rig.latest().await), ["action done", "check failed"]);
    rig.create("result");
    rig.at("06T06:00:00").await;
    assert_eq!(rig.runs().await, ["05T06:00 failed", "06T06:00 succeeded"]);
    assert_eq!(rig.lines("log"), ["2037-01-05T06:00:00Z 1", "2037-01-06T06:00:00Z 1"]);
}

async fn arguments_reach_the_command_unread_and_its_output_is_capped(db: TestDb) {
    let script = r#"printf '%s\n\0\377' "$1"; head -c 5000000 /dev/zero | tr '\0' x; echo the end"#;
    std::fs::write(db.folder().join("job.sh"), script).unwrap();
    std::os::unix::fs::symlink("/bin/sh", db.folder().join("shell")).unwrap();
    let mut rig = Rig::daily(db, "command = ['./shell', 'job.sh', '$HOME; `id` *']").await;
    rig.at("05T06:00:00").await;
    let run = rig.latest().await;
    let output = text(&run["more"]["steps"][0]["output"]);
    assert!(output.starts_with("$HOME; `id` *\n\u{fffd}\u{fffd}xxx") && output.ends_with("xxxthe end\n"));
    assert!(output.contains("\n[4,934,488 bytes left out]\n") && output.len() < 66_000);
}

async fn a_missing_program_fails_with_the_cause(db: TestDb) {
    let mut rig = Rig::daily(db, "command = ['./nothing']").await;
    rig.at("05T06:00:00").await;
    let why = "Attempt 1 could not start: ./nothing: No such file or directory (os error 2).";
    assert_eq!((rig.runs().await, text(&rig.latest().await["why"])), (vec!["05T06:00 failed".into()], why));
}

const KILLED_ONCE: &str =
    r#"command = ["sh", "-c", "echo ran >> log; [ $UNSTUCK_ATTEMPT != 1 ] || kill -9 $$"]"#;

async fn an_interrupted_attempt_whose_check_passes_is_not_repeated(db: TestDb) {
    let mut rig =
        Rig::daily(db, &format!("{KILLED_ONCE}\ncheck = ['test', '-s', 'log']\nretry = {{}}")).await;
    rig.at("05T06:00:00").await;
    rig.at("05T07:00:00").await;
    assert_eq!(steps(&rig.latest().await), ["action interrupted", "recheck done"]);
    assert_eq!((rig.runs().await, rig.lines("log").len()), (vec!["05T06:00 succeeded".into()], 1));
}

async fn an_interrupted_attempt_repeats_only_under_a_retry_policy(db: TestDb) {
    let job = format!("{KILLED_ONCE}\ncheck = ['sh', '-c', '[ $UNSTUCK_ATTEMPT = 2 ]']");
    let repeatable = format!(
        "[[activity]]\nname = 'repeatable'\nschedule = '0 7 * * *'\nretry = {{ period = '1m' }}\n{job}"
    );
    let mut rig = Rig::daily(db, &format!("{job}\n{repeatable}")).await;
    rig.at("05T06:00:00").await;
    let waiting = rig.latest().await;
    assert_eq!(
        waiting["why"],
        "Attempt 1 was interrupted: killed by signal: 9 (SIGKILL). The check failed: exit code 1. It may have done its work."
    );
    let retry = action(&waiting, "retry");
    assert_eq!([&retry["allowed"], &retry["dangerous"], &retry["recommended"]], [true, true, false]);

    rig.at("05T07:00:00").await;
    rig.at("05T07:05:00").await;
    assert_eq!(
        steps(&rig.latest().await),
        ["action interrupted", "recheck failed", "action done", "check done"]
    );
    assert_eq!(rig.runs().await, ["05T06:00 interrupted", "05T07:00 succeeded"]);
    assert_eq!(rig.alerts().await, ["job was interrupted"]);
}

async fn a_check_that_keeps_dying_is_not_repeated_for_ever(db: TestDb) {
    let mut rig = Rig::daily(db, "command = ['true']\ncheck = ['sh', '-c', 'kill -9 $$']").await;
    rig.at("05T06:00:00").await;
    let run = rig.latest().await;
    assert_eq!(steps(&run), ["action done", "check interrupted", "check interrupted", "check interrupted"]);
    assert_eq!(
        (text(&run["state"]), &action(&run, "reconcile")["recommended"]),
        ("interrupted", &json!(true))
    );
}

async fn a_closed_window_falls_back_only_on_a_result_within_max_stale(db: TestDb) {
    let fallback =
        r#"fallback = ["sh", "-c", "echo $UNSTUCK_SCHEDULED_AT $UNSTUCK_LAST_GOOD_AT >> fell-back"]"#;
    let settings =
        format!("{NEEDS_INPUT}\n{fallback}\nmax_stale = '36h'\nretry = {{ period = '50m', window = '2h' }}");
    let mut rig = Rig::daily(db, &settings).await;
    let whole_window = async |rig: &mut Rig, day: &str| {
        for time in ["06:00:00", "06:52:00", "07:44:00"] {
            rig.at(&format!("{day}T{time}")).await;
        }
        rig.latest().await
    };
    assert!(
        text(&whole_window(&mut rig, "05").await["why"])
            .ends_with("There is no good result to fall back on.")
    );
    rig.command("fail").await;
    rig.create("input");
    rig.at("06T06:00:00").await;
    rig.remove("input");

    let stale = whole_window(&mut rig, "07").await;
    assert_eq!(steps(&stale), ["action failed", "action failed", "action failed", "fallback done"]);
    assert_eq!(rig.alerts().await, ["job ran on a stale result"]);
    assert!(
        text(&whole_window(&mut rig, "08").await["why"]).ends_with("2 days old, too old to fall back on.")
    );
    assert_eq!(rig.lines("fell-back"), ["2037-01-07T06:00:00Z 2037-01-06T06:00:00Z"]);
    assert_eq!(
        rig.runs().await,
        ["05T06:00 given_up", "06T06:00 succeeded", "07T06:00 stale", "08T06:00 failed"]
    );

    rig.create("input");
    rig.command("retry").await;
    assert!(rig.alerts().await.is_empty());
}

async fn a_call_is_told_its_time_and_keeps_its_key_across_attempts(db: TestDb) {
    let service = Receiver::start().await;
    service.answer(|request| match request.header("unstuck-attempt") {
        "1" => Answer::status(503).header("retry-after", "1800").body("warming up"),
        _ => Answer::status(200).body("42 rows"),
    });
    let mut rig =
        Rig::daily(db, &format!("url = '{}/run?key=hush'\nretry = {{ period = '1m' }}", service.url)).await;
    rig.at("05T06:00:00").await;
    rig.at("05T06:20:00").await;
    assert_eq!(service.count(), 1, "Retry-After is honoured");
    rig.at("05T06:35:00").await;
    let run = rig.latest().await;
    assert_eq!((text(&run["state"]), text(&run["more"]["steps"][1]["output"])), ("succeeded", "42 rows"));
    rig.at("06T06:00:00").await;

    let [first, second, next_day] = &service.received()[..] else { panic!("{:?}", service.received()) };
    assert_eq!(
        (second.path.as_str(), second.header("unstuck-scheduled-at")),
        ("/run?key=hush", "2037-01-05T06:00:00Z")
    );
    assert_eq!(
        serde_json::from_slice::<Value>(&second.body).unwrap(),
        json!({ "activity": "job", "run": run["id"], "scheduled_at": "2037-01-05T06:00:00Z", "attempt": "2" })
    );
    assert_eq!(first.header("idempotency-key"), second.header("idempotency-key"));
    assert_ne!(first.header("idempotency-key"), next_day.header("idempotency-key"));
    assert_eq!(
        rig.db.number("SELECT count(*) FROM unstuck_definitions WHERE summary LIKE '%hush%'").await,
        0
    );
}

async fn a_call_without_a_reply_is_checked_and_not_repeated(db: TestDb) {
    let service = Receiver::start().await;
    service.answer(|request| {
        Answer::status(200).after(Duration::from_secs(if request.path == "/run" { 600 } else { 0 }))
    });
    let url = &service.url;
    let settings =
        format!("url = '{url}/run'\ncheck = {{ url = '{url}/done', method = 'get' }}\nmax_run_time = '3s'");
    let mut rig = Rig::daily(db, &settings).await;
    rig.at("05T06:00:00").await;
    assert_eq!(steps(&rig.latest().await), ["action stalled", "recheck done"]);
    assert_eq!(service.received().iter().map(|request| &request.path).collect::<Vec<_>>(), ["/run", "/done"]);
    assert_eq!(rig.alerts().await, ["job stalled"]);
}

async fn an_activity_is_not_shown_as_well_while_its_run_stalls(db: TestDb) {
    let settings =
        "command = ['sleep', '600']\nmax_run_time = '2s'\nretry = { period = '10ms', window = '1h' }";
    let mut rig = Rig::daily(db, settings).await;
    assert_eq!(rig.db.show("activity", "job").await["tone"], "good");
    set_clock(&rig.db, "05T06:00:00").await;
    let activity = eventually("a later attempt", async || {
        rig.pass().await;
        let activity = rig.db.show("activity", "job").await;
        let run = &activity["facts"]["latest_run"];
        assert!(run["state"] != "running" || activity["tone"] != "good", "{activity}");
        (run["state"] == "running" && run["facts"]["attempts"] != 1).then_some(activity)
    })
    .await;
    assert_eq!(activity["tone"], "warn");
}

async fn a_call_after_an_undo_has_a_new_key(db: TestDb) {
    let service = Receiver::start().await;
    let mut statuses = [200, 500, 200, 500, 200, 200].into_iter();
    service.answer(move |_| Answer::status(statuses.next().unwrap()));
    let url = &service.url;
    let mut rig = Rig::daily(db, &format!("url = '{url}/run'\nundo = {{ url = '{url}/undo' }}")).await;
    rig.at("05T06:00:00").await;
    for verb in ["compensate", "compensate", "retry", "retry", "compensate"] {
        rig.command(verb).await;
    }
    let received = service.received();
    let keys: Vec<_> = received.iter().map(|request| request.header("idempotency-key")).collect();
    let first_uses: Vec<_> =
        keys.iter().map(|key| keys.iter().position(|each| each == key).unwrap()).collect();
    assert_eq!(first_uses, [0, 1, 1, 3, 3, 5]);
}

async fn a_call_that_gets_503_is_turned_away_and_one_that_gets_409_may_have_worked(db: TestDb) {
    let service = Receiver::start().await;
    service
        .answer(|request| Answer::status(if request.header("unstuck-attempt") == "1" { 503 } else { 409 }));
    let mut rig = Rig::daily(db, &format!("url = '{}/run'", service.url)).await;
    rig.at("05T06:00:00").await;
    let run = rig.latest().await;
    assert_eq!(run["state"], "failed");
    assert!(text(&run["why"]).starts_with("Attempt 1 was turned away: HTTP 503"), "{run}");
    rig.command("retry").await;
    assert_eq!(rig.runs().await, ["05T06:00 interrupted"]);
}
