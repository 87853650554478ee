//! A loop that waits where loom can see it.

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::BTreeMap;
use std::io;
use std::rc::Weak;
use std::sync::Arc;
use std::task::{Wake, Waker};
use std::time::Instant;

use loom::sync::{Condvar, Mutex};

use crate::event_loop::{Descriptor, Driver, Events, Kind, Token};
use crate::{EventLoop, Loop};

/// Ends the current or the next wait.
pub(super) struct Bell(Mutex<bool>, Condvar);

impl Bell {
    pub(super) fn new() -> Arc<Self> {
        Arc::new(Self(Mutex::new(false), Condvar::new()))
    }

    pub(super) fn wait(&self) {
        let mut has_rung = self.0.lock().unwrap();
        while !std::mem::take(&mut *has_rung) {
            has_rung = self.1.wait(has_rung).unwrap();
        }
    }
}

impl Wake for Bell {
    fn wake(self: Arc<Self>) {
        *self.0.lock().unwrap() = true;
        self.1.notify_one();
    }
}

struct ModelLoop {
    bell: Arc<Bell>,
    driver: OnceCell<Weak<dyn Driver>>,
    busy: Cell<bool>,
    /// Each descriptor, with the events that have yet to be reported.
    watches: RefCell<BTreeMap<Token, (Descriptor, Events)>>,
    ready: Events,
}

/// A loop to which every descriptor is ready for `ready` and nothing else, and no deadline comes.
pub(super) fn new_loop(ready: Events) -> Loop {
    let (driver, busy, watches) = Default::default();
    let event_loop = Loop::new(ModelLoop { bell: Bell::new(), driver, busy, watches, ready });
    // loom wants the inbox's atomic made before another thread uses it, which a step does.
    event_loop.inspect(|event_loop| event_loop.step().unwrap()).unwrap()
}

impl EventLoop for ModelLoop {
    fn name(&self) -> &'static str {
        "model"
    }

    fn attach(&self, driver: Weak<dyn Driver>) {
        self.driver.get_or_init(|| driver);
    }

    fn turn(&self) -> io::Result<()> {
        let driver = self.driver.get().and_then(Weak::upgrade).unwrap();
        let due = self.watches.borrow_mut().iter_mut().find_map(|(&token, (_, asked))| {
            asked.intersects(self.ready).then(|| (token, std::mem::take(asked) & self.ready))
        });
        match due {
            Some((token, events)) => _ = driver.ready(token, events),
            None if self.busy.get() => {}
            None => self.bell.wait(),
        }
        driver.run_ready();
        Ok(())
    }

    fn watch(&self, token: Token, it: &Descriptor, _: Kind, interest: Events) -> io::Result<()> {
        self.watches.borrow_mut().entry(token).or_insert((it.clone(), interest)).1 |= interest;
        Ok(())
    }

    fn unwatch(&self, token: Token) {
        self.watches.borrow_mut().remove(&token);
    }

    fn set_deadline(&self, _: Option<Instant>) {}

    fn set_busy(&self, busy: bool) {
        self.busy.set(busy);
    }

    fn waker(&self) -> Waker {
        self.bell.clone().into()
    }
}
