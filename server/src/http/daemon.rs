//! What the server and the proxy share as processes: listeners, signals and an orderly stop.

use std::io::Write;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use axum::Router;
use tokio::runtime::Runtime;
use tokio::sync::watch;
use tokio::time::{sleep, timeout};

use super::net::listener::{ConnectionLimits, Listener};
use super::options::Shutdown;
use super::reload::Reload;
use crate::signals::{Signal, Signals};

/// How often the files of tokens and certificates are looked at.
const RELOAD_INTERVAL: Duration = Duration::from_secs(2);

/// The runtime lasts until the process ends. Shutting it down would wait for a table that is still
/// loading, and would break the timers of the threads that follow new versions.
pub(crate) fn runtime() -> Result<&'static Runtime> {
    Ok(Box::leak(Box::new(Runtime::new()?)))
}

pub(crate) struct Daemon {
    signals: Signals,
    stop: watch::Sender<()>,
    settings: Vec<Arc<dyn Reload>>,
    /// The lines that say where the listeners are.
    addresses: String,
}

impl Daemon {
    pub fn new() -> Result<Self> {
        let (settings, addresses) = Default::default();
        Ok(Self { signals: Signals::new()?, stop: watch::Sender::new(()), settings, addresses })
    }

    /// Reloads a setting on SIGHUP, and whenever its files change.
    pub fn follow(&mut self, setting: Arc<dyn Reload>) {
        self.settings.push(setting.clone());
        tokio::spawn(async move {
            loop {
                sleep(RELOAD_INTERVAL).await;
                let setting = setting.clone();
                let _ = tokio::task::spawn_blocking(move || setting.reload(false)).await;
            }
        });
    }

    /// Answers the listener's connections until the stop. `role` starts the line with its address.
    pub fn serve(&mut self, role: &str, listener: Listener, app: Router, limits: ConnectionLimits) {
        // Shells often allow a process 1,024 files until it asks for more.
        let _ = rlimit::increase_nofile_limit(u64::from(limits.max_connections) * 2 + 1024);
        self.addresses += &format!("{role} on {}\n", listener.url);
        if let Some(identity) = listener.tls.clone() {
            self.follow(identity);
        }
        tokio::spawn(listener.serve(app, limits, self.stop.subscribe()));
    }

    /// Gives a step that prints the addresses.
    pub fn announcement(&self) -> impl FnOnce() + use<> {
        let addresses = self.addresses.clone();
        // A closed standard output is no reason to stop.
        move || drop(std::io::stdout().write_all(addresses.as_bytes()))
    }

    /// Gives the result of a step, or nothing if a signal says to stop first.
    pub async fn unless_stopped<T>(&mut self, step: impl Future<Output = T>) -> Option<T> {
        tokio::select! {
            outcome = step => Some(outcome),
            _ = self.stop_signal() => None,
        }
    }

    /// Runs `start`, and goes on until that fails or a signal says to stop. It then calls
    /// `on_stop`, and lets the requests under way finish.
    pub async fn run(
        mut self,
        start: impl Future<Output = Result<()>>,
        on_stop: impl FnOnce(),
        shutdown: &Shutdown,
    ) -> Result<()> {
        let signal = tokio::select! {
            Err(failure) = start => return Err(failure),
            signal = self.stop_signal() => signal,
        };
        tracing::info!("stopping");
        on_stop();
        let stop = self.stop.clone();
        let winding_down = async {
            if signal == Signal::Terminate {
                sleep(shutdown.shutdown_delay).await;
            }
            stop.send_replace(());
            if timeout(shutdown.shutdown_timeout, stop.closed()).await.is_err() {
                tracing::warn!("some requests were not finished within --shutdown-timeout");
            }
        };
        self.unless_stopped(winding_down).await;
        Ok(())
    }

    async fn stop_signal(&mut self) -> Signal {
        loop {
            let signal = self.signals.next().await;
            if signal != Signal::HangUp {
                return signal;
            }
            for setting in self.settings.clone() {
                tokio::task::spawn_blocking(move || setting.reload(true));
            }
        }
    }
}
