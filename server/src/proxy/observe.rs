//! The proxy's logs and metrics. They may be read by whoever runs the server, so nothing in them
//! depends on a key or a result: "not found" and a spoilt row both count as answered.

use std::time::Instant;

use axum::extract::{MatchedPath, Request};
use axum::middleware::Next;
use axum::response::Response;
use metrics::{counter, describe_counter, describe_gauge, describe_histogram, gauge, histogram};

use crate::http::Problem;

const REQUESTS: &str = "unasked_proxy_requests_total";
const SECONDS: &str = "unasked_proxy_request_seconds";
const SERVER_UP: &str = "unasked_proxy_server_up";

pub(super) fn describe<'a>(routes: impl IntoIterator<Item = &'a str>) {
    describe_counter!(REQUESTS, "Requests that were answered, were invalid, or failed.");
    describe_histogram!(SECONDS, "The time from a request's headers to its response.");
    describe_gauge!(SERVER_UP, "0 while the server is down, or lacks a dataset.");
    for route in routes {
        for outcome in ["answered", "invalid", "failed"] {
            counter!(REQUESTS, "route" => route.to_owned(), "outcome" => outcome).increment(0);
        }
    }
}

pub(super) fn server_is_up(is_up: bool) {
    gauge!(SERVER_UP).set(u8::from(is_up));
}

pub(super) async fn lookups(matched: MatchedPath, request: Request, next: Next) -> Response {
    let (route, start) = (matched.as_str().to_owned(), Instant::now());
    let response = next.run(request).await;
    let problem = response.extensions().get::<Problem>();
    let outcome = match problem.and_then(|it| Some((it.code(), it.loggable_detail()?))) {
        None => "answered",
        Some(("invalid-input" | "too-large", _)) => "invalid",
        Some((code, error)) => {
            tracing::error!(route, code, error, "a lookup failed");
            "failed"
        }
    };
    counter!(REQUESTS, "route" => route.clone(), "outcome" => outcome).increment(1);
    histogram!(SECONDS, "route" => route).record(start.elapsed());
    response
}
