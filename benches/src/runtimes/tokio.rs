//! tokio's current-thread runtime. It is built as a `LocalRuntime`, which runs tasks that are not
//! `Send` on the same scheduler, without the extra layer of a `LocalSet`.

use std::time::Duration;

use ::tokio;
use tokio::task::{JoinError, JoinHandle};
use uvio_compare::runtime::Runtime;

use crate::contender::{Api, Contender};

#[path = "tokio_api.rs"]
pub mod api;
#[path = "../workloads/portable/mod.rs"]
pub mod portable;
#[path = "../workloads/workers.rs"]
pub mod workers;

pub use api::block_on;
pub use portable::sockets::serve_echo;

pub const API: Api = Api::Other(Contender::Tokio);

pub struct Tasks;

impl Runtime for Tasks {
    type Task<T: 'static> = JoinHandle<T>;

    fn spawn<F: Future + 'static>(future: F) -> JoinHandle<F::Output> {
        tokio::task::spawn_local(future)
    }

    fn output<T: 'static>(joined: Result<T, JoinError>) -> Option<T> {
        joined.ok()
    }

    fn sleep(duration: Duration) -> impl Future + 'static {
        tokio::time::sleep(duration)
    }
}

super::own_channel!(api::Sender, api::Receiver, api::queue(1));
