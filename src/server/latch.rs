use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use event_listener::Event;

/// A flag that is set once, and that tasks on any thread can wait for.
#[derive(Default)]
pub(super) struct Latch {
    is_set: AtomicBool,
    changed: Event,
}

impl Latch {
    pub(super) fn set(&self) {
        self.is_set.store(true, SeqCst);
        self.changed.notify(usize::MAX);
    }

    #[inline]
    pub(super) fn is_set(&self) -> bool {
        self.is_set.load(SeqCst)
    }

    pub(super) async fn wait(&self) {
        // Listening comes first, so that a `set` in between is not missed.
        let changed = self.changed.listen();
        if !self.is_set() {
            changed.await;
        }
    }
}
