use std::cell::Cell;
use std::io;
use std::time::{Duration, Instant};

use super::handle::{Handle, Kind, handle_type};
use super::{Loop, check, ffi};

handle_type! {
    /// Calls back after a delay, in whole milliseconds and never early by [`Instant`].
    ///
    /// ```
    /// use std::time::Duration;
    /// use uvio::uv::{Loop, RunMode, Timer};
    ///
    /// let event_loop = Loop::new()?;
    /// let mut ticks = 0;
    /// let timer = Timer::new(&event_loop, move |timer| {
    ///     ticks += 1;
    ///     if ticks == 3 {
    ///         timer.stop();
    ///     }
    /// })?;
    /// timer.start_repeating(Duration::from_millis(1))?;
    /// event_loop.run(RunMode::Default)?;
    /// # std::io::Result::Ok(())
    /// ```
    Timer(State), callback()
}

#[derive(Default)]
struct State {
    /// `None` stands for a time too far away for an `Instant`.
    deadline: Cell<Option<Instant>>,
    period: Cell<Option<Duration>>,
}

impl Kind for State {
    type Raw = ffi::uv_timer_t;
    type Callback = dyn FnMut(&Timer);
    const TYPE: ffi::uv_handle_type = ffi::uv_handle_type_UV_TIMER;
}

impl Timer {
    /// Creates a stopped timer.
    ///
    /// # Errors
    ///
    /// The bindings do not match the libuv that is linked in.
    pub fn new(event_loop: &Loop, callback: impl FnMut(&Self) + 'static) -> io::Result<Self> {
        // SAFETY: this is the init function of a timer (rules 1 and 2).
        let timer = Self(unsafe {
            Handle::new(&event_loop.core, State::default(), |uv, raw| ffi::uv_timer_init(uv, raw))?
        });
        timer.set_callback(callback);
        Ok(timer)
    }

    /// Fires once, after `delay`, in place of any earlier start.
    ///
    /// # Errors
    ///
    /// The timer is closed.
    pub fn start(&self, delay: Duration) -> io::Result<()> {
        self.arm(Instant::now().checked_add(delay), None)
    }

    /// Fires once, at `deadline`, in place of any earlier start.
    ///
    /// # Errors
    ///
    /// The timer is closed.
    pub fn start_at(&self, deadline: Instant) -> io::Result<()> {
        self.arm(Some(deadline), None)
    }

    /// Fires after `period` and again that long after each firing, in place of any earlier start.
    ///
    /// # Errors
    ///
    /// The timer is closed.
    pub fn start_repeating(&self, period: Duration) -> io::Result<()> {
        self.arm(Instant::now().checked_add(period), Some(period))
    }

    /// Stops the timer, even if it is already due.
    pub fn stop(&self) {
        if let Ok(raw) = self.0.raw() {
            // SAFETY: rule 3.
            unsafe { ffi::uv_timer_stop(raw) };
        }
    }

    fn arm(&self, deadline: Option<Instant>, period: Option<Duration>) -> io::Result<()> {
        let raw = self.0.raw()?;
        self.0.state.deadline.set(deadline);
        self.0.state.period.set(period);
        let delay =
            deadline.map_or(Duration::MAX, |at| at.saturating_duration_since(Instant::now()));
        let millis = u64::try_from(delay.as_nanos().div_ceil(1_000_000)).unwrap_or(u64::MAX);
        // SAFETY: the handle is open, so its loop is valid (rules 1 and 3).
        check(unsafe {
            ffi::uv_update_time(self.0.core.raw);
            ffi::uv_timer_start(raw, Some(on_timer), millis, 0)
        })
    }

    fn fire(&self) -> io::Result<()> {
        let (deadline, period) = (self.0.state.deadline.get(), self.0.state.period.get());
        // libuv's clock drops fractions of a millisecond, so it can fire short.
        if deadline.is_none_or(|deadline| Instant::now() < deadline) {
            return self.arm(deadline, period);
        }
        if let Some(period) = period {
            self.start_repeating(period)?;
        }
        self.0.call(|callback| callback(self));
        Ok(())
    }
}

unsafe extern "C" fn on_timer(raw: *mut ffi::uv_timer_t) {
    // SAFETY: rule 2.
    unsafe {
        Handle::enter(raw, |handle| Timer(handle).fire().expect("a timer that fires is open"))
    }
}
