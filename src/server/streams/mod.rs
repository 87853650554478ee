//! asyncio's streams: a reader and a writer for each connection.

mod reader;
mod writer;

use std::io;
#[cfg(unix)]
use std::path::Path;
use std::sync::Arc;

pub use reader::{LimitOverrun, StreamReader};
pub use writer::StreamWriter;

use super::{Connection, Listener, Server, ShutdownSignal};
use crate::lock::Mutex;
use crate::net::ToSocketAddrs;

/// The connection closes when both halves have let go of it.
type Shared = Arc<Mutex<Connection>>;

pub(crate) fn split(
    connection: Connection,
    shutdown: ShutdownSignal,
) -> (StreamReader, StreamWriter) {
    let shared = Arc::new(Mutex::new(connection));
    (StreamReader::new(shared.clone(), shutdown), StreamWriter::new(shared))
}

/// Puts a new layer, such as TLS, under a reader and its writer. `wrap` also gets the reader's
/// unread bytes.
#[cfg(feature = "tls")]
pub(crate) async fn upgrade<F: Future<Output = io::Result<Connection>>>(
    reader: StreamReader,
    mut writer: StreamWriter,
    wrap: impl FnOnce(Connection, super::connection::ReadAhead) -> F,
) -> io::Result<(StreamReader, StreamWriter)> {
    if !Arc::ptr_eq(&reader.connection, &writer.connection) {
        let why = "the reader and the writer belong to different connections";
        return Err(io::Error::new(io::ErrorKind::InvalidInput, why));
    }
    writer.owes_eof = false;
    drop(writer);
    let limit = reader.limit();
    let shared = Arc::into_inner(reader.connection).expect("a connection has only two halves");
    let (mut new_reader, writer) =
        split(wrap(shared.into_inner(), reader.ahead).await?, reader.shutdown);
    new_reader.set_limit(limit);
    Ok((new_reader, writer))
}

impl Connection {
    /// Splits it into a reader and a writer, which may go to different tasks.
    pub fn into_streams(self) -> (StreamReader, StreamWriter) {
        split(self, ShutdownSignal::NEVER)
    }
}

/// Connects over TCP. The [module](crate::server) has an example.
///
/// # Errors
///
/// Those of [`TcpStream::connect`](crate::net::TcpStream::connect).
pub async fn open_connection(
    address: impl ToSocketAddrs,
) -> io::Result<(StreamReader, StreamWriter)> {
    Connection::connect(address).await.map(Connection::into_streams)
}

/// Connects to a Unix socket.
///
/// # Errors
///
/// Those of [`UnixStream::connect`](crate::net::UnixStream::connect).
#[cfg(unix)]
pub async fn open_unix_connection(
    path: impl AsRef<Path>,
) -> io::Result<(StreamReader, StreamWriter)> {
    Ok(Connection::from(crate::net::UnixStream::connect(path).await?).into_streams())
}

/// Listens on all that `address` resolves to, and runs `handler` in a task for each connection. The
/// [module](crate::server) has an example, and [`Server::builder`] has settings.
///
/// # Errors
///
/// Those of [`Listener::bind`].
pub async fn start_server<H, F>(address: impl ToSocketAddrs, handler: H) -> io::Result<Server>
where
    H: FnMut(StreamReader, StreamWriter) -> F + 'static,
    F: Future<Output = io::Result<()>> + 'static,
{
    Ok(Server::builder().serve_streams(Listener::bind(address).await?, handler))
}

/// Like [`start_server`], on a new socket file that is removed when the server closes.
///
/// # Errors
///
/// Those of [`Listener::bind_unix`].
#[cfg(unix)]
pub async fn start_unix_server<H, F>(path: impl AsRef<Path>, handler: H) -> io::Result<Server>
where
    H: FnMut(StreamReader, StreamWriter) -> F + 'static,
    F: Future<Output = io::Result<()>> + 'static,
{
    Ok(Server::builder().serve_streams(Listener::bind_unix(path)?, handler))
}
