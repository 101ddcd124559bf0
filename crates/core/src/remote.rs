//! A client of `unstuck serve`: JSON in, JSON out.

use std::time::Duration;

use reqwest::RequestBuilder;
use secrecy::{ExposeSecret, SecretString};
use serde::Serialize;
use serde_json::Value;
use url::Url;

use crate::config::{HttpUrl, ProfileSettings};
use crate::{Error, ErrorCode, Result, call};

const TIMEOUT: Duration = Duration::from_secs(15);
const LARGEST_REPLY: usize = 64 << 20;

#[derive(Clone)]
pub struct Remote {
    address: HttpUrl,
    token: SecretString,
    http: reqwest::Client,
}

impl Remote {
    /// An address with no scheme means https. Plain http is refused, unless it stays on this machine.
    pub fn new(address: &str, token: SecretString) -> Result<Self> {
        let wrong = |why: &str| Error::invalid(format!("The server's address cannot be used: {why}."));
        let address = address.trim();
        let address = if address.contains("://") { address.to_owned() } else { format!("https://{address}") };
        let address = HttpUrl::try_from(address).map_err(|why| wrong(&why))?;
        if address.0.scheme() == "http" && !address.is_on_this_machine() {
            return Err(wrong("use https://, since http:// would send the token unencrypted"));
        }
        let token = token.expose_secret().trim();
        if token.is_empty() || !token.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(Error::invalid("That is not a token. `unstuck token create` makes one."));
        }
        // A proxy from the environment would see a token that is sent over plain http.
        let builder = call::client_builder();
        let http = call::build(if address.is_on_this_machine() { builder.no_proxy() } else { builder })?;
        Ok(Self { address, token: token.into(), http })
    }

    /// The server of a window's profile, if it has one in place of a database.
    pub fn of_profile(profile: &ProfileSettings) -> Result<Option<Self>> {
        let Some(server) = &profile.server else { return Ok(None) };
        let token = profile
            .token_env
            .as_ref()
            .ok_or_else(|| Error::config("[profile] has a `server`, and no `token_env`."))?;
        Self::new(server.0.as_str(), token.read("your token for the server")?).map(Some)
    }

    /// Prints as its origin.
    pub fn address(&self) -> &HttpUrl {
        &self.address
    }

    /// Sends a `Request`, and gives the whole `Response`.
    pub async fn ask(&self, request: &Value) -> Result<Value> {
        self.send(self.http.post(self.url(&["api"])).json(request)).await
    }

    /// A write of the application API. `path` is what follows `/v1`.
    pub async fn write(&self, path: &[&str], key: &str, body: &impl Serialize) -> Result<Value> {
        let url = self.url(&[&["v1"], path].concat());
        self.send(self.http.post(url).header("Idempotency-Key", key).json(body)).await
    }

    fn url(&self, path: &[&str]) -> Url {
        let mut url = self.address.0.clone();
        url.path_segments_mut().expect("an http address has a path").pop_if_empty().extend(path);
        url
    }

    async fn send(&self, request: RequestBuilder) -> Result<Value> {
        let unreachable = |cause: &str| {
            Error::new(
                ErrorCode::Unreachable,
                format!("Cannot reach the server at {}: {cause}", self.address),
            )
        };
        let reply = call::send(request.bearer_auth(self.token.expose_secret()), TIMEOUT, LARGEST_REPLY).await;
        let reply = reply.map_err(|failure| unreachable(failure.cause()))?;
        let read = match reply.status.is_success() {
            true => serde_json::from_slice(&reply.body).map(Ok),
            false => serde_json::from_slice(&reply.body).map(Err),
        };
        read.unwrap_or_else(|_| {
            Err(unreachable(&format!("its answer (HTTP {}) is cut short, or is not Unstuck's", reply.status)))
        })
    }
}
