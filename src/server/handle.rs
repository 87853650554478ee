//! The handle to a running server.

use std::net::SocketAddr;
use std::rc::Rc;
use std::time::Duration;
use std::{fmt, io};

use super::ServerBuilder;
use super::accept::Acceptor;
use super::connection::no_ip_address;
use crate::time::timeout;

/// A server that is accepting connections, each into a task of its own.
///
/// A handler's error or panic goes to the exception handler and ends only its own connection. When
/// accepting fails, as when the process is out of descriptors, the server reports that at most once
/// in 10 seconds, and tries again after a pause that grows from 5 to 250 ms.
///
/// Clones are handles to the same server, and dropping the last one [closes](Self::close) it.
///
/// ```
/// # uvio::run(async {
/// let server = uvio::start_server("127.0.0.1:0", async |_, mut writer| writer.write("hi").await);
/// let server = server.await?;
/// assert!(server.is_serving());
/// server.shutdown(std::time::Duration::from_secs(5)).await?;
/// assert!(!server.is_serving());
/// # std::io::Result::Ok(()) }).unwrap();
/// ```
#[derive(Clone)]
#[must_use = "a server closes when it is dropped"]
pub struct Server {
    acceptor: Rc<CloseOnDrop>,
    addresses: Rc<[SocketAddr]>,
}

struct CloseOnDrop(Rc<Acceptor>);

impl Drop for CloseOnDrop {
    fn drop(&mut self) {
        self.0.close();
    }
}

impl Server {
    /// Starts from the default settings.
    pub fn builder() -> ServerBuilder {
        ServerBuilder::default()
    }

    pub(super) fn new(acceptor: Rc<Acceptor>, addresses: Vec<SocketAddr>) -> Self {
        Self { acceptor: Rc::new(CloseOnDrop(acceptor)), addresses: addresses.into() }
    }

    /// The first of a TCP server's [addresses](Self::local_addrs).
    ///
    /// # Errors
    ///
    /// [`Unsupported`](io::ErrorKind::Unsupported) on a Unix socket.
    pub fn local_addr(&self) -> io::Result<SocketAddr> {
        self.addresses.first().copied().ok_or_else(no_ip_address)
    }

    /// The IP addresses that it listens on, or did until it closed. A Unix server has none.
    pub fn local_addrs(&self) -> &[SocketAddr] {
        &self.addresses
    }

    /// Whether it has not been closed.
    pub fn is_serving(&self) -> bool {
        !self.acceptor.0.closed.is_set()
    }

    /// How many connections are being handled.
    pub fn connections(&self) -> usize {
        self.acceptor.0.connections()
    }

    /// Waits until the server is closed. It does not wait for the connections.
    ///
    /// # Cancellation
    ///
    /// As in asyncio, dropping the future closes the server.
    pub fn serve_forever(&self) -> impl Future<Output = ()> + use<> {
        let server = scopeguard::guard(self.clone(), |server| server.close());
        async move { server.acceptor.0.closed.wait().await }
    }

    /// Stops listening and releases the addresses. The connections that it has accepted go on.
    pub fn close(&self) {
        self.acceptor.0.close();
    }

    /// Waits until the server is closed and its last connection has ended. An idle client can make
    /// that take for ever: [`shutdown`](Self::shutdown) has a deadline. It is safe to cancel.
    pub async fn wait_closed(&self) {
        self.acceptor.0.finished.wait().await;
    }

    /// Shuts down gracefully. It accepts the clients that wait in the backlog, as far as the
    /// connection limit allows, closes, and [tells](super::ShutdownSignal) each connection. Those
    /// that have not ended after `grace` are cancelled, and their sockets closed at once.
    ///
    /// # Errors
    ///
    /// [`TimedOut`](io::ErrorKind::TimedOut), with their number, if any had to be cancelled. Either
    /// way none is left.
    ///
    /// # Cancellation
    ///
    /// The server stays closed, and its connections go on without a deadline.
    pub async fn shutdown(&self, grace: Duration) -> io::Result<()> {
        let acceptor = &self.acceptor.0;
        acceptor.accept_backlog();
        acceptor.close();
        acceptor.shutdown.set();
        if timeout(grace, self.wait_closed()).await.is_ok() {
            return Ok(());
        }
        let late = self.connections();
        acceptor.cut_off_connections();
        self.wait_closed().await;
        let message = format!("cancelled {late} connection(s) still open after {grace:?}");
        Err(io::Error::new(io::ErrorKind::TimedOut, message))
    }
}

impl fmt::Debug for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Server")
            .field("addresses", &self.addresses)
            .field("serving", &self.is_serving())
            .field("connections", &self.connections())
            .finish()
    }
}
