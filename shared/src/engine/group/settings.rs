//! A researcher's named settings.

use std::ops::RangeInclusive;

use super::ModulusSize;
use crate::{ErrorKind, Result};

pub(super) const MODULUS_BITS: &str = "modulus-bits";

pub(super) struct Settings<'a>(&'a [(String, u64)]);

impl<'a> Settings<'a> {
    pub fn new(given: &'a [(String, u64)], known: &[&str]) -> Result<Self> {
        match given.iter().find(|(name, _)| !known.contains(&name.as_str())) {
            None => Ok(Self(given)),
            Some((name, _)) => Err(ErrorKind::InvalidInput.because(format!(
                "this engine has no setting {name:?}: it has {}",
                known.join(" and ")
            ))),
        }
    }

    fn get(&self, name: &str) -> Option<u64> {
        self.0.iter().rfind(|(given, _)| given == name).map(|&(_, value)| value)
    }

    pub fn within(&self, name: &str, range: RangeInclusive<u64>) -> Result<Option<u64>> {
        match self.get(name) {
            Some(value) if !range.contains(&value) => Err(ErrorKind::InvalidInput.because(
                format!("{name} must be from {} to {}, not {value}", range.start(), range.end()),
            )),
            value => Ok(value),
        }
    }

    pub fn modulus(&self) -> Result<ModulusSize> {
        let Some(bits) = self.get(MODULUS_BITS) else { return Ok(ModulusSize::DEFAULT) };
        ModulusSize::from_bits(bits).ok_or_else(|| {
            ErrorKind::InvalidInput
                .because(format!("{MODULUS_BITS} must be 2048 or 3072, not {bits}"))
        })
    }
}
