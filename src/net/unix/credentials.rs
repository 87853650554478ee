#![expect(non_camel_case_types, reason = "these are C's names")]

/// A user's number.
pub type uid_t = u32;
/// A group's number.
pub type gid_t = u32;
/// A process's number.
pub type pid_t = i32;
/// A file's permission bits.
pub type mode_t = libc::mode_t;

/// Who connected a socket: see [`UnixStream::peer_cred`](crate::net::UnixStream::peer_cred).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct UCred {
    pub(super) uid: uid_t,
    pub(super) gid: gid_t,
    pub(super) pid: Option<pid_t>,
}

impl UCred {
    /// The effective user.
    pub fn uid(&self) -> uid_t {
        self.uid
    }

    /// The effective group.
    pub fn gid(&self) -> gid_t {
        self.gid
    }

    /// The process. Linux and Apple's systems tell it, if we can see it.
    pub fn pid(&self) -> Option<pid_t> {
        self.pid
    }
}

/// Who may use a socket's file: see
/// [`UnixSocket::set_permissions`](crate::net::UnixSocket::set_permissions).
#[cfg(any(target_os = "linux", target_os = "android"))]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Permissions(mode_t);

#[cfg(any(target_os = "linux", target_os = "android"))]
impl Permissions {
    /// From bits such as `0o600`.
    pub fn from_mode(mode: mode_t) -> Self {
        Self(mode)
    }

    /// The bits.
    pub fn mode(&self) -> mode_t {
        self.0
    }
}
