//! The contract between the scheduler and the loop under it, and the loops that uvio ships.
//!
//! A loop only waits: for descriptors, for a deadline and for a wake from another thread. Tasks,
//! timers and sockets live above it, so they behave the same on every loop.

pub mod conformance;
mod default_loop;
mod descriptor;
mod events;
#[cfg(uv_loop)]
mod uv_loop;

use std::io;
use std::rc::Weak;
use std::task::Waker;
use std::time::Instant;

pub use default_loop::{DefaultLoop, Selector};
pub use descriptor::{BorrowedDescriptor, Descriptor, Kind, OwnedDescriptor};
pub use events::Events;
#[cfg(uv_loop)]
pub use uv_loop::UvLoop;

/// Names a watched descriptor. Tokens are small and dense, so they suit as indexes into a `Vec`.
///
/// A token may name another descriptor as soon as it has been [unwatched](EventLoop::unwatch).
pub type Token = usize;

/// Something that waits for I/O, time and wakes on behalf of the scheduler.
///
/// Tasks run inside [`Driver::run_ready`], and they call every method here except `attach` and
/// `turn`. So hold no `RefCell` borrow across a call to the driver, or to other code that may wake
/// a task.
///
/// Waking too often or too early is always allowed. A loop that breaks the contract can make a
/// program hang, but never makes it unsound. Dropping the loop closes it.
pub trait EventLoop: 'static {
    /// A short name for reports, such as `"uv"`.
    fn name(&self) -> &'static str;

    /// Gives the loop its driver. Called once, before the first turn.
    fn attach(&self, driver: Weak<dyn Driver>);

    /// Waits once, reports what is ready, then calls [`Driver::run_ready`].
    ///
    /// The wait ends at the first of: an event, the deadline, a wake. A busy loop does not wait.
    ///
    /// # Errors
    ///
    /// The system refused the wait. An interrupted wait is not an error.
    fn turn(&self) -> io::Result<()>;

    /// Asks for a [report](Driver::ready) when `descriptor` is ready for any of `interest`, on top
    /// of what was asked before.
    ///
    /// One report answers the request, and the scheduler asks again once the descriptor would
    /// block again. A loop may also leave the watch on, whether edge- or level-triggered. The loop
    /// keeps a clone of `descriptor` for as long as it needs it open.
    ///
    /// # Errors
    ///
    /// The descriptor cannot be watched: it is a regular file, say, or past a limit.
    fn watch(
        &self,
        token: Token,
        descriptor: &Descriptor,
        kind: Kind,
        interest: Events,
    ) -> io::Result<()>;

    /// Ends every watch of `token` and drops its descriptor before returning. An unknown token is
    /// ignored.
    fn unwatch(&self, token: Token);

    /// Sets when waiting must end, until it is set again. Round it up to the loop's resolution.
    fn set_deadline(&self, deadline: Option<Instant>);

    /// Says whether tasks are ready, in which case the loop must not wait.
    fn set_busy(&self, busy: bool);

    /// Returns a waker that ends the current or the next wait, from any thread. It may outlive the
    /// loop.
    fn waker(&self) -> Waker;

    /// Says whether any task is unfinished; at first none is. Only a loop inside a host needs it,
    /// to keep the host running no longer than that.
    fn set_alive(&self, _alive: bool) {}

    /// A descriptor that is readable when a turn has events to report, if the loop has one.
    #[cfg(unix)]
    fn backend_fd(&self) -> Option<std::os::fd::BorrowedFd<'_>> {
        None
    }

    /// Whether the loop needs a turn before its [descriptor](Self::backend_fd) can be trusted, as
    /// when it has yet to pass new watches to the kernel.
    fn needs_turn(&self) -> bool {
        false
    }
}

/// The scheduler, as a loop sees it.
pub trait Driver {
    /// Reports that a descriptor is ready, and wakes the tasks that wait for it.
    ///
    /// Returns the events that were reported before and are still unused. A level-triggered loop
    /// must stop watching for those until it is asked again, or it would spin.
    fn ready(&self, token: Token, events: Events) -> Events;

    /// Fires due timers, takes wakes from other threads and runs ready tasks for a short while.
    /// Before returning it updates the loop's deadline and busy state.
    fn run_ready(&self);
}
