//! asyncio's `start_tls` for transports.

use std::io;

use super::Transport;
use crate::server::connection::ReadAhead;
use crate::tls::{TlsAcceptor, TlsConnector, server_name};

impl Transport {
    /// Turns the connection into the server's side of TLS, from this call on.
    ///
    /// - What has been written leaves first, as it is. What is written later waits for the
    ///   handshake, and is encrypted.
    /// - `unread` is the input that the protocol has been given and has not used, such as what
    ///   follows a `STARTTLS` line. It came unprotected, so the protocol must not act on it: it goes
    ///   to the handshake, which fails unless it is the start of one.
    /// - The next input is decrypted, and comes after
    ///   [`tls_established`](super::Protocol::tls_established). A task can wait for the handshake
    ///   with [`flush`](Self::flush).
    /// - If the handshake fails or [times out](TlsAcceptor::handshake_timeout), `connection_lost`
    ///   gets the error.
    ///
    /// ```
    /// use std::io;
    /// use uvio::{Protocol, Transport, tls::TlsAcceptor};
    ///
    /// /// Waits for one byte that asks for TLS, and then echoes.
    /// struct Echo(Option<TlsAcceptor>);
    ///
    /// impl Protocol for Echo {
    ///     fn data_received(&mut self, transport: &Transport, data: &[u8]) -> io::Result<()> {
    ///         let Some(acceptor) = self.0.take() else { return transport.write(data) };
    ///         transport.write("go ahead\n")?;
    ///         transport.start_tls_server(&acceptor, &data[1..])
    ///     }
    /// }
    ///
    /// # let made = rcgen::generate_simple_self_signed(["localhost".into()]).unwrap();
    /// # let acceptor = TlsAcceptor::from_pem(made.cert.pem(), made.signing_key.serialize_pem())?;
    /// # let connector = uvio::tls::TlsConnector::trusting_pem(made.cert.pem())?;
    /// # uvio::run(async {
    /// let server = uvio::create_server("127.0.0.1:0", move || Echo(Some(acceptor.clone()))).await?;
    /// let (mut reader, mut writer) = uvio::open_connection(server.local_addr()?).await?;
    /// writer.write("S").await?;
    /// assert_eq!(reader.readline().await?, b"go ahead\n");
    /// let (mut reader, mut writer) = connector.start_tls("localhost", reader, writer).await?;
    /// writer.write("secret\n").await?;
    /// assert_eq!(reader.readline().await?, b"secret\n");
    /// # io::Result::Ok(()) })?;
    /// # Ok::<(), io::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// The transport is closing, has had its [end](Self::write_eof) written, or is making a
    /// handshake already.
    pub fn start_tls_server(&self, acceptor: &TlsAcceptor, unread: &[u8]) -> io::Result<()> {
        let (acceptor, ahead) = (acceptor.clone(), ReadAhead::from(unread));
        self.upgrade(|plain| Box::pin(async move { acceptor.handshake(plain, ahead).await }))
    }

    /// Like [`start_tls_server`](Self::start_tls_server), as the client of a server that must prove
    /// to be `name`: a host name or an IP address.
    ///
    /// # Errors
    ///
    /// Those of [`start_tls_server`](Self::start_tls_server), or the name is malformed. That aborts
    /// the transport, so that later writes cannot leave unprotected.
    pub fn start_tls_client(
        &self,
        connector: &TlsConnector,
        name: &str,
        unread: &[u8],
    ) -> io::Result<()> {
        let name = server_name(name).map_err(|error| self.fail(error))?;
        let (connector, ahead) = (connector.clone(), ReadAhead::from(unread));
        self.upgrade(|plain| Box::pin(async move { connector.handshake(name, plain, ahead).await }))
    }
}
