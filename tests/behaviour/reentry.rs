//! Code that calls into a loop, or panics, at the moments when the loop least expects it.

use std::cell::{Cell, OnceCell};
use std::future::pending;
use std::rc::{Rc, Weak};
use std::sync::mpsc;
use std::task::Waker;
use std::time::{Duration, Instant};
use std::{fmt, io, thread};

use futures::channel::oneshot;
use uvio::event_loop::{Descriptor, Driver, Events, Kind, Token};
use uvio::{DefaultLoop, Error, EventLoop, Exception, Loop, get_running_loop, new_event_loop};

use crate::support::{DropCounter, Trace, on_drop, selector};

/// What a [`Meddler`] shares with its test.
#[derive(Default)]
struct Controls {
    driver: OnceCell<Weak<dyn Driver>>,
    before_wait: Cell<Option<Box<dyn FnOnce()>>>,
    last_watched: Cell<Option<Token>>,
    /// Has the next turn answer that watch, and so end it, whether or not it is ready.
    answers_early: Cell<bool>,
}

/// A loop that gives its driver away, and has callbacks of its own.
struct Meddler(Box<dyn EventLoop>, Rc<Controls>);

fn meddled_loop() -> (Loop, Rc<Controls>) {
    let inner: Box<dyn EventLoop> = match selector() {
        Some(selector) => Box::new(DefaultLoop::with_selector(selector).unwrap()),
        #[cfg(uv_loop)]
        None => Box::new(uvio::UvLoop::new().unwrap()),
        #[cfg(not(uv_loop))]
        None => unreachable!(),
    };
    let controls = Rc::<Controls>::default();
    (Loop::new(Meddler(inner, controls.clone())).unwrap(), controls)
}

impl EventLoop for Meddler {
    fn name(&self) -> &'static str {
        "meddler"
    }

    fn attach(&self, driver: Weak<dyn Driver>) {
        self.0.attach(self.1.driver.get_or_init(|| driver).clone());
    }

    fn turn(&self) -> io::Result<()> {
        self.1.before_wait.take().into_iter().for_each(|callback| callback());
        if let Some(token) = self.1.last_watched.get().filter(|_| self.1.answers_early.take()) {
            self.0.unwatch(token);
            let driver = self.1.driver.get().unwrap().upgrade().unwrap();
            driver.ready(token, Events::READ);
            driver.run_ready();
            return Ok(());
        }
        self.0.turn()
    }

    fn watch(&self, token: Token, it: &Descriptor, kind: Kind, on: Events) -> io::Result<()> {
        self.1.last_watched.set(Some(token));
        self.0.watch(token, it, kind, on)
    }

    fn unwatch(&self, token: Token) {
        self.0.unwatch(token);
    }

    fn set_deadline(&self, deadline: Option<Instant>) {
        self.0.set_deadline(deadline);
    }

    fn set_busy(&self, busy: bool) {
        self.0.set_busy(busy);
    }

    fn waker(&self) -> Waker {
        self.0.waker()
    }
}

#[apply(on_every_loop!)]
fn a_destructor_that_runs_the_driver_is_not_run_twice() {
    let ((event_loop, controls), trace) = (meddled_loop(), Trace::new());
    // Leaked, so that a second drop is only counted.
    let seen = crate::support::leak((controls, trace.clone()));
    let guard = on_drop(move || {
        seen.1.push("dropped");
        seen.0.driver.get().unwrap().upgrade().unwrap().run_ready();
    });
    let mut task = event_loop.create_task(async move { drop(guard) });
    event_loop.shutdown().unwrap();
    assert_eq!(trace.take(), ["dropped"]);
    assert!(task.result().unwrap().unwrap_err().is_cancelled());
}

#[apply(on_every_loop!)]
fn a_destructor_cannot_run_the_loop_that_is_dropping_it() {
    let (event_loop, trace) = (new_event_loop().unwrap(), Trace::new());
    let (inner, results) = (event_loop.clone(), trace.clone());
    let guard = on_drop(move || results.push(uvio::task::outside_loop(|| inner.step())));
    event_loop.create_task(async move { drop(guard) });
    event_loop.shutdown().unwrap();
    assert!(matches!(trace.take()[..], [Err(Error::AlreadyRunning)]));
}

