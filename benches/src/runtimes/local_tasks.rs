//! Part of the `api` of smol, compio and monoio, which differ in what dropping or awaiting a task's
//! handle does.

use std::io;

use futures::FutureExt;
use uvio_compare::runtime::Runtime;

use super::super::Tasks;

/// Their tasks need not be `Send`.
pub use std::marker::Sized as Spawnable;

pub fn spawn<F: Future + 'static>(future: F) -> impl Future<Output = io::Result<F::Output>> {
    let failed = || io::Error::other("a task failed");
    Tasks::spawn(future).map(move |joined| Tasks::output(joined).ok_or_else(failed))
}

pub fn detach(future: impl Future + 'static) {
    Tasks::detach(Tasks::spawn(future));
}
