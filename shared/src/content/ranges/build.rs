//! Flattens ranges that nest and overlap into steps, and packs those into blocks.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::net::Ipv4Addr;

use super::{Domain, key_of};
use crate::Result;
use crate::content::deflated;
use crate::layout::{Blocks, Demand};

/// A range with both of its ends, as points of a [`Domain`].
pub struct Range<'a> {
    /// Its first point.
    pub first: u128,
    /// Its last point.
    pub last: u128,
    /// Its place in the input. Of two equally wide ranges, the one with the greater wins.
    pub order: u64,
    /// What is stored for it.
    pub value: &'a [u8],
}

/// From this point up to the next step's, the value is this one.
type Step<'a> = (u128, Option<&'a [u8]>);

/// The rows for some ranges. Where they overlap, the narrowest wins.
pub fn blocks(domain: Domain, ranges: Vec<Range>) -> Result<Blocks> {
    let steps = flatten(domain, ranges);
    let plain_bytes: usize = steps.iter().map(|(_, value)| 4 + value.map_or(0, <[u8]>::len)).sum();
    // Real tables deflate to about a third.
    Blocks::pack(Blocks::usual_width(plain_bytes as u64 / 3), Demand::ONE_KEY, |block_bytes| {
        let blocks = deflated::pack(steps.len(), block_bytes, &|run| encode(&steps[run]))?;
        Some(blocks.into_iter().map(|(first, block)| (key_of(steps[first].0), block)).collect())
    })
}

fn flatten(domain: Domain, ranges: Vec<Range>) -> Vec<Step> {
    let mut ranges: Vec<_> =
        ranges.into_iter().map(|it| (it.first, it.last, Some(it.order), Some(it.value))).collect();
    if domain == Domain::Addresses {
        // An empty range over all of IPv4 keeps wider IPv6 ranges, such as `::/0`, out of it.
        let [first, last] =
            [Ipv4Addr::UNSPECIFIED, Ipv4Addr::BROADCAST].map(|it| Domain::point_of(it.into()));
        ranges.push((first, last, None, None));
    }
    ranges.sort_unstable_by_key(|range| range.0);

    let (mut waiting, mut open) = (ranges.into_iter().peekable(), BinaryHeap::new());
    let (mut steps, mut next) = (Vec::<Step>::new(), Some(0));
    while let Some(point) = next {
        while let Some((first, last, order, value)) = waiting.next_if(|range| range.0 <= point) {
            open.push((Reverse(last - first), order, last, value));
        }
        while open.peek().is_some_and(|&(_, _, last, _)| last < point) {
            open.pop();
        }
        let value = open.peek().and_then(|&(.., value)| value);
        if steps.last().is_none_or(|step| step.1 != value) {
            steps.push((point, value));
        }
        let after_winner = open.peek().and_then(|&(_, _, last, _)| last.checked_add(1));
        next = after_winner.into_iter().chain(waiting.peek().map(|range| range.0)).min();
    }
    steps
}

fn encode(steps: &[Step]) -> Vec<u8> {
    let (mut bytes, mut position) = (Vec::new(), 0);
    for &(point, value) in steps {
        let distance = point - std::mem::replace(&mut position, point);
        let zeros = distance.trailing_zeros() % u128::BITS;
        bytes.push(zeros as u8);
        write_number(distance >> zeros, &mut bytes);
        write_number(value.map_or(0, |value| value.len() as u128 + 1), &mut bytes);
        bytes.extend_from_slice(value.unwrap_or_default());
    }
    bytes
}

fn write_number(mut number: u128, bytes: &mut Vec<u8>) {
    while number >= 0x80 {
        bytes.push(number as u8 | 0x80);
        number >>= 7;
    }
    bytes.push(number as u8);
}
