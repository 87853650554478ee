//! Which loop watches a descriptor, and what it has reported.
//!
//! A descriptor binds to the loop that first waits on it, its *home*, which then serves waiters on
//! any thread. A waiter's own loop becomes the home when the old one has closed, has stopped, or
//! has no waiter of its own left.

use std::cell::{Cell, RefCell};
use std::io;
use std::num::NonZeroU32;
use std::sync::Arc;
use std::task::Waker;

use slab::Slab;

use super::FIRST_TOKEN;
use super::gate::Gate;
use super::waiters::Waiters;
use crate::Error;
use crate::event_loop::{Descriptor, Events, Kind, Token};
use crate::scheduler::sync::{Mutex, MutexGuard};
use crate::scheduler::{Address, LoopId, Scheduler, on_loop, standby, with_current};

/// The descriptors that one loop watches.
#[derive(Default)]
pub(in crate::scheduler) struct Sources {
    watched: RefCell<Slab<Arc<Shared>>>,
    /// Whether another loop's tasks have waited for one of them during this run.
    has_guests: Cell<bool>,
}

impl Sources {
    pub(in crate::scheduler) fn len(&self) -> usize {
        self.watched.borrow().len()
    }
}

/// A place in a loop's [`Sources`], kept as its token so that it is small and has a niche.
#[derive(Clone, Copy)]
struct Key(NonZeroU32);

impl Key {
    fn new(index: usize) -> Self {
        let token = u32::try_from(FIRST_TOKEN + index).ok().and_then(NonZeroU32::new);
        Self(token.expect("no process has 2^32 descriptors"))
    }

    #[inline]
    fn token(self) -> Token {
        self.0.get() as Token
    }
}

pub(super) struct Shared {
    pub(super) descriptor: Descriptor,
    pub(super) kind: Kind,
    pub(super) gate: Gate,
    pub(super) state: Mutex<State>,
}

#[derive(Default)]
pub(super) struct State {
    /// Reported by the loop, and not found to block since.
    pub(super) reported: Events,
    pub(super) waiters: Waiters,
    home: Option<Home>,
    rare: Option<Box<Rare>>,
    is_abandoned: bool,
}

/// What few descriptors ever have, and so only those spend memory on.
#[derive(Default)]
struct Rare {
    /// Why the loop could not watch it, for the next waiter.
    failure: Option<io::Error>,
    /// Earlier homes that have yet to end their watch.
    former_homes: Vec<(LoopId, Key)>,
}

struct Home {
    id: LoopId,
    /// Set once the loop has heard of it.
    key: Option<Key>,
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
    fn new(id: LoopId) -> Self {
        let none = Events::empty();
        Self { id, key: None, asked: none, asked_here: none, guest: None, is_pinned: false }
    }

    /// A home that is not watching yet counts as used, or two guests could pass it on for ever.
    fn is_unused(&self) -> bool {
        self.key.is_some() && self.asked_here.is_empty() && !self.is_pinned
    }
}

impl State {
    /// Without a loop the next call must really be made, since there is no way to wait.
    #[inline]
    pub(super) fn short_means_blocked(&self) -> bool {
        self.home.is_some() && !self.reported.contains(Events::BOUNDARY)
    }

    #[inline]
    pub(super) fn take_failure(&mut self) -> Option<io::Error> {
        self.rare.as_mut()?.failure.take()
    }

    fn home_on(&mut self, id: LoopId) -> Option<&mut Home> {
        self.home.as_mut().filter(|home| home.id == id)
    }

    fn move_to(&mut self, id: LoopId) {
        if let Some(Home { id, key: Some(key), .. }) = self.home.replace(Home::new(id)) {
            self.rare.get_or_insert_default().former_homes.push((id, key));
        }
    }

    fn take_former_key(&mut self, id: LoopId) -> Option<Key> {
        let former_homes = &mut self.rare.as_mut()?.former_homes;
        former_homes.extract_if(.., |(former, _)| *former == id).next().map(|(_, key)| key)
    }
}

/// Has every waiter try again, and so ask anew.
fn wake_all(mut state: MutexGuard<'_, State>, wake: impl FnMut(Waker)) {
    let woken = state.waiters.take(Events::all());
    drop(state);
    woken.wake_with(wake);
}

