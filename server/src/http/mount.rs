//! The server's routes, for an axum app of your own. `examples/own_app.rs` is a whole program.

use std::ffi::OsString;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use axum::Router;
use axum::extract::{ConnectInfo, Request};
use axum::middleware::map_request;
use clap::{Args, Command, FromArgMatches};

use super::net::caller::{Caller, ClientId};
use super::routes::app::App;
use super::routes::router::mountable;
use super::serving::folders::{FolderOptions, Folders};
use crate::Error;

/// Each is as the flag of that name on `unasked serve`, and all else has that command's default.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// Threads that answer each dataset's queries.
    pub threads: Option<NonZeroUsize>,
    /// Where the OPRF key files are.
    pub key_folder: Option<PathBuf>,
    /// Queries and key uploads that one client may send, such as `600/minute`.
    pub rate_limit: Option<String>,
    /// Credentials or protected keys that one client may try.
    pub oprf_rate_limit: Option<String>,
}

/// Whom the limits count a request against. Your middleware adds it to the request's extensions.
///
/// Without one they go by axum's `ConnectInfo<SocketAddr>`, and without that too all requests
/// count as one client's.
#[derive(Clone, Debug)]
pub struct ClientName(pub String);

/// The routes under `/v1` for these datasets, or folders of datasets. They have no tokens and no
/// CORS headers, which are left to your middleware.
///
/// This blocks until every dataset is loaded. Threads then follow new versions and new datasets,
/// until the router is dropped.
pub fn router(
    datasets: impl IntoIterator<Item = impl AsRef<Path>>,
    options: Options,
) -> Result<Router, Error> {
    let datasets: Vec<_> = datasets.into_iter().map(|path| path.as_ref().into()).collect();
    let (folders, options) = as_flags(datasets, options)?;
    // Object storage runs on a runtime of its own, which a thread of the caller's cannot enter.
    let starting = std::thread::spawn(move || {
        let app = App::new(Box::new(Folders::new(folders)?), &options)?;
        app.datasets.open_all()?;
        app.start().map(|()| app)
    });
    let app = starting.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
    Ok(mountable(&app).route_layer(map_request(name_the_caller)))
}

/// Takes the command's defaults and checks, and none of its environment variables.
fn as_flags(
    datasets: Vec<OsString>,
    Options { threads, key_folder, rate_limit, oprf_rate_limit }: Options,
) -> anyhow::Result<(FolderOptions, super::Options)> {
    anyhow::ensure!(!datasets.is_empty(), "name a dataset, or a folder of datasets");
    let flags: [(_, Option<OsString>); _] = [
        ("--threads", threads.map(|threads| threads.to_string().into())),
        ("--key-folder", key_folder.map(Into::into)),
        ("--rate-limit", rate_limit.map(Into::into)),
        ("--oprf-rate-limit", oprf_rate_limit.map(Into::into)),
    ];
    let flags = flags.into_iter().filter_map(|(name, value)| Some([name.into(), value?]));
    let command = Command::new("serve").no_binary_name(true).disable_help_flag(true);
    let command = super::Options::augment_args(FolderOptions::augment_args(command));
    let arguments = flags.flatten().chain(["--".into()]).chain(datasets);
    let matches = command.mut_args(|flag| flag.env(None)).try_get_matches_from(arguments)?;
    Ok((FolderOptions::from_arg_matches(&matches)?, super::Options::from_arg_matches(&matches)?))
}

async fn name_the_caller(mut request: Request) -> Request {
    let known = request.extensions_mut();
    let client = match (known.get(), known.get::<ConnectInfo<SocketAddr>>()) {
        (Some(ClientName(name)), _) => ClientId::Named(blake3::hash(name.as_bytes())),
        (None, Some(ConnectInfo(peer))) => peer.ip().into(),
        (None, None) => IpAddr::from(Ipv4Addr::UNSPECIFIED).into(),
    };
    known.insert(Caller::new(client, Arc::default()));
    request
}
