use std::borrow::Cow;
use std::ffi::OsStr;
#[cfg(target_os = "android")]
use std::os::android::net::SocketAddrExt;
#[cfg(target_os = "linux")]
use std::os::linux::net::SocketAddrExt;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net;
use std::path::Path;
use std::{fmt, io, mem};

use socket2::SockAddr;

use crate::net::common::{Address, invalid_input};

/// The address of a Unix socket: a path, an abstract name or nothing.
///
/// ```
/// use uvio::net::unix::SocketAddr;
///
/// let address = SocketAddr::from(std::os::unix::net::SocketAddr::from_pathname("/run/app")?);
/// assert_eq!(address.as_pathname(), Some("/run/app".as_ref()));
/// # Ok::<(), std::io::Error>(())
/// ```
#[derive(Clone)]
pub struct SocketAddr(net::SocketAddr);

impl SocketAddr {
    /// Whether the socket was never bound.
    pub fn is_unnamed(&self) -> bool {
        self.0.is_unnamed()
    }

    /// The path, if it is one.
    pub fn as_pathname(&self) -> Option<&Path> {
        self.0.as_pathname()
    }

    /// The abstract name without its leading zero byte, if it is one.
    #[cfg(any(target_os = "linux", target_os = "android"))]
    pub fn as_abstract_name(&self) -> Option<&[u8]> {
        self.0.as_abstract_name()
    }

    /// The name in the form that `bind` and `send_to` take, if it has one.
    pub(crate) fn to_path(&self) -> Option<Cow<'_, Path>> {
        #[cfg(any(target_os = "linux", target_os = "android"))]
        if let Some(name) = self.as_abstract_name() {
            return Some(Cow::Owned(OsStr::from_bytes(&[&[0], name].concat()).into()));
        }
        self.as_pathname().map(Cow::Borrowed)
    }

    pub(super) fn to_system(&self) -> io::Result<SockAddr> {
        from_path(&self.to_path().unwrap_or_default())
    }
}

/// Refuses a path that the system would cut short.
pub(super) fn from_path(path: &Path) -> io::Result<SockAddr> {
    const ROOM: usize =
        size_of::<libc::sockaddr_un>() - mem::offset_of!(libc::sockaddr_un, sun_path);

    let bytes = path.as_os_str().as_bytes();
    let is_abstract =
        cfg!(any(target_os = "linux", target_os = "android")) && bytes.starts_with(&[0]);
    if !is_abstract && bytes.contains(&0) {
        return Err(invalid_input(format!("the socket path {path:?} contains a zero byte")));
    }
    // A path needs room for the zero byte that ends it.
    let (length, limit) = (bytes.len(), ROOM - usize::from(!is_abstract));
    if length > limit {
        let why = format!("the socket path is too long: {length} bytes, and the limit is {limit}");
        return Err(invalid_input(why));
    }
    SockAddr::unix(path)
}

impl Address for SocketAddr {
    fn from_system(address: &SockAddr) -> io::Result<Self> {
        #[cfg(any(target_os = "linux", target_os = "android"))]
        if let Some(name) = address.as_abstract_namespace() {
            return net::SocketAddr::from_abstract_name(name).map(Self);
        }
        // Some systems pad the path with zero bytes.
        let padded = address.as_pathname().map_or(&[][..], |path| path.as_os_str().as_bytes());
        let path = padded.split(|&byte| byte == 0).next().unwrap_or_default();
        // std cannot hold a path that leaves no room for its zero byte. A peer with such a path must
        // not cost us its connection or its datagram, so it counts as unnamed.
        let named = net::SocketAddr::from_pathname(OsStr::from_bytes(path));
        named.or_else(|_| net::SocketAddr::from_pathname("")).map(Self)
    }
}

impl fmt::Debug for SocketAddr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl From<net::SocketAddr> for SocketAddr {
    fn from(address: net::SocketAddr) -> Self {
        Self(address)
    }
}

impl From<SocketAddr> for net::SocketAddr {
    fn from(address: SocketAddr) -> Self {
        address.0
    }
}
