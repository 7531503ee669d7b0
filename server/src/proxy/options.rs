//! The settings of a proxy, as flags and variables.
//!
//! Those that a server has too, with another meaning, start with `UNASKED_PROXY_`. A proxy that
//! took a server's `UNASKED_LISTEN` from the image would open itself to the network.

use std::path::PathBuf;

use crate::http::Shutdown;
use crate::http::observe::LogOptions;
use crate::http::origins::{HostPattern, OriginPattern};

#[derive(clap::Args)]
#[group(skip)]
pub(crate) struct Options {
    /// HOST:PORT or unix:PATH to listen on. The proxy sees every key, so keep it on this machine
    #[arg(long, env = "UNASKED_PROXY_LISTEN", value_name = "ADDRESS")]
    #[arg(default_value = "127.0.0.1:8081")]
    pub listen: String,
    /// A second address, with only /metrics and the probes
    #[arg(long, env = "UNASKED_PROXY_ADMIN_LISTEN", value_name = "ADDRESS")]
    pub admin_listen: Option<String>,
    /// Use only this dataset; repeat it for several [default: all]
    #[arg(long = "dataset", env = "UNASKED_PROXY_DATASET", value_name = "NAME")]
    pub datasets: Vec<String>,
    /// Answer to this host name too, beside localhost; repeat it for several
    #[arg(long, env = "UNASKED_PROXY_ALLOW_HOST", value_name = "NAME", value_delimiter = ',')]
    pub allow_host: Vec<HostPattern>,
    /// Let the pages of this origin call the proxy; repeat it for several
    #[arg(long, env = "UNASKED_PROXY_ALLOW_ORIGIN", value_name = "ORIGIN", value_delimiter = ',')]
    #[arg(value_parser = some_origin)]
    pub allow_origin: Vec<OriginPattern>,
    /// Serve HTTPS with this PEM certificate chain
    #[arg(long, env = "UNASKED_PROXY_TLS_CERT", value_name = "FILE", requires = "tls_key")]
    pub tls_cert: Option<PathBuf>,
    /// The certificate's PEM private key
    #[arg(long, env = "UNASKED_PROXY_TLS_KEY", value_name = "FILE", requires = "tls_cert")]
    pub tls_key: Option<PathBuf>,
    #[command(flatten)]
    pub shutdown: Shutdown,
    #[command(flatten)]
    pub log: LogOptions,
}

fn some_origin(text: &str) -> Result<OriginPattern, &'static str> {
    match text.parse()? {
        OriginPattern::Any => Err("every page on the web could then make lookups; name an origin"),
        pattern => Ok(pattern),
    }
}
