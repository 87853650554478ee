//! A packet that the kernel holds for us, and every way in which it is pushed.
//!
//! A socket that closes with unread input discards what it holds, so a push must come before every
//! close that we can foresee, the one at the exit of the process included.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Relaxed, Release, SeqCst};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};
use std::{io, process};

use rustix::net::{SendFlags, sockopt};
use slab::Slab;

use super::IS_ENABLED;
use crate::event_loop::Descriptor;
use crate::lock::Mutex;
use crate::scheduler::{AfterPoll, with_running};
use crate::sys::socket::SEND;

/// A stream that once held a packet for longer has a task that works between its writes.
const LONGEST_HOLD: Duration = Duration::from_millis(1);

/// Every open stream that has ever held.
static HOLDS: Mutex<Slab<Arc<Hold>>> = Mutex::new(Slab::new());
/// The process that installed [`push_all`], unless the system refused.
static EXIT_HANDLER_OWNER: OnceLock<Option<u32>> = OnceLock::new();

pub(super) struct Hold {
    key: usize,
    /// Whether a push is sure to come. It is cleared, under the lock, before that push.
    will_push: AtomicBool,
    state: Mutex<State>,
}

struct State {
    /// `None` once the stream has stopped holding for good.
    socket: Option<Descriptor>,
    held_since: Option<Instant>,
}

impl State {
    fn end_hold(&mut self) {
        if self.held_since.take().is_some_and(|since| since.elapsed() > LONGEST_HOLD) {
            self.socket = None;
        }
    }
}

impl Hold {
    #[cold]
    pub(super) fn new(socket: &Descriptor) -> Arc<Self> {
        let owner = EXIT_HANDLER_OWNER
            .get_or_init(|| crate::sys::exit::at_exit(push_all).then(process::id));
        let socket = (*owner == Some(process::id())).then(|| socket.clone());
        let state = Mutex::new(State { socket, held_since: None });
        let mut holds = HOLDS.lock();
        let entry = holds.vacant_entry();
        let hold = Self { key: entry.key(), will_push: AtomicBool::new(false), state };
        entry.insert(Arc::new(hold)).clone()
    }

    /// Only call it while a task is being polled.
    ///
    /// A write that is expected to be its burst's last takes the packet along, which saves the push.
    #[inline(always)]
    pub(super) fn send(
        self: &Arc<Self>,
        socket: &Descriptor,
        is_last: bool,
        send: impl FnOnce(SendFlags) -> io::Result<usize>,
    ) -> io::Result<usize> {
        if is_last || !self.will_push.load(SeqCst) {
            return self.begin_or_end(is_last, send);
        }
        let sent = send(SEND | SendFlags::MORE);
        // The kernel puts a socket's calls in order, so a push that overtook this one shows by now.
        if !self.will_push.load(SeqCst) {
            uncork(socket);
        }
        sent
    }

    /// Sends under the lock, so that no write slips in behind the push of a thread that exits.
    #[inline(always)]
    fn begin_or_end(
        self: &Arc<Self>,
        is_last: bool,
        send: impl FnOnce(SendFlags) -> io::Result<usize>,
    ) -> io::Result<usize> {
        let mut state = self.state.lock();
        if state.socket.is_none() || !IS_ENABLED.load(Relaxed) {
            drop(state);
            return send(SEND);
        }
        if is_last {
            self.will_push.store(false, SeqCst);
        }
        let count = send(if is_last { SEND } else { SEND | SendFlags::MORE })?;
        // An empty write pushes nothing.
        if is_last && count > 0 {
            state.end_hold();
        } else if state.held_since.is_none() {
            self.begin(&mut state);
        }
        Ok(count)
    }

    #[inline(never)]
    fn begin(self: &Arc<Self>, state: &mut State) {
        state.held_since = Some(Instant::now());
        self.will_push.store(true, Release);
        with_running(|scheduler| scheduler.after_poll(self.clone()));
    }

    pub(super) fn push(&self) {
        let mut state = self.state.lock();
        if state.held_since.is_some() {
            self.will_push.store(false, SeqCst);
            state.socket.iter().for_each(uncork);
            state.end_hold();
        }
    }

    /// Pushes, and lets go of the socket so that it can close now.
    pub(super) fn release(&self) {
        self.push();
        self.state.lock().socket = None;
        let mut holds = HOLDS.lock();
        holds.remove(self.key);
        if holds.is_empty() {
            // No loop owns the table, so nothing else would give back the memory of its peak.
            *holds = Slab::new();
        }
    }
}

impl AfterPoll for Hold {
    fn after_poll(&self) {
        self.push();
    }
}

/// Clearing `TCP_CORK` pushes even if it was not set. If it is, the user pushes.
fn uncork(socket: &Descriptor) {
    if sockopt::tcp_cork(socket) != Ok(true) {
        // It fails only if the socket is not TCP, and then nothing was held.
        let _ = sockopt::set_tcp_cork(socket, false);
    }
}

extern "C" fn push_all() {
    // In a forked child the locks may belong to threads that are not there.
    if EXIT_HANDLER_OWNER.get() == Some(&Some(process::id())) {
        IS_ENABLED.store(false, Relaxed);
        HOLDS.lock().iter().for_each(|(_, hold)| hold.push());
    }
}

#[cfg(test)]
mod tests {
    use std::io::Read;
    use std::net::{TcpListener, TcpStream};

    use super::*;

    #[test]
    fn a_write_that_a_push_overtakes_pushes_itself() -> io::Result<()> {
        let listener = TcpListener::bind("127.0.0.1:0")?;
        let stream = TcpStream::connect(listener.local_addr()?)?;
        stream.set_nodelay(true)?;
        let (socket, (mut peer, _)) = (Descriptor::new(stream), listener.accept()?);
        let hold = Hold::new(&socket);
        let send = |flags| Ok(rustix::net::send(&socket, b"x", flags)?);
        crate::run(async {
            hold.send(&socket, false, send)?;
            let overtaken = |flags| {
                // As another thread might, between the check and the system call.
                hold.push();
                send(flags)
            };
            hold.send(&socket, false, overtaken)
        })?;
        hold.release();
        // The kernel by itself would send it only after 200 ms.
        peer.set_read_timeout(Some(Duration::from_millis(100)))?;
        peer.read_exact(&mut [0; 2])
    }
}
