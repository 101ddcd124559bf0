//! A TCP proxy in front of the test's PostgreSQL, which can hang or cut its connections.

use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use tokio::task::JoinSet;

use crate::TestDb;

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Open,
    Hung,
    Cut,
}

pub struct Proxy {
    /// The database's address by way of the proxy.
    pub url: String,
    mode: watch::Sender<Mode>,
    _server: JoinSet<()>,
}

impl Proxy {
    pub async fn before(db: &TestDb) -> Self {
        Self::to(&db.url).await
    }

    pub async fn to(url: &str) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let upstream = url.split(['@', '/']).find(|part| part.starts_with("127.0.0.1:"));
        let upstream = upstream.expect("only PostgreSQL has a proxy").to_owned();
        let url = url.replace(&upstream, &listener.local_addr().unwrap().to_string());
        let (mode, modes) = watch::channel(Mode::Open);
        let mut server = JoinSet::new();
        server.spawn(async move {
            let mut connections = JoinSet::new();
            while let Ok((client, _)) = listener.accept().await {
                connections.spawn(forward(client, upstream.clone(), modes.clone()));
            }
        });
        Self { url, mode, _server: server }
    }

    /// Keeps connections open, and passes nothing.
    pub fn hang(&self) {
        self.mode.send_replace(Mode::Hung);
    }

    /// Closes every connection, and each new one.
    pub fn cut(&self) {
        self.mode.send_replace(Mode::Cut);
    }

    pub fn open(&self) {
        self.mode.send_replace(Mode::Open);
    }
}

async fn forward(mut client: TcpStream, upstream: String, mut modes: watch::Receiver<Mode>) -> Option<()> {
    let mut server = TcpStream::connect(upstream).await.ok()?;
    client.set_nodelay(true).and(server.set_nodelay(true)).ok()?;
    let mut copying = std::pin::pin!(tokio::io::copy_bidirectional(&mut client, &mut server));
    while *modes.wait_for(|mode| *mode != Mode::Hung).await.ok()? == Mode::Open {
        tokio::select! {
            biased;
            _ = modes.changed() => {}
            _ = &mut copying => break,
        }
    }
    None
}
