//! Sorts more entries than fit in memory.
//!
//! An entry starts with a hash, so its top bits spread the entries evenly over parts, each small
//! enough to sort alone. No merge is needed, and the disk holds each entry once.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use rayon::prelude::*;
use tempfile::TempDir;
use unasked_core::ErrorKind;

use super::progress::{Progress, Stage};
use super::scratch::cannot_write;

const PART_BITS: u32 = 10;
pub(super) const PARTS: usize = 1 << PART_BITS;
/// Entries go to disk whenever this many bytes of them are held.
pub(super) const HELD_BYTES: usize = 64 << 20;
/// Several parts are sorted at once, in about this much memory at most.
pub(super) const SORTING_BYTES: u64 = 256 << 20;

/// Entries of `N` words.
pub(super) struct Sorter<const N: usize> {
    held: Vec<Vec<[u64; N]>>,
    held_entries: usize,
    most_held: usize,
    scratch: PathBuf,
    /// A file for each part, once the entries have outgrown memory.
    spill: Option<TempDir>,
    entries: u64,
}

impl<const N: usize> Sorter<N> {
    pub fn new(scratch: &Path, held_bytes: usize) -> Self {
        Self {
            held: vec![Vec::new(); PARTS],
            held_entries: 0,
            most_held: held_bytes / size_of::<[u64; N]>(),
            scratch: scratch.into(),
            spill: None,
            entries: 0,
        }
    }

    pub fn len(&self) -> u64 {
        self.entries
    }

    pub fn disk_bytes(&self) -> u64 {
        if self.spill.is_some() { self.entries * size_of::<[u64; N]>() as u64 } else { 0 }
    }

    #[inline]
    pub fn push(&mut self, entry: [u64; N]) -> Result<()> {
        self.held[(entry[0] >> (64 - PART_BITS)) as usize].push(entry);
        self.entries += 1;
        self.held_entries += 1;
        if self.held_entries > self.most_held {
            self.flush().with_context(|| cannot_write(&self.scratch))?;
        }
        Ok(())
    }

    fn flush(&mut self) -> io::Result<()> {
        let folder = self.spill.take().map_or_else(|| tempfile::tempdir_in(&self.scratch), Ok)?;
        let folder = self.spill.insert(folder);
        for (part, held) in self.held.iter_mut().enumerate() {
            // Opened anew each time, since a process may have fewer descriptors than parts.
            let mut file = File::options().create(true).append(true).open(path(folder, part))?;
            file.write_all(bytes(held))?;
            held.clear();
            held.shrink_to(2 * self.most_held / PARTS);
        }
        self.held_entries = 0;
        Ok(())
    }

    /// Sorts each part, and lets `keep` remove entries from it. The parts come in order.
    pub fn sort(
        &mut self,
        progress: Progress,
        mut keep: impl FnMut(&mut Vec<[u64; N]>) -> Result<()>,
    ) -> Result<()> {
        if self.spill.is_some() {
            self.flush().with_context(|| cannot_write(&self.scratch))?;
            self.held.fill(Vec::new());
        }
        let part_bytes = self.entries / PARTS as u64 * size_of::<[u64; N]>() as u64;
        let at_once = (SORTING_BYTES / (2 * part_bytes + 1)) as usize;
        let at_once = at_once.clamp(1, rayon::current_num_threads());
        // For each part that is being sorted, its entries and room to move them to.
        let mut buffers = vec![(Vec::new(), Vec::new()); at_once];
        let (spill, scratch) = (self.spill.as_ref(), &self.scratch);
        self.entries = 0;
        for (held, first) in self.held.chunks_mut(at_once).zip((0..).step_by(at_once)) {
            let parts = held.iter_mut().zip(&mut buffers).zip(first..);
            let mut parts: Vec<_> = parts
                .map(|((held, (loaded, spare)), part)| {
                    (part, if spill.is_some() { loaded } else { held }, spare)
                })
                .collect();
            parts.par_iter_mut().try_for_each(|(part, entries, spare)| {
                spill.map_or(Ok(()), |folder| load(folder, *part, entries))?;
                sort_part(entries, spare);
                anyhow::Ok(())
            })?;
            for (_, entries, _) in &mut parts {
                keep(entries)?;
                self.entries += entries.len() as u64;
            }
            if let Some(folder) = spill {
                let written = parts
                    .par_iter()
                    .try_for_each(|(part, entries, _)| overwrite(folder, *part, entries));
                written.with_context(|| cannot_write(scratch))?;
            }
            progress(Stage::Sorting, (first + parts.len()) as u64, PARTS as u64);
        }
        Ok(())
    }

