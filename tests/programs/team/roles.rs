use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};
use unstuck_core::item::{Kind, Verb};
use unstuck_testkit::{Engine, TestDb};

use super::customer::{
    self, DATABASE_PASSWORD, DETAILS, EMAIL, SIGNING_SECRET, URL_SECRET, every_read, every_table,
};
use super::{Server, command, new_key, send, text};

const ROLES: [&str; 5] = ["viewer", "support", "on-call", "admin", "service"];
const PEOPLE: &[&str] = &["viewer", "support", "on-call", "admin"];
const OPERATORS: &[&str] = &["support", "on-call", "admin"];
const ON_CALL: &[&str] = &["on-call", "admin"];
const SUPPORT: &[&str] = &["support", "admin"];
const ADMIN: &[&str] = &["admin"];
const APPLICATIONS: &[&str] = &["admin", "service"];

/// The fields of each request, and who may send it. Those that write come last.
fn requests() -> Vec<(&'static str, Value, &'static [&'static str])> {
    vec![
        ("whoami", json!({}), &ROLES),
        ("situation", json!({}), PEOPLE),
        ("overview", json!({}), PEOPLE),
        ("attention", json!({}), PEOPLE),
        ("agents", json!({}), PEOPLE),
        ("health", json!({ "period": "hour" }), PEOPLE),
        ("search", json!({ "text": "x" }), PEOPLE),
        ("list", json!({ "kind": "order", "query": {} }), PEOPLE),
        ("list", json!({ "kind": "order", "query": { "search": "x" } }), OPERATORS),
        ("list", json!({ "kind": "message", "query": { "cause": "x" } }), OPERATORS),
        ("export", json!({ "what": { "items": "order" }, "query": {} }), PEOPLE),
        ("export", json!({ "what": { "items": "order" }, "query": { "search": "x" } }), OPERATORS),
        ("counts", json!({ "kind": "order" }), PEOPLE),
        ("find", json!({ "kind": "order", "ids": ["x"] }), PEOPLE),
        ("show", json!({ "kind": "order", "id": "x" }), PEOPLE),
        ("commands", json!({ "query": {} }), PEOPLE),
        ("commands", json!({ "query": { "search": "x" } }), OPERATORS),
        ("timeline", json!({ "seconds_back": 60, "seconds_ahead": 60, "activities": {} }), PEOPLE),
        (
            "timeline",
            json!({ "seconds_back": 60, "seconds_ahead": 60, "activities": { "search": "x" } }),
            OPERATORS,
        ),
        ("find_command", json!({ "key": "x" }), OPERATORS),
        ("support", json!({ "text": "a@example.com", "ask_stripe": false }), OPERATORS),
        ("command", command("retry", "order", "x"), OPERATORS),
        ("preview", json!({ "verb": "retry", "kind": "message", "selection": { "query": {} } }), ON_CALL),
        (
            "preview",
            json!({ "verb": "compensate", "kind": "payment", "selection": { "query": {} } }),
            SUPPORT,
        ),
        ("trigger", json!({ "activity": "x", "time": null }), ON_CALL),
        ("erase", json!({ "email": "a@example.com", "reason": "Asked" }), ADMIN),
        ("start_agent", json!({}), ADMIN),
        ("set_fault", json!({ "name": "x", "on": true }), ADMIN),
    ]
}

fn may_command(verb: Verb, kind: Kind) -> &'static [&'static str] {
    match (verb.as_str(), kind.as_str()) {
        ("forget" | "erase", _) => ADMIN,
        ("note", _) | (_, "order" | "alert" | "bulk" | "approval") => OPERATORS,
        (_, "payment" | "finding" | "pair") => SUPPORT,
        (_, "run" | "activity" | "message" | "destination" | "source" | "system") => ON_CALL,
        (_, kind) => panic!("say here who may command a {kind}"),
    }
}

/// The names of the requests in the server's own document.
fn names(document: &Value) -> BTreeSet<&str> {
    let variants = document["components"]["schemas"]["Request"]["oneOf"].as_array().unwrap();
    variants.iter().map(|variant| text(&variant["properties"]["type"]["const"])).collect()
}

#[tokio::test(flavor = "multi_thread")]
async fn every_request_is_for_its_roles_alone() {
    let db = TestDb::new(Engine::Sqlite).await;
    let server = Server::start(&db, "[server]\nrequests_per_second = 100000").await;
    let nobody = server.holding("");
    let (_, document) = send(nobody.get("/openapi.json")).await;
    assert_eq!(
        names(&document),
        requests().iter().map(|(name, ..)| *name).collect(),
        "give each request its roles"
    );

    let mut cases = Vec::new();
    for (name, mut request, allowed) in requests() {
        request["type"] = name.into();
        cases.push(("/api".to_owned(), Some(request), allowed));
    }
    for (&verb, &kind) in Verb::ALL.iter().flat_map(|verb| Kind::ALL.iter().map(move |kind| (verb, kind))) {
        cases.push((
            "/api".into(),
            Some(command(verb.as_str(), kind.as_str(), "x")),
            may_command(verb, kind),
        ));
    }
    let bodies = BTreeMap::from([
        ("create_order", json!({ "id": "ord_1", "amount": 1, "currency": "usd" })),
        ("finish_step", json!({})),
        ("trigger_activity", json!({})),
        ("report_run", json!({ "job": "1" })),
        ("publish_message", json!({ "topic": "t", "payload": "" })),
    ]);
    for (path, methods) in document["paths"].as_object().unwrap().iter().filter(|(path, _)| *path != "/api") {
        let body = methods.get("post").map(|post| bodies[text(&post["operationId"])].clone());
        cases.push((path.replace(['{', '}'], ""), body, APPLICATIONS));
    }

    let as_role = async |role: &str| {
        let user = if role == "nobody" { nobody.clone() } else { server.user(role, role).await };
        for (path, body, allowed) in &cases {
            let request = body.as_ref().map_or_else(|| user.get(path), |body| user.post(path).json(body));
            let (status, reply) = send(request.header("idempotency-key", new_key())).await;
            let expected: &[u16] = match role {
                "nobody" => &[401],
                role if allowed.contains(&role) => &[200, 201, 404, 409],
                _ => &[403],
            };
            assert!(expected.contains(&status), "{role} sent {path} {body:?}, and got {status} {reply}");
        }
    };
    futures_util::future::join_all(ROLES.into_iter().chain(["nobody"]).map(as_role)).await;
}

