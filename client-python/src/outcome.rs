//! Rust's results, as Python's values and exceptions.

use std::panic::{AssertUnwindSafe, catch_unwind};

use pyo3::prelude::*;
use pyo3::types::PyDict;
use unasked::client::{Error, Result};

pyo3::import_exception!(unasked._errors, UnaskedError);

/// The result for one key of many. A failure is given as a value, so that the other keys keep theirs.
#[derive(IntoPyObject)]
pub enum Outcome<T> {
    Done(T),
    Failed(PyErr),
}

/// Runs `work` with the GIL released. A panic becomes an error that `except UnaskedError` catches.
pub fn detached<T: Send>(py: Python, work: impl FnOnce() -> Result<T> + Send) -> PyResult<T> {
    match py.detach(|| catch_unwind(AssertUnwindSafe(work)).ok()) {
        Some(result) => result.map_err(|error| exception(py, error)),
        // It may have depended on what was decoded, so it is not safe to retry.
        None => Err(UnaskedError::new_err(("internal", "the client failed unexpectedly", false))),
    }
}

pub fn exception(py: Python, error: Error) -> PyErr {
    let build = || {
        let details = PyDict::new(py);
        if let Error::Refused { status, retry_after, .. } = &error {
            details.set_item("status", status)?;
            details.set_item("retry_after", retry_after.map(|time| time.as_secs_f64()))?;
        }
        let arguments = (error.code(), error.to_string(), error.is_safe_to_retry());
        py.get_type::<UnaskedError>().call(arguments, Some(&details))
    };
    build().map_or_else(|failure| failure, PyErr::from_value)
}
