//! Which loop watches a descriptor, and what it has reported.
//!
//! A descriptor binds to the loop that first waits on it, and that loop then serves waiters on any
//! thread. It hands the descriptor to a waiter's own loop when that strands nobody.

use std::cell::RefCell;
use std::io;
use std::sync::{Arc, MutexGuard};
use std::task::Waker;

use slab::Slab;

use super::waiters::Waiters;
use super::{FIRST_TOKEN, Seen};
use crate::Error;
use crate::event_loop::{Descriptor, Events, Kind};
use crate::lock::Mutex;
use crate::scheduler::{LoopId, Scheduler, on_loop, with_current};

/// The descriptors that one loop watches.
#[derive(Default)]
pub(in crate::scheduler) struct Sources(RefCell<Slab<Arc<Shared>>>);

impl Sources {
    pub(in crate::scheduler) fn len(&self) -> usize {
        self.0.borrow().len()
    }
}

pub(super) struct Shared {
    pub(super) descriptor: Descriptor,
    kind: Kind,
    pub(super) state: Mutex<State>,
}

#[derive(Default)]
pub(super) struct State {
    /// Reported by the loop, and not found to block since.
    pub(super) reported: Events,
    /// Found to block, and not reported since.
    pub(super) blocked: Events,
    pub(super) reports: u32,
    pub(super) waiters: Waiters,
    /// Why the loop could not watch it, for the next waiter.
    pub(super) failure: Option<io::Error>,
    home: Option<Home>,
    is_abandoned: bool,
}

struct Home {
    id: LoopId,
    /// Its place in the loop's [`Sources`], once the loop has heard of it.
    key: Option<usize>,
    /// What the loop has been asked to report, and has not yet.
    asked: Events,
    /// The part of that which the loop's own tasks asked for.
    asked_here: Events,
    /// The other loop that asked last.
    guest: Option<LoopId>,
    /// A thread without a loop has waited, and relies on this one.
    is_pinned: bool,
}

impl Home {
    fn new(id: LoopId, asked: Events) -> Self {
        Self { id, key: None, asked, asked_here: asked, guest: None, is_pinned: false }
    }
}

/// Another loop that waits for a descriptor, and could take it over.
#[derive(Clone, Copy)]
struct Guest {
    id: LoopId,
    runs_until_closed: bool,
}

impl State {
    #[inline]
    pub(super) fn set_blocked(&mut self, interest: Events, seen: Seen) {
        if self.reports == seen.0 {
            self.blocked |= interest;
            self.reported -= interest;
        }
    }

    /// Without a loop the next call must really be made, since there is no way to wait.
    #[inline]
    pub(super) fn short_means_blocked(&self) -> bool {
        self.home.is_some() && !self.reported.contains(Events::BOUNDARY)
    }

    fn home_on(&mut self, id: LoopId) -> Option<&mut Home> {
        self.home.as_mut().filter(|home| home.id == id)
    }
}

impl Shared {
    pub(super) fn new(descriptor: Descriptor, kind: Kind) -> Self {
        Self { descriptor, kind, state: Mutex::default() }
    }

    /// Asks the descriptor's loop for a report, binding it to the running one if it has none.
    pub(super) fn ask(
        self: &Arc<Self>,
        mut guard: MutexGuard<'_, State>,
        interest: Events,
    ) -> io::Result<()> {
        with_current(move |here| {
            let here = here.filter(|here| here.takes_tasks());
            let state = &mut *guard;
            let home = match (&mut state.home, here) {
                (Some(home), _) => home,
                (home, Some(here)) => home.insert(Home::new(here.id(), Events::empty())),
                (None, None) => {
                    state.blocked = Events::empty();
                    return Err(Error::NoRunningLoop.into());
                }
            };
            let is_new = !home.asked.contains(interest);
            home.asked |= interest;
            if let Some(here) = here.filter(|here| here.id() == home.id) {
                home.asked_here |= interest;
                home.guest = None;
                if is_new || home.key.is_none() {
                    here.watch(self, guard);
                }
                return Ok(());
            }
            let guest = here.map(|here| Guest {
                id: here.id(),
                runs_until_closed: here.life.runs_until_closed.get(),
            });
            let last_guest = std::mem::replace(&mut home.guest, guest.map(|guest| guest.id));
            home.is_pinned |= guest.is_none();
            if is_new || last_guest != home.guest {
                let id = home.id;
                drop(guard);
                self.send_to(id, guest);
            }
            Ok(())
        })
    }

