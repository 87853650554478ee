//! `UvLoop` against the `EventLoop` contract.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::io::{self, Read, Write};
use std::net::TcpStream;
use std::os::fd::{AsFd, AsRawFd};
use std::rc::Rc;
use std::thread;
use std::time::{Duration, Instant};

use uvio::event_loop::{Descriptor, Driver, Events, Kind, Token};
use uvio::{EventLoop, UvLoop};

use crate::support::{exhaust_descriptors, fill, isolated, open_descriptors, reset, tcp_pair};

const KINDS: [Kind; 2] = [Kind::TcpStream, Kind::Other];

type Hook = Box<dyn Fn(&Mock, Option<Token>)>;

/// A driver that counts an event as unused until the test clears it.
pub struct Mock {
    pub event_loop: UvLoop,
    pub unused: RefCell<HashMap<Token, Events>>,
    reports: RefCell<Vec<(Token, Events)>>,
    runs: Cell<usize>,
    owes_a_run: Cell<bool>,
    /// Called with the token in each report, and with `None` in each run.
    hook: Hook,
}

impl Mock {
    fn new() -> Rc<Self> {
        Self::with_hook(|_, _| {})
    }

    pub fn with_hook(hook: impl Fn(&Self, Option<Token>) + 'static) -> Rc<Self> {
        let mock = Rc::new(Self {
            event_loop: UvLoop::new().unwrap(),
            unused: RefCell::default(),
            reports: RefCell::default(),
            runs: Cell::new(0),
            owes_a_run: Cell::new(false),
            hook: Box::new(hook),
        });
        mock.event_loop.attach(Rc::<Self>::downgrade(&mock));
        mock
    }

    fn watch(&self, token: Token, stream: &TcpStream, kind: Kind, interest: Events) -> Descriptor {
        let descriptor = Descriptor::new(stream.try_clone().unwrap());
        self.event_loop.watch(token, &descriptor, kind, interest).unwrap();
        descriptor
    }

    /// Turns once without waiting, and returns the reports.
    fn poll(&self) -> Vec<(Token, Events)> {
        self.event_loop.set_busy(true);
        self.event_loop.turn().unwrap();
        self.event_loop.set_busy(false);
        self.reports.take()
    }

    /// Turns until something is reported.
    fn wait(&self) -> Vec<(Token, Events)> {
        while self.reports.borrow().is_empty() {
            self.event_loop.turn().unwrap();
        }
        assert!(!self.owes_a_run.get(), "the turn ended without running what it woke");
        self.reports.take()
    }
}

impl Driver for Mock {
    fn ready(&self, token: Token, events: Events) -> Events {
        self.reports.borrow_mut().push((token, events));
        self.owes_a_run.set(true);
        let before = self.unused.borrow().get(&token).copied().unwrap_or_default();
        self.unused.borrow_mut().insert(token, before | events);
        (self.hook)(self, Some(token));
        before & events
    }

    fn run_ready(&self) {
        self.runs.set(self.runs.get() + 1);
        self.owes_a_run.set(false);
        (self.hook)(self, None);
    }
}

#[test]
fn reports_reads_without_consuming_them_and_stops_when_they_go_unused() {
    isolated(|| {
        for kind in KINDS {
            let (mock, (mut ours, mut peer)) = (Mock::new(), tcp_pair());
            let descriptor = mock.watch(3, &ours, kind, Events::READ);
            assert_eq!(mock.poll(), []);
            peer.write_all(b"x").unwrap();
            assert_eq!(mock.wait(), [(3, Events::READ)]);
            peer.write_all(b"y").unwrap();
            assert_eq!(mock.wait(), [(3, Events::READ)]);
            peer.write_all(b"z").unwrap();
            assert_eq!(mock.poll(), []);
            mock.event_loop.watch(3, &descriptor, kind, Events::READ).unwrap();
            assert_eq!(mock.poll(), [(3, Events::READ)]);
            let mut all = [0; 3];
            ours.read_exact(&mut all).unwrap();
            assert_eq!(&all, b"xyz");
        }
    });
}

