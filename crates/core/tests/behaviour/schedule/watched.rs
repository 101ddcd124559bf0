//! Activities that another cron runs.

use unstuck_core::schedule::{Ending, Output, Report, StepOutcome};
use unstuck_testkit::{TestDb, on_both};

use super::{Rig, action, set_clock, steps, text};

on_both!(
    a_run_that_never_starts_alerts_and_a_late_start_mends_it,
    a_run_that_never_ends_alerts,
    a_job_that_stops_reporting_is_interrupted_until_it_reports_again,
    a_report_is_refused_once_the_run_has_been_retried,
    times_reported_while_no_agent_ran_are_not_missed,
);

async fn start(rig: &Rig) -> Report {
    let report = Report::new("job", Output::default());
    report.send(&rig.db.store, None).await.unwrap();
    report
}

async fn end_well(rig: &Rig, report: Report) {
    report.send(&rig.db.store, Some(&Ending::new(StepOutcome::Done, ""))).await.unwrap();
}

async fn a_run_that_never_starts_alerts_and_a_late_start_mends_it(db: TestDb) {
    let mut rig = Rig::daily(db, "grace = '10m'").await;
    rig.at("05T06:08:00").await;
    assert!(rig.runs().await.is_empty());
    rig.at("05T06:11:00").await;
    assert_eq!(rig.alerts().await, ["job did not start"]);
    assert_eq!(
        rig.command("retry").await,
        "refused: Unstuck only watches this activity. Give it a `command` or a `url` to retry it from here."
    );
    end_well(&rig, start(&rig).await).await;
    assert_eq!((rig.runs().await, rig.alerts().await), (vec!["05T06:00 succeeded".into()], vec![]));
    end_well(&rig, start(&rig).await).await;
    assert_eq!(rig.latest().await["facts"]["extra"], true);
}

async fn a_run_that_never_ends_alerts(db: TestDb) {
    let mut rig = Rig::daily(db, "max_run_time = '1h'\ncheck = ['false']").await;
    set_clock(&rig.db, "05T05:58:00").await;
    let report = start(&rig).await;
    rig.at("05T06:50:00").await;
    report.send(&rig.db.store, None).await.unwrap();
    assert_eq!((rig.runs().await, rig.alerts().await), (vec!["05T06:00 running".into()], vec![]));
    rig.at("05T07:00:00").await;
    assert_eq!(rig.alerts().await, ["job has not ended"]);
    end_well(&rig, report).await;
    rig.work().await;
    assert_eq!(steps(&rig.latest().await), ["action done", "check failed"]);
}

async fn go_silent(rig: &mut Rig) -> Report {
    set_clock(&rig.db, "05T06:00:00").await;
    let report = start(rig).await;
    rig.at("05T06:10:00").await;
    assert_eq!(rig.runs().await, ["05T06:00 running"], "the agent may only just have woken up");
    rig.at("05T06:15:00").await;
    assert_eq!(rig.alerts().await, ["job was interrupted"]);
    report
}

async fn a_job_that_stops_reporting_is_interrupted_until_it_reports_again(db: TestDb) {
    let mut rig = Rig::daily(db, "").await;
    let report = go_silent(&mut rig).await;
    end_well(&rig, report).await;
    assert_eq!((steps(&rig.latest().await), rig.alerts().await), (vec!["action done".into()], vec![]));
}

async fn a_report_is_refused_once_the_run_has_been_retried(db: TestDb) {
    let mut rig = Rig::daily(db, "watched = true\ncommand = ['false']").await;
    let report = go_silent(&mut rig).await;
    assert_eq!(action(&rig.latest().await, "retry")["allowed"], true);
    rig.command("retry").await;
    end_well(&rig, report).await;
    let run = rig.latest().await;
    assert_eq!(
        (text(&run["state"]), text(&run["more"]["steps"][0]["refused_result"])),
        ("failed", "it ended well")
    );
}

async fn times_reported_while_no_agent_ran_are_not_missed(db: TestDb) {
    let mut rig = Rig::daily(db, "").await;
    for time in ["05T06:00:01", "08T06:00:01"] {
        set_clock(&rig.db, time).await;
        end_well(&rig, start(&rig).await).await;
    }
    rig.at("09T12:00:00").await;
    assert_eq!(
        rig.runs().await,
        ["05T06:00 succeeded", "08T06:00 succeeded", "07T06:00 missed", "09T06:00 missed"]
    );
    let why = "No start was reported for the times from 2037-01-06T06:00:00Z to 2037-01-07T06:00:00Z.";
    assert_eq!(rig.db.show("run", "3").await["why"], why);
}
