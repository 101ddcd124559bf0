use std::time::Duration;

use serde_json::{Value, json};
use unstuck_testkit::{Answer, Receiver, TestDb, eventually, on_both};

use super::{appears, counts, expect, outcome, refreshed, script, source};
use crate::payments::shop::{action, assert_says};

on_both!(
    a_retry_is_handed_back_under_its_guard_and_only_once,
    an_unknown_outcome_is_sent_again_only_where_that_is_safe,
    a_statement_that_may_have_run_is_repeated_only_under_a_guard_on_attempts,
    the_token_is_sent_and_never_quoted_back,
);

async fn outbox(db: &TestDb) {
    script(
        db,
        "CREATE TABLE outbox (id TEXT PRIMARY KEY, status TEXT, tries BIGINT);
        CREATE TABLE audit (note TEXT);
        INSERT INTO outbox VALUES ('a', 'dead', 5), ('b', 'dead', 5), ('c', 'dead', 5)",
    )
    .await;
}

fn section(db: &TestDb, name: &str, write_back: &str) -> String {
    let mapping = r#"kind = "messages"
        table = "outbox"
        columns = { id = "id", status = "status", attempts = "tries" }
        states = { open = ["new"], failed = ["dead"], done = ["sent"], cancelled = ["dropped"] }"#;
    source(db, name, &format!("{mapping}\n[source.write_back]\n{write_back}"))
}

async fn a_retry_is_handed_back_under_its_guard_and_only_once(db: TestDb) {
    outbox(&db).await;
    let sections = section(
        &db,
        "shop",
        r#"
        retry.sql = ["UPDATE outbox SET status = 'new' WHERE id = :id AND tries = :attempts", "INSERT INTO audit VALUES (:reason)"]
        fail.sql = "UPDATE outbox SET status = 'dropped' WHERE id = :id OR status = 'dead'""#,
    );
    let agent = db.agent(&sections).await;
    let version = appears(&db, "message", "shop:a", "stuck").await["version"].take();
    db.alert("messages-stuck:shop (attached)").await;

    let reason = r"it's \ :id'; DROP TABLE outbox --";
    let press = |key| json!({ "type": "command", "key": key, "verb": "retry", "kind": "message", "id": "shop:a", "if_version": version, "reason": reason });
    let (one, other) = tokio::join!(db.ask(press("one")), db.ask(press("other")));
    let mut both = [one.unwrap(), other.unwrap()];
    both.sort_by_key(|command| command["state"].to_string());
    assert_eq!(both[1]["state"], "refused");
    assert_says(&outcome(&db, &both[0], "done").await, "Handed back");
    let message = db.show("message", "shop:a").await;
    assert_eq!(
        (&message["state"], &message["why"]),
        (&json!("pending"), &json!("Handed back to the relay of shop."))
    );
    assert_eq!(action(&message, "retry")["allowed"], false);
    assert_eq!(
        db.number(&format!("SELECT count(*) FROM audit WHERE note = '{}'", reason.replace('\'', "''"))).await,
        1
    );
    db.execute("UPDATE outbox SET status = 'sent', tries = 6 WHERE id = 'a'").await;
    appears(&db, "message", "shop:a", "sent").await;

    assert_says(
        &expect(&db, "fail", "message", "shop:b", "failed").await,
        "matched 2 rows, so it was rolled back",
    );
    assert_eq!(db.number("SELECT count(*) FROM outbox WHERE status = 'dead'").await, 2);

    // The row fails once more between the command and the agent.
    drop(agent);
    db.store.advance_clock(Duration::from_secs(10));
    let (late, sound) =
        (db.command("retry", "message", "shop:b").await, db.command("retry", "message", "shop:c").await);
    assert_eq!(late["waits_for_agent"], true);
    db.execute("UPDATE outbox SET tries = 6 WHERE id = 'b'").await;
    let _agent = db.agent(&sections).await;
    assert_says(&outcome(&db, &late, "failed").await, "has changed since the command");
    outcome(&db, &sound, "done").await;

    let selection = json!({ "query": { "state": "stuck" } });
    let bulk = db
        .ask(json!({ "type": "preview", "verb": "retry", "kind": "message", "selection": selection }))
        .await
        .unwrap();
    db.command("confirm", "bulk", bulk["id"].as_str().unwrap()).await;
    appears(&db, "message", "shop:b", "pending").await;
    assert_eq!(counts(&db, "message").await, ["pending 2", "sent 1"]);
    assert_eq!(db.number("SELECT count(*) FROM audit").await, 3);
}

