//! How other threads reach a loop.
//!
//! Inboxes are never freed, only reused, so a bare index is enough to find one at any time.

use std::collections::{HashMap, HashSet};
use std::mem;
use std::num::NonZeroU64;
use std::sync::OnceLock;
use std::sync::atomic::Ordering;
use std::task::Waker;

use super::Scheduler;
use super::sync::{AtomicBool, Mutex};
use super::task::{TaskKey, WakeKey};
use super::timer::TimerKey;
use crate::Error;

/// The bits of a [`LoopId`] that index its inbox. A waker must have room for them.
pub(super) const INDEX_BITS: u32 = if usize::BITS == 64 { 14 } else { 10 };
const INDEX_MASK: u64 = (1 << INDEX_BITS) - 1;

static INBOXES: [OnceLock<Box<Inbox>>; 1 << INDEX_BITS] = [const { OnceLock::new() }; _];
/// The highest index in use so far, and the last owner of each free inbox.
static VACANCIES: Mutex<(u64, Vec<LoopId>)> = Mutex::new((0, Vec::new()));

/// Names one loop for the life of the process: an inbox's index, below a count of its owners.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct LoopId(NonZeroU64);

impl LoopId {
    /// No loop has index zero.
    pub(super) const NONE: Self = Self(NonZeroU64::new(1 << 63).unwrap());

    #[inline]
    pub(super) fn index(self) -> u16 {
        (self.0.get() & INDEX_MASK) as u16
    }

    #[inline]
    pub(super) fn low_half(self) -> u32 {
        self.0.get() as u32
    }

    #[inline]
    pub(super) fn inbox(self) -> &'static Inbox {
        Address::from(self).inbox()
    }
}

/// As much of a [`LoopId`] as its holder had room for. A partial address may reach a later loop,
/// so whatever is sent to one must be checked on arrival.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Address {
    bits: u64,
    known: u64,
}

impl Address {
    #[inline]
    pub(super) fn from_index(index: u16) -> Self {
        Self { bits: index.into(), known: INDEX_MASK }
    }

    #[inline]
    pub(super) fn from_low_half(bits: u32) -> Self {
        Self { bits: bits.into(), known: u32::MAX.into() }
    }

    #[inline]
    pub(super) fn matches(self, id: LoopId) -> bool {
        (self.bits ^ id.0.get()) & self.known == 0
    }

    #[inline]
    pub(super) fn inbox(self) -> &'static Inbox {
        INBOXES[(self.bits & INDEX_MASK) as usize].get_or_init(Box::default)
    }

    /// Whether the loop still takes mail.
    pub(crate) fn is_open(self) -> bool {
        self.owner_is(|_| true)
    }

    /// Whether the loop is between two runs.
    pub(super) fn is_stopped(self) -> bool {
        self.owner_is(|owner| owner.is_stopped)
    }

    /// Has the loop count as stopped, until it says otherwise.
    pub(crate) fn mark_stopped(self) {
        let mut owner = self.inbox().owner.lock();
        owner.iter_mut().filter(|it| self.matches(it.id)).for_each(|it| it.is_stopped = true);
    }

    fn owner_is(self, test: impl FnOnce(&Owner) -> bool) -> bool {
        self.inbox().owner.lock().as_ref().filter(|owner| self.matches(owner.id)).is_some_and(test)
    }
}

impl From<LoopId> for Address {
    #[inline]
    fn from(id: LoopId) -> Self {
        Self { bits: id.0.get(), known: u64::MAX }
    }
}

/// Takes a free inbox for a new loop.
pub(super) fn open(waker: Waker) -> Result<LoopId, Error> {
    let (highest, free) = &mut *VACANCIES.lock();
    let id = match free.pop() {
        Some(last) => LoopId(last.0.saturating_add(1 << INDEX_BITS)),
        None if *highest == INDEX_MASK => return Err(Error::TooManyLoops(INDEX_MASK as usize)),
        None => {
            let index = NonZeroU64::MIN.saturating_add(*highest);
            *highest = index.get();
            LoopId(index)
        }
    };
    id.inbox().open(id, waker);
    Ok(id)
}

/// Frees a closed inbox for the next loop.
pub(super) fn vacate(id: LoopId) {
    VACANCIES.lock().1.push(id);
}

