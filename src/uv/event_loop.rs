use std::any::Any;
use std::cell::{Cell, OnceCell, RefCell, UnsafeCell};
use std::collections::HashSet;
use std::ffi::c_void;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd, RawFd};
use std::panic::{self, AssertUnwindSafe};
use std::ptr::NonNull;
use std::rc::Rc;
use std::time::Duration;
use std::{fmt, io, thread};

use slab::Slab;

use super::handle::Close;
use super::{check, check_size, descriptor, ffi, internals, watcher};
use crate::unwind::discard;

/// How long [`Loop::run`] goes on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RunMode {
    /// Until nothing keeps the loop alive, or it is stopped.
    Default,
    /// One iteration, which waits if nothing is ready.
    Once,
    /// One iteration, which never waits.
    NoWait,
}

/// A libuv loop. Dropping it closes all its handles and cancels their requests.
///
/// ```
/// use uvio::uv::{Loop, RunMode};
///
/// let has_more_work = Loop::new()?.run(RunMode::Default)?;
/// assert!(!has_more_work);
/// # std::io::Result::Ok(())
/// ```
pub struct Loop {
    pub(super) core: Rc<Core>,
    /// Lent in place of libuv's poller, which aborts if anyone else changes what it watches.
    stand_in: once_cell::unsync::OnceCell<OwnedFd>,
}

/// What a loop shares with its handles, which may outlive it.
pub(super) struct Core {
    pub(super) raw: *mut ffi::uv_loop_t,
    hosted: bool,
    running: Cell<bool>,
    pub(super) closed: Cell<bool>,
    panic: Cell<Option<Box<dyn Any + Send>>>,
    /// The loop's references to its handles (rule 2).
    pub(super) handles: RefCell<Slab<Rc<dyn Close>>>,
    /// The shared descriptors that have a handle (rule 5).
    pub(super) claimed: RefCell<HashSet<RawFd>>,
    /// Every read goes through one buffer, as each is delivered before the next begins.
    pub(super) read_buffer: OnceCell<Box<[UnsafeCell<u8>]>>,
}

impl Loop {
    /// Creates a loop.
    ///
    /// Any of stdin, stdout and stderr that is closed is first opened on `/dev/null`, as it is when
    /// a Rust program starts: libuv aborts if one of its own descriptors takes such a number.
    ///
    /// # Errors
    ///
    /// The process is out of descriptors, or the kernel refuses to watch one.
    pub fn new() -> io::Result<Self> {
        check_loop_size()?;
        let raw = Box::into_raw(Box::<ffi::uv_loop_t>::new_zeroed());
        // SAFETY: the memory is large enough and stays in place (rule 1).
        let init = || check(unsafe { ffi::uv_loop_init(raw.cast()) });
        if let Err(error) = descriptor::with_room_for_loop(init) {
            // SAFETY: a loop that failed to init leaves no pointer to itself (rule 1).
            drop(unsafe { Box::from_raw(raw) });
            return Err(error);
        }
        let event_loop = Self::wrap(raw.cast(), false);
        // SAFETY: the loop is valid (rule 1), and with no handles its drop does not run it.
        unsafe { watcher::commit_own(raw.cast())? };
        Ok(event_loop)
    }

    /// Borrows a `uv_loop_t` that a host owns and runs.
    ///
    /// The loop's `data` field and the host's handles are left alone. Dropping the result closes
    /// only the handles that were made through it. A panic in a callback is printed by the panic
    /// hook and goes no further.
    ///
    /// # Errors
    ///
    /// The bindings do not match the libuv that is linked in.
    ///
    /// # Safety
    ///
    /// - `raw` points to a loop that was initialised by the libuv that this crate links, and is
    ///   only ever run on this thread, never re-entrantly.
    /// - The host neither closes nor changes handles that it did not make, as through `uv_walk`.
    /// - The loop stays valid until the result is dropped and has then run one more iteration,
    ///   which frees the handles. Until then `uv_loop_close` returns `UV_EBUSY`.
    pub unsafe fn from_host(raw: NonNull<c_void>) -> io::Result<Self> {
        check_loop_size()?;
        Ok(Self::wrap(raw.as_ptr().cast(), true))
    }

    fn wrap(raw: *mut ffi::uv_loop_t, hosted: bool) -> Self {
        let core = Core {
            raw,
            hosted,
            running: Cell::new(false),
            closed: Cell::new(false),
            panic: Cell::new(None),
            handles: RefCell::default(),
            claimed: RefCell::default(),
            read_buffer: OnceCell::new(),
        };
        Self { core: Rc::new(core), stand_in: Default::default() }
    }

    /// Whether the loop [belongs to a host](Self::from_host).
    pub fn is_hosted(&self) -> bool {
        self.core.hosted
    }

