//! Stands in for the scheduler, and records what the loop tells it.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::io;
use std::rc::Rc;
use std::time::Instant;

use super::{Outcome, PATIENCE, ensure};
use crate::event_loop::{Driver, EventLoop, Events, Token};

#[derive(Default)]
pub(super) struct Recorder {
    unused: RefCell<HashMap<Token, Events>>,
    pub reports: Cell<usize>,
    /// Whether `run_ready` was the last call.
    pub has_run: Cell<bool>,
    /// Called from within both of the driver's methods.
    pub hook: RefCell<Option<Box<dyn Fn()>>>,
}

impl Recorder {
    fn record_call(&self, is_run: bool) {
        self.has_run.set(is_run);
        if let Some(hook) = &*self.hook.borrow() {
            hook();
        }
    }
}

impl Driver for Recorder {
    fn ready(&self, token: Token, events: Events) -> Events {
        self.reports.update(|count| count + 1);
        self.record_call(false);
        let mut unused = self.unused.borrow_mut();
        let unused = unused.entry(token).or_default();
        let repeated = *unused & events;
        *unused |= events;
        repeated
    }

    fn run_ready(&self) {
        self.record_call(true);
    }
}

pub(super) struct Probe {
    pub event_loop: Rc<dyn EventLoop>,
    pub driver: Rc<Recorder>,
}

impl Probe {
    pub fn attach(event_loop: Rc<dyn EventLoop>) -> Self {
        let driver = Rc::new(Recorder::default());
        event_loop.attach(Rc::<Recorder>::downgrade(&driver));
        event_loop.set_alive(true);
        Self { event_loop, driver }
    }

    /// Turns as often as it takes, since a loop may wake early.
    pub fn turn_until(&self, done: impl Fn() -> bool) -> Outcome {
        let start = Instant::now();
        while !done() {
            ensure(start.elapsed() < PATIENCE, "it kept turning, but that never happened")?;
            self.event_loop.turn()?;
        }
        Ok(())
    }

    /// Turns a few times without waiting, to let out whatever the loop has to report.
    pub fn settle(&self) -> Outcome {
        self.event_loop.set_busy(true);
        (0..4).try_for_each(|_| self.event_loop.turn())?;
        self.event_loop.set_busy(false);
        Ok(())
    }

    /// What has been reported and not yet used.
    pub fn unused(&self, token: Token) -> Events {
        self.driver.unused.borrow().get(&token).copied().unwrap_or_default()
    }

    /// Waits for a report of `events`, then uses it up and returns all of it.
    pub fn take_report(&self, token: Token, events: Events) -> io::Result<Events> {
        self.turn_until(|| self.unused(token).contains(events))?;
        Ok(self.driver.unused.borrow_mut().remove(&token).unwrap_or_default())
    }
}
