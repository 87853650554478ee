use std::io;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use super::pem::Pem;
use super::rustls::pki_types::ServerName;
use super::rustls::{ClientConfig, RootCertStore};
use super::session::establish;
use super::settings::impl_settings;
use super::wire::Wire;
use super::{TlsStream, provider};
use crate::server::connection::ReadAhead;
use crate::server::{Connection, StreamReader, StreamWriter, streams};

/// The client's side of TLS, which verifies the server's certificate and name. The [module](super)
/// has an example.
///
/// Make one and clone it: clones are cheap, and share the sessions that can be resumed. For a
/// client certificate, convert it from an `Arc<ClientConfig>`.
#[derive(Clone)]
pub struct TlsConnector {
    config: Arc<ClientConfig>,
    handshake_timeout: Duration,
}

impl TlsConnector {
    /// Trusts the system's root certificates, or those that `SSL_CERT_FILE` and `SSL_CERT_DIR`
    /// name. It blocks while it reads them.
    ///
    /// # Errors
    ///
    /// [`NotFound`](io::ErrorKind::NotFound) if there is no usable one.
    pub fn new() -> io::Result<Self> {
        let found = rustls_native_certs::load_native_certs();
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(found.certs);
        if roots.is_empty() {
            let cause = found.errors.first().map(|error| format!(" ({error})")).unwrap_or_default();
            let message = format!(
                "the system has no root certificates{cause}: install them, or use `trusting_pem`"
            );
            return Err(io::Error::new(io::ErrorKind::NotFound, message));
        }
        Self::trusting(roots)
    }

    /// Trusts only the certificates in `roots`.
    ///
    /// # Errors
    ///
    /// [`InvalidData`](io::ErrorKind::InvalidData) if there is none, or one is malformed.
    pub fn trusting_pem(roots: impl AsRef<[u8]>) -> io::Result<Self> {
        Self::load(&Pem::given(roots.as_ref(), "the certificate text"))
    }

    /// Like [`trusting_pem`](Self::trusting_pem), from a file. It blocks to read.
    ///
    /// # Errors
    ///
    /// Those of [`trusting_pem`](Self::trusting_pem) and of reading. Each names the file.
    pub fn trusting_pem_file(roots: impl AsRef<Path>) -> io::Result<Self> {
        Self::load(&Pem::read(roots.as_ref())?)
    }

    fn load(pem: &Pem) -> io::Result<Self> {
        let mut roots = RootCertStore::empty();
        for root in pem.certificates()? {
            roots.add(root).map_err(|error| pem.invalid(format_args!("is unusable: {error}")))?;
        }
        Self::trusting(roots)
    }

    fn trusting(roots: RootCertStore) -> io::Result<Self> {
        let config = ClientConfig::builder_with_provider(provider())
            .with_safe_default_protocol_versions()
            .map_err(io::Error::other)?
            .with_root_certificates(roots)
            .with_no_client_auth();
        Ok(Arc::new(config).into())
    }

    /// Makes the client's handshake on an open stream, with a server that must prove to be `name`:
    /// a host name or an IP address. Cancelling it closes the stream.
    ///
    /// # Errors
    ///
    /// [`InvalidInput`](io::ErrorKind::InvalidInput) for a malformed name;
    /// [`InvalidData`](io::ErrorKind::InvalidData), around a [`rustls::Error`](super::rustls::Error),
    /// if the certificate is refused or the two sides cannot agree;
    /// [`TimedOut`](io::ErrorKind::TimedOut); or the connection failed.
    pub async fn connect(
        &self,
        name: &str,
        stream: impl Into<Connection>,
    ) -> io::Result<TlsStream> {
        self.handshake(server_name(name)?, stream.into(), ReadAhead::default()).await.map(TlsStream)
    }

    /// [`open_connection`](crate::open_connection) over TLS.
    ///
    /// # Errors
    ///
    /// Those of [`Connection::connect`] and of [`connect`](Self::connect).
    pub async fn open_connection(
        &self,
        host: &str,
        port: u16,
    ) -> io::Result<(StreamReader, StreamWriter)> {
        let (name, plain) = (server_name(host)?, Connection::connect((host, port)).await?);
        self.handshake(name, plain, ReadAhead::default()).await.map(Connection::into_streams)
    }

    /// Like [`connect`](Self::connect), on streams that have been talking in the clear. Whatever the
    /// reader has buffered goes to the handshake, so it is neither lost nor taken for encrypted.
    ///
    /// # Errors
    ///
    /// Those of [`connect`](Self::connect), or the two halves are not of one connection.
    pub async fn start_tls(
        &self,
        name: &str,
        reader: StreamReader,
        writer: StreamWriter,
    ) -> io::Result<(StreamReader, StreamWriter)> {
        let name = server_name(name)?;
        streams::upgrade(reader, writer, |plain, ahead| self.handshake(name, plain, ahead)).await
    }

    pub(crate) async fn handshake(
        &self,
        name: ServerName<'static>,
        plain: Connection,
        ahead: ReadAhead,
    ) -> io::Result<Connection> {
        let connector = futures_rustls::TlsConnector::from(self.config.clone());
        establish(self.handshake_timeout, connector.connect(name, Wire::new(plain, ahead))).await
    }
}

pub(crate) fn server_name(name: &str) -> io::Result<ServerName<'static>> {
    ServerName::try_from(name.to_owned()).map_err(|_| {
        let message = format!("{name:?} is neither a host name nor an IP address");
        io::Error::new(io::ErrorKind::InvalidInput, message)
    })
}

impl_settings!(TlsConnector, ClientConfig, "offer");