/// Each action anywhere in an answer, with the id of its item.
fn actions(value: &Value) -> Vec<(&Value, &Value)> {
    let own =
        value["actions"].as_array().into_iter().flatten().chain([&value["action"], &value["recommended"]]);
    let inner = value
        .as_array()
        .into_iter()
        .flatten()
        .chain(value.as_object().into_iter().flat_map(|all| all.values()));
    own.filter(|action| action.is_object())
        .map(|action| (&value["id"], action))
        .chain(inner.flat_map(actions))
        .collect()
}

#[tokio::test(flavor = "multi_thread")]
async fn a_viewer_sees_no_customer_and_nobody_sees_a_secret() {
    let db = TestDb::new(Engine::Postgres).await;
    let planted = customer::plant(&db).await;
    let (viewer, on_call) =
        (planted.server.user("val", "viewer").await, planted.server.user("oz", "on-call").await);
    let reads = every_read(&db).await;
    let (_, document) = send(viewer.get("/openapi.json")).await;
    let writes = ["command", "preview", "trigger", "erase", "start_agent", "set_fault"];
    let covered = reads.iter().map(|read| text(&read["type"])).chain(writes);
    assert_eq!(names(&document), covered.collect(), "add each new read to `every_read`");

    let mut everything = String::new();
    for read in &reads {
        // The admin asks first, so that an answer shared across roles would show.
        let (full, (_, shown)) = (planted.admin.ask(read.clone()).await, viewer.try_ask(read).await);
        let seen = shown.to_string().to_lowercase();
        assert!(!DETAILS.iter().any(|detail| seen.contains(detail)), "{read} gives a viewer {shown}");
        for (_, action) in actions(&shown) {
            assert_eq!(action["allowed"], false, "{read}");
            assert!(text(&action["explanation"]).ends_with("and yours is viewer."), "{action}");
        }
        // Only an item whose kind is unknown falls back to admins.
        for (id, action) in actions(&on_call.ask(read.clone()).await) {
            let is_for_admins = text(&action["explanation"]).starts_with("This needs the admin role");
            assert_eq!(is_for_admins, action["verb"] == "forget", "{read}: {id} {action}");
        }
        everything += &format!("{full} {shown}\n");
    }
    for detail in DETAILS.iter().filter(|detail| !detail.starts_with('"')) {
        assert!(everything.to_lowercase().contains(detail), "not even an admin sees {detail}");
    }
    for text in [EMAIL, "zq.marker", "Xenobia", "9173", "Wisteria"] {
        assert_eq!(viewer.ask(json!({ "type": "search", "text": text })).await, json!([]), "{text}");
    }

    let (order, message) =
        (viewer.show("order", "ord_1").await, viewer.show("message", &planted.message).await);
    assert_eq!((text(&order["title"]), text(&order["commands"][0]["actor"])), ("$900.00", "sam"));
    assert_eq!((text(&message["title"]), text(&message["why"])), ("mail", "HTTP 400 Bad Request"));
    let order = on_call.show("order", "ord_1").await;
    let refund = &order["more"]["payments"][1]["actions"][0];
    assert_eq!(refund["explanation"], "This needs the support or admin role, and yours is on-call.");
    assert_eq!((&refund["recommended"], &order["actions"][0]["allowed"]), (&false.into(), &true.into()));

    let users = [&planted.admin, &planted.support, &planted.service, &viewer, &on_call];
    everything += &planted.service.get("/metrics").send().await.unwrap().text().await.unwrap();
    everything += &planted.server.unstuck.run(&["token", "list", "--json"]).await.stdout;
    everything += &every_table(&db).await.join("\n");
    let log = planted.server.process.log();
    assert!(!DETAILS.iter().any(|detail| {
        log.lines()
            .filter(|line| line.contains("\"Request\""))
            .any(|line| line.to_lowercase().contains(detail))
    }));
    let everything = (everything + &log).to_lowercase();
    let secrets = [planted.stripe.secret_key(), SIGNING_SECRET, URL_SECRET, DATABASE_PASSWORD];
    for secret in users.iter().map(|user| &user.token["unstuck_".len()..]).chain(secrets) {
        let leak = everything.lines().find(|line| line.contains(&secret.to_lowercase()));
        assert_eq!(leak, None, "{secret}");
    }
}
