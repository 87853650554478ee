//! The clauses on descriptors. Each is checked for every [`Kind`], on a TCP connection.

use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, Shutdown, TcpListener, TcpStream};
use std::rc::Rc;
use std::time::Duration;

use socket2::SockRef;

use super::{Clause, Outcome, Probe, ensure};
use crate::event_loop::{Descriptor, Events, Kind, Token};

type Check = fn(Probe, Kind) -> Outcome;

pub(super) const CLAUSES: &[Clause<Check>] = &[
    ("watch: a ready descriptor is reported under its token", tokens),
    ("turn: reports come before run_ready", report_then_run),
    ("set_busy: a busy loop still reports", busy_report),
    ("watch: a request to read is answered each time it is made", reads_again),
    ("watch: a request to write is answered each time it is made", writes_again),
    ("watch: an interest is added to what was asked before", interests_add_up),
    ("watch: the loop keeps the descriptor open", keeps_open),
    ("Events: a hang-up wakes a reader and a writer", hang_up),
    ("Events::BOUNDARY: the end of the stream is not lost after a short read", end_of_stream),
    #[cfg(target_os = "linux")]
    ("Events::BOUNDARY: data past an urgent mark is not lost after a short read", urgent_mark),
    #[cfg(target_os = "linux")]
    ("Events::PRIORITY: urgent data is reported", urgent_data),
    #[cfg(unix)]
    ("Kind::Other: the descriptor is left in its mode", keeps_mode),
    ("Driver::ready: unused events are not reported over and over", no_spin),
    ("unwatch: the descriptor is dropped before it returns", releases),
    ("unwatch: reports end, and the token may name another descriptor", reuses_token),
    ("EventLoop: no borrow is held across a call to the driver", reentrant),
    ("EventLoop: dropping the loop closes it", closes),
    #[cfg(unix)]
    ("backend_fd: it is readable when there are events to report", backend_fd),
];

/// A watched, non-blocking socket and its blocking peer.
struct Connection {
    token: Token,
    kind: Kind,
    descriptor: Descriptor,
    peer: TcpStream,
}

impl Connection {
    fn new(token: Token, kind: Kind) -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        let peer = TcpStream::connect(listener.local_addr()?)?;
        peer.set_nodelay(true)?;
        let (socket, _) = listener.accept()?;
        socket.set_nonblocking(true)?;
        Ok(Self { token, kind, descriptor: Descriptor::new(socket), peer })
    }

    fn watch(&self, probe: &Probe, interest: Events) -> Outcome {
        probe.event_loop.watch(self.token, &self.descriptor, self.kind, interest)
    }

    fn wait(&self, probe: &Probe, interest: Events) -> io::Result<Events> {
        self.watch(probe, interest)?;
        probe.take_report(self.token, interest)
    }

    fn make_readable(&self) -> Outcome {
        (&self.peer).write_all(b"x")
    }

    fn read(&self) -> io::Result<usize> {
        (&*SockRef::from(&self.descriptor)).read(&mut [0; 16])
    }

    /// Writes until that would block, and returns how much it took.
    fn fill(&self) -> io::Result<u64> {
        let mut total = 0;
        loop {
            match SockRef::from(&self.descriptor).send(&[0; 1 << 16]) {
                Ok(count) => total += count as u64,
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => return Ok(total),
                Err(error) => return Err(error),
            }
        }
    }

    /// Drops our clone of the descriptor, and waits for the peer to see it close.
    fn expect_close(mut self) -> Outcome {
        drop(self.descriptor);
        self.peer.set_read_timeout(Some(super::PATIENCE / 2))?;
        ensure(matches!(self.peer.read(&mut [0]), Ok(0)), "the descriptor stayed open")
    }
}

fn tokens(probe: Probe, kind: Kind) -> Outcome {
    let (early, late) = (Connection::new(5, kind)?, Connection::new(2, kind)?);
    early.make_readable()?;
    late.watch(&probe, Events::READ)?;
    early.wait(&probe, Events::READ)?;
    late.make_readable()?;
    probe.take_report(late.token, Events::READ).map(drop)
}

