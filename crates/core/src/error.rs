use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What a caller can act on. A refusal is an answer, not a fault.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, TS, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ErrorCode {
    Config,
    /// The request itself is wrong.
    Invalid,
    NotFound,
    Refused,
    /// The token is missing, unknown or revoked.
    SignedOut,
    /// The token's role does not allow it.
    Forbidden,
    /// Too many requests. It had no effect, and may be sent again shortly.
    Limited,
    /// The database, or the server, did not answer. A write that ends this way may still have committed.
    Unreachable,
    /// The database's tables are missing, older or newer than this program's.
    Schema,
    /// The claim behind a write has passed to someone else.
    Superseded,
    Fault,
}

/// `message` is a sentence for a person, and names the cause.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, TS, JsonSchema, thiserror::Error)]
#[error("{message}")]
#[ts(rename = "ApiError")]
pub struct Error {
    pub code: ErrorCode,
    pub message: String,
}

impl Error {
    pub fn new(code: ErrorCode, message: impl Into<String>) -> Self {
        Self { code, message: message.into() }
    }

    pub fn config(message: impl Into<String>) -> Self {
        Self::new(ErrorCode::Config, message)
    }

    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new(ErrorCode::Invalid, message)
    }

    pub fn refused(message: impl Into<String>) -> Self {
        Self::new(ErrorCode::Refused, message)
    }

    pub fn fault(message: impl Into<String>) -> Self {
        Self::new(ErrorCode::Fault, message)
    }
}

impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        Self::fault(format!("Stored data cannot be read: {error}"))
    }
}
