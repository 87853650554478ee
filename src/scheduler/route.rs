//! Finds a loop from its address: the running one, another on this thread, or by its inbox.

use std::cell::RefCell;
use std::rc::{Rc, Weak};

use super::inbox::{Awaited, Mail, Message};
use super::{Address, Scheduler, with_current};

thread_local! {
    static LOCAL_LOOPS: LocalLoops = const { LocalLoops(RefCell::new(Vec::new())) };
}

/// This thread's open loops.
struct LocalLoops(RefCell<Vec<Weak<Scheduler>>>);

impl Drop for LocalLoops {
    /// Closes the loops that outlive their thread, so that no other thread waits on one for ever.
    fn drop(&mut self) {
        for scheduler in self.0.take().iter().filter_map(Weak::upgrade) {
            // Refused only if the process exits from inside a task.
            let _ = scheduler.close();
        }
    }
}

pub(super) fn add_local(scheduler: &Rc<Scheduler>) {
    // While the thread exits, the loop is reached through its inbox instead.
    let _ = LOCAL_LOOPS.try_with(|loops| loops.0.borrow_mut().push(Rc::downgrade(scheduler)));
}

pub(super) fn remove_local(scheduler: &Scheduler) {
    let _ = LOCAL_LOOPS
        .try_with(|loops| loops.0.borrow_mut().retain(|other| !other.ptr_eq(&scheduler.this)));
}

/// Calls `act` with the loop at `address` if it belongs to this thread, and otherwise with `None`.
#[inline(always)]
pub(crate) fn with_local<T>(address: Address, act: impl FnOnce(Option<&Scheduler>) -> T) -> T {
    with_current(|current| match current {
        Some(current) if address.matches(current.id()) => act(Some(current)),
        _ => with_stopped(address, act),
    })
}

#[inline(never)]
fn with_stopped<T>(address: Address, act: impl FnOnce(Option<&Scheduler>) -> T) -> T {
    match find_local(address) {
        Some(scheduler) => scheduler.add_work(|scheduler| act(Some(scheduler))),
        None => act(None),
    }
}

fn find_local(address: Address) -> Option<Rc<Scheduler>> {
    let find = |loops: &LocalLoops| {
        loops.0.borrow().iter().filter_map(Weak::upgrade).find(|found| address.matches(found.id()))
    };
    LOCAL_LOOPS.try_with(find).ok().flatten()
}

/// Runs `act` on the loop's thread: now if this is it, and otherwise at the loop's next turn or
/// when it closes. Returns false, having dropped `act`, if the loop is closed.
#[inline]
pub(crate) fn on_loop(address: Address, act: impl FnOnce(&Scheduler) + Send + 'static) -> bool {
    with_local(address, |local| match local {
        Some(scheduler) => {
            act(scheduler);
            true
        }
        None => post_call(address, act),
    })
}

#[inline(never)]
fn post_call(address: Address, act: impl FnOnce(&Scheduler) + Send + 'static) -> bool {
    address.inbox().post(address, Message::Call(Box::new(act)))
}

impl Scheduler {
    pub(super) fn deliver(&self, mail: Mail) {
        // Waiters first: a later message may release the thing that they wait for.
        for (awaited, waker) in mail.waiters {
            // This request may have been overtaken by a newer poll on this thread, so whoever it
            // displaces is woken to poll again.
            let stale = match awaited {
                Awaited::Task { key, for_output } => self.join_from_afar(key, for_output, waker),
                Awaited::Timer(key) => self.time_from_afar(key, waker),
            };
            if let Some(stale) = stale {
                self.wake(stale);
            }
        }
        self.inspector.messages.update(|count| count + mail.messages.len() as u64);
        for message in mail.messages {
            match message {
                Message::Wake(key) => self.tasks.wake(key),
                Message::Call(call) => self.contain("a call from another thread", || call(self)),
            }
        }
    }
}
