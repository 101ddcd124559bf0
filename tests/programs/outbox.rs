//! The relay as a process, judged by its receivers and by other people's clients.

use std::io::Write;
use std::process::{Command, Stdio};
use std::time::Duration;

use nix::sys::signal::Signal;
use serde_json::json;
use unstuck_testkit::{Answer, Engine, Proxy, Receiver, TestDb, assert_in_key_order, eventually, on_both};

use crate::support::{Process, Unstuck};

on_both!(agents_killed_in_mid_drain_lose_and_reorder_nothing, fifty_programs_under_one_key_have_one_effect);

fn destination(target: &str) -> String {
    format!(
        "[[destination]]\nname = 'shop'\ntopics = ['*']\nretry = {{ base = '5ms', max = '50ms' }}\n{target}"
    )
}

async fn until_drained(db: &TestDb, count: i64) {
    let sent = async || db.number("SELECT count(*) FROM unstuck_receipts").await;
    eventually("the drain", async || (sent().await == count).then_some(())).await;
}

async fn agents_killed_in_mid_drain_lose_and_reorder_nothing(db: TestDb) {
    const COUNT: usize = 3000;
    let receiver = Receiver::start().await;
    let mut requests = 0;
    receiver.answer(move |_| {
        requests += 1;
        Answer::status(if requests % 37 == 0 { 500 } else { 204 }).after(Duration::from_millis(20))
    });
    db.publish_many("t", "'k' || (i % 40)", COUNT).await;
    let unstuck = Unstuck::new(&db, &destination(&format!("url = '{}'", receiver.url)));
    let mut agents = [unstuck.agent("a"), unstuck.agent("b")];
    for round in 0..12 {
        let before = receiver.count();
        eventually("progress", async || (receiver.count() > before + 100 + round * 7).then_some(())).await;
        let victim = &mut agents[round % 2];
        let pid = victim.child.id().unwrap();
        victim.signal(Signal::SIGKILL);
        victim.exit().await;
        // Spares the wait for its lease to run out.
        db.execute(&format!("UPDATE unstuck_agents SET lease_until = @now WHERE pid = {pid}")).await;
        *victim = unstuck.agent("next");
    }
    until_drained(&db, COUNT as i64).await;
    assert_eq!(assert_in_key_order(&receiver.received()), COUNT);
    assert!(receiver.accepted().len() > COUNT, "no kill fell between a delivery and its record");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_drain_carries_on_after_its_database_connections_are_cut() {
    let (db, receiver) = (TestDb::new(Engine::Postgres).await, Receiver::start().await);
    let proxy = Proxy::before(&db).await;
    receiver.answer(|_| Answer::status(204).after(Duration::from_millis(20)));
    db.publish_many("t", "'k' || (i % 10)", 1000).await;
    let config = format!("database = '{}'\n{}", proxy.url, destination(&format!("url = '{}'", receiver.url)));
    let agent = Unstuck::with_config(db.folder(), &config).agent("a");
    eventually("a start", async || (receiver.count() > 50).then_some(())).await;
    proxy.cut();
    agent.logs("relay loop will try again: Cannot reach the database").await;
    proxy.open();
    until_drained(&db, 1000).await;
    assert_eq!(assert_in_key_order(&receiver.received()), 1000);
}

async fn fifty_programs_under_one_key_have_one_effect(db: TestDb) {
    db.publish_many("t", "'k'", 1).await;
    let unstuck = Unstuck::new(&db, "");
    let id = unstuck.json(&["list", "messages"]).await[0]["id"].take();
    let fail =
        ["fail", "message", id.as_str().unwrap(), "--reason", "obsolete", "--key", "ticket-7", "--yes"];
    let unconfirmed = unstuck.run(&fail[..7]).await;
    assert!(unconfirmed.code == 2 && unconfirmed.stderr.contains("Add --yes"), "{unconfirmed:?}");

    let replies = futures_util::future::join_all((0..50).map(|_| unstuck.json(&fail))).await;
    assert!(replies.iter().all(|reply| reply["id"] == replies[0]["id"] && reply["state"] == "done"));
    assert_eq!(replies.iter().filter(|reply| reply["replayed"] == false).count(), 1);
    assert_eq!(unstuck.json(&["show", "message", id.as_str().unwrap()]).await["version"], 2);
    assert_eq!(unstuck.json(&["list", "commands"]).await.as_array().unwrap().len(), 1);
    assert_eq!(unstuck.run(&fail[..5]).await.code, 3);
}

#[tokio::test(flavor = "multi_thread")]
async fn signatures_verify_with_the_standardwebhooks_package() {
    const SECRET: &str = "whsec_dW5zdHVjayB0ZXN0IHNpZ25pbmcga2V5";
    let (db, receiver) = (TestDb::new(Engine::Sqlite).await, Receiver::start().await);
    db.execute(r#"INSERT INTO unstuck_outbox (topic, payload) VALUES ('t', '{"name": "Zoë"}')"#).await;
    let mut command =
        Unstuck::new(&db, &destination(&format!("url = '{}'\nsecret_env = 'SIGNING'", receiver.url)))
            .command(&["agent"]);
    command.env("SIGNING", SECRET);
    let _agent = Process::start(command, db.folder());
    until_drained(&db, 1).await;

    let request = &receiver.received()[0];
    let headers: serde_json::Map<_, _> =
        request.headers.keys().map(|name| (name.to_string(), request.header(name.as_str()).into())).collect();
    let verifies = |body: &str| {
        let mut python = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/target/test-tools/venv/bin/python"))
            .args(["-c", "import json, sys, standardwebhooks as s; key, body, headers = json.load(sys.stdin); s.Webhook(key).verify(body, headers)"])
            .stdin(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .expect("`make setup` installs the package");
        write!(python.stdin.take().unwrap(), "{}", json!([SECRET, body, headers])).unwrap();
        python.wait().unwrap().success()
    };
    assert!(verifies(&request.text()));
    assert!(!verifies(r#"{"name": "Zoe"}"#));
}

#[cfg(feature = "kafka")]
#[tokio::test(flavor = "multi_thread")]
async fn kafka_records_read_back_with_kcat_also_after_the_broker_was_down() {
    let db = TestDb::new(Engine::Postgres).await;
    let cluster = rdkafka::mocking::MockCluster::new(1).unwrap();
    cluster.create_topic("orders", 4, 1).unwrap();
    let brokers = cluster.bootstrap_servers();
    let _agent =
        Unstuck::new(&db, &destination(&format!("timeout = '3s'\nkafka = {{ brokers = '{brokers}' }}")))
            .agent("a");
    db.publish_many("orders", "'early' || (i % 5)", 50).await;
    until_drained(&db, 50).await;
    cluster.broker_down(1).unwrap();
    db.publish_many("orders", "'late' || (i % 5)", 50).await;
    let down = db.until("destination", "shop", "down").await;
    assert!(down["facts"]["last_error"].as_str().unwrap().starts_with("Kafka: "), "{down}");
    cluster.broker_up(1).unwrap();
    until_drained(&db, 100).await;

    let kcat = Command::new("kcat")
        .args(["-C", "-e", "-q", "-b", &brokers, "-t", "orders", "-f", "%p %k %h %s\n"])
        .output()
        .unwrap();
    let mut records = Vec::new();
    for line in String::from_utf8(kcat.stdout).unwrap().lines() {
        let [partition, key, headers, value] = line.split(' ').collect::<Vec<_>>()[..] else {
            panic!("{line}")
        };
        let id = headers.strip_prefix("id=").and_then(|rest| rest.strip_suffix(",topic=orders")).unwrap();
        assert_eq!(db.show("message", id).await["more"]["payload"], value);
        assert!(value.starts_with(&format!("{key}:")));
        assert_eq!(partition, (java_hash(key.as_bytes()) % 4).to_string(), "{key}");
        let headers = [("webhook-id".parse().unwrap(), id.parse().unwrap())].into_iter().collect();
        records.push(unstuck_testkit::Received {
            path: String::new(),
            headers,
            body: value.to_owned().into(),
            status: 200,
        });
    }
    assert_eq!(assert_in_key_order(&records), 100);
}

/// MurmurHash2 with Kafka's seed, made positive: what Java's producer partitions by.
#[cfg(feature = "kafka")]
fn java_hash(key: &[u8]) -> u32 {
    let mix = |value: u32| value.wrapping_mul(0x5bd1_e995);
    let (words, tail) = key.as_chunks::<4>();
    let mut hash = words
        .iter()
        .map(|word| mix(u32::from_le_bytes(*word)))
        .fold(0x9747_b28c ^ key.len() as u32, |hash, word| mix(hash) ^ mix(word ^ word >> 24));
    if !tail.is_empty() {
        hash = mix(hash ^ tail.iter().rev().fold(0, |word, byte| word << 8 | u32::from(*byte)));
    }
    hash = mix(hash ^ hash >> 13);
    (hash ^ hash >> 15) & 0x7fff_ffff
}

#[cfg(feature = "kafka")]
#[tokio::test(flavor = "multi_thread")]
async fn a_kafka_login_is_never_tried_without_tls_by_default() {
    let db = TestDb::new(Engine::Sqlite).await;
    let broker = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let sasl = "{ mechanism = 'scram-sha-512', username = 'shop', password_env = 'PASSWORD' }";
    let target = format!("kafka = {{ brokers = '{}', sasl = {sasl} }}", broker.local_addr().unwrap());
    let mut command = Unstuck::new(&db, &destination(&target)).command(&["agent"]);
    command.env("PASSWORD", "hunter2");
    let agent = Process::start(command, db.folder());
    agent.logs("is working on").await;
    db.publish_many("orders", "'k'", 1).await;

    const TLS_HANDSHAKE: u16 = 0x1603;
    let mut connection = broker.accept().await.unwrap().0;
    assert_eq!(tokio::io::AsyncReadExt::read_u16(&mut connection).await.unwrap(), TLS_HANDSHAKE);
}
