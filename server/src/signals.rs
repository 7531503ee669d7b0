//! The signals that a person or a supervisor sends.

use std::io;

#[cfg(unix)]
use tokio::signal::unix::{self, SignalKind};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Signal {
    /// Stop, from a person at a terminal.
    Interrupt,
    /// Stop, from a supervisor.
    Terminate,
    /// Read the settings' files again.
    HangUp,
}

/// From its making on, these signals wait here and no longer end the process.
pub(crate) struct Signals {
    #[cfg(unix)]
    streams: [unix::Signal; 3],
}

#[cfg(unix)]
impl Signals {
    pub fn new() -> io::Result<Self> {
        let kinds = [SignalKind::interrupt(), SignalKind::terminate(), SignalKind::hangup()];
        let [interrupt, terminate, hang_up] = kinds.map(unix::signal);
        Ok(Self { streams: [interrupt?, terminate?, hang_up?] })
    }

    pub async fn next(&mut self) -> Signal {
        let [interrupt, terminate, hang_up] = &mut self.streams;
        tokio::select! {
            _ = interrupt.recv() => Signal::Interrupt,
            _ = terminate.recv() => Signal::Terminate,
            _ = hang_up.recv() => Signal::HangUp,
        }
    }
}

#[cfg(not(unix))]
impl Signals {
    pub fn new() -> io::Result<Self> {
        Ok(Self {})
    }

    pub async fn next(&mut self) -> Signal {
        if tokio::signal::ctrl_c().await.is_err() {
            std::future::pending::<()>().await;
        }
        Signal::Interrupt
    }
}

/// Linux drops the signals that a container's first process has no handler for. This has such a
/// process end on them as any other would, with the status that a shell reports for that.
pub(crate) fn end_on_signal_as_first_process() -> io::Result<()> {
    if std::process::id() != 1 {
        return Ok(());
    }
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let mut signals = runtime.block_on(async { Signals::new() })?;
    std::thread::Builder::new().name("signals".into()).spawn(move || {
        let number = match runtime.block_on(signals.next()) {
            Signal::HangUp => 1,
            Signal::Interrupt => 2,
            Signal::Terminate => 15,
        };
        std::process::exit(128 + number)
    })?;
    Ok(())
}