    /// Visits the parts in order. Entries with the same first word are in the same part.
    pub fn scan(
        &self,
        mut visit: impl FnMut(&[[u64; N]]) -> unasked_core::Result<()>,
    ) -> unasked_core::Result<()> {
        let Some(folder) = &self.spill else {
            return self.held.iter().try_for_each(|it| visit(it));
        };
        let (mut current, mut next) = (Vec::new(), Vec::new());
        load(folder, 0, &mut current)?;
        for following in 1..PARTS {
            let mut loaded = Ok(());
            rayon::in_place_scope(|scope| {
                scope.spawn(|_| loaded = load(folder, following, &mut next));
                visit(&current)
            })?;
            loaded?;
            std::mem::swap(&mut current, &mut next);
        }
        visit(&current)
    }
}

/// A counting sort by the hash's next bits leaves runs of a few entries, which are quick to finish.
fn sort_part<const N: usize>(entries: &mut Vec<[u64; N]>, spare: &mut Vec<[u64; N]>) {
    let bits = entries.len().max(2).ilog2();
    let slot = |entry: &[u64; N]| (entry[0] << PART_BITS >> (64 - bits)) as usize;
    let mut ends = vec![0; (1 << bits) + 1];
    entries.iter().for_each(|entry| ends[slot(entry) + 1] += 1);
    (1..ends.len()).for_each(|at| ends[at] += ends[at - 1]);
    spare.resize(entries.len(), [0; N]);
    for entry in entries.iter() {
        let end = &mut ends[slot(entry)];
        spare[*end] = *entry;
        *end += 1;
    }
    let mut start = 0;
    for end in ends {
        if end > start + 1 {
            spare[start..end].sort_unstable();
        }
        start = end;
    }
    std::mem::swap(entries, spare);
}

fn path(folder: &TempDir, part: usize) -> PathBuf {
    folder.path().join(part.to_string())
}

fn bytes<const N: usize>(entries: &[[u64; N]]) -> &[u8] {
    bytemuck::cast_slice(entries.as_flattened())
}

fn load<const N: usize>(
    folder: &TempDir,
    part: usize,
    entries: &mut Vec<[u64; N]>,
) -> unasked_core::Result<()> {
    let path = path(folder, part);
    let read = File::open(&path).and_then(|mut file| {
        entries.resize(file.metadata()?.len() as usize / size_of::<[u64; N]>(), [0; N]);
        file.read_exact(bytemuck::cast_slice_mut(entries.as_flattened_mut()))
    });
    let failed = |why| ErrorKind::Storage.because(format!("cannot read {}: {why}", path.display()));
    read.map_err(failed)
}

/// Overwrites a part without truncating it first, since ext4 forces a file to disk if it is emptied
/// and written again.
fn overwrite<const N: usize>(
    folder: &TempDir,
    part: usize,
    entries: &[[u64; N]],
) -> io::Result<()> {
    let mut file = File::options().write(true).open(path(folder, part))?;
    file.write_all(bytes(entries))?;
    file.set_len(size_of_val(entries) as u64)
}

/// Big-endian words, which sort as the bytes do. A short end is padded with zeros.
pub(super) fn to_words<const N: usize>(bytes: &[u8]) -> [u64; N] {
    let mut words = [0; N];
    bytemuck::cast_slice_mut(&mut words[..])[..bytes.len()].copy_from_slice(bytes);
    words.map(u64::from_be)
}

/// Undoes [`to_words`].
pub(super) fn to_bytes(words: [u64; 4]) -> [u8; 32] {
    bytemuck::cast(words.map(u64::to_be))
}
