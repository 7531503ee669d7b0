//! Settings that come from files, and follow them while the process runs.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::SystemTime;

use anyhow::Result;
use arc_swap::ArcSwap;

pub(crate) struct Reloaded<T> {
    /// What it is, for the log.
    name: &'static str,
    files: Vec<PathBuf>,
    read: Box<dyn Fn() -> Result<T> + Send + Sync>,
    current: ArcSwap<T>,
    /// Each file's time and length, from just before they were last read.
    stamps: Mutex<Stamps>,
}

type Stamps = Vec<Option<(SystemTime, u64)>>;

impl<T> Reloaded<T> {
    pub fn new(
        name: &'static str,
        files: Vec<PathBuf>,
        read: impl Fn() -> Result<T> + Send + Sync + 'static,
    ) -> Result<Arc<Self>> {
        let stamps = Mutex::new(stamps_of(&files));
        let current = ArcSwap::from_pointee(read()?);
        Ok(Arc::new(Self { name, files, read: Box::new(read), current, stamps }))
    }

    pub fn get(&self) -> Arc<T> {
        self.current.load_full()
    }
}

pub(crate) trait Reload: Send + Sync {
    /// Reads the files again, if they have changed or `always`. A failure changes nothing.
    fn reload(&self, always: bool);
}

impl<T: Send + Sync> Reload for Reloaded<T> {
    fn reload(&self, always: bool) {
        let mut stamps = self.stamps.lock().unwrap_or_else(PoisonError::into_inner);
        let before = std::mem::replace(&mut *stamps, stamps_of(&self.files));
        if before == *stamps && !always {
            return;
        }
        match (self.read)() {
            Ok(next) => {
                self.current.store(next.into());
                tracing::info!("reloaded {}", self.name);
            }
            Err(error) => {
                tracing::error!(error = format!("{error:#}"), "keeping {} from before", self.name);
            }
        }
    }
}

/// A pipe has no stamp, since it can be read only once.
fn stamps_of(files: &[PathBuf]) -> Stamps {
    let stamp = |file: &PathBuf| {
        let found = file.metadata().ok().filter(|found| found.is_file())?;
        Some((found.modified().ok()?, found.len()))
    };
    files.iter().map(stamp).collect()
}
