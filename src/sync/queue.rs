use std::cell::{Cell, RefCell};
use std::fmt;
use std::rc::Rc;

use futures_core::Stream;

use super::permits::Permits;
use super::{Fifo, Lifo, Order, Priority, Waiters};
use crate::scheduler::Wait;
use crate::task::consume_budget;

/// A queue that gives out the oldest item first. Its methods are those of [`OrderedQueue`].
///
/// ```
/// uvio::run(async {
///     let queue = uvio::sync::Queue::bounded(1);
///     let producer = queue.clone();
///     uvio::create_task(async move {
///         for item in 1..=3 {
///             producer.put(item).await.unwrap();
///         }
///         producer.close();
///     });
///     let mut sum = 0;
///     while let Some(item) = queue.get().await {
///         sum += item;
///     }
///     assert_eq!(sum, 6);
/// });
/// ```
pub type Queue<T> = OrderedQueue<Fifo<T>>;

/// A queue that gives out the newest item first.
///
/// ```
/// let stack = uvio::sync::LifoQueue::new();
/// stack.put_nowait(1).unwrap();
/// stack.put_nowait(2).unwrap();
/// assert_eq!(stack.get_nowait(), Ok(2));
/// ```
pub type LifoQueue<T> = OrderedQueue<Lifo<T>>;

/// A queue that gives out the least item first, and the oldest among equals.
///
/// ```
/// let jobs = uvio::sync::PriorityQueue::new();
/// jobs.put_nowait((9, "later")).unwrap();
/// jobs.put_nowait((1, "urgent")).unwrap();
/// assert_eq!(jobs.get_nowait(), Ok((1, "urgent")));
/// ```
pub type PriorityQueue<T> = OrderedQueue<Priority<T>>;

/// Passes items between any number of tasks: a [`Queue`], [`LifoQueue`] or [`PriorityQueue`].
///
/// Every clone can put and get, so dropping one ends nothing: [`close`](Self::close) does.
pub struct OrderedQueue<O>(Rc<Shared<O>>);

/// An item stays in `items` until a `get` returns it, so a cancelled one cannot lose it.
struct Shared<O> {
    items: RefCell<O>,
    len: Cell<usize>,
    capacity: Option<usize>,
    /// A permit for each item. Closed once the queue is closed and empty.
    filled: Permits,
    /// A permit for each free place. Closed with the queue.
    free: Permits,
    unfinished: Cell<u64>,
    joiners: Waiters,
}

impl<O: Order> OrderedQueue<O> {
    /// A queue with no limit, whose [`put`](Self::put) never waits for room.
    #[doc(alias = "unbounded")]
    pub fn new() -> Self {
        Self::with_limit(None)
    }

    /// A queue that holds at most `capacity` items. It allocates only as it fills.
    ///
    /// # Panics
    ///
    /// If `capacity` is zero.
    #[track_caller]
    pub fn bounded(capacity: usize) -> Self {
        assert!(capacity > 0, "a bounded queue needs room for an item: use `new` for no limit");
        Self::with_limit(Some(capacity))
    }

    fn with_limit(capacity: Option<usize>) -> Self {
        Self(Rc::new(Shared {
            items: RefCell::default(),
            len: Cell::new(0),
            capacity,
            filled: Permits::new(0, Wait::QUEUE),
            free: Permits::new(capacity.unwrap_or(usize::MAX), Wait::QUEUE),
            unfinished: Cell::new(0),
            joiners: Waiters::default(),
        }))
    }

    /// Waits for room, and adds `item`.
    ///
    /// # Errors
    ///
    /// Gives the item back if the queue is closed, or closes during the wait.
    ///
    /// # Cancel safety
    ///
    /// Dropping the future drops the item, which was not added.
    #[inline]
    pub fn put(&self, item: O::Item) -> impl Future<Output = Result<(), Closed<O::Item>>> {
        let mut item = Some(item);
        self.0.free.acquire_then(move |_| {
            let item = item.take().expect("`put` was polled after it ended");
            if self.is_closed() {
                return Err(Closed(item));
            }
            self.push(item);
            Ok(())
        })
    }

    /// Adds `item` if there is room now.
    ///
    /// # Errors
    ///
    /// Gives the item back if the queue is full or closed.
    #[inline]
    pub fn put_nowait(&self, item: O::Item) -> Result<(), TryPutError<O::Item>> {
        if self.is_closed() {
            Err(TryPutError::Closed(item))
        } else if self.0.free.try_acquire() {
            self.push(item);
            Ok(())
        } else {
            Err(TryPutError::Full(item))
        }
    }

    #[inline]
    fn push(&self, item: O::Item) {
        self.0.items.borrow_mut().push(item);
        self.0.len.update(|len| len + 1);
        self.0.unfinished.update(|count| count + 1);
        self.0.filled.release(1);
    }

