//! What the portable workloads use, as a tokio program would write it. `super::tokio` is either
//! real tokio or uvio-tokio.

use std::io;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use tokio_rustls::{TlsAcceptor, TlsConnector};
use uvio_compare::echo::{self, Message};

use super::tokio;
use crate::workloads::certificate::{self, Configs};

#[path = "borrowed.rs"]
mod borrowed;

pub use std::marker::Send as Spawnable;

pub use super::portable::sums::join_in_order as gather;
pub use borrowed::*;
pub use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, copy};
pub use tokio::sync::mpsc::channel as queue;
pub use tokio::task::{JoinSet, spawn, spawn as detach, spawn_blocking};
pub use tokio::{fs, net, process};

pub type Sender = tokio::sync::mpsc::Sender<usize>;
pub type Receiver = tokio::sync::mpsc::Receiver<usize>;

pub async fn pipe() -> io::Result<(net::unix::pipe::Sender, net::unix::pipe::Receiver)> {
    net::unix::pipe::pipe()
}

pub async fn close(stream: &mut (impl AsyncWrite + Unpin)) -> io::Result<()> {
    stream.shutdown().await
}

pub fn shared_lock(value: usize) -> Arc<tokio::sync::Mutex<usize>> {
    Arc::new(value.into())
}

pub fn block_on<T: 'static>(main: impl Future<Output = io::Result<T>> + 'static) -> io::Result<T> {
    let mut builder = tokio::runtime::Builder::new_current_thread();
    let runtime = builder.enable_all().build_local(Default::default())?;
    runtime.block_on(async { tokio::task::spawn_local(main).await? })
}

pub struct Buffered<S>(S, Vec<u8>);

impl<S> Buffered<S> {
    pub fn new(stream: S, message: Message) -> Self {
        Self(stream, vec![0; message.buffer_size()])
    }
}

impl<S: AsyncRead + AsyncWrite + Unpin> echo::Connection for Buffered<S> {
    fn receive(&mut self) -> impl Future<Output = io::Result<usize>> {
        self.0.read(&mut self.1)
    }

    fn send(&mut self, part: Range<usize>) -> impl Future<Output = io::Result<()>> {
        self.0.write_all(&self.1[part])
    }

    fn buffer(&self) -> &[u8] {
        &self.1
    }
}

pub fn hyper_io(stream: net::TcpStream) -> hyper_util::rt::TokioIo<net::TcpStream> {
    hyper_util::rt::TokioIo::new(stream)
}

pub async fn accept_tls(
    configs: &Configs,
    stream: net::TcpStream,
) -> io::Result<tokio_rustls::server::TlsStream<net::TcpStream>> {
    TlsAcceptor::from(configs.server.clone()).accept(stream).await
}

pub async fn connect_tls(
    configs: &Configs,
    stream: net::TcpStream,
) -> io::Result<tokio_rustls::client::TlsStream<net::TcpStream>> {
    let name = certificate::NAME.try_into().map_err(io::Error::other)?;
    TlsConnector::from(configs.client.clone()).connect(name, stream).await
}

/// tokio has no `sendfile`, so this copies, in pieces large enough not to hold it back.
pub async fn send_file(stream: &mut net::TcpStream, path: &Path) -> io::Result<u64> {
    let mut file = tokio::io::BufReader::with_capacity(256 * 1024, fs::File::open(path).await?);
    tokio::io::copy_buf(&mut file, stream).await
}

/// tokio has no batch calls, so this makes one call for each datagram.
pub async fn send_datagrams(
    socket: &net::UdpSocket,
    datagrams: &[(&[u8], Option<std::net::SocketAddr>)],
) -> io::Result<usize> {
    socket.send(datagrams[0].0).await.map(|_| 1)
}

pub async fn receive_datagrams(
    socket: &net::UdpSocket,
    buffers: &mut [Vec<u8>],
    received: &mut Vec<(usize, std::net::SocketAddr)>,
) -> io::Result<usize> {
    received.clear();
    received.push(socket.recv_from(&mut buffers[0]).await?);
    Ok(1)
}

// Each of these runs the futures as tasks, and adds up their results.

pub async fn wait(
    futures: impl Iterator<Item: Future<Output = usize> + Send + 'static>,
) -> io::Result<usize> {
    Ok(JoinSet::from_iter(futures).join_all().await.into_iter().sum())
}

pub async fn as_completed(
    futures: impl Iterator<Item: Future<Output = usize> + Send + 'static>,
) -> io::Result<usize> {
    let (mut tasks, mut sum) = (JoinSet::from_iter(futures), 0);
    while let Some(joined) = tasks.join_next().await {
        sum += joined?;
    }
    Ok(sum)
}