pub(super) enum Message {
    Wake(WakeKey),
    Call(Box<dyn FnOnce(&Scheduler) + Send>),
}

/// Something of a loop's that another thread polls.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Awaited {
    Task { key: TaskKey, for_output: bool },
    Timer(TimerKey),
}

/// What has been posted. Repeats are merged, so waking or polling a stalled loop cannot grow it.
#[derive(Default)]
pub(super) struct Mail {
    pub(super) messages: Vec<Message>,
    pub(super) waiters: HashMap<Awaited, Waker>,
    length_when_merged: usize,
}

impl Mail {
    fn push(&mut self, message: Message) {
        self.messages.push(message);
        if self.messages.len() >= 2 * self.length_when_merged + 1024 {
            let mut seen = HashSet::new();
            self.messages.retain(|message| match message {
                Message::Wake(key) => seen.insert(*key),
                Message::Call(_) => true,
            });
            self.length_when_merged = self.messages.len();
        }
    }
}

#[derive(Default)]
pub(super) struct Inbox {
    /// Lets the loop skip the lock while there is nothing to take. Written under the lock.
    has_mail: AtomicBool,
    owner: Mutex<Option<Owner>>,
}

struct Owner {
    id: LoopId,
    waker: Waker,
    /// The loop will look again before it sleeps, so a post needs no system call.
    alert: bool,
    is_stopped: bool,
    mail: Mail,
}

impl Inbox {
    fn open(&self, id: LoopId, waker: Waker) {
        *self.owner.lock() =
            Some(Owner { id, waker, alert: false, is_stopped: false, mail: Mail::default() });
    }

    /// Returns false if the loop is closed.
    pub(super) fn post(&self, to: Address, message: Message) -> bool {
        self.add(to, move |mail| mail.push(message)).is_some()
    }

    /// Asks the loop to wake `waker` when `awaited` is done. Returns false if the loop is closed.
    pub(super) fn post_waiter(&self, to: Address, awaited: Awaited, waker: &Waker) -> bool {
        let waker = waker.clone();
        self.add(to, move |mail| mail.waiters.insert(awaited, waker)).is_some()
    }

    /// Destructors and wakers can run any code, so none of them runs under the lock.
    fn add<T>(&self, to: Address, add: impl FnOnce(&mut Mail) -> T) -> Option<T> {
        let mut guard = self.owner.lock();
        let owner = guard.as_mut().filter(|owner| to.matches(owner.id))?;
        let added = add(&mut owner.mail);
        self.has_mail.store(true, Ordering::Relaxed);
        let sleeper = (!mem::replace(&mut owner.alert, true)).then(|| owner.waker.clone());
        drop(guard);
        if let Some(sleeper) = sleeper {
            sleeper.wake();
        }
        Some(added)
    }

    /// Takes the mail, if there is any. Posts are then silent until the loop calls [`Self::rest`].
    #[inline]
    pub(super) fn take(&self) -> Option<Mail> {
        if self.has_mail.load(Ordering::Relaxed) { self.take_under_lock() } else { None }
    }

    #[inline(never)]
    fn take_under_lock(&self) -> Option<Mail> {
        let mut owner = self.owner.lock();
        self.has_mail.store(false, Ordering::Relaxed);
        owner.as_mut().map(|owner| mem::take(&mut owner.mail))
    }

    /// Makes the next post wake the loop. Returns false, and does not, if mail is waiting.
    pub(super) fn rest(&self) -> bool {
        let mut owner = self.owner.lock();
        let has_mail = self.has_mail.load(Ordering::Relaxed);
        if let Some(owner) = &mut *owner {
            owner.alert = has_mail;
        }
        !has_mail
    }

    pub(super) fn set_stopped(&self, is_stopped: bool) {
        self.owner.lock().iter_mut().for_each(|owner| owner.is_stopped = is_stopped);
    }

    /// Refuses further posts and returns the last mail.
    pub(super) fn close(&self) -> Option<Mail> {
        let mut guard = self.owner.lock();
        self.has_mail.store(false, Ordering::Relaxed);
        let owner = guard.take();
        drop(guard);
        owner.map(|owner| owner.mail)
    }
}
