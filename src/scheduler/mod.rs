//! Everything that a loop does above waiting: tasks, timers, readiness and wakes from other threads.
//!
//! A [`Scheduler`] and its stores belong to one thread. Wakers, timers, sockets and task handles
//! only name an entry in those stores, so they may go anywhere: on the loop's thread they act
//! directly, and on any other they post to the loop's [inbox].

#[cfg(uvio_loom)]
#[macro_use]
mod model;

pub(crate) mod budget;
mod driver;
mod exception;
#[cfg(unix)]
mod handlers;
mod inbox;
mod inspect;
pub(crate) mod io;
mod jobs;
mod life_cycle;
mod route;
mod slots;
mod standby;
#[cfg(not(uvio_loom))]
mod sync;
pub(crate) mod task;
pub(crate) mod timer;

use std::cell::{Cell, RefCell};
use std::collections::HashSet;
use std::rc::{Rc, Weak};

#[cfg(linux_fast)]
pub(crate) use driver::AfterPoll;
pub use exception::{Exception, ExceptionHandler, ExceptionKind, default_exception_handler};
#[cfg(unix)]
pub(crate) use handlers::{Trigger, call_contained};
pub(crate) use inbox::{Address, LoopId};
pub use inspect::Metrics;
pub(crate) use inspect::Wait;
#[cfg(uvio_loom)]
use model::sync;
pub(crate) use route::{on_loop, with_local};
pub(crate) use task::{with_current, with_running};

use crate::{Error, EventLoop};

/// The state of one loop.
pub(crate) struct Scheduler {
    this: Weak<Self>,
    /// [`LoopId::NONE`] once closed, because another loop may then take the same inbox.
    id: Cell<LoopId>,
    pub(crate) name: &'static str,
    event_loop: RefCell<Option<Rc<dyn EventLoop>>>,
    life: life_cycle::LifeCycle,
    pub(crate) pace: driver::Pace,
    pub(crate) tasks: task::Tasks,
    /// The tasks that the end of `run` waits for instead of cancelling.
    lingering: RefCell<HashSet<task::TaskId>>,
    pub(crate) jobs: jobs::Jobs,
    budget: budget::Budget,
    pub(crate) clock: timer::Clock,
    timers: RefCell<timer::Wheel>,
    visitors: timer::Visitors,
    alarm: timer::Alarm,
    sources: io::Sources,
    #[cfg(unix)]
    handlers: handlers::Handlers,
    pub(crate) exceptions: exception::Exceptions,
    pub(crate) inspector: inspect::Inspector,
}

impl Scheduler {
    pub(crate) fn new(event_loop: Rc<dyn EventLoop>) -> Result<Rc<Self>, Error> {
        crate::sys::returns::detect();
        let id = inbox::open(event_loop.waker())?;
        let scheduler = Rc::new_cyclic(|this| Self {
            this: this.clone(),
            id: Cell::new(id),
            name: event_loop.name(),
            event_loop: RefCell::new(Some(event_loop.clone())),
            life: Default::default(),
            pace: Default::default(),
            tasks: Default::default(),
            lingering: Default::default(),
            jobs: Default::default(),
            budget: Default::default(),
            clock: Default::default(),
            timers: RefCell::new(timer::Wheel::new(timer::Tick::real_now())),
            visitors: Default::default(),
            alarm: Default::default(),
            sources: Default::default(),
            #[cfg(unix)]
            handlers: Default::default(),
            exceptions: Default::default(),
            inspector: Default::default(),
        });
        route::add_local(&scheduler);
        event_loop.attach(scheduler.this.clone());
        Ok(scheduler)
    }

    #[inline]
    pub(crate) fn id(&self) -> LoopId {
        self.id.get()
    }

    /// A counted reference, unless the scheduler is being dropped.
    pub(crate) fn upgrade(&self) -> Option<Rc<Self>> {
        self.this.upgrade()
    }

    /// The loop underneath, until it is closed.
    pub(crate) fn event_loop(&self) -> Option<Rc<dyn EventLoop>> {
        self.event_loop.borrow().clone()
    }
}
