//! Who listens for each signal, across all loops and threads.

use std::collections::BTreeMap;
use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{Context, Poll, Waker, ready};

use slab::Slab;

use crate::lock::Mutex;
use crate::scheduler::{LoopId, budget, with_current};
use crate::sys::signal as sys;

static AUDIENCES: Mutex<BTreeMap<i32, Audience>> = Mutex::new(BTreeMap::new());
pub(super) static KEEPS_HANDLERS: AtomicBool = AtomicBool::new(false);

/// The listeners of one signal.
#[derive(Default)]
struct Audience {
    /// Each listener's waker, with the count of deliveries that it waits to see pass.
    seats: Slab<Option<(usize, Waker)>>,
    /// The poll in which the last listener left, and the count then. One that is made in the same
    /// poll carries on from there.
    last_left: Option<((LoopId, u64), usize)>,
}

/// Hears of one signal from the moment that it is made. It belongs to no loop.
#[derive(Debug)]
pub(crate) struct Listener {
    number: i32,
    seat: usize,
    seen: usize,
}

impl Listener {
    pub(crate) fn new(number: i32) -> io::Result<Self> {
        let mut audiences = AUDIENCES.lock();
        sys::catch(number, wake_listeners)?;
        let audience = audiences.entry(number).or_default();
        let seen = match audience.last_left.take() {
            Some((poll, seen)) if Some(poll) == current_poll() => seen,
            _ => sys::deliveries(number),
        };
        Ok(Self { number, seat: audience.seats.insert(None), seen })
    }

    /// Waits until the signal has come since the last call, and says how often.
    pub(crate) fn poll_count(&mut self, cx: &Context<'_>) -> Poll<usize> {
        let mut audiences = AUDIENCES.lock();
        let deliveries = sys::deliveries(self.number);
        if deliveries == self.seen {
            let seat = &mut audiences.entry(self.number).or_default().seats[self.seat];
            let _displaced = seat.replace((self.seen, cx.waker().clone()));
            drop(audiences);
            return Poll::Pending;
        }
        drop(audiences);
        ready!(budget::spend(cx));
        Poll::Ready(deliveries.wrapping_sub(std::mem::replace(&mut self.seen, deliveries)))
    }

    pub(crate) async fn recv(&mut self) {
        std::future::poll_fn(|cx| self.poll_count(cx)).await;
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        let mut audiences = AUDIENCES.lock();
        let audience = audiences.entry(self.number).or_default();
        let _waker = audience.seats.remove(self.seat);
        if audience.seats.is_empty() {
            audience.last_left = current_poll().map(|poll| (poll, sys::deliveries(self.number)));
            if cfg!(windows) || !KEEPS_HANDLERS.load(Ordering::Relaxed) {
                sys::release(self.number);
            }
        }
        // The waker's destructor may drop another listener.
        drop(audiences);
    }
}

fn current_poll() -> Option<(LoopId, u64)> {
    with_current(|current| Some((current?.id(), current?.tasks.current_poll()?)))
}

fn wake_listeners() {
    let mut due = Vec::new();
    for (&number, audience) in AUDIENCES.lock().iter_mut() {
        let deliveries = sys::deliveries(number);
        let seats = audience.seats.iter_mut();
        due.extend(seats.filter_map(|(_, seat)| seat.take_if(|(seen, _)| *seen != deliveries)));
    }
    for (_, waker) in due {
        // The panic hook has reported it, and the other listeners still need this thread.
        let _ = catch_unwind(AssertUnwindSafe(|| waker.wake()));
    }
}
