//! A slab that gives back the memory of a burst, although its entries cannot move.

use std::mem;
use std::ops::{Index, IndexMut};

/// A store this small is kept, since growing it again would cost more than it holds.
const KEEP: usize = 16 * 1024;

pub(super) struct Slots<T> {
    entries: Vec<Option<T>>,
    free: Vec<u32>,
    /// While `free` is shorter than this, no burst is ending.
    calm_below: usize,
    /// After a burst, slots from here up are used last, so that the end of the store empties.
    draining_from: u32,
    /// The free ones among those, of which `cut_off` are past the end by now.
    draining: Vec<u32>,
    cut_off: usize,
    /// When the length falls to this, more of the end starts to drain.
    drain_at: usize,
}

impl<T> Default for Slots<T> {
    fn default() -> Self {
        Self {
            entries: Vec::new(),
            free: Vec::new(),
            calm_below: usize::MAX,
            draining_from: u32::MAX,
            draining: Vec::new(),
            cut_off: 0,
            drain_at: usize::MAX,
        }
    }
}

impl<T> Slots<T> {
    #[inline]
    pub(super) fn len(&self) -> usize {
        self.entries.len() + self.cut_off - self.free.len() - self.draining.len()
    }

    #[inline]
    pub(super) fn get(&self, slot: u32) -> Option<&T> {
        self.entries.get(slot as usize)?.as_ref()
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &T> {
        self.entries.iter().flatten()
    }

    /// Takes a slot, to be [filled](Self::fill) next. There is none from `limit` up.
    #[inline]
    pub(super) fn reserve(&mut self, limit: u32) -> Option<u32> {
        self.free.pop().or_else(|| self.find_room(limit))
    }

    #[inline]
    pub(super) fn fill(&mut self, slot: u32, value: T) {
        // The slot is empty, so there is nothing to drop.
        mem::forget(self.entries[slot as usize].replace(value));
    }

    #[cold]
    fn find_room(&mut self, limit: u32) -> Option<u32> {
        let end = self.entries.len() as u32;
        while let Some(slot) = self.draining.pop() {
            if slot < end {
                return Some(slot);
            }
            self.cut_off -= 1;
        }
        (end < limit).then(|| {
            self.entries.push(None);
            self.stop_draining();
            end
        })
    }

    fn stop_draining(&mut self) {
        let capacity = self.entries.capacity();
        self.draining_from = u32::MAX;
        (self.drain_at, self.calm_below) = match capacity {
            ..=KEEP => (usize::MAX, usize::MAX),
            _ => (capacity / 8, self.entries.len().saturating_sub(capacity / 8 + 1)),
        };
    }

    /// Starts while the burst is ending, so that whatever comes next gets a low slot.
    #[cold]
    fn drain_more(&mut self) {
        let from = self.draining_from.min((2 * self.len()).max(1024) as u32);
        self.draining.extend(self.free.extract_if(.., |slot| *slot >= from));
        (self.draining_from, self.calm_below) = (from, 0);
        self.drain_at = if from > 1024 { self.len() / 8 } else { usize::MAX };
    }

    #[inline]
    pub(super) fn remove(&mut self, slot: u32) -> Option<T> {
        let value = self.entries.get_mut(slot as usize)?.take()?;
        if self.free.len() < self.calm_below {
            self.free.push(slot);
        } else {
            self.free_after_burst(slot);
        }
        Some(value)
    }

    #[cold]
    fn free_after_burst(&mut self, slot: u32) {
        if slot < self.draining_from { &mut self.free } else { &mut self.draining }.push(slot);
        if self.len() == self.drain_at {
            self.drain_more();
        }
    }

    /// Returns how many slots it gave up. The cost is amortised O(1).
    #[inline]
    pub(super) fn trim(&mut self) -> usize {
        let capacity = self.entries.capacity();
        if capacity <= KEEP || self.len() > capacity / 8 { 0 } else { self.shrink(capacity) }
    }

    #[cold]
    fn shrink(&mut self, capacity: usize) -> usize {
        if self.draining_from == u32::MAX {
            self.drain_more();
        }
        while self.entries.len() > self.draining_from as usize
            && self.entries.pop_if(|entry| entry.is_none()).is_some()
        {
            self.cut_off += 1;
        }
        let end = self.entries.len();
        if end > capacity / 2 {
            return 0;
        }
        self.entries.shrink_to_fit();
        self.free.extend(self.draining.drain(..).filter(|&slot| (slot as usize) < end));
        self.free.shrink_to_fit();
        (self.draining, self.cut_off) = (Vec::new(), 0);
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

    fn insert(slots: &mut Slots<u32>) -> u32 {
        let slot = slots.reserve(u32::MAX).unwrap();
        slots.fill(slot, slot);
        slot
    }

    fn remove(slots: &mut Slots<u32>, slot: u32) {
        let len = slots.len();
        assert_eq!((slots.remove(slot), slots.len()), (Some(slot), len - 1));
    }

    #[test]
    fn an_entry_that_follows_a_burst_does_not_pin_the_end() {
        let mut slots = Slots::default();
        for _burst in 0..2 {
            let burst: Vec<_> = (0..100_000).map(|_| insert(&mut slots)).collect();
            assert_eq!(slots.iter().count(), burst.len());
            burst.into_iter().for_each(|slot| remove(&mut slots, slot));
            let late = insert(&mut slots);
            slots.trim();
            assert_eq!(slots.entries.capacity(), 1024);
            remove(&mut slots, late);
            assert!(slots.free.capacity() + slots.draining.capacity() <= 2048);
        }
    }

    #[test]
    fn a_store_that_is_draining_can_fill_again() {
        let mut slots = Slots::default();
        (0..100_000).for_each(|_| _ = insert(&mut slots));
        (0..100_000).filter(|&slot| slot != 90_000).for_each(|slot| remove(&mut slots, slot));
        assert_eq!(slots.trim(), 0);
        (0..100_000).for_each(|_| _ = insert(&mut slots));
        assert!(slots.iter().copied().eq(0..100_001));
        assert_eq!(slots.len(), 100_001);
    }
}
