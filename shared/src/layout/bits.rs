//! Bit streams, low bit first, with fixed-width, unary and exponential Golomb codes.

/// The widest field.
pub(crate) const MAX_WIDTH: u32 = 56;

/// Reads untrusted bits. Past the end it gives zeros: ask [`Reader::left`] afterwards.
pub(crate) struct Reader<'a> {
    bytes: &'a [u8],
    at: usize,
}

impl<'a> Reader<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, at: 0 }
    }

    /// The bits not yet read, or `None` if more were read than there are.
    pub fn left(&self) -> Option<usize> {
        (self.bytes.len() * 8).checked_sub(self.at)
    }

    fn peek(&self) -> u64 {
        let rest = self.bytes.get(self.at / 8..).unwrap_or_default();
        let word = match rest.first_chunk() {
            Some(bytes) => u64::from_le_bytes(*bytes),
            None => little_endian(rest),
        };
        word >> (self.at % 8)
    }

    pub fn take(&mut self, width: u32) -> u64 {
        let value = self.peek() & ((1 << width) - 1);
        self.at += width as usize;
        value
    }

    /// Counts the zeros before the next one.
    pub fn unary(&mut self) -> u64 {
        let start = self.at;
        loop {
            let zeros = self.peek().trailing_zeros().min(MAX_WIDTH);
            self.at += zeros as usize;
            if zeros < MAX_WIDTH || self.left().is_none() {
                self.at += 1;
                return (self.at - 1 - start) as u64;
            }
        }
    }

    /// A number from 1 up. `order` is at most [`MAX_WIDTH`].
    pub fn number(&mut self, order: u32) -> u64 {
        let width = (self.unary() + u64::from(order)).min(MAX_WIDTH.into()) as u32;
        (1 << width | self.take(width)) - (1 << order) + 1
    }
}

/// The number in at most 8 bytes.
pub(crate) fn little_endian(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte))
}

/// Writes what [`Reader`] reads.
#[cfg(feature = "server")]
pub(crate) struct Writer<'a> {
    out: &'a mut Vec<u8>,
    held: u64,
    held_bits: u32,
}

#[cfg(feature = "server")]
impl<'a> Writer<'a> {
    pub fn new(out: &'a mut Vec<u8>) -> Self {
        Self { out, held: 0, held_bits: 0 }
    }

    /// The low `width` bits of `value`.
    #[inline]
    pub fn put(&mut self, value: u64, width: u32) {
        let value = value & ((1 << width) - 1);
        self.held |= value << self.held_bits;
        self.held_bits += width;
        if self.held_bits >= 64 {
            self.out.extend_from_slice(&self.held.to_le_bytes());
            self.held_bits -= 64;
            self.held = value >> (width - self.held_bits);
        }
    }

    #[inline]
    pub fn unary(&mut self, mut zeros: u64) {
        while zeros >= MAX_WIDTH.into() {
            self.put(0, MAX_WIDTH);
            zeros -= u64::from(MAX_WIDTH);
        }
        self.put(1 << zeros, zeros as u32 + 1);
    }

    #[inline]
    pub fn number(&mut self, number: u64, order: u32) {
        let shifted = number - 1 + (1 << order);
        self.unary((shifted.ilog2() - order).into());
        self.put(shifted, shifted.ilog2());
    }

    /// Pads the last byte with zeros.
    pub fn finish(self) {
        self.out.extend_from_slice(&self.held.to_le_bytes()[..self.held_bits.div_ceil(8) as usize]);
    }
}

/// How many bits [`Writer::number`] writes.
#[cfg(feature = "server")]
pub(crate) fn number_bits(number: u64, order: u32) -> u32 {
    2 * (number - 1 + (1 << order)).ilog2() - order + 1
}

#[cfg(all(test, feature = "server"))]
mod tests {
    use super::*;
    use crate::layout::MAX_NUMBER;

    #[test]
    fn codes_come_back_and_have_their_stated_length() {
        for order in [0, 1, 20, 48] {
            for number in [1, 2, 3, 4, 1 << 20, 209_972_844, MAX_NUMBER] {
                let mut bytes = Vec::new();
                let mut writer = Writer::new(&mut bytes);
                writer.put(5, 3);
                writer.unary(112);
                writer.number(number, order);
                writer.finish();
                let mut reader = Reader::new(&bytes);
                assert_eq!((reader.take(3), reader.unary()), (5, 112));
                assert_eq!(reader.number(order), number);
                assert_eq!(reader.at, 116 + number_bits(number, order) as usize);
                assert!(reader.left().unwrap() < 8);
            }
        }
    }

    #[test]
    fn reading_past_the_end_shows() {
        let mut reader = Reader::new(&[0; 20]);
        reader.number(0);
        assert_eq!(reader.left(), None);
    }
}
