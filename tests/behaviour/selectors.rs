//! What the default loop does on each selector, beyond the trait's contract.

use std::cell::RefCell;
use std::io::{self, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::rc::Rc;
use std::time::{Duration, Instant};

use uvio::event_loop::{Descriptor, Driver, Events, Kind, Token};
use uvio::{DefaultLoop, EventLoop};

use crate::support::{self, ms, skip_on};

/// The default loop on this run's selector, and the reports that it has made.
struct Rig {
    event_loop: DefaultLoop,
    reports: Rc<Reports>,
}

#[derive(Default)]
struct Reports(RefCell<Vec<(Token, Events)>>);

impl Driver for Reports {
    fn ready(&self, token: Token, events: Events) -> Events {
        self.0.borrow_mut().push((token, events));
        Events::empty()
    }

    fn run_ready(&self) {}
}

impl Rig {
    fn new() -> Self {
        skip_on("uv", "it has no selector");
        let event_loop = DefaultLoop::with_selector(support::selector().unwrap()).unwrap();
        let reports = Rc::new(Reports::default());
        event_loop.attach(Rc::<Reports>::downgrade(&reports));
        Self { event_loop, reports }
    }

    fn watch(&self, token: Token, descriptor: &Descriptor, interest: Events) -> io::Result<()> {
        self.event_loop.watch(token, descriptor, Kind::Other, interest)
    }

    /// Turns until there are reports, and takes them.
    fn reports(&self) -> Vec<(Token, Events)> {
        while self.reports.0.borrow().is_empty() {
            self.event_loop.turn().unwrap();
        }
        self.reports.0.take()
    }

    /// Turns for a while, calling `between` before each turn, and fails if the loop does not sleep.
    fn assert_sleeps(&self, between: impl Fn()) {
        let deadline = Instant::now() + ms(50);
        self.event_loop.set_deadline(Some(deadline));
        for turn in (0..).take_while(|_| Instant::now() < deadline) {
            assert!(turn < 20, "the loop spins");
            between();
            self.event_loop.turn().unwrap();
        }
        self.event_loop.set_deadline(None);
    }
}

fn connection() -> (Descriptor, TcpStream) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let peer = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
    let (socket, _) = listener.accept().unwrap();
    socket.set_nonblocking(true).unwrap();
    (Descriptor::new(socket), peer)
}

#[apply(on_every_loop!)]
fn an_idle_loop_sleeps_even_after_many_wakes() {
    let rig = Rig::new();
    let waker = rig.event_loop.waker();
    // More than a pipe holds. Windows queues each wake, and the scheduler sends one at a time.
    (0..if cfg!(unix) { 100_000 } else { 1 }).for_each(|_| waker.wake_by_ref());
    rig.assert_sleeps(|| {});
}

/// The report for data alone. Outside Linux, mio cannot rule out an urgent mark in it.
fn plain_data() -> Events {
    let may_be_marked = cfg!(all(unix, not(linux_fast))) && crate::support::variant() == "default";
    if may_be_marked { Events::READ | Events::BOUNDARY } else { Events::READ }
}

#[apply(on_every_loop!)]
fn a_reader_hears_nothing_of_room_to_write() -> io::Result<()> {
    let (rig, (socket, mut peer)) = (Rig::new(), connection());
    rig.watch(0, &socket, Events::READ)?;
    rig.assert_sleeps(|| {});
    peer.write_all(b"x")?;
    assert_eq!(rig.reports(), [(0, plain_data())]);
    Ok(())
}

#[apply(on_every_loop!)]
fn a_half_close_does_not_make_a_waiting_writer_spin() -> io::Result<()> {
    let (rig, (socket, peer)) = (Rig::new(), connection());
    rig.watch(0, &socket, Events::READ)?;
    peer.shutdown(Shutdown::Write)?;
    assert_eq!(rig.reports()[0].1 - Events::BOUNDARY, Events::READ);
    rig.assert_sleeps(|| {
        while socket2::SockRef::from(&socket).send(&[0; 1 << 16]).is_ok() {}
        rig.watch(0, &socket, Events::WRITE).unwrap();
    });
    Ok(())
}

