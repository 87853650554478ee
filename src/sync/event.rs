use std::cell::Cell;
use std::fmt;
use std::rc::Rc;

use super::Waiters;
use crate::scheduler::Wait;
use crate::task::consume_budget;

/// A flag that tasks can wait for.
///
/// ```
/// uvio::run(async {
///     let ready = uvio::sync::Event::new();
///     let setter = ready.clone();
///     uvio::create_task(async move { setter.set() });
///     ready.wait().await;
///     assert!(ready.is_set());
/// });
/// ```
#[derive(Clone, Default)]
pub struct Event(Rc<Shared>);

#[derive(Default)]
struct Shared {
    is_set: Cell<bool>,
    waiters: Waiters,
}

impl Event {
    /// An event that is not set.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the flag. Every task that waits now goes on, even if the flag is cleared before it runs.
    pub fn set(&self) {
        self.0.is_set.set(true);
        self.0.waiters.wake_all();
    }

    /// Clears the flag, so that later waits wait.
    pub fn clear(&self) {
        self.0.is_set.set(false);
    }

    /// Whether the flag is set.
    pub fn is_set(&self) -> bool {
        self.0.is_set.get()
    }

    /// Waits until the flag is set. It is cancel-safe.
    pub async fn wait(&self) {
        if self.is_set() {
            consume_budget().await;
        } else {
            self.0.waiters.wait(Wait::SYNC, || {}).await;
        }
    }
}

impl fmt::Debug for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Event").field("is_set", &self.is_set()).finish()
    }
}
