//! Tells which of many tasks finishes next, without looking at the others.

use std::borrow::BorrowMut;
use std::collections::VecDeque;
use std::marker::PhantomData;
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};
use std::{fmt, mem};

use crate::Task;
use crate::lock::Mutex;
use crate::scheduler::Wait;

/// Handles to tasks, owned or borrowed, each with a waker that reports its index.
pub(super) struct Finishes<T, H: BorrowMut<Task<T>> = Task<T>> {
    members: Vec<Member<H>>,
    unseen: usize,
    reports: Arc<Mutex<Reports>>,
    /// Reports that have been fetched, so that one lock serves a whole batch.
    fetched: VecDeque<usize>,
    output: PhantomData<fn() -> T>,
}

struct Member<H> {
    handle: Option<H>,
    seen: bool,
}

#[derive(Default)]
struct Reports {
    indices: VecDeque<usize>,
    owner: Option<Waker>,
}

struct Reporter {
    reports: Arc<Mutex<Reports>>,
    index: usize,
}

impl Wake for Reporter {
    fn wake(self: Arc<Self>) {
        let mut reports = self.reports.lock();
        reports.indices.push_back(self.index);
        let owner = reports.owner.take();
        drop(reports);
        owner.into_iter().for_each(Waker::wake);
    }
}

impl<T, H: BorrowMut<Task<T>>> Finishes<T, H> {
    /// Starts to watch at once, so that the order is right however late it is polled.
    pub(super) fn new(handles: impl IntoIterator<Item = H>) -> Self {
        let member = |handle| Member { handle: Some(handle), seen: false };
        let members: Vec<_> = handles.into_iter().map(member).collect();
        let (unseen, reports, fetched) = (members.len(), Arc::default(), VecDeque::new());
        let mut this = Self { members, unseen, reports, fetched, output: PhantomData };
        for index in 0..unseen {
            if this.watch(index).is_ready() {
                this.fetched.push_back(index);
            }
        }
        this
    }

    fn watch(&mut self, index: usize) -> Poll<()> {
        if self.task(index).done() {
            return Poll::Ready(());
        }
        let waker = Waker::from(Arc::new(Reporter { reports: Arc::clone(&self.reports), index }));
        self.task(index).poll_done(&Context::from_waker(&waker))
    }

    /// How many finishes are still to come.
    pub(super) fn len(&self) -> usize {
        self.unseen
    }

    /// The index of the next task to finish.
    pub(super) fn poll_next(&mut self, cx: &Context<'_>) -> Poll<Option<usize>> {
        while self.unseen > 0 {
            let Some(index) = self.fetched.pop_front().or_else(|| self.fetch(cx.waker())) else {
                Wait::TASK.note();
                return Poll::Pending;
            };
            // A task of another thread may report early, or twice.
            if !self.members[index].seen && self.watch(index).is_ready() {
                self.members[index].seen = true;
                self.unseen -= 1;
                return Poll::Ready(Some(index));
            }
        }
        Poll::Ready(None)
    }

    fn fetch(&mut self, waker: &Waker) -> Option<usize> {
        let mut owner = Some(waker.clone());
        let mut reports = self.reports.lock();
        mem::swap(&mut reports.indices, &mut self.fetched);
        if self.fetched.is_empty() {
            mem::swap(&mut reports.owner, &mut owner);
        }
        self.fetched.pop_front()
    }

    pub(super) fn task(&mut self, index: usize) -> &mut Task<T> {
        self.members[index].handle.as_mut().expect(REMOVED).borrow_mut()
    }

    /// Gives up a task whose index [`Self::poll_next`] has returned.
    pub(super) fn remove(&mut self, index: usize) -> H {
        self.members[index].handle.take().expect(REMOVED)
    }

    /// Stops watching, and gives back the handles in their first order.
    pub(super) fn release(&mut self) -> impl Iterator<Item = H> + use<T, H> {
        self.unseen = 0;
        let handles = mem::take(&mut self.members).into_iter().filter_map(|member| member.handle);
        handles.inspect(|handle| handle.borrow().forget_waiter())
    }
}

const REMOVED: &str = "only a task that has been seen is removed";

impl<T, H: BorrowMut<Task<T>>> Unpin for Finishes<T, H> {}

impl<T, H: BorrowMut<Task<T>>> Drop for Finishes<T, H> {
    fn drop(&mut self) {
        self.release().for_each(drop);
    }
}

impl<T, H: BorrowMut<Task<T>>> fmt::Debug for Finishes<T, H> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} of {} to come", self.unseen, self.members.len())
    }
}
