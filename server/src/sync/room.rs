//! The disk and memory that a sync needs, worked out from a few ranges before it starts.

use anyhow::{Result, ensure};

use super::copy::LocalCopy;
use super::range::Hashes;
use super::target::Target;
use crate::dataset::build::Needs;
use crate::format::{bytes, count};
use crate::kinds::Reporter;

/// A range's entry in its part's header.
const ENTRY_BYTES: u64 = 80;

/// How many hashes the list has, and how many of them the dataset keeps.
pub struct Size {
    listed: u64,
    kept: u64,
}

impl Size {
    /// `expected` is the operator's figure for the whole list.
    pub fn estimate(
        sample: &[Hashes],
        expected: Option<u64>,
        ranges: u32,
        target: &Target,
    ) -> Self {
        let counts = || sample.iter().flatten().map(|&(_, count)| count);
        let in_sample = counts().count().max(1) as f64;
        let listed = in_sample * f64::from(ranges) / sample.len().max(1) as f64;
        let listed = expected.unwrap_or(listed as u64);
        let share = counts().filter(|&count| target.keeps(count)).count() as f64 / in_sample;
        let kept = ((listed as f64 * share) as u64).min(target.passwords.top.unwrap_or(u64::MAX));
        Self { listed, kept: kept.max(1) }
    }

    /// What a build from the copy takes.
    pub fn needs(&self, target: &Target) -> Result<Needs> {
        let census =
            target.scheme.expected_census(self.kept).allowing(target.passwords.precision.limit());
        Needs::of(&census, &target.settings.choices.plan_options())
    }

    /// Says what is needed and, unless forced, fails if that is lacking. `shares_disk` is whether
    /// the copy lies beside the dataset.
    pub fn check(
        &self,
        copy: &LocalCopy,
        target: &Target,
        shares_disk: bool,
        reporter: &dyn Reporter,
    ) -> Result<()> {
        // A packed hash lacks its first 20 bits, and its count takes about 4.
        let copy_bytes =
            self.listed * (copy.hash.bytes() as u64 - 2) + ENTRY_BYTES * u64::from(copy.ranges);
        let needs = self.needs(target)?;
        reporter.say(&format!(
            "Expecting about {} hashes. Their copy in {} takes {} of disk, and each version of the \
             dataset {}. While it runs, a build takes {} of disk and {} of memory.",
            count(self.listed),
            copy.path.display(),
            bytes(copy_bytes),
            bytes(needs.dataset_bytes),
            bytes(needs.disk_bytes),
            bytes(needs.memory_bytes)
        ));
        // An update writes only as much as has changed, which is not known yet.
        if target.settings.force || copy.base().is_some() {
            return Ok(());
        }
        let to_download = copy_bytes.saturating_sub(copy.bytes());
        let needed = to_download + if shares_disk { needs.disk_bytes } else { 0 };
        let free = fs4::available_space(&copy.path).unwrap_or(u64::MAX);
        ensure!(
            needed <= free,
            "the sync needs about {} of disk, and {} has {} free. --sync-folder can put the copy on \
             another disk",
            bytes(needed),
            copy.path.display(),
            bytes(free)
        );
        needs.check(target.settings.out)
    }
}
