//! WebAssembly bindings for the client in `unasked-core`. They convert values and decide nothing.
//!
//! Each Cargo feature gives one of the SDK's files. All but `vault` have the same exports.

#[cfg(not(feature = "vault"))]
mod client;
mod js;
#[cfg(all(feature = "kinds", not(feature = "vault")))]
mod kinds;
#[cfg(not(feature = "vault"))]
mod questions;

// The core uses these. They are listed here to turn on the features that a browser needs.
#[cfg(target_feature = "simd128")]
use blake3 as _;
use getrandom as _;

/// The glue copies keys in and results out through buffers of its own, which no Rust code could
/// wipe. So every allocation is wiped when it is freed.
#[global_allocator]
static ALLOCATOR: zeroizing_alloc::ZeroAlloc<std::alloc::System> =
    zeroizing_alloc::ZeroAlloc(std::alloc::System);

/// A password manager's export, as JSON.
#[cfg(feature = "vault")]
#[wasm_bindgen::prelude::wasm_bindgen(js_name = readVault)]
pub fn read_vault(bytes: &[u8]) -> Result<String, js::Failure> {
    Ok(unasked_core::vault::read(bytes)?.to_json())
}
