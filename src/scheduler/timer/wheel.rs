//! The timer store: a hierarchical wheel over exact nanoseconds, with O(1) insert and cancel.
//!
//! A deadline's level is the highest base-64 digit in which it differs from the cursor, and that
//! digit is its bucket. Buckets are therefore in deadline order, and equal deadlines share one, in
//! the order that they were set. When time enters a bucket, its timers fire or move down.

use std::mem;
use std::task::Waker;

use super::Tick;
use crate::scheduler::slots::Slots;

const DIGIT_BITS: u32 = 6;
const BUCKETS_PER_LEVEL: usize = 1 << DIGIT_BITS;
const LEVELS: usize = u64::BITS.div_ceil(DIGIT_BITS) as usize;
const NONE: u32 = u32::MAX;

/// Names a timer. The deadline tells it from a later user of its slot.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(in crate::scheduler) struct TimerKey {
    pub(super) slot: u32,
    pub(super) deadline: Tick,
}

/// A link in its bucket's ring. Once it has fired, `next` is `NONE`.
struct Entry {
    deadline: Tick,
    waker: Waker,
    previous: u32,
    next: u32,
}

#[derive(Clone, Copy)]
struct Bucket {
    first: u32,
    /// No deadline in the bucket is earlier. Cancelling does not raise it.
    earliest: Tick,
}

pub(in crate::scheduler) struct Wheel {
    entries: Slots<Entry>,
    buckets: Box<[Bucket; LEVELS * BUCKETS_PER_LEVEL]>,
    /// One bit for each bucket that is not empty.
    occupied: [u64; LEVELS],
    cursor: Tick,
    waiting: usize,
    spare: Vec<(Tick, Waker)>,
}

impl Wheel {
    pub(in crate::scheduler) fn new(now: Tick) -> Self {
        Self {
            entries: Slots::default(),
            buckets: Box::new([Bucket { first: NONE, earliest: Tick::MAX }; _]),
            occupied: [0; _],
            cursor: now,
            waiting: 0,
            spare: Vec::new(),
        }
    }

    /// How many timers have yet to fire.
    pub(in crate::scheduler) fn len(&self) -> usize {
        self.waiting
    }

    #[inline]
    pub(super) fn insert(&mut self, deadline: Tick, waker: Waker) -> u32 {
        let (slot, _) =
            self.entries.insert(NONE, |_| Entry { deadline, waker, previous: NONE, next: NONE });
        self.link(slot, deadline);
        self.waiting += 1;
        slot
    }

    /// Frees the timer's slot, and returns its waker if it had not fired.
    #[inline]
    pub(super) fn remove(&mut self, key: TimerKey) -> Option<Waker> {
        self.get(key)?;
        let Entry { deadline, waker, previous, next } = self.entries.remove(key.slot);
        if next == NONE {
            return None;
        }
        self.unlink(key.slot, deadline, previous, next);
        self.waiting -= 1;
        Some(waker)
    }

    /// Moves a timer that has not fired. Returns false for any other.
    #[inline]
    pub(super) fn reset(&mut self, key: TimerKey, deadline: Tick) -> bool {
        let Some(&Entry { previous, next, .. }) = self.get_waiting(key) else { return false };
        self.unlink(key.slot, key.deadline, previous, next);
        self.entries[key.slot].deadline = deadline;
        self.link(key.slot, deadline);
        true
    }

    /// The waker of a timer that has not fired.
    pub(super) fn waker(&self, key: TimerKey) -> Option<&Waker> {
        self.get_waiting(key).map(|entry| &entry.waker)
    }

    /// Returns the waker that the timer will now not wake: the new one if it has fired.
    pub(in crate::scheduler) fn swap_waker(
        &mut self,
        key: TimerKey,
        waker: Waker,
    ) -> Option<Waker> {
        match self.waker(key) {
            Some(old) if old.will_wake(&waker) => None,
            Some(_) => Some(mem::replace(&mut self.entries[key.slot].waker, waker)),
            None => Some(waker),
        }
    }

    /// A time at or before the next deadline.
    #[inline]
    pub(super) fn next_deadline(&self) -> Option<Tick> {
        self.first_bucket().map(|bucket| self.buckets[bucket].earliest)
    }

    /// Fires the timers that are due, and returns their wakers by deadline, then by age.
    pub(super) fn take_due(&mut self, now: Tick) -> Vec<(Tick, Waker)> {
        let mut due = mem::take(&mut self.spare);
        while let Some(bucket) = self.first_bucket()
            && let Bucket { first, earliest } = self.buckets[bucket]
            && earliest <= now
        {
            self.empty(bucket);
            self.cursor = self.cursor.max(earliest);
            let mut slot = first;
            loop {
                let entry = &mut self.entries[slot];
                let (deadline, next) = (entry.deadline, mem::replace(&mut entry.next, NONE));
                if deadline <= now {
                    due.push((deadline, mem::replace(&mut entry.waker, Waker::noop().clone())));
                } else {
                    self.link(slot, deadline);
                }
                slot = next;
                if slot == first {
                    break;
                }
            }
        }
        self.waiting -= due.len();
        due.sort_by_key(|&(deadline, _)| deadline);
        due
    }

    /// Keeps a small, emptied list for the next [`Self::take_due`].
    pub(super) fn recycle(&mut self, list: Vec<(Tick, Waker)>) {
        if list.capacity() <= 4096 {
            self.spare = list;
        }
    }

    /// Gives back the memory of a burst, if one has passed. Returns how many slots that freed.
    pub(in crate::scheduler) fn trim(&mut self) -> usize {
        self.entries.trim()
    }

    /// Forgets the fired timers, once none is waiting.
    pub(super) fn clear(&mut self) {
        self.entries = Slots::default();
    }

