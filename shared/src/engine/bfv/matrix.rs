//! A table as a matrix of transformed plaintexts, and its product with a vector of selectors.
//!
//! A segment holds a run of columns. It is ordered by position in the polynomial, then by column,
//! then by row, so one pass reads it while the selectors' values at that position stay in cache.

use rayon::prelude::*;

use super::scheme::{Ciphertext, Poly, Ring};
use crate::Result;
use crate::engine::{Segment, SegmentSink};
use crate::error::ensure;
use crate::kernel::Kernel;
use crate::kernel::residues::{self, Factors, RESIDUES, StoredResidues, Totals};
use crate::math::Modulus;

/// The most bytes in a segment, unless a single bundle is larger.
const SEGMENT_BYTES: usize = 32 << 20;

/// The number of NTT values that one task covers: enough to read and write whole cache lines.
const STRIPE: usize = 8 * RESIDUES;

/// The size of a matrix.
#[derive(Clone, Copy)]
pub struct MatrixSize {
    pub ring: &'static Ring,
    /// One for each selector.
    pub rows: usize,
    /// A bundle is a group of adjacent columns that are computed together and share a segment.
    pub bundles: usize,
    /// Columns in each bundle.
    pub bundle_columns: usize,
}

impl MatrixSize {
    pub fn bytes(&self) -> u64 {
        self.bundles as u64 * self.bundle_bytes() as u64
    }

    pub fn segments(&self) -> usize {
        self.bundles.div_ceil(self.segment_bundles())
    }

    /// Writes the segments, numbered from `first`. `make` gives the coefficients of a bundle's
    /// plaintexts in one row.
    pub fn build(
        &self,
        first: usize,
        out: &dyn SegmentSink,
        make: impl Fn(usize, usize) -> Vec<Vec<i64>> + Sync,
    ) -> Result<()> {
        (0..self.segments()).into_par_iter().try_for_each_init(Vec::new, |stored, segment| {
            let bundles = self.bundles_of(segment);
            let plaintexts = bundles.len() * self.bundle_columns * self.rows;
            stored.resize(
                plaintexts * self.ring.q.poly_bytes() / size_of::<StoredResidues>(),
                [0; _],
            );
            for (at, bundle) in bundles.enumerate() {
                for row in 0..self.rows {
                    for (column, plaintext) in (at * self.bundle_columns..).zip(make(bundle, row)) {
                        let places = stored[column * self.rows + row..].iter_mut();
                        self.store(&plaintext, places.step_by(plaintexts));
                    }
                }
            }
            out.put(first + segment, stored.as_flattened())
        })
    }

    pub fn open(self, segments: Vec<Segment>) -> Result<Matrix> {
        let lengths =
            (0..self.segments()).map(|at| self.bundles_of(at).len() * self.bundle_bytes());
        let whole = segments.iter().map(|segment| segment.len()).eq(lengths);
        ensure!(whole, Storage, "the segments do not have the sizes of the table");
        Ok(Matrix { size: self, segments })
    }

    /// Opens so many matrices of this size, whose segments follow one another.
    pub fn open_each(self, count: usize, segments: &[Segment]) -> Result<Vec<Matrix>> {
        let whole = segments.len() == count * self.segments();
        ensure!(whole, Storage, "the table has the wrong number of segments");
        segments.chunks(self.segments()).map(|segments| self.open(segments.to_vec())).collect()
    }

    fn store<'a>(
        &self,
        plaintext: &[i64],
        mut places: impl Iterator<Item = &'a mut StoredResidues>,
    ) {
        let values = Poly::from_signed(&self.ring.q, plaintext).into_ntt();
        Kernel::active().vectorised(
            #[inline(always)]
            || {
                for (prime, limb) in values.limbs() {
                    for (group, place) in limb.as_chunks().0.iter().zip(&mut places) {
                        residues::store(prime, group, place);
                    }
                }
            },
        );
    }

    fn bundle_bytes(&self) -> usize {
        self.bundle_columns * self.rows * self.ring.q.poly_bytes()
    }

    fn segment_bundles(&self) -> usize {
        (SEGMENT_BYTES / self.bundle_bytes()).max(1)
    }

    fn bundles_of(&self, segment: usize) -> std::ops::Range<usize> {
        let each = self.segment_bundles();
        segment * each..self.bundles.min((segment + 1) * each)
    }
}

