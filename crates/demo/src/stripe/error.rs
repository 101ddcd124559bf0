//! Stripe's error replies.

use axum::http::StatusCode;
use serde_json::{Value, json};

pub type Result<T> = std::result::Result<T, ApiError>;

#[derive(Debug)]
pub struct ApiError {
    pub status: StatusCode,
    pub message: String,
    /// Whether execution began. Only then is the reply stored under its idempotency key.
    pub executed: bool,
    pub should_retry: Option<bool>,
    kind: &'static str,
    code: Option<&'static str>,
    param: Option<String>,
}

impl ApiError {
    /// Turned away before execution.
    pub fn rejected(status: StatusCode, message: impl Into<String>) -> Self {
        Self {
            status,
            message: message.into(),
            executed: false,
            should_retry: None,
            kind: if status.is_server_error() { "api_error" } else { "invalid_request_error" },
            code: None,
            param: None,
        }
    }

    pub fn invalid(param: &str, message: impl Into<String>) -> Self {
        Self { param: Some(param.into()), ..Self::rejected(StatusCode::BAD_REQUEST, message) }
    }

    pub fn missing(param: &str) -> Self {
        Self::invalid(param, format!("Missing required param: {param}.")).code("parameter_missing")
    }

    pub fn no_such(object: &str, id: &str) -> Self {
        Self::rejected(StatusCode::NOT_FOUND, format!("No such {object}: '{id}'")).code("resource_missing")
    }

    /// A well-formed request that the state of its object forbids.
    pub fn refused(message: impl Into<String>) -> Self {
        Self::failed(StatusCode::BAD_REQUEST, message)
    }

    pub fn declined() -> Self {
        Self::failed(StatusCode::PAYMENT_REQUIRED, DECLINED).kind("card_error").code("card_declined")
    }

    pub fn internal() -> Self {
        Self::failed(StatusCode::INTERNAL_SERVER_ERROR, "An unknown error occurred")
    }

    fn failed(status: StatusCode, message: impl Into<String>) -> Self {
        Self { executed: true, ..Self::rejected(status, message) }.should_retry(false)
    }

    pub fn kind(self, kind: &'static str) -> Self {
        Self { kind, ..self }
    }

    pub fn code(self, code: &'static str) -> Self {
        Self { code: Some(code), ..self }
    }

    pub fn should_retry(self, retry: bool) -> Self {
        Self { should_retry: Some(retry), ..self }
    }

    pub fn details(&self) -> Value {
        let mut details = json!({ "type": self.kind, "message": self.message });
        if let Some(code) = self.code {
            details["code"] = code.into();
        }
        if let Some(param) = &self.param {
            details["param"] = param.as_str().into();
        }
        details
    }
}

pub const DECLINED: &str = "Your card was declined.";
