//! Every loop passes the conformance suite, and the suite rejects broken ones.

use std::cell::RefCell;
use std::io;
use std::rc::{Rc, Weak};
use std::task::Waker;
use std::thread;
use std::time::Instant;

use uvio::event_loop::conformance::{self, Violations};
use uvio::event_loop::{Descriptor, Driver, Events, Kind, Token};
use uvio::{DefaultLoop, EventLoop};

use crate::support::{self, subprocess};

#[cfg(unix)]
#[path = "../../examples/custom_loop.rs"]
mod custom_loop;

#[apply(on_every_loop!)]
fn the_loop_conforms() -> Result<(), Violations> {
    match support::selector() {
        Some(selector) => conformance::check(move || DefaultLoop::with_selector(selector)),
        #[cfg(uv_loop)]
        None => conformance::check(uvio::UvLoop::new),
        #[cfg(not(uv_loop))]
        None => unreachable!("only the uv loop has no selector"),
    }
}

#[cfg(unix)]
#[test]
fn the_example_loop_conforms_and_runs_a_program() {
    let output = subprocess(|| custom_loop::main().unwrap()).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    assert_eq!(String::from_utf8_lossy(&output.stdout), "the loop conforms\n2 on the tiny loop\n");
}

#[test]
fn a_broken_loop_is_rejected_by_the_clause_that_it_breaks() {
    const FAULTS: &[(Fault, &str)] = &[
        (Fault::NeverRunsTasks, "every turn ends by calling run_ready"),
        (Fault::IgnoresBusy, "a busy loop does not wait"),
        (Fault::IgnoresDeadline, "the wait ends at the deadline"),
        (Fault::IgnoresWakes, "a wake from another thread ends the current wait"),
        (Fault::MixesUpTokens, "a ready descriptor is reported under its token"),
        (Fault::ReplacesInterest, "an interest is added to what was asked before"),
        (Fault::IgnoresUnwatch, "the descriptor is dropped before it returns"),
        (Fault::RepeatsReports, "unused events are not reported over and over"),
        (Fault::HoldsBorrow, "no borrow is held across a call to the driver"),
        #[cfg(unix)]
        (Fault::HidesBoundary, "the end of the stream is not lost after a short read"),
        #[cfg(unix)]
        (Fault::ChangesMode, "the descriptor is left in its mode"),
    ];
    // Each in a process of its own, to be rid of the threads that a broken loop hangs.
    let check = |index: usize| {
        let mut command = subprocess(|| {
            let (fault, _) = FAULTS[std::env::var("FAULT").unwrap().parse::<usize>().unwrap()];
            print!("{}", conformance::check(move || Broken::new(fault)).unwrap_err());
        });
        String::from_utf8(command.env("FAULT", index.to_string()).output().unwrap().stdout).unwrap()
    };
    thread::scope(|scope| {
        for (index, (fault, clause)) in FAULTS.iter().enumerate() {
            scope.spawn(move || {
                let report = check(index);
                assert!(report.contains(clause), "{fault:?} gave: {report}");
                assert!(!report.contains("the loop has a name"), "{fault:?} gave: {report}");
            });
        }
    });
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Fault {
    NeverRunsTasks,
    IgnoresBusy,
    IgnoresDeadline,
    IgnoresWakes,
    MixesUpTokens,
    ReplacesInterest,
    IgnoresUnwatch,
    RepeatsReports,
    HoldsBorrow,
    #[cfg(unix)]
    HidesBoundary,
    ChangesMode,
}

/// The default loop with one fault.
struct Broken {
    inner: DefaultLoop,
    relay: Rc<Relay>,
    cell: RefCell<()>,
}

/// Stands between the inner loop and its driver.
struct Relay {
    fault: Fault,
    driver: RefCell<Option<Weak<dyn Driver>>>,
    last_report: RefCell<Option<(Token, Events)>>,
}

impl Broken {
    fn new(fault: Fault) -> io::Result<Self> {
        let relay = Relay { fault, driver: RefCell::default(), last_report: RefCell::default() };
        Ok(Self { inner: DefaultLoop::new()?, relay: Rc::new(relay), cell: RefCell::default() })
    }

    fn has(&self, fault: Fault) -> bool {
        self.relay.fault == fault
    }
}

impl EventLoop for Broken {
    fn name(&self) -> &'static str {
        "broken"
    }

    fn attach(&self, driver: Weak<dyn Driver>) {
        self.relay.driver.replace(Some(driver));
        self.inner.attach(Rc::<Relay>::downgrade(&self.relay));
    }

    fn turn(&self) -> io::Result<()> {
        let _borrow = self.has(Fault::HoldsBorrow).then(|| self.cell.borrow());
        self.inner.turn()
    }

    fn watch(&self, token: Token, fd: &Descriptor, kind: Kind, on: Events) -> io::Result<()> {
        let _borrow = self.cell.borrow_mut();
        if self.has(Fault::ReplacesInterest) {
            self.inner.unwatch(token);
        }
        if self.has(Fault::ChangesMode) {
            socket2::SockRef::from(fd).set_nonblocking(true)?;
        }
        self.inner.watch(token, fd, kind, on)
    }

    fn unwatch(&self, token: Token) {
        if !self.has(Fault::IgnoresUnwatch) {
            self.inner.unwatch(token);
        }
    }

    fn set_deadline(&self, deadline: Option<Instant>) {
        self.inner.set_deadline(deadline.filter(|_| !self.has(Fault::IgnoresDeadline)));
    }

    fn set_busy(&self, busy: bool) {
        self.inner.set_busy(busy && !self.has(Fault::IgnoresBusy));
    }

    fn waker(&self) -> Waker {
        if self.has(Fault::IgnoresWakes) { Waker::noop().clone() } else { self.inner.waker() }
    }
}

impl Relay {
    fn driver(&self) -> Rc<dyn Driver> {
        self.driver.borrow().as_ref().and_then(Weak::upgrade).unwrap()
    }
}

impl Driver for Relay {
    fn ready(&self, token: Token, events: Events) -> Events {
        self.last_report.replace(Some((token, events)));
        match self.fault {
            Fault::MixesUpTokens => self.driver().ready(0, events),
            #[cfg(unix)]
            Fault::HidesBoundary => self.driver().ready(token, events - Events::BOUNDARY),
            _ => self.driver().ready(token, events),
        }
    }

    fn run_ready(&self) {
        if let (Fault::RepeatsReports, Some((token, events))) =
            (self.fault, *self.last_report.borrow())
        {
            self.driver().ready(token, events);
        }
        if self.fault != Fault::NeverRunsTasks {
            self.driver().run_ready();
        }
    }
}
