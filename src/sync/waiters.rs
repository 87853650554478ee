//! The one waiter list: a doubly linked list inside a `Vec`, so any waiter leaves in O(1).

use std::cell::RefCell;
use std::future::{Future, poll_fn};
use std::mem;
use std::task::{Context, Poll, Waker};

use crate::scheduler::Wait;

const NOBODY: usize = usize::MAX;

/// How a waiter's wait ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Woken {
    /// By [`Waiters::wake_one`], so it holds something that it must use or pass on.
    Chosen,
    WithAll,
}

/// A waiter's entry in a list. Its holder must [leave](Waiters::leave) the list when it is dropped.
#[derive(Debug, Default)]
pub(crate) struct Place(Option<usize>);

impl Place {
    #[inline]
    pub(super) fn is_taken(&self) -> bool {
        self.0.is_some()
    }
}

/// A waker can run any code, so none is cloned, woken or dropped while the list is borrowed.
#[derive(Default)]
pub(crate) struct Waiters(RefCell<List>);

struct List {
    /// Not a `Slab`, whose insert copies a node and so stalls every wait.
    nodes: Vec<Node>,
    /// The first unused node. They are linked by `next`.
    free: usize,
    first: usize,
    last: usize,
    len: usize,
}

struct Node {
    state: State,
    previous: usize,
    next: usize,
}

enum State {
    /// Only these nodes are linked.
    Waiting(Waker),
    Woken(Woken),
}

impl Default for List {
    fn default() -> Self {
        Self { nodes: Vec::new(), free: NOBODY, first: NOBODY, last: NOBODY, len: 0 }
    }
}

impl List {
    #[inline(always)]
    fn push(&mut self, waker: Waker) -> usize {
        if self.free == NOBODY {
            self.grow();
        }
        let (index, node) = (self.free, &mut self.nodes[self.free]);
        self.free = mem::replace(&mut node.next, NOBODY);
        (node.state, node.previous) = (State::Waiting(waker), self.last);
        match mem::replace(&mut self.last, index) {
            NOBODY => self.first = index,
            last => self.nodes[last].next = index,
        }
        self.len += 1;
        index
    }

    #[cold]
    fn grow(&mut self) {
        self.free = self.nodes.len();
        self.nodes.push(Node {
            state: State::Woken(Woken::WithAll),
            previous: NOBODY,
            next: NOBODY,
        });
    }

    /// Frees a node that has been woken or unlinked, and holds no waker.
    #[inline]
    fn release(&mut self, index: usize) {
        self.nodes[index].next = mem::replace(&mut self.free, index);
    }

    #[inline]
    fn unlink(&mut self, previous: usize, next: usize) {
        match previous {
            NOBODY => self.first = next,
            _ => self.nodes[previous].next = next,
        }
        match next {
            NOBODY => self.last = previous,
            _ => self.nodes[next].previous = previous,
        }
        self.len -= 1;
    }

    #[inline]
    fn pop(&mut self, how: Woken) -> Option<Waker> {
        let node = self.nodes.get_mut(self.first)?;
        let (state, next) = (mem::replace(&mut node.state, State::Woken(how)), node.next);
        self.unlink(NOBODY, next);
        if let State::Waiting(waker) = state { Some(waker) } else { None }
    }
}

impl Waiters {
    /// How many wait and have not been woken.
    #[inline]
    pub(super) fn len(&self) -> usize {
        self.0.borrow().len
    }

    /// Joins the end of the list at the first poll, and has left it once this is ready.
    #[inline(always)]
    pub(crate) fn poll(&self, place: &mut Place, cx: &Context<'_>, wait: Wait) -> Poll<Woken> {
        match place.0 {
            None => {
                let waker = cx.waker().clone();
                place.0 = Some(self.0.borrow_mut().push(waker));
            }
            Some(index) => {
                let mut list = self.0.borrow_mut();
                match list.nodes[index].state {
                    State::Woken(how) => {
                        list.release(index);
                        place.0 = None;
                        return Poll::Ready(how);
                    }
                    State::Waiting(ref waker) if waker.will_wake(cx.waker()) => {}
                    State::Waiting(_) => {
                        drop(list);
                        self.replace_waker(index, cx.waker());
                    }
                }
            }
        }
        wait.note();
        Poll::Pending
    }

    #[cold]
    fn replace_waker(&self, index: usize, waker: &Waker) {
        let mut waker = waker.clone();
        let mut list = self.0.borrow_mut();
        if let State::Waiting(old) = &mut list.nodes[index].state {
            mem::swap(old, &mut waker);
        } else {
            drop(list);
            waker.wake();
        }
    }

    /// Gives up `place`. Returns whether it had been [chosen](Woken::Chosen).
    #[inline]
    pub(crate) fn leave(&self, place: &mut Place) -> bool {
        place.0.take().is_some_and(|index| self.remove(index))
    }

    #[inline(never)]
    fn remove(&self, index: usize) -> bool {
        let mut list = self.0.borrow_mut();
        let Node { previous, next, .. } = list.nodes[index];
        let state = mem::replace(&mut list.nodes[index].state, State::Woken(Woken::WithAll));
        if let State::Waiting(_) = state {
            list.unlink(previous, next);
        }
        list.release(index);
        drop(list);
        matches!(state, State::Woken(Woken::Chosen))
    }

    /// Waits to be woken. If it is dropped after being chosen, it calls `pass_on`.
    pub(super) fn wait(&self, wait: Wait, pass_on: impl FnOnce()) -> impl Future<Output = Woken> {
        let mut place = scopeguard::guard(Place::default(), |mut place| {
            if self.leave(&mut place) {
                pass_on();
            }
        });
        poll_fn(move |cx| self.poll(&mut place, cx, wait))
    }

    /// Wakes the longest waiter. Returns false if there is none.
    #[inline]
    pub(super) fn wake_one(&self) -> bool {
        self.len() > 0 && self.wake_first(Woken::Chosen)
    }

    /// Wakes those who wait now, in order.
    pub(crate) fn wake_all(&self) {
        for _ in 0..self.len() {
            self.wake_first(Woken::WithAll);
        }
    }

    #[inline]
    fn wake_first(&self, how: Woken) -> bool {
        let waker = self.0.borrow_mut().pop(how);
        waker.map(Waker::wake).is_some()
    }
}
