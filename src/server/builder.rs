//! A server's settings, and the ways to start it.

use std::cell::RefCell;
use std::io;
use std::rc::Rc;

use super::accept::Acceptor;
use super::{Connection, Listener, Server, ShutdownSignal, StreamReader, StreamWriter, streams};

/// The settings of a [`Server`].
///
/// ```
/// use uvio::server::{Listener, Server};
///
/// # uvio::run(async {
/// let listener = Listener::bind("127.0.0.1:0").await?;
/// let server = Server::builder()
///     .max_connections(1000)
///     .serve_streams(listener, async |_, mut writer| writer.write("hello\n").await);
/// # std::io::Result::Ok(()) }).unwrap();
/// ```
#[derive(Clone, Debug, Default)]
#[must_use = "a builder does nothing until it serves"]
pub struct ServerBuilder {
    max_connections: Option<usize>,
    #[cfg(feature = "tls")]
    tls: Option<crate::tls::TlsAcceptor>,
}

impl ServerBuilder {
    /// Handles at most `limit` connections at a time. Further clients wait in the kernel's backlog.
    /// By default only the process's descriptors set a limit.
    ///
    /// # Panics
    ///
    /// If `limit` is zero.
    #[track_caller]
    pub fn max_connections(mut self, limit: usize) -> Self {
        assert!(limit > 0, "a server needs room for at least one connection");
        self.max_connections = Some(limit);
        self
    }

    /// Has each connection make a TLS handshake, in its own task, before the handler gets it.
    /// Failed handshakes go to the exception handler, at most one in 10 seconds.
    #[cfg(feature = "tls")]
    pub fn tls(mut self, acceptor: crate::tls::TlsAcceptor) -> Self {
        self.tls = Some(acceptor);
        self
    }

    /// Starts serving. Each connection gets a task that calls `handler` and awaits its future. The
    /// other `serve_` methods are built on this one.
    ///
    /// # Panics
    ///
    /// If no loop is running on this thread.
    #[track_caller]
    pub fn serve<H, F>(self, listener: impl Into<Listener>, handler: H) -> Server
    where
        H: FnMut(Connection, ShutdownSignal) -> F + 'static,
        F: Future<Output = io::Result<()>> + 'static,
    {
        let listener = listener.into();
        let addresses = listener.local_addrs().unwrap_or_default();
        let handler = Rc::new(RefCell::new(handler));
        #[cfg(feature = "tls")]
        let tls = self.tls.map(|tls| Rc::new((tls, super::throttle::Throttle::default())));
        let serve = move |connection, shutdown| {
            let handler = handler.clone();
            #[cfg(feature = "tls")]
            let tls = tls.clone();
            async move {
                #[cfg(feature = "tls")]
                let connection = match tls.as_deref() {
                    None => connection,
                    // Boxed, or every plain connection's task would have room for a handshake.
                    Some((tls, failures)) => match Box::pin(tls.accept(connection)).await {
                        Ok(stream) => stream.into(),
                        Err(error) => {
                            failures.raise("a client's TLS handshake failed", error);
                            return Ok(());
                        }
                    },
                };
                let handling = handler.borrow_mut()(connection, shutdown);
                handling.await
            }
        };
        let limit = self.max_connections.unwrap_or(usize::MAX);
        Server::new(Acceptor::spawn(listener, limit, serve), addresses)
    }

    /// Starts serving with a reader and a writer for each connection, as
    /// [`start_server`](crate::start_server) does.
    ///
    /// # Panics
    ///
    /// If no loop is running on this thread.
    #[track_caller]
    pub fn serve_streams<H, F>(self, listener: impl Into<Listener>, mut handler: H) -> Server
    where
        H: FnMut(StreamReader, StreamWriter) -> F + 'static,
        F: Future<Output = io::Result<()>> + 'static,
    {
        self.serve(listener, move |connection, shutdown| {
            let (reader, writer) = streams::split(connection, shutdown);
            handler(reader, writer)
        })
    }
}
