//! State that a forked process must not share with its parent.
//!
//! A prepared query that two processes both sent would show the server both of their rows. A child
//! must not use its parent's connections either, nor wait for a lock whose thread it does not have.

use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError, TryLockError};

static FORKS: AtomicU32 = AtomicU32::new(0);

/// Tells every client that this process is a new child. It is safe in a `pthread_atfork` handler.
///
/// Clients notice a fork by themselves, from the process id. This also covers a child that has
/// the id of an ancestor, in a new namespace or after that ancestor has ended.
pub fn note_fork() {
    FORKS.fetch_add(1, Ordering::Relaxed);
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Process {
    id: u32,
    forks: u32,
}

impl Process {
    fn current() -> Self {
        Self { id: std::process::id(), forks: FORKS.load(Ordering::Relaxed) }
    }
}

/// Makes a child's value from its parent's, which is missing if it was locked at the fork.
type Inherit<T> = fn(Option<&T>) -> T;

/// A mutex of which each process has its own, with a value of its own.
pub(super) struct PerProcess<T> {
    owner: Process,
    value: Mutex<T>,
    inherit: Inherit<T>,
    /// Set only in a descendant's memory, so the last of the chain is the newest process's.
    child: OnceLock<Box<Self>>,
}

impl<T> PerProcess<T> {
    pub fn new(value: T, inherit: Inherit<T>) -> Self {
        Self::of(Process::current(), value, inherit)
    }

    /// One that a child starts afresh.
    pub fn uninherited(value: T) -> Self
    where
        T: Default,
    {
        Self::new(value, |_| T::default())
    }

    /// One that a child gets a copy of, if it can.
    pub fn copied() -> Self
    where
        T: Clone + Default,
    {
        Self::new(T::default(), |parent| parent.cloned().unwrap_or_default())
    }

    pub fn lock(&self) -> MutexGuard<'_, T> {
        self.lock_as(Process::current())
    }

    fn of(owner: Process, value: T, inherit: Inherit<T>) -> Self {
        Self { owner, value: Mutex::new(value), inherit, child: OnceLock::new() }
    }

    fn lock_as(&self, process: Process) -> MutexGuard<'_, T> {
        let mut link = self;
        while link.owner != process || link.child.get().is_some() {
            link = link.child.get_or_init(|| Box::new(link.passed_to(process)));
        }
        link.value.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn passed_to(&self, child: Process) -> Self {
        let parent = match self.value.try_lock() {
            Ok(value) => Some(value),
            Err(TryLockError::Poisoned(value)) => Some(value.into_inner()),
            Err(TryLockError::WouldBlock) => None,
        };
        Self::of(child, (self.inherit)(parent.as_deref()), self.inherit)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const PARENT: Process = Process { id: 7, forks: 0 };
    const CHILD: Process = Process { id: 8, forks: 0 };

    fn generations() -> PerProcess<u32> {
        PerProcess::of(PARENT, 1, |parent| parent.map_or(0, |generation| generation + 1))
    }

    #[test]
    fn each_generation_inherits_once_even_under_an_ancestors_id() {
        let value = generations();
        let same_id = Process { forks: 1, ..PARENT };
        let seen = [PARENT, PARENT, CHILD, CHILD, PARENT, same_id].map(|it| *value.lock_as(it));
        assert_eq!(seen, [1, 1, 2, 2, 3, 4]);
    }

    #[test]
    fn a_child_does_not_wait_for_a_lock_that_was_held_at_the_fork() {
        let value = generations();
        let _held = value.lock_as(PARENT);
        assert_eq!(*value.lock_as(CHILD), 0);
    }
}
