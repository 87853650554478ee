//! `getaddrinfo` and `getnameinfo`, and what answers them.

use std::io;
use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;

use dns_lookup::{LookupError, LookupErrorKind};
use socket2::{Domain, Type};

use crate::lock::Mutex;
use crate::net::common::invalid_input;

static RESOLVER: Mutex<Option<Arc<dyn Resolver>>> = Mutex::new(None);

/// An address family.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    /// IPv4.
    V4,
    /// IPv6.
    V6,
}

/// The kind of socket that a service name is looked up for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum SocketType {
    /// TCP.
    #[default]
    Stream,
    /// UDP.
    Datagram,
}

/// What [`getaddrinfo`] should look for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct AddrInfoHints {
    /// Only addresses of this family.
    pub family: Option<Family>,
    /// The kind of socket that will use the address.
    pub socket_type: SocketType,
    /// Without a host, give the wildcard addresses instead of the loopback ones.
    pub passive: bool,
    /// Also find the host's canonical name.
    pub canonical_name: bool,
}

impl AddrInfoHints {
    fn allows(&self, ip: IpAddr) -> bool {
        self.family.is_none_or(|family| (family == Family::V4) == ip.is_ipv4())
    }
}

/// One answer from [`getaddrinfo`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AddrInfo {
    /// The address, with the service's port.
    pub addr: SocketAddr,
    /// The host's canonical name: on the first answer, if the hints asked for it.
    pub canonical_name: Option<String>,
}

impl From<SocketAddr> for AddrInfo {
    fn from(addr: SocketAddr) -> Self {
        Self { addr, canonical_name: None }
    }
}

/// What [`getnameinfo`] should look for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct NameInfoFlags {
    /// Give the host as a number, without looking it up.
    pub numeric_host: bool,
    /// Give the service as a number, without looking it up.
    pub numeric_service: bool,
    /// Fail if the host has no name, instead of giving its number.
    pub name_required: bool,
    /// The kind of socket that the port belongs to.
    pub socket_type: SocketType,
}

/// Answers look-ups, on a thread where it may block.
///
/// A closure from a host name to its addresses is a resolver too. It only takes numeric services.
pub trait Resolver: Send + Sync + 'static {
    /// Answers [`getaddrinfo`], and every connect or bind by name.
    ///
    /// # Errors
    ///
    /// The host or the service is unknown, or the look-up failed.
    fn getaddrinfo(
        &self,
        host: Option<&str>,
        service: Option<&str>,
        hints: AddrInfoHints,
    ) -> io::Result<Vec<AddrInfo>>;

    /// Answers [`getnameinfo`].
    ///
    /// # Errors
    ///
    /// The look-up failed. By default there are none, and this is `Unsupported`.
    fn getnameinfo(&self, addr: SocketAddr, _flags: NameInfoFlags) -> io::Result<(String, String)> {
        Err(io::Error::new(io::ErrorKind::Unsupported, format!("the resolver cannot name {addr}")))
    }
}

impl<F: Fn(&str) -> io::Result<Vec<IpAddr>> + Send + Sync + 'static> Resolver for F {
    fn getaddrinfo(
        &self,
        host: Option<&str>,
        service: Option<&str>,
        hints: AddrInfoHints,
    ) -> io::Result<Vec<AddrInfo>> {
        let Some(host) = host else { return SystemResolver.getaddrinfo(None, service, hints) };
        let port = numeric_port(service)?.ok_or_else(|| invalid_input("the service is unknown"))?;
        let allowed = self(host)?.into_iter().filter(|&ip| hints.allows(ip));
        Ok(allowed.map(|ip| SocketAddr::new(ip, port).into()).collect())
    }
}

/// The system's resolver, which is in place at first.
#[derive(Clone, Copy, Debug, Default)]
pub struct SystemResolver;

#[cfg(unix)]
use libc as flag;
#[cfg(windows)]
mod flag {
    pub const AI_PASSIVE: i32 = 1;
    pub const AI_CANONNAME: i32 = 2;
    pub const NI_NUMERICHOST: i32 = 2;
    pub const NI_NAMEREQD: i32 = 4;
    pub const NI_NUMERICSERV: i32 = 8;
    pub const NI_DGRAM: i32 = 16;
}

impl Resolver for SystemResolver {
    fn getaddrinfo(
        &self,
        host: Option<&str>,
        service: Option<&str>,
        hints: AddrInfoHints,
    ) -> io::Result<Vec<AddrInfo>> {
        let hints = dns_lookup::AddrInfoHints {
            flags: bits([
                (hints.passive, flag::AI_PASSIVE),
                (hints.canonical_name, flag::AI_CANONNAME),
            ]),
            address: match hints.family {
                Some(Family::V4) => Domain::IPV4.into(),
                Some(Family::V6) => Domain::IPV6.into(),
                None => 0,
            },
            socktype: match hints.socket_type {
                SocketType::Stream => Type::STREAM.into(),
                SocketType::Datagram => Type::DGRAM.into(),
            },
            protocol: 0,
        };
        dns_lookup::getaddrinfo(host, service, Some(hints))
            .map_err(to_io_error)?
            .map(|info| info.map(|it| AddrInfo { addr: it.sockaddr, canonical_name: it.canonname }))
            .collect()
    }

    fn getnameinfo(&self, addr: SocketAddr, flags: NameInfoFlags) -> io::Result<(String, String)> {
        let flags = bits([
            (flags.numeric_host, flag::NI_NUMERICHOST),
            (flags.numeric_service, flag::NI_NUMERICSERV),
            (flags.name_required, flag::NI_NAMEREQD),
            (flags.socket_type == SocketType::Datagram, flag::NI_DGRAM),
        ]);
        dns_lookup::getnameinfo(&addr, flags).map_err(to_io_error)
    }
}

