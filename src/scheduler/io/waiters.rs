//! The tasks that wait for one descriptor.

use std::task::Waker;

use slab::Slab;

use crate::event_loop::Events;

/// Where a waiting task's waker is kept.
pub(super) enum Seat {
    /// The one seat for its direction, which the next task to poll takes over.
    Shared,
    /// A seat of its own, once it has had to wait. Its future gives it up when dropped.
    Own(Option<usize>),
}

/// Each with what it waits for, and its waker until that is woken.
type OwnSeats = Slab<(Events, Option<Waker>)>;

#[derive(Default)]
pub(super) struct Waiters {
    reader: Option<Waker>,
    writer: Option<Waker>,
    /// Boxed, since most descriptors are streams, which never need it.
    others: Option<Box<OwnSeats>>,
}

impl Waiters {
    /// Returns the waker that it displaces.
    #[inline]
    pub(super) fn wait(
        &mut self,
        seat: &mut Seat,
        interest: Events,
        waker: &Waker,
    ) -> Option<Waker> {
        let place = match seat {
            Seat::Shared if interest == Events::WRITE => &mut self.writer,
            Seat::Shared => &mut self.reader,
            Seat::Own(key) => {
                let others = self.others.get_or_insert_default();
                let key = *key.get_or_insert_with(|| others.insert((interest, None)));
                &mut others[key].1
            }
        };
        if place.as_ref().is_some_and(|old| old.will_wake(waker)) {
            return None;
        }
        place.replace(waker.clone())
    }

    pub(super) fn count(&self) -> usize {
        self.reader.iter().chain(&self.writer).count()
            + self.others.as_ref().map_or(0, |it| it.len())
    }

    pub(super) fn leave(&mut self, key: usize) -> Option<Waker> {
        self.others.as_mut()?.remove(key).1
    }

    /// Takes the wakers that wait for any of `events`, to be woken once the lock is released.
    #[inline]
    pub(super) fn take(&mut self, events: Events) -> Woken {
        let mut woken = Woken::default();
        if events.intersects(Events::READ | Events::PRIORITY) {
            woken.add(self.reader.take());
        }
        if events.contains(Events::WRITE) {
            woken.add(self.writer.take());
        }
        for (_, (interest, waker)) in self.others.iter_mut().flat_map(|others| others.iter_mut()) {
            if interest.intersects(events) {
                woken.add(waker.take());
            }
        }
        woken
    }
}

/// A list of wakers that needs no allocation for the usual one.
#[derive(Default)]
pub(super) struct Woken {
    first: Option<Waker>,
    rest: Vec<Waker>,
}

impl Woken {
    #[inline]
    fn add(&mut self, waker: Option<Waker>) {
        match self.first {
            None => self.first = waker,
            Some(_) => self.rest.extend(waker),
        }
    }

    #[inline]
    pub(super) fn wake_with(self, wake: impl FnMut(Waker)) {
        self.first.into_iter().chain(self.rest).for_each(wake);
    }
}
