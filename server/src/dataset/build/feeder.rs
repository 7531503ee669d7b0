//! Hands items to a second thread in batches, so that the first can go on reading.

use std::sync::mpsc::{SyncSender, sync_channel};
use std::thread::JoinHandle;

use anyhow::{Context, Result};

const BATCH_ITEMS: usize = 1 << 13;
const WAITING_BATCHES: usize = 64;

/// Feeds items of type `T` to a consumer of type `C`.
pub(super) struct Feeder<T, C> {
    batch: Vec<T>,
    /// It is gone once the consumer has been waited for.
    running: Option<Running<T, C>>,
}

struct Running<T, C> {
    batches: SyncSender<Vec<T>>,
    thread: JoinHandle<Result<C>>,
}

impl<T: Send + 'static, C: Send + 'static> Feeder<T, C> {
    pub fn start(mut consumer: C, consume: fn(&mut C, &[T]) -> Result<()>) -> Self {
        let (batches, received) = sync_channel::<Vec<T>>(WAITING_BATCHES);
        let thread = std::thread::spawn(move || {
            received.iter().try_for_each(|batch| consume(&mut consumer, &batch)).map(|()| consumer)
        });
        Self { batch: Vec::new(), running: Some(Running { batches, thread }) }
    }

    /// A failure may be that of an earlier item.
    #[inline]
    pub fn push(&mut self, item: T) -> Result<()> {
        self.batch.push(item);
        if self.batch.len() < BATCH_ITEMS || self.send() { Ok(()) } else { self.wait().map(drop) }
    }

    /// The consumer, once it has had every item.
    pub fn finish(mut self) -> Result<C> {
        self.send();
        self.wait()
    }

    /// Whether the consumer is still running.
    fn send(&mut self) -> bool {
        let batch = std::mem::replace(&mut self.batch, Vec::with_capacity(BATCH_ITEMS));
        self.running.as_ref().is_some_and(|running| running.batches.send(batch).is_ok())
    }

    fn wait(&mut self) -> Result<C> {
        let Running { batches, thread } =
            self.running.take().context("an earlier record failed")?;
        drop(batches);
        thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }
}

/// The consumer may be writing to a folder that is about to be removed.
impl<T, C> Drop for Feeder<T, C> {
    fn drop(&mut self) {
        if let Some(Running { batches, thread }) = self.running.take() {
            drop(batches);
            let _ = thread.join();
        }
    }
}
