//! The task cell, its waker and its handle. With `uv` and `sys`, the only home of `unsafe`.
//!
//! A task is one allocation, a *cell*: a header, then the future, which its output replaces. The
//! `SAFETY` comments cite these rules.
//!
//! 1. **Table.** A cell is in its scheduler's table from spawn until it is done, and lives at least
//!    that long. A scheduler never leaves its thread, so finding a cell in the table of a scheduler
//!    at hand proves that this is the cell's *own thread*.
//! 2. **Header.** Its plain fields never change, so any holder may read them. Its `Cell` fields
//!    are used only on the cell's own thread, while it is in the table.
//! 3. **Running.** The future is touched only by whoever set the `RUNNING` flag, which is never set
//!    twice: no batch starts while a task has it. Only that caller writes the output or takes the
//!    cell out of the table.
//! 4. **Handle.** A cell has one handle, which keeps it alive. A handle that is dropped early sets
//!    `DETACHED` on the cell's own thread, travelling there by the inbox if it must, and the
//!    scheduler then frees the cell.
//! 5. **Done.** Otherwise the scheduler's last access is a release store of `DONE`. A handle that
//!    acquires it owns the cell and the output alone, on whatever thread.
//! 6. **Current.** The pointer to the current scheduler is set only for the length of a call that
//!    borrows the scheduler.
//! 7. **Queue.** A cell is in the ready queue exactly while it is `WOKEN` and not `RUNNING`. So by
//!    rule 3 a queued cell is in the table.
//!
//! A waker holds no pointer, only a number that is looked up in the table, so it needs no rule: at
//! worst a stale one wakes another task for nothing.
#![allow(unsafe_code)]

mod cell;
mod current;
mod handle;
mod info;
mod join_error;
mod lend;
mod link;
mod pool;
mod ready;
mod run;
mod table;
mod waker;

pub(super) use current::without_current;
pub(crate) use current::{with_current, with_running};
pub use handle::Task;
pub(crate) use info::{Spawn, TaskKey};
pub use info::{TaskId, TaskInfo, TaskState};
pub use join_error::JoinError;
pub(crate) use join_error::panic_message;
pub(super) use lend::lend;
pub use link::Canceller;
pub(crate) use link::{Completer, Control, Joiner, link};
pub(crate) use table::Tasks;
pub(super) use waker::WakeKey;
