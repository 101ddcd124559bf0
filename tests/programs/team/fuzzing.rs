use tokio::process::Command;
use unstuck_testkit::{Engine, TestDb};

use super::Server;

const PYTHON: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/target/test-tools/venv/bin/python");

/// PostgreSQL is the stricter engine about text and numbers.
#[tokio::test(flavor = "multi_thread")]
async fn schemathesis_finds_no_server_error_and_no_reply_outside_the_document() {
    let db = TestDb::new(Engine::Postgres).await;
    let sections =
        "[server]\nrequests_per_second = 100000\n[[activity]]\nname = '0'\nschedule = '0 0 29 2 *'";
    let server = Server::start(&db, sections).await;
    let admin = server.user("fuzzer", "admin").await;
    let checks =
        "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance";
    let mut fuzzer = Command::new(PYTHON);
    fuzzer.args([
        "-m",
        "schemathesis.cli",
        "run",
        &format!("{}/openapi.json", server.address),
        "--checks",
        checks,
    ]);
    fuzzer.args([
        "--seed",
        "1",
        "--max-examples",
        "40",
        "--phases",
        "fuzzing",
        "--generation-database",
        "none",
    ]);
    fuzzer.args(["--suppress-health-check", "all", "--request-timeout", "60", "--no-color"]);
    fuzzer.arg("--header").arg(format!("Authorization: Bearer {}", admin.token));
    let output = fuzzer.env_clear().current_dir(db.folder()).kill_on_drop(true).output().await.unwrap();
    let said = String::from_utf8_lossy(&output.stdout) + String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{said}");
    for table in ["orders", "outbox", "bulks"] {
        assert!(
            db.number(&format!("SELECT count(*) FROM unstuck_{table}")).await > 0,
            "it wrote no {table}: {said}"
        );
    }
}
