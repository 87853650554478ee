//! The forms in which an address can be given.

use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, SocketAddrV4, SocketAddrV6};

use crate::net::common::invalid_input;

/// An address, a list of them, or a name with a port: the same forms as
/// [`std::net::ToSocketAddrs`] takes, but looked up without blocking the loop.
///
/// Only uvio implements it.
pub trait ToSocketAddrs: Sealed {}

impl<T: Sealed + ?Sized> ToSocketAddrs for T {}

/// Public in a private module, so that no other crate can name it.
pub trait Sealed {
    #[doc(hidden)]
    fn to_target(&self) -> io::Result<Target>;
}

#[derive(Debug)]
pub enum Target {
    One(SocketAddr),
    Many(Vec<SocketAddr>),
    Name(String, u16),
}

macro_rules! targets {
    ($($($type:ty),+ => |$this:ident| $target:expr;)+) => {
        $(targets!(@each $($type),+ => $this $target);)+
    };
    (@each $($type:ty),+ => $this:ident $target:expr) => {
        $(impl Sealed for $type {
            #[inline]
            fn to_target(&self) -> io::Result<Target> {
                let $this = self;
                $target
            }
        })+
    };
}

targets! {
    SocketAddr => |address| Ok(Target::One(*address));
    SocketAddrV4, SocketAddrV6, (IpAddr, u16), (Ipv4Addr, u16), (Ipv6Addr, u16)
        => |address| Ok(Target::One(SocketAddr::from(*address)));
    [SocketAddr] => |addresses| Ok(Target::Many(addresses.to_vec()));
    str, String => |text| parse(text);
    (&str, u16) => |pair| host_and_port(pair.0, pair.1);
    (String, u16) => |pair| host_and_port(&pair.0, pair.1);
}

impl<T: Sealed + ?Sized> Sealed for &T {
    #[inline]
    fn to_target(&self) -> io::Result<Target> {
        T::to_target(self)
    }
}

fn parse(text: &str) -> io::Result<Target> {
    if let Ok(address) = text.parse() {
        return Ok(Target::One(address));
    }
    let malformed = |why| invalid_input(format!("invalid socket address {text:?}: {why}"));
    let has_port = |(_, port): &(&str, &str)| !port.ends_with(']');
    let parts = text.rsplit_once(':').filter(has_port);
    let (host, port) = parts.ok_or_else(|| malformed("expected host:port"))?;
    let port = port.parse().map_err(|_| malformed("the port must be a number up to 65535"))?;
    // An IPv6 address with a named zone is for the resolver, which takes no brackets.
    let bare = host.strip_prefix('[').and_then(|host| host.strip_suffix(']'));
    host_and_port(bare.unwrap_or(host), port)
}

fn host_and_port(host: &str, port: u16) -> io::Result<Target> {
    match host.parse() {
        Ok(ip) => Ok(Target::One(SocketAddr::new(ip, port))),
        Err(_) if host.is_empty() => {
            Err(invalid_input("invalid socket address: the host is empty"))
        }
        Err(_) => Ok(Target::Name(host.to_owned(), port)),
    }
}