fn bits<const N: usize>(flags: [(bool, i32); N]) -> i32 {
    flags.into_iter().filter(|(is_set, _)| *is_set).fold(0, |all, (_, bit)| all | bit)
}

fn to_io_error(error: LookupError) -> io::Error {
    use LookupErrorKind::{NoData, NoName, Service};

    // When glibc cannot open its files, it says that the name is unknown.
    #[cfg(unix)]
    if let Some(shortage) = crate::sys::descriptors::shortage() {
        return shortage;
    }
    match error.kind() {
        NoName | NoData | Service => {
            io::Error::new(io::ErrorKind::NotFound, io::Error::from(error))
        }
        _ => error.into(),
    }
}

/// Replaces the resolver for the whole process, to use another DNS client or a mock.
///
/// ```
/// use std::net::{IpAddr, Ipv4Addr};
///
/// uvio::net::set_resolver(|_host: &str| Ok(vec![IpAddr::from(Ipv4Addr::LOCALHOST)]));
/// let mut found = uvio::run(uvio::net::lookup_host("database.test:5432"))?;
/// assert_eq!(found.next(), Some((Ipv4Addr::LOCALHOST, 5432).into()));
/// # Ok::<(), std::io::Error>(())
/// ```
pub fn set_resolver(resolver: impl Resolver) {
    // Bound, so that the old one is dropped after the lock is released.
    let _old = RESOLVER.lock().replace(Arc::new(resolver));
}

/// Finds the addresses of a host and the port of a service, which is a name or a number.
///
/// Numbers are parsed in place. Anything else goes to the [resolver](set_resolver) on another
/// thread. After cancelling its answer is discarded, and the end of `run` does not wait for it.
///
/// ```
/// use uvio::net::{AddrInfoHints, Family, getaddrinfo};
///
/// let hints = AddrInfoHints { family: Some(Family::V4), ..Default::default() };
/// let found = uvio::run(getaddrinfo(Some("localhost"), Some("8080"), hints))?;
/// assert_eq!(found[0].addr, ([127, 0, 0, 1], 8080).into());
/// # Ok::<(), std::io::Error>(())
/// ```
///
/// # Errors
///
/// `NotFound` if the host or the service is unknown or has no address. `InvalidInput` if both are
/// `None` or the port is too large. Or the resolver failed.
pub async fn getaddrinfo(
    host: Option<&str>,
    service: Option<&str>,
    hints: AddrInfoHints,
) -> io::Result<Vec<AddrInfo>> {
    let port = numeric_port(service)?;
    let ip = host.and_then(|host| host.parse().ok());
    let found = match (ip, port) {
        _ if host.is_none() && service.is_none() => Err(invalid_input("give a host or a service")),
        (Some(ip), _) if !hints.allows(ip) => Ok(Vec::new()),
        (Some(ip), Some(port)) => {
            let canonical_name = host.filter(|_| hints.canonical_name).map(str::to_owned);
            Ok(vec![AddrInfo { addr: SocketAddr::new(ip, port), canonical_name }])
        }
        _ => {
            let (host, service) = (host.map(str::to_owned), service.map(str::to_owned));
            ask(move |resolver| resolver.getaddrinfo(host.as_deref(), service.as_deref(), hints))
                .await
        }
    };
    let failed = |kind, why: &dyn std::fmt::Display| {
        let asked = [host, service].into_iter().flatten().collect::<Vec<_>>().join(":");
        io::Error::new(kind, format!("cannot look up {asked:?}: {why}"))
    };
    match found {
        Ok(found) if found.is_empty() => Err(failed(io::ErrorKind::NotFound, &"it has no address")),
        found => found.map_err(|error| failed(error.kind(), &error)),
    }
}

/// Finds the names of an address's host and service. It runs and cancels as [`getaddrinfo`] does.
///
/// ```
/// use uvio::net::{NameInfoFlags, getnameinfo};
///
/// let flags = NameInfoFlags { numeric_host: true, numeric_service: true, ..Default::default() };
/// let (host, service) = uvio::run(getnameinfo(([127, 0, 0, 1], 80).into(), flags))?;
/// assert_eq!((&*host, &*service), ("127.0.0.1", "80"));
/// # Ok::<(), std::io::Error>(())
/// ```
///
/// # Errors
///
/// `NotFound` if a name is required and the host has none. Or the resolver failed.
pub async fn getnameinfo(addr: SocketAddr, flags: NameInfoFlags) -> io::Result<(String, String)> {
    let has_zone = matches!(addr, SocketAddr::V6(addr) if addr.scope_id() != 0);
    if flags.numeric_host && flags.numeric_service && !has_zone {
        return Ok((addr.ip().to_string(), addr.port().to_string()));
    }
    ask(move |resolver| resolver.getnameinfo(addr, flags)).await
}

async fn ask<T: Send + 'static>(
    question: impl FnOnce(&dyn Resolver) -> io::Result<T> + Send + 'static,
) -> io::Result<T> {
    let resolver = RESOLVER.lock().clone();
    let job = move || question(resolver.as_deref().unwrap_or(&SystemResolver));
    crate::thread::detached(job).await?
}

/// The port, unless `service` is a name. The system would wrap a number that is too large.
fn numeric_port(service: Option<&str>) -> io::Result<Option<u16>> {
    let service = service.unwrap_or("0");
    if service.parse::<i128>().is_err() {
        return Ok(None);
    }
    let out_of_range = |_| invalid_input(format!("port {service} is not between 0 and 65535"));
    service.parse().map(Some).map_err(out_of_range)
}
