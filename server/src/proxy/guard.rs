//! Keeps web pages away from the proxy.
//!
//! The proxy runs on the same machine as the user's browser, and whoever calls it gets the user's
//! access to the server. Any page can send it requests, and a page that points its own name at this
//! machine (DNS rebinding) could read the replies too.

use std::net::IpAddr;
use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};

use crate::client::is_loopback;
use crate::http::Problem;
use crate::http::origins::{HostPattern, OriginPattern};

pub(super) struct Allowed {
    pub hosts: Vec<HostPattern>,
    pub origins: Vec<OriginPattern>,
}

pub(super) async fn guard(
    State(allowed): State<Arc<Allowed>>,
    request: Request,
    next: Next,
) -> Response {
    let mut response = match allowed.check(request.headers(), request.uri().path()) {
        Ok(()) => next.run(request).await,
        Err((code, detail)) => Problem::new(StatusCode::FORBIDDEN, code, detail).into_response(),
    };
    // A reply shows what was asked, so no cache may keep it. It may hold untrusted text, so no
    // browser may guess its type.
    let headers = response.headers_mut();
    headers.insert(header::CACHE_CONTROL, HeaderValue::from_static("no-store"));
    headers.insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    response
}

impl Allowed {
    fn check(&self, headers: &HeaderMap, path: &str) -> Result<(), (&'static str, &'static str)> {
        let hosts: Vec<_> = headers.get_all(header::HOST).iter().collect();
        let host = match hosts[..] {
            [host] if self.has_host(host, path) => host,
            _ => return Err(("foreign-host", "this is not the proxy's host; see --allow-host")),
        };
        let is_own = |origin: &HeaderValue| {
            let schemes: [&[u8]; 2] = [b"http://", b"https://"];
            schemes.iter().any(|&it| origin.as_bytes().strip_prefix(it) == Some(host.as_bytes()))
        };
        let mut origins = headers.get_all(header::ORIGIN).iter();
        let from_elsewhere = match headers.get("sec-fetch-site") {
            // An image or a link carries no origin, but this header still tells if a page sent it.
            Some(site) if !headers.contains_key(header::ORIGIN) => {
                site != "none" && site != "same-origin"
            }
            _ => origins.any(|origin| !is_own(origin) && !self.has_origin(origin)),
        };
        if from_elsewhere {
            return Err(("foreign-origin", "web pages may not use the proxy; see --allow-origin"));
        }
        Ok(())
    }

    fn has_host(&self, header: &HeaderValue, path: &str) -> bool {
        let Ok(authority) = Authority::try_from(header.as_bytes()) else { return false };
        let host = authority.host();
        let is_allowed = match path {
            // Probes come under any name, and learn nothing of the lookups.
            "/healthz" | "/readyz" => true,
            // Prometheus comes by the pod's address. Rebinding needs a name.
            "/metrics" if host.trim_matches(['[', ']']).parse::<IpAddr>().is_ok() => true,
            _ => is_loopback(host) || self.hosts.iter().any(|allowed| allowed.matches(host)),
        };
        is_allowed && !authority.as_str().contains('@')
    }

    pub fn has_origin(&self, origin: &HeaderValue) -> bool {
        self.origins.iter().any(|allowed| allowed.matches(origin))
    }
}
