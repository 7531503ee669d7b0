//! Weighted sums of stored residues modulo a 48-bit prime: the BFV engines' pass over a table.

use super::{Isa, Kernel};
use crate::math::Modulus;

/// Residues that are stored and summed side by side.
pub(crate) const LANES: usize = 8;

/// Centred residues in six bytes each: the upper 32 bits of all, then the lower 16 of all.
pub(crate) type Stored = [u8; 6 * LANES];

/// What a [`Stored`] is multiplied by, once for each half of a ciphertext: centred residues.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
pub(crate) struct Factors(pub [[f64; LANES]; 2]);

/// The sum for each half of a ciphertext, in `0..q`.
pub(crate) type Totals = [[u64; LANES]; 2];

/// Packs residues in `0..q`.
#[inline(always)]
pub(crate) fn store(modulus: Modulus, residues: &[u64; LANES], out: &mut Stored) {
    let centred = residues.map(|x| modulus.centre(x));
    let (upper, lower) = out.split_at_mut(4 * LANES);
    upper.copy_from_slice(centred.map(|x| ((x >> 16) as i32).to_le_bytes()).as_flattened());
    lower.copy_from_slice(centred.map(|x| (x as u16).to_le_bytes()).as_flattened());
}

impl Kernel {
    /// For each run of `factors.len()` in `stored`, its sum of products with the factors. Damaged
    /// bytes give wrong totals, but still residues.
    pub(crate) fn weighted_sums(
        self,
        modulus: Modulus,
        stored: &[Stored],
        factors: &[Factors],
        totals: &mut [Totals],
    ) {
        assert_eq!(stored.len(), factors.len() * totals.len());
        let runs = stored.chunks_exact(factors.len()).zip(totals);
        for (run, totals) in runs {
            *totals = match self.0 {
                #[cfg(target_arch = "x86_64")]
                // SAFETY: only `Kernel::available` makes a kernel, after asking the CPU.
                Isa::Avx2 => unsafe { x86::avx2_sum(modulus, run, factors) },
                #[cfg(target_arch = "x86_64")]
                // SAFETY: as above.
                Isa::Avx512 | Isa::Vnni => unsafe { x86::avx512_sum(modulus, run, factors) },
                #[cfg(target_arch = "aarch64")]
                Isa::Neon => integer_sum(modulus, run, factors),
                Isa::Portable => integer_sum(modulus, run, factors),
            };
        }
    }
}

