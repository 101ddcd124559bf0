use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::process::Command;
use unstuck_core::ErrorCode;
use unstuck_core::remote::Remote;
use unstuck_testkit::{Engine, TestDb};

use super::{Server, send, text};
use crate::support::Unstuck;

/// Sends some bytes, and gives all that comes back until the server hangs up.
async fn raw(server: &Server, bytes: String) -> String {
    let mut socket = TcpStream::connect(server.address.trim_start_matches("http://")).await.unwrap();
    socket.write_all(bytes.as_bytes()).await.unwrap();
    let mut reply = String::new();
    tokio::time::timeout(std::time::Duration::from_secs(60), socket.read_to_string(&mut reply))
        .await
        .unwrap()
        .unwrap();
    reply
}

#[tokio::test(flavor = "multi_thread")]
async fn only_a_valid_token_from_the_own_origin_gets_in_and_only_within_the_limits() {
    let db = TestDb::new(Engine::Sqlite).await;
    let server = Server::start(&db, "").await;
    let (ana, spare) = (server.user("Ana", "On Call").await, server.user("ana", "viewer").await);
    let overview = json!({ "type": "overview" });
    let head = |length: usize| {
        format!(
            "POST /api HTTP/1.1\r\nhost: x\r\nauthorization: Bearer {}\r\ncontent-length: {length}\r\n\r\n",
            spare.token
        )
    };
    let slow = async { tokio::join!(raw(&server, "POST /api HT".into()), raw(&server, head(100) + "{")) };
    let the_rest = async {
        let remote = Remote::new(&server.address, format!(" {}\n", ana.token).into()).unwrap();
        let identity = remote.ask(&json!({ "type": "whoami" })).await.unwrap();
        assert_eq!(identity["data"], json!({ "name": "ana", "role": "on-call", "signed_in": true }));
        for path in ["/metrics", "/v1/orders/1"] {
            assert_eq!(send(ana.http.get(format!("{}{path}", server.address))).await.0, 401, "{path}");
        }

        for (name, value, status) in [
            ("origin", "http://127.0.0.1:1", 403),
            ("origin", "null", 403),
            ("sec-fetch-site", "same-site", 403),
            ("origin", &server.address, 200),
        ] {
            let reply = ana.post("/api").header(name, value).json(&overview).send().await.unwrap();
            assert_eq!(
                (reply.status().as_u16(), reply.headers().get("access-control-allow-origin")),
                (status, None)
            );
        }
        let page = ana.get("/").send().await.unwrap();
        let window: Value = serde_json::from_str(include_str!("../../../tauri.conf.json")).unwrap();
        for (name, sources) in window["app"]["security"]["csp"].as_object().unwrap() {
            let directive =
                format!("{name} {}", if name == "connect-src" { "'self'" } else { text(sources) });
            assert!(
                page.headers()["content-security-policy"]
                    .to_str()
                    .unwrap()
                    .split("; ")
                    .any(|each| each == directive),
                "{directive}"
            );
        }

        let too_large = raw(&server, head(1 << 30)).await;
        assert!(too_large.starts_with("HTTP/1.1 413") && too_large.contains("at most 1 MiB"), "{too_large}");
        let nested = |depth: usize| {
            format!(r#"{{"type":"agents","x":{}{}}}"#, "[".repeat(depth - 1), "]".repeat(depth - 1))
        };
        assert_eq!(send(ana.post("/api").body(nested(64))).await.0, 200);
        for (body, message) in [
            (nested(65), "nests at most 64"),
            (nested(200_000), "nests at most 64"),
            (
                json!({ "type": "list", "kind": "order", "query": { "limit": 1001 } }).to_string(),
                "1 to 1000 items",
            ),
            (json!({ "type": "list", "kind": "odrer", "query": {} }).to_string(), "unknown variant `odrer`"),
        ] {
            let (status, refusal) = send(ana.post("/api").body(body)).await;
            assert!(status == 400 && text(&refusal["message"]).contains(message), "{status} {refusal}");
        }

        ana.ask(overview.clone()).await;
        assert_eq!(server.unstuck.json(&["token", "revoke", "1"]).await[0]["state"], "revoked");
        assert_eq!(remote.ask(&overview).await.unwrap_err().code, ErrorCode::SignedOut);
        let guesser = server.holding(&format!("unstuck_{}", "0".repeat(64)));
        let guesses = futures_util::future::join_all((0..60).map(|_| guesser.try_ask(&overview))).await;
        assert!([401, 429].iter().all(|wanted| guesses.iter().any(|(status, _)| status == wanted)));
        server.user("newcomer", "viewer").await.ask(overview.clone()).await;

        let metrics = spare.get("/metrics").send().await.unwrap().text().await.unwrap();
        for line in [
            r#"unstuck_items{kind="order",state="stuck"} 0"#,
            r#"unstuck_http_requests_total{operation="whoami",status="200"} 1"#,
        ] {
            assert!(metrics.lines().any(|each| each == line), "{metrics}");
        }
    };
    let ((silent, stalled), ()) = tokio::join!(slow, the_rest);
    assert!(silent.is_empty() && stalled.starts_with("HTTP/1.1 408"), "{silent} {stalled}");
    let log: Vec<Value> =
        server.process.log().lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(
        log.iter().any(|line| line["message"] == "A wrong token was shown" && line["peer"] == "127.0.0.1")
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn tokens_travel_encrypted_and_at_a_limited_rate() {
    let db = TestDb::new(Engine::Sqlite).await;
    let refused = Unstuck::new(&db, "").run(&["serve", "--listen", "0.0.0.0:0"]).await;
    assert!(refused.code == 2 && refused.stderr.contains("--behind-proxy"), "{refused:?}");
    assert!(Remote::new("http://ops.example", "token".into()).is_err());

    let make_certificate = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out cert.pem \
        -subj /CN=server -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:false";
    let made =
        Command::new("openssl").args(make_certificate.split(' ')).current_dir(db.folder()).output().await;
    assert!(made.unwrap().status.success());
    let server = Server::start(
        &db,
        "[server]\ntls = { certificate = 'cert.pem', key = 'key.pem' }\nrequests_per_second = 2",
    )
    .await;
    let certificate =
        reqwest::Certificate::from_pem(&std::fs::read(db.folder().join("cert.pem")).unwrap()).unwrap();
    let (mut hasty, mut calm) = (server.user("hasty", "viewer").await, server.user("calm", "viewer").await);
    assert!(server.address.starts_with("https://") && hasty.get("/healthz").send().await.is_err());
    hasty.http = reqwest::Client::builder().no_proxy().tls_certs_only([certificate]).build().unwrap();
    calm.http = hasty.http.clone();

    let whoami = json!({ "type": "whoami" });
    let replies =
        futures_util::future::join_all((0..40).map(|_| hasty.post("/api").json(&whoami).send())).await;
    let limited = replies.into_iter().map(Result::unwrap).find(|reply| reply.status() == 429).unwrap();
    assert_eq!(limited.headers()["retry-after"], "1");
    assert!(limited.text().await.unwrap().contains("2 requests a second"));
    calm.ask(whoami).await;
}
