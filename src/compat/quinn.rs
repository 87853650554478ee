//! QUIC: quinn on a loop of ours.
//!
//! The system calls are quinn-udp's, so ECN, segment offload and batched receives work as they do
//! on tokio. quinn needs none of its `runtime-` features.
//!
//! ```
//! use uvio::compat::quinn::Runtime;
//!
//! fn client(config: quinn::EndpointConfig) -> std::io::Result<quinn::Endpoint> {
//!     let socket = std::net::UdpSocket::bind("127.0.0.1:0")?;
//!     quinn::Endpoint::new(config, None, socket, Runtime::current()?)
//! }
//! ```

use std::fmt;
use std::io::{self, IoSliceMut};
use std::net::{SocketAddr, UdpSocket};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Instant;

use futures_core::Stream;
use futures_util::stream;
use pin_project_lite::pin_project;
use quinn::udp::{RecvMeta, Transmit, UdpSocketState};
use quinn::{AsyncTimer, AsyncUdpSocket, UdpPoller};
use socket2::SockRef;

use crate::event_loop::{Events, Kind};
use crate::scheduler::io::Source;
use crate::time::{self, Sleep};
use crate::{Error, LoopHandle, get_running_loop};

/// Runs an endpoint and its connections on one loop. Any thread may use their handles. The
/// [module](self) has an example.
#[derive(Clone, Debug)]
pub struct Runtime(LoopHandle);

impl Runtime {
    /// The runtime of the running loop, in the form that `quinn::Endpoint::new` takes.
    ///
    /// # Errors
    ///
    /// [`Error::NoRunningLoop`] outside a task or callback. Convert a [`LoopHandle`] there.
    pub fn current() -> Result<Arc<Self>, Error> {
        Ok(Arc::new(get_running_loop()?.handle().into()))
    }
}

impl From<LoopHandle> for Runtime {
    fn from(handle: LoopHandle) -> Self {
        Self(handle)
    }
}

impl quinn::Runtime for Runtime {
    fn new_timer(&self, deadline: Instant) -> Pin<Box<dyn AsyncTimer>> {
        Box::pin(time::sleep_until(deadline))
    }

    fn spawn(&self, future: Pin<Box<dyn Future<Output = ()> + Send>>) {
        // A closed loop drops the future, as it has dropped the endpoint's own, which quinn reports.
        let _ = self.0.detach(future);
    }

    fn wrap_udp_socket(&self, socket: UdpSocket) -> io::Result<Arc<dyn AsyncUdpSocket>> {
        // This also makes the socket non-blocking.
        let state = UdpSocketState::new((&socket).into())?;
        Ok(Arc::new(Socket { source: Source::new(socket, Kind::Other), state }))
    }

    fn now(&self) -> Instant {
        time::Instant::now().into()
    }
}

impl AsyncTimer for Sleep {
    fn reset(self: Pin<&mut Self>, deadline: Instant) {
        Sleep::reset(self, deadline.into());
    }

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        Future::poll(self, cx)
    }
}

#[derive(Debug)]
struct Socket {
    source: Source,
    state: UdpSocketState,
}

impl AsyncUdpSocket for Socket {
    fn create_io_poller(self: Arc<Self>) -> Pin<Box<dyn UdpPoller>> {
        // Ready unless a send has blocked. Each connection has a poller, so each needs its own seat.
        let turns = stream::unfold(self, async |socket| {
            let turn = socket.source.io(Events::WRITE, || Ok(())).await;
            Some((turn, socket))
        });
        Box::pin(Poller { turns })
    }

    fn try_send(&self, transmit: &Transmit<'_>) -> io::Result<()> {
        let send = || self.state.send(self.source.descriptor().into(), transmit);
        self.source.try_io(Events::WRITE, send)
    }

    fn poll_recv(
        &self,
        cx: &mut Context<'_>,
        bufs: &mut [IoSliceMut<'_>],
        meta: &mut [RecvMeta],
    ) -> Poll<io::Result<usize>> {
        self.source.poll_io(cx, Events::READ, || {
            // An error here is about one datagram or one peer, and would end the whole endpoint.
            self.state.recv(self.source.descriptor().into(), bufs, meta).map_err(
                |error| match error.kind() {
                    io::ErrorKind::WouldBlock => error,
                    _ => io::ErrorKind::Interrupted.into(),
                },
            )
        })
    }

    fn local_addr(&self) -> io::Result<SocketAddr> {
        let address = SockRef::from(self.source.descriptor()).local_addr()?;
        address.as_socket().ok_or_else(|| io::Error::other("the socket has no IP address"))
    }

    fn max_transmit_segments(&self) -> usize {
        self.state.max_gso_segments()
    }

    fn max_receive_segments(&self) -> usize {
        self.state.gro_segments()
    }

    fn may_fragment(&self) -> bool {
        self.state.may_fragment()
    }
}

pin_project! {
    struct Poller<S> {
        #[pin]
        turns: S,
    }
}

impl<S: Stream<Item = io::Result<()>> + Send + Sync + 'static> UdpPoller for Poller<S> {
    fn poll_writable(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.project().turns.poll_next(cx).map(|turn| turn.expect("the turns never end"))
    }
}

impl<S> fmt::Debug for Poller<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Poller").finish_non_exhaustive()
    }
}