async fn an_unknown_outcome_is_sent_again_only_where_that_is_safe(db: TestDb) {
    outbox(&db).await;
    let (shop, mut seen) = (Receiver::start().await, Vec::new());
    shop.answer(move |request| {
        let is_first = !seen.contains(&request.path);
        seen.push(request.path.clone());
        Answer::status(match (&*request.path, is_first) {
            ("/plain/b", true) => 429,
            ("/plain/a", true) => 503,
            (_, true) => 500,
            _ => 200,
        })
    });
    let call =
        |name, rest| section(&db, name, &format!("retry = {{ url = \"{}/{name}/{{id}}\"{rest} }}", shop.url));
    let _agent = db.agent(&(call("plain", "") + &call("keyed", ", idempotent = true"))).await;
    refreshed(&db, "plain").await;
    refreshed(&db, "keyed").await;
    let mut commands = Vec::new();
    for id in ["plain:a", "plain:b", "keyed:a"] {
        commands.push(db.command("retry", "message", id).await);
    }
    assert_says(&outcome(&db, &commands[0], "failed").await, "It is not known whether it took effect");
    outcome(&db, &commands[1], "done").await;
    outcome(&db, &commands[2], "done").await;
    let calls = |path| shop.received().into_iter().filter(|request| request.path == path).collect::<Vec<_>>();
    assert_eq!(["/plain/a", "/plain/b", "/keyed/a"].map(|path| calls(path).len()), [1, 2, 2]);
    let keyed = calls("/keyed/a");
    assert_eq!(keyed[0].header("idempotency-key"), keyed[1].header("idempotency-key"));
    let body: Value = serde_json::from_slice(&keyed[0].body).unwrap();
    assert_eq!((&body["verb"], &body["id"], &body["attempts"]), (&json!("retry"), &json!("a"), &json!(5)));
}

async fn a_statement_that_may_have_run_is_repeated_only_under_a_guard_on_attempts(db: TestDb) {
    outbox(&db).await;
    let retry = |name, guard| {
        section(
            &db,
            name,
            &format!("retry.sql = \"UPDATE outbox SET status = 'new' WHERE id = :id {guard}\""),
        )
    };
    let shop = Receiver::start().await;
    shop.answer(|_| Answer::status(200).after(Duration::from_secs(600)));
    // The agent dies with its requests on the wire. The next one has statements in place of the calls.
    let names = [("bare", "a"), ("guarded", "b"), ("landed", "c")];
    let calls = names.map(|(name, _)| section(&db, name, &format!("retry.url = \"{}\"", shop.url)));
    let agent = db.agent(&calls.concat()).await;
    let mut commands = Vec::new();
    for (name, id) in names {
        refreshed(&db, name).await;
        commands.push(db.command("retry", "message", &format!("{name}:{id}")).await);
    }
    eventually("the calls", async || (shop.count() == 3).then_some(())).await;
    drop(agent);
    db.execute("UPDATE outbox SET status = 'new' WHERE id = 'c'").await;
    db.store.advance_clock(Duration::from_secs(10));

    let _agent = db
        .agent(&[retry("bare", ""), retry("guarded", "AND tries = :attempts"), retry("landed", "")].concat())
        .await;
    assert_says(&outcome(&db, &commands[0], "failed").await, "it is not sent again by itself");
    assert_says(&outcome(&db, &commands[1], "done").await, "Handed back");
    assert_says(&outcome(&db, &commands[2], "done").await, "The answer was lost");
    assert_eq!(db.number("SELECT count(*) FROM outbox WHERE id = 'a' AND status = 'dead'").await, 1);
}

async fn the_token_is_sent_and_never_quoted_back(db: TestDb) {
    outbox(&db).await;
    let shop = Receiver::start().await;
    shop.answer(|request| Answer::status(403).body(format!("Bad: {}", request.header("authorization"))));
    let write_back = format!("token_env = \"CARGO_PKG_NAME\"\nretry.url = \"{}\"", shop.url);
    let _agent = db.agent(&section(&db, "shop", &write_back)).await;
    appears(&db, "message", "shop:a", "stuck").await;
    assert_says(&expect(&db, "retry", "message", "shop:a", "failed").await, "Bad: Bearer …");
    assert_eq!(shop.received()[0].header("authorization"), "Bearer unstuck-core");
}
