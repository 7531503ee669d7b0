//! The disk and memory that a build takes, so that it can stop before it starts.

use std::path::Path;

use anyhow::{Result, ensure};
use indicatif::HumanBytes;
use sysinfo::System;
use unasked_core::layout::{self, Census, LayoutSpec};
use unasked_core::protocol::{Plan, PlanOptions};

use super::planning::{choose_layout, with_headroom};
use super::scratch::TABLE_IN_MEMORY;
use super::sorter::{HELD_BYTES, PARTS, SORTING_BYTES};
use super::table::served_bytes;

/// An engine's working memory, for each thread.
const ENGINE_BYTES: u64 = 96 << 20;

/// About what a build takes at its peak.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Needs {
    /// Free disk space, in addition to any version that is there already.
    pub disk_bytes: u64,
    /// Memory, not counting the page cache.
    pub memory_bytes: u64,
    /// The finished dataset, on disk and in a server's memory.
    pub dataset_bytes: u64,
}

impl Needs {
    /// The needs of a build whose records have not been read yet, from an estimate of them.
    pub fn of(census: &Census, options: &PlanOptions) -> Result<Self> {
        let (plan, candidate) = choose_layout(&with_headroom(census, true), options)?;
        let entry_bytes = if census.bytes() == 0 { 24 } else { 48 };
        let staged_bytes = census.bytes() + entry_bytes * census.records();
        // Whether a ledger fits is checked later, since the operator may do without one.
        Self::of_plan(&plan, &candidate, census, options, staged_bytes, false)
    }

    pub(super) fn of_plan(
        plan: &Plan,
        candidate: &LayoutSpec,
        census: &Census,
        options: &PlanOptions,
        staged_bytes: u64,
        ledger: bool,
    ) -> Result<Self> {
        let (records, table_bytes) = (census.records(), served_bytes(candidate, options)?);
        let ledger_bytes = if ledger { census.bytes() + 36 * records } else { 0 };
        let dataset_bytes = plan.cost.held_bytes();
        // Growing vectors hold up to twice what is in them.
        let sorting = (2 * HELD_BYTES as u64)
            .max(2 * staged_bytes / PARTS as u64)
            .max(SORTING_BYTES.min(staged_bytes / 64));
        let filling = sorting.min(96 * records) + layout::working_bytes(candidate, records)?;
        let threads = rayon::current_num_threads() as u64;
        let preprocessing = (threads * ENGINE_BYTES).min(4 * dataset_bytes) + plan.cost.sizes.hint;
        Ok(Self {
            // The staged records are gone before the first segment is written.
            disk_bytes: table_bytes + ledger_bytes + staged_bytes.max(dataset_bytes),
            memory_bytes: table_bytes.min(TABLE_IN_MEMORY) + filling.max(preprocessing),
            dataset_bytes,
        })
    }

    /// Fails if this machine lacks the disk or memory to build in `folder`, which need not exist
    /// yet. A figure that the system does not report is taken to be enough.
    pub fn check(&self, folder: &Path) -> Result<()> {
        let folder = std::path::absolute(folder)?;
        if let Some(free) = folder.ancestors().find_map(|path| fs4::available_space(path).ok()) {
            ensure!(
                self.disk_bytes <= free,
                "the build needs about {} of disk, and {} has {} free; --force goes on anyway",
                HumanBytes(self.disk_bytes),
                folder.display(),
                HumanBytes(free)
            );
        }
        let mut system = System::new();
        system.refresh_memory();
        let allowed = system.cgroup_limits().map_or(u64::MAX, |limits| limits.total_memory);
        let free = system.available_memory().min(allowed);
        ensure!(
            free == 0 || self.memory_bytes <= free,
            "the build needs about {} of memory, and {} is available; fewer --threads need less, \
             and --force goes on anyway",
            HumanBytes(self.memory_bytes),
            HumanBytes(free)
        );
        Ok(())
    }
}
