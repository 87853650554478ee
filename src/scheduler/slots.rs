//! A slab that gives back the memory of a burst, although its entries cannot move.

use std::ops::{Index, IndexMut};

/// A store this small is kept, since growing it again would cost more than it holds.
const KEEP: usize = 16 * 1024;

pub(super) struct Slots<T> {
    entries: Vec<Option<T>>,
    len: usize,
    free: Vec<u32>,
    /// After a burst, slots from here up are used last, so that the end of the store empties.
    draining_from: u32,
    /// The free ones among those. Some may have been cut off already.
    draining: Vec<u32>,
    /// When `len` falls to this, more of the end starts to drain.
    drain_at: usize,
}

impl<T> Default for Slots<T> {
    fn default() -> Self {
        let (entries, free, draining) = Default::default();
        Self { entries, len: 0, free, draining_from: u32::MAX, draining, drain_at: usize::MAX }
    }
}

impl<T> Slots<T> {
    #[inline]
    pub(super) fn len(&self) -> usize {
        self.len
    }

    #[inline]
    pub(super) fn get(&self, slot: u32) -> Option<&T> {
        self.entries.get(slot as usize)?.as_ref()
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &T> {
        self.entries.iter().flatten()
    }

    /// Stores what `make` returns for its slot. Panics rather than use a slot from `limit` up.
    #[inline]
    pub(super) fn insert(&mut self, limit: u32, make: impl FnOnce(u32) -> T) -> (u32, &mut T) {
        let slot = self.free.pop().unwrap_or_else(|| self.find_room(limit));
        self.len += 1;
        (slot, self.entries[slot as usize].insert(make(slot)))
    }

    #[cold]
    fn find_room(&mut self, limit: u32) -> u32 {
        let end = self.entries.len() as u32;
        while let Some(slot) = self.draining.pop() {
            if slot < end {
                return slot;
            }
        }
        assert!(end < limit, "a loop has room for at most {limit} tasks or timers");
        self.entries.push(None);
        self.stop_draining();
        end
    }

    fn stop_draining(&mut self) {
        let capacity = self.entries.capacity();
        self.draining_from = u32::MAX;
        self.drain_at = if capacity > KEEP { capacity / 8 } else { usize::MAX };
    }

    /// Starts while the burst is ending, so that whatever comes next gets a low slot.
    #[cold]
    fn drain_more(&mut self) {
        let from = self.draining_from.min((2 * self.len).max(1024) as u32);
        self.draining.extend(self.free.extract_if(.., |slot| *slot >= from));
        self.draining_from = from;
        self.drain_at = if from > 1024 { self.len / 8 } else { usize::MAX };
    }

    #[inline]
    pub(super) fn remove(&mut self, slot: u32) -> T {
        if slot < self.draining_from { &mut self.free } else { &mut self.draining }.push(slot);
        self.len -= 1;
        if self.len == self.drain_at {
            self.drain_more();
        }
        self.entries[slot as usize].take().expect("the slot is in use")
    }

    /// Returns how many slots it gave up. The cost is amortised O(1).
    pub(super) fn trim(&mut self) -> usize {
        let capacity = self.entries.capacity();
        if capacity <= KEEP || self.len > capacity / 8 {
            return 0;
        }
        if self.draining_from == u32::MAX {
            self.drain_more();
        }
        while self.entries.len() > self.draining_from as usize
            && self.entries.pop_if(|entry| entry.is_none()).is_some()
        {}
        let end = self.entries.len();
        if end > capacity / 2 {
            return 0;
        }
        self.entries.shrink_to_fit();
        self.free.extend(self.draining.drain(..).filter(|&slot| (slot as usize) < end));
        self.free.shrink_to_fit();
        self.draining = Vec::new();
        self.stop_draining();
        // Starts over, since the load may have fallen further since the draining began.
        capacity - end + self.trim()
    }
}

impl<T> Index<u32> for Slots<T> {
    type Output = T;

    #[inline]
    fn index(&self, slot: u32) -> &T {
        self.get(slot).expect("the slot is in use")
    }
}

impl<T> IndexMut<u32> for Slots<T> {
    #[inline]
    fn index_mut(&mut self, slot: u32) -> &mut T {
        self.entries[slot as usize].as_mut().expect("the slot is in use")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn remove(slots: &mut Slots<u32>, slot: u32) {
        assert_eq!(slots.remove(slot), slot);
    }

    #[test]
    fn an_entry_that_follows_a_burst_does_not_pin_the_end() {
        let mut slots = Slots::default();
        for _burst in 0..2 {
            let burst: Vec<_> =
                (0..100_000).map(|_| slots.insert(u32::MAX, |slot| slot).0).collect();
            assert_eq!(slots.iter().count(), burst.len());
            burst.into_iter().for_each(|slot| remove(&mut slots, slot));
            let (late, _) = slots.insert(u32::MAX, |slot| slot);
            slots.trim();
            assert_eq!(slots.entries.capacity(), 1024);
            remove(&mut slots, late);
            assert!(slots.free.capacity() + slots.draining.capacity() <= 2048);
        }
    }

    #[test]
    fn a_store_that_is_draining_can_fill_again() {
        let mut slots = Slots::default();
        (0..100_000).for_each(|_| _ = slots.insert(u32::MAX, |slot| slot));
        (0..100_000).filter(|&slot| slot != 90_000).for_each(|slot| remove(&mut slots, slot));
        assert_eq!(slots.trim(), 0);
        (0..100_000).for_each(|_| _ = slots.insert(u32::MAX, |slot| slot));
        assert!(slots.iter().copied().eq(0..100_001));
    }
}
