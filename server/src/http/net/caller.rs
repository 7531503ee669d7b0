//! Who is asking, and how to take back what a request holds.

use std::net::{IpAddr, Ipv6Addr};
use std::sync::Arc;

use tokio::sync::Notify;

use crate::http::problem::Problem;

/// What limits count as one client.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum ClientId {
    /// An IPv4 address, or an IPv6 /64, since one subscriber can choose any address in that.
    Network(IpAddr),
    /// The hash of a token, or of a name that someone trusted has given.
    Named(blake3::Hash),
}

impl From<IpAddr> for ClientId {
    fn from(address: IpAddr) -> Self {
        Self::Network(match address.to_canonical() {
            IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into(),
            v4 => v4,
        })
    }
}

/// The sender of one request.
#[derive(Clone)]
pub(crate) struct Caller {
    pub client: ClientId,
    /// Ends the request with a 503.
    pub refuse: Arc<Notify>,
    /// Closes the connection, which is the only way to end a response that has begun.
    pub hang_up: Arc<Notify>,
}

impl Caller {
    pub fn new(client: ClientId, hang_up: Arc<Notify>) -> Self {
        Self { client, refuse: Arc::default(), hang_up }
    }

    /// Runs a step of the request, unless the request has to make room for another client's.
    pub async fn unless_displaced<T>(
        &self,
        step: impl Future<Output = Result<T, Problem>>,
    ) -> Result<T, Problem> {
        tokio::select! {
            biased;
            () = self.refuse.notified() => {
                Err(Problem::overloaded("the server is full, and this client holds the most of it"))
            }
            outcome = step => outcome,
        }
    }

    /// A caller from `192.0.2.NUMBER`.
    #[cfg(test)]
    pub fn numbered(number: u8) -> Self {
        Self::new(IpAddr::from([192, 0, 2, number]).into(), Arc::default())
    }
}