impl Shared {
    pub(super) fn new(descriptor: Descriptor, kind: Kind) -> Self {
        Self { descriptor, kind, gate: Gate::default(), state: Mutex::default() }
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
            let own = here.map(Scheduler::id).or_else(standby::find);
            let home = match (&mut state.home, own) {
                (Some(home), _) => home,
                (home, Some(own)) => home.insert(Home::new(own)),
                (None, None) => {
                    self.gate.open(state);
                    return Err(Error::NoRunningLoop.into());
                }
            };
            let mut is_new = !home.asked.contains(interest);
            home.asked |= interest;
            let guest = own.filter(|&own| own != home.id);
            match (here, guest) {
                (Some(here), None) => {
                    home.asked_here |= interest;
                    if is_new || home.key.is_none() {
                        here.watch(self, guard);
                    }
                    return Ok(());
                }
                (_, Some(guest)) => is_new |= home.guest.replace(guest) != Some(guest),
                (None, None) => home.is_pinned = true,
            }
            let id = home.id;
            drop(guard);
            if is_new {
                self.ask_from_afar(id, guest);
            }
            Ok(())
        })
    }

    fn ask_from_afar(self: &Arc<Self>, home: LoopId, guest: Option<LoopId>) {
        // Sent first: a loop that stops after the check finds the request, and sends its guest away.
        self.send_to(home, guest);
        let Some(guest) = guest else { return };
        let is_stopped = Address::from(home).is_stopped();
        let mut state = self.state.lock();
        // Taken without waiting for the home's answer, since its thread may be blocked.
        let is_alone = state.waiters.count() == 1;
        let is_free = |home: &mut Home| home.is_unused() || (is_alone && home.key.is_some());
        if state.home_on(home).is_some_and(|home| is_stopped || is_free(home)) {
            state.move_to(guest);
            wake_all(state, Waker::wake);
            self.send_to(home, None);
        }
    }

    /// Called when the source is dropped. The descriptor closes once every loop has let go.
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
    fn send_to(self: &Arc<Self>, id: LoopId, guest: Option<LoopId>) {
        let this = Arc::clone(self);
        if !on_loop(id.into(), move |scheduler| scheduler.serve(&this, guest)) {
            self.unbind(id, Waker::wake);
        }
    }

    /// Forgets a closed loop, and wakes the waiters so that they find another.
    fn unbind(&self, id: LoopId, wake: impl FnMut(Waker)) {
        let mut state = self.state.lock();
        state.take_former_key(id);
        if state.home.take_if(|home| home.id == id).is_some() {
            state.reported = Events::empty();
            self.gate.open(&mut state);
            wake_all(state, wake);
        }
    }
}

impl Scheduler {
    fn serve(&self, source: &Arc<Shared>, guest: Option<LoopId>) {
        let mut state = source.state.lock();
        let is_abandoned = state.is_abandoned;
        if let Some(home) = state.home_on(self.id()) {
            let heir = guest.filter(|_| home.is_unused());
            if !is_abandoned && heir.is_none() {
                self.sources.has_guests.update(|has_guests| has_guests || guest.is_some());
                return self.watch(source, state);
            }
            if let Some(key) = home.key.take() {
                state.home = heir.map(Home::new);
                return self.let_go(key, state);
            }
        }
        if let Some(key) = state.take_former_key(self.id()) {
            self.let_go(key, state);
        }
    }

    fn let_go(&self, key: Key, state: MutexGuard<'_, State>) {
        wake_all(state, |waker| self.wake(waker));
        self.event_loop().inspect(|event_loop| event_loop.unwatch(key.token()));
        // A waker may have closed the loop.
        let _source = self.sources.watched.borrow_mut().try_remove(key.token() - FIRST_TOKEN);
    }

    /// Passes what has been asked of this loop on to the [`EventLoop`](crate::EventLoop).
    #[inline]
    fn watch(&self, source: &Arc<Shared>, mut state: MutexGuard<'_, State>) {
        let Some(&Home { key, asked, .. }) = state.home.as_ref() else { return };
        let key = key.or_else(|| state.take_former_key(self.id()));
        let key = key
            .unwrap_or_else(|| Key::new(self.sources.watched.borrow_mut().insert(source.clone())));
        state.home.iter_mut().for_each(|home| home.key = Some(key));
        drop(state);
        let Some(event_loop) = self.event_loop().filter(|_| !asked.is_empty()) else { return };
        if let Err(failure) = event_loop.watch(key.token(), &source.descriptor, source.kind, asked)
        {
            let mut state = source.state.lock();
            state.rare.get_or_insert_default().failure = Some(failure);
            state.home_on(self.id()).into_iter().for_each(|home| home.asked = Events::empty());
            wake_all(state, |waker| self.wake(waker));
        }
    }

    /// See [`Driver::ready`](crate::event_loop::Driver::ready).
    #[inline]
    pub(in crate::scheduler) fn report(&self, key: usize, events: Events) -> Events {
        let watched = self.sources.watched.borrow();
        let Some(source) = watched.get(key) else { return events };
        let mut state = source.state.lock();
        let unused = state.reported & events;
        source.gate.report(&mut state, events);
        if let Some(home) = &mut state.home {
            home.asked -= events;
            home.asked_here -= events;
        }
        let woken = state.waiters.take(events);
        drop(state);
        drop(watched);
        woken.wake_with(|waker| self.wake(waker));
        unused
    }

    /// Wakes the tasks of other loops that wait here, now that this one has stopped, so that they
    /// take their descriptors over.
    pub(in crate::scheduler) fn send_guests_away(&self) {
        if !self.sources.has_guests.take() {
            return;
        }
        let watched = self.sources.watched.borrow().clone();
        for (_, source) in watched {
            let mut state = source.state.lock();
            if state.home_on(self.id()).is_some_and(|home| home.guest.take().is_some()) {
                wake_all(state, |waker| self.wake(waker));
            }
        }
    }

    pub(crate) fn release_sources(&self, id: LoopId) {
        for (key, source) in self.sources.watched.take() {
            self.event_loop().inspect(|event_loop| event_loop.unwatch(FIRST_TOKEN + key));
            source.unbind(id, |waker| self.wake(waker));
        }
    }
}
