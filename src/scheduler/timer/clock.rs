//! A loop's clock. It is the real one, unless a test pauses it.

use std::cell::Cell;
use std::hint;
use std::time::Duration;

use super::Tick;
use crate::scheduler::{LoopId, Scheduler, on_loop};

/// A loop may look for tasks twice around one poll for I/O, so it takes two idle turns to know that
/// a poll found nothing.
const IDLE_TURNS_TO_ADVANCE: u8 = 2;

#[derive(Default)]
pub(crate) struct Clock {
    paused_at: Cell<Option<Tick>>,
    /// How many nanoseconds past pauses have put it ahead of the real clock.
    lead: Cell<i64>,
    /// Every timer up to this time has been fired.
    last_reading: Cell<Tick>,
    /// Whether a paused clock stands still even when the loop is idle.
    pub(crate) is_manual: Cell<bool>,
    /// While paused, timers fire only at multiples of this from `pause_began`.
    pub(crate) resolution: Cell<Duration>,
    pause_began: Cell<Tick>,
    holds: Cell<usize>,
    idle_turns: Cell<u8>,
}

impl Clock {
    #[inline(never)]
    pub(crate) fn now(&self) -> Tick {
        self.paused_at.get().unwrap_or_else(|| self.shift(Tick::real_now()))
    }

    /// The deadline that lies `delay` ahead.
    #[inline]
    pub(crate) fn after(&self, delay: Duration) -> Tick {
        if self.is_paused() || self.lead.get() != 0 {
            hint::cold_path();
            return self.now() + delay;
        }
        Tick::real_now_or_just_after() + delay
    }

    #[inline]
    fn shift(&self, real: Tick) -> Tick {
        Tick(real.0.saturating_add_signed(self.lead.get()))
    }

    /// The last multiple of the resolution at or before `tick`.
    fn round_down(&self, tick: Tick) -> Tick {
        let past = tick.0.saturating_sub(self.pause_began.get().0);
        let step = (Tick(0) + self.resolution.get()).0;
        Tick(tick.0 - past.checked_rem(step).unwrap_or(0))
    }

    fn round_up(&self, tick: Tick) -> Tick {
        let down = self.round_down(tick);
        if down == tick { tick } else { down + self.resolution.get() }
    }

    /// The time up to which a paused clock fires timers.
    #[inline]
    fn paused_reading(&self) -> Option<Tick> {
        self.paused_at.get().map(|now| self.round_down(now))
    }

    pub(super) fn read(&self, real_now: Tick) -> Tick {
        let now = self.paused_reading().unwrap_or_else(|| self.shift(real_now));
        self.last_reading.set(self.last_reading.get().max(now));
        self.last_reading.get()
    }

    #[inline]
    pub(super) fn last_reading(&self) -> Tick {
        self.last_reading.get()
    }

    /// When the real clock reaches `tick`. A paused clock reaches only what it has passed.
    pub(super) fn to_real(&self, tick: Tick) -> Option<Tick> {
        match self.paused_reading() {
            Some(now) => (tick <= now).then_some(Tick(0)),
            None => Some(Tick(tick.0.saturating_sub_signed(self.lead.get()))),
        }
    }

    #[inline]
    pub(crate) fn is_paused(&self) -> bool {
        self.paused_at.get().is_some()
    }

    /// A loop reports in batches, so more I/O may be ready behind a report that wakes nobody.
    #[inline]
    pub(in crate::scheduler) fn note_report(&self) {
        self.idle_turns.set(0);
    }

    pub(crate) fn resume(&self) {
        if let Some(now) = self.paused_at.take() {
            self.lead.set(now.0.wrapping_sub(Tick::real_now().0).cast_signed());
        }
    }
}

/// Keeps a paused clock from advancing by itself until it is dropped, on any thread. Made by
/// [`hold_clock`](crate::time::hold_clock).
#[derive(Debug)]
#[must_use = "the clock is held only until this is dropped"]
pub struct ClockHold(Option<LoopId>);

impl ClockHold {
    /// Holds the clock of `home`, if that is paused.
    pub(crate) fn new(home: Option<&Scheduler>) -> Self {
        Self(home.filter(|home| home.clock.is_paused()).map(|home| {
            home.clock.holds.set(home.clock.holds.get() + 1);
            home.id()
        }))
    }
}

impl Drop for ClockHold {
    fn drop(&mut self) {
        if let Some(home) = self.0 {
            on_loop(home.into(), |scheduler| {
                scheduler.clock.holds.set(scheduler.clock.holds.get() - 1);
                scheduler.clock.idle_turns.set(0);
            });
        }
    }
}

impl Scheduler {
    /// Pauses the clock if it runs, and moves it on by `step`.
    pub(crate) fn pause_clock(&self, step: Duration) {
        let now = self.clock.now();
        if self.clock.paused_at.replace(Some(now + step)).is_none() {
            self.clock.pause_began.set(now);
        }
        self.fire_timers(Tick::real_now());
    }

    /// Whether the clock will jump to the next timer unless I/O is ready.
    pub(in crate::scheduler) fn waits_to_advance(&self) -> bool {
        let clock = &self.clock;
        clock.is_paused()
            && !clock.is_manual.get()
            && clock.holds.get() == 0
            // A timer at the end of time means "never".
            && self.timers.borrow().next_deadline().is_some_and(|next| next < Tick::MAX)
    }

    pub(in crate::scheduler) fn advance_if_idle(&self, worked: bool) {
        let idle_turns = &self.clock.idle_turns;
        if worked || !self.waits_to_advance() {
            return idle_turns.set(0);
        }
        if idle_turns.replace(idle_turns.get() + 1) + 1 < IDLE_TURNS_TO_ADVANCE {
            return;
        }
        idle_turns.set(0);
        // A jump to where a cancelled timer was fires nothing, and another follows.
        let waiting = self.timers.borrow().len();
        while self.timers.borrow().len() == waiting && self.waits_to_advance() {
            let next = self.timers.borrow().next_deadline().map(|next| self.clock.round_up(next));
            self.pause_clock(next.map_or(Duration::ZERO, |next| next - self.clock.now()));
        }
    }
}