    #[inline]
    fn get(&self, key: TimerKey) -> Option<&Entry> {
        self.entries.get(key.slot).filter(|entry| entry.deadline == key.deadline)
    }

    #[inline]
    fn get_waiting(&self, key: TimerKey) -> Option<&Entry> {
        self.get(key).filter(|entry| entry.next != NONE)
    }

    #[inline]
    fn first_bucket(&self) -> Option<usize> {
        if self.waiting == 0 {
            return None;
        }
        let level = self.occupied.iter().position(|&bits| bits != 0)?;
        Some(level * BUCKETS_PER_LEVEL + self.occupied[level].trailing_zeros() as usize)
    }

    /// A deadline in the past shares the cursor's bucket, which is the first.
    #[inline]
    fn bucket_of(&self, deadline: Tick) -> usize {
        let deadline = deadline.max(self.cursor).0;
        let level = ((deadline ^ self.cursor.0) | 1).ilog2() / DIGIT_BITS;
        let digit = (deadline >> (level * DIGIT_BITS)) as usize % BUCKETS_PER_LEVEL;
        level as usize * BUCKETS_PER_LEVEL + digit
    }

    #[inline]
    fn link(&mut self, slot: u32, deadline: Tick) {
        let index = self.bucket_of(deadline);
        let bucket = &mut self.buckets[index];
        bucket.earliest = bucket.earliest.min(deadline);
        let (previous, next) = if bucket.first == NONE {
            bucket.first = slot;
            self.occupied[index / BUCKETS_PER_LEVEL] |= 1 << (index % BUCKETS_PER_LEVEL);
            (slot, slot)
        } else {
            let last = mem::replace(&mut self.entries[bucket.first].previous, slot);
            self.entries[last].next = slot;
            (last, bucket.first)
        };
        let entry = &mut self.entries[slot];
        (entry.previous, entry.next) = (previous, next);
    }

    #[inline]
    fn unlink(&mut self, slot: u32, deadline: Tick, previous: u32, next: u32) {
        let index = self.bucket_of(deadline);
        if next == slot {
            return self.empty(index);
        }
        self.entries[previous].next = next;
        self.entries[next].previous = previous;
        if self.buckets[index].first == slot {
            self.buckets[index].first = next;
        }
    }

    #[inline]
    fn empty(&mut self, index: usize) {
        self.buckets[index] = Bucket { first: NONE, earliest: Tick::MAX };
        self.occupied[index / BUCKETS_PER_LEVEL] &= !(1 << (index % BUCKETS_PER_LEVEL));
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;
    use std::task::Wake;

    use proptest::prelude::*;

    use super::*;

    struct Distinct;

    impl Wake for Distinct {
        fn wake(self: Arc<Self>) {}
    }

    #[derive(Clone, Debug)]
    enum Step {
        Insert(i64),
        Remove(prop::sample::Index),
        Reset(prop::sample::Index, i64),
        Advance(i64),
    }

    fn steps() -> impl Strategy<Value = Vec<Step>> {
        // Few mantissas, so that ties are common at every level.
        let offset = || (-2..6i64, 0..56u32).prop_map(|(mantissa, shift)| mantissa << shift);
        let step = prop_oneof![
            4 => offset().prop_map(Step::Insert),
            1 => any::<prop::sample::Index>().prop_map(Step::Remove),
            1 => (any::<prop::sample::Index>(), offset()).prop_map(|(at, to)| Step::Reset(at, to)),
            2 => offset().prop_map(Step::Advance),
        ];
        prop::collection::vec(step, 0..200)
    }

    proptest! {
        #[test]
        fn agrees_with_a_sorted_list(steps in steps()) {
            let mut now = Tick(1 << 63);
            let mut wheel = Wheel::new(now);
            let mut model: Vec<(TimerKey, Waker)> = Vec::new();
            for step in steps {
                let after = move |offset| Tick(now.0.saturating_add_signed(offset));
                match step {
                    Step::Insert(offset) => {
                        let waker = Waker::from(Arc::new(Distinct));
                        let slot = wheel.insert(after(offset), waker.clone());
                        model.push((TimerKey { slot, deadline: after(offset) }, waker));
                    }
                    Step::Remove(_) | Step::Reset(..) if model.is_empty() => {}
                    Step::Remove(at) => {
                        let (key, waker) = model.remove(at.index(model.len()));
                        prop_assert_eq!(wheel.remove(key).map(|it| it.data()), Some(waker.data()));
                    }
                    Step::Reset(at, offset) => {
                        let (key, waker) = model.remove(at.index(model.len()));
                        prop_assert!(wheel.reset(key, after(offset)));
                        model.push((TimerKey { deadline: after(offset), ..key }, waker));
                    }
                    Step::Advance(offset) => {
                        now = after(offset.abs());
                        model.sort_by_key(|(key, _)| key.deadline);
                        let fired = wheel.take_due(now);
                        let due = model.partition_point(|(key, _)| key.deadline <= now);
                        prop_assert_eq!(fired.len(), due);
                        for ((key, expected), (_, waker)) in model.drain(..due).zip(fired) {
                            prop_assert_eq!(waker.data(), expected.data());
                            prop_assert!(wheel.remove(key).is_none());
                        }
                        prop_assert!(wheel.next_deadline().is_none_or(|next| next > now));
                    }
                }
                let earliest = model.iter().map(|(key, _)| key.deadline).min();
                prop_assert_eq!(wheel.len(), model.len());
                prop_assert_eq!(wheel.next_deadline().is_some(), earliest.is_some());
                prop_assert!(wheel.next_deadline() <= earliest);
            }
        }
    }
}
