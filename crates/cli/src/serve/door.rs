//! Who gets in: a valid token, within its rate, from no other web origin.

use std::collections::HashSet;
use std::net::{IpAddr, SocketAddr};
use std::num::NonZeroU32;
use std::sync::Arc;
use std::time::Instant;

use axum::extract::{ConnectInfo, Request, State};
use axum::http::HeaderMap;
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use governor::{DefaultKeyedRateLimiter, Quota, RateLimiter};
use tokio::sync::Mutex;
use unstuck_core::api::Api;
use unstuck_core::team::tokens::{self, Holder, TokenDigest};
use unstuck_core::{Error, ErrorCode, Result};

use super::Site;
use super::exchange::Refusal;

const WRONG_TOKENS_A_MINUTE: NonZeroU32 = NonZeroU32::new(20).expect("above zero");
const ADDRESSES_KEPT: usize = 10_000;

pub struct Door {
    per_second: NonZeroU32,
    requests: DefaultKeyedRateLimiter<i64>,
    wrong_tokens: DefaultKeyedRateLimiter<IpAddr>,
    /// Tokens that have been valid. Others cost no query of their own, and these are still checked with each request.
    known: Mutex<HashSet<TokenDigest>>,
    /// When the list of tokens last began to be read, and how that went.
    listed: Mutex<(Instant, Result<()>)>,
}

impl Door {
    pub fn new(per_second: NonZeroU32) -> Self {
        Self {
            per_second,
            requests: RateLimiter::keyed(Quota::per_second(per_second)),
            wrong_tokens: RateLimiter::keyed(Quota::per_minute(WRONG_TOKENS_A_MINUTE)),
            known: Mutex::default(),
            listed: Mutex::new((Instant::now(), Ok(()))),
        }
    }

    async fn holder(&self, api: &Api, token: TokenDigest, from: IpAddr) -> Result<Holder> {
        if !self.knows(api, &token).await? {
            return Err(self.turn_away(from));
        }
        let looking = async { tokens::holder(&mut api.store().await?.read().await?, &token).await };
        let Some(holder) = looking.await.map_err(for_strangers)? else {
            self.known.lock().await.remove(&token);
            return Err(Error::new(ErrorCode::SignedOut, "This token has been revoked."));
        };
        Ok(holder)
    }

    /// Everyone who waits here shares one reading of the list, so a flood of guesses takes one database connection,
    /// and holds a new token up for two queries at most.
    async fn knows(&self, api: &Api, token: &TokenDigest) -> Result<bool> {
        let arrived = Instant::now();
        if self.known.lock().await.contains(token) {
            return Ok(true);
        }
        let mut listed = self.listed.lock().await;
        if listed.0 <= arrived {
            let began = Instant::now();
            let listing = async {
                let valid = tokens::valid(&mut api.store().await?.read().await?).await?;
                self.known.lock().await.extend(valid);
                Ok(())
            };
            *listed = (began, listing.await.map_err(for_strangers));
        }
        listed.1.clone()?;
        Ok(self.known.lock().await.contains(token))
    }

    /// Only failures count, so a valid token gets in from any address, also one that a proxy shares with a guesser.
    fn turn_away(&self, from: IpAddr) -> Error {
        if self.wrong_tokens.len() > ADDRESSES_KEPT {
            self.wrong_tokens.retain_recent();
        }
        match self.wrong_tokens.check_key(&from) {
            Ok(()) => {
                tracing::warn!(peer = %from, "A wrong token was shown");
                Error::new(ErrorCode::SignedOut, "This token is not known here, or has been revoked.")
            }
            Err(_) => {
                Error::new(ErrorCode::Limited, "This token is not valid, and too many such have been tried.")
            }
        }
    }
}

/// The cause names the database, which is not for someone who has shown no token.
pub fn for_strangers(error: Error) -> Error {
    tracing::error!("{error}");
    Error::new(ErrorCode::Unreachable, "The server cannot use its database. Its log has the cause.")
}

pub async fn admit(
    State(site): State<Arc<Site>>,
    ConnectInfo(peer): ConnectInfo<SocketAddr>,
    mut request: Request,
    next: Next,
) -> Result<Response, Refusal> {
    let door = &site.door;
    let shown = header(request.headers(), "authorization").and_then(|value| value.trim().split_once(' '));
    let Some((_, token)) = shown.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")) else {
        return Err(
            Error::new(ErrorCode::SignedOut, "Send a token, as `Authorization: Bearer TOKEN`.").into()
        );
    };
    let token = TokenDigest::of(token).ok_or_else(|| door.turn_away(peer.ip()))?;
    let holder = door.holder(&site.api, token, peer.ip()).await?;
    let mut response = if door.requests.check_key(&holder.token_id).is_ok() {
        request.extensions_mut().insert(holder.clone());
        next.run(request).await
    } else {
        let message = format!("A token may send {} requests a second. Try again shortly.", door.per_second);
        Refusal::from(Error::new(ErrorCode::Limited, message)).into_response()
    };
    response.extensions_mut().insert(holder);
    Ok(response)
}

/// There are no cookies and no CORS headers, so another origin has nothing to ride on. It is refused all the same.
pub async fn own_origin_only(request: Request, next: Next) -> Result<Response, Refusal> {
    if !is_own_origin(request.headers()) {
        return Err(
            Error::new(ErrorCode::Forbidden, "Pages from other web origins cannot use this server.").into()
        );
    }
    Ok(next.run(request).await)
}

/// A proxy may rewrite Host, so the browser's own word comes first.
fn is_own_origin(headers: &HeaderMap) -> bool {
    match (header(headers, "sec-fetch-site"), header(headers, "origin")) {
        (Some(site), _) => matches!(site, "same-origin" | "none"),
        (None, Some(origin)) => {
            origin.split_once("://").is_some_and(|(_, host)| Some(host) == header(headers, "host"))
        }
        (None, None) => true,
    }
}

fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name).map(|value| value.to_str().unwrap_or_default())
}
