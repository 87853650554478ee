//! compio, on io_uring where the kernel allows it. It has no channel of its own.

use std::ops::Range;
use std::time::Duration;
use std::{io, mem};

use compio::BufResult;
use compio::buf::{IntoInner, IoBuf};
use compio::io::{AsyncRead, AsyncWriteExt};
use compio::net::{TcpListener, TcpStream};
use compio::runtime::{JoinHandle, spawn};
use uvio_compare::echo::{Connection, Message, echo};
use uvio_compare::runtime::Runtime;

use crate::contender::{Api, Contender};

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

struct Stream(TcpStream, Vec<u8>);

impl Connection for Stream {
    async fn receive(&mut self) -> io::Result<usize> {
        let BufResult(read, buffer) = self.0.read(mem::take(&mut self.1)).await;
        self.1 = buffer;
        read
    }

    async fn send(&mut self, part: Range<usize>) -> io::Result<()> {
        let BufResult(written, part) = self.0.write_all(mem::take(&mut self.1).slice(part)).await;
        self.1 = part.into_inner();
        written
    }

    fn buffer(&self) -> &[u8] {
        &self.1
    }
}

pub async fn serve_echo(listener: std::net::TcpListener, message: Message) -> io::Result<()> {
    // io_uring waits for a blocking socket itself, and compio's own listeners are such.
    let is_io_uring = compio::runtime::Runtime::with_current(|it| it.driver_type().is_iouring());
    listener.set_nonblocking(!is_io_uring)?;
    let listener = TcpListener::from_std(listener)?;
    loop {
        let (stream, _) = listener.accept().await?;
        stream.set_nodelay(true)?;
        spawn(echo(Stream(stream, vec![0; message.buffer_size()]), message)).detach();
    }
}
