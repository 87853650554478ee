//! Decides when a store should give back the memory of a burst.

/// Stores this small are kept, since growing them again would cost more than they hold.
const KEEP: usize = 16 * 1024;

#[derive(Default)]
pub(super) struct Trim {
    capacity: usize,
    peak: usize,
}

impl Trim {
    /// Whether to shrink now. A late entry can pin the end of a store, so this says yes again each
    /// time the load halves, and no more often, which bounds the work.
    pub(super) fn is_due(&mut self, live: usize, capacity: usize) -> bool {
        if capacity <= KEEP {
            self.capacity = 0;
            return false;
        }
        self.peak = if capacity > self.capacity { capacity } else { self.peak.max(live) };
        self.capacity = capacity;
        let due = live <= capacity / 8 && live < self.peak && live <= self.peak / 2;
        if due {
            self.peak = live;
        }
        due
    }
}
