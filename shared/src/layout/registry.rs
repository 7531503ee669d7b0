//! Finds a layout's code from its name.

use super::array::Array;
use super::buckets::fingerprints::{self, Fingerprints};
use super::buckets::values::{self, Values};
use super::cuckoo::Cuckoo;
use super::fuse::Fuse;
use super::spec::{ARRAY, BUCKETS, CUCKOO, FUSE, Layout, LayoutSpec};
use crate::{ErrorKind, Result};

#[cfg(feature = "server")]
type Parsed = Box<dyn super::builder::Builder>;
#[cfg(not(feature = "server"))]
type Parsed = Box<dyn Layout>;

/// Opens a layout from an untrusted manifest. What it accepts is safe to use.
pub fn open(spec: &LayoutSpec) -> Result<Box<dyn Layout>> {
    let layout = parse(spec)?;
    layout.shape().check()?;
    Ok(layout)
}

pub(super) fn parse(LayoutSpec { name, params }: &LayoutSpec) -> Result<Parsed> {
    let unsupported = |why| Err(ErrorKind::Unsupported.because(why));
    match name.as_str() {
        BUCKETS => match params.0.first() {
            Some(&fingerprints::VARIANT) => Ok(Box::new(Fingerprints::parse(params)?)),
            Some(&values::VARIANT) => Ok(Box::new(Values::parse(params)?)),
            _ => unsupported("this release cannot read the dataset's buckets"),
        },
        FUSE => Ok(Box::new(Fuse::parse(params)?)),
        CUCKOO => Ok(Box::new(Cuckoo::parse(params)?)),
        ARRAY => Ok(Box::new(Array::parse(params)?)),
        #[cfg(feature = "kinds")]
        super::spec::ORDERED => Ok(Box::new(super::Ordered::parse(params)?)),
        _ => unsupported("this release does not have the dataset's layout"),
    }
}
