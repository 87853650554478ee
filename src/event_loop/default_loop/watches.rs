//! What a selector watches.

use std::collections::HashSet;
use std::io;
#[cfg(unix)]
use std::os::fd::{AsFd, AsRawFd, RawFd as Raw};
#[cfg(windows)]
use std::os::windows::io::{AsRawSocket, AsSocket, RawSocket as Raw};

use crate::event_loop::{Descriptor, Events, Token};

pub(super) struct Watch<S> {
    /// What the selector will report without being asked again.
    pub armed: Events,
    pub source: S,
    raw: Raw,
}

/// Watches by token. `S` is what the selector keeps to hold a descriptor open.
pub(super) struct Watches<S> {
    by_token: Vec<Option<Watch<S>>>,
    descriptors: HashSet<Raw>,
}

impl<S> Watches<S> {
    pub fn new() -> Self {
        Self { by_token: Vec::new(), descriptors: HashSet::new() }
    }

    pub fn is_empty(&self) -> bool {
        self.descriptors.is_empty()
    }

    pub fn get_mut(&mut self, token: Token) -> Option<&mut Watch<S>> {
        self.by_token.get_mut(token)?.as_mut()
    }

    #[cfg(unix)]
    pub fn iter(&self) -> impl Iterator<Item = (Token, &Watch<S>)> {
        self.by_token.iter().enumerate().filter_map(|(token, watch)| Some((token, watch.as_ref()?)))
    }

    /// Adds a watch for an unused token, if `register` accepts it.
    pub fn insert(
        &mut self,
        token: Token,
        descriptor: &Descriptor,
        armed: Events,
        register: impl FnOnce() -> io::Result<S>,
    ) -> io::Result<()> {
        #[cfg(unix)]
        let raw = descriptor.as_fd().as_raw_fd();
        #[cfg(windows)]
        let raw = descriptor.as_socket().as_raw_socket();

        // epoll would refuse this itself, but kqueue would silently replace the first watch.
        if self.descriptors.contains(&raw) {
            let message = format!("descriptor {raw} is already watched under another token");
            return Err(io::Error::new(io::ErrorKind::AlreadyExists, message));
        }
        let source = register()?;
        if token >= self.by_token.len() {
            self.by_token.resize_with(token + 1, || None);
        }
        self.by_token[token] = Some(Watch { armed, source, raw });
        self.descriptors.insert(raw);
        Ok(())
    }

    pub fn remove(&mut self, token: Token) -> Option<S> {
        let watch = self.by_token.get_mut(token)?.take()?;
        self.descriptors.remove(&watch.raw);
        Some(watch.source)
    }

    /// Notes that a report has answered a one-shot request.
    pub fn disarm(&mut self, token: Token, reported: Events) {
        if let Some(watch) = self.get_mut(token) {
            watch.armed -= reported;
        }
    }
}
