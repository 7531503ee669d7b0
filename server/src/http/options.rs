//! The settings of a server, as flags and `UNASKED_*` variables.

use std::net::IpAddr;
use std::num::{NonZeroU32, NonZeroUsize};
use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use axum::http::{HeaderName, HeaderValue};
use ipnet::IpNet;
use unasked_core::protocol::Reveal;

use super::net::listener::ConnectionLimits;
use super::observe::LogOptions;
use super::origins::OriginPattern;
use crate::duration;

/// How to listen, whom to let in, and how much to take: what `serve` and `gateway` share.
#[derive(clap::Args)]
#[group(skip)]
pub(crate) struct Options {
    /// HOST:PORT to listen on, where port 0 takes a free one, or unix:PATH
    #[arg(long, env = "UNASKED_LISTEN", value_name = "ADDRESS", default_value = "127.0.0.1:8080")]
    pub listen: String,
    /// A second, private address, for /metrics and the probes
    #[arg(long, env = "UNASKED_ADMIN_LISTEN", value_name = "ADDRESS")]
    pub admin_listen: Option<String>,
    /// Threads that answer each dataset's queries [default: one for each core]
    #[arg(long, env = "UNASKED_THREADS", value_name = "N")]
    pub threads: Option<NonZeroUsize>,
    /// Also serve the files in this folder
    #[arg(long, env = "UNASKED_WEB", value_name = "FOLDER")]
    pub web: Option<PathBuf>,
    /// Their Content-Security-Policy: strict, off, or a policy of your own
    #[arg(long, env = "UNASKED_WEB_POLICY", value_name = "POLICY", default_value = "strict")]
    pub web_policy: Policy,
    /// How often to look for a new version of each dataset
    #[arg(long, env = "UNASKED_RELOAD_INTERVAL", value_name = "TIME", default_value = "1s")]
    #[arg(value_parser = duration::parse)]
    pub reload_interval: Duration,
    /// Listen at once, and stay unready until the datasets are there, in place of failing
    #[arg(long, env = "UNASKED_WAIT", value_parser = clap::builder::BoolishValueParser::new())]
    pub wait: bool,
    #[command(flatten)]
    pub access: AccessOptions,
    #[command(flatten)]
    pub limits: Limits,
    #[command(flatten)]
    pub shutdown: Shutdown,
    #[command(flatten)]
    pub log: LogOptions,
}