#[test]
fn a_turn_lasts_until_the_deadline_or_a_wake() {
    isolated(|| {
        let mock = Mock::new();
        let deadline = Instant::now() + Duration::from_millis(20);
        mock.event_loop.set_deadline(Some(deadline));
        while Instant::now() < deadline {
            mock.event_loop.turn().unwrap();
        }
        assert!(mock.runs.get() <= 4, "the loop spun");
        // The deadline holds until it is set again, so none of these waits.
        (0..3).for_each(|_| mock.event_loop.turn().unwrap());

        mock.event_loop.set_deadline(None);
        let (waker, start) = (mock.event_loop.waker(), Instant::now());
        let thread = thread::spawn(move || {
            thread::sleep(Duration::from_millis(20));
            waker.wake_by_ref();
            waker
        });
        mock.event_loop.turn().unwrap();
        assert!(start.elapsed() >= Duration::from_millis(20));
        drop(mock);
        thread.join().unwrap().wake();
    });
}

/// This and the next test pin what `src/uv/internals.rs` assumes of libuv.
#[test]
fn unwatch_in_a_callback_frees_the_descriptor_and_leaves_it_open() {
    isolated(|| {
        for kind in KINDS {
            let (ours, mut peer) = tcp_pair();
            let number = ours.as_raw_fd();
            let descriptor = Descriptor::new(ours);
            let held = Rc::new(Cell::new(Some(descriptor.clone())));
            let back = Rc::new(Cell::new(None));
            let mock = Mock::with_hook({
                let back = back.clone();
                move |mock, token| {
                    if let Some(token) = token {
                        mock.event_loop.unwatch(token);
                        back.set(Some(held.take().unwrap().into_owned().unwrap()));
                    }
                }
            });
            let before = open_descriptors();
            mock.event_loop.watch(0, &descriptor, kind, Events::READ).unwrap();
            assert_eq!(open_descriptors(), before, "an idle stream costs a descriptor");
            drop(descriptor);
            peer.write_all(b"x").unwrap();
            mock.wait();
            let mut ours = TcpStream::from(back.take().unwrap());
            assert_eq!(ours.as_raw_fd(), number, "the loop still held the descriptor");
            assert!(!is_readable(mock.event_loop.backend_fd().unwrap()) || cfg!(not(linux_fast)));
            drop(mock);
            assert_eq!(ours.read(&mut [0; 8]).unwrap(), 1);
        }
    });
}

#[test]
fn a_polled_event_never_reaches_the_next_owner_of_its_number() {
    isolated(|| {
        let pairs = [tcp_pair(), tcp_pair()];
        let (quiet, _peer) = tcp_pair();
        let mock = Mock::with_hook(move |mock, token| {
            if let Some(token @ (0 | 1)) = token {
                mock.event_loop.unwatch(1 - token);
                mock.watch(2, &quiet, Kind::TcpStream, Events::READ);
            }
        });
        for (token, (ours, peer)) in pairs.iter().enumerate() {
            mock.watch(token, ours, Kind::TcpStream, Events::READ);
            (&*peer).write_all(b"x").unwrap();
            ours.set_nonblocking(false).unwrap();
            ours.peek(&mut [0]).unwrap();
        }
        assert_eq!(mock.wait().len(), 1);
    });
}

#[test]
fn waits_for_space_and_then_gives_up_the_duplicate() {
    isolated(|| {
        for reads_first in [true, false] {
            let (mock, (ours, mut peer)) = (Mock::new(), tcp_pair());
            let queued = fill(&ours);
            let (descriptor, before) = (Descriptor::new(ours), open_descriptors());
            let order = [Events::READ, Events::WRITE];
            for interest in [order[usize::from(!reads_first)], order[usize::from(reads_first)]] {
                mock.event_loop.watch(0, &descriptor, Kind::TcpStream, interest).unwrap();
                assert_eq!(mock.poll(), []);
            }
            peer.read_exact(&mut vec![0; queued]).unwrap();
            assert_eq!(mock.wait(), [(0, Events::WRITE)]);
            mock.poll();
            assert_eq!((mock.poll(), open_descriptors()), (vec![], before));
        }
    });
}

