//! From names to addresses and back.

mod resolver;
mod target;

use std::io;
use std::net::SocketAddr;

pub use resolver::{
    AddrInfo, AddrInfoHints, Family, NameInfoFlags, Resolver, SocketType, SystemResolver,
    getaddrinfo, getnameinfo, set_resolver,
};
use target::Target;
pub use target::ToSocketAddrs;

use super::common::invalid_input;

/// The addresses that `host` stands for, in the resolver's order.
///
/// A numeric address is parsed in place. A name is looked up on another thread by the
/// [resolver](set_resolver); after cancelling, its answer is discarded.
///
/// ```
/// let mut found = uvio::run(uvio::net::lookup_host("localhost:80"))?;
/// assert!(found.all(|address| address.ip().is_loopback() && address.port() == 80));
/// # Ok::<(), std::io::Error>(())
/// ```
///
/// # Errors
///
/// `host` is malformed, or the look-up failed.
pub async fn lookup_host<T: ToSocketAddrs>(
    host: T,
) -> io::Result<impl Iterator<Item = SocketAddr>> {
    let (one, many) = match resolve(host).await? {
        Addresses::One(address) => (Some(address), Vec::new()),
        Addresses::Many(addresses) => (None, addresses),
    };
    Ok(one.into_iter().chain(many))
}

/// A list that needs no allocation for the usual one.
pub(super) enum Addresses {
    One(SocketAddr),
    Many(Vec<SocketAddr>),
}

impl Addresses {
    pub(super) fn as_slice(&self) -> &[SocketAddr] {
        match self {
            Self::One(address) => std::slice::from_ref(address),
            Self::Many(addresses) => addresses,
        }
    }

    /// Tries each in order, and returns the first success or the last error.
    pub(super) fn first_that_works<T>(
        &self,
        mut attempt: impl FnMut(SocketAddr) -> io::Result<T>,
    ) -> io::Result<T> {
        let (&last, rest) = self.as_slice().split_last().ok_or_else(no_addresses)?;
        rest.iter().find_map(|&address| attempt(address).ok()).map_or_else(|| attempt(last), Ok)
    }
}

pub(super) async fn resolve(target: impl ToSocketAddrs) -> io::Result<Addresses> {
    let lookup = match target.to_target()? {
        Target::One(address) => return Ok(Addresses::One(address)),
        Target::Many(addresses) => return Ok(Addresses::Many(addresses)),
        // Boxed, so that a numeric address has a small future.
        Target::Name(host, port) => Box::pin(resolve_name(host, port)),
    };
    lookup.await
}

async fn resolve_name(host: String, port: u16) -> io::Result<Addresses> {
    let found = getaddrinfo(Some(&host), None, AddrInfoHints::default()).await?;
    let mut addresses: Vec<_> = found.into_iter().map(|info| info.addr).collect();
    addresses.iter_mut().for_each(|address| address.set_port(port));
    Ok(Addresses::Many(addresses))
}

pub(super) fn no_addresses() -> io::Error {
    invalid_input("there is no address to try")
}
