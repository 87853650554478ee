//! The timer store: a hierarchical wheel over exact nanoseconds, with O(1) insert and cancel.
//!
//! A deadline's level is the highest base-64 digit in which it differs from the cursor, and that
//! digit is its bucket. Buckets are therefore in deadline order, and equal deadlines share one, in
//! the order that they were set. When time enters a bucket, its timers fire or move down.
//!
//! Most timers are cancelled long before they are due, so a new one is not even sorted into the
//! wheel. It waits in the *fresh* bucket, until the earliest deadline there comes up.

use std::task::Waker;
use std::{array, mem};

use super::Tick;
use crate::scheduler::slots::Slots;

const DIGIT_BITS: u32 = 6;
const BUCKETS_PER_LEVEL: usize = 1 << DIGIT_BITS;
const LEVELS: usize = u64::BITS.div_ceil(DIGIT_BITS) as usize;
const FRESH: usize = LEVELS * BUCKETS_PER_LEVEL;
/// A link below this is a slot, and one from here up is a bucket.
const FIRST_BUCKET: u32 = 1 << 31;
const FIRED: u32 = u32::MAX;

/// Names a timer. The deadline tells it from a later user of its slot.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(in crate::scheduler) struct TimerKey {
    pub(super) slot: u32,
    pub(super) deadline: Tick,
}

/// Neighbours in a ring, which runs through a bucket and its timers.
#[derive(Clone, Copy)]
struct Links {
    previous: u32,
    next: u32,
}

/// Once it has fired, its next link is `FIRED`.
struct Entry {
    deadline: Tick,
    waker: Waker,
    links: Links,
}

#[derive(Clone, Copy)]
struct Bucket {
    links: Links,
    /// No deadline in the bucket is earlier. Cancelling does not raise it.
    earliest: Tick,
}

impl Bucket {
    fn empty(index: usize) -> Self {
        let itself = FIRST_BUCKET + index as u32;
        Self { links: Links { previous: itself, next: itself }, earliest: Tick::MAX }
    }
}

pub(in crate::scheduler) struct Wheel {
    entries: Slots<Entry>,
    buckets: Box<[Bucket; FRESH + 1]>,
    /// One bit for each bucket of the wheel that is not empty.
    occupied: [u64; LEVELS],
    cursor: Tick,
    waiting: usize,
    spare: Vec<(Tick, Waker)>,
}

impl Wheel {
    pub(in crate::scheduler) fn new(now: Tick) -> Self {
        Self {
            entries: Slots::default(),
            buckets: Box::new(array::from_fn(Bucket::empty)),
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
        let slot = self.entries.reserve(FIRST_BUCKET).expect("a loop has room for 2^31 timers");
        self.entries.fill(slot, Entry { deadline, waker, links: self.end_of(FRESH) });
        self.append(FRESH, slot, deadline);
        self.waiting += 1;
        slot
    }

    /// Frees the timer's slot, and returns its waker if it had not fired.
    #[inline]
    pub(super) fn remove(&mut self, key: TimerKey) -> Option<Waker> {
        self.get(key)?;
        let Entry { waker, links, .. } = self.entries.remove(key.slot)?;
        if links.next == FIRED {
            return None;
        }
        self.unlink(links);
        self.waiting -= 1;
        Some(waker)
    }

    /// Moves a timer that has not fired. Returns false for any other.
    #[inline]
    pub(super) fn reset(&mut self, key: TimerKey, deadline: Tick) -> bool {
        let Some(&Entry { links, .. }) = self.get_waiting(key) else { return false };
        self.unlink(links);
        self.place(FRESH, key.slot, deadline);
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
        (self.waiting > 0).then(|| {
            let first = self.first_bucket().unwrap_or(FRESH);
            self.buckets[first].earliest.min(self.buckets[FRESH].earliest)
        })
    }

    /// Fires the timers that are due, and returns their wakers by deadline, then by age.
    pub(super) fn take_due(&mut self, now: Tick) -> Vec<(Tick, Waker)> {
        let mut due = mem::take(&mut self.spare);
        while let Some(bucket) = self.first_bucket()
            && let earliest = self.buckets[bucket].earliest
            && earliest <= now
        {
            self.cursor = self.cursor.max(earliest);
            self.sort_out(bucket, now, &mut due);
        }
        // Last, since they are younger than any in the wheel.
        if self.buckets[FRESH].earliest <= now {
            self.sort_out(FRESH, now, &mut due);
        }
        self.waiting -= due.len();
        due.sort_by_key(|&(deadline, _)| deadline);
        due
    }

    /// Empties a bucket: each timer is due, or goes to its place in the wheel.
    fn sort_out(&mut self, bucket: usize, now: Tick, due: &mut Vec<(Tick, Waker)>) {
        let mut slot = self.buckets[bucket].links.next;
        self.empty(bucket);
        while slot < FIRST_BUCKET {
            let entry = &mut self.entries[slot];
            let (deadline, next) = (entry.deadline, mem::replace(&mut entry.links.next, FIRED));
            if deadline <= now {
                due.push((deadline, mem::replace(&mut entry.waker, Waker::noop().clone())));
            } else {
                let bucket = self.bucket_of(deadline);
                self.occupied[bucket / BUCKETS_PER_LEVEL] |= 1 << (bucket % BUCKETS_PER_LEVEL);
                self.place(bucket, slot, deadline);
            }
            slot = next;
        }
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
        self.get(key).filter(|entry| entry.links.next != FIRED)
    }

    #[inline]
    fn first_bucket(&self) -> Option<usize> {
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
    fn links_mut(&mut self, link: u32) -> &mut Links {
        match link.checked_sub(FIRST_BUCKET) {
            None => &mut self.entries[link].links,
            Some(bucket) => &mut self.buckets[bucket as usize].links,
        }
    }

    /// The links of the bucket's next timer.
    #[inline]
    fn end_of(&self, bucket: usize) -> Links {
        Links { previous: self.buckets[bucket].links.previous, next: FIRST_BUCKET + bucket as u32 }
    }

    #[inline]
    fn place(&mut self, bucket: usize, slot: u32, deadline: Tick) {
        let links = self.end_of(bucket);
        let entry = &mut self.entries[slot];
        (entry.deadline, entry.links) = (deadline, links);
        self.append(bucket, slot, deadline);
    }

    /// Closes the ring around a timer whose own links are set.
    #[inline]
    fn append(&mut self, bucket: usize, slot: u32, deadline: Tick) {
        let bucket = &mut self.buckets[bucket];
        bucket.earliest = bucket.earliest.min(deadline);
        let last = mem::replace(&mut bucket.links.previous, slot);
        self.links_mut(last).next = slot;
    }

    #[inline]
    fn unlink(&mut self, Links { previous, next }: Links) {
        if previous == next {
            return self.empty((next - FIRST_BUCKET) as usize);
        }
        self.links_mut(previous).next = next;
        self.links_mut(next).previous = previous;
    }

    #[inline]
    fn empty(&mut self, bucket: usize) {
        self.buckets[bucket] = Bucket::empty(bucket);
        if let Some(occupied) = self.occupied.get_mut(bucket / BUCKETS_PER_LEVEL) {
            *occupied &= !(1 << (bucket % BUCKETS_PER_LEVEL));
        }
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