#[test]
fn waits_for_space_with_no_descriptor_left() {
    isolated(|| {
        let (mock, (ours, mut peer)) = (Mock::new(), tcp_pair());
        let queued = fill(&ours);
        let descriptor = mock.watch(0, &ours, Kind::TcpStream, Events::READ);
        let _taken = exhaust_descriptors();
        mock.event_loop.watch(0, &descriptor, Kind::TcpStream, Events::WRITE).unwrap();
        thread::sleep(Duration::from_millis(10));
        assert_eq!(mock.poll(), []);
        peer.read_exact(&mut vec![0; queued]).unwrap();
        assert_eq!(mock.wait(), [(0, Events::WRITE)]);
    });
}

#[test]
fn a_reset_wakes_both_directions_and_keeps_its_error() {
    isolated(|| {
        for kind in KINDS {
            let (mock, (ours, peer)) = (Mock::new(), tcp_pair());
            fill(&ours);
            mock.watch(0, &ours, kind, Events::READ | Events::WRITE);
            reset(peer);
            let events: Events = mock.wait().into_iter().map(|(_, events)| events).collect();
            assert!(events.contains(Events::READ | Events::WRITE), "{events:?}");
            assert_eq!(ours.take_error().unwrap().unwrap().kind(), io::ErrorKind::ConnectionReset);
        }
    });
}

#[test]
fn refuses_what_it_cannot_watch() {
    isolated(|| {
        let (mock, (ours, _peer)) = (Mock::new(), tcp_pair());
        let file = Descriptor::new(tempfile::tempfile().unwrap());
        let stream = mock.watch(0, &ours, Kind::TcpStream, Events::READ);
        let watch = |token, descriptor, kind, interest| {
            mock.event_loop.watch(token, descriptor, kind, interest).unwrap_err().kind()
        };
        for kind in KINDS {
            watch(1, &file, kind, Events::READ);
            watch(1, &file, kind, Events::WRITE);
            assert_eq!(watch(1, &stream, kind, Events::READ), io::ErrorKind::AlreadyExists);
            assert_eq!(watch(Token::MAX, &stream, kind, Events::READ), io::ErrorKind::InvalidInput);
        }
        assert_eq!(mock.poll(), []);
    });
}

#[test]
fn a_crowd_of_ready_streams_is_reported_once_each() {
    const STREAMS: usize = 1100;
    isolated(|| {
        use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
        let limit = Rlimit { current: Some(4096), ..getrlimit(Resource::Nofile) };
        setrlimit(Resource::Nofile, limit).unwrap();
        let pairs: Rc<[_]> = (0..STREAMS).map(|_| tcp_pair()).collect();
        let mock = Mock::with_hook({
            let pairs = pairs.clone();
            move |mock, token| {
                if token.is_none() {
                    for token in mock.unused.take().into_keys() {
                        (&pairs[token].0).read_exact(&mut [0]).unwrap();
                    }
                }
            }
        });
        for (token, (ours, peer)) in pairs.iter().enumerate() {
            (&*peer).write_all(b"x").unwrap();
            ours.peek(&mut [0]).unwrap();
            mock.watch(token, ours, Kind::TcpStream, Events::READ);
        }
        assert_eq!(mock.poll().len(), STREAMS);
    });
}

#[test]
fn its_descriptor_is_trusted_once_the_kernel_knows_of_a_watch() {
    isolated(|| {
        let (mock, (ours, mut peer)) = (Mock::new(), tcp_pair());
        mock.watch(0, &ours, Kind::TcpStream, Events::READ);
        if cfg!(not(target_os = "linux")) {
            assert!(mock.event_loop.needs_turn());
            mock.poll();
        }
        assert!(!mock.event_loop.needs_turn());
        peer.write_all(b"x").unwrap();
        while !is_readable(mock.event_loop.backend_fd().unwrap()) {
            thread::yield_now();
        }
        assert_eq!(mock.poll(), [(0, Events::READ)]);
    });
}

fn is_readable(descriptor: impl AsFd) -> bool {
    use rustix::event::{PollFd, PollFlags, Timespec, poll};
    poll(&mut [PollFd::new(&descriptor, PollFlags::IN)], Some(&Timespec::default())).unwrap() == 1
}
