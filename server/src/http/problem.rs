//! Errors as RFC 9457 problem documents.

use std::time::Duration;

use axum::Json;
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde::Serialize;
use unasked_core::{Error, ErrorKind};

pub(super) const MEDIA_TYPE: &str = "application/problem+json";

/// Why a request failed. It never holds a byte of the request.
#[derive(Clone, Debug, Serialize, utoipa::ToSchema)]
pub(crate) struct Problem {
    /// `urn:unasked:problem/` and the code.
    r#type: String,
    /// The status, in words.
    title: &'static str,
    /// The HTTP status.
    status: u16,
    /// What went wrong, for a person.
    detail: String,
    /// What went wrong, for a program. It is stable.
    code: &'static str,
    /// Only the proxy sets it, so the server's schema leaves it out.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(ignore)]
    safe_to_retry: Option<bool>,
    #[serde(skip)]
    retry_after: Option<Duration>,
}

impl Problem {
    pub fn new(status: StatusCode, code: &'static str, detail: impl Into<String>) -> Self {
        Self {
            r#type: format!("urn:unasked:problem/{code}"),
            title: status.canonical_reason().unwrap_or_default(),
            status: status.as_u16(),
            detail: detail.into(),
            code,
            safe_to_retry: None,
            retry_after: None,
        }
    }

    pub fn not_found() -> Self {
        Self::new(StatusCode::NOT_FOUND, "not-found", "no such address; see /openapi.json")
    }

    pub fn wrong_method() -> Self {
        let detail = "this address does not take that method";
        Self::new(StatusCode::METHOD_NOT_ALLOWED, "method-not-allowed", detail)
    }

    pub fn too_large(detail: impl Into<String>) -> Self {
        Self::new(StatusCode::PAYLOAD_TOO_LARGE, "too-large", detail)
    }

    pub fn too_few_bits(revealed: u8, least: u8) -> Self {
        let detail = format!(
            "this server answers only queries that reveal at least {least} bits of their key's \
             hash, and this one revealed {revealed}; see revealBits, or --reveal-bits"
        );
        Self::new(StatusCode::BAD_REQUEST, "too-few-bits", detail)
    }

    /// A 503 that is worth retrying soon.
    pub fn unavailable(code: &'static str, detail: impl Into<String>) -> Self {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, code, detail).retry_after(Duration::from_secs(1))
    }

    pub fn overloaded(detail: &str) -> Self {
        Self::unavailable("overloaded", detail)
    }

    pub fn starting() -> Self {
        Self::unavailable("starting", "the server is still loading its datasets")
    }

    pub fn stopping() -> Self {
        Self::unavailable("stopping", "the server is shutting down")
    }

    pub fn damaged() -> Self {
        Self::unavailable("damaged", "a dataset is damaged; see the server's log")
    }

    pub fn shard_unavailable() -> Self {
        Self::unavailable("shard-unavailable", "a part of the table cannot be reached")
    }

    pub fn too_many_connections() -> Self {
        Self::overloaded("the server has too many connections")
    }

    pub fn internal() -> Self {
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, "internal", "the server failed; see its log")
    }

    pub fn safe_to_retry(self, is_safe: bool) -> Self {
        Self { safe_to_retry: Some(is_safe), ..self }
    }

    /// Names the part of the request that it is about.
    pub fn about(mut self, part: &str) -> Self {
        self.detail = format!("{part}: {}", self.detail);
        self
    }

    pub fn retry_after(self, wait: Duration) -> Self {
        Self { retry_after: Some(wait), ..self }
    }

    pub fn is_unavailable(&self) -> bool {
        self.status == StatusCode::SERVICE_UNAVAILABLE
    }

    /// Its detail, unless it may depend on the key or on what was decoded.
    pub fn loggable_detail(&self) -> Option<&str> {
        (self.safe_to_retry != Some(false)).then_some(&self.detail)
    }

    pub fn code(&self) -> &'static str {
        self.code
    }
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        let status = match error.kind() {
            ErrorKind::InvalidQuery | ErrorKind::InvalidInput | ErrorKind::Unsupported => {
                StatusCode::BAD_REQUEST
            }
            ErrorKind::StaleShape | ErrorKind::UnknownKeys => StatusCode::CONFLICT,
            _ => {
                tracing::error!(%error, "a request failed");
                return Self::internal();
            }
        };
        Self::new(status, error.kind().code(), error.message())
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let status = StatusCode::from_u16(self.status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
        let fixed = [(header::CONTENT_TYPE, MEDIA_TYPE), (header::CACHE_CONTROL, "no-store")];
        let mut response = (status, fixed, Json(&self)).into_response();
        if let Some(wait) = self.retry_after {
            // Rounded up, so that a client who waits that long gets in.
            let seconds = wait.as_secs() + u64::from(wait.subsec_nanos() > 0);
            response.headers_mut().insert(header::RETRY_AFTER, HeaderValue::from(seconds));
        }
        response.extensions_mut().insert(self);
        response
    }
}
