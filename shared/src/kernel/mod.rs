//! The inner loops: a file for each instruction set, a portable twin, and this dispatcher.

// Calling a function that is compiled for an instruction set is unsafe unless the CPU has it. A
// `Kernel` can only be made after asking the CPU, so holding one proves that it does.
#![allow(unsafe_code)]

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;
#[cfg(all(target_arch = "x86_64", feature = "server"))]
mod avx_vnni;
#[cfg(feature = "server")]
pub(crate) mod columns;
#[cfg(all(target_arch = "aarch64", feature = "server"))]
mod dotprod;
pub(crate) mod fft;
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
mod float;
#[cfg(feature = "server")]
mod hashes;
#[cfg(feature = "server")]
pub(crate) mod matrix;
#[cfg(target_arch = "aarch64")]
mod neon;
mod portable;
#[cfg(feature = "server")]
mod read;
#[cfg(all(feature = "server", feature = "bfv"))]
pub(crate) mod residues;
#[cfg(all(target_arch = "wasm32", target_feature = "simd128"))]
mod simd128;
#[cfg(feature = "server")]
mod sweep;
#[cfg(all(test, feature = "server"))]
mod tests;
#[cfg(all(target_arch = "x86_64", feature = "server"))]
mod vnni;

use std::sync::OnceLock;

#[cfg(feature = "server")]
pub use read::PLAIN_READS;
#[cfg(feature = "server")]
pub(crate) use sweep::{PACK_BITS, ScanVector, pack_word};

use crate::error::ensure;
use crate::math::{Modulus, NttTables};
use crate::{ErrorKind, Result};

/// An instruction set that this CPU has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Kernel(Isa);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Isa {
    Portable,
    #[cfg(target_arch = "x86_64")]
    Avx2,
    #[cfg(all(target_arch = "x86_64", feature = "server"))]
    AvxVnni,
    #[cfg(target_arch = "x86_64")]
    Avx512,
    #[cfg(all(target_arch = "x86_64", feature = "server"))]
    Vnni,
    #[cfg(target_arch = "aarch64")]
    Neon,
    #[cfg(all(target_arch = "aarch64", feature = "server"))]
    DotProd,
    #[cfg(all(target_arch = "aarch64", feature = "server"))]
    I8mm,
}

/// Calls the function of this name in the kernel's own file.
macro_rules! dispatch {
    ($kernel:expr, $function:ident($($argument:expr),*)) => {
        match $kernel.0 {
            $crate::kernel::Isa::Portable => $crate::kernel::portable::$function($($argument),*),
            #[cfg(target_arch = "x86_64")]
            // SAFETY: only `Kernel::available` makes a kernel, after asking the CPU.
            $crate::kernel::Isa::Avx2 => unsafe { $crate::kernel::avx2::$function($($argument),*) },
            #[cfg(all(target_arch = "x86_64", feature = "server"))]
            // SAFETY: as above.
            $crate::kernel::Isa::AvxVnni => unsafe { $crate::kernel::avx_vnni::$function($($argument),*) },
            #[cfg(target_arch = "x86_64")]
            // SAFETY: as above.
            $crate::kernel::Isa::Avx512 => unsafe { $crate::kernel::avx512::$function($($argument),*) },
            #[cfg(all(target_arch = "x86_64", feature = "server"))]
            // SAFETY: as above.
            $crate::kernel::Isa::Vnni => unsafe { $crate::kernel::vnni::$function($($argument),*) },
            #[cfg(target_arch = "aarch64")]
            // SAFETY: as above.
            $crate::kernel::Isa::Neon => unsafe { $crate::kernel::neon::$function($($argument),*) },
            #[cfg(all(target_arch = "aarch64", feature = "server"))]
            // SAFETY: as above.
            $crate::kernel::Isa::DotProd | $crate::kernel::Isa::I8mm => unsafe { $crate::kernel::dotprod::$function($($argument),*) },
        }
    };
}
#[cfg(feature = "server")]
use dispatch;

static ACTIVE: OnceLock<Kernel> = OnceLock::new();

impl Kernel {
    /// The kernel that every engine uses: the forced one, or else the fastest.
    pub fn active() -> Self {
        *ACTIVE.get_or_init(Self::fastest)
    }

    /// Makes the named kernel the active one. Call it before anything else in this crate.
    /// With `-base` after the name, it does without later extensions such as VNNI.
    pub fn force(name: &str) -> Result<()> {
        let named = |name| Self::available().filter(move |kernel| kernel.name() == name);
        let kernel = name.strip_suffix("-base").map_or(named(name).last(), |it| named(it).next());
        let Some(kernel) = kernel else {
            let mut names: Vec<_> = Self::available().map(Self::name).collect();
            names.dedup();
            let message = format!("this CPU has no kernel {name:?}: it has {}", names.join(", "));
            return Err(ErrorKind::InvalidInput.because(message));
        };
        let unused = *ACTIVE.get_or_init(|| kernel) == kernel;
        ensure!(unused, InvalidInput, "another kernel is already in use");
        Ok(())
    }

