//! Several loops, each on its own thread, behind one port.

use std::net::{SocketAddr, ToSocketAddrs};
use std::num::NonZero;
use std::pin::pin;
use std::sync::{Arc, OnceLock, mpsc};
use std::thread::{self, JoinHandle};
use std::time::Duration;
use std::{fmt, io};

use futures_util::future::select;
use socket2::SockRef;

use super::latch::Latch;
use super::{Listener, Server};
use crate::net::TcpListener;
use crate::scheduler::task::panic_message;

/// [Starts](Workers::start) one worker for each core that the process may use.
///
/// ```
/// use uvio::Server;
///
/// let workers = uvio::serve_on_every_core("127.0.0.1:0", async |listener| {
///     Ok(Server::builder().serve_streams(listener, async |_, mut writer| writer.write("hi").await))
/// })?;
/// let reply = std::io::read_to_string(std::net::TcpStream::connect(workers.local_addr())?)?;
/// assert_eq!(reply, "hi");
/// workers.shutdown(std::time::Duration::from_secs(5))?;
/// # Ok::<(), std::io::Error>(())
/// ```
///
/// # Errors
///
/// Those of [`Workers::start`].
pub fn serve_on_every_core(
    address: impl ToSocketAddrs,
    serve: impl AsyncFn(Listener) -> io::Result<Server> + Send + Sync + 'static,
) -> io::Result<Workers> {
    Workers::start(thread::available_parallelism().map_or(1, NonZero::get), address, serve)
}

/// Threads that each run a [`Server`] on a loop of their own, behind one TCP port. See
/// [`serve_on_every_core`] for an example.
///
/// On Linux each has its own socket, and the kernel spreads the clients (`SO_REUSEPORT`). Other
/// systems do not spread them that way, so there the workers accept from one socket.
///
/// Its methods block, so from a task call them through [`to_thread`](crate::to_thread). Dropping it
/// is a [`shutdown`](Self::shutdown) with no grace.
#[must_use = "the workers stop when this is dropped"]
pub struct Workers {
    addresses: Vec<SocketAddr>,
    threads: Vec<JoinHandle<io::Result<()>>>,
    stop: Arc<Stop>,
}

#[derive(Default)]
struct Stop {
    grace: OnceLock<Duration>,
    requested: Latch,
}

impl Workers {
    /// Binds `address` as [`Listener::bind`] does, and starts `count` threads, whose loops the policy
    /// chooses. Each calls `serve` with its listener. Returns when all are serving. With port 0 they
    /// share one free port.
    ///
    /// # Errors
    ///
    /// `count` is zero; the address cannot be bound, even if its holder is another set of workers;
    /// or a thread, a loop or a call of `serve` failed or panicked. No worker is left running.
    pub fn start(
        count: usize,
        address: impl ToSocketAddrs,
        serve: impl AsyncFn(Listener) -> io::Result<Server> + Send + Sync + 'static,
    ) -> io::Result<Self> {
        if count == 0 {
            return Err(io::Error::new(
                io::ErrorKind::InvalidInput,
                "at least one worker is needed",
            ));
        }
        let first = TcpListener::bind_resolved(&Vec::from_iter(address.to_socket_addrs()?))?;
        let addresses = first.iter().map(TcpListener::local_addr).collect::<io::Result<_>>()?;
        let mut listeners = (1..count)
            .map(|_| first.iter().map(bind_beside).collect())
            .collect::<io::Result<Vec<_>>>()?;
        listeners.push(first);

        let serve = Arc::new(serve);
        let mut workers = Self { addresses, threads: Vec::new(), stop: Arc::default() };
        let mut starts = Vec::new();
        for (index, listener) in listeners.into_iter().enumerate() {
            let (serve, stop) = (serve.clone(), workers.stop.clone());
            let (started, start) = mpsc::channel();
            let work = move || {
                crate::try_run(async {
                    let server = serve(Listener::tcp(listener)).await?;
                    // Nobody listens if another worker has failed, and then `stop` is set.
                    let _ = started.send(());
                    stop.serve_until_requested(&server).await
                })?
            };
            workers.threads.push(thread::Builder::new().name(format!("uvio-{index}")).spawn(work)?);
            starts.push(start);
        }
        match starts.iter().position(|start| start.recv().is_err()) {
            None => Ok(workers),
            Some(failed) => join(workers.threads.remove(failed)).map(|()| workers),
        }
    }

    /// The first of their [addresses](Self::local_addrs).
    pub fn local_addr(&self) -> SocketAddr {
        self.addresses[0]
    }

    /// The addresses that all of them listen on.
    pub fn local_addrs(&self) -> &[SocketAddr] {
        &self.addresses
    }

    /// Has each worker [shut down](Server::shutdown) its server, which first takes in the clients
    /// that wait in its backlog, and waits for the threads to end.
    ///
    /// # Errors
    ///
    /// The first failure of any worker, such as connections that outlasted `grace`.
    pub fn shutdown(self, grace: Duration) -> io::Result<()> {
        self.stop.request(grace);
        self.join()
    }

    /// Waits until every worker's server has been closed from within and has finished, which for
    /// most programs is never.
    ///
    /// # Errors
    ///
    /// The first failure of any worker.
    pub fn join(mut self) -> io::Result<()> {
        self.threads.drain(..).map(join).fold(Ok(()), Result::and)
    }
}

impl Stop {
    fn request(&self, grace: Duration) {
        self.grace.get_or_init(|| grace);
        self.requested.set();
    }

    async fn serve_until_requested(&self, server: &Server) -> io::Result<()> {
        select(pin!(self.requested.wait()), pin!(server.wait_closed())).await;
        server.shutdown(self.grace.get().copied().unwrap_or_default()).await
    }
}

fn join(thread: JoinHandle<io::Result<()>>) -> io::Result<()> {
    thread.join().unwrap_or_else(|panic| {
        Err(io::Error::other(format!("a worker panicked: {:?}", panic_message(&*panic))))
    })
}

/// The first socket offers to share its port only once it has it. Asking earlier would let it join
/// another program's group, where it should fail or, with port 0, choose another port.
#[cfg(linux_fast)]
fn bind_beside(first: &TcpListener) -> io::Result<TcpListener> {
    use crate::net::TcpSocket;

    let (address, first) = (first.local_addr()?, SockRef::from(first));
    first.set_reuse_port(true)?;
    let socket = TcpSocket::for_address(address)?;
    socket.set_reuseaddr(true)?;
    socket.set_reuseport(true)?;
    if address.is_ipv6() {
        SockRef::from(&socket).set_only_v6(first.only_v6()?)?;
    }
    socket.bind(address)?;
    // The kernel lowers it to its own limit.
    socket.listen(u32::MAX)
}

#[cfg(not(linux_fast))]
fn bind_beside(first: &TcpListener) -> io::Result<TcpListener> {
    TcpListener::from_std(SockRef::from(first).try_clone()?.into())
}

impl Drop for Workers {
    fn drop(&mut self) {
        self.stop.request(Duration::ZERO);
        for error in self.threads.drain(..).filter_map(|thread| join(thread).err()) {
            // Cancelled connections are what a drop asks for.
            if error.kind() != io::ErrorKind::TimedOut {
                crate::Exception::new("a worker failed").with_error(error).raise();
            }
        }
    }
}

impl fmt::Debug for Workers {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Workers")
            .field("addresses", &self.addresses)
            .field("count", &self.threads.len())
            .finish_non_exhaustive()
    }
}
