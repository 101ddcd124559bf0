use std::process::Stdio;

use nix::sys::signal::Signal;
use tokio::io::AsyncWriteExt;
use unstuck_testkit::{TestDb, eventually, free_port, on_both};

use super::{LEAP_DAYS, until_dead, until_lines};
use crate::support::{Process, Unstuck};

on_both!(a_wrapped_job_is_passed_through_and_recorded, a_silent_job_shows_and_a_signal_reaches_it);

async fn watching(db: &TestDb, settings: &str) -> Unstuck {
    let unstuck =
        Unstuck::new(db, &format!("[[activity]]\nname = 'backup'\nschedule = '{LEAP_DAYS}'\n{settings}"));
    unstuck.json(&["migrate"]).await;
    unstuck
}

async fn a_wrapped_job_is_passed_through_and_recorded(db: TestDb) {
    let unstuck = watching(&db, "").await;
    let script = r"cat; head -c 3000000 /dev/zero; printf '\377'; echo disk full >&2; exit 7";
    let mut command = unstuck.command(&["wrap", "backup", "--", "sh", "-c", script]);
    let mut wrap =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut input = wrap.stdin.take().unwrap();
    eventually("its start", async || db.list("run", Some("running")).await.pop()).await;
    input.write_all(b"input").await.unwrap();
    drop(input);
    let output = wrap.wait_with_output().await.unwrap();
    assert_eq!((output.status.code(), &output.stderr[..]), (Some(7), &b"disk full\n"[..]));
    assert!(output.stdout == [&b"input"[..], &vec![0; 3_000_000], b"\xff"].concat());
    let run = db.show("run", "1").await;
    assert_eq!(run["state"], "failed");
    assert!(run["why"].as_str().unwrap().ends_with("disk full (exit code 7)."), "{}", run["why"]);
}

async fn a_silent_job_shows_and_a_signal_reaches_it(db: TestDb) {
    let unstuck = watching(&db, "stall_after = '1s'").await;
    let pid = db.folder().join("pid");
    let job = ["wrap", "backup", "--", "sh", "-c", "echo $$ > \"$0\"; exec sleep 600", pid.to_str().unwrap()];
    let mut wrap = Process::start(unstuck.command(&job), db.folder());
    let _agent = unstuck.agent("watcher");
    let alert = db.alert("run-running:backup").await;
    assert!(
        alert["why"].as_str().unwrap().starts_with("It has printed nothing for over 1 second."),
        "{alert}"
    );
    wrap.signal(Signal::SIGTERM);
    assert_eq!(wrap.exit().await.code(), Some(128 + 15));
    until_dead(&until_lines(&db, "pid", 1).await).await;
    assert_eq!(db.show("run", "1").await["state"], "interrupted");
}

#[tokio::test]
async fn the_job_runs_whatever_is_wrong_with_unstuck() {
    let folder = tempfile::tempdir().unwrap();
    let never_answers = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let database = |port| format!("database = 'postgres://postgres@127.0.0.1:{port}/shop'");
    for (config, cause) in [
        (database(free_port()), "Cannot reach the database"),
        (database(never_answers.local_addr().unwrap().port()), "did not answer in time"),
        ("database = 'sqlite://absent.db'".into(), "has no Unstuck tables yet"),
        ("databse = 1".into(), "unknown key `databse`"),
    ] {
        let unstuck = Unstuck::with_config(folder.path(), &config);
        let ran = unstuck.run(&["wrap", "backup", "--", "sh", "-c", "echo $0; exit 5", "--json"]).await;
        assert_eq!(
            (ran.code, ran.stdout.as_str(), ran.stderr.lines().count()),
            (5, "--json\n", 1),
            "{ran:?}"
        );
        assert!(ran.stderr.contains(cause), "{ran:?}");
    }
    let missing = Unstuck::with_config(folder.path(), "").run(&["wrap", "backup", "--", "./nothing"]).await;
    assert_eq!(missing.code, 127, "{missing:?}");
}
