//! POSTs to one fixed address over kept connections. The relay sends through this, since reqwest's layers
//! for redirects, retries and pooling cost three times as much as the request itself.

use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Duration;

use bytes::Bytes;
use futures_util::FutureExt;
use futures_util::future::Fuse;
use http_body_util::{BodyExt, Full};
use hyper::client::conn::http1;
use hyper::header::{HOST, HeaderMap, HeaderValue, USER_AGENT};
use hyper::{Method, Request, Uri};
use hyper_rustls::{HttpsConnector, MaybeHttpsStream};
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::client::legacy::connect::proxy::Tunnel;
use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use hyper_util::rt::TokioIo;
use rustls::ClientConfig;
use rustls_platform_verifier::ConfigVerifierExt;
use tokio::net::TcpStream;
use tokio::time::{Instant, timeout_at};
use tower_service::Service;
use url::{Position, Url};

use super::{EXCERPT_BYTES, Failure, PRODUCT, Reply, root_cause};
use crate::time::in_words;
use crate::{Error, Result};

/// Load balancers and NAT drop idle connections without a word, often after a minute.
const LONGEST_IDLE: Duration = Duration::from_secs(50);

type Stream = MaybeHttpsStream<TokioIo<TcpStream>>;
type AnyError = Box<dyn std::error::Error + Send + Sync>;

pub struct Endpoint {
    origin: Uri,
    path: Uri,
    headers: HeaderMap,
    tls: Arc<ClientConfig>,
    proxy: Option<Intercept>,
    /// The most recently used is last.
    idle: Mutex<Vec<Connection>>,
}

/// It has no task of its own: whoever uses it polls `driver`.
struct Connection {
    sender: http1::SendRequest<Full<Bytes>>,
    driver: Box<Fuse<http1::Connection<Stream, Full<Bytes>>>>,
    used_at: Instant,
}

impl Endpoint {
    /// An https address is reached through `HTTPS_PROXY`, if that is set.
    pub fn new(client: &reqwest::Client, url: &Url) -> Result<Self> {
        let invalid = |_| {
            Error::config(format!("The address at {} cannot be used", url.origin().ascii_serialization()))
        };
        // This moves a login in the address to its header.
        let template = client.post(url.clone()).build().map_err(|error| invalid(AnyError::from(error)))?;
        let part = |range: std::ops::Range<Position>| {
            template.url()[range].parse::<Uri>().map_err(|error| invalid(error.into()))
        };
        let (origin, path) = (
            part(Position::BeforeScheme..Position::AfterPort)?,
            part(Position::BeforePath..Position::AfterQuery)?,
        );
        let host = HeaderValue::from_str(&url[Position::BeforeHost..Position::AfterPort]);
        let mut headers = template.headers().clone();
        headers.insert(HOST, host.map_err(|error| invalid(error.into()))?);
        headers.insert(USER_AGENT, HeaderValue::from_static(PRODUCT));
        let proxy = Matcher::from_env().intercept(&origin).filter(|_| url.scheme() == "https");
        Ok(Self { origin, path, headers, tls: tls()?, proxy, idle: Mutex::default() })
    }

