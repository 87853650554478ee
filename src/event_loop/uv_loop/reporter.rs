use std::cell::{Cell, OnceCell};
use std::rc::{Rc, Weak};

use crate::event_loop::{Driver, Events, Token};
use crate::uv::PollEvents;

/// libuv polls again, up to 48 times, while batches of 1,024 events come back full, and repeats each
/// event that no task has used. Running the tasks within a batch leaves nothing to repeat, and doing
/// so this often finds what a report has touched still in the processor's cache.
const REPORTS_BETWEEN_RUNS: u32 = 32;

/// What a read stops short at.
pub(super) const BOUNDARIES: PollEvents = PollEvents::DISCONNECT.union(PollEvents::PRIORITIZED);

const PAIRS: [(Events, PollEvents); 3] = [
    (Events::READ, PollEvents::READABLE),
    (Events::WRITE, PollEvents::WRITABLE),
    (Events::PRIORITY, PollEvents::PRIORITIZED),
];

/// The way from libuv's callbacks up to the driver.
#[derive(Default)]
pub(super) struct Reporter {
    driver: OnceCell<Weak<dyn Driver>>,
    reports: Cell<u32>,
}

impl Reporter {
    pub(super) fn attach(&self, driver: Weak<dyn Driver>) {
        self.driver.get_or_init(|| driver);
    }

    /// Reports `events`, and has `stop` end the watch for any that the driver has no use for. Tasks
    /// may run only after that, since they may ask for those events again.
    #[inline]
    pub(super) fn report(&self, token: Token, events: PollEvents, stop: impl FnOnce(PollEvents)) {
        let Some(driver) = self.driver() else { return stop(PollEvents::all()) };
        stop(to_poll_events(driver.ready(token, to_events(events))));
        self.reports.set(self.reports.get() + 1);
        if self.reports.get() >= REPORTS_BETWEEN_RUNS {
            self.run_ready();
        }
    }

    pub(super) fn run_ready(&self) {
        self.reports.set(0);
        if let Some(driver) = self.driver() {
            driver.run_ready();
        }
    }

    #[inline]
    fn driver(&self) -> Option<Rc<dyn Driver>> {
        self.driver.get()?.upgrade()
    }
}

#[inline]
pub(super) fn to_poll_events(events: Events) -> PollEvents {
    PAIRS.iter().filter(|pair| events.contains(pair.0)).map(|pair| pair.1).collect()
}

#[inline]
fn to_events(events: PollEvents) -> Events {
    if events.contains(PollEvents::FAILED) {
        return Events::all();
    }
    let boundary = events.intersects(BOUNDARIES).then_some(Events::BOUNDARY);
    PAIRS.iter().filter(|pair| events.contains(pair.1)).map(|pair| pair.0).chain(boundary).collect()
}