/// An opened matrix.
pub struct Matrix {
    size: MatrixSize,
    segments: Vec<Segment>,
}

/// One task's buffers.
struct Scratch {
    /// By position, then by row.
    factors: Vec<Factors>,
    /// By position, then by column.
    totals: Vec<Totals>,
}

impl Matrix {
    /// For each column, the sum of its plaintexts times the selectors.
    pub fn times(&self, selectors: &[Ciphertext]) -> Vec<Ciphertext> {
        let MatrixSize { ring, rows, bundles, bundle_columns } = self.size;
        let columns = bundles * bundle_columns;
        let mut sums: Vec<_> =
            (0..columns).into_par_iter().map(|_| Ciphertext::zero(ring)).collect();

        // Each task writes its own stripe of the mask and the body of every sum.
        let tasks = ring.q.primes.len() * ring.degree() / STRIPE;
        let mut stripes: Vec<_> = (0..tasks).map(|_| Vec::with_capacity(2 * columns)).collect();
        for half in sums.iter_mut().flat_map(|sum| [&mut sum.a, &mut sum.b]) {
            let pieces = half.limbs_mut().flat_map(|(_, limb)| limb.as_chunks_mut().0);
            stripes.iter_mut().zip(pieces).for_each(|(stripe, piece)| stripe.push(piece));
        }
        let scratch = || Scratch {
            factors: vec![Factors::default(); STRIPE / RESIDUES * rows],
            totals: vec![Totals::default(); STRIPE / RESIDUES * columns],
        };
        stripes.into_par_iter().enumerate().for_each_init(scratch, |scratch, (stripe, outputs)| {
            self.sum_stripe(selectors, stripe, scratch, outputs);
        });
        sums
    }

    fn sum_stripe(
        &self,
        selectors: &[Ciphertext],
        stripe: usize,
        Scratch { factors, totals }: &mut Scratch,
        outputs: Vec<&mut [u64; STRIPE]>,
    ) {
        let (ring, rows, columns) = (self.size.ring, self.size.rows, outputs.len() / 2);
        let (limb, start) = (stripe * STRIPE / ring.degree(), stripe * STRIPE % ring.degree());
        let prime = ring.q.primes[limb];
        gather(
            prime,
            selectors.iter().map(|x| [&x.a, &x.b].map(|half| &half.limb(limb)[start..])),
            factors,
        );

        let positions = ring.q.poly_bytes() / size_of::<StoredResidues>();
        let each = factors.chunks_exact(rows).zip(totals.chunks_exact_mut(columns));
        for (position, (factors, mut totals)) in (stripe * STRIPE / RESIDUES..).zip(each) {
            for segment in &self.segments {
                let stored = segment.as_chunks().0;
                let run = stored.len() / positions;
                let (here, later) = totals.split_at_mut(run / rows);
                Kernel::active().weighted_sums(
                    prime,
                    &stored[position * run..][..run],
                    factors,
                    here,
                );
                totals = later;
            }
        }
        for (at, output) in outputs.into_iter().enumerate() {
            let column = totals[at / 2..].iter().step_by(columns);
            for (group, totals) in output.as_chunks_mut().0.iter_mut().zip(column) {
                *group = totals[at % 2];
            }
        }
    }
}

/// Lays out the first [`STRIPE`] values of each selector's halves for the kernel.
fn gather<'a>(
    prime: Modulus,
    selectors: impl ExactSizeIterator<Item = [&'a [u64]; 2]>,
    factors: &mut [Factors],
) {
    // Floats near this one are 1 apart, so adding an integer to its bits adds that to its value.
    // That converts an `i64` to a float with instructions that AVX2 has.
    const ROUNDER: f64 = (3u64 << 51) as f64;
    let float =
        |x| f64::from_bits(ROUNDER.to_bits().wrapping_add_signed(prime.centre(x))) - ROUNDER;
    let rows = selectors.len();
    Kernel::active().vectorised(
        #[inline(always)]
        || {
            for (row, halves) in selectors.enumerate() {
                for (half, values) in halves.into_iter().enumerate() {
                    for (at, group) in values[..STRIPE].as_chunks::<RESIDUES>().0.iter().enumerate()
                    {
                        let group = *group;
                        for (factor, x) in factors[at * rows + row].0[half].iter_mut().zip(group) {
                            *factor = float(x);
                        }
                    }
                }
            }
        },
    );
}
