//! Who a client is, and whether it may come in.

use std::net::{IpAddr, SocketAddr};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use axum::Extension;
use axum::extract::{Request, State};
use axum::http::{HeaderMap, HeaderName, Method, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use ipnet::IpNet;
use tower_http::cors::{AllowHeaders, AllowOrigin, CorsLayer};

use crate::http::net::caller::{Caller, ClientId};
use crate::http::net::listener::Peer;
use crate::http::options::{AccessOptions, LimitBy};
use crate::http::origins::OriginPattern;
use crate::http::problem::Problem;
use crate::http::reload::Reloaded;

pub(crate) const SERVER_TIMING: HeaderName = HeaderName::from_static("server-timing");

/// Hashes, which compare in constant time whatever a token's length.
type Tokens = Arc<Reloaded<Vec<blake3::Hash>>>;

pub(crate) struct Gate {
    tokens: Option<Tokens>,
    proxies: Vec<IpNet>,
    limit_by: LimitBy,
}

impl Gate {
    pub fn new(options: &AccessOptions) -> Result<Self> {
        let AccessOptions { token_file, trusted_proxy, limit_by, .. } = options;
        // Otherwise a client could make up a new name for each request.
        match limit_by {
            LimitBy::Address => {}
            LimitBy::Token => ensure!(token_file.is_some(), "--limit-by token needs --token-file"),
            LimitBy::Header(name) => ensure!(
                !trusted_proxy.is_empty(),
                "--limit-by header:{name} needs --trusted-proxy, for the proxy that sets the header"
            ),
        }
        let follow = |file: PathBuf| {
            Reloaded::new("the tokens", vec![file.clone()], move || read_tokens(&file))
        };
        let tokens = token_file.clone().map(follow).transpose()?;
        Ok(Self { tokens, proxies: trusted_proxy.clone(), limit_by: limit_by.clone() })
    }

    pub fn tokens(&self) -> Option<Tokens> {
        self.tokens.clone()
    }

    /// Whom the limits count the request against, if it may come in.
    fn identify(&self, peer: IpAddr, headers: &HeaderMap) -> Option<ClientId> {
        let token = match &self.tokens {
            Some(tokens) => Some(bearer(headers).filter(|token| tokens.get().contains(token))?),
            None => None,
        };
        let name = match &self.limit_by {
            LimitBy::Token => token,
            // A proxy that adds its header leaves any that the client sent before it.
            LimitBy::Header(name) if self.is_proxy(peer) => {
                let value = headers.get_all(name).iter().next_back().filter(|it| !it.is_empty());
                value.map(|value| blake3::hash(value.as_bytes()))
            }
            _ => None,
        };
        Some(name.map_or_else(|| self.client(peer, headers).into(), ClientId::Named))
    }

    fn is_proxy(&self, address: IpAddr) -> bool {
        self.proxies.iter().any(|proxy| proxy.contains(&address.to_canonical()))
    }

    /// Each proxy appends the address that it saw, so the client is the last one that is not a
    /// trusted proxy. Whatever stands before that is the client's own claim.
    fn client(&self, peer: IpAddr, headers: &HeaderMap) -> IpAddr {
        let lines = headers.get_all("x-forwarded-for").into_iter();
        let mut hops = lines.flat_map(|line| line.as_bytes().split(|&byte| byte == b',')).rev();
        let mut client = peer.to_canonical();
        while self.is_proxy(client) {
            let Some(hop) = hops.next().and_then(parse_hop) else { break };
            client = hop.to_canonical();
        }
        client
    }
}

fn bearer(headers: &HeaderMap) -> Option<blake3::Hash> {
    let (scheme, token) = headers.get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| blake3::hash(token.trim().as_bytes()))
}

/// Some proxies add the port.
fn parse_hop(hop: &[u8]) -> Option<IpAddr> {
    let hop = str::from_utf8(hop).ok()?.trim();
    hop.parse().or_else(|_| hop.parse().map(|address: SocketAddr| address.ip())).ok()
}

/// The tokens in a file: one a line, without blank lines and `#` comments.
fn read_tokens(path: &Path) -> Result<Vec<blake3::Hash>> {
    let text = std::fs::read_to_string(path)
        .with_context(|| format!("cannot read the token file {}", path.display()))?;
    let lines = text.trim_start_matches('\u{feff}').lines().map(str::trim);
    let tokens = lines.filter(|line| !line.is_empty() && !line.starts_with('#'));
    let tokens: Vec<_> = tokens.map(|token| blake3::hash(token.as_bytes())).collect();
    ensure!(!tokens.is_empty(), "{} holds no token, so nobody could come in", path.display());
    Ok(tokens)
}

/// Checks the token of every request under `/v1`, and tells its handler who the caller is.
pub(crate) async fn admit(
    State(gate): State<Arc<Gate>>,
    Extension(peer): Extension<Peer>,
    mut request: Request,
    next: Next,
) -> Response {
    if peer.over_limit {
        return Problem::too_many_connections().into_response();
    }
    let Some(client) = gate.identify(peer.address, request.headers()) else {
        let detail = "this server needs a token: send `Authorization: Bearer TOKEN`";
        let problem = Problem::new(StatusCode::UNAUTHORIZED, "unauthorized", detail);
        return ([(header::WWW_AUTHENTICATE, "Bearer")], problem).into_response();
    };
    request.extensions_mut().insert(Caller::new(client, peer.hang_up));
    next.run(request).await
}

pub(crate) fn cors(origins: Vec<OriginPattern>) -> CorsLayer {
    let any = origins.is_empty() || origins.contains(&OriginPattern::Any);
    let listed = AllowOrigin::predicate(move |it, _| origins.iter().any(|one| one.matches(it)));
    CorsLayer::new()
        .allow_origin(if any { AllowOrigin::any() } else { listed })
        .allow_methods([Method::GET, Method::POST])
        // A wildcard would not cover `Authorization`.
        .allow_headers(AllowHeaders::mirror_request())
        .expose_headers([header::ETAG, header::RETRY_AFTER, SERVER_TIMING])
        .max_age(Duration::from_secs(24 * 3600))
}

#[cfg(test)]
mod tests {
    use axum::http::HeaderValue;

    use super::*;

    #[test]
    fn only_what_trusted_proxies_appended_is_believed() {
        let proxies = vec!["10.0.0.0/8".parse().unwrap()];
        let gate = Gate { tokens: None, proxies, limit_by: LimitBy::Address };
        let client = |peer: &str, lines: &[&str]| {
            let mut headers = HeaderMap::new();
            for line in lines {
                headers
                    .append("x-forwarded-for", HeaderValue::from_bytes(line.as_bytes()).unwrap());
            }
            gate.client(peer.parse().unwrap(), &headers).to_string()
        };
        assert_eq!(client("192.0.2.1", &["198.51.100.1"]), "192.0.2.1");
        assert_eq!(client("10.0.0.1", &[]), "10.0.0.1");
        assert_eq!(client("10.0.0.1", &["198.51.100.1, 192.0.2.1, 10.0.0.2"]), "192.0.2.1");
        assert_eq!(client("::ffff:10.0.0.1", &["198.51.100.1", "192.0.2.1:4711"]), "192.0.2.1");
        assert_eq!(client("10.0.0.1", &["é, [2001:db8::1]:80"]), "2001:db8::1");
        assert_eq!(client("10.0.0.1", &["198.51.100.1, unknown"]), "10.0.0.1");
    }
}
