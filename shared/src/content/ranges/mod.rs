//! Values over ranges of IP addresses or of integers, on the ordered layout.
//!
//! The ranges are flattened into steps: each point at which the value changes, with the new value
//! or none. A block is its steps, deflated. A step is its distance from the one before, as a count
//! of trailing zero bits and the rest in LEB128, then its value's length plus one, and the value.

#[cfg(feature = "server")]
pub mod build;

use std::net::IpAddr;

use super::deflated::inflate;
use super::keys::{Flaw, Form, Reading};
use super::question::{Rule, Value};
use crate::Result;
use crate::layout::{KeyHash, intact};

/// What a dataset's ranges are ranges of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Domain {
    /// IPv4 and IPv6 addresses, in one table.
    Addresses = 0,
    /// Integers of up to 127 bits and a sign.
    Integers = 1,
}

impl Domain {
    pub(super) const ALL: [Self; 2] = [Self::Addresses, Self::Integers];

    /// The point that a text names. Points sort as addresses or integers do.
    #[doc(hidden)]
    pub fn point(self, text: &str) -> Result<u128> {
        Ok(self.read(text)?)
    }

    /// An IPv4 address lies where IPv6 maps it, at `::ffff:0:0/96`.
    #[doc(hidden)]
    pub fn point_of(address: IpAddr) -> u128 {
        match address {
            IpAddr::V4(address) => address.to_ipv6_mapped().to_bits(),
            IpAddr::V6(address) => address.to_bits(),
        }
    }

    fn read(self, text: &str) -> Reading<u128> {
        let text = text.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
        match self {
            Self::Addresses => {
                let bare = text.strip_prefix('[').and_then(|rest| rest.strip_suffix(']'));
                bare.unwrap_or(text).parse().map(Self::point_of).map_err(|_| Flaw::NotAnAddress)
            }
            Self::Integers => {
                let integer = text.parse::<i128>().map_err(|_| Flaw::NotAnInteger)?;
                Ok(integer.cast_unsigned() ^ 1 << 127)
            }
        }
    }

    /// Appends a key's [`Form`] in each domain, in the order of their numbers.
    pub(super) fn append_forms(key: &str, item: &mut Vec<u8>) {
        for domain in Self::ALL {
            Form::append(domain.read(key).map(key_of), item);
        }
    }
}

fn key_of(point: u128) -> KeyHash {
    KeyHash(bytemuck::cast([point.to_be_bytes(), [0; 16]]))
}

/// Finds the value at a point.
pub(super) struct Locate(pub Form);

impl Rule<Value> for Locate {
    fn key(&self, item: &mut [u8], _: usize) -> Result<KeyHash> {
        Ok(self.0.key(item))
    }

    fn result(&self, item: &[u8], values: &mut [Value]) -> Result<Value> {
        self.0.check(item)?;
        let point = u128::from_be_bytes(self.0.key(item).0.as_chunks().0[0]);
        let steps = inflate(values[0].as_deref())?;
        let found = value_at(point, &steps);
        intact(found.is_some())?;
        Ok(found.flatten().map(<[u8]>::to_vec))
    }
}

/// The value of the last step at or before a point. It gives `None` if the steps are malformed, or
/// none is that early.
fn value_at(point: u128, mut steps: &[u8]) -> Option<Option<&[u8]>> {
    let (mut position, mut found) = (0u128, None);
    while let Some(&zeros) = steps.split_off_first() {
        position = position.checked_add(read_number(&mut steps)?.checked_shl(zeros.into())?)?;
        let value = match usize::try_from(read_number(&mut steps)?).ok()?.checked_sub(1) {
            Some(length) => Some(steps.split_off(..length)?),
            None => None,
        };
        if position <= point {
            found = Some(value);
        }
    }
    found
}

fn read_number(bytes: &mut &[u8]) -> Option<u128> {
    let mut number = 0;
    for shift in (0..128).step_by(7) {
        let byte = *bytes.split_off_first()?;
        number |= u128::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Some(number);
        }
    }
    None
}
