//! Lets mio watch a descriptor that it does not own.

use std::io;

use mio::{Interest, Registry, Token, event};

use crate::event_loop::Descriptor;

/// A descriptor in the form that mio registers.
pub(crate) struct Source {
    /// On Windows mio keeps a registration inside one of its own socket types. It never reads or
    /// writes this one, so it serves for any kind of socket. `None` only during the drop.
    #[cfg(windows)]
    alias: Option<mio::net::TcpStream>,
    #[cfg_attr(windows, expect(dead_code, reason = "keeps the aliased socket open"))]
    descriptor: Descriptor,
}

#[cfg(unix)]
impl Source {
    pub fn new(descriptor: Descriptor) -> Self {
        Self { descriptor }
    }

    fn with<T>(&mut self, f: impl FnOnce(&mut dyn event::Source) -> T) -> T {
        use std::os::fd::{AsFd, AsRawFd};

        f(&mut mio::unix::SourceFd(&self.descriptor.as_fd().as_raw_fd()))
    }
}

#[cfg(windows)]
impl Source {
    pub fn new(descriptor: Descriptor) -> Self {
        use std::os::windows::io::{AsRawSocket, AsSocket, FromRawSocket};

        let raw = descriptor.as_socket().as_raw_socket();
        // SAFETY: `descriptor` keeps the socket open, and `drop` releases the alias unclosed.
        let alias = unsafe { mio::net::TcpStream::from_raw_socket(raw) };
        Self { alias: Some(alias), descriptor }
    }

    fn with<T>(&mut self, f: impl FnOnce(&mut dyn event::Source) -> T) -> T {
        f(self.alias.as_mut().expect("the alias lasts until the drop"))
    }
}

#[cfg(windows)]
impl Drop for Source {
    fn drop(&mut self) {
        // Ends the registration and leaves the socket to `descriptor`.
        self.alias.take().map(std::os::windows::io::IntoRawSocket::into_raw_socket);
    }
}

impl event::Source for Source {
    fn register(&mut self, registry: &Registry, token: Token, on: Interest) -> io::Result<()> {
        self.with(|source| source.register(registry, token, on))
    }

    fn reregister(&mut self, registry: &Registry, token: Token, on: Interest) -> io::Result<()> {
        self.with(|source| source.reregister(registry, token, on))
    }

    fn deregister(&mut self, registry: &Registry) -> io::Result<()> {
        self.with(|source| source.deregister(registry))
    }
}