    /// Called when the source is dropped. The descriptor closes once its loop has let go.
    pub(super) fn abandon(self: &Arc<Self>) {
        let mut state = self.state.lock();
        state.is_abandoned = true;
        let home = state.home.as_ref().map(|home| home.id);
        drop(state);
        if let Some(home) = home {
            self.send_to(home, None);
        }
    }

    /// Has loop `id` act on the current state.
    fn send_to(self: &Arc<Self>, id: LoopId, guest: Option<Guest>) {
        let this = Arc::clone(self);
        if !on_loop(id.into(), move |scheduler| scheduler.serve(&this, guest)) {
            self.unbind(id, Waker::wake);
        }
    }

    /// Forgets a closed loop, and wakes the waiters so that they find another.
    fn unbind(&self, id: LoopId, wake: impl FnMut(Waker)) {
        let mut state = self.state.lock();
        if state.home.take_if(|home| home.id == id).is_some() {
            (state.reported, state.blocked) = (Events::empty(), Events::empty());
            let woken = state.waiters.take(Events::all());
            drop(state);
            woken.wake_with(wake);
        }
    }
}

impl Scheduler {
    fn serve(&self, source: &Arc<Shared>, guest: Option<Guest>) {
        let mut state = source.state.lock();
        let is_abandoned = state.is_abandoned;
        let Some(home) = state.home_on(self.id()) else { return };
        let strands_nobody = !home.is_pinned && home.asked_here.is_empty();
        let heir =
            guest.filter(|it| !self.is_running() || (it.runs_until_closed && strands_nobody));
        if !is_abandoned && heir.is_none() {
            return self.watch(source, state);
        }
        let (key, asked) = (home.key, home.asked);
        let heir = heir.filter(|_| !is_abandoned);
        state.home = heir.map(|heir| Home::new(heir.id, asked));
        drop(state);
        if let Some(key) = key {
            self.event_loop().inspect(|event_loop| event_loop.unwatch(FIRST_TOKEN + key));
            let _source = self.sources.0.borrow_mut().remove(key);
        }
        if let Some(heir) = heir {
            source.send_to(heir.id, None);
        }
    }

    /// Passes what has been asked of this loop on to the [`EventLoop`](crate::EventLoop).
    #[inline]
    fn watch(&self, source: &Arc<Shared>, mut state: MutexGuard<'_, State>) {
        let Some(home) = state.home.as_mut().filter(|home| !home.asked.is_empty()) else { return };
        let key =
            *home.key.get_or_insert_with(|| self.sources.0.borrow_mut().insert(source.clone()));
        let interest = home.asked;
        drop(state);
        let Some(event_loop) = self.event_loop() else { return };
        let token = FIRST_TOKEN + key;
        if let Err(failure) = event_loop.watch(token, &source.descriptor, source.kind, interest) {
            let mut state = source.state.lock();
            state.failure = Some(failure);
            state.home_on(self.id()).into_iter().for_each(|home| home.asked = Events::empty());
            let woken = state.waiters.take(Events::all());
            drop(state);
            woken.wake_with(|waker| self.wake(waker));
        }
    }

    /// See [`Driver::ready`](crate::event_loop::Driver::ready).
    #[inline]
    pub(in crate::scheduler) fn report(&self, key: usize, events: Events) -> Events {
        let sources = self.sources.0.borrow();
        let Some(source) = sources.get(key) else { return events };
        let mut state = source.state.lock();
        let unused = state.reported & events;
        state.reported |= events;
        state.blocked -= events;
        state.reports = state.reports.wrapping_add(1);
        if let Some(home) = &mut state.home {
            home.asked -= events;
            home.asked_here -= events;
        }
        let woken = state.waiters.take(events);
        drop(state);
        drop(sources);
        woken.wake_with(|waker| self.wake(waker));
        unused
    }

    pub(in crate::scheduler) fn release_sources(&self, id: LoopId) {
        for (key, source) in self.sources.0.take() {
            self.event_loop().inspect(|event_loop| event_loop.unwatch(FIRST_TOKEN + key));
            source.unbind(id, |waker| self.wake(waker));
        }
    }
}
