//! Brings tasks that mostly wake each other onto one worker, where a message needs no thread wake-up.
//!
//! Two workers that other threads keep waking, for less work than the sleep before it, do no more
//! than one could. So the higher lends the lower its tasks: one at each wake-up, and those that the
//! lower spawns for it. A loan is short, since they may soon have work to do side by side.

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use super::station::Station;
use crate::lock;

/// So many naps in a row make a worker chatty.
const STREAK: u8 = 8;
/// Beside a longer sleep, the cost of waking is small.
const LONGEST_NAP: Duration = Duration::from_millis(1);
/// Work this short counts even after a shorter nap. On a shared core it includes the other's turn.
const BRIEF: Duration = Duration::from_micros(50);
const LOAN: Duration = Duration::from_millis(20);
/// A poll this long is worth a thread of its own, and ends the loan.
const SLOW_POLL: Duration = Duration::from_micros(200);
/// The lender then keeps its tasks for this many times as long as that poll took.
const PENALTY: u32 = 10;

/// One worker's part in this.
#[derive(Default)]
pub(super) struct Affinity {
    /// One more than the borrower's index, or zero.
    lent_to: AtomicUsize,
    naps: Mutex<Naps>,
}

impl Affinity {
    #[inline]
    pub(super) fn borrower(&self) -> Option<usize> {
        self.lent_to.load(Relaxed).checked_sub(1)
    }

    /// Notes a poll of one of its jobs on another worker.
    pub(super) fn note_poll_away(&self, start: Instant, end: Instant) {
        if end - start >= SLOW_POLL && self.borrower().is_some() {
            lock(&self.naps).keeps_tasks_until = Some(end + PENALTY * (end - start));
            self.end_loan();
        }
    }

    pub(super) fn end_loan(&self) {
        self.lent_to.store(0, Relaxed);
    }
}

/// Notes that the worker falls asleep or wakes. Returns who is to borrow the next job that it polls.
pub(super) fn note_rest(station: &Station, is_idle: bool) -> Option<usize> {
    let (own, now) = (&station.worker().affinity, Instant::now());
    if is_idle {
        lock(&own.naps).fall_asleep(now, station.event_loop.metrics().messages);
        return None;
    }
    let lends = lock(&own.naps).wake(now);
    let lower = lends.then(|| &station.runtime.shared.workers[..station.index])?;
    let borrower = lower.iter().position(|it| lock(&it.affinity.naps).is_chatty(now))?;
    if own.lent_to.swap(borrower + 1, Relaxed) == 0 {
        // A guard, since this loop may close while the worker lives on.
        let loan =
            scopeguard::guard((station.runtime.clone(), station.index), |(runtime, index)| {
                runtime.shared.workers[index].affinity.end_loan();
            });
        station.event_loop.call_later(LOAN, || drop(loan));
    }
    Some(borrower)
}

/// How a worker has slept of late.
#[derive(Default)]
struct Naps {
    streak: u8,
    /// When it last fell asleep or woke.
    changed: Option<Instant>,
    last_nap: Duration,
    messages: u64,
    keeps_tasks_until: Option<Instant>,
}

impl Naps {
    fn since_change(&self, now: Instant) -> Duration {
        self.changed.map_or(Duration::MAX, |changed| now - changed)
    }

    /// `messages` counts all that other threads have sent to its loop.
    fn fall_asleep(&mut self, now: Instant, messages: u64) {
        let is_chat = messages != self.messages
            && self.since_change(now) < self.last_nap.max(BRIEF)
            && self.last_nap < LONGEST_NAP;
        self.streak = if is_chat { self.streak.saturating_add(1) } else { 0 };
        (self.changed, self.messages) = (Some(now), messages);
    }

    /// Returns whether it should lend a task.
    fn wake(&mut self, now: Instant) -> bool {
        let lends = self.is_chatty(now) && self.keeps_tasks_until <= Some(now);
        (self.last_nap, self.changed) = (self.since_change(now), Some(now));
        lends
    }

    fn is_chatty(&self, now: Instant) -> bool {
        self.streak >= STREAK && self.since_change(now) < LONGEST_NAP
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Whether a worker lends after many rounds of sleeping and working for so many microseconds.
    fn lends(mut naps: Naps, sleep: u64, work: u64, messages: u64) -> bool {
        let (mut now, mut lends) = (Instant::now(), false);
        for round in 1..20 {
            now += Duration::from_micros(sleep);
            lends = naps.wake(now);
            now += Duration::from_micros(work);
            naps.fall_asleep(now, round * messages);
        }
        lends
    }

    #[test]
    fn only_short_naps_that_other_threads_end_for_little_work_lead_to_a_loan() {
        assert!(lends(Naps::default(), 30, 5, 1));
        assert!(!lends(Naps::default(), 30, 5, 0));
        assert!(lends(Naps::default(), 1, 10, 1));
        assert!(!lends(Naps::default(), 60, 80, 1));
        assert!(!lends(Naps::default(), 2000, 5, 1));
    }

    #[test]
    fn a_slow_poll_ends_the_loan_and_puts_off_the_next() {
        let (lender, start) =
            (Affinity { lent_to: 1.into(), ..Default::default() }, Instant::now());
        lender.note_poll_away(start, start + SLOW_POLL / 2);
        assert_eq!(lender.borrower(), Some(0));
        lender.note_poll_away(start, start + Duration::from_secs(60));
        assert_eq!(lender.borrower(), None);
        assert!(!lends(lender.naps.into_inner().unwrap(), 30, 5, 1));
    }
}
