//! Tasks, and ways to wait for several. The most used names are also at the crate root.

mod spawn;
mod wait_for;
mod yielding;

pub use spawn::{Builder, all_tasks, create_task, current_task};
pub use wait_for::{WaitFor, timeout_at, wait_for};
pub use yielding::{Unconstrained, consume_budget, unconstrained, yield_now};

pub use crate::scheduler::task::{JoinError, Task, TaskId, TaskInfo, TaskState};
