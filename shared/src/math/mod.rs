//! Modular arithmetic, NTT tables, sampling and bit packing.

pub(crate) mod bits;
mod modulus;
mod ntt;
mod rng;
pub(crate) mod secret;
#[cfg(all(target_arch = "wasm32", target_feature = "simd128"))]
mod stream_simd128;

pub(crate) use modulus::Modulus;
pub(crate) use ntt::NttTables;
pub use rng::Rng;
