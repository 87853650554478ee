//! Serving a tower service on the accept loop.

use std::error::Error;
use std::future::poll_fn;
use std::pin::pin;
use std::rc::Rc;
use std::task::Poll;
use std::time::Duration;

use futures_util::TryFutureExt;
use hyper::body::{Body, Incoming};
use hyper::service::{Service as _, service_fn};
use hyper::{Request, Response};
use hyper_util::server::conn::auto;
use hyper_util::service::TowerToHyperService;
use tower_service::Service;

use super::lease::{Leased, lease};
use crate::Exception;
use crate::compat::hyper::{Executor, Timer};
use crate::server::{Connection, Listener, Server, ServerBuilder, ShutdownSignal};

const HEADER_TIMEOUT: Duration = Duration::from_secs(30);
/// hyper adds a timeout to the time without checking for overflow.
const LONGEST_TIMEOUT: Duration = Duration::from_hours(10 * 365 * 24);

type BoxError = Box<dyn Error + Send + Sync>;

/// A tower service that answers HTTP requests, such as axum's `Router`. It is cloned for each
/// request. Neither it nor its futures and bodies need be `Send`.
pub trait HttpService:
    Service<Request<Incoming>, Response = Response<Self::Body>, Error: Into<BoxError>> + Clone + 'static
{
    /// The body of its responses.
    type Body: Body<Error: Into<BoxError>> + 'static;
}

impl<S, B> HttpService for S
where
    S: Service<Request<Incoming>, Response = Response<B>, Error: Into<BoxError>> + Clone + 'static,
    B: Body<Error: Into<BoxError>> + 'static,
{
    type Body = B;
}

/// Starts serving HTTP/1 and HTTP/2 on a TCP or Unix listener, with the default settings of
/// [`Builder`]. The [module](super) has an example.
///
/// [`Server::shutdown`] closes the idle connections and lets the requests in hand finish. An upgraded
/// connection, such as a WebSocket, counts as open until it is dropped.
///
/// An error from the service goes to the exception handler, and ends that HTTP/1 connection or
/// HTTP/2 stream. A client's faults end its connection and are not reported.
///
/// # Panics
///
/// If no loop is running on this thread.
#[track_caller]
pub fn serve(listener: impl Into<Listener>, service: impl HttpService) -> Server {
    Builder::new().serve(listener, service)
}

/// The settings of an HTTP server.
///
/// ```
/// use axum::routing::get;
/// use axum::{Extension, Router};
/// use std::net::SocketAddr;
///
/// # uvio::run(async {
/// let greet = async |Extension(peer): Extension<Option<SocketAddr>>| format!("hello, {peer:?}");
/// let app = Router::new().route("/", get(greet));
/// let server = uvio::compat::http::Builder::new()
///     .max_connections(10_000)
///     .serve_with(uvio::TcpListener::bind("127.0.0.1:0").await?, move |connection, _| {
///         app.clone().layer(Extension(connection.peer_addr().ok()))
///     });
/// # std::io::Result::Ok(()) }).unwrap();
/// ```
#[derive(Clone, Debug)]
#[must_use = "a builder does nothing until it serves"]
pub struct Builder {
    server: ServerBuilder,
    hyper: auto::Builder<Executor>,
}

impl Default for Builder {
    fn default() -> Self {
        let mut hyper = auto::Builder::new(Executor);
        hyper.http1().timer(Timer);
        // The extended CONNECT method is how HTTP/2 carries a WebSocket.
        hyper.http2().timer(Timer).enable_connect_protocol();
        Self { server: Server::builder(), hyper }.header_timeout(HEADER_TIMEOUT)
    }
}

impl Builder {
    /// Starts from the default settings.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets how long an HTTP/1 client may take to send a request's head, counted from the connection
    /// or the last response. An HTTP/2 client that is silent for that long is pinged, and has as
    /// long again to answer. The default is 30 seconds.
    pub fn header_timeout(mut self, limit: Duration) -> Self {
        let limit = limit.min(LONGEST_TIMEOUT);
        self.hyper.http1().header_read_timeout(limit);
        self.hyper.http2().keep_alive_interval(limit).keep_alive_timeout(limit);
        self
    }

    /// As [`ServerBuilder::max_connections`]. Upgraded connections count too.
    ///
    /// # Panics
    ///
    /// If `limit` is zero.
    #[track_caller]
    pub fn max_connections(self, limit: usize) -> Self {
        Self { server: self.server.max_connections(limit), ..self }
    }

    /// Serves HTTPS. Unless `acceptor` has [its own list](crate::tls::TlsAcceptor::alpn), it offers
    /// HTTP/2 and HTTP/1.1.
    #[cfg(feature = "tls")]
    pub fn tls(self, acceptor: crate::tls::TlsAcceptor) -> Self {
        Self { server: self.server.tls(acceptor.alpn_by_default(&super::ALPN)), ..self }
    }

    /// Changes hyper's own settings, such as its limits on headers, buffers and streams.
    pub fn configure(mut self, change: impl FnOnce(&mut auto::Builder<Executor>)) -> Self {
        change(&mut self.hyper);
        self
    }

    /// Like [`serve`], with these settings.
    ///
    /// # Panics
    ///
    /// If no loop is running on this thread.
    #[track_caller]
    pub fn serve(self, listener: impl Into<Listener>, service: impl HttpService) -> Server {
        self.serve_with(listener, move |_, _| service.clone())
    }

    /// Like [`serve`](Self::serve), with a service that `make` returns for each connection. That is
    /// how handlers learn the peer's address or certificate, or that a long response should end.
    ///
    /// # Panics
    ///
    /// If no loop is running on this thread.
    #[track_caller]
    pub fn serve_with<S: HttpService>(
        self,
        listener: impl Into<Listener>,
        mut make: impl FnMut(&Connection, &ShutdownSignal) -> S + 'static,
    ) -> Server {
        let hyper = Rc::new(self.hyper);
        self.server.serve(listener, move |connection, shutdown| {
            let (hyper, service) = (hyper.clone(), make(&connection, &shutdown));
            async move {
                let (connection, lease) = lease(connection);
                answer_requests(&hyper, connection, service, shutdown).await;
                lease.ended().await;
                Ok(())
            }
        })
    }
}

async fn answer_requests(
    hyper: &auto::Builder<Executor>,
    connection: Leased,
    service: impl HttpService,
    shutdown: ShutdownSignal,
) {
    let service = TowerToHyperService::new(service);
    let service = service_fn(move |request| service.call(request).map_err(report));
    let mut serving = pin!(hyper.serve_connection_with_upgrades(connection, service));
    let mut requested = pin!(shutdown.requested());
    // Each poll of the signal takes a lock. One is enough, since a task keeps its waker.
    let mut is_listening = false;
    let has_ended = poll_fn(|cx| {
        // hyper goes first, so that it takes up a request that came before the shutdown.
        if serving.as_mut().poll(cx).is_ready() {
            return Poll::Ready(true);
        }
        if is_listening && !shutdown.is_requested() {
            return Poll::Pending;
        }
        is_listening = true;
        requested.as_mut().poll(cx).map(|()| false)
    });
    if !has_ended.await {
        serving.as_mut().graceful_shutdown();
        let _client_fault = serving.await;
    }
}

fn report(error: impl Into<BoxError>) -> &'static str {
    const MESSAGE: &str = "an HTTP service failed";
    Exception::new(MESSAGE).with_error(error).raise();
    MESSAGE
}
