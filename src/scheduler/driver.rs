//! One turn of the scheduler: run what is ready, then tell the loop how long it may wait.

use std::cell::{Cell, RefCell};
use std::sync::Arc;
use std::time::Duration;

use super::Scheduler;
use super::inbox::Inbox;
use super::io::FIRST_TOKEN;
use super::timer::Tick;
use crate::event_loop::{Driver, Events, Token};

/// Tasks that keep each other ready run for this long before I/O is polled again.
const SLICE: Duration = Duration::from_micros(100);
/// Reading the clock costs as much as several polls, so up to this many may pass between readings.
const POLLS_PER_READING: u64 = 64;
/// Slots freed at once. A smaller burst is not worth a walk over the whole process's heap.
const LARGE_BURST: usize = 100_000;
/// A loop gives back the memory of a burst when it goes idle, or this often if it never does.
const TRIM_INTERVAL: Duration = Duration::from_secs(2);

/// Work that a resource puts off until the current poll of a task returns.
pub(crate) trait AfterPoll {
    fn after_poll(&self);
}

#[derive(Default)]
pub(crate) struct Pace {
    /// Whether tasks are being run, which must not nest.
    pub(super) in_turn: Cell<bool>,
    /// What the loop was last told.
    busy: Cell<bool>,
    alive: Cell<bool>,
    /// Whether other threads post without waking the loop.
    alert: Cell<bool>,
    /// How long to spin after the last task ran.
    pub(crate) busy_poll: Cell<Duration>,
    spin_until: Cell<Tick>,
    trim_by: Cell<Tick>,
    has_after_poll: Cell<bool>,
    after_poll: RefCell<Vec<Arc<dyn AfterPoll>>>,
}

impl Driver for Scheduler {
    fn ready(&self, token: Token, events: Events) -> Events {
        self.clock.note_report();
        match token.checked_sub(FIRST_TOKEN) {
            Some(key) => self.enter(|| self.report(key, events)),
            None => {
                self.alarm.silence();
                Events::empty()
            }
        }
    }

    fn run_ready(&self) {
        // A task's destructor may run between turns, and no batch may start under it.
        let is_nested = self.pace.in_turn.get() || self.tasks.current_poll().is_some();
        if self.life.is_stopping() || self.is_closed() || is_nested {
            return;
        }
        self.pace.in_turn.set(true);
        let now = {
            let _turn = scopeguard::guard((), |()| self.pace.in_turn.set(false));
            self.enter(|| {
                self.note_idle(false);
                let now = self.run_slice();
                self.note_idle(!self.has_work(now));
                now
            })
        };
        self.announce(now);
    }
}

impl Scheduler {
    /// Runs batches until none is ready or the slice is spent, and returns the time.
    fn run_slice(&self) -> Tick {
        let start = Tick::real_now();
        let first_poll = self.tasks.polls();
        let mut next_reading = first_poll;
        let inbox = self.id().inbox();
        let mut reading = Some(start);
        loop {
            // Mail before timers: a value sent before a deadline must beat it.
            self.take_mail(inbox);
            if let Some(now) = reading.take() {
                self.fire_timers(now);
            }
            self.life.begin_batch();
            self.run_batch();
            if self.life.is_stopping() || !(self.tasks.any_ready() || self.life.will_stop()) {
                break;
            }
            let polls = self.tasks.polls();
            if polls >= next_reading {
                let now = Tick::real_now();
                if now >= start + SLICE {
                    break;
                }
                reading = Some(now);
                // The stride starts at one, so that slow tasks are noticed at once.
                next_reading = polls + (polls - first_poll).min(POLLS_PER_READING);
            }
        }
        self.budget.refill();

        let worked = self.tasks.polls() != first_poll;
        self.advance_if_idle(worked);
        if !worked {
            self.inspector.count_turn(Duration::ZERO);
            return start;
        }
        let end = Tick::real_now();
        self.inspector.count_turn(end - start);
        self.pace.spin_until.set(end + self.pace.busy_poll.get());
        end
    }

    #[inline]
    pub(super) fn take_mail(&self, inbox: &Inbox) {
        if let Some(mail) = inbox.take() {
            self.pace.alert.set(true);
            self.deliver(mail);
        }
    }

    #[inline]
    fn has_work(&self, now: Tick) -> bool {
        self.tasks.any_ready()
            || self.life.will_stop()
            || now < self.pace.spin_until.get()
            || self.waits_to_advance()
    }

    /// Tells the loop how long it may wait.
    fn announce(&self, now: Tick) {
        let Some(event_loop) = self.event_loop() else { return };
        let alive = self.tasks.len() > 0;
        if self.pace.alive.replace(alive) != alive {
            event_loop.set_alive(alive);
            // A host may now return without another turn, so look for a thread that awaits a task.
            self.pace.alert.update(|alert| alert || !alive);
        }
        let busy = self.has_work(now) || !self.rest();
        self.set_busy(busy);
        if !busy {
            self.alarm.set(&*event_loop, self.next_deadline(), now);
        }
        if !busy || now >= self.pace.trim_by.get() {
            self.pace.trim_by.set(now + TRIM_INTERVAL);
            if self.tasks.trim() + self.timers.borrow_mut().trim() >= LARGE_BURST {
                crate::sys::heap::trim();
            }
        }
    }

    /// Runs `add`, which may be called between turns, and tells the loop of what it added.
    #[inline]
    pub(crate) fn add_work<T>(&self, add: impl FnOnce(&Self) -> T) -> T {
        let added = add(self);
        self.announce_work();
        added
    }

    #[inline]
    pub(super) fn announce_work(&self) {
        if !self.pace.in_turn.get() {
            self.announce(Tick::real_now());
        }
    }

    pub(super) fn set_busy(&self, busy: bool) {
        if self.pace.busy.replace(busy) != busy
            && let Some(event_loop) = self.event_loop()
        {
            event_loop.set_busy(busy);
        }
    }

    /// Has other threads wake the loop again. Returns false if their mail is waiting.
    fn rest(&self) -> bool {
        if self.pace.alert.get() {
            self.pace.alert.set(!self.id().inbox().rest());
        }
        !self.pace.alert.get()
    }

    /// How long a host may wait before the next step.
    pub(crate) fn next_timeout(&self) -> Option<Duration> {
        if self.pace.busy.get() || self.event_loop()?.needs_turn() {
            return Some(Duration::ZERO);
        }
        self.next_deadline().map(|deadline| deadline - Tick::real_now())
    }

    /// Runs `work` when the current poll returns. Only call it while [a task is being
    /// polled](super::task::Tasks::current_poll).
    #[cfg(linux_fast)]
    pub(crate) fn after_poll(&self, work: Arc<dyn AfterPoll>) {
        self.pace.after_poll.borrow_mut().push(work);
        self.pace.has_after_poll.set(true);
    }

    #[inline]
    pub(super) fn end_poll(&self) {
        if self.pace.has_after_poll.get() {
            self.run_after_poll();
        }
    }

    #[inline(never)]
    fn run_after_poll(&self) {
        self.pace.has_after_poll.set(false);
        let mut list = self.pace.after_poll.take();
        list.drain(..).for_each(|work| work.after_poll());
        self.pace.after_poll.replace(list);
    }
}
