//! The error of the public modules `build` and `mount`.

/// Why a dataset could not be built or served, with every cause in its message.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Error(String);

#[doc(hidden)]
impl From<anyhow::Error> for Error {
    fn from(error: anyhow::Error) -> Self {
        Self(format!("{error:#}"))
    }
}
