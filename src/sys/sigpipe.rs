//! `sendfile`, a write to a pipe and any write by libuv raise SIGPIPE once the peer is gone. A Rust
//! program ignores that signal, but a C host may leave it deadly, and the choice is not ours to change.

use std::cell::Cell;
use std::marker::PhantomData;
use std::{mem, ptr};

thread_local! {
    /// How many guards rely on the block.
    static GUARDS: Cell<usize> = const { Cell::new(0) };
}

/// Keeps a socket from raising SIGPIPE, on the systems where no flag or mask can.
#[cfg_attr(not(target_vendor = "apple"), expect(unused_variables))]
pub(crate) fn opt_out(socket: socket2::SockRef<'_>) {
    // This fails only on a connection that has ended, and then the option is inherited or moot.
    #[cfg(target_vendor = "apple")]
    let _ = socket.set_nosigpipe(true);
}

/// Keeps SIGPIPE blocked on this thread while a write is under way.
pub(crate) struct Blocked(PhantomData<*const ()>);

impl Blocked {
    /// Returns `None` if the signal can do no harm as it is.
    pub(crate) fn new() -> Option<Self> {
        // Apple's systems signal the process, not the thread; there the descriptor opts out instead.
        if cfg!(target_vendor = "apple") || (GUARDS.get() == 0 && (is_ignored() || !block())) {
            return None;
        }
        GUARDS.set(GUARDS.get() + 1);
        Some(Self(PhantomData))
    }
}

impl Drop for Blocked {
    fn drop(&mut self) {
        GUARDS.set(GUARDS.get() - 1);
        if GUARDS.get() == 0 {
            #[cfg(not(target_vendor = "apple"))]
            discard_pending();
            // SAFETY: the set is initialised, and the old one is optional.
            unsafe { libc::pthread_sigmask(libc::SIG_UNBLOCK, &only_sigpipe(), ptr::null_mut()) };
        }
    }
}

fn is_ignored() -> bool {
    // SAFETY: zeroes are a valid action, and a null new action only reads the current one.
    unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        libc::sigaction(libc::SIGPIPE, ptr::null(), &mut action);
        action.sa_sigaction == libc::SIG_IGN
    }
}

/// Returns false if the signal was blocked already.
fn block() -> bool {
    let mut before = only_sigpipe();
    // SAFETY: both sets are initialised.
    unsafe {
        libc::pthread_sigmask(libc::SIG_BLOCK, &only_sigpipe(), &mut before);
        libc::sigismember(&before, libc::SIGPIPE) == 0
    }
}

#[cfg(not(target_vendor = "apple"))]
fn discard_pending() {
    // SAFETY: the set is initialised, the info is optional, and zeroes are a timeout of none.
    unsafe { libc::sigtimedwait(&only_sigpipe(), ptr::null_mut(), &mem::zeroed()) };
}

fn only_sigpipe() -> libc::sigset_t {
    // SAFETY: zeroes are a valid set, which `sigemptyset` then initialises.
    unsafe {
        let mut set = mem::zeroed();
        libc::sigemptyset(&mut set);
        libc::sigaddset(&mut set, libc::SIGPIPE);
        set
    }
}
