//! What the portable workloads use, as a uvio program would write it.

use std::io;
use std::net::SocketAddr;
use std::path::Path;

use uvio::sync::{Lock, Queue};
use uvio::tls::{TlsAcceptor, TlsConnector, TlsStream};

use crate::workloads::certificate::{self, Configs};

#[path = "borrowed.rs"]
mod borrowed;

pub use std::convert::identity as hyper_io;
pub use std::marker::Send as Spawnable;

pub use borrowed::*;
pub use uvio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, copy};
pub use uvio::{
    create_task as spawn, create_task as detach, fs, net, process, to_thread as spawn_blocking,
};
pub use uvio_compare::echo::FuturesIo as Buffered;

pub async fn pipe() -> io::Result<(net::unix::pipe::Sender, net::unix::pipe::Receiver)> {
    net::unix::pipe::pipe()
}

pub async fn close(stream: &mut (impl AsyncWrite + Unpin)) -> io::Result<()> {
    stream.close().await
}

pub fn shared_lock(value: usize) -> Lock<usize> {
    Lock::new(value)
}

pub struct Sender(Queue<usize>);
pub struct Receiver(Queue<usize>);

pub fn queue(capacity: usize) -> (Sender, Receiver) {
    let queue = Queue::bounded(capacity);
    (Sender(queue.clone()), Receiver(queue))
}

impl Sender {
    pub fn send(&self, number: usize) -> impl Future<Output = Result<(), impl Sized>> {
        self.0.put(number)
    }
}

impl Receiver {
    pub fn recv(&mut self) -> impl Future<Output = Option<usize>> {
        self.0.get()
    }
}

pub async fn accept_tls(configs: &Configs, stream: net::TcpStream) -> io::Result<TlsStream> {
    TlsAcceptor::from(configs.server.clone()).accept(stream).await
}

pub async fn connect_tls(configs: &Configs, stream: net::TcpStream) -> io::Result<TlsStream> {
    TlsConnector::from(configs.client.clone()).connect(certificate::NAME, stream).await
}

pub async fn send_file(stream: &mut net::TcpStream, path: &Path) -> io::Result<u64> {
    stream.sendfile(fs::File::open(path).await?, 0, u64::MAX).await
}

pub async fn send_datagrams(
    socket: &net::UdpSocket,
    datagrams: &[(&[u8], Option<SocketAddr>)],
) -> io::Result<usize> {
    socket.send_batch(datagrams).await
}

pub async fn receive_datagrams(
    socket: &net::UdpSocket,
    buffers: &mut [Vec<u8>],
    received: &mut Vec<(usize, SocketAddr)>,
) -> io::Result<usize> {
    socket.recv_batch(buffers, received).await
}

// Each of these runs the futures as tasks, and adds up their results.

pub async fn gather(
    futures: impl Iterator<Item: Future<Output = usize> + 'static>,
) -> io::Result<usize> {
    Ok(uvio::gather(futures).await.into_iter().sum::<Result<_, _>>()?)
}

pub async fn wait(
    futures: impl Iterator<Item: Future<Output = usize> + 'static>,
) -> io::Result<usize> {
    let (done, _) = uvio::wait(futures.map(spawn)).await;
    let mut sum = 0;
    for task in done {
        sum += task.await?;
    }
    Ok(sum)
}

pub async fn as_completed(
    futures: impl Iterator<Item: Future<Output = usize> + 'static>,
) -> io::Result<usize> {
    let (mut tasks, mut sum) = (uvio::as_completed(futures.map(spawn)), 0);
    while let Some(joined) = tasks.next().await {
        sum += joined?;
    }
    Ok(sum)
}
