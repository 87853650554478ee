//! hyper-util's pooled client, on our sockets.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use hyper::Uri;
use hyper::body::Body;
use hyper_util::client::legacy::Client;
use hyper_util::client::legacy::connect::{self, Connected};

use super::target::Target;
use crate::compat::hyper::{Executor, Timer};
use crate::server::Connection;
use crate::time::timeout;
#[cfg(feature = "tls")]
use crate::tls::TlsConnector;

/// A pooled client whose tasks and timers are on the running loop. `B` is the type of the request
/// bodies. The [module](super) has an example.
///
/// For other settings, give [`Executor`], [`Timer`] and a [`Connector`] to hyper-util's builder.
pub fn client<B: Body<Data: Send> + Send>(connector: Connector) -> Client<Connector, B> {
    Client::builder(Executor).timer(Timer).pool_timer(Timer).build(connector)
}

/// Opens connections for hyper-util's client. Names are looked up and their addresses raced as in
/// [`TcpStream::connect`](crate::TcpStream::connect), and `TCP_NODELAY` is set.
///
/// It speaks `http`, and `https` once it has been given `tls`, which needs the feature of that name.
/// Any other URI fails with [`Unsupported`](io::ErrorKind::Unsupported) before anything is sent.
///
/// ```
/// use uvio::compat::http::{Connector, client};
///
/// let connector = Connector::new().connect_timeout(std::time::Duration::from_secs(5));
/// let client = client::<String>(connector);
/// ```
#[derive(Clone, Debug, Default)]
#[must_use = "a connector does nothing until a client has it"]
pub struct Connector {
    connect_timeout: Option<Duration>,
    #[cfg(feature = "tls")]
    tls: Option<TlsConnector>,
}

impl Connector {
    /// A connector for `http` alone, with no timeout but the system's.
    pub fn new() -> Self {
        Self::default()
    }

    /// Limits the time for the look-up, the connection and the TLS handshake together.
    pub fn connect_timeout(mut self, limit: Duration) -> Self {
        self.connect_timeout = Some(limit);
        self
    }

    /// Speaks `https` too. Unless `tls` has [its own list](TlsConnector::alpn), it offers HTTP/2 and
    /// HTTP/1.1, and the client uses the one that the server picks.
    #[cfg(feature = "tls")]
    pub fn tls(mut self, tls: TlsConnector) -> Self {
        self.tls = Some(tls.alpn_by_default(&super::ALPN));
        self
    }

    async fn connect(&self, target: &Target<'_>) -> io::Result<Connection> {
        let plain = Connection::connect((target.host, target.port));
        if !target.is_secure {
            return plain.await;
        }
        #[cfg(feature = "tls")]
        if let Some(tls) = &self.tls {
            return tls.connect(target.host, plain.await?).await.map(Connection::from);
        }
        let message = "https needs uvio's `tls` feature and a call of `Connector::tls`";
        Err(io::Error::new(io::ErrorKind::Unsupported, message))
    }
}

impl tower_service::Service<Uri> for Connector {
    type Response = Connection;
    type Error = io::Error;
    type Future = Pin<Box<dyn Future<Output = io::Result<Connection>> + Send>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, uri: Uri) -> Self::Future {
        let this = self.clone();
        Box::pin(async move {
            let target = Target::of(&uri)?;
            let connecting = this.connect(&target);
            let Some(limit) = this.connect_timeout else { return connecting.await };
            timeout(limit, connecting).await.map_err(|_| {
                let message = format!("no connection to {} within {limit:?}", target.host);
                io::Error::new(io::ErrorKind::TimedOut, message)
            })?
        })
    }
}

impl connect::Connection for Connection {
    fn connected(&self) -> Connected {
        #[cfg(feature = "tls")]
        if self.tls().is_some_and(|session| session.alpn_protocol() == Some(b"h2")) {
            return Connected::new().negotiated_h2();
        }
        Connected::new()
    }
}
