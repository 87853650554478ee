use std::cell::{Cell, RefCell, UnsafeCell};
use std::net::{SocketAddr, TcpStream};
use std::os::fd::{AsRawFd, BorrowedFd, IntoRawFd, OwnedFd};
use std::rc::Rc;
use std::{io, slice};

use socket2::{Domain, SockAddr, SockRef, Socket, Type};

use super::descriptor::{above_stdio, check_stream_socket};
use super::event_loop::Core;
use super::handle::{Handle, Kind, handle_type};
use super::request::submit;
use super::{Loop, check, ffi, internals, watcher};
use crate::sys::sigpipe;

const READ_BUFFER_SIZE: usize = 64 * 1024;

handle_type! {
    /// A TCP stream.
    ///
    /// A connect, write or shutdown holds the stream open until it ends, so dropping the last clone
    /// loses no bytes. [`close`](Self::close) does not wait: those callbacks get `ECANCELED`. If the
    /// kernel refuses the watch that one of them needs, the stream closes and they get that error.
    ///
    /// ```
    /// use uvio::uv::{Loop, RunMode, Tcp};
    ///
    /// let server = std::net::TcpListener::bind("127.0.0.1:0")?;
    /// let event_loop = Loop::new()?;
    /// Tcp::connect(&event_loop, server.local_addr()?, |stream, connected| {
    ///     connected.unwrap();
    ///     stream.write("hello", |_, written| written.unwrap()).unwrap();
    /// })?;
    /// event_loop.run(RunMode::Default)?;
    /// assert_eq!(std::io::read_to_string(server.accept()?.0)?, "hello");
    /// # std::io::Result::Ok(())
    /// ```
    Tcp(State)
}

struct State {
    /// libuv takes a shutdown during a connect for the end of that connect, so both wait for this.
    connected: Cell<bool>,
    /// The error with which the kernel refused to watch the stream.
    refusal: Cell<Option<i32>>,
}

impl Kind for State {
    type Raw = ffi::uv_tcp_t;
    type Callback = dyn FnMut(&Tcp, io::Result<&[u8]>);
    const TYPE: ffi::uv_handle_type = ffi::uv_handle_type_UV_TCP;
}

impl Tcp {
    /// Takes over a connected stream, and makes it non-blocking.
    ///
    /// # Errors
    ///
    /// `stream` was made from a descriptor that is not a stream socket.
    pub fn open(event_loop: &Loop, stream: TcpStream) -> io::Result<Self> {
        check_stream_socket(&stream)?;
        Self::adopt(&event_loop.core, stream.into())
    }

    /// Starts to connect. The stream can be read and written once `done` is told of success.
    ///
    /// # Errors
    ///
    /// The connect failed at once, as when descriptors have run out. Then `done` is not called.
    pub fn connect(
        event_loop: &Loop,
        address: SocketAddr,
        done: impl FnOnce(&Self, io::Result<()>) + 'static,
    ) -> io::Result<Self> {
        let socket = Socket::new(Domain::for_address(address), Type::STREAM, None)?;
        let tcp = Self::adopt(&event_loop.core, socket.into())?;
        tcp.0.state.connected.set(false);
        let (raw, address) = (tcp.0.raw()?, SockAddr::from(address));
        let done = tcp.completion(|tcp, result| {
            tcp.0.state.connected.set(result.is_ok());
            done(tcp, result);
        });
        // SAFETY: the address is only read during the call (rules 3 and 4).
        unsafe {
            submit(&tcp.0.core, done, |request, on_done| {
                ffi::uv_tcp_connect(request, raw, address.as_ptr().cast(), on_done)
            })?;
        }
        tcp.watch_for_request();
        Ok(tcp)
    }

