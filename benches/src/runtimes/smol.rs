//! smol: one `LocalExecutor` under `block_on`, with `Async` sockets.
#![expect(clippy::duplicate_mod, reason = "one source is compiled for each runtime")]

use std::io;
use std::time::Duration;

use smol::{LocalExecutor, Task, Timer};
use uvio_compare::runtime::Runtime;

use crate::contender::{Api, Contender};

#[path = "smol_api.rs"]
pub mod api;

#[path = "../workloads/portable"]
pub mod portable {
    pub mod datagrams;
    pub mod files;
    pub mod lock;
    pub mod pipes;
    pub mod queue;
    pub mod sockets;
    pub mod threads;

    use super::api;
}

pub use portable::sockets::serve_echo;

pub const API: Api = Api::Other(Contender::Smol);

thread_local! {
    /// Leaked, so that exit does not drop tasks while the thread's storage is going away.
    static EXECUTOR: &'static LocalExecutor<'static> = Box::leak(Box::default());
}

pub fn block_on<T: 'static>(main: impl Future<Output = io::Result<T>> + 'static) -> io::Result<T> {
    EXECUTOR.with(|executor| smol::block_on(executor.run(executor.spawn(main))))
}

pub struct Tasks;

impl Runtime for Tasks {
    type Task<T: 'static> = Task<T>;

    fn spawn<F: Future + 'static>(future: F) -> Task<F::Output> {
        EXECUTOR.with(|executor| executor.spawn(future))
    }

    fn output<T: 'static>(joined: T) -> Option<T> {
        Some(joined)
    }

    fn detach<T: 'static>(task: Task<T>) {
        task.detach();
    }

    fn sleep(duration: Duration) -> impl Future + 'static {
        Timer::after(duration)
    }
}

super::own_channel!(api::Sender, api::Receiver, api::queue(1));