impl Options {
    pub fn threads(&self) -> usize {
        self.threads.or_else(|| std::thread::available_parallelism().ok()).map_or(1, usize::from)
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Access")]
pub(crate) struct AccessOptions {
    /// Let only this origin's pages call the API, such as https://*.example.org [default: any]
    #[arg(long, env = "UNASKED_ALLOW_ORIGIN", value_name = "ORIGIN", value_delimiter = ',')]
    pub allow_origin: Vec<OriginPattern>,
    /// Require one of the bearer tokens in this file, which has one a line
    #[arg(long, env = "UNASKED_TOKEN_FILE", value_name = "FILE")]
    pub token_file: Option<PathBuf>,
    /// Serve HTTPS with this PEM certificate chain
    #[arg(long, env = "UNASKED_TLS_CERT", value_name = "FILE", requires = "tls_key")]
    pub tls_cert: Option<PathBuf>,
    /// The certificate's PEM private key
    #[arg(long, env = "UNASKED_TLS_KEY", value_name = "FILE", requires = "tls_cert")]
    pub tls_key: Option<PathBuf>,
    /// Believe X-Forwarded-For from this address or network, such as 10.0.0.0/8
    #[arg(long, env = "UNASKED_TRUSTED_PROXY", value_name = "NETWORK", value_delimiter = ',')]
    #[arg(value_parser = network)]
    pub trusted_proxy: Vec<IpNet>,
    /// What limits count as one client: address, token, or header:NAME from a trusted proxy
    #[arg(long, env = "UNASKED_LIMIT_BY", value_name = "WHAT", default_value = "address")]
    pub limit_by: LimitBy,
    /// Queries and key uploads that one client may send, such as 600/minute
    #[arg(long, env = "UNASKED_RATE_LIMIT", value_name = "RATE", default_value = "off")]
    pub rate_limit: Rate,
    /// Credentials or protected keys that one client may try [default: 1000/hour, or at once one whole batch of a set]
    #[arg(long, env = "UNASKED_OPRF_RATE_LIMIT", value_name = "RATE")]
    pub oprf_rate_limit: Option<Rate>,
    /// Refuse queries to this dataset that reveal fewer bits, such as passwords=6
    #[arg(long, env = "UNASKED_MIN_REVEAL_BITS", value_name = "DATASET=N", value_delimiter = ',')]
    #[arg(value_parser = least_bits)]
    pub min_reveal_bits: Vec<(String, u8)>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Limits")]
pub(crate) struct Limits {
    /// Requests that may wait for each dataset; more get 503
    #[arg(long, env = "UNASKED_QUEUE", value_name = "N", default_value = "256")]
    pub queue: NonZeroUsize,
    /// Waiting queries that may share one pass over a table
    #[arg(long, env = "UNASKED_PASS_SIZE", value_name = "N", default_value = "32")]
    pub pass_size: NonZeroUsize,
    /// Open connections; more get 503
    #[arg(long, env = "UNASKED_MAX_CONNECTIONS", value_name = "N", default_value = "4096")]
    pub max_connections: NonZeroU32,
    /// Memory for all request bodies together
    #[arg(long, env = "UNASKED_BODY_MEMORY", value_name = "SIZE", default_value = "512MiB")]
    #[arg(value_parser = crate::size::parse::<usize>)]
    pub body_memory: usize,
    /// Memory for all answers that are being made or sent [default: as much as --body-memory]
    #[arg(long, env = "UNASKED_ANSWER_MEMORY", value_name = "SIZE")]
    #[arg(value_parser = crate::size::parse::<usize>)]
    pub answer_memory: Option<usize>,
    /// Memory for clients' evaluation keys
    #[arg(long, env = "UNASKED_KEY_CACHE", value_name = "SIZE", default_value = "1GiB")]
    #[arg(value_parser = crate::size::parse::<usize>)]
    pub key_cache: usize,
    /// How long unused evaluation keys are kept
    #[arg(long, env = "UNASKED_KEY_CACHE_TIME", value_name = "TIME", default_value = "15m")]
    #[arg(value_parser = duration::parse)]
    pub key_cache_time: Duration,
    /// How long a connection may take over a request's headers [default: 30s]
    #[arg(long, env = "UNASKED_HEADER_TIMEOUT", value_name = "TIME")]
    #[arg(value_parser = duration::parse)]
    header_timeout: Option<Duration>,
    /// How long it may lie idle between requests [default: 11m, or as --header-timeout if that is set]
    #[arg(long, env = "UNASKED_IDLE_TIMEOUT", value_name = "TIME")]
    #[arg(value_parser = duration::parse)]
    idle_timeout: Option<Duration>,
    /// How long a request's body may take to arrive, and a response may lie unread
    #[arg(long, env = "UNASKED_BODY_TIMEOUT", value_name = "TIME", default_value = "2m")]
    #[arg(value_parser = duration::parse)]
    pub body_timeout: Duration,
}

impl Limits {
    pub fn for_connections(&self) -> ConnectionLimits {
        let usual = ConnectionLimits::DEFAULT;
        ConnectionLimits {
            max_connections: self.max_connections.get(),
            header_timeout: self.header_timeout.unwrap_or(usual.header_timeout),
            idle_timeout: self.idle_timeout.or(self.header_timeout).unwrap_or(usual.idle_timeout),
            body_timeout: self.body_timeout,
        }
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Stopping")]
pub(crate) struct Shutdown {
    /// After SIGTERM, how long to go on serving while /readyz fails
    #[arg(long, env = "UNASKED_SHUTDOWN_DELAY", value_name = "TIME", default_value = "0s")]
    #[arg(value_parser = humantime::parse_duration)]
    pub shutdown_delay: Duration,
    /// Then, how long to wait for the requests under way
    #[arg(long, env = "UNASKED_SHUTDOWN_TIMEOUT", value_name = "TIME", default_value = "20s")]
    #[arg(value_parser = duration::parse)]
    pub shutdown_timeout: Duration,
}

fn least_bits(text: &str) -> Result<(String, u8), &'static str> {
    let parsed =
        text.rsplit_once('=').and_then(|(name, bits)| Some((name.into(), bits.parse().ok()?)));
    (parsed.filter(|&(_, bits)| bits <= Reveal::MAX_BITS))
        .ok_or("expected a dataset's name and at most 16 bits, such as passwords=6")
}

#[derive(Clone)]
pub(crate) enum LimitBy {
    Address,
    Token,
    Header(HeaderName),
}

impl FromStr for LimitBy {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let header = text.strip_prefix("header:").and_then(|name| name.trim().parse().ok());
        match text {
            "address" => Ok(Self::Address),
            "token" => Ok(Self::Token),
            _ => header.map(Self::Header).ok_or("expected address, token or header:NAME"),
        }
    }
}

/// `N/second`, `N/minute`, `N/hour`, `N/day` or `off`. All `N` may be spent at once.
#[derive(Clone, Copy)]
pub(crate) struct Rate(pub Option<Quota>);

#[derive(Clone, Copy)]
pub(crate) struct Quota {
    /// The size of a full allowance.
    pub burst: u32,
    /// The time in which one unit comes back.
    pub refill: Duration,
}

impl Rate {
    pub const DEFAULT_FOR_OPRF: Self =
        Self(Some(Quota { burst: 1000, refill: Duration::from_millis(3600) }));
}

impl FromStr for Rate {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        if text == "off" {
            return Ok(Self(None));
        }
        let quota = text.split_once('/').and_then(|(count, unit)| {
            let count: NonZeroU32 = count.parse().ok()?;
            let period = humantime::parse_duration(&format!("1{unit}")).ok();
            let period = period.filter(|_| unit.starts_with(char::is_alphabetic))?;
            let quota = Quota { burst: count.get(), refill: period / count.get() };
            Some(quota).filter(|quota| !quota.refill.is_zero())
        });
        quota.map(|quota| Self(Some(quota))).ok_or("expected a rate such as 600/minute, or off")
    }
}

/// Nothing inline and nothing from elsewhere, since a page that takes passwords must leak none.
const STRICT: &str = "default-src 'self'; script-src 'self' 'wasm-unsafe-eval'; \
    img-src 'self' data:; object-src 'none'; base-uri 'none'; form-action 'self'; \
    frame-ancestors 'self'";

/// The Content-Security-Policy of the files, if they have one.
#[derive(Clone)]
pub(crate) struct Policy(pub Option<HeaderValue>);

impl FromStr for Policy {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        const EXPECTED: &str = "expected strict, off, or a policy such as \"default-src 'self'\"";
        match text {
            "off" => Ok(Self(None)),
            "strict" => Ok(Self(Some(HeaderValue::from_static(STRICT)))),
            // A browser would ignore a misspelt name, and so run with no policy.
            _ if !text.contains('-') => Err(EXPECTED),
            _ => text.parse().map(Some).map(Self).map_err(|_| EXPECTED),
        }
    }
}

fn network(text: &str) -> Result<IpNet, &'static str> {
    let text = text.trim();
    let network = text.parse().or_else(|_| text.parse::<IpAddr>().map(IpNet::from));
    network.map_err(|_| "expected an IP address, or a network such as 10.0.0.0/8")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nonsense_is_not_a_rate() {
        for bad in ["", "10", "0/hour", "10/", "10/5s", "10/fortnight", "-1/s"] {
            assert!(bad.parse::<Rate>().is_err(), "{bad}");
        }
    }
}
