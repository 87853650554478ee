//! Makes each of libuv's watches in the kernel at once, where a refusal can be returned. Left alone,
//! libuv makes them at its next poll, and aborts if one is refused.
//!
//! Like [`internals`](super::internals), this depends on private fields. Only epoll is covered.

use std::io;

use super::ffi;

/// When a watch reports. Only epoll honours `Edge`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Trigger {
    /// At every poll for as long as the descriptor is ready, which the kernel must check each time.
    Level,
    /// Once for each change.
    Edge,
}

/// Carries out the change to `watcher` that libuv has queued, if there is one. After an error it is
/// still queued, and the caller must stop or close the handle before the loop polls.
///
/// # Safety
///
/// The loop is valid (rule 1), and `watcher` is its own or that of an open handle on it (rule 3).
#[cfg_attr(not(target_os = "linux"), expect(unused_variables))]
pub(super) unsafe fn commit(
    uv: *mut ffi::uv_loop_t,
    watcher: *mut ffi::uv__io_t,
    trigger: Trigger,
) -> io::Result<()> {
    // SAFETY: these are the steps of `uv__io_poll` for one watcher, and both descriptors are open
    // (rules 1 and 5).
    #[cfg(target_os = "linux")]
    unsafe {
        use std::os::fd::BorrowedFd;

        use rustix::event::epoll::{self, EventData, EventFlags};
        use rustix::io::Errno;

        let ffi::uv__io_t { fd, events, pevents, .. } = *watcher;
        if pevents == 0 || pevents == events {
            return Ok(());
        }
        let mut flags = EventFlags::from_bits_retain(pevents);
        flags.set(EventFlags::ET, trigger == Trigger::Edge);
        // libuv reads the first four bytes, which either half may be.
        let data = EventData::new_u64((fd as u64) << 32 | fd as u64);
        let (poller, source) =
            (BorrowedFd::borrow_raw((*uv).backend_fd), BorrowedFd::borrow_raw(fd));
        // A stream that was stopped may still be in the poller.
        match if events == 0 { epoll::add(poller, source, data, flags) } else { Err(Errno::EXIST) }
        {
            Err(Errno::EXIST) => epoll::modify(poller, source, data, flags)?,
            added => added?,
        }
        mark_committed(watcher);
    }
    Ok(())
}

/// Tells libuv that the kernel has the watch that it wants.
///
/// # Safety
///
/// As for [`commit`].
#[cfg(target_os = "linux")]
unsafe fn mark_committed(watcher: *mut ffi::uv__io_t) {
    // SAFETY: the links of its queue lead to the loop and to started watchers, which are live (rule 2).
    unsafe {
        (*watcher).events = (*watcher).pevents;
        let link = &raw mut (*watcher).watcher_queue;
        let ffi::uv__queue { next, prev } = link.replace(ffi::uv__queue { next: link, prev: link });
        ((*prev).next, (*next).prev) = (next, prev);
    }
}

/// Undoes libuv's stop of a poll handle whose descriptor has an error. The kernel still has the
/// watch, and making it anew would report a lasting error again and again.
///
/// # Safety
///
/// This is the callback for that error, and the handle was watching for `interest` (rules 3 and 5).
#[cfg(linux_fast)]
pub(super) unsafe fn resume_poll(poll: *mut ffi::uv_poll_t, interest: super::PollEvents) {
    unsafe extern "C" {
        fn uv__io_start(uv: *mut ffi::uv_loop_t, watcher: *mut ffi::uv__io_t, events: u32) -> i32;
    }
    // SAFETY: the watcher is that of an open handle. The start cannot fail, as the loop's table has
    // held this descriptor before.
    unsafe {
        let watcher = &raw mut (*poll).io_watcher;
        uv__io_start((*poll).loop_, watcher, to_epoll(interest));
        mark_committed(watcher);
    }
}

/// [Commits](commit) the watches that a new loop has on descriptors of its own.
///
/// # Safety
///
/// The loop is valid (rule 1). After an error it is closed without being run.
pub(super) unsafe fn commit_own(uv: *mut ffi::uv_loop_t) -> io::Result<()> {
    // SAFETY: both watchers are the loop's, and its init has started them.
    unsafe {
        commit(uv, &raw mut (*uv).signal_io_watcher, Trigger::Level)?;
        // libuv never reads its wake descriptor.
        commit(uv, &raw mut (*uv).async_io_watcher, Trigger::Edge)
    }
}

/// `uv_read_start`, committed. A stream that is reading already carries on.
///
/// # Safety
///
/// The handle is open (rules 3 and 5).
pub(super) unsafe fn start_reading(
    tcp: *mut ffi::uv_tcp_t,
    on_alloc: ffi::uv_alloc_cb,
    on_read: ffi::uv_read_cb,
) -> io::Result<()> {
    // SAFETY: the watcher is that of an open handle, and a refused change is taken back.
    unsafe {
        match ffi::uv_read_start(tcp.cast(), on_alloc, on_read) {
            ffi::uv_errno_t_UV_EALREADY => return Ok(()),
            status => super::check(status)?,
        }
        commit((*tcp).loop_, &raw mut (*tcp).io_watcher, Trigger::Level)
            .inspect_err(|_| _ = ffi::uv_read_stop(tcp.cast()))
    }
}

/// `uv_poll_start`, committed. After an error the caller must stop the handle.
///
/// # Safety
///
/// The handle is open (rules 3 and 5), and `interest` has only bits that libuv knows.
pub(super) unsafe fn start_poll(
    poll: *mut ffi::uv_poll_t,
    interest: super::PollEvents,
    trigger: Trigger,
    callback: ffi::uv_poll_cb,
) -> io::Result<()> {
    // SAFETY: the watcher is that of an open handle. A started poll handle keeps its interest only
    // in `pevents`, and is never queued.
    unsafe {
        let watcher = &raw mut (*poll).io_watcher;
        // libuv would remove the watch and add it again, which costs more and may be refused.
        #[cfg(target_os = "linux")]
        if (*watcher).events != 0 && !interest.is_empty() {
            (*watcher).pevents = to_epoll(interest);
            return commit((*poll).loop_, watcher, trigger);
        }
        super::check(ffi::uv_poll_start(poll, interest.bits().into(), callback))?;
        commit((*poll).loop_, watcher, trigger)
    }
}

#[cfg(target_os = "linux")]
fn to_epoll(interest: super::PollEvents) -> u32 {
    use super::PollEvents;

    let pairs = [
        (PollEvents::READABLE, libc::EPOLLIN),
        (PollEvents::WRITABLE, libc::EPOLLOUT),
        (PollEvents::DISCONNECT, libc::EPOLLRDHUP),
        (PollEvents::PRIORITIZED, libc::EPOLLPRI),
    ];
    pairs.iter().filter(|pair| interest.contains(pair.0)).map(|pair| pair.1 as u32).sum()
}
