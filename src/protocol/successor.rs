//! Replacing a protocol, perhaps from inside one of its own callbacks.

use std::cell::Cell;

use super::base::{BaseTransport, Phase};

/// The protocol that takes over before the next callback.
pub(super) struct Successor<P: ?Sized>(Cell<Option<Box<P>>>);

impl<P: ?Sized> Successor<P> {
    pub(super) fn none() -> Self {
        Self(Cell::new(None))
    }

    /// A closed transport keeps none: nothing would call it, and it may own the transport.
    pub(super) fn set(&self, transport: &BaseTransport, protocol: Box<P>) {
        if transport.phase() != Phase::Closed {
            self.0.set(Some(protocol));
        }
    }

    /// Puts it in the place of `current`, and returns the protocol to call.
    #[inline]
    pub(super) fn take_over<'a>(&self, current: &'a mut Box<P>) -> &'a mut P {
        // The destructor of one may set the next.
        while let Some(next) = self.0.take() {
            *current = next;
        }
        current
    }
}
