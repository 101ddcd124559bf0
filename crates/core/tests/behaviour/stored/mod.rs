//! A database of this schema, stored for each engine, that every later migration must carry forward.

mod making;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use serde_json::json;
use tokio::process::Command;
use unstuck_core::item::Kind;
use unstuck_core::store::{Engine, Location, schema, sql};
use unstuck_testkit::TestDb;

const ADVICE: &str =
    "If an unreleased migration was edited, run `make stored-databases`. A released one must not change.";

fn dump_of(engine: Engine) -> PathBuf {
    let name = if engine == Engine::Sqlite { "sqlite" } else { "postgres" };
    format!("{}/tests/stored/{name}.sql", env!("CARGO_MANIFEST_DIR")).into()
}

/// Runs one of the engine's own programs, and gives what it printed.
async fn run(command: &mut Command) -> String {
    let ran = command.output().await.unwrap();
    assert!(ran.status.success(), "{command:?}: {}", String::from_utf8_lossy(&ran.stderr));
    String::from_utf8(ran.stdout).unwrap()
}

async fn texts(db: &TestDb, query: &'static str) -> BTreeSet<String> {
    sql(query).values(&mut db.store.read().await.unwrap()).await.unwrap().into_iter().collect()
}

async fn row_counts(db: &TestDb) -> BTreeMap<String, i64> {
    let tables = match db.store.engine() {
        Engine::Sqlite => "SELECT name FROM sqlite_master WHERE type = 'table' AND name LIKE 'unstuck%'",
        Engine::Postgres => "SELECT CAST(tablename AS TEXT) FROM pg_tables WHERE tablename LIKE 'unstuck%'",
    };
    let mut counts = BTreeMap::new();
    for table in texts(db, tables).await {
        let rows = db.number(&format!("SELECT count(*) FROM {table}")).await;
        counts.insert(table, rows);
    }
    counts
}

/// Every column, index, view and trigger.
async fn layout(db: &TestDb) -> BTreeSet<String> {
    let parts = match db.store.engine() {
        Engine::Sqlite => {
            "SELECT sql FROM sqlite_master WHERE type <> 'table' AND sql IS NOT NULL
             UNION SELECT concat_ws(' ', t.name, c.name, c.type, c.\"notnull\", c.dflt_value, c.pk)
               FROM sqlite_master t, pragma_table_info(t.name) c WHERE t.type = 'table'"
        }
        Engine::Postgres => {
            "SELECT concat_ws(' ', table_name, column_name, data_type, is_nullable) FROM information_schema.columns
               WHERE table_schema = 'public'
             UNION SELECT indexdef FROM pg_indexes WHERE schemaname = 'public'
             UNION SELECT pg_get_triggerdef(oid) FROM pg_trigger
             UNION SELECT proname || prosrc FROM pg_proc WHERE proname LIKE 'unstuck%'"
        }
    };
    texts(db, parts).await
}

async fn load(engine: Engine) -> TestDb {
    let db = TestDb::unmigrated(engine).await;
    let mut loader = Command::new(if engine == Engine::Sqlite { "sqlite3" } else { "psql" });
    match db.store.location() {
        Location::Sqlite(path) => loader.args(["-bail", "-cmd", "PRAGMA journal_mode = WAL"]).arg(path),
        Location::Postgres(_) => loader.args(["--no-psqlrc", "--set=ON_ERROR_STOP=1", &db.url]),
    };
    run(loader.stdin(std::fs::File::open(dump_of(engine)).unwrap())).await;
    db
}

async fn is_migrated_and_read_whole(engine: Engine) {
    let (db, fresh) = (load(engine).await, TestDb::new(engine).await);
    let before = row_counts(&db).await;
    schema::migrate(&db.store).await.expect(ADVICE);
    for (table, rows) in row_counts(&db).await {
        assert!(
            before.get(&table).is_none_or(|had| (1..=rows).contains(had)),
            "{table} is empty or lost rows"
        );
    }
    let (stored, made) = (layout(&db).await, layout(&fresh).await);
    assert!(
        stored == made,
        "The tables differ from a new database's. {ADVICE}\nOnly stored: {:#?}\nOnly made: {:#?}",
        stored.difference(&made).collect::<Vec<_>>(),
        made.difference(&stored).collect::<Vec<_>>()
    );

    for kind in Kind::ALL.iter().map(|kind| kind.as_str()) {
        let items = db.list(kind, None).await;
        assert!(!items.is_empty(), "it has no {kind}");
        for item in items {
            let whole = db.show(kind, item["id"].as_str().unwrap()).await;
            assert_eq!((&whole["state"], &whole["version"]), (&item["state"], &item["version"]), "{item}");
        }
    }
    for request in [
        json!({ "type": "overview" }),
        json!({ "type": "attention" }),
        json!({ "type": "agents" }),
        json!({ "type": "commands", "query": {} }),
    ] {
        db.ask(request).await.unwrap();
    }
    let states = async |kind| {
        let items = db.list(kind, None).await;
        items
            .iter()
            .map(|item| item["state"].as_str().unwrap().to_owned())
            .collect::<BTreeSet<_>>()
            .into_iter()
            .collect::<Vec<_>>()
    };
    assert_eq!(states("message").await, ["failed", "held", "pending", "sent", "stuck", "unrouted"]);
    assert_eq!(states("payment").await, ["captured", "refunded"]);
    assert_eq!(states("run").await, ["failed", "succeeded"]);
    // An agent can join it too, which reads every stored definition.
    db.worker("").await;
}

#[tokio::test(flavor = "multi_thread")]
async fn sqlite() {
    is_migrated_and_read_whole(Engine::Sqlite).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn postgres() {
    is_migrated_and_read_whole(Engine::Postgres).await;
}
