//! The origins and hosts that an operator allows, which may have wildcards.

use std::str::FromStr;

use axum::http::HeaderValue;
use axum::http::uri::{Authority, Scheme};

/// `*`, or an origin in which `*` may stand for the host, its subdomains or the port.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum OriginPattern {
    Any,
    Parts { scheme: String, host: HostPattern, port: String },
}

impl OriginPattern {
    pub fn matches(&self, origin: &HeaderValue) -> bool {
        let Self::Parts { scheme, host, port } = self else { return true };
        let offered = origin.to_str().ok().and_then(split);
        offered.is_some_and(|(its_scheme, its_host, its_port)| {
            its_scheme == scheme && host.matches(its_host) && (its_port == port || port == "*")
        })
    }
}

impl FromStr for OriginPattern {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let text = text.trim().trim_end_matches('/').to_ascii_lowercase();
        if text == "*" {
            return Ok(Self::Any);
        }
        let (scheme, host, port) = split(&text).ok_or(
            "expected an origin such as https://example.org or https://*.example.org, with no path",
        )?;
        // Browsers leave the usual port out.
        let is_usual = matches!((scheme, port), ("http", "80") | ("https", "443"));
        let port = if is_usual { "" } else { port };
        Ok(Self::Parts { scheme: scheme.into(), host: host.parse()?, port: port.into() })
    }
}

/// An origin's scheme, host and port, which may be empty.
fn split(origin: &str) -> Option<(&str, &str, &str)> {
    let (scheme, authority) = origin.split_once("://")?;
    let with_port = authority.rsplit_once(':').filter(|(_, port)| !port.ends_with(']'));
    let (host, port) = with_port.unwrap_or((authority, ""));
    let is_valid = Scheme::try_from(scheme).is_ok_and(|_| !scheme.is_empty())
        && Authority::try_from(host).is_ok_and(|parsed| parsed.host() == host)
        && (matches!(port, "" | "*") || port.parse::<u16>().is_ok());
    is_valid.then_some((scheme, host, port))
}

/// A host, `*.DOMAIN` for the subdomains of one at any depth, or `*`.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct HostPattern(String);

impl HostPattern {
    pub fn matches(&self, host: &str) -> bool {
        let host = host.to_ascii_lowercase();
        match self.0.strip_prefix('*') {
            Some(ending) => host.strip_suffix(ending).is_some_and(|start| !start.is_empty()),
            None => host == self.0,
        }
    }
}

impl FromStr for HostPattern {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let text = text.trim();
        // `*example.org` would also let `evilexample.org` in.
        if text != "*" && text.strip_prefix("*.").unwrap_or(text).contains('*') {
            return Err(
                "a * can stand only for a whole host or its subdomains, as in *.example.org",
            );
        }
        Ok(Self(text.to_ascii_lowercase()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_matches_origins_as_browsers_send_them_and_no_lookalike() {
        let cases: [(&str, &[&str], &[&str]); 6] = [
            (
                "HTTPS://Example.org:443/",
                &["https://example.org"],
                &["http://example.org", "https://example.org:8443", "https://a.example.org"],
            ),
            (
                "https://*.example.org",
                &["https://a.example.org", "https://a.b.example.org"],
                &[
                    "https://example.org",
                    "https://evilexample.org",
                    "https://a.example.org.evil.example",
                    "https://evil.example/.example.org",
                    "https://a.example.org:8443",
                    "http://a.example.org",
                    "null",
                ],
            ),
            (
                "http://localhost:*",
                &["http://localhost", "http://localhost:5173"],
                &["http://localhost.evil.example", "http://localhost:1@evil.example"],
            ),
            ("http://[::1]:5173", &["http://[::1]:5173"], &["http://[::1]"]),
            ("moz-extension://*", &["moz-extension://0a-1b"], &["https://example.org"]),
            ("*", &["https://example.org", "null"], &[]),
        ];
        for (pattern, allowed, refused) in cases {
            let parsed: OriginPattern = pattern.parse().unwrap();
            let matches = |origin: &str| parsed.matches(&origin.parse().unwrap());
            allowed.iter().for_each(|origin| assert!(matches(origin), "{pattern} and {origin}"));
            refused.iter().for_each(|origin| assert!(!matches(origin), "{pattern} and {origin}"));
        }
    }

    #[test]
    fn a_pattern_that_could_never_match_is_refused() {
        for bad in [
            "",
            "example.org",
            "*.example.org",
            "*://example.org",
            "https://example.org/app",
            "https://*example.org",
            "https://pr-*.example.org",
            "https://example.*",
            "https://example.org:80*",
        ] {
            assert!(bad.parse::<OriginPattern>().is_err(), "{bad}");
        }
    }
}
