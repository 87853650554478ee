//! Learns that a child has ended, without reaping it and without `SIGCHLD`.

use std::future::poll_fn;
use std::process::Child;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::Poll;
use std::{io, thread};

use futures_util::task::AtomicWaker;

use crate::scheduler::Wait;
#[cfg(linux_fast)]
use crate::{
    event_loop::{Events, Kind},
    scheduler::io::Source,
};

/// A thread that only waits needs little stack.
const STACK_SIZE: usize = 128 << 10;

pub(super) enum Exit {
    /// A descriptor that becomes readable.
    #[cfg(linux_fast)]
    Pidfd(Source),
    /// A thread of its own: in a pool, long-lived children would keep other jobs waiting.
    Thread(Arc<Flag>),
}

#[derive(Default)]
pub(super) struct Flag {
    is_raised: AtomicBool,
    waker: AtomicWaker,
}

impl Exit {
    /// `child` must not have been reaped.
    pub(super) fn watch(child: &Child) -> io::Result<Self> {
        // An old kernel, a sandbox or a full descriptor table may refuse.
        #[cfg(linux_fast)]
        if let Ok(pidfd) = rustix::process::pidfd_open(
            rustix::process::Pid::from_child(child),
            rustix::process::PidfdFlags::empty(),
        ) {
            return Ok(Self::Pidfd(Source::new(pidfd, Kind::Other)));
        }
        let (wait, flag) = (blocking_wait(child)?, Arc::new(Flag::default()));
        let exit = Self::Thread(flag.clone());
        thread::Builder::new().name("uvio-child".into()).stack_size(STACK_SIZE).spawn(
            move || {
                wait();
                flag.is_raised.store(true, Ordering::Release);
                flag.waker.wake();
            },
        )?;
        Ok(exit)
    }

    /// Waits until it is worth asking for the status again. That may still be missing: a debugger
    /// hears of the end before the parent does.
    pub(super) async fn news(&self) -> io::Result<()> {
        match self {
            #[cfg(linux_fast)]
            Self::Pidfd(source) => {
                let (_, seen) = source.ready(Events::READ).await?;
                source.set_blocked(Events::READ, seen);
            }
            Self::Thread(flag) => {
                let raised = poll_fn(|cx| {
                    flag.waker.register(cx.waker());
                    if flag.is_raised.load(Ordering::Acquire) {
                        return crate::scheduler::budget::spend(cx);
                    }
                    Wait::THREAD.note();
                    Poll::Pending
                });
                raised.await;
            }
        }
        Ok(())
    }
}

/// A function that returns once `child` has ended, or cannot be waited for.
#[cfg(unix)]
fn blocking_wait(child: &Child) -> io::Result<impl FnOnce() + use<>> {
    use rustix::process::{Pid, WaitId, WaitIdOptions, waitid};

    let (pid, options) = (Pid::from_child(child), WaitIdOptions::EXITED | WaitIdOptions::NOWAIT);
    Ok(move || _ = rustix::io::retry_on_intr(|| waitid(WaitId::Pid(pid), options)))
}

/// A function that returns once `child` has ended, or cannot be waited for.
#[cfg(windows)]
fn blocking_wait(child: &Child) -> io::Result<impl FnOnce() + use<>> {
    let handle = std::os::windows::io::AsHandle::as_handle(child).try_clone_to_owned()?;
    Ok(move || crate::sys::handle::wait_for(&handle))
}
