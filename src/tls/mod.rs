//! TLS 1.2 and 1.3 through [`rustls`], on the ring provider. It needs the `tls` feature.
//!
//! A [`TlsConnector`] is the client's side and a [`TlsAcceptor`] the server's. Either turns a TCP or
//! Unix stream into a [`TlsStream`], which streams and protocols take like any other.
//!
//! ```
//! use uvio::server::{Listener, Server};
//! use uvio::tls::{TlsAcceptor, TlsConnector};
//!
//! # let made = rcgen::generate_simple_self_signed(["localhost".into()]).unwrap();
//! # let (certificate, key) = (made.cert.pem(), made.signing_key.serialize_pem());
//! # uvio::run(async {
//! let server = Server::builder()
//!     .tls(TlsAcceptor::from_pem(&certificate, &key)?)
//!     .serve_streams(Listener::bind("127.0.0.1:0").await?, async |_, mut writer| {
//!         writer.write("secret\n").await
//!     });
//!
//! // `TlsConnector::new()` trusts the system's roots instead.
//! let connector = TlsConnector::trusting_pem(&certificate)?;
//! let port = server.local_addr()?.port();
//! let (mut reader, _writer) = connector.open_connection("localhost", port).await?;
//! assert_eq!(reader.readline().await?, b"secret\n");
//! # std::io::Result::Ok(()) }).unwrap();
//! ```

mod acceptor;
mod connector;
mod pem;
mod session;
mod settings;
mod stream;
mod wire;

use std::sync::Arc;

pub use acceptor::TlsAcceptor;
pub use connector::TlsConnector;
pub(crate) use connector::server_name;
pub use rustls;
pub(crate) use session::Session;
pub use stream::TlsStream;

/// The cryptography that uvio uses, for building a `rustls` configuration of your own with
/// `builder_with_provider`. No process-wide provider is needed, and none is installed.
///
/// ring has no post-quantum key exchange. A configuration built on another provider works too.
#[allow(deprecated, reason = "rustls flags ring for lacking post-quantum algorithms")]
pub fn provider() -> Arc<rustls::crypto::CryptoProvider> {
    Arc::new(rustls::crypto::ring::default_provider())
}
