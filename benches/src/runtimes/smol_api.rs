//! What the portable workloads use, as a smol program would write it.

use std::io::{self, PipeReader, PipeWriter};
use std::os::fd::AsFd;
use std::rc::Rc;

use futures::FutureExt;
use smol::Async;
use smol::lock::Mutex;

#[path = "borrowed.rs"]
mod borrowed;
#[path = "local_tasks.rs"]
mod local_tasks;

pub use borrowed::*;
pub use local_tasks::*;
pub use smol::channel::bounded as queue;
pub use smol::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
pub use smol::{fs, process};
pub use uvio_compare::echo::FuturesIo as Buffered;

pub type Sender = smol::channel::Sender<usize>;
pub type Receiver = smol::channel::Receiver<usize>;

/// `smol::net` wraps these same types in an `Arc`, which would add to each connection's cost.
pub mod net {
    pub type TcpListener = smol::Async<std::net::TcpListener>;
    pub type TcpStream = smol::Async<std::net::TcpStream>;
    pub type UdpSocket = smol::Async<std::net::UdpSocket>;
    pub type UnixListener = smol::Async<std::os::unix::net::UnixListener>;
}

pub trait FromStd<S: AsFd> {
    fn from_std(socket: S) -> io::Result<Async<S>> {
        Async::new(socket)
    }
}

impl<S: AsFd> FromStd<S> for Async<S> {}

pub trait SetNodelay {
    fn set_nodelay(&self, nodelay: bool) -> io::Result<()>;
}

impl SetNodelay for net::TcpStream {
    fn set_nodelay(&self, nodelay: bool) -> io::Result<()> {
        self.get_ref().set_nodelay(nodelay)
    }
}

pub async fn pipe() -> io::Result<(Async<PipeWriter>, Async<PipeReader>)> {
    let (reader, writer) = io::pipe()?;
    Ok((Async::new(writer)?, Async::new(reader)?))
}

pub fn shared_lock(value: usize) -> Rc<Mutex<usize>> {
    Rc::new(Mutex::new(value))
}

pub fn spawn_blocking<T: Send + 'static>(
    call: impl FnOnce() -> T + Send + 'static,
) -> impl Future<Output = io::Result<T>> {
    smol::unblock(call).map(Ok)
}