/// The portable twin.
fn integer_sum(modulus: Modulus, run: &[Stored], factors: &[Factors]) -> Totals {
    // A multiple of `q` that keeps a sum of 2^12 products positive and within reach of `reduce`.
    let offset = i128::from(modulus.value()) << 59;
    let mut totals = Totals::default();
    for (run, factors) in run.chunks(1 << 12).zip(factors.chunks(1 << 12)) {
        for lane in 0..LANES {
            let mut sums = totals.map(|half| offset + i128::from(half[lane]));
            for (stored, factors) in run.iter().zip(factors) {
                let upper = i32::from_le_bytes(stored.as_chunks().0[lane]);
                let lower = u16::from_le_bytes(stored.as_chunks().0[2 * LANES + lane]);
                let x = i128::from(i64::from(upper) << 16 | i64::from(lower));
                for (sum, half) in sums.iter_mut().zip(&factors.0) {
                    *sum += x * i128::from(half[lane] as i64);
                }
            }
            for (half, sum) in totals.iter_mut().zip(sums) {
                half[lane] = modulus.reduce(sum as u128);
            }
        }
    }
    totals
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;

    use bytemuck::cast;

    use super::{Factors, LANES, Modulus, Stored, Totals};

    /// Products are below 2^94, so 32 of them leave a sum that starts here in its binade. Each
    /// step of that sum is then exact, and a second FMA gives what was rounded off the product:
    /// at most 2^47, so 32 of those add up exactly as well.
    const START: f64 = (3u128 << 99) as f64;
    const TERMS: usize = 32;

    /// Adding this leaves the nearest whole number in the low bits.
    const ROUNDER: f64 = (3u64 << 51) as f64;

    const PREFETCH_AHEAD: usize = 48;

    macro_rules! float_sum {
        ($name:ident, $features:literal, $vector:ty, $widen:ident,
         $splat:ident, $add:ident, $sub:ident, $fma:ident) => {
            #[target_feature(enable = $features)]
            pub fn $name(modulus: Modulus, run: &[Stored], factors: &[Factors]) -> Totals {
                const EACH: usize = size_of::<[f64; LANES]>() / size_of::<$vector>();
                let (q, rounder) = (modulus.value() as f64, $splat(ROUNDER));
                let (q, reciprocal) = ($splat(q), $splat(1.0 / q));
                let reduce = |x| $fma($sub(rounder, $fma(x, reciprocal, rounder)), q, x);

                let mut low = [$splat(0.0); 2 * EACH];
                for (run, factors) in run.chunks(TERMS).zip(factors.chunks(TERMS)) {
                    let mut high = [$splat(START); 2 * EACH];
                    for (stored, factors) in run.iter().zip(factors) {
                        let ahead = std::ptr::from_ref(stored).wrapping_add(PREFETCH_AHEAD);
                        _mm_prefetch::<_MM_HINT_T0>(ahead.cast());
                        let [first, second, lower]: [__m128i; 3] = cast(*stored);
                        let upper = $widen(cast([first, second]));
                        let lower = $widen(_mm256_cvtepu16_epi32(lower));
                        let factors: [$vector; 2 * EACH] = cast(factors.0);
                        for at in 0..2 * EACH {
                            let part = if at < EACH { at } else { at - EACH };
                            let x = $fma(upper[part], $splat(65536.0), lower[part]);
                            let sum = $fma(x, factors[at], high[at]);
                            low[at] = $add(low[at], $fma(x, factors[at], $sub(high[at], sum)));
                            high[at] = sum;
                        }
                    }
                    for (low, high) in low.iter_mut().zip(high) {
                        *low = reduce($add(*low, reduce($sub(high, $splat(START)))));
                    }
                }
                for low in &mut low {
                    *low = $add(*low, rounder);
                }
                let mut totals: Totals = cast(low);
                for total in totals.as_flattened_mut() {
                    *total = modulus.lift(total.wrapping_sub(ROUNDER.to_bits()) as i64);
                }
                totals
            }
        };
    }

    #[target_feature(enable = "avx2")]
    fn widen_256(words: __m256i) -> [__m256d; 2] {
        let [first, second]: [__m128i; 2] = cast(words);
        [_mm256_cvtepi32_pd(first), _mm256_cvtepi32_pd(second)]
    }

    #[target_feature(enable = "avx512f")]
    fn widen_512(words: __m256i) -> [__m512d; 1] {
        [_mm512_cvtepi32_pd(words)]
    }

    float_sum! {
        avx2_sum, "avx2,fma", __m256d, widen_256,
        _mm256_set1_pd, _mm256_add_pd, _mm256_sub_pd, _mm256_fmadd_pd
    }

    float_sum! {
        avx512_sum, "avx512f", __m512d, widen_512,
        _mm512_set1_pd, _mm512_add_pd, _mm512_sub_pd, _mm512_fmadd_pd
    }
}

#[cfg(test)]
mod tests {
    use std::array::from_fn;

    use super::*;
    use crate::math::Rng;

    #[test]
    fn every_kernel_gives_the_exact_sums() {
        let modulus = Modulus::new(0xffff_ffff_c001);
        let (q, mut rng) = (modulus.value(), Rng::from_test_seed(1));
        for length in [1, 31, 32, 33, 100, 4097] {
            // The first lanes hold the largest products of each sign.
            let mut draw = |edges: [u64; 3]| -> [u64; LANES] {
                from_fn(|lane| edges.get(lane).copied().unwrap_or_else(|| rng.below(q)))
            };
            let (top, bottom) = (q / 2, q / 2 + 1);
            let values: Vec<_> = (0..2 * length).map(|_| draw([top, top, bottom])).collect();
            let weights: Vec<Totals> =
                (0..length).map(|_| from_fn(|_| draw([top, bottom, bottom]))).collect();

            let mut expected = [Totals::default(); 2];
            let mut stored = vec![[0; 6 * LANES]; values.len()];
            for (at, values) in values.iter().enumerate() {
                store(modulus, values, &mut stored[at]);
                for (sums, weights) in expected[at / length].iter_mut().zip(weights[at % length]) {
                    *sums = from_fn(|i| modulus.add(sums[i], modulus.mul(values[i], weights[i])));
                }
            }
            let centred = |half: [u64; LANES]| half.map(|x| modulus.centre(x) as f64);
            let factors: Vec<_> = weights.iter().map(|both| Factors(both.map(centred))).collect();
            for kernel in Kernel::available() {
                let mut totals = [Totals::default(); 2];
                kernel.weighted_sums(modulus, &stored, &factors, &mut totals);
                assert_eq!(totals, expected, "{} on {length}", kernel.name());
            }
        }
    }
}
