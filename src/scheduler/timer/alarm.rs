//! Ends the loop's wait at the nearest deadline.

use std::cell::Cell;
use std::time::Duration;

use super::Tick;
use crate::EventLoop;

/// Loops never see a deadline further off than this, so none of them can overflow.
const LONGEST_WAIT: Duration = Duration::from_secs(24 * 60 * 60);
/// Many waits end before a deadline this far off, and each is cheaper without a limit of its own. So
/// it is left to the precise timer, where there is one.
const FAR: Duration = Duration::from_millis(100);

#[derive(Default)]
pub(in crate::scheduler) struct Alarm {
    set_for: Cell<Option<Tick>>,
    precise: precise::Timer,
}

impl Alarm {
    /// Acts only when the deadline moves earlier or the last one has passed. A cancelled timer
    /// thus costs no system call, only at most one early wake.
    pub(in crate::scheduler) fn set(
        &self,
        event_loop: &dyn EventLoop,
        next: Option<Tick>,
        now: Tick,
    ) {
        let still_serves = match self.set_for.get() {
            Some(set_for) => set_for > now && next.is_none_or(|next| next >= set_for),
            None => next.is_none(),
        };
        if still_serves {
            return;
        }
        let next = next.map(|next| next.clamp(now, now + LONGEST_WAIT));
        self.set_for.set(next);
        let delay = next.map_or(Duration::ZERO, |next| next - now);
        let rings = !delay.is_zero() && self.precise.set(event_loop, delay);
        event_loop.set_deadline(next.filter(|_| !rings || delay < FAR).map(Into::into));
    }

    /// The report may have come early and ended the watch, so the alarm counts as passed either way.
    pub(in crate::scheduler) fn silence(&self) {
        self.set_for.update(|set_for| set_for.and(Some(Tick(0))));
        self.precise.silence();
    }

    pub(super) fn release(&self) {
        self.precise.release();
    }
}

/// Loops count in milliseconds, so a timerfd rings at the exact instant. If it cannot be had, as
/// when descriptors have run out, the loop's own deadline still ends the wait.
#[cfg(linux_fast)]
mod precise {
    use std::cell::RefCell;
    use std::io;
    use std::time::Duration;

    use rustix::time::{self, Itimerspec, TimerfdClockId, TimerfdFlags, TimerfdTimerFlags};

    use crate::EventLoop;
    use crate::event_loop::{Descriptor, Events, Kind};
    use crate::scheduler::io::ALARM_TOKEN;

    #[derive(Default)]
    pub(super) struct Timer(RefCell<Option<Descriptor>>);

    impl Timer {
        pub(super) fn set(&self, event_loop: &dyn EventLoop, delay: Duration) -> bool {
            self.try_set(event_loop, delay).is_ok()
        }

        fn try_set(&self, event_loop: &dyn EventLoop, delay: Duration) -> io::Result<()> {
            if self.0.borrow().is_none() {
                let flags = TimerfdFlags::CLOEXEC | TimerfdFlags::NONBLOCK;
                let timer = time::timerfd_create(TimerfdClockId::Monotonic, flags)?;
                self.0.replace(Some(Descriptor::new(timer)));
            }
            let Some(timer) = &*self.0.borrow() else { return Ok(()) };
            let it_value = delay.try_into().map_err(io::Error::other)?;
            let once = Itimerspec { it_value, it_interval: Default::default() };
            time::timerfd_settime(timer, TimerfdTimerFlags::empty(), &once)?;
            event_loop.watch(ALARM_TOKEN, timer, Kind::Other, Events::READ)
        }

        pub(super) fn silence(&self) {
            if let Some(timer) = &*self.0.borrow() {
                // Fails only if it was set again since it rang.
                let _ = rustix::io::read(timer, &mut [0; 8]);
            }
        }

        pub(super) fn release(&self) {
            self.0.take();
        }
    }
}

#[cfg(not(linux_fast))]
mod precise {
    #[derive(Default)]
    pub(super) struct Timer {}

    impl Timer {
        pub(super) fn set(&self, _: &dyn crate::EventLoop, _: std::time::Duration) -> bool {
            false
        }
        pub(super) fn silence(&self) {}
        pub(super) fn release(&self) {}
    }
}
