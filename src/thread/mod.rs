//! Work that crosses threads: blocking jobs on a pool, and tasks for another thread's loop.
//!
//! Both give a [`RemoteTask`], which any thread can await, wait for or cancel.

mod executor;
mod remote_future;
mod remote_task;

pub(crate) use executor::detached;
pub use executor::{DefaultExecutor, Executor, Job, to_thread};
pub use remote_future::RemoteFuture;
pub use remote_task::RemoteTask;

pub use crate::scheduler::task::Canceller;