    /// As `call::send`, keeping an excerpt of the reply. The request must be safe to repeat: it is sent
    /// again at once if a kept connection turns out to be closed.
    pub async fn post(
        &self,
        add_headers: impl Fn(&mut HeaderMap),
        body: &Bytes,
        timeout: Duration,
    ) -> Result<Reply, Failure> {
        let started = Instant::now();
        let deadline = started + timeout;
        let mut kept = self.take_idle(started);
        loop {
            let was_kept = kept.is_some();
            let mut connection = match kept.take() {
                Some(connection) => connection,
                None => match timeout_at(deadline, Box::pin(self.connect())).await {
                    Ok(connected) => {
                        connected.map_err(|error| Failure::no_connection(&root_cause(&*error)))?
                    }
                    Err(_) => {
                        return Err(Failure::no_connection(&format!(
                            "no answer within {}",
                            in_words(timeout)
                        )));
                    }
                },
            };
            let mut request = Request::new(Full::new(body.clone()));
            (*request.method_mut(), *request.uri_mut()) = (Method::POST, self.path.clone());
            request.headers_mut().reserve(self.headers.len() + 6);
            self.headers
                .iter()
                .for_each(|(name, value)| _ = request.headers_mut().insert(name, value.clone()));
            add_headers(request.headers_mut());

            let mut reply = None;
            let exchanged = timeout_at(deadline, connection.exchange(request, &mut reply)).await;
            match (reply, exchanged) {
                (Some(reply), _) => {
                    if reply.whole && !connection.sender.is_closed() {
                        connection.used_at = started;
                        self.idle().push(connection);
                    }
                    return Ok(reply);
                }
                (None, Ok(Err(_))) if was_kept => {}
                (None, Ok(Err(error))) => return Err(Failure::no_reply(&error)),
                (None, _) => return Err(Failure::timed_out(timeout)),
            }
        }
    }

    /// Connects, with TLS and through any proxy, and sends no request.
    pub async fn knock(&self, timeout: Duration) -> Result<(), String> {
        match tokio::time::timeout(timeout, Box::pin(self.connect())).await {
            Ok(connected) => connected.map(drop).map_err(|error| root_cause(&*error)),
            Err(_) => Err(format!("no answer within {}", in_words(timeout))),
        }
    }

    fn take_idle(&self, now: Instant) -> Option<Connection> {
        let mut idle = self.idle();
        let stale = idle.iter().take_while(|connection| now - connection.used_at > LONGEST_IDLE).count();
        idle.drain(..stale);
        idle.pop()
    }

    fn idle(&self) -> MutexGuard<'_, Vec<Connection>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }

    async fn connect(&self) -> Result<Connection, AnyError> {
        let mut tcp = HttpConnector::new();
        tcp.enforce_http(false);
        tcp.set_nodelay(true);
        let stream = match &self.proxy {
            None => HttpsConnector::from((tcp, self.tls.clone())).call(self.origin.clone()).await?,
            Some(proxy) => {
                let mut tunnel = Tunnel::new(proxy.uri().clone(), tcp);
                if let Some(login) = proxy.basic_auth() {
                    tunnel = tunnel.with_auth(login.clone());
                }
                HttpsConnector::from((tunnel, self.tls.clone())).call(self.origin.clone()).await?
            }
        };
        let (sender, driver) = http1::handshake(stream).await?;
        Ok(Connection { sender, driver: Box::new(driver.fuse()), used_at: Instant::now() })
    }
}

impl Connection {
    /// Fills in `reply` as it arrives, so that a status counts even if its body never ends.
    async fn exchange(
        &mut self,
        request: Request<Full<Bytes>>,
        reply: &mut Option<Reply>,
    ) -> hyper::Result<()> {
        let mut exchange = std::pin::pin!(async {
            self.sender.ready().await?;
            let (head, mut body) = self.sender.send_request(request).await?.into_parts();
            let reply = reply.insert(Reply::new(head.status, head.headers));
            while let Some(frame) = body.frame().await {
                if !reply.take_in(&frame?.into_data().unwrap_or_default(), EXCERPT_BYTES) {
                    return Ok(());
                }
            }
            reply.whole = true;
            Ok(())
        });
        // A connection that fails says so through the exchange.
        std::future::poll_fn(|context| {
            let _ = self.driver.poll_unpin(context);
            exchange.as_mut().poll(context)
        })
        .await
    }
}

/// Reading the system's certificates is slow, so every endpoint shares them.
fn tls() -> Result<Arc<ClientConfig>> {
    static SHARED: OnceLock<Result<Arc<ClientConfig>>> = OnceLock::new();
    let load = || {
        ClientConfig::with_platform_verifier()
            .map(Arc::new)
            .map_err(|error| Error::fault(format!("Cannot set up TLS: {error}")))
    };
    SHARED.get_or_init(load).clone()
}
