//! Plain HTTP lookups, for programs in any language.
//!
//! The proxy runs on the caller's own machine and does the client's work. It sees every key, so
//! it logs no request and keeps no result.

mod catalog;
mod guard;
mod health;
mod lists;
mod observe;
mod options;
mod range;
mod router;
mod routes;

use std::net::IpAddr;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use anyhow::{Error, Result};

use self::catalog::Catalog;
use self::guard::Allowed;
use self::health::Health;
pub(crate) use self::options::Options;
use crate::client::Client;
use crate::http::daemon::{Daemon, runtime};
use crate::http::net::listener::{ConnectionLimits, Listener};
use crate::http::net::tls;
use crate::http::observe::{Metrics, start_logs};

const SWEEP_INTERVAL: Duration = Duration::from_secs(5);

/// Serves until a signal says to stop.
pub(crate) fn serve(client: Client, options: &Options) -> Result<()> {
    start_logs(&options.log);
    runtime()?.block_on(run(Arc::new(Catalog::new(client, options.datasets.clone())), options))
}

async fn run(catalog: Arc<Catalog>, options: &Options) -> Result<()> {
    let mut daemon = Daemon::new()?;
    let (health, metrics) = (Arc::new(Health::new(catalog.clone())), Arc::new(Metrics::start()?));
    let probes = router::probes(health.clone(), metrics.clone());

    let identity = tls::identity(&options.tls_cert, &options.tls_key)?;
    let listener = Listener::bind(&options.listen, identity).await?;
    if listener.ip.is_some_and(|ip| !ip.is_loopback()) {
        let clear =
            if listener.tls.is_none() { ", and their keys travel to it in clear" } else { "" };
        tracing::warn!("other machines can reach the proxy{clear}");
    }
    let routes = router::public(catalog, probes.clone(), allowed(options, listener.ip)?.into());
    daemon.serve("Listening", listener, routes, ConnectionLimits::DEFAULT);
    if let Some(address) = &options.admin_listen {
        let admin = Listener::bind(address, None).await?;
        daemon.serve("Admin", admin, probes, ConnectionLimits::DEFAULT);
    }

    daemon.announcement()();
    let start = async {
        // It logs what is amiss. The proxy starts all the same, as its server may come up later.
        let _ = health.check().await;
        loop {
            tokio::time::sleep(SWEEP_INTERVAL).await;
            metrics.sweep();
        }
    };
    daemon.run(start, || health.is_stopping.store(true, Ordering::Relaxed), &options.shutdown).await
}

fn allowed(options: &Options, listening_on: Option<IpAddr>) -> Result<Allowed> {
    let own_host = match listening_on {
        // No page can reach a Unix socket, and its clients make up a host.
        None => "*".into(),
        Some(ip) if ip.is_unspecified() => "localhost".into(),
        Some(IpAddr::V6(ip)) => format!("[{ip}]"),
        Some(ip) => ip.to_string(),
    };
    let hosts = [&options.allow_host[..], &[own_host.parse().map_err(Error::msg)?]].concat();
    Ok(Allowed { hosts, origins: options.allow_origin.clone() })
}
