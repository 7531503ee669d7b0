//! A server from start to stop.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use tokio::task::spawn_blocking;
use tokio::time::timeout;

use super::daemon::{Daemon, runtime};
use super::net::listener::Listener;
use super::net::tls;
use super::observe;
use super::options::Options;
use super::routes::access::Gate;
use super::routes::app::{App, Phase};
use super::routes::router;
use super::serving::folders::{FolderOptions, Folders};
use super::serving::gateway::Gateway;
use super::serving::shards::{ShardOptions, Shards};
use super::serving::source::Finder;

/// The addresses are printed after this long at most. A small dataset loads sooner, so a server that
/// cannot serve it fails without ever saying that it listens.
const ANNOUNCE_WITHIN: Duration = Duration::from_millis(500);

/// Serves datasets from this machine's disk, until a signal says to stop.
pub(crate) fn serve(folders: FolderOptions, options: &Options) -> Result<()> {
    observe::start_logs(&options.log);
    runtime()?.block_on(run(Box::new(Folders::new(folders)?), options))
}

/// Serves the datasets that shards hold between them, until a signal says to stop.
pub(crate) fn gateway(shards: &ShardOptions, options: &Options) -> Result<()> {
    observe::start_logs(&options.log);
    let runtime = runtime()?;
    let shards = Shards::new(shards, options.limits.queue.get(), runtime)?;
    runtime.block_on(run(Box::new(Gateway(shards.into())), options))
}

async fn run(finder: Box<dyn Finder>, options: &Options) -> Result<()> {
    let mut daemon = Daemon::new()?;
    let (app, gate) = (App::new(finder, options)?, Gate::new(&options.access)?);
    if !options.wait {
        let datasets = app.datasets.clone();
        // This may download a dataset, or wait for the shards.
        let opening = daemon.unless_stopped(spawn_blocking(move || datasets.open_all()));
        let Some(opened) = opening.await else { return Ok(()) };
        opened??;
    }
    listen(&mut daemon, &app, gate, options).await?;

    let announce = daemon.announcement();
    let start = async {
        let app = app.clone();
        let mut starting = spawn_blocking(move || app.start());
        let early = timeout(ANNOUNCE_WITHIN, &mut starting).await.ok().transpose()?.transpose()?;
        announce();
        if early.is_none() { starting.await? } else { Ok(()) }
    };
    let on_stop = || _ = app.phase.send_replace(Phase::Stopping);
    daemon.run(start, on_stop, &options.shutdown).await
}

async fn listen(daemon: &mut Daemon, app: &Arc<App>, gate: Gate, options: &Options) -> Result<()> {
    let Options { access, limits, .. } = options;
    if let Some(tokens) = gate.tokens() {
        daemon.follow(tokens);
    }
    let router = router::public(app, gate, options)?;
    let identity = tls::identity(&access.tls_cert, &access.tls_key)?;
    let public = Listener::bind(&options.listen, identity).await?;
    daemon.serve("Listening", public, router, limits.for_connections());
    if let Some(address) = &options.admin_listen {
        let admin = Listener::bind(address, None).await?;
        daemon.serve("Admin", admin, router::admin(app), limits.for_connections());
    }
    Ok(())
}
