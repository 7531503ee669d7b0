//! Requests to the routes under `/v1/datasets`.

use std::io::Read;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;
use unasked_core::ErrorKind;
use ureq::config::Config;
use ureq::http::{HeaderValue, Request, Response, Uri, header};
use ureq::tls::{PemItem, RootCerts, TlsConfig};
use ureq::{Agent, Body};

use super::error::{Error, Result};
use super::fork::PerProcess;
use super::options::Options;
use super::stop::Stop;

/// The waits before each resend, which together ride out a restart.
const RESEND_DELAYS: [Duration; 3] =
    [Duration::from_millis(50), Duration::from_millis(400), Duration::from_millis(1500)];
const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(5);
/// How long a patient request waits in all, and between tries in an outage.
const PATIENCE: Duration = Duration::from_secs(300);
const OUTAGE_PAUSE: Duration = Duration::from_secs(2);
const PROBLEM_BYTES: usize = 16 << 10;

/// What a request waits out beyond a brief hitch. A call with many keys waits for rate limits, and
/// once it has answers to lose, for outages too.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Patience {
    None,
    Limits,
    Outages,
}

/// How long a request keeps trying.
#[derive(Clone, Copy)]
pub(super) struct Waiting<'a> {
    pub patience: Patience,
    pub on_wait: &'a dyn Fn(Duration),
    pub stop: &'a Stop,
}

pub(super) struct Transport {
    config: Config,
    /// It holds the open connections and the TLS sessions.
    agent: PerProcess<Option<Agent>>,
    base: String,
    authorization: Option<HeaderValue>,
}

impl Transport {
    pub fn new(url: &str, options: &Options) -> Result<Self> {
        let uri = url.trim().parse::<Uri>().ok().filter(is_plain_address).ok_or_else(|| {
            invalid("the URL must be like https://lookup.example.org, with no login or query")
        })?;
        #[expect(deprecated, reason = "the provider that replaces ring is a large C build")]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let mut tls = TlsConfig::builder().unversioned_rustls_crypto_provider(provider);
        if let Some(pem) = &options.root_certificates {
            tls = tls.root_certs(root_certificates(pem)?);
        }
        let mut config = Agent::config_builder()
            .http_status_as_error(false)
            .max_redirects(0)
            .user_agent("unasked")
            .tls_config(tls.build())
            .timeout_resolve(Some(options.timeout))
            .timeout_connect(Some(options.timeout))
            .timeout_per_read(Some(options.timeout))
            .timeout_per_write(Some(options.timeout));
        // No proxy of the environment's can reach this machine's own addresses.
        if uri.host().is_some_and(is_loopback) {
            config = config.proxy(None);
        }
        let bearer = |token| HeaderValue::try_from(format!("Bearer {token}"));
        let authorization = options.token.as_deref().map(str::trim).map(bearer).transpose();
        Ok(Self {
            config: config.build(),
            agent: PerProcess::uninherited(None),
            base: format!("{}/v1/datasets", uri.to_string().trim_end_matches('/')),
            authorization: authorization.map_err(|_| invalid("the token must be plain text"))?,
        })
    }

    /// A GET, or with a body a POST. It reads one byte past the limit at most. While the server
    /// is down or busy, it sends the very same bytes again.
    pub fn send(
        &self,
        path: &str,
        body: Option<&[u8]>,
        limit: usize,
        Waiting { patience, on_wait, stop }: Waiting,
    ) -> Result<Vec<u8>> {
        let (url, mut delays, mut waited) = (self.url(path), RESEND_DELAYS.iter(), Duration::ZERO);
        loop {
            stop.check()?;
            let error = match self.send_once(&url, body, limit) {
                Ok(reply) => return Ok(reply),
                Err(error) => error,
            };
            let (is_outage, asked) = match error {
                Error::Network { .. } => (true, None),
                Error::Refused { status: 502..=504, retry_after, .. } => (true, retry_after),
                Error::Refused { status: 429, retry_after: asked @ Some(_), .. } => (false, asked),
                _ => return Err(error),
            };
            let asked = asked.unwrap_or_default();
            if is_outage
                && asked <= LONGEST_RETRY_AFTER
                && let Some(&delay) = delays.next()
            {
                std::thread::sleep(delay.max(asked));
                continue;
            }
            let pause = match (is_outage, patience) {
                (true, Patience::Outages) => asked.max(OUTAGE_PAUSE),
                (false, Patience::Limits | Patience::Outages) => asked.max(Duration::from_secs(1)),
                _ => return Err(error),
            };
            waited = waited.saturating_add(pause);
            if waited > PATIENCE {
                return Err(error);
            }
            on_wait(pause);
            std::thread::sleep(pause);
        }
    }

