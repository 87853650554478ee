//! Locks, events and queues for the tasks of one thread, under asyncio's names.
//!
//! Each is a handle: clone it into the tasks that share it. Waiters are served first come, first
//! served, and one that is cancelled passes on whatever it had been given. Waiting uses no atomic
//! operation and no allocation of its own.
//!
//! None of them is `Send`. Between threads, use `tokio::sync` or the channels of `futures`, which
//! work on any loop.

mod barrier;
mod condition;
mod event;
mod lock;
mod order;
mod permits;
mod queue;
mod semaphore;
mod waiters;

pub use barrier::{Barrier, BrokenBarrier};
pub use condition::Condition;
pub use event::Event;
pub use lock::{Lock, LockGuard};
pub use order::{Fifo, Lifo, Order, Priority};
pub use queue::{Closed, LifoQueue, OrderedQueue, PriorityQueue, Queue, TryGetError, TryPutError};
pub use semaphore::{Permit, Semaphore};
pub(crate) use waiters::{Place, Waiters};
