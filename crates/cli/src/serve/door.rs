//! Who gets in: a valid token, within its rate, from no other web origin.

use std::collections::HashSet;
use std::net::{IpAddr, SocketAddr};
use std::num::NonZeroU32;
use std::sync::Arc;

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
    /// Tokens that were valid when last shown. That only spares them the queue: each request is checked afresh.
    familiar: Mutex<HashSet<TokenDigest>>,
    /// Other tokens are looked up one at a time, so a flood of guesses takes one database connection.
    strangers: Mutex<()>,
}

impl Door {
    pub fn new(per_second: NonZeroU32) -> Self {
        Self {
            per_second,
            requests: RateLimiter::keyed(Quota::per_second(per_second)),
            wrong_tokens: RateLimiter::keyed(Quota::per_minute(WRONG_TOKENS_A_MINUTE)),
            familiar: Mutex::default(),
            strangers: Mutex::default(),
        }
    }

    async fn holder(&self, api: &Api, token: TokenDigest, from: IpAddr) -> Result<Holder> {
        let is_familiar = self.familiar.lock().await.contains(&token);
        let _turn = if is_familiar { None } else { Some(self.strangers.lock().await) };
        let looking = async { tokens::holder(&mut api.store().await?.read().await?, &token).await };
        match looking.await.map_err(for_strangers)? {
            Some(holder) => {
                self.familiar.lock().await.insert(token);
                Ok(holder)
            }
            None if self.familiar.lock().await.remove(&token) => {
                Err(Error::new(ErrorCode::SignedOut, "This token has been revoked."))
            }
            None => Err(self.turn_away(from)),
        }
    }

    /// Only failures count, so a valid token gets in from any address, also one that a proxy shares with a guesser.
    fn turn_away(&self, from: IpAddr) -> Error {
        if self.wrong_tokens.len() > ADDRESSES_KEPT {
            self.wrong_tokens.retain_recent();
        }
        match self.wrong_tokens.check_key(&from) {
            Ok(()) => Error::new(ErrorCode::SignedOut, "This token is not known here, or has been revoked."),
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
