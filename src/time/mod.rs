//! Sleeps, timeouts and a clock that tests can pause, under tokio's names.
//!
//! No timer fires before its deadline. On Linux timers are finer than a millisecond. Any duration
//! is accepted: [`Duration::MAX`] means never.

pub mod error;
mod instant;
mod interval;
mod pause;
mod sleep;
mod timeout;

pub use std::time::Duration;

pub use instant::Instant;
pub use interval::{Interval, MissedTickBehavior, interval, interval_at};
pub use pause::{
    advance, hold_clock, is_paused, pause, resume, set_auto_advance, set_paused_resolution,
};
pub use sleep::{Sleep, sleep, sleep_until};
pub use timeout::{Timeout, timeout, timeout_at};

pub use crate::scheduler::timer::ClockHold;
