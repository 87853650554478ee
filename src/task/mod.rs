//! Tasks, and ways to wait for several. The most used names are also at the crate root.

mod as_completed;
mod ensure_future;
mod error;
mod finishes;
mod gather;
mod group;
mod local;
mod promise;
mod shield;
mod spawn;
mod wait;
mod wait_for;
mod yielding;

pub use as_completed::{AsCompleted, as_completed};
pub use ensure_future::{IntoTask, ensure_future};
pub use error::TaskError;
pub use gather::{Gather, TryGather, gather, gather_tasks, try_gather};
pub use group::{GroupHandle, TaskGroup};
pub use local::{AccessError, LocalKey, Scoped};
pub use promise::{Cancelled, Promise, Promised};
pub use shield::{Shield, shield};
pub use spawn::{Builder, all_tasks, create_task, current_task};
pub use wait::{Wait, wait};
pub use wait_for::{WaitFor, timeout_at, wait_for};
pub use yielding::{
    Unconstrained, consume_budget, outside_loop, refill_budget, unconstrained, yield_now,
};

pub use crate::scheduler::task::{JoinError, Task, TaskId, TaskInfo, TaskState};
