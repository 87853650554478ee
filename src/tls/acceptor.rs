use std::io;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use super::pem::Pem;
use super::rustls::{Error, ServerConfig};
use super::session::establish;
use super::settings::impl_settings;
use super::wire::Wire;
use super::{TlsStream, provider};
use crate::server::connection::ReadAhead;
use crate::server::{Connection, StreamReader, StreamWriter, streams};

/// The server's side of TLS. Clones are cheap. The [module](super) has an example.
///
/// For client certificates or several host names, convert it from an `Arc<ServerConfig>`.
#[derive(Clone)]
pub struct TlsAcceptor {
    config: Arc<ServerConfig>,
    handshake_timeout: Duration,
}

impl TlsAcceptor {
    /// Serves a chain of certificates, the server's own first, with that one's private key.
    ///
    /// # Errors
    ///
    /// [`InvalidData`](io::ErrorKind::InvalidData) if either is missing or malformed, or the key is
    /// encrypted or is not the certificate's.
    pub fn from_pem(chain: impl AsRef<[u8]>, key: impl AsRef<[u8]>) -> io::Result<Self> {
        let chain = Pem::given(chain.as_ref(), "the certificate text");
        Self::load(&chain, &Pem::given(key.as_ref(), "the key text"))
    }

    /// Like [`from_pem`](Self::from_pem), from two files or the same one twice. It blocks to read.
    ///
    /// # Errors
    ///
    /// Those of [`from_pem`](Self::from_pem) and of reading. Each names the file.
    pub fn from_pem_files(chain: impl AsRef<Path>, key: impl AsRef<Path>) -> io::Result<Self> {
        Self::load(&Pem::read(chain.as_ref())?, &Pem::read(key.as_ref())?)
    }

    fn load(chain: &Pem, key: &Pem) -> io::Result<Self> {
        let config = ServerConfig::builder_with_provider(provider())
            .with_safe_default_protocol_versions()
            .map_err(io::Error::other)?
            .with_no_client_auth()
            .with_single_cert(chain.certificates()?, key.private_key()?)
            .map_err(|error| match error {
                Error::InconsistentKeys(_) => key.invalid(format_args!(
                    "does not match the first certificate in {}",
                    chain.name
                )),
                Error::InvalidCertificate(_) => chain.invalid(format_args!("is unusable: {error}")),
                error => key.invalid(format_args!("is unusable: {error}")),
            })?;
        Ok(Arc::new(config).into())
    }

    /// Makes the server's handshake on an open stream. Cancelling it closes the stream.
    ///
    /// # Errors
    ///
    /// [`TimedOut`](io::ErrorKind::TimedOut); [`InvalidData`](io::ErrorKind::InvalidData), around a
    /// [`rustls::Error`](Error), if the two sides cannot agree; or the connection failed.
    pub async fn accept(&self, stream: impl Into<Connection>) -> io::Result<TlsStream> {
        self.handshake(stream.into(), ReadAhead::default()).await.map(TlsStream)
    }

    /// Like [`accept`](Self::accept), on streams that have been talking in the clear. Whatever the
    /// reader has buffered goes to the handshake, so it is neither lost nor taken for encrypted.
    ///
    /// # Errors
    ///
    /// Those of [`accept`](Self::accept), or the two halves are not of one connection.
    pub async fn start_tls(
        &self,
        reader: StreamReader,
        writer: StreamWriter,
    ) -> io::Result<(StreamReader, StreamWriter)> {
        streams::upgrade(reader, writer, |plain, ahead| self.handshake(plain, ahead)).await
    }

    pub(crate) async fn handshake(
        &self,
        plain: Connection,
        ahead: ReadAhead,
    ) -> io::Result<Connection> {
        let acceptor = futures_rustls::TlsAcceptor::from(self.config.clone());
        establish(self.handshake_timeout, acceptor.accept(Wire::new(plain, ahead))).await
    }
}

impl_settings!(TlsAcceptor, ServerConfig, "accept");