    /// Runs the loop, and returns whether anything still keeps it alive.
    ///
    /// # Errors
    ///
    /// The loop is already running, or belongs to a host.
    ///
    /// # Panics
    ///
    /// Resumes the first panic of a callback once its iteration has ended. The loop can run again.
    #[inline]
    pub fn run(&self, mode: RunMode) -> io::Result<bool> {
        let core = &*self.core;
        if core.hosted {
            return Err(io::Error::other("this libuv loop belongs to a host, which alone runs it"));
        }
        if core.running.replace(true) {
            return Err(io::Error::other("this libuv loop is already running"));
        }
        let mode = match mode {
            RunMode::Default => ffi::uv_run_mode_UV_RUN_DEFAULT,
            RunMode::Once => ffi::uv_run_mode_UV_RUN_ONCE,
            RunMode::NoWait => ffi::uv_run_mode_UV_RUN_NOWAIT,
        };
        // SAFETY: `self` is borrowed throughout (rule 1) and was not running (rule 7).
        let alive = unsafe {
            // A single iteration would work out its timeout from the clock of the previous one.
            if internals::has_timers(core.raw) {
                ffi::uv_update_time(core.raw);
            }
            ffi::uv_run(core.raw, mode)
        };
        core.running.set(false);
        match core.panic.take() {
            Some(payload) => panic::resume_unwind(payload),
            None => Ok(alive != 0),
        }
    }

    /// Makes [`run`](Self::run) return after this iteration. Outside `run` it does nothing.
    pub fn stop(&self) {
        self.core.stop();
    }

    /// A descriptor that is readable when the loop has events. The first call makes it.
    ///
    /// # Errors
    ///
    /// The process is out of descriptors, or the kernel refuses to watch one.
    pub fn backend_fd(&self) -> io::Result<BorrowedFd<'_>> {
        // SAFETY: the descriptor is open for as long as the loop is valid (rule 1).
        let poller = unsafe { BorrowedFd::borrow_raw(ffi::uv_backend_fd(self.core.raw)) };
        self.stand_in.get_or_try_init(|| descriptor::stand_in(poller)).map(AsFd::as_fd)
    }

    /// How long one may wait on [`backend_fd`](Self::backend_fd) before the loop must run; `None`
    /// means without limit.
    pub fn backend_timeout(&self) -> Option<Duration> {
        // SAFETY: rule 1.
        let millis = unsafe {
            ffi::uv_update_time(self.core.raw);
            ffi::uv_backend_timeout(self.core.raw)
        };
        u64::try_from(millis).ok().map(Duration::from_millis)
    }
}

impl Drop for Loop {
    fn drop(&mut self) {
        let core = &*self.core;
        core.closed.set(true);
        let handles: Vec<_> = core.handles.borrow().iter().map(|(_, slot)| slot.clone()).collect();
        for handle in handles {
            core.catch(move || handle.close());
        }
        if core.hosted {
            return;
        }
        while !core.handles.borrow().is_empty() {
            // SAFETY: `run` borrows the loop, so it is not running (rules 1 and 7).
            unsafe { ffi::uv_run(core.raw, ffi::uv_run_mode_UV_RUN_NOWAIT) };
        }
        // SAFETY: the loop is valid, and freed only if libuv agrees that it is unused (rule 1).
        unsafe {
            if ffi::uv_loop_close(core.raw) == 0 {
                drop(Box::from_raw(core.raw));
            }
        }
        match core.panic.take() {
            Some(payload) if thread::panicking() => discard(payload),
            Some(payload) => panic::resume_unwind(payload),
            None => {}
        }
    }
}

impl fmt::Debug for Loop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Loop")
            .field("hosted", &self.core.hosted)
            .field("running", &self.core.running.get())
            .field("handles", &self.core.handles.borrow().len())
            .finish()
    }
}

impl Core {
    /// Runs user code where it must not unwind (rule 7), and keeps its panic for later.
    #[inline]
    pub(super) fn catch(&self, user_code: impl FnOnce()) {
        if let Err(payload) = panic::catch_unwind(AssertUnwindSafe(user_code)) {
            self.keep_panic(payload);
        }
    }

    #[cold]
    fn keep_panic(&self, payload: Box<dyn Any + Send>) {
        self.stop();
        match self.panic.take() {
            None if !self.hosted => self.panic.set(Some(payload)),
            first => {
                self.panic.set(first);
                discard(payload);
            }
        }
    }

    fn stop(&self) {
        // Outside a run the flag would linger, and end the next run before it began.
        if self.running.get() {
            // SAFETY: a running loop is valid (rule 1).
            unsafe { ffi::uv_stop(self.raw) };
        }
    }
}

fn check_loop_size() -> io::Result<()> {
    // SAFETY: returns a constant.
    check_size::<ffi::uv_loop_t>(unsafe { ffi::uv_loop_size() })
}
