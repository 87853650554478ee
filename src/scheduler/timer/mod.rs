//! Timers: the clock, the store of deadlines, and the alarm that ends the loop's wait.

mod alarm;
mod clock;
mod tick;
mod visitors;
mod wheel;

use std::num::NonZeroU32;
use std::task::{Context, Poll, Waker};

pub(super) use alarm::Alarm;
pub(crate) use clock::Clock;
pub use clock::ClockHold;
pub(crate) use tick::Tick;
pub(super) use visitors::Visitors;
pub(super) use wheel::{TimerKey, Wheel};

use super::inbox::Awaited;
use super::task::{Spawn, TaskKey};
use super::{Address, Scheduler, Wait, on_loop, standby, with_current};
use crate::Error;

/// A deadline to wait for, on whichever loop polls it.
#[derive(Debug)]
pub(crate) struct Timer {
    deadline: Tick,
    entry: Option<Entry>,
}

/// A timer's place in a loop's wheel, which it keeps until it gives it up.
#[derive(Clone, Copy, Debug)]
struct Entry {
    home: NonZeroU32,
    slot: u32,
}

impl Entry {
    #[inline]
    fn address(self) -> Address {
        Address::from_low_half(self.home.get())
    }

    #[inline]
    fn key(self, deadline: Tick) -> TimerKey {
        TimerKey { slot: self.slot, deadline }
    }
}

impl Timer {
    #[inline]
    pub(crate) fn new(deadline: Tick) -> Self {
        Self { deadline, entry: None }
    }

    #[inline]
    pub(crate) fn deadline(&self) -> Tick {
        self.deadline
    }

    /// Moves the deadline. A task that waits is woken at the new one.
    #[inline]
    pub(crate) fn reset(&mut self, deadline: Tick) {
        let old = std::mem::replace(&mut self.deadline, deadline);
        let Some(entry) = self.entry else { return };
        let key = entry.key(old);
        let moved = with_current(|current| {
            current.is_some_and(|current| {
                entry.address().matches(current.id())
                    && current.timers.borrow_mut().reset(key, deadline)
            })
        });
        if !moved {
            self.entry = None;
            on_loop(entry.address(), move |scheduler| {
                let waker = scheduler.remove_timer(key);
                waker.into_iter().for_each(|waker| scheduler.wake(waker));
            });
        }
    }

    /// Spends no budget. Panics if it has to wait and there is no loop to wait on.
    #[inline]
    pub(crate) fn poll(&mut self, cx: &Context<'_>) -> Poll<()> {
        with_current(|current| match current.filter(|current| current.takes_tasks()) {
            Some(scheduler) => self.poll_on(scheduler, cx.waker()),
            None => self.poll_from_afar(cx.waker()),
        })
    }

    /// Never reads the clock: a timer that is due by now is fired by the loop's next reading.
    #[inline]
    fn poll_on(&mut self, scheduler: &Scheduler, waker: &Waker) -> Poll<()> {
        if self.deadline <= scheduler.clock.last_reading() {
            self.release();
            return Poll::Ready(());
        }
        scheduler.tasks.note_wait(Wait::TIMER);
        if let Some(entry) = self.entry {
            if entry.address().matches(scheduler.id()) && self.renew(scheduler, entry, waker) {
                return Poll::Pending;
            }
            self.release();
        }
        self.set_on(scheduler, waker.clone());
        Poll::Pending
    }

    /// Returns false if the entry is not waiting.
    #[inline(never)]
    fn renew(&self, scheduler: &Scheduler, entry: Entry, waker: &Waker) -> bool {
        let key = entry.key(self.deadline);
        let Some(is_same) = scheduler.timers.borrow().waker(key).map(|old| old.will_wake(waker))
        else {
            return false;
        };
        if !is_same {
            let waker = waker.clone();
            let _old = scheduler.timers.borrow_mut().swap_waker(key, waker);
        }
        true
    }

    #[inline]
    fn set_on(&mut self, scheduler: &Scheduler, waker: Waker) {
        let slot = scheduler.timers.borrow_mut().insert(self.deadline, waker);
        self.entry = NonZeroU32::new(scheduler.id().low_half()).map(|home| Entry { home, slot });
    }

    #[cold]
    fn poll_from_afar(&mut self, waker: &Waker) -> Poll<()> {
        if self.deadline <= Tick::real_now() {
            self.release();
            return Poll::Ready(());
        }
        if !self.entry.is_some_and(|entry| visitors::is_ticket(entry.slot))
            && let Some(standby) = standby::find()
        {
            self.release();
            let slot = visitors::new_ticket();
            self.entry = NonZeroU32::new(standby.low_half()).map(|home| Entry { home, slot });
        }
        let waits = self.entry.is_some_and(|entry| {
            let (address, key) = (entry.address(), entry.key(self.deadline));
            address.inbox().post_waiter(address, Awaited::Timer(key), waker)
        });
        assert!(waits, "a timer cannot wait: {}", Error::NoRunningLoop);
        Poll::Pending
    }

    #[inline]
    fn release(&mut self) {
        if let Some(entry) = self.entry.take() {
            let key = entry.key(self.deadline);
            on_loop(entry.address(), move |scheduler| drop(scheduler.remove_timer(key)));
        }
    }
}

impl Drop for Timer {
    #[inline]
    fn drop(&mut self) {
        self.release();
    }
}

impl Scheduler {
    /// The timer is set here and not at a first poll, so that ties fire in the order of the calls.
    pub(crate) fn call_at(
        &self,
        deadline: Tick,
        callback: impl FnOnce() + 'static,
        spawn: Spawn,
    ) -> TaskKey {
        let mut timer = Timer::new(deadline);
        if self.takes_tasks() {
            timer.set_on(self, Waker::noop().clone());
        }
        let entry = timer.entry;
        let when_due = async move {
            std::future::poll_fn(|cx| timer.poll(cx)).await;
            callback();
        };
        let (task, waker) = self.call_when_woken(when_due, spawn);
        if let Some(entry) = entry {
            self.timers.borrow_mut().swap_waker(entry.key(deadline), waker);
        }
        task
    }

    /// Takes a reading of the clock, and wakes whoever waits for a deadline up to it.
    pub(crate) fn fire_timers(&self, real_now: Tick) {
        let now = self.clock.read(real_now);
        if self.timers.borrow().next_deadline().is_some_and(|next| next <= now) {
            let mut due = self.timers.borrow_mut().take_due(now);
            due.drain(..).for_each(|(_, waker)| self.wake(waker));
            self.timers.borrow_mut().recycle(due);
        }
    }

    /// When the wait must end, by the real clock.
    pub(super) fn next_deadline(&self) -> Option<Tick> {
        self.clock.to_real(self.timers.borrow().next_deadline()?)
    }

    /// Wakes those who still wait, so that they move to another loop.
    pub(super) fn release_timers(&self) {
        let due = self.timers.borrow_mut().take_due(Tick::MAX);
        self.timers.borrow_mut().clear();
        self.alarm.release();
        due.into_iter().for_each(|(_, waker)| self.wake(waker));
    }
}