    /// Closes the idle connections. Requests that are under way keep theirs until they end.
    pub fn disconnect(&self) {
        *self.agent.lock() = None;
    }

    pub fn url(&self, path: &str) -> String {
        format!("{}{path}", self.base)
    }

    fn send_once(&self, url: &str, body: Option<&[u8]>, limit: usize) -> Result<Vec<u8>> {
        let agent = self.agent.lock().get_or_insert_with(|| self.config.new_agent()).clone();
        let exchange = || {
            let mut request = Request::builder().uri(url);
            if let Some(authorization) = &self.authorization {
                request = request.header(header::AUTHORIZATION, authorization);
            }
            let mut response = match body {
                None => agent.run(request.body(())?)?,
                Some(body) => {
                    let binary = request.header(header::CONTENT_TYPE, "application/octet-stream");
                    agent.run(binary.method("POST").body(body)?)?
                }
            };
            Ok(match response.status().is_success() {
                true => Ok(read(&mut response, limit)?),
                false => Err(refusal(url, response)),
            })
        };
        exchange().map_err(|error: ureq::Error| match error {
            ureq::Error::Timeout(_) => Error::Timeout { url: url.into() },
            ureq::Error::Io(cause) => Error::Network { url: url.into(), cause: cause.to_string() },
            cause => Error::Network { url: url.into(), cause: cause.to_string() },
        })?
    }
}

fn read(response: &mut Response<Body>, limit: usize) -> std::io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    response.body_mut().as_reader().take(limit as u64 + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn refusal(url: &str, mut response: Response<Body>) -> Error {
    #[derive(Default, Deserialize)]
    struct Problem {
        code: String,
        detail: String,
    }
    // A gateway's error page is no problem document, and its status says enough.
    let body = read(&mut response, PROBLEM_BYTES).unwrap_or_default();
    let Problem { code, detail } = serde_json::from_slice(&body).unwrap_or_default();
    let field = |name| response.headers().get(name)?.to_str().ok();
    let retry_after = field(header::RETRY_AFTER).and_then(|text| text.parse().ok());
    let detail = match field(header::LOCATION) {
        Some(location) => format!("moved to {location}"),
        None if detail.is_empty() => response.status().canonical_reason().unwrap_or("").into(),
        None => detail,
    };
    Error::Refused {
        url: url.into(),
        status: response.status().as_u16(),
        problem: code,
        detail: detail.chars().take(300).map(|c| if c.is_control() { ' ' } else { c }).collect(),
        retry_after: retry_after.map(Duration::from_secs),
    }
}

fn is_plain_address(uri: &Uri) -> bool {
    let has_host = uri.authority().is_some_and(|host| !host.as_str().contains('@'));
    matches!(uri.scheme_str(), Some("http" | "https")) && has_host && uri.query().is_none()
}

/// Whether a URL's or a header's host is this machine.
pub(crate) fn is_loopback(host: &str) -> bool {
    let address = host.trim_matches(['[', ']']).parse::<IpAddr>();
    host.eq_ignore_ascii_case("localhost") || address.is_ok_and(|address| address.is_loopback())
}

fn root_certificates(pem: &[u8]) -> Result<RootCerts> {
    let certificates = ureq::tls::parse_pem(pem).filter_map(|item| match item {
        Ok(PemItem::Certificate(certificate)) => Some(certificate),
        _ => None,
    });
    let certificates: Vec<_> = certificates.collect();
    if certificates.is_empty() {
        return Err(invalid("the certificates to trust are not in PEM form"));
    }
    Ok(RootCerts::new_with_certs(&certificates))
}

/// `/name`, safe in a URL.
pub(super) fn segment(name: &str) -> String {
    const RESERVED: &AsciiSet =
        &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');
    format!("/{}", utf8_percent_encode(name, RESERVED))
}

fn invalid(message: &'static str) -> Error {
    ErrorKind::InvalidInput.because(message).into()
}
