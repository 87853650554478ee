use super::rustls::CommonState;
use crate::server::connection::link::{Link, impl_io_through_link};
use crate::server::{Connection, StreamReader, StreamWriter};

/// An encrypted stream, made by a [`TlsConnector`](super::TlsConnector) or a
/// [`TlsAcceptor`](super::TlsAcceptor). It has the same I/O traits as
/// [`TcpStream`](crate::net::TcpStream).
///
/// While the peer is slow it holds up to 64 KiB that a write has accepted. Flushing and closing
/// send that, and so does dropping it, as for any [`Connection`].
///
/// Closing or dropping it tells the peer that the stream is complete (`close_notify`), except
/// during a panic. If the peer leaves without saying so, reads fail with
/// [`UnexpectedEof`](std::io::ErrorKind::UnexpectedEof), since the data may have been cut short.
#[derive(Debug)]
pub struct TlsStream(pub(super) Connection);

impl TlsStream {
    /// What the handshake agreed on: the version, the ALPN protocol, the peer's certificates.
    pub fn session(&self) -> &CommonState {
        self.0.tls().expect("it is made only from a session")
    }

    /// The connection, for its addresses and socket options.
    pub fn connection(&self) -> &Connection {
        &self.0
    }

    /// Splits it into a reader and a writer, which may go to different tasks.
    pub fn into_streams(self) -> (StreamReader, StreamWriter) {
        self.0.into_streams()
    }
}

impl_io_through_link!(TlsStream, |stream| stream.0.link_mut());

impl Connection {
    /// What the TLS handshake agreed on, if there was one.
    pub fn tls(&self) -> Option<&CommonState> {
        match self.link() {
            Link::Tls(session) => Some(session.state()),
            _ => None,
        }
    }
}

impl From<TlsStream> for Connection {
    fn from(stream: TlsStream) -> Self {
        stream.0
    }
}
