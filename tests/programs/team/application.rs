use serde_json::json;
use unstuck_testkit::{Receiver, TestDb, eventually, on_both};

use super::{Server, new_key, send, text};
use crate::support::Unstuck;

on_both!(each_write_happens_once_for_its_key);

async fn each_write_happens_once_for_its_key(db: TestDb) {
    let receiver = Receiver::start().await;
    let sections = format!(
        "[[destination]]\nname = 'mailer'\ntopics = ['mail']\nurl = '{}'
         [[activity]]\nname = 'import'\nschedule = '0 6 * * *'\ncommand = ['true']
         [[activity]]\nname = 'nightly backup'\nschedule = '0 0 29 2 *'
         [[flow]]\nname = 'parcel'
         [[flow.step]]\nname = 'pack'\nawait = 'command'
         [[flow.step]]\nname = 'ship'\nawait = 'command'",
        receiver.url
    );
    let server = Server::start(&db, &sections).await;
    let (shop, new_token, other) = tokio::join!(
        server.user("shop", "service"),
        server.user("shop", "service"),
        server.user("other", "service")
    );

    let order = json!({ "id": "a/1", "customer_email": "a@example.com", "amount": 4200, "currency": "USD", "flow": "parcel" });
    assert_eq!(send(shop.post("/v1/orders").json(&order)).await.0, 400, "it has no key");
    let created = (201, json!({ "id": "a/1", "state": "open" }));
    let racing = futures_util::future::join_all((0..8).map(|_| shop.write("/v1/orders", "k", &order))).await;
    let is_running = |(status, reply): &(u16, serde_json::Value)| {
        *status == 409 && text(&reply["message"]).contains("still running")
    };
    assert!(
        racing.contains(&created) && racing.iter().all(|reply| *reply == created || is_running(reply)),
        "{racing:?}"
    );
    let replay =
        new_token.post("/v1/orders").header("idempotency-key", "\"k\"").json(&order).send().await.unwrap();
    assert_eq!(
        (replay.status().as_u16(), replay.headers()["idempotent-replayed"].to_str().unwrap()),
        (201, "true")
    );
    let second = json!({ "id": "a/2", "amount": 0, "currency": "usd" });
    assert_eq!(shop.write("/v1/orders", "k", &second).await.0, 422);
    assert_eq!(other.write("/v1/orders", "k", &second).await.0, 201, "keys are each holder's own");
    assert_eq!(shop.write("/v1/orders", "k2", &order).await.1["message"], "There is an order `a/1` already.");
    for (field, value, status) in [
        ("amount", json!(-1), 400),
        ("amount", json!(42.5), 400),
        ("currency", json!("$"), 400),
        ("emial", json!(""), 400),
        ("flow", json!("x"), 409),
    ] {
        let mut wrong = json!({ "id": "a/3", "amount": 1, "currency": "usd" });
        wrong[field] = value;
        assert_eq!(shop.write("/v1/orders", "k3", &wrong).await.0, status, "{wrong}");
    }
    assert_eq!(db.number("SELECT count(*) FROM unstuck_orders").await, 2);

    let finish = async |step: &str, key: &str| {
        send(shop.post(&format!("/v1/orders/a%2F1/steps/{step}/finish")).header("idempotency-key", key)).await
    };
    assert_eq!(finish("ship", "early").await.0, 409);
    for key in ["pack", "pack", "pack again"] {
        assert_eq!(
            finish("pack", key).await,
            (200, json!({ "id": "a/1", "state": "open" })),
            "it must not finish the next step"
        );
    }
    assert_eq!(finish("ship", "early").await.1["state"], "completed", "a refusal leaves its key unused");
    assert_eq!(send(shop.get("/v1/orders/a%2F1")).await.1["state"], "completed");
    let commands = db.show("order", "a/1").await["commands"].take();
    assert_eq!((commands.as_array().unwrap().len(), text(&commands[0]["actor"])), (2, "shop"));

    let exact = "{ \"b\" : 1.10,\n\t\"a\":\"\\u00e9é\", \"big\": 12345678901234567890123 }";
    for (key, payload) in [("json", exact), ("json", exact), ("text", r#"" a\r\n\u00e9 ""#)] {
        let body = format!(r#"{{"topic": "mail", "ordering_key": "k", "payload": {payload}}}"#);
        assert_eq!(send(shop.post("/v1/messages").header("idempotency-key", key).body(body)).await.0, 201);
    }
    assert_eq!(shop.write("/v1/messages", "nul", &json!({ "topic": "mail", "payload": "\0" })).await.0, 400);
    eventually("delivery", async || (receiver.count() >= 2).then_some(())).await;
    assert_eq!(receiver.accepted(), [exact, " a\r\né "]);

    let trigger = async |name: &str| {
        shop.write(&format!("/v1/activities/{name}/trigger"), &new_key(), &json!({})).await
    };
    let run = trigger("import").await.1;
    db.until("run", text(&run["id"]), "succeeded").await;
    assert_eq!((trigger("improt").await.0, trigger("nightly%20backup").await.0), (404, 409));

    // The job's machine has a token, and neither the config nor the database.
    let elsewhere = Unstuck::with_config(db.folder(), "database = 'sqlite://absent.db'");
    let wrap = async |token: &str| {
        let script = "echo \"$UNSTUCK_TOKEN\"; echo disk full >&2; exit 7";
        let mut wrap = elsewhere.command(&[
            "wrap",
            "nightly backup",
            "--server",
            &server.address,
            "--",
            "sh",
            "-c",
            script,
        ]);
        let output = wrap.env("UNSTUCK_TOKEN", token).output().await.unwrap();
        assert_eq!(output.status.code(), Some(7));
        String::from_utf8(output.stderr).unwrap()
    };
    assert!(wrap("wrong").await.contains("not"));
    wrap(&shop.token).await;
    let run = eventually("the failed run", async || db.list("run", Some("failed")).await.pop()).await;
    let step = db.show("run", text(&run["id"])).await["more"]["steps"][0].take();
    assert!(
        step["detail"] == "disk full (exit code 7)" && text(&step["output"]).contains("[secret]"),
        "{step}"
    );
    assert_eq!(db.number("SELECT count(*) FROM unstuck_runs WHERE activity = 'nightly backup'").await, 1);
}
