//! monoio, on io_uring where the kernel allows it, with the channels of `local-sync`.

use std::ops::Range;
use std::time::Duration;
use std::{io, mem};

use local_sync::mpsc::bounded;
use monoio::buf::IoBuf;
use monoio::io::{AsyncReadRent, AsyncWriteRentExt};
use monoio::net::{TcpListener, TcpStream};
use monoio::task::JoinHandle;
use monoio::{FusionDriver, RuntimeBuilder, spawn};
use uvio_compare::echo::{Connection, Message, echo};
use uvio_compare::runtime::Runtime;

use crate::contender::{Api, Contender};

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

super::own_channel!(bounded::Tx<usize>, bounded::Rx<usize>, bounded::channel(1));

struct Stream(TcpStream, Vec<u8>);

impl Connection for Stream {
    async fn receive(&mut self) -> io::Result<usize> {
        let (read, buffer) = self.0.read(mem::take(&mut self.1)).await;
        self.1 = buffer;
        read
    }

    async fn send(&mut self, part: Range<usize>) -> io::Result<()> {
        let (written, part) = self.0.write_all(mem::take(&mut self.1).slice(part)).await;
        self.1 = part.into_inner();
        written.map(drop)
    }

    fn buffer(&self) -> &[u8] {
        &self.1
    }
}

pub async fn serve_echo(listener: std::net::TcpListener, message: Message) -> io::Result<()> {
    // io_uring waits for a blocking socket itself, and monoio's own listeners are such.
    listener.set_nonblocking(monoio::utils::is_legacy())?;
    let listener = TcpListener::from_std(listener)?;
    loop {
        let (stream, _) = listener.accept().await?;
        stream.set_nodelay(true)?;
        spawn(echo(Stream(stream, vec![0; message.buffer_size()]), message));
    }
}
