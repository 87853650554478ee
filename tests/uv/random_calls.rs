//! Random safe calls on the wrapper, made outside callbacks and inside them, never abort or leak.

use std::cell::RefCell;
use std::io::{Read, Write};
use std::net::{Shutdown, TcpStream};
use std::os::fd::OwnedFd;
use std::panic::{self, AssertUnwindSafe};
use std::rc::{Rc, Weak};
use std::sync::Arc;
use std::time::Duration;

use proptest::prelude::*;
use proptest::sample::{Index, select};
use uvio::uv::{Async, Check, Idle, Loop, Poll, PollEvents, RunMode, Tcp, TcpListener, Timer};

use crate::support::{for_random, reset, tcp_pair};

#[derive(Clone, Copy, Debug)]
enum Call {
    Create,
    Start,
    Stop,
    Replace,
    Write,
    Close,
    Drop,
    Unref,
    Peer,
    Run,
    StopLoop,
    Panic,
}

/// Repeats give weight.
const CALLS: &[Call] = {
    use Call::*;
    &[
        Create, Create, Create, Start, Start, Start, Start, Stop, Replace, Write, Write, Write,
        Close, Drop, Unref, Peer, Peer, Run, Run, Run, StopLoop, Panic,
    ]
};

/// A call, its target, and a number that picks among its forms.
type Step = (Call, Index, u8);

/// The payload of a panic that the script asked for.
struct Planned;

#[derive(Clone)]
enum Any {
    Timer(Timer),
    Idle(Idle),
    Check(Check),
    Async(Async),
    Poll(Poll),
    Tcp(Tcp),
    Listener(TcpListener),
}

macro_rules! on_any {
    ($any:expr, $handle:ident => $call:expr) => {
        match $any {
            Any::Timer($handle) => $call,
            Any::Idle($handle) => $call,
            Any::Check($handle) => $call,
            Any::Async($handle) => $call,
            Any::Poll($handle) => $call,
            Any::Tcp($handle) => $call,
            Any::Listener($handle) => $call,
        }
    };
}

struct World {
    script: RefCell<Vec<Step>>,
    event_loop: Weak<Loop>,
    handles: RefCell<Vec<Any>>,
    /// Descriptors that poll handles compete for.
    shared: [Arc<OwnedFd>; 2],
    server: std::net::TcpListener,
    peers: RefCell<Vec<TcpStream>>,
}

impl World {
    /// Makes the script's next call. Every callback does this too. Errors are expected.
    fn step(self: &Rc<Self>) {
        let Some((call, target, form)) = self.script.borrow_mut().pop() else { return };
        let event_loop = self.event_loop.upgrade();
        let count = self.handles.borrow().len();
        match (call, event_loop) {
            (Call::Create, Some(event_loop)) => self.create(&event_loop, form),
            (Call::Run, Some(event_loop)) => drop(event_loop.run(RunMode::NoWait)),
            (Call::StopLoop, Some(event_loop)) => event_loop.stop(),
            (Call::Panic, _) => panic::resume_unwind(Box::new(Planned)),
            (Call::Peer, _) => self.act_as_peer(target, form),
            _ if count == 0 => {}
            (Call::Drop, _) => {
                let _dropped = self.handles.borrow_mut().remove(target.index(count));
            }
            _ => {
                let handle = target.get(&self.handles.borrow()).clone();
                self.call(call, &handle, form);
            }
        }
    }

    fn create(self: &Rc<Self>, event_loop: &Loop, form: u8) {
        let world = self.clone();
        let created = match form % 10 {
            0 => Timer::new(event_loop, move |_| world.step()).map(Any::Timer),
            1 => Idle::new(event_loop, move |_| world.step()).map(Any::Idle),
            2 => Check::new(event_loop, move |_| world.step()).map(Any::Check),
            3 => Async::new(event_loop, move |_| world.step()).map(Any::Async),
            4 | 5 => {
                let descriptor = self.shared[usize::from(form % 2)].clone();
                Poll::new(event_loop, descriptor, move |_, _| world.step()).map(Any::Poll)
            }
            6 => TcpListener::bind(event_loop, ([127, 0, 0, 1], 0).into()).map(Any::Listener),
            7 => Tcp::connect(event_loop, self.server.local_addr().unwrap(), move |_, _| {
                world.step()
            })
            .map(Any::Tcp),
            _ => {
                let (ours, peer) = tcp_pair();
                socket2::SockRef::from(&ours).set_send_buffer_size(4096).unwrap();
                self.peers.borrow_mut().push(peer);
                Tcp::open(event_loop, ours).map(Any::Tcp)
            }
        };
        self.handles.borrow_mut().extend(created);
    }