#[apply(on_every_loop!)]
fn a_distant_timer_survives_a_report_that_comes_too_early() {
    let (event_loop, controls) = meddled_loop();
    controls.answers_early.set(true);
    let (start, length) = (Instant::now(), Duration::from_millis(200));
    event_loop.run_until_complete(async { uvio::sleep(length).await }).unwrap();
    assert!(start.elapsed() >= length);
}

#[apply(on_every_loop!)]
fn a_loop_may_wake_a_task_or_stop_from_a_callback_of_its_own() {
    let (event_loop, controls) = meddled_loop();
    let (sender, receiver) = oneshot::channel();
    let received = event_loop.run_until_complete(async {
        controls.before_wait.set(Some(Box::new(|| sender.send(7).unwrap())));
        receiver.await
    });
    assert_eq!(received.unwrap(), Ok(7));

    let stopper = event_loop.clone();
    controls.before_wait.set(Some(Box::new(move || stopper.stop())));
    event_loop.run_forever().unwrap();
}

#[apply(on_every_loop!)]
fn a_host_hears_of_what_an_unfinished_main_future_leaves_behind() {
    let event_loop = new_event_loop().unwrap();
    let (sender, receiver) = oneshot::channel::<()>();
    let task = event_loop.create_task(receiver);
    let stopped = event_loop.run_until_complete(async {
        let _wakes_when_dropped = sender;
        event_loop.stop();
        pending::<()>().await;
    });
    assert!(matches!(stopped, Err(Error::Stopped)));
    assert_eq!(event_loop.next_timeout(), Some(Duration::ZERO));
    event_loop.step().unwrap();
    assert!(task.done());
}

#[apply(on_every_loop!)]
fn a_handler_whose_destructor_panics_strands_no_task() {
    let (event_loop, drops) = (new_event_loop().unwrap(), DropCounter::new());
    let bomb = on_drop(|| panic!("on purpose"));
    event_loop.set_exception_handler(move |_| {
        let _dropped_after_this_call = &bomb;
        get_running_loop().unwrap().reset_exception_handler();
    });
    event_loop.create_task(async { on_drop(|| panic!("on purpose")) });
    let guard = drops.guard();
    let next = event_loop.create_task(async { drop(guard) });
    event_loop.run_until_complete(next).unwrap().unwrap();
    assert_eq!(drops.count(), 1);
}

#[derive(Debug)]
struct Unprintable;

impl fmt::Display for Unprintable {
    fn fmt(&self, _: &mut fmt::Formatter<'_>) -> fmt::Result {
        panic!("on purpose")
    }
}

impl std::error::Error for Unprintable {}

#[apply(on_every_loop!)]
fn an_error_that_cannot_be_printed_does_not_unseat_the_handler() {
    let (event_loop, trace) = (new_event_loop().unwrap(), Trace::new());
    let reported = trace.clone();
    event_loop.set_exception_handler(move |exception| reported.push(exception.to_string()));
    event_loop.call_exception_handler(Exception::new("first").with_error(Unprintable));
    event_loop.call_exception_handler(Exception::new("second"));
    assert_eq!(trace.take(), ["second"]);
}

#[apply(on_every_loop!)]
fn a_thread_local_destructor_can_still_get_a_loop() {
    thread_local! {
        static AT_EXIT: OnceCell<Box<dyn std::any::Any>> = const { OnceCell::new() };
    }
    let (sender, receiver) = mpsc::channel();
    let at_exit = move || {
        let event_loop = uvio::get_event_loop().unwrap();
        uvio::set_event_loop(None);
        let task = event_loop.create_task(async { 7 });
        sender.send(event_loop.run_until_complete(task).unwrap().unwrap()).unwrap();
    };
    let thread = thread::spawn(|| {
        // Set first, so that it is destroyed after uvio's own.
        AT_EXIT.with(|slot| _ = slot.set(Box::new(on_drop(at_exit))));
        uvio::get_event_loop().unwrap();
    });
    thread.join().unwrap();
    assert_eq!(receiver.try_recv(), Ok(7));
}
