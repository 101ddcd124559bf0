use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use axum::Router;
use axum::body::Bytes;
use axum::http::{HeaderMap, StatusCode, Uri};
use serde_json::{Value, json};
use tokio::net::TcpListener;
use unstuck_core::store::sql;
use unstuck_testkit::{Engine, TestDb, eventually};

use super::{Language, http};
use crate::team::Server;

in_both_languages!(creates_one_order_through_a_lost_reply);

/// Passes requests on, and answers the first with 504 while the server is still at work on it.
async fn impatient_gateway(server: String, replies: Arc<AtomicUsize>) -> String {
    let requests = Arc::new(AtomicUsize::new(0));
    let pass_on = async move |uri: Uri, headers: HeaderMap, body: Bytes| {
        let sending = tokio::spawn(http().post(format!("{server}{uri}")).headers(headers).body(body).send());
        if requests.fetch_add(1, Ordering::SeqCst) == 0 {
            return (StatusCode::GATEWAY_TIMEOUT, HeaderMap::new(), Bytes::new());
        }
        let reply = sending.await.unwrap().unwrap();
        replies.fetch_add(1, Ordering::SeqCst);
        (reply.status(), reply.headers().clone(), reply.bytes().await.unwrap())
    };
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, Router::new().fallback(pass_on)).into_future());
    address
}

async fn creates_one_order_through_a_lost_reply(language: Language) {
    let db = TestDb::new(Engine::Postgres).await;
    let server = Server::start(&db, "").await;
    let token = server.unstuck.json(&["token", "create", "shop", "--role", "service"]).await["token"].take();
    let replies = Arc::new(AtomicUsize::new(0));
    let gateway = impatient_gateway(server.address.clone(), replies.clone()).await;
    let create = async |amount: &str| {
        let mut client = language.command("client");
        client.args(["ord_1", amount, "usd"]).env("UNSTUCK_SERVER", &gateway);
        client.env("UNSTUCK_TOKEN", token.as_str().unwrap()).output().await.unwrap()
    };

    // An uncommitted order of the same id keeps the first request running, so that its repeat gets 409.
    let mut rival = db.store.write().await.unwrap();
    for statement in [
        "SET LOCAL idle_in_transaction_session_timeout = 0",
        "INSERT INTO unstuck_orders (id, amount, currency) VALUES ('ord_1', 1, 'usd')",
    ] {
        sql(statement).execute(&mut rival).await.unwrap();
    }
    let release = async {
        eventually("the repeat's answer", async || (replies.load(Ordering::SeqCst) > 0).then_some(())).await;
        drop(rival);
    };
    let (first, ()) = tokio::join!(create("4200"), release);
    for output in [first, create("4200").await] {
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        let order: Value = serde_json::from_slice(&output.stdout).unwrap();
        assert_eq!(order, json!({ "id": "ord_1", "state": "open" }));
    }

    let before = replies.load(Ordering::SeqCst);
    let changed = create("9900").await;
    assert!(String::from_utf8_lossy(&changed.stderr).contains("was used for another request"), "{changed:?}");
    assert_eq!(replies.load(Ordering::SeqCst), before + 1, "a refusal is not repeated");
    assert_eq!(db.number("SELECT count(*) FROM unstuck_orders WHERE amount = 4200").await, 1);
}
