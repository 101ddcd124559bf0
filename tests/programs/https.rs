use std::process::Stdio;

use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::process::Command;
use unstuck_testkit::{Engine, TestDb, eventually};

use crate::support::{Process, Unstuck};

/// Passes CONNECT requests on, and reports each one's first line.
async fn start_proxy(seen: std::sync::mpsc::Sender<String>) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(async move {
        while let Ok((client, _)) = listener.accept().await {
            let mut lines = BufReader::new(client).lines();
            let first = lines.next_line().await.unwrap().unwrap();
            while lines.next_line().await.unwrap().unwrap() != "" {}
            let mut server = TcpStream::connect(first.split(' ').nth(1).unwrap()).await.unwrap();
            let mut client = lines.into_inner();
            client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await.unwrap();
            seen.send(first).unwrap();
            tokio::spawn(async move { tokio::io::copy_bidirectional(&mut client, &mut server).await });
        }
    });
    url
}

#[tokio::test(flavor = "multi_thread")]
async fn https_needs_a_trusted_certificate_and_goes_through_the_proxy() {
    let db = TestDb::new(Engine::Sqlite).await;
    let make_certificate = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out cert.pem \
        -subj /CN=receiver -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:false";
    let made =
        Command::new("openssl").args(make_certificate.split(' ')).current_dir(db.folder()).output().await;
    assert!(made.unwrap().status.success());
    let mut python = Command::new("python3");
    python.args(["-c", include_str!("https_receiver.py")]).current_dir(db.folder()).stdout(Stdio::piped());
    let mut receiver = Process::start(python, db.folder());
    let mut printed = BufReader::new(receiver.child.stdout.take().unwrap()).lines();
    let address = format!("127.0.0.1:{}", printed.next_line().await.unwrap().unwrap());
    let url = format!("https://shop:p%40ss@{address}/in?a=1");
    let unstuck =
        Unstuck::new(&db, &format!("[[destination]]\nname = 'shop'\ntopics = ['*']\nurl = '{url}'"));
    db.publish_many("t", "'k'", 3).await;

    let mut distrustful = unstuck.agent("a");
    distrustful.logs("is working on").await;
    let error = db.until("destination", "shop", "down").await["facts"]["last_error"].take();
    assert!(error.as_str().unwrap().starts_with("Cannot connect: invalid peer certificate"), "{error}");
    distrustful.signal(nix::sys::signal::Signal::SIGTERM);
    distrustful.exit().await;

    let (seen, connects) = std::sync::mpsc::channel();
    let mut trusting = unstuck.command(&["agent"]);
    trusting.env("SSL_CERT_FILE", db.folder().join("cert.pem")).env("HTTPS_PROXY", start_proxy(seen).await);
    let _agent = Process::start(trusting, db.folder());
    let sent = eventually("delivery", async || {
        Some(db.list("message", Some("sent")).await).filter(|sent| sent.len() == 3)
    })
    .await;
    for number in 1..=3 {
        assert_eq!(
            printed.next_line().await.unwrap().unwrap(),
            format!("/in?a=1 Basic c2hvcDpwQHNz k:{number}")
        );
    }
    assert_eq!(sent[0]["facts"]["deliveries"][0]["attempts"], 1, "a closed connection is no failed attempt");
    assert_eq!(connects.recv().unwrap(), format!("CONNECT {address} HTTP/1.1"));
}