    /// Gives libuv a descriptor that is known to be a stream socket.
    pub(super) fn adopt(core: &Rc<Core>, socket: OwnedFd) -> io::Result<Self> {
        let socket = above_stdio(socket)?;
        sigpipe::opt_out(SockRef::from(&socket));
        let state = State { connected: Cell::new(true), refusal: Cell::new(None) };
        // SAFETY: this is the init function of a TCP handle (rules 1 and 2).
        let handle = unsafe { Handle::new(core, state, |uv, raw| internals::tcp_init(uv, raw))? };
        // SAFETY: the socket is ours alone, and libuv's from here if this succeeds (rules 3 and 5).
        check(unsafe { ffi::uv_tcp_open(handle.raw()?, socket.as_raw_fd()) })?;
        let _ = socket.into_raw_fd();
        Ok(Self(handle))
    }

    /// Passes what arrives to `callback`, in place of any earlier one. Reading stops at the end of
    /// the stream, which is an empty slice, or at an error.
    ///
    /// # Errors
    ///
    /// The stream is closed, not connected or has failed, or the kernel refuses to watch it.
    pub fn read_start(
        &self,
        callback: impl FnMut(&Self, io::Result<&[u8]>) + 'static,
    ) -> io::Result<()> {
        self.start_reading()?;
        self.0.set_callback(Some(Rc::new(RefCell::new(callback))));
        Ok(())
    }

    /// Stops reading, and drops the callback.
    pub fn read_stop(&self) {
        if let Ok(raw) = self.0.raw() {
            // SAFETY: rule 3.
            unsafe { ffi::uv_read_stop(raw.cast()) };
            self.0.set_callback(None);
        }
    }

    /// Writes all of `bytes` after any earlier writes, and calls `done` once the kernel has them.
    /// The queue has no limit, so wait for `done` before writing much more.
    ///
    /// # Errors
    ///
    /// The stream is closed, not connected or shut down, or `bytes` exceeds libuv's limit of just
    /// under 2 GiB. Then `done` is not called.
    pub fn write(
        &self,
        bytes: impl Into<Vec<u8>>,
        done: impl FnOnce(&Self, io::Result<()>) + 'static,
    ) -> io::Result<()> {
        let mut bytes = bytes.into();
        let stream = self.stream()?;
        let buffer = ffi::uv_buf_t { base: bytes.as_mut_ptr().cast(), len: bytes.len() };
        let held = (bytes, sigpipe::Blocked::new());
        let done = self.completion(move |tcp, result| {
            drop(held);
            done(tcp, result);
        });
        // SAFETY: libuv copies `buffer`, and `done` owns the bytes behind it (rules 3 and 4).
        unsafe {
            submit(&self.0.core, done, |request, on_done| {
                ffi::uv_write(request, stream, &buffer, 1, on_done)
            })?;
        }
        self.watch_for_request();
        Ok(())
    }

    /// Ends the writing half once the queued writes are out. Reading goes on.
    ///
    /// # Errors
    ///
    /// The stream is closed, not connected or already shut down. Then `done` is not called.
    pub fn shutdown(&self, done: impl FnOnce(&Self, io::Result<()>) + 'static) -> io::Result<()> {
        let (stream, done) = (self.stream()?, self.completion(done));
        // SAFETY: rules 3 and 4.
        unsafe {
            submit(&self.0.core, done, |request, on_done| {
                ffi::uv_shutdown(request, stream, on_done)
            })
        }
    }

    /// The address of this end.
    ///
    /// # Errors
    ///
    /// The stream is closed.
    pub fn local_addr(&self) -> io::Result<SocketAddr> {
        self.with_socket(|socket| internet_address(socket.local_addr()?))
    }

    /// The address of the other end.
    ///
    /// # Errors
    ///
    /// The stream is closed or not connected.
    pub fn peer_addr(&self) -> io::Result<SocketAddr> {
        self.with_socket(|socket| internet_address(socket.peer_addr()?))
    }

    /// Sets `TCP_NODELAY`.
    ///
    /// # Errors
    ///
    /// The stream is closed.
    pub fn set_nodelay(&self, nodelay: bool) -> io::Result<()> {
        self.with_socket(|socket| socket.set_tcp_nodelay(nodelay))
    }

    /// The pointer to pass to libuv, if the stream is open (rule 3) and connected.
    fn stream(&self) -> io::Result<*mut ffi::uv_stream_t> {
        let raw = self.0.raw()?;
        if self.0.state.connected.get() {
            Ok(raw.cast())
        } else {
            Err(rustix::io::Errno::NOTCONN.into())
        }
    }

