//! The inner loops: a file for each instruction set, a portable twin, and this dispatcher.

#[cfg(feature = "server")]
pub(crate) mod matrix;
mod portable;

use std::sync::OnceLock;

#[cfg(feature = "server")]
pub(crate) use matrix::Weights;

use crate::math::{Modulus, NttTables};

/// An instruction set that this CPU has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Kernel(());

static ACTIVE: OnceLock<Kernel> = OnceLock::new();

impl Kernel {
    /// The kernel that every engine uses: the forced one, or else the fastest.
    pub fn active() -> Self {
        *ACTIVE.get_or_init(|| Self(()))
    }

    /// Makes the named kernel the active one. Call it before anything else in this crate.
    pub fn force(name: &str) -> crate::Result<()> {
        crate::ErrorKind::InvalidInput.unless(name == "portable", "no such kernel")
    }

    /// `portable`, `avx2`, `avx512` or `neon`.
    pub fn name(self) -> &'static str {
        "portable"
    }

    /// Coefficients to values, in place. Both lie in `0..q`.
    pub(crate) fn forward_ntt(self, tables: &NttTables, poly: &mut [u64]) {
        assert_eq!(poly.len(), tables.degree());
        portable::forward_ntt(tables, poly);
    }

    /// Values to coefficients, in place. Both lie in `0..q`.
    pub(crate) fn inverse_ntt(self, tables: &NttTables, poly: &mut [u64]) {
        assert_eq!(poly.len(), tables.degree());
        portable::inverse_ntt(tables, poly);
    }

    /// `sum[i] += a[i] * b[i]` modulo `q`, for a multiple of 8 values in `0..q`.
    pub(crate) fn mul_add(self, modulus: Modulus, sum: &mut [u64], a: &[u64], b: &[u64]) {
        portable::mul_add(modulus, sum, a, b);
    }

    /// Splits one query's row weights, of `bits` bits each, for [`Kernel::scan`].
    #[cfg(feature = "server")]
    pub(crate) fn weights(self, values: &[u32], _bits: u32) -> Weights {
        Weights(values.to_vec())
    }

    /// The dot product of every column of a [`matrix`], read as `i8`, with each query's weights
    /// from `first_row` on, a multiple of 4. It reads the matrix once, on this thread.
    ///
    /// Gives the sums query by query, each as wide as the matrix with its padding. They are
    /// right in their low `bits` bits.
    #[cfg(feature = "server")]
    pub(crate) fn scan(
        self,
        matrix: &[u8],
        height: usize,
        queries: &[&Weights],
        first_row: usize,
    ) -> Vec<Vec<u32>> {
        let width = matrix.len() / height.next_multiple_of(4);
        let mut column = vec![0; height];
        let mut sums = vec![vec![0u32; width]; queries.len()];
        for c in 0..width {
            matrix::read_column(matrix, c, &mut column);
            for (sums, query) in sums.iter_mut().zip(queries) {
                let products = column.iter().zip(&query.0[first_row..]);
                sums[c] = products.fold(0, |s, (&x, &w)| s.wrapping_add(w.wrapping_mul(x as u32)));
            }
        }
        sums
    }
}