    /// Waits for the next item. Gives `None` once the queue is closed and empty.
    ///
    /// # Cancel safety
    ///
    /// Dropping the future takes no item.
    #[inline]
    pub fn get(&self) -> impl Future<Output = Option<O::Item>> {
        self.0.filled.acquire_then(|is_acquired| is_acquired.then(|| self.pop()))
    }

    /// Takes the next item, if there is one that no waiter has been promised.
    ///
    /// # Errors
    ///
    /// [`TryGetError::Closed`] once the queue is closed and empty, and otherwise
    /// [`TryGetError::Empty`].
    #[inline]
    pub fn get_nowait(&self) -> Result<O::Item, TryGetError> {
        if self.0.filled.try_acquire() {
            Ok(self.pop())
        } else if self.0.filled.is_closed() {
            Err(TryGetError::Closed)
        } else {
            Err(TryGetError::Empty)
        }
    }

    #[inline]
    fn pop(&self) -> O::Item {
        let item = self.0.items.borrow_mut().pop().expect("an `Order` has lost an item");
        self.0.len.update(|len| len - 1);
        self.0.free.release(1);
        if self.is_closed() {
            self.close();
        }
        item
    }

    /// The items as a stream, which ends when the queue is closed and empty.
    pub fn into_stream(self) -> impl Stream<Item = O::Item> {
        futures_util::stream::unfold(self, async |queue| Some((queue.get().await?, queue)))
    }
}

impl<O> OrderedQueue<O> {
    /// Says that one item has been dealt with, for [`join`](Self::join).
    ///
    /// # Panics
    ///
    /// If it is called more often than items were put.
    #[track_caller]
    pub fn task_done(&self) {
        let left = self.0.unfinished.get().checked_sub(1);
        self.0.unfinished.set(left.expect("`task_done` was called more often than items were put"));
        if left == Some(0) {
            self.0.joiners.wake_all();
        }
    }

    /// Waits until [`task_done`](Self::task_done) has been called for every item that was put. It is
    /// cancel-safe.
    pub async fn join(&self) {
        if self.0.unfinished.get() == 0 {
            consume_budget().await;
        } else {
            self.0.joiners.wait(Wait::QUEUE, || {}).await;
        }
    }

    /// Refuses further items, those of waiting puts too. The items inside can still be taken.
    #[doc(alias = "shutdown")]
    pub fn close(&self) {
        self.0.free.close();
        if self.is_empty() {
            self.0.filled.close();
        }
    }

    /// Whether it has been closed.
    #[inline]
    pub fn is_closed(&self) -> bool {
        self.0.free.is_closed()
    }

    /// The number of items inside.
    #[doc(alias = "qsize")]
    pub fn len(&self) -> usize {
        self.0.len.get()
    }

    /// Whether it holds no item.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Whether every place is filled, or promised to a waiting put.
    pub fn is_full(&self) -> bool {
        self.0.free.available() == 0
    }

    /// The most items that it holds, or `None` if it has no limit.
    #[doc(alias = "maxsize")]
    pub fn capacity(&self) -> Option<usize> {
        self.0.capacity
    }
}

impl<O> Clone for OrderedQueue<O> {
    fn clone(&self) -> Self {
        Self(Rc::clone(&self.0))
    }
}

impl<O: Order> Default for OrderedQueue<O> {
    fn default() -> Self {
        Self::new()
    }
}

impl<O> fmt::Debug for OrderedQueue<O> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Queue")
            .field("len", &self.len())
            .field("capacity", &self.capacity())
            .field("is_closed", &self.is_closed())
            .finish()
    }
}

/// The queue was closed. Holds the item that [`put`](OrderedQueue::put) could not add.
#[derive(Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("the queue is closed")]
pub struct Closed<T>(pub T);

/// Why [`put_nowait`](OrderedQueue::put_nowait) could not add the item that this holds.
#[derive(Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum TryPutError<T> {
    /// There is no room now.
    #[error("the queue is full")]
    Full(T),
    /// The queue takes no more items.
    #[error("the queue is closed")]
    Closed(T),
}

// These two leave the item out, so that they are errors whatever its type.
impl<T> fmt::Debug for Closed<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Closed(..)")
    }
}

impl<T> fmt::Debug for TryPutError<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if let Self::Full(_) = self { "Full(..)" } else { "Closed(..)" })
    }
}

/// Why [`get_nowait`](OrderedQueue::get_nowait) has no item.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum TryGetError {
    /// There is none now.
    #[error("the queue is empty")]
    Empty,
    /// There will be none.
    #[error("the queue is closed and empty")]
    Closed,
}