#[apply(on_every_loop!)]
fn a_hang_up_that_nobody_waits_on_does_not_spin() -> io::Result<()> {
    let (rig, (socket, peer)) = (Rig::new(), connection());
    rig.watch(0, &socket, Events::READ)?;
    socket2::SockRef::from(&peer).set_linger(Some(Duration::ZERO))?;
    drop(peer);
    // select has no way to tell a hang-up from data.
    let expected = if support::variant() == "select" { Events::READ } else { Events::all() };
    assert_eq!(rig.reports(), [(0, expected)]);
    rig.assert_sleeps(|| {});
    Ok(())
}

#[apply(on_every_loop!)]
fn a_second_token_for_a_descriptor_is_refused_and_harms_nothing() -> io::Result<()> {
    let (rig, (socket, mut peer)) = (Rig::new(), connection());
    rig.watch(0, &socket, Events::READ)?;
    let error = rig.watch(1, &socket, Events::WRITE).unwrap_err();
    assert_eq!(error.kind(), io::ErrorKind::AlreadyExists);
    rig.event_loop.unwatch(1);
    peer.write_all(b"x")?;
    assert_eq!(rig.reports(), [(0, plain_data())]);

    rig.event_loop.unwatch(0);
    rig.watch(1, &socket, Events::WRITE)?;
    assert_eq!(rig.reports(), [(1, Events::WRITE)]);
    Ok(())
}

#[apply(on_every_loop!)]
fn a_waker_that_outlives_the_loop_holds_no_descriptor() {
    support::leak(Rig::new().event_loop.waker()); // The harness would find the leak.
}

#[cfg(unix)]
#[apply(on_every_loop!)]
fn files_and_folders_are_refused_as_epoll_refuses_them() -> io::Result<()> {
    let rig = Rig::new();
    for file in [tempfile::tempfile()?, std::fs::File::open(std::env::temp_dir())?] {
        let error = rig.watch(0, &Descriptor::new(file), Events::READ).unwrap_err();
        assert_eq!(error.raw_os_error(), Some(libc::EPERM));
    }
    Ok(())
}

#[cfg(unix)]
#[apply(on_every_loop!)]
fn only_select_refuses_a_descriptor_past_its_limit() -> io::Result<()> {
    use rustix::process::{Resource, getrlimit, setrlimit};

    let mut limit = getrlimit(Resource::Nofile);
    limit.current = Some(2048);
    setrlimit(Resource::Nofile, limit)?;
    let (rig, (socket, _peer)) = (Rig::new(), connection());
    let numbered = |number| rustix::io::fcntl_dupfd_cloexec(&socket, number).map(Descriptor::new);

    let past = rig.watch(0, &numbered(1024)?, Events::WRITE);
    if support::variant() == "select" {
        let message = past.unwrap_err().to_string();
        assert!(message.contains("descriptor 1024") && message.contains("FD_SETSIZE"), "{message}");
    } else {
        assert_eq!(rig.reports(), [(0, Events::WRITE)]);
    }
    rig.watch(1, &numbered(1023)?, Events::WRITE)?;
    assert_eq!(rig.reports(), [(1, Events::WRITE)]);
    Ok(())
}

#[cfg(unix)]
#[apply(on_every_loop!)]
#[allow(unsafe_code)]
async fn a_signal_that_interrupts_the_wait_is_no_error() {
    extern "C" fn ignore(_: libc::c_int) {}

    // SAFETY: the handler does nothing.
    let this_thread = unsafe {
        libc::signal(libc::SIGUSR1, ignore as *const () as libc::sighandler_t);
        libc::pthread_self() as usize
    };
    let sender = std::thread::spawn(move || {
        for _ in 0..5 {
            std::thread::sleep(ms(5));
            // SAFETY: the thread lives until it has joined this one.
            unsafe { libc::pthread_kill(this_thread as libc::pthread_t, libc::SIGUSR1) };
        }
    });
    let start = Instant::now();
    uvio::sleep(ms(50)).await;
    assert!(start.elapsed() >= ms(50));
    sender.join().unwrap();
}
