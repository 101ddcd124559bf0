//! The window's files, and the headers that every reply carries.

use std::sync::Arc;

use axum::extract::State;
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE};
use axum::http::{HeaderValue, Method, Uri};
use axum::response::{IntoResponse, Response};
use unstuck_core::{Error, ErrorCode};

use super::Site;
use super::exchange::Refusal;

/// Each file's path, with a leading slash, and its content.
pub type Files = &'static [(&'static str, &'static [u8])];

/// The policy is the desktop window's, with this server in place of its IPC.
const HEADERS: [(&str, &str); 6] = [
    (
        "content-security-policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; font-src 'self'; img-src 'self'; \
         connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    ),
    ("x-content-type-options", "nosniff"),
    ("referrer-policy", "no-referrer"),
    ("cross-origin-opener-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    ("cache-control", "no-store"),
];

pub async fn protect(mut response: Response) -> Response {
    for (name, value) in HEADERS {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}

pub async fn file(State(site): State<Arc<Site>>, method: Method, uri: Uri) -> Result<Response, Refusal> {
    let path = if uri.path() == "/" { "/index.html" } else { uri.path() };
    let found = site.files.iter().find(|(name, _)| *name == path && method.is_safe());
    let &(_, content) = found.ok_or_else(|| {
        let message = match path {
            "/index.html" if site.files.is_empty() => "This server was built without the `ui` feature.",
            _ => "There is nothing at this address. See /openapi.json.",
        };
        Error::new(ErrorCode::NotFound, message)
    })?;
    let content_type = match path.rsplit('.').next() {
        Some("html") => "text/html; charset=utf-8",
        Some("js") => "text/javascript",
        Some("css") => "text/css",
        Some("svg") => "image/svg+xml",
        Some("woff2") => "font/woff2",
        _ => "application/octet-stream",
    };
    // Every other file has a hash of its content in its name.
    let caching = if path == "/index.html" { "no-store" } else { "max-age=31536000, immutable" };
    Ok(([(CONTENT_TYPE, content_type), (CACHE_CONTROL, caching)], content).into_response())
}
