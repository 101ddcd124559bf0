use std::time::Duration;

use futures_util::future::join_all;
use unstuck_core::ErrorCode;
use unstuck_core::store::{Engine, Location, Store, schema, sql};
use unstuck_core::worker::claim;
use unstuck_testkit::{TestDb, on_both};

on_both!(
    batches_carry_any_text_and_every_64_bit_number,
    a_dropped_transaction_changes_nothing,
    every_table_has_the_prefix,
    a_claim_moves_only_when_its_agent_is_dead_and_then_fences_it_out,
);

async fn batches_carry_any_text_and_every_64_bit_number(db: TestDb) {
    let rows = [
        (i64::MAX, Some("NULL")),
        (i64::MIN, None),
        (0, Some("")),
        (7, Some("\"a\", {b} \\ '$9' @now\n💳")),
        (8, Some("12")),
    ];
    let rows = rows.map(|(number, text)| (number, text.map(str::to_owned))).to_vec();
    let batch = |statement| {
        sql(statement)
            .ints("n", rows.iter().map(|row| row.0))
            .texts("t", rows.iter().map(|row| row.1.clone()))
    };
    let mut connection = db.store.read().await.unwrap();
    assert_eq!(
        batch("SELECT n, t FROM @batch").all::<(i64, Option<String>)>(&mut connection).await.unwrap(),
        rows
    );
    let among = batch("SELECT 1 WHERE 7 @in(n) AND NOT (9 @in(n)) AND 'NULL' @in(t)");
    assert_eq!(among.values::<i64>(&mut connection).await.unwrap(), [1]);
    assert_eq!(sql("SELECT $1").bind("a\0b").value::<String>(&mut connection).await.unwrap(), "a\u{fffd}b");
    assert!(sql("SELECT $1, $2").bind(1).execute(&mut connection).await.is_err());
}

async fn a_dropped_transaction_changes_nothing(db: TestDb) {
    for _ in 0..20 {
        let mut tx = db.store.write().await.unwrap();
        sql("UPDATE unstuck_routing SET routes = 'dropped'").execute(&mut tx).await.unwrap();
    }
    db.execute("UPDATE unstuck_routing SET routes = routes || 'kept'").await;
    assert_eq!(db.number("SELECT count(*) FROM unstuck_routing WHERE routes = 'kept'").await, 1);
}

async fn every_table_has_the_prefix(db: TestDb) {
    let names = sql(match db.store.engine() {
        Engine::Sqlite => "SELECT name FROM sqlite_master WHERE name NOT LIKE 'sqlite%'",
        Engine::Postgres => {
            "SELECT CAST(relname AS TEXT) FROM pg_class WHERE relnamespace = 'public'::regnamespace"
        }
    });
    let names: Vec<String> = names.values(&mut db.store.read().await.unwrap()).await.unwrap();
    assert!(
        names.contains(&"unstuck_migrations".into()) && names.iter().all(|name| name.starts_with("unstuck_")),
        "{names:?}"
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn migrations_started_together_are_applied_once() {
    for engine in [Engine::Sqlite, Engine::Postgres] {
        let db = TestDb::unmigrated(engine).await;
        let stores: Vec<_> =
            (0..4).map(|_| Store::lazy(Location::try_from(db.url.clone()).unwrap()).unwrap()).collect();
        let applied = join_all(stores.iter().map(schema::migrate)).await;
        assert_eq!(
            applied.into_iter().map(|names| names.unwrap().len() as i64).sum::<i64>(),
            schema::VERSION
        );
    }
}

async fn a_claim_moves_only_when_its_agent_is_dead_and_then_fences_it_out(db: TestDb) {
    let acquire = async |agent_id: &str| {
        let mut tx = db.store.write().await.unwrap();
        let claims = claim::acquire(&mut tx, agent_id, &[("job".into(), "A job".into())], 1).await.unwrap();
        tx.commit().await.unwrap();
        claims.into_iter().next()
    };
    let (first, second) = (db.worker("").await, db.worker("").await);
    db.execute("UPDATE unstuck_agents SET lease_until = @now + 600000").await;
    let old = acquire(&first.id).await.unwrap();
    assert_eq!(acquire(&second.id).await, None);

    db.store.advance_clock(Duration::from_secs(601));
    assert_eq!(acquire(&second.id).await, None, "an agent with no lease of its own takes nothing");
    let new = acquire(&db.worker("").await.id).await.unwrap();
    let mut tx = db.store.write().await.unwrap();
    assert_eq!(old.hold(&mut tx).await.unwrap_err().code, ErrorCode::Superseded);
    new.hold(&mut tx).await.unwrap();
}

#[tokio::test]
async fn an_applications_sqlite_file_is_told_from_unstucks() {
    let db = TestDb::unmigrated(Engine::Sqlite).await;
    let is_anothers = async || schema::is_anothers_file(&db.store).await.unwrap();
    assert!(!is_anothers().await);
    std::fs::write(db.folder().join("test.db"), "").unwrap();
    assert!(!is_anothers().await);
    db.execute("CREATE TABLE orders (id TEXT)").await;
    assert!(is_anothers().await);
    schema::migrate(&db.store).await.unwrap();
    assert!(!is_anothers().await);
}
