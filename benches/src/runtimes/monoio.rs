//! monoio, on io_uring where the kernel allows it, with the channels of `local-sync`.
#![expect(clippy::duplicate_mod, reason = "one source is compiled for each runtime")]

use std::io;
use std::time::Duration;

use monoio::task::JoinHandle;
use monoio::{FusionDriver, RuntimeBuilder, spawn};
use uvio_compare::runtime::Runtime;

use crate::contender::{Api, Contender};

#[path = "monoio_api.rs"]
pub mod api;

/// Not `threads`: it needs the `sync` feature, which would slow every waker on the other rows.
#[path = "../workloads/portable"]
pub mod portable {
    pub mod datagrams;
    pub mod files;
    pub mod queue;
    pub mod sockets;
    pub mod sums;

    use super::api;
}

pub use portable::sockets::serve_echo;

pub const API: Api = Api::Other(Contender::Monoio);

pub fn block_on<T: 'static>(main: impl Future<Output = io::Result<T>> + 'static) -> io::Result<T> {
    let mut runtime = RuntimeBuilder::<FusionDriver>::new().enable_timer().build()?;
    runtime.block_on(async { spawn(main).await })
}

pub struct Tasks;

impl Runtime for Tasks {
    type Task<T: 'static> = JoinHandle<T>;

    fn spawn<F: Future + 'static>(future: F) -> JoinHandle<F::Output> {
        spawn(future)
    }

    fn output<T: 'static>(joined: T) -> Option<T> {
        Some(joined)
    }

    fn sleep(duration: Duration) -> impl Future + 'static {
        monoio::time::sleep(duration)
    }
}

super::own_channel!(api::Sender, api::Receiver, api::queue(1));
