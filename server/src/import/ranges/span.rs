//! A range as one or two cells write it.

use std::net::IpAddr;

use ipnet::IpNet;
use unasked_core::protocol::Domain;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Span {
    pub domain: Domain,
    pub first: u128,
    pub last: u128,
}

impl Span {
    pub fn of_addresses(first: IpAddr, last: IpAddr) -> Self {
        let [first, last] = [first, last].map(Domain::point_of);
        Self { domain: Domain::Addresses, first, last }
    }

    /// One address or integer. With `numbers_are_addresses`, one below 2^32 is of IPv4.
    pub fn point(text: &str, numbers_are_addresses: bool) -> Option<Self> {
        if let Some(number) = text.trim().parse::<u128>().ok().filter(|_| numbers_are_addresses) {
            let address = match u32::try_from(number) {
                Ok(number) => IpAddr::V4(number.into()),
                Err(_) => IpAddr::V6(number.into()),
            };
            return Some(Self::of_addresses(address, address));
        }
        [Domain::Addresses, Domain::Integers].into_iter().find_map(|domain| {
            domain.point(text).ok().map(|point| Self { domain, first: point, last: point })
        })
    }

    /// A network such as `192.0.2.0/24`, or two points with a dash between them.
    pub fn in_one_cell(text: &str, numbers_are_addresses: bool) -> Option<Self> {
        if let Ok(network) = text.trim().parse::<IpNet>() {
            return Some(Self::of_addresses(network.network(), network.broadcast()));
        }
        // A dash at the very start is a minus sign.
        let (at, dash) = text.trim().match_indices(['-', '–']).find(|&(at, _)| at > 0)?;
        let (first, last) = (&text.trim()[..at], &text.trim()[at + dash.len()..]);
        Self::point(first, numbers_are_addresses)?.up_to(Self::point(last, numbers_are_addresses)?)
    }

    /// From this point to another of the same sort.
    pub fn up_to(self, end: Self) -> Option<Self> {
        (self.domain == end.domain).then_some(Self { last: end.last, ..self })
    }

    /// Whether it starts at an IPv4 address and ends at an IPv6 one.
    pub fn mixes_versions(&self) -> bool {
        let is_ipv4 = |point: u128| point >> 32 == 0xffff;
        self.domain == Domain::Addresses && is_ipv4(self.first) && !is_ipv4(self.last)
    }
}
