//! Upholds rule 5, and keeps libuv away from the descriptor faults on which it aborts.

use std::io;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::rc::Rc;
use std::sync::{Arc, Mutex, PoisonError};

use super::event_loop::Core;
use crate::sys::descriptors;

/// The poller, its ring, the signal pipe, the wake descriptor and the process-wide lock pipe.
const FIRST_LOOP_DESCRIPTORS: usize = 7;

/// The sole right to watch a shared descriptor on one loop, which also keeps it open.
///
/// libuv notices a second handle only while the first is started, and otherwise lets one remove the
/// descriptor from the poller under the other.
pub(super) struct Claim {
    core: Rc<Core>,
    descriptor: Arc<OwnedFd>,
}

impl Claim {
    pub(super) fn new(core: &Rc<Core>, descriptor: Arc<OwnedFd>) -> io::Result<Self> {
        if !core.claimed.borrow_mut().insert(descriptor.as_raw_fd()) {
            return Err(rustix::io::Errno::EXIST.into());
        }
        Ok(Self { core: core.clone(), descriptor })
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        self.core.claimed.borrow_mut().remove(&self.descriptor.as_raw_fd());
    }
}

/// Refuses what is not a stream socket. libuv takes anything, and aborts when the poller does not.
pub(super) fn check_stream_socket(descriptor: impl AsFd) -> io::Result<()> {
    if rustix::net::sockopt::socket_type(descriptor)? == rustix::net::SocketType::STREAM {
        return Ok(());
    }
    Err(io::Error::new(io::ErrorKind::InvalidInput, "the descriptor is not a stream socket"))
}

/// A poller that is readable whenever `poller` is. Changing what it watches cannot harm `poller`.
#[cfg(target_os = "linux")]
pub(super) fn stand_in(poller: BorrowedFd<'_>) -> io::Result<OwnedFd> {
    use rustix::event::epoll::{self, CreateFlags, EventData, EventFlags};

    let outer = epoll::create(CreateFlags::CLOEXEC)?;
    epoll::add(&outer, poller, EventData::new_u64(0), EventFlags::IN)?;
    Ok(outer)
}

/// Only a duplicate: changing a kqueue takes `unsafe`.
#[cfg(not(target_os = "linux"))]
pub(super) fn stand_in(poller: BorrowedFd<'_>) -> io::Result<OwnedFd> {
    poller.try_clone_to_owned()
}

/// Renumbers a descriptor that libuv would take for stdio, and so never close.
pub(super) fn above_stdio(descriptor: OwnedFd) -> io::Result<OwnedFd> {
    if descriptors::is_stdio(descriptor.as_raw_fd()) {
        return Ok(rustix::io::fcntl_dupfd_cloexec(descriptor, libc::STDERR_FILENO + 1)?);
    }
    Ok(descriptor)
}

/// Calls `init` once the descriptors that it makes cannot abort the process.
pub(super) fn with_room_for_loop(init: impl FnOnce() -> io::Result<()>) -> io::Result<()> {
    static LOCK_PIPE_EXISTS: Mutex<bool> = Mutex::new(false);

    let mut lock_pipe_exists = LOCK_PIPE_EXISTS.lock().unwrap_or_else(PoisonError::into_inner);
    descriptors::fill_stdio()?;
    if *lock_pipe_exists {
        drop(lock_pipe_exists);
        return init();
    }
    // The first loop makes a pipe for libuv's signal lock, and aborts if it cannot.
    let room =
        (0..FIRST_LOOP_DESCRIPTORS).map(|_| rustix::io::fcntl_dupfd_cloexec(io::stderr(), 0));
    drop(room.collect::<Result<Vec<_>, _>>()?);
    init()?;
    *lock_pipe_exists = true;
    Ok(())
}
