//! The socket: where it may listen, TLS, and how long it waits for a client.

use std::net::{SocketAddr, TcpListener};
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum_server::accept::NoDelayAcceptor;
use axum_server::tls_rustls::{RustlsAcceptor, RustlsConfig};
use tokio_util::sync::CancellationToken;
use unstuck_core::config::{Config, TlsFiles};
use unstuck_core::{Error, Result};

const FIRST_REQUEST: Duration = Duration::from_secs(10);
/// Above the minute after which load balancers drop an idle connection, so that they never reuse a closed one.
const NEXT_REQUEST: Duration = Duration::from_secs(75);
const LAST_REPLIES: Duration = Duration::from_secs(5);

pub struct Listener {
    pub url: String,
    socket: TcpListener,
    tls: Option<RustlsConfig>,
}

pub fn listen_address(text: &str) -> Result<SocketAddr, &'static str> {
    let text = text.trim().to_lowercase().replace("localhost", "127.0.0.1");
    text.parse().map_err(|_| "write an IP address and a port, such as 127.0.0.1:7878")
}

impl Listener {
    pub async fn bind(config: &Config) -> Result<Self> {
        let (settings, address) = (&config.server, config.server.listen);
        let tls = match &settings.tls {
            Some(files) => Some(load_tls(config, files).await?),
            None if address.ip().to_canonical().is_loopback() || settings.behind_proxy => None,
            None => {
                return Err(Error::config(format!(
                    "Plain HTTP on {address} would send tokens and customer data unencrypted. Set \
                     tls = {{ certificate = \"…\", key = \"…\" }} under [server], or pass --behind-proxy if a proxy ends TLS."
                )));
            }
        };
        let unable = |error| Error::config(format!("Cannot listen on {address}: {error}"));
        let socket = TcpListener::bind(address).map_err(unable)?;
        let scheme = if tls.is_some() { "https" } else { "http" };
        Ok(Self { url: format!("{scheme}://{}", socket.local_addr().map_err(unable)?), socket, tls })
    }

    pub(super) async fn serve(self, router: Router, stopping: CancellationToken) -> Result<()> {
        let broken = |error| Error::fault(format!("The server has stopped: {error}"));
        let handle = axum_server::Handle::new();
        let server = axum_server::from_tcp(self.socket).map_err(broken)?;
        let mut server = server.http1_only().first_request_timeout(FIRST_REQUEST).handle(handle.clone());
        server.http_builder().http1().header_read_timeout(NEXT_REQUEST).max_buf_size(64 << 10);
        tokio::spawn(async move {
            stopping.cancelled().await;
            handle.graceful_shutdown(Some(LAST_REPLIES));
        });
        tracing::info!(address = self.url, "Serving");
        let service = router.into_make_service_with_connect_info::<SocketAddr>();
        let served = match self.tls {
            Some(tls) => {
                server.acceptor(RustlsAcceptor::new(tls).acceptor(NoDelayAcceptor)).serve(service).await
            }
            None => server.acceptor(NoDelayAcceptor).serve(service).await,
        };
        served.map_err(broken)
    }
}

async fn load_tls(config: &Config, files: &TlsFiles) -> Result<RustlsConfig> {
    let [certificate, key] = [&files.certificate, &files.key].map(|file| config.folder.join(file));
    let loaded = RustlsConfig::from_pem_file(&certificate, &key).await.map_err(|error| {
        Error::config(format!("Cannot use {} and {} for TLS: {error}", certificate.display(), key.display()))
    })?;
    let mut tls = Arc::unwrap_or_clone(loaded.get_inner());
    tls.alpn_protocols = vec![b"http/1.1".to_vec()];
    Ok(RustlsConfig::from_config(Arc::new(tls)))
}