    fn call(self: &Rc<Self>, call: Call, handle: &Any, form: u8) {
        // This callback holds its own handle, a cycle that only closing breaks.
        let (world, itself) = (self.clone(), handle.clone());
        let next = move || {
            let _held = &itself;
            world.step();
        };
        let world = self.clone();
        match (call, handle) {
            (Call::Close, any) => on_any!(any, handle => handle.close()),
            (Call::Unref, any) => on_any!(any, handle => handle.set_keeps_alive(form > 127)),

            (Call::Start, Any::Timer(timer)) => drop(match form % 3 {
                0 => timer.start(Duration::ZERO),
                1 => timer.start(Duration::MAX),
                _ => timer.start_repeating(Duration::ZERO),
            }),
            (Call::Start, Any::Idle(idle)) => drop(idle.start()),
            (Call::Start, Any::Check(check)) => drop(check.start()),
            (Call::Start, Any::Async(wake)) => assert_ne!(wake.sender().send(), wake.is_closed()),
            (Call::Start, Any::Poll(poll)) => drop(poll.start(PollEvents::from_bits_retain(form))),
            (Call::Start | Call::Replace, Any::Tcp(tcp)) => {
                drop(tcp.read_start(move |_, _| next()))
            }
            (Call::Start | Call::Replace, Any::Listener(listener)) => {
                let address = listener.listen(128, move |_| next()).and(listener.local_addr());
                self.peers.borrow_mut().extend(address.and_then(TcpStream::connect));
            }

            (Call::Stop, Any::Timer(timer)) => timer.stop(),
            (Call::Stop, Any::Idle(idle)) => idle.stop(),
            (Call::Stop, Any::Check(check)) => check.stop(),
            (Call::Stop, Any::Poll(poll)) => poll.stop(),
            (Call::Stop, Any::Tcp(tcp)) => tcp.read_stop(),

            (Call::Replace, Any::Timer(timer)) => timer.set_callback(move |_| next()),
            (Call::Replace, Any::Idle(idle)) => idle.set_callback(move |_| next()),
            (Call::Replace, Any::Check(check)) => check.set_callback(move |_| next()),
            (Call::Replace, Any::Async(wake)) => wake.set_callback(move |_| next()),
            (Call::Replace, Any::Poll(poll)) => poll.set_callback(move |_, _| next()),

            (Call::Write, Any::Tcp(tcp)) => {
                drop(match [0, 1, 1 << 18].get(usize::from(form % 4)) {
                    Some(&size) => tcp.write(vec![0; size], move |_, _| world.step()),
                    None => tcp.shutdown(move |_, _| world.step()),
                })
            }
            (Call::Write, Any::Listener(listener)) => {
                self.handles.borrow_mut().extend(listener.accept().map(Any::Tcp));
            }
            _ => {}
        }
    }

    fn act_as_peer(&self, target: Index, form: u8) {
        let mut peers = self.peers.borrow_mut();
        if peers.is_empty() {
            return;
        }
        let index = target.index(peers.len());
        peers[index].set_nonblocking(true).unwrap();
        match form % 5 {
            0 => drop(peers[index].write(b"bytes")),
            1 => drop(peers[index].read(&mut vec![0; 1 << 18])),
            2 => drop(peers[index].shutdown(Shutdown::Write)),
            3 => drop(peers.remove(index)),
            _ => reset(peers.remove(index)),
        }
    }
}

fn allow_planned_panic(action: impl FnOnce()) {
    match panic::catch_unwind(AssertUnwindSafe(action)) {
        Err(payload) if !payload.is::<Planned>() => panic::resume_unwind(payload),
        _ => {}
    }
}

#[test]
fn never_abort_or_leak() {
    let script = prop::collection::vec((select(CALLS), any::<Index>(), any::<u8>()), 0..300);
    for_random((script, 0..30_usize), |(script, steps_after_the_loop)| {
        let event_loop = Rc::new(Loop::new().unwrap());
        let ((socket, peer), (_, broken_pipe)) = (tcp_pair(), std::io::pipe().unwrap());
        let world = Rc::new(World {
            script: RefCell::new(script),
            event_loop: Rc::downgrade(&event_loop),
            handles: RefCell::default(),
            shared: [Arc::new(socket.into()), Arc::new(broken_pipe.into())],
            server: std::net::TcpListener::bind("127.0.0.1:0").unwrap(),
            peers: RefCell::new(vec![peer]),
        });
        let run_down_to = |left| {
            while world.script.borrow().len() > left {
                allow_planned_panic(|| world.step());
            }
        };
        run_down_to(steps_after_the_loop);
        allow_planned_panic(|| drop(event_loop));
        run_down_to(0);
        assert_eq!(Rc::strong_count(&world), 1, "a callback leaked");
    });
}