fn report_then_run(probe: Probe, kind: Kind) -> Outcome {
    let connection = Connection::new(0, kind)?;
    connection.make_readable()?;
    connection.wait(&probe, Events::READ)?;
    ensure(probe.driver.has_run.get(), "the turn returned right after a report")
}

fn busy_report(probe: Probe, kind: Kind) -> Outcome {
    probe.event_loop.set_busy(true);
    tokens(probe, kind)
}

fn reads_again(probe: Probe, kind: Kind) -> Outcome {
    let connection = Connection::new(0, kind)?;
    for round in 0..4 {
        connection.watch(&probe, Events::READ)?;
        connection.make_readable()?;
        probe.turn_until(|| probe.unused(0).contains(Events::READ))?;
        // Left unused for a while, a report makes a level-triggered loop stop watching.
        if round % 2 == 1 {
            probe.settle()?;
        }
        probe.take_report(0, Events::READ)?;
        while connection.read().is_ok() {}
    }
    Ok(())
}

fn writes_again(probe: Probe, kind: Kind) -> Outcome {
    let connection = Connection::new(0, kind)?;
    connection.wait(&probe, Events::WRITE)?;
    for _ in 0..2 {
        let written = connection.fill()?;
        connection.watch(&probe, Events::WRITE)?;
        io::copy(&mut (&connection.peer).take(written), &mut io::sink())?;
        probe.take_report(0, Events::WRITE)?;
    }
    Ok(())
}

fn interests_add_up(probe: Probe, kind: Kind) -> Outcome {
    let connection = Connection::new(0, kind)?;
    connection.watch(&probe, Events::READ)?;
    connection.wait(&probe, Events::WRITE)?;
    probe.settle()?;
    connection.make_readable()?;
    probe.take_report(0, Events::READ).map(drop)
}

fn keeps_open(probe: Probe, kind: Kind) -> Outcome {
    let connection = Connection::new(0, kind)?;
    connection.watch(&probe, Events::READ)?;
    let Connection { descriptor, mut peer, .. } = connection;
    drop(descriptor);
    peer.write_all(b"x")?;
    probe.take_report(0, Events::READ)?;
    peer.set_nonblocking(true)?;
    let open = peer.read(&mut [0]).is_err_and(|error| error.kind() == io::ErrorKind::WouldBlock);
    ensure(open, "the peer saw it close")
}

fn hang_up(probe: Probe, kind: Kind) -> Outcome {
    let connection = Connection::new(0, kind)?;
    connection.fill()?;
    connection.watch(&probe, Events::READ | Events::WRITE)?;
    SockRef::from(&connection.peer).set_linger(Some(Duration::ZERO))?;
    drop(connection.peer);
    probe.take_report(0, Events::READ | Events::WRITE).map(drop)
}

/// After a short read the scheduler waits again, unless it was told of a boundary.
fn read_past_boundary(probe: &Probe, connection: &Connection) -> Outcome {
    if !connection.wait(probe, Events::READ)?.contains(Events::BOUNDARY) {
        connection.read()?;
        connection.wait(probe, Events::READ)?;
    }
    Ok(())
}

fn end_of_stream(probe: Probe, kind: Kind) -> Outcome {
    let connection = Connection::new(0, kind)?;
    connection.make_readable()?;
    connection.peer.shutdown(Shutdown::Write)?;
    read_past_boundary(&probe, &connection)
}

#[cfg(target_os = "linux")]
fn urgent_mark(probe: Probe, kind: Kind) -> Outcome {
    if kind != Kind::TcpStream {
        return Ok(()); // A loop cannot know that anything else has urgent marks.
    }
    let connection = Connection::new(0, kind)?;
    connection.make_readable()?;
    SockRef::from(&connection.peer).send_out_of_band(b"!")?;
    connection.make_readable()?;
    read_past_boundary(&probe, &connection)
}

