//! What the planner needs to know of a set of records.

use std::collections::BTreeMap;

use super::bits::MAX_WIDTH;
use super::spec::{BUCKETS, MAX_NUMBER};

/// The number of records, and how large their values are.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Census {
    pub(super) form: Form,
    /// Records by the length of their value, or by the base-2 logarithm of their number.
    sizes: BTreeMap<u32, u64>,
    pub(super) false_positives: FalsePositives,
}

/// How often a table of fingerprints may find an absent key, averaged over its rows. It is in
/// units of 2^-56, so that sums of it are exact.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FalsePositives(pub(super) u64);

impl FalsePositives {
    const UNITS: f64 = (1u64 << MAX_WIDTH) as f64;

    /// The rate is above 0 and below 1.
    pub fn new(rate: f64) -> Self {
        Self((rate * Self::UNITS) as u64)
    }

    /// As a probability.
    pub fn rate(self) -> f64 {
        self.0 as f64 / Self::UNITS
    }

    /// Above the default limit the units grow with it, so that a table's sum still fits 64 bits.
    pub(super) fn in_own_units(self, rate: u64) -> u64 {
        rate >> (self.0 / Self::default().0).max(1).ilog2()
    }
}

/// Once in 2^32.
impl Default for FalsePositives {
    fn default() -> Self {
        Self(1 << (MAX_WIDTH - 32))
    }
}

/// What the records are, which decides the layouts that can hold them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Form {
    Values,
    Array,
    Fingerprints,
    Numbers,
    /// The rows of the ordered layout.
    Blocks {
        directory_bytes: u64,
        demand: Demand,
    },
}

/// What one question asks of a table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Demand {
    /// The keys that it asks for together.
    pub keys: u32,
    /// How many times it does so. Each stage's keys follow from the rows of the one before.
    pub stages: u32,
}

impl Demand {
    /// That of most kinds.
    pub const ONE_KEY: Self = Self { keys: 1, stages: 1 };
}

impl Default for Demand {
    fn default() -> Self {
        Self::ONE_KEY
    }
}

impl Census {
    fn of(form: Form, size: u32, records: u64) -> Self {
        let sizes = (records > 0).then_some((size, records)).into_iter().collect();
        Self { form, sizes, false_positives: FalsePositives::default() }
    }

    /// The same fingerprints, for a table with another rate of false positives.
    #[doc(hidden)]
    #[must_use]
    pub fn allowing(self, false_positives: FalsePositives) -> Self {
        Self { false_positives, ..self }
    }

    /// Keys whose values all have one length.
    pub fn uniform(records: u64, value_bytes: u32) -> Self {
        Self::of(Form::Values, value_bytes, records)
    }

    /// Records that are fetched by position, under [`index_key`](super::index_key).
    pub fn array(records: u64, record_bytes: u32) -> Self {
        Self::of(Form::Array, record_bytes, records)
    }

    /// Keys with empty values, kept as fingerprints: an absent key is found at most once in 2^32.
    pub fn fingerprints(records: u64) -> Self {
        Self::of(Form::Fingerprints, 0, records)
    }

    pub(super) fn blocks(
        rows: u64,
        row_bytes: usize,
        directory_bytes: u64,
        demand: Demand,
    ) -> Self {
        Self::of(Form::Blocks { directory_bytes, demand }, row_bytes as u32, rows)
    }

    /// What one question asks of a table of these records.
    #[doc(hidden)]
    pub fn demand(&self) -> Demand {
        if let Form::Blocks { demand, .. } = self.form { demand } else { Demand::ONE_KEY }
    }

    /// An empty census of keys with values, to be filled by [`Census::add_values`].
    pub fn values() -> Self {
        Self::uniform(0, 0)
    }

    /// Counts keys whose values have this length.
    pub fn add_values(&mut self, value_bytes: usize, records: u64) {
        debug_assert_eq!(self.form, Form::Values);
        self.add(value_bytes.try_into().unwrap_or(u32::MAX), records);
    }

    /// An empty census to be filled by [`Census::add_numbers`]. Its keys are kept as fingerprints,
    /// and each value is a number from 1 to [`MAX_NUMBER`], in 8 little-endian bytes.
    pub fn numbers() -> Self {
        Self::of(Form::Numbers, 0, 0)
    }

    /// Counts keys whose value is this number.
    pub fn add_numbers(&mut self, number: u64, records: u64) {
        debug_assert_eq!(self.form, Form::Numbers);
        self.add(number.clamp(1, MAX_NUMBER).ilog2(), records);
    }

    /// The census to plan from when an operator names a layout. Only `buckets` compresses
    /// fingerprints; the others hold the same records as short values.
    pub fn for_layout(&self, name: Option<&str>) -> Self {
        match (self.form, name) {
            (_, None | Some(BUCKETS)) | (Form::Values | Form::Array | Form::Blocks { .. }, _) => {
                self.clone()
            }
            (Form::Fingerprints, _) => Self::uniform(self.records(), 0),
            (Form::Numbers, _) => Self::uniform(self.records(), 8),
        }
    }

    /// Whether these are keys of which only fingerprints are kept.
    pub fn holds_fingerprints(&self) -> bool {
        matches!(self.form, Form::Fingerprints | Form::Numbers)
    }

    /// The same, with so many percent more records of each size.
    pub fn grown(&self, percent: u64) -> Self {
        let grow = |(&size, &records): (&u32, &u64)| (size, records + records * percent / 100);
        Self { sizes: self.sizes.iter().map(grow).collect(), ..*self }
    }

    fn add(&mut self, size: u32, records: u64) {
        if records > 0 {
            *self.sizes.entry(size).or_default() += records;
        }
    }

    /// How many records there are.
    pub fn records(&self) -> u64 {
        self.sizes.values().sum()
    }

    /// Bytes in all values together. Counts and ranks are not included.
    pub fn bytes(&self) -> u64 {
        let each = self.lengths().map(|(length, records)| records.saturating_mul(length as u64));
        each.fold(0, u64::saturating_add)
    }

    /// Bytes in the longest value.
    pub fn longest(&self) -> u32 {
        self.lengths().next_back().map_or(0, |(length, _)| length as u32)
    }

    /// Each length of value and how many have it, the shortest first.
    pub(super) fn lengths(&self) -> impl DoubleEndedIterator<Item = (usize, u64)> {
        let sizes = self.sizes.iter().filter(|_| self.form != Form::Numbers);
        sizes.map(|(&length, &records)| (length as usize, records))
    }

    /// For each range between two powers of two, its middle and how many numbers lie in it.
    pub(super) fn typical_numbers(&self) -> impl Iterator<Item = (u64, u64)> {
        let sizes = self.sizes.iter().filter(|_| self.form == Form::Numbers);
        sizes.map(|(&log, &records)| ((3 << log) / 2, records))
    }
}
