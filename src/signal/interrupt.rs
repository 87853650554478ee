//! Ctrl-C for a [`Runner`](crate::Runner): the first stops the loop, the second ends the process.

use std::io;
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};

use super::Listener;
use crate::LoopHandle;
use crate::lock::Mutex;
use crate::sys::signal::{CTRL_C, die_of_ctrl_c};

/// Listens until it is dropped.
pub(crate) struct Interrupt(Arc<Watcher>);

/// A waker that acts on the thread that wakes it, and so works while the loop is stuck.
struct Watcher {
    target: LoopHandle,
    /// The listener, and how often it has heard Ctrl-C.
    state: Mutex<Option<(Listener, usize)>>,
}

impl Interrupt {
    pub(crate) fn new(target: LoopHandle) -> io::Result<Self> {
        let state = Mutex::new(Some((Listener::new(CTRL_C)?, 0)));
        let watcher = Arc::new(Watcher { target, state });
        watcher.wake_by_ref();
        Ok(Self(watcher))
    }

    pub(crate) fn has_come(&self) -> bool {
        self.0.state.lock().as_ref().is_some_and(|(_, count)| *count > 0)
    }
}

impl Drop for Interrupt {
    fn drop(&mut self) {
        self.0.state.lock().take();
    }
}

impl Wake for Watcher {
    fn wake(self: Arc<Self>) {
        let mut state = self.state.lock();
        let Some((listener, count)) = &mut *state else { return };
        let waker = Waker::from(self.clone());
        let cx = Context::from_waker(&waker);
        while let Poll::Ready(more) = listener.poll_count(&cx) {
            *count += more;
            if *count > 1 {
                die_of_ctrl_c();
            }
            // A closed loop has nothing left to interrupt.
            let _ = self.target.stop();
        }
    }
}