    /// Binds a request's callback to a clone of the stream, which holds it open.
    fn completion<F: FnOnce(&Self, io::Result<()>)>(
        &self,
        done: F,
    ) -> impl FnOnce(io::Result<()>) + use<F> {
        let tcp = self.clone();
        move |result| {
            let refusal = tcp.0.state.refusal.get().map(io::Error::from_raw_os_error);
            done(&tcp, result.map_err(|error| refusal.unwrap_or(error)));
        }
    }

    fn with_socket<T>(&self, call: impl FnOnce(&Socket) -> io::Result<T>) -> io::Result<T> {
        let mut number = -1;
        // SAFETY: the socket is open while the handle is, and `call` is never user code (rules 3
        // and 5).
        let socket = unsafe {
            check(ffi::uv_fileno(self.0.raw()?.cast(), &mut number))?;
            BorrowedFd::borrow_raw(number)
        };
        call(&SockRef::from(&socket))
    }

    fn start_reading(&self) -> io::Result<()> {
        // SAFETY: rules 3 and 5.
        unsafe { watcher::start_reading(self.stream()?.cast(), Some(on_alloc), Some(on_read)) }
    }

    /// Commits the watch that a request has begun. A request cannot be taken back, so a refusal
    /// closes the stream, and is what its requests end with.
    fn watch_for_request(&self) {
        let Ok(raw) = self.0.raw() else { return };
        // SAFETY: the handle is open (rule 3), and is closed after an error.
        if let Err(error) = unsafe {
            watcher::commit(self.0.core.raw, &raw mut (*raw).io_watcher, watcher::Trigger::Level)
        } {
            self.0.state.refusal.set(error.raw_os_error());
            self.close();
        }
    }

    fn has_unread_bytes(&self) -> bool {
        self.with_socket(|socket| Ok(rustix::io::ioctl_fionread(socket)?)).is_ok_and(|n| n > 0)
    }
}

pub(super) fn internet_address(address: SockAddr) -> io::Result<SocketAddr> {
    let message = "the socket has no internet address";
    address.as_socket().ok_or_else(|| io::Error::new(io::ErrorKind::InvalidInput, message))
}

unsafe extern "C" fn on_alloc(raw: *mut ffi::uv_handle_t, _: usize, buffer: *mut ffi::uv_buf_t) {
    let lend = |handle: Handle<State>| {
        let allocate = || (0..READ_BUFFER_SIZE).map(|_| UnsafeCell::new(0)).collect();
        let bytes = handle.core.read_buffer.get_or_init(allocate);
        let base = UnsafeCell::raw_get(bytes.as_ptr()).cast();
        // SAFETY: libuv passes a place to fill. No other read is using the bytes (rule 7).
        unsafe { buffer.write(ffi::uv_buf_t { base, len: bytes.len() }) };
    };
    // SAFETY: rule 2.
    unsafe { Handle::enter(raw, lend) }
}

unsafe extern "C" fn on_read(
    raw: *mut ffi::uv_stream_t,
    size: isize,
    buffer: *const ffi::uv_buf_t,
) {
    const EOF: isize = ffi::uv_errno_t_UV_EOF as isize;
    let deliver = |handle| {
        let tcp = Tcp(handle);
        let result = match size {
            0 => return, // The read would have blocked.
            // SAFETY: libuv filled this much of our buffer, and no read starts meanwhile (rule 7).
            1.. => Ok(unsafe { slice::from_raw_parts((*buffer).base.cast(), size as usize) }),
            // libuv makes an EOF of a hang-up that it polled before reading began.
            EOF if tcp.has_unread_bytes() && tcp.start_reading().is_ok() => return,
            EOF => Ok(&[][..]),
            _ => Err(io::Error::from_raw_os_error(-size as i32)),
        };
        tcp.0.call(|callback| callback(&tcp, result));
    };
    // SAFETY: rule 2.
    unsafe { Handle::enter(raw, deliver) }
}
