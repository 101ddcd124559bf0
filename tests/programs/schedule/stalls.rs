use unstuck_testkit::{TestDb, on_both};

use super::{LEAP_DAYS, SPRAWL, activity, lines, process_state, start_agent, trigger};
use crate::support::Unstuck;

on_both!(past_max_run_time_the_whole_tree_is_killed, silence_is_a_stall_and_steady_output_is_not);

async fn past_max_run_time_the_whole_tree_is_killed(db: TestDb) {
    let flooding = activity("flood", LEAP_DAYS, "yes", "max_run_time = '300ms'");
    let unstuck = Unstuck::new(&db, &(activity("job", LEAP_DAYS, SPRAWL, "max_run_time = '3s'") + &flooding));
    let _agent = start_agent(&unstuck, "only").await;
    let (id, flood) = (trigger(&unstuck, "job").await, trigger(&unstuck, "flood").await);
    db.until("run", &id, "interrupted").await;
    assert_eq!(lines(&db, "tree").iter().map(|id| process_state(id)).collect::<Vec<_>>(), [None; 4]);
    let alert = db.alert("run-interrupted:job").await;
    assert!(
        alert["why"]
            .as_str()
            .unwrap()
            .starts_with("Attempt 1 stalled: it ran past its max_run_time of 3 seconds.")
    );
    db.until("run", &flood, "interrupted").await;
}

async fn silence_is_a_stall_and_steady_output_is_not(db: TestDb) {
    let silent = "[ $UNSTUCK_ATTEMPT = 2 ] || { trap 'echo cleaned up' TERM; sleep 600 & wait; }";
    let silent = activity("silent", LEAP_DAYS, silent, "stall_after = '3s'\nretry = {}");
    let steady = activity(
        "steady",
        LEAP_DAYS,
        "for n in 1 2 3 4 5 6 7 8; do echo $n; sleep 0.5; done",
        "stall_after = '3s'",
    );
    let unstuck = Unstuck::new(&db, &(silent + &steady));
    let _agent = start_agent(&unstuck, "only").await;
    let (silent, steady) = (trigger(&unstuck, "silent").await, trigger(&unstuck, "steady").await);
    let first = &db.until("run", &silent, "succeeded").await["more"]["steps"][0];
    assert_eq!([&first["detail"], &first["output"]], ["it printed nothing for 3 seconds", "cleaned up\n"]);
    db.alert("run-stalled:silent").await;
    db.until("run", &steady, "succeeded").await;
}
