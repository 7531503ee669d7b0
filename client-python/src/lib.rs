//! The module `unasked._native`. It converts types for [`unasked::client`], and holds no logic.
//!
//! Its calls block, with the GIL released. `_native.pyi` gives their Python types.

mod call;
mod connection;
mod outcome;

use pyo3::prelude::*;

#[pymodule]
mod _native {
    use pyo3::prelude::*;

    #[pymodule_export]
    use super::{call::Call, connection::Connection};

    #[pyfunction]
    fn note_fork() {
        unasked::client::note_fork();
    }
}
