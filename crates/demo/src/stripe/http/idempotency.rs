//! Replies stored under their `Idempotency-Key`.

use std::collections::HashMap;

use axum::http::StatusCode;

use super::params::Params;
use super::{LoggedRequest, Reply};
use crate::stripe::account::DAY;
use crate::stripe::error::ApiError;

const LONGEST_KEY: usize = 255;

#[derive(Default)]
pub struct Idempotency(HashMap<String, FirstUse>);

struct FirstUse {
    route: String,
    params: Params,
    at: i64,
    /// `None` while in flight.
    reply: Option<Reply>,
}

impl Idempotency {
    /// Takes the request's key, or returns the reply that it gets instead of being executed.
    pub(super) fn begin(&mut self, request: &LoggedRequest, now: i64) -> Option<Reply> {
        let key = key_of(request)?;
        let error = |status, message| ApiError::rejected(status, message).kind("idempotency_error");
        let error = match self.0.get(key).filter(|first| first.reply.is_none() || now - first.at < DAY) {
            _ if key.len() > LONGEST_KEY => {
                ApiError::rejected(StatusCode::BAD_REQUEST, "Idempotency keys have at most 255 characters.")
            }
            Some(first) if first.route != request.route || first.params != request.params => {
                error(StatusCode::BAD_REQUEST, "This key was first used with other parameters.")
            }
            Some(FirstUse { reply: Some(reply), .. }) => {
                return Some(Reply { replayed: true, ..reply.clone() });
            }
            Some(_) => error(StatusCode::CONFLICT, "Another request with this key is in progress.")
                .code("idempotency_key_in_use")
                .should_retry(true),
            None => {
                let (route, params) = (request.route.clone(), request.params.clone());
                self.0.insert(key.into(), FirstUse { route, params, at: now, reply: None });
                return None;
            }
        };
        Some(Err(error).into())
    }

    pub(super) fn finish(&mut self, request: &LoggedRequest, reply: &Reply) {
        let Some((key, first)) = key_of(request).and_then(|key| self.0.remove_entry(key)) else { return };
        if reply.executed {
            self.0.insert(key, FirstUse { reply: Some(reply.clone()), ..first });
        }
    }

    pub fn expire_all(&mut self) {
        self.0.retain(|_, first| first.reply.is_none());
    }
}

fn key_of(request: &LoggedRequest) -> Option<&str> {
    request.idempotency_key.as_deref().filter(|_| request.route.starts_with("POST "))
}
