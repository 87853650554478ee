//! compio, on io_uring where the kernel allows it. It has no channel of its own.
#![expect(clippy::duplicate_mod, reason = "one source is compiled for each runtime")]

use std::io;
use std::time::Duration;

use compio::runtime::{JoinHandle, spawn};
use uvio_compare::runtime::Runtime;

use crate::contender::{Api, Contender};

#[path = "compio_api.rs"]
pub mod api;

#[path = "../workloads/portable"]
pub mod portable {
    pub mod datagrams;
    pub mod files;
    pub mod lock;
    pub mod pipes;
    pub mod sockets;
    pub mod sums;
    pub mod threads;

    use super::api;
}

pub use portable::sockets::serve_echo;

pub const API: Api = Api::Other(Contender::Compio);

pub fn block_on<T: 'static>(main: impl Future<Output = io::Result<T>> + 'static) -> io::Result<T> {
    let joined = compio::runtime::Runtime::new()?.block_on(async { spawn(main).await });
    joined.map_err(|_| io::Error::other("the main task failed"))?
}

pub struct Tasks;

impl Runtime for Tasks {
    type Task<T: 'static> = JoinHandle<T>;

    fn spawn<F: Future + 'static>(future: F) -> JoinHandle<F::Output> {
        spawn(future)
    }

    fn output<T: 'static>(joined: <JoinHandle<T> as Future>::Output) -> Option<T> {
        joined.ok()
    }

    fn detach<T: 'static>(task: JoinHandle<T>) {
        task.detach();
    }

    fn sleep(duration: Duration) -> impl Future + 'static {
        compio::time::sleep(duration)
    }
}
