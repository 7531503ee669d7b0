//! Accepts connections, and bounds how many there are and how long each may stall.

use std::io;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use axum::{Extension, Router};
use hyper::server::conn::http1;
use hyper_util::rt::TokioIo;
use hyper_util::service::TowerToHyperService;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite};
use tokio::sync::{Notify, watch};
use tokio::time::timeout;
use tokio_rustls::TlsAcceptor;
use tower::Layer;

use super::fair_pool::FairPool;
use super::head_timer::{HeadTimer, Rules};
use super::socket::{Socket, Stream};
use super::tls::Identity;
use super::watched_stream::WatchedStream;
use crate::http::observe;

/// Connections past the limit that get one brief request each, so that a probe is answered and
/// a client is told to retry. Any more are closed at once: left waiting in the system's backlog,
/// they would stand in the way of other clients.
const SPARE_CONNECTIONS: usize = 64;
const BRIEF_TIMEOUT: Duration = Duration::from_secs(2);
const MAX_HEADER_BYTES: usize = 64 << 10;

/// The other end of a connection.
#[derive(Clone)]
pub(crate) struct Peer {
    pub address: IpAddr,
    /// Whether the connection has only a spare place.
    pub over_limit: bool,
    /// Closes the connection.
    pub hang_up: Arc<Notify>,
}

#[derive(Clone, Copy)]
pub(crate) struct ConnectionLimits {
    pub max_connections: u32,
    pub header_timeout: Duration,
    pub idle_timeout: Duration,
    pub body_timeout: Duration,
}

impl ConnectionLimits {
    /// The idle timeout outlasts those of common load balancers, of which Google's is ten minutes.
    pub const DEFAULT: Self = Self {
        max_connections: 4096,
        header_timeout: Duration::from_secs(30),
        idle_timeout: Duration::from_secs(11 * 60),
        body_timeout: Duration::from_secs(2 * 60),
    };
}

pub(crate) struct Listener {
    socket: Socket,
    pub tls: Option<Identity>,
    pub url: String,
    /// A Unix socket has none.
    pub ip: Option<IpAddr>,
}

impl Listener {
    pub async fn bind(address: &str, tls: Option<Identity>) -> Result<Self> {
        let socket = Socket::bind(address).await?;
        let (url, ip) = socket.address(if tls.is_some() { "https" } else { "http" })?;
        Ok(Self { socket, tls, url, ip })
    }

    /// Serves until `stop` changes. Every connection holds a receiver of it until it has closed.
    pub async fn serve(self, app: Router, limits: ConnectionLimits, mut stop: watch::Receiver<()>) {
        let regular = FairPool::new(limits.max_connections as usize);
        let spare = FairPool::new(SPARE_CONNECTIONS);
        loop {
            let (mut stream, address) = tokio::select! {
                next = self.accept() => next,
                // The socket goes before `stop` does, so that its file is gone when the process ends.
                _ = stop.changed() => return drop(self),
            };
            let hang_up = Arc::new(Notify::new());
            let place = regular.claim(address.into(), 1, &hang_up);
            let over_limit = place.is_none();
            let Some(place) = place.or_else(|| spare.claim(address.into(), 1, &hang_up)) else {
                continue;
            };
            let connection = Connection {
                app: app.clone(),
                peer: Peer { address, over_limit, hang_up: hang_up.clone() },
                header_timeout: if over_limit { BRIEF_TIMEOUT } else { limits.header_timeout },
                idle_timeout: limits.idle_timeout,
                connections: regular.clone(),
                body_timeout: if over_limit { BRIEF_TIMEOUT } else { limits.body_timeout },
                stop: stop.clone(),
            };
            let tls = self.tls.as_ref().map(|identity| identity.get().into());
            tokio::spawn(async move {
                observe::connections(1);
                tokio::select! {
                    () = connection.run(&mut *stream, tls) => {}
                    () = hang_up.notified() => stream.discard_unsent(),
                }
                drop(place);
                observe::connections(-1);
            });
        }
    }

    async fn accept(&self) -> (Box<dyn Stream>, IpAddr) {
        loop {
            match self.socket.accept().await {
                Ok(accepted) => return accepted,
                Err(error) if error.kind() == io::ErrorKind::ConnectionAborted => {}
                Err(error) => {
                    // Usually the lack of file descriptors, which passes.
                    tracing::warn!(%error, "cannot accept a connection");
                    tokio::time::sleep(Duration::from_millis(200)).await;
                }
            }
        }
    }
}

struct Connection {
    app: Router,
    peer: Peer,
    header_timeout: Duration,
    idle_timeout: Duration,
    connections: Arc<FairPool>,
    body_timeout: Duration,
    stop: watch::Receiver<()>,
}

impl Connection {
    async fn run(mut self, stream: &mut dyn Stream, tls: Option<TlsAcceptor>) {
        let guarded = WatchedStream::new(stream, self.body_timeout);
        let timer = HeadTimer::new(Rules {
            header_timeout: self.header_timeout,
            idle_timeout: self.idle_timeout,
            reads: guarded.reads.clone(),
            connections: self.connections.clone(),
        });
        let closed_politely = match tls {
            None => self.speak_http(guarded, timer).await,
            Some(tls) => match timeout(self.header_timeout, tls.accept(guarded)).await {
                Ok(Ok(secured)) => self.speak_http(secured, timer).await,
                _ => false,
            },
        };
        if closed_politely {
            // Closing on unread bytes sends a reset. A browser reads a refusal only once its
            // upload is done, and would see the reset in its place.
            let mut discarded = vec![0; 16 << 10];
            let drain = async {
                while let Ok(Ok(1..)) = timeout(BRIEF_TIMEOUT, stream.read(&mut discarded)).await {}
            };
            let _ = timeout(self.body_timeout, drain).await;
        }
    }

    /// Gives whether the connection ended after a response, and not by an error or a shutdown.
    async fn speak_http(
        &mut self,
        stream: impl AsyncRead + AsyncWrite + Unpin,
        timer: HeadTimer,
    ) -> bool {
        let service =
            TowerToHyperService::new(Extension(self.peer.clone()).layer(self.app.clone()));
        let connection = http1::Builder::new()
            .timer(timer)
            .header_read_timeout(self.header_timeout)
            .max_buf_size(MAX_HEADER_BYTES)
            .keep_alive(!self.peer.over_limit)
            // Bodies are sent from where they lie. A copy would count against no limit.
            .writev(true)
            .serve_connection(TokioIo::new(stream), service);
        let mut connection = std::pin::pin!(connection);
        tokio::select! {
            // A request that has arrived is read, and so finished, before a shutdown is noticed.
            biased;
            ended = &mut connection => return ended.is_ok(),
            _ = self.stop.changed() => connection.as_mut().graceful_shutdown(),
        }
        let _ = connection.await;
        false
    }
}