    /// `portable`, `avx2`, `avx-vnni`, `avx512` or `neon`.
    pub fn name(self) -> &'static str {
        match self.0 {
            Isa::Portable => "portable",
            #[cfg(target_arch = "x86_64")]
            Isa::Avx2 => "avx2",
            #[cfg(all(target_arch = "x86_64", feature = "server"))]
            Isa::AvxVnni => "avx-vnni",
            #[cfg(target_arch = "x86_64")]
            Isa::Avx512 => "avx512",
            #[cfg(all(target_arch = "x86_64", feature = "server"))]
            Isa::Vnni => "avx512",
            #[cfg(target_arch = "aarch64")]
            Isa::Neon => "neon",
            #[cfg(all(target_arch = "aarch64", feature = "server"))]
            Isa::DotProd | Isa::I8mm => "neon",
        }
    }

    /// The kernels that this CPU can run, slowest first.
    fn available() -> impl Iterator<Item = Self> {
        [
            (Isa::Portable, true),
            #[cfg(target_arch = "x86_64")]
            (Isa::Avx2, avx2::is_available()),
            #[cfg(all(target_arch = "x86_64", feature = "server"))]
            (Isa::AvxVnni, avx_vnni::is_available()),
            #[cfg(target_arch = "x86_64")]
            (Isa::Avx512, avx512::is_available()),
            #[cfg(all(target_arch = "x86_64", feature = "server"))]
            (Isa::Vnni, vnni::is_available()),
            #[cfg(target_arch = "aarch64")]
            (Isa::Neon, std::arch::is_aarch64_feature_detected!("neon")),
            #[cfg(all(target_arch = "aarch64", feature = "server"))]
            (Isa::DotProd, dotprod::is_available()),
            #[cfg(all(target_arch = "aarch64", feature = "server"))]
            (Isa::I8mm, dotprod::has_matrix_products()),
        ]
        .into_iter()
        .filter_map(|(isa, present)| present.then_some(Self(isa)))
    }

    fn fastest() -> Self {
        Self::available().last().unwrap_or(Self(Isa::Portable))
    }

    /// Lets the compiler vectorise plain loops for this instruction set. It can only do so for code
    /// that is inlined, so mark the closure `#[inline(always)]`.
    #[inline]
    pub(crate) fn vectorised<T>(self, loops: impl FnOnce() -> T) -> T {
        dispatch!(self, vectorised(loops))
    }

    /// Takes coefficient form to NTT form, in place. Both lie in `0..q`.
    pub(crate) fn forward_ntt(self, tables: &NttTables, poly: &mut [u64]) {
        assert_eq!(poly.len(), tables.degree());
        debug_assert!(tables.modulus.are_residues(poly));
        dispatch!(self, forward_ntt(tables, poly));
    }

    /// Takes NTT form to coefficient form, in place. Both lie in `0..q`.
    pub(crate) fn inverse_ntt(self, tables: &NttTables, poly: &mut [u64]) {
        assert_eq!(poly.len(), tables.degree());
        debug_assert!(tables.modulus.are_residues(poly));
        dispatch!(self, inverse_ntt(tables, poly));
    }

    /// `sum[i] += a[i] * b[i]` modulo `q` for each pair, on a multiple of 8 values in `0..q`.
    pub(crate) fn dot(self, modulus: Modulus, sum: &mut [u64], pairs: &[(&[u64], &[u64])]) {
        assert!(sum.len().is_multiple_of(8));
        assert!(pairs.iter().all(|(a, b)| a.len() == sum.len() && b.len() == sum.len()));
        debug_assert!(modulus.are_residues(sum));
        debug_assert!(pairs.iter().all(|(a, b)| modulus.are_residues(a) & modulus.are_residues(b)));
        // The kernels' bounds allow 8 products for each reduction, and the CPU prefetches that many
        // streams well.
        for pairs in pairs.chunks(8) {
            dispatch!(self, dot(modulus, sum, pairs));
        }
    }

    /// [`Kernel::dot`] with one pair.
    #[cfg(any(feature = "bfv", test))]
    pub(crate) fn mul_add(self, modulus: Modulus, sum: &mut [u64], a: &[u64], b: &[u64]) {
        self.dot(modulus, sum, &[(a, b)]);
    }

    /// `sum[i] += a[i] * scalar` modulo `q`, on a multiple of 8 values. `a` need only be below
    /// 2^48, so it may be residues of another prime.
    pub(crate) fn mul_add_scalar(self, modulus: Modulus, sum: &mut [u64], a: &[u64], scalar: u64) {
        assert!(sum.len().is_multiple_of(8) && a.len() == sum.len());
        debug_assert!(modulus.are_residues(sum) && scalar < modulus.value());
        debug_assert!(a.iter().fold(0, |bits, x| bits | x) >> Modulus::MAX_BITS == 0);
        dispatch!(self, mul_add_scalar(modulus, sum, a, scalar));
    }
}
