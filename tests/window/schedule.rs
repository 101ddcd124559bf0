use serde_json::json;
use unstuck_testkit::{Engine, TestDb, eventually};

use crate::window::{DETAILS, MAIN, SIDEBAR, STATES, Window};

const ACTIVITY: &str = r#"
[[activity]]
name = "import-rates"
schedule = "0 6 29 2 *"
command = ["sh", "-c", "echo '<i>no rates</i>'; test $UNSTUCK_ATTEMPT -gt 1 || exit 3; until test -e go; do sleep 0.1; done"]
max_run_time = "10m"
"#;

#[tokio::test(flavor = "multi_thread")]
async fn a_failed_run_shows_its_output_and_its_retry_is_drawn_against_its_limit() {
    let db = TestDb::new(Engine::Sqlite).await;
    let window = Window::on(&db, ACTIVITY, &[]).await;
    window.click(SIDEBAR, "Schedule").await;
    window.sees(MAIN, "Nothing has run yet").await;
    window.click(MAIN, "import-rates").await;
    window.click(DETAILS, "Run now").await;
    window.confirm("Catching up").await;

    window.click(".lanes", "Failed, scheduled for").await;
    window.sees(DETAILS, "exit code 3").await;
    window.sees(DETAILS, "<i>no rates</i>").await;
    window.click(DETAILS, "Retry").await;
    window.confirm("The rates are there now").await;
    window.sees(DETAILS, "Run Running").await;
    window.sees(DETAILS, "of 10m allowed").await;
    window.sees(STATES, "Running 1").await;
    // Ten minutes are a sixth of the hour on show.
    window.click(MAIN, "1h").await;
    let share = "const [limit, track] = ['.track .limit', '.lane:last-child .track']
        .map((part) => document.querySelector(part).getBoundingClientRect().width);
        return Math.round(60 * limit / track)";
    let drawn = async || window.run(share, json!([])).await.ok().filter(|minutes| *minutes == 10);
    eventually("a limit of ten minutes", drawn).await;

    window.press("8").await;
    window.sees("[aria-label=Agents]", "import-rates").await;
    std::fs::write(db.folder().join("go"), "").unwrap();
    window.press("2").await;
    window.sees(STATES, "Succeeded 1").await;
}
