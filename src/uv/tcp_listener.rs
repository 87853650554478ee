use std::cell::Cell;
use std::io::{self, ErrorKind};
use std::net::SocketAddr;
use std::os::fd::OwnedFd;
use std::rc::Rc;
use std::sync::{Arc, Weak};
use std::time::Duration;

use socket2::{Domain, SockRef, Socket, Type};

use super::event_loop::Core;
use super::tcp::internet_address;
use super::{Loop, Poll, PollEvents, Tcp, Timer, closed};

/// How long a listener rests when a connection was not, or could not be, accepted.
const REST: Duration = Duration::from_millis(50);

/// A TCP listener. It closes like a handle.
///
/// It is a [`Poll`] and not `uv_listen`, which hides errors and drops every waiting connection when
/// descriptors run out.
///
/// ```
/// use uvio::uv::{Loop, RunMode, TcpListener};
///
/// let event_loop = Loop::new()?;
/// let listener = TcpListener::bind(&event_loop, ([127, 0, 0, 1], 0).into())?;
/// listener.listen(128, |listener| {
///     let stream = listener.accept().unwrap();
///     stream.write("hello", |_, written| written.unwrap()).unwrap();
///     listener.close();
/// })?;
/// let client = std::net::TcpStream::connect(listener.local_addr()?)?;
/// event_loop.run(RunMode::Default)?;
/// assert_eq!(std::io::read_to_string(client)?, "hello");
/// # std::io::Result::Ok(())
/// ```
#[derive(Clone)]
pub struct TcpListener(Rc<Inner>);

struct Inner {
    core: Rc<Core>,
    /// The poll handle owns the socket, so that both close together.
    socket: Weak<OwnedFd>,
    poll: Poll,
    rest: Timer,
    progressed: Cell<bool>,
}

impl TcpListener {
    /// Binds to `address`, with `SO_REUSEADDR`.
    ///
    /// # Errors
    ///
    /// The address is in use or not this machine's, or descriptors have run out.
    pub fn bind(event_loop: &Loop, address: SocketAddr) -> io::Result<Self> {
        let socket = Socket::new(Domain::for_address(address), Type::STREAM, None)?;
        socket.set_nonblocking(true)?;
        socket.set_reuse_address(true)?;
        socket.bind(&address.into())?;
        let owned = Arc::new(OwnedFd::from(socket));
        let socket = Arc::downgrade(&owned);
        let poll = Poll::new(event_loop, owned, |_, _| {})?;
        let resting = poll.clone();
        let rest = Timer::new(event_loop, move |_| drop(resting.start(PollEvents::READABLE)))?;
        let core = event_loop.core.clone();
        Ok(Self(Rc::new(Inner { core, socket, poll, rest, progressed: Cell::new(false) })))
    }

    /// Listens, and calls `callback`, in place of any earlier one, while connections wait.
    ///
    /// If the callback does not [`accept`](Self::accept), or that fails, the connection stays
    /// queued and the next call comes 50 ms later.
    ///
    /// # Errors
    ///
    /// The listener is closed, or another socket listens on its address.
    pub fn listen(
        &self,
        backlog: u32,
        mut callback: impl FnMut(&Self) + 'static,
    ) -> io::Result<()> {
        SockRef::from(&self.socket()?).listen(backlog.try_into().unwrap_or(i32::MAX))?;
        self.0.poll.start(PollEvents::READABLE)?;
        let inner = Rc::downgrade(&self.0);
        self.0.poll.set_callback(move |poll, _| {
            let Some(listener) = inner.upgrade().map(Self) else { return };
            listener.0.progressed.set(false);
            callback(&listener);
            if !listener.0.progressed.get() || !poll.is_active() {
                poll.stop();
                // This fails only if the callback closed the listener.
                let _ = listener.0.rest.start(REST);
            }
        });
        Ok(())
    }

    /// Takes a waiting connection.
    ///
    /// # Errors
    ///
    /// [`WouldBlock`](ErrorKind::WouldBlock) if there is none. Otherwise the listener is closed or
    /// not listening, the client gave up, or descriptors have run out.
    pub fn accept(&self) -> io::Result<Tcp> {
        let accepted = SockRef::from(&self.socket()?).accept();
        let failure = accepted.as_ref().err().map(io::Error::kind);
        if matches!(failure, None | Some(ErrorKind::WouldBlock | ErrorKind::ConnectionAborted)) {
            self.0.progressed.set(true);
        }
        Tcp::adopt(&self.0.core, accepted?.0.into())
    }

    /// The address that the listener is bound to.
    ///
    /// # Errors
    ///
    /// The listener is closed.
    pub fn local_addr(&self) -> io::Result<SocketAddr> {
        internet_address(SockRef::from(&self.socket()?).local_addr()?)
    }

    /// Closes the listener for every clone, and drops its callback.
    pub fn close(&self) {
        self.0.rest.close();
        self.0.poll.close();
    }

    /// Whether the listener, or its loop, has been closed.
    pub fn is_closed(&self) -> bool {
        self.0.poll.is_closed()
    }

    /// Sets whether the loop keeps running while this listens. At first it does.
    pub fn set_keeps_alive(&self, keeps_alive: bool) {
        self.0.poll.set_keeps_alive(keeps_alive);
        self.0.rest.set_keeps_alive(keeps_alive);
    }

    fn socket(&self) -> io::Result<Arc<OwnedFd>> {
        self.0.socket.upgrade().ok_or_else(closed)
    }
}

impl std::fmt::Debug for TcpListener {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("TcpListener").field("address", &self.local_addr().ok()).finish()
    }
}