#[cfg(target_os = "linux")]
fn urgent_data(probe: Probe, kind: Kind) -> Outcome {
    let connection = Connection::new(0, kind)?;
    connection.watch(&probe, Events::PRIORITY)?;
    SockRef::from(&connection.peer).send_out_of_band(b"!")?;
    probe.take_report(0, Events::PRIORITY).map(drop)
}

#[cfg(unix)]
fn keeps_mode(probe: Probe, kind: Kind) -> Outcome {
    let connection = Connection::new(0, kind)?;
    let socket = SockRef::from(&connection.descriptor);
    let nonblocking = kind != Kind::Other;
    socket.set_nonblocking(nonblocking)?;
    connection.wait(&probe, Events::WRITE)?;
    ensure(socket.nonblocking()? == nonblocking, "watch changed it")?;
    probe.event_loop.unwatch(0);
    ensure(socket.nonblocking()? == nonblocking, "unwatch changed it")
}

fn no_spin(probe: Probe, kind: Kind) -> Outcome {
    let connection = Connection::new(0, kind)?;
    connection.make_readable()?;
    connection.watch(&probe, Events::READ | Events::WRITE)?;
    probe.turn_until(|| probe.unused(0).contains(Events::READ | Events::WRITE))?;
    probe.settle()?;
    probe.driver.reports.set(0);
    probe.settle()?;
    ensure(probe.driver.reports.get() == 0, "they were, so the loop would spin")
}

fn releases(probe: Probe, kind: Kind) -> Outcome {
    let connection = Connection::new(0, kind)?;
    connection.watch(&probe, Events::READ)?;
    connection.wait(&probe, Events::WRITE)?;
    probe.event_loop.unwatch(0);
    connection.expect_close()
}

fn reuses_token(probe: Probe, kind: Kind) -> Outcome {
    let (old, new) = (Connection::new(0, kind)?, Connection::new(0, kind)?);
    old.watch(&probe, Events::READ)?;
    probe.settle()?;
    probe.event_loop.unwatch(0);
    probe.driver.reports.set(0);
    old.make_readable()?;
    probe.settle()?;
    ensure(probe.driver.reports.get() == 0, "an unwatched descriptor was reported")?;
    new.make_readable()?;
    new.wait(&probe, Events::READ).map(drop)
}

fn reentrant(probe: Probe, kind: Kind) -> Outcome {
    let (connection, other) = (Connection::new(0, kind)?, Connection::new(1, kind)?);
    let event_loop = Rc::downgrade(&probe.event_loop);
    let call_everything = move || {
        let Some(event_loop) = event_loop.upgrade() else { return };
        event_loop.watch(1, &other.descriptor, kind, Events::READ).expect("watch failed");
        event_loop.unwatch(1);
        event_loop.set_deadline(None);
        event_loop.set_busy(false);
        event_loop.set_alive(true);
        event_loop.waker().wake();
    };
    probe.driver.hook.replace(Some(Box::new(call_everything)));
    connection.make_readable()?;
    connection.wait(&probe, Events::READ).map(drop)
}

fn closes(probe: Probe, kind: Kind) -> Outcome {
    let connection = Connection::new(0, kind)?;
    connection.watch(&probe, Events::READ)?;
    probe.settle()?;
    drop(probe);
    connection.expect_close()
}

#[cfg(unix)]
fn backend_fd(probe: Probe, kind: Kind) -> Outcome {
    use rustix::event::{PollFd, PollFlags, poll};

    let Some(fd) = probe.event_loop.backend_fd() else { return Ok(()) };
    let connection = Connection::new(0, kind)?;
    probe.settle()?;
    connection.watch(&probe, Events::READ)?;
    if probe.event_loop.needs_turn() {
        probe.settle()?;
    }
    connection.make_readable()?;
    rustix::io::retry_on_intr(|| poll(&mut [PollFd::new(&fd, PollFlags::IN)], None))?;
    probe.take_report(0, Events::READ).map(drop)
}
