//! Upholds rule 5, and keeps libuv away from the descriptor faults on which it aborts.

use std::io;
use std::os::fd::{AsFd, AsRawFd, IntoRawFd, OwnedFd, RawFd};
use std::rc::Rc;
use std::sync::{Arc, Mutex, PoisonError};

use rustix::fs::{FileType, Mode, OFlags};

use super::event_loop::Core;
use super::ffi;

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

/// Whether the descriptor could be an epoll instance, which has no file type of its own.
pub(super) fn may_be_poller(descriptor: &OwnedFd) -> io::Result<bool> {
    let kind = FileType::from_raw_mode(rustix::fs::fstat(descriptor)?.st_mode);
    Ok(!matches!(kind, FileType::Socket | FileType::Fifo | FileType::CharacterDevice))
}

/// Adds `poller` to the loop's own at once. libuv would at its next poll, and abort if the two had
/// come to form a circle by then. Stopping the handle takes it out again.
///
/// # Safety
///
/// The loop is valid (rule 1), and a handle of `poller` has just been started on it.
#[cfg_attr(not(target_os = "linux"), expect(unused_variables))]
pub(super) unsafe fn nest(uv: *mut ffi::uv_loop_t, poller: &OwnedFd) -> io::Result<()> {
    #[cfg(target_os = "linux")]
    {
        use rustix::event::epoll::{self, EventData, EventFlags};

        // SAFETY: the descriptor is open for as long as the loop is valid (rule 1).
        let own = unsafe { std::os::fd::BorrowedFd::borrow_raw(ffi::uv_backend_fd(uv)) };
        // libuv skips an event whose descriptor is -1, and fills this entry in when it finds it.
        epoll::add(own, poller, EventData::new_u64(u64::MAX), EventFlags::empty())?;
    }
    Ok(())
}

/// Renumbers a descriptor that libuv would take for stdio, and so never close.
pub(super) fn above_stdio(descriptor: OwnedFd) -> io::Result<OwnedFd> {
    if is_stdio(descriptor.as_raw_fd()) {
        return Ok(rustix::io::fcntl_dupfd_cloexec(descriptor, libc::STDERR_FILENO + 1)?);
    }
    Ok(descriptor)
}

/// Calls `init` once the descriptors that it makes cannot abort the process.
pub(super) fn with_room_for_loop(init: impl FnOnce() -> io::Result<()>) -> io::Result<()> {
    static LOCK_PIPE_EXISTS: Mutex<bool> = Mutex::new(false);

    let mut lock_pipe_exists = LOCK_PIPE_EXISTS.lock().unwrap_or_else(PoisonError::into_inner);
    fill_stdio()?;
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

/// Opens `/dev/null` on each of 0, 1 and 2 that is closed, for good.
fn fill_stdio() -> io::Result<()> {
    for number in 0..=libc::STDERR_FILENO {
        // SAFETY: reading the flags of a number is harmless, whoever owns it.
        if unsafe { libc::fcntl(number, libc::F_GETFD) } == -1 {
            let null = rustix::fs::open("/dev/null", OFlags::RDWR, Mode::empty())?;
            if is_stdio(null.as_raw_fd()) {
                let _ = null.into_raw_fd();
            }
        }
    }
    Ok(())
}

fn is_stdio(number: RawFd) -> bool {
    number <= libc::STDERR_FILENO
}
