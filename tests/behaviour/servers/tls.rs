use std::io::{ErrorKind, Write};
use std::sync::Arc;

use uvio::Server;
use uvio::io::AsyncWriteExt;
use uvio::server::Connection;
use uvio::tls::rustls::pki_types::pem::PemObject;
use uvio::tls::rustls::pki_types::{CertificateDer, PrivateKeyDer};
use uvio::tls::{TlsAcceptor, TlsConnector, TlsStream, rustls};

use super::*;

pub(super) const NAME: &str = "127.0.0.1";

/// A self-signed certificate for the loopback address, and its key.
pub(super) struct Identity {
    pub(super) certificate: String,
    key: String,
}

impl Identity {
    pub(super) fn new() -> Self {
        let made = rcgen::generate_simple_self_signed([NAME.into()]).unwrap();
        Self { certificate: made.cert.pem(), key: made.signing_key.serialize_pem() }
    }

    pub(super) fn acceptor(&self) -> TlsAcceptor {
        TlsAcceptor::from_pem(&self.certificate, &self.key).unwrap()
    }

    pub(super) fn connector(&self) -> TlsConnector {
        TlsConnector::trusting_pem(&self.certificate).unwrap()
    }

    /// Rustls's own blocking server.
    pub(super) fn blocking_server(&self, stream: net::TcpStream) -> impl Read + use<> {
        let chain = vec![CertificateDer::from_pem_slice(self.certificate.as_bytes()).unwrap()];
        let config = rustls::ServerConfig::builder_with_provider(uvio::tls::provider())
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_no_client_auth()
            .with_single_cert(chain, PrivateKeyDer::from_pem_slice(self.key.as_bytes()).unwrap());
        let session = rustls::ServerConnection::new(Arc::new(config.unwrap())).unwrap();
        rustls::StreamOwned::new(session, stream)
    }
}

async fn handshake(
    connector: &TlsConnector,
    name: &str,
    acceptor: &TlsAcceptor,
) -> (io::Result<TlsStream>, io::Result<TlsStream>) {
    let (client, server) = tcp_pair().await;
    futures::join!(connector.connect(name, client), acceptor.accept(server))
}

async fn tls_pair() -> (TlsStream, TlsStream) {
    let identity = Identity::new();
    let (client, server) = handshake(&identity.connector(), NAME, &identity.acceptor()).await;
    (client.unwrap(), server.unwrap())
}

/// Writes until the stream takes no more, which leaves it holding some. Returns how much it took.
async fn fill(stream: &mut (impl AsyncWriteExt + Unpin)) -> usize {
    let (data, mut written) = (pattern(64 * MIB), 0);
    while let Ok(count) = uvio::wait_for(stream.write(&data[written..]), ms(30)).await {
        written += count.unwrap();
    }
    written
}

#[apply(on_every_loop!)]
async fn streams_and_protocols_serve_over_tls() -> io::Result<()> {
    let identity = Identity::new();
    let builder = Server::builder().tls(identity.acceptor());
    let by_streams = builder.clone().serve_streams(listener().await, echo);
    for server in [by_streams, builder.serve_protocol(listener().await, echoing)] {
        let port = server.local_addr()?.port();
        let mut client = identity.connector().open_connection(NAME, port).await?;
        assert_echoes(&mut client).await;
        let (reader, mut writer) = client;
        let sending = uvio::create_task(async move { writer.write(pattern(8 * MIB)).await });
        assert!(read_all(reader).await? == pattern(8 * MIB));
        sending.await??;
        server.shutdown(LONG).await?;
    }
    assert!(rustls::crypto::CryptoProvider::get_default().is_none());
    Ok(())
}

#[apply(on_every_loop!)]
async fn the_certificate_and_the_name_are_verified() {
    let (identity, stranger) = (Identity::new(), Identity::new());
    let acceptor = identity.acceptor();
    let mut cases = vec![(stranger.connector(), NAME), (identity.connector(), "other.test")];
    cases.extend(TlsConnector::new().ok().map(|system| (system, NAME)));
    for (connector, name) in cases {
        let (client, server) = handshake(&connector, name, &acceptor).await;
        let error = client.unwrap_err().downcast::<rustls::Error>().unwrap();
        assert!(matches!(error, rustls::Error::InvalidCertificate(_)), "{error}");
        assert!(server.is_err());
    }
    let (client, _) = handshake(&identity.connector(), "not a name", &acceptor).await;
    assert_eq!(client.unwrap_err().kind(), ErrorKind::InvalidInput);
}

#[apply(on_every_loop!)]
async fn the_systems_roots_are_trusted_by_default() -> io::Result<()> {
    let (identity, directory) = (Identity::new(), tempfile::tempdir()?);
    let server = Server::builder().tls(identity.acceptor()).serve_streams(listener().await, echo);
    let roots = directory.path().join("roots.pem");
    for (text, works) in [(&*identity.certificate, true), ("", false)] {
        std::fs::write(&roots, text)?;
        let mut client = crate::support::subprocess(|| {
            let port = std::env::var("PORT").unwrap().parse().unwrap();
            let connector = TlsConnector::new().unwrap();
            uvio::run(async {
                assert_echoes(&mut connector.open_connection(NAME, port).await.unwrap()).await;
            });
        });
        client.env("PORT", server.local_addr()?.port().to_string());
        client.env("SSL_CERT_FILE", &roots).env_remove("SSL_CERT_DIR");
        let output = run_program(client).await;
        let errors = String::from_utf8_lossy(&output.stderr);
        assert_eq!((output.status.success(), errors.contains("no root cert")), (works, !works));
    }
    Ok(())
}

#[apply(on_every_loop!)]
async fn alpn_is_agreed() {
    let identity = Identity::new();
    let connector = identity.connector().alpn(&["http/1.1", "h2"]);
    let (client, server) = handshake(&connector, NAME, &identity.acceptor().alpn(&["h2"])).await;
    for stream in [client.unwrap(), server.unwrap()] {
        assert_eq!(stream.session().alpn_protocol(), Some(&b"h2"[..]));
    }
}

#[apply(on_every_loop!)]
async fn a_silent_peer_meets_the_handshake_timeout() {
    let (identity, (first, _silent), (second, _mute)) =
        (Identity::new(), tcp_pair().await, tcp_pair().await);
    let accepted = identity.acceptor().handshake_timeout(ms(20)).accept(first).await;
    let connected = identity.connector().handshake_timeout(ms(20)).connect(NAME, second).await;
    for error in [accepted.unwrap_err(), connected.unwrap_err()] {
        assert_eq!(error.kind(), ErrorKind::TimedOut);
        assert_eq!(error.to_string(), "the TLS handshake took more than 20ms");
    }
}

#[apply(on_every_loop!)]
async fn bad_handshakes_neither_block_the_server_nor_flood_the_handler() -> io::Result<()> {
    let (identity, exceptions) = (Identity::new(), Log::of_exceptions());
    let acceptor = identity.acceptor().handshake_timeout(Duration::MAX);
    let server = Server::builder().tls(acceptor).serve_streams(listener().await, echo);
    let address = server.local_addr()?;
    let _silent = net::TcpStream::connect(address)?;
    for _ in 0..10 {
        net::TcpStream::connect(address)?.write_all(b"GET / HTTP/1.0\r\n\r\n")?;
    }
    assert_echoes(&mut identity.connector().open_connection(NAME, address.port()).await?).await;
    until(|| server.connections() == 1).await;
    exceptions.assert_only("TLS handshake failed");
    Ok(())
}

#[apply(on_every_loop!)]
async fn start_tls_uses_what_the_reader_has_buffered() -> io::Result<()> {
    let (identity, (client, server)) = (Identity::new(), tcp_pair().await);
    let (reader, mut writer) = Connection::from(client).into_streams();
    let connector = identity.connector();
    // The client does not wait for an answer, so its hello lands in the server's buffer.
    let client = uvio::create_task(async move {
        writer.write("STARTTLS\n").await?;
        assert_echoes(&mut connector.start_tls(NAME, reader, writer).await?).await;
        io::Result::Ok(())
    });
    while server.peek(&mut [0; 32]).await? < 32 {
        uvio::sleep(ms(1)).await;
    }
    let (mut reader, writer) = Connection::from(server).into_streams();
    reader.set_limit(100);
    assert_eq!(reader.readline().await?, b"STARTTLS\n");
    assert!(!reader.buffer().is_empty());
    let (reader, writer) = identity.acceptor().start_tls(reader, writer).await?;
    assert!(reader.limit() == 100 && writer.with_connection(|it| it.tls().is_some()));
    echo(reader, writer).await?;
    client.await?
}

#[apply(on_every_loop!)]
async fn start_tls_refuses_buffered_plaintext_and_mixed_halves() -> io::Result<()> {
    let (acceptor, (mut client, server)) = (Identity::new().acceptor(), tcp_pair().await);
    client.write_all(b"STARTTLS\nsmuggled command\n").await?;
    let (mut reader, writer) = Connection::from(server).into_streams();
    reader.readline().await?;
    assert_eq!(
        acceptor.start_tls(reader, writer).await.unwrap_err().kind(),
        ErrorKind::InvalidData
    );

    let (one, other) = tcp_pair().await;
    let (one, other) =
        (Connection::from(one).into_streams(), Connection::from(other).into_streams());
    assert_eq!(
        acceptor.start_tls(one.0, other.1).await.unwrap_err().kind(),
        ErrorKind::InvalidInput
    );
    Ok(())
}

#[apply(on_every_loop!)]
fn a_drop_and_the_end_of_run_deliver_what_tls_holds() -> io::Result<()> {
    for by_transport in [false, true] {
        let identity = Identity::new();
        let connector = identity.connector();
        let (go, wait) = std::sync::mpsc::channel();
        let (address, peer) = peer(move |stream| {
            let (mut stream, mut first) = (identity.blocking_server(stream), [0]);
            stream.read_exact(&mut first)?;
            wait.recv().unwrap();
            read_slowly(Read::chain(&first[..], stream))
        });
        // The client never reads, so the server's session tickets are unread input.
        let written = uvio::Runner::new().fail_fast(true).run(async {
            let mut stream = connector.connect(NAME, TcpStream::connect(address).await?).await?;
            let written = if by_transport {
                Transport::attach(stream, ignoring())?.write(pattern(8 * MIB)).map(|()| 8 * MIB)?
            } else {
                fill(&mut stream).await
            };
            go.send(()).unwrap();
            io::Result::Ok(written)
        })?;
        assert!(peer.join().unwrap()? == pattern(written));
    }
    Ok(())
}

#[apply(on_every_loop!)]
async fn a_dropped_writer_sends_what_is_held_while_its_reader_waits() -> io::Result<()> {
    let (client, server) = tls_pair().await;
    let (_reader, mut writer) = client.into_streams();
    let written = fill(&mut writer).await;
    drop(writer);
    assert!(read_all(server).await? == pattern(written));
    Ok(())
}

#[apply(on_every_loop!)]
async fn reading_sends_a_request_that_was_not_flushed() -> io::Result<()> {
    let (mut client, mut server) = tls_pair().await;
    let (data, mut written) = (vec![0; MIB], 0);
    while let Ok(count) = uvio::wait_for(client.write(&data), ms(30)).await {
        written += count?;
    }
    uvio::create_task(async move {
        server.read_exact(&mut vec![0; written]).await?;
        server.write_all(b"done").await
    });
    assert_eq!(read_all(client).await?, b"done");
    Ok(())
}

#[apply(on_every_loop!)]
async fn held_output_that_the_peer_refuses_is_reported() {
    let (exceptions, (mut client, server)) = (Log::of_exceptions(), tls_pair().await);
    fill(&mut client).await;
    drop(client);
    Transport::attach(server, ignoring()).unwrap().abort();
    exceptions.wait_for("not delivered").await;
}

#[apply(on_every_loop!)]
async fn a_stream_that_is_cut_short_never_reads_as_complete() -> io::Result<()> {
    let (mut client, mut server) = tls_pair().await;
    client.write_all(b"part").await?;
    assert_eq!(server.read(&mut []).await?, 0);
    socket2::SockRef::from(client.connection().tcp().unwrap()).shutdown(net::Shutdown::Write)?;
    assert_eq!(server.read(&mut [0; 8]).await?, 4);
    for _ in 0..2 {
        assert_eq!(server.read(&mut [0; 8]).await.unwrap_err().kind(), ErrorKind::UnexpectedEof);
    }
    Ok(())
}

#[cfg(all(feature = "tokio", feature = "hyper"))]
#[apply(on_every_loop!)]
async fn tokios_and_hypers_traits_carry_a_request_and_its_reply() -> io::Result<()> {
    use std::future::poll_fn;
    use std::pin::Pin;

    let (mut client, mut server) = tls_pair().await;
    poll_fn(|cx| tokio::io::AsyncWrite::poll_write(Pin::new(&mut client), cx, b"ask")).await?;
    poll_fn(|cx| tokio::io::AsyncWrite::poll_shutdown(Pin::new(&mut client), cx)).await?;
    assert_eq!(client.write(b"late").await.unwrap_err().kind(), ErrorKind::BrokenPipe);
    let mut space = [std::mem::MaybeUninit::uninit(); 8];
    let mut request = hyper::rt::ReadBuf::uninit(&mut space);
    poll_fn(|cx| hyper::rt::Read::poll_read(Pin::new(&mut server), cx, request.unfilled())).await?;
    assert_eq!(request.filled(), b"ask");
    assert_eq!(read_all(&mut server).await?, b"");
    poll_fn(|cx| hyper::rt::Write::poll_write(Pin::new(&mut server), cx, b"reply")).await?;
    poll_fn(|cx| hyper::rt::Write::poll_shutdown(Pin::new(&mut server), cx)).await?;
    assert_eq!(read_all(client).await?, b"reply");
    Ok(())
}

#[test]
fn bad_pem_gets_an_error_that_names_the_cause() -> io::Result<()> {
    let (Identity { certificate, key }, other) = (Identity::new(), Identity::new());
    let section = |label| format!("-----BEGIN {label}-----\nAAAA\n-----END {label}-----\n");
    for (chain, key, cause) in [
        (&*key, &*certificate, "the certificate text holds no PEM certificate"),
        (&certificate, &certificate, "the key text holds no PEM private key"),
        (&certificate[..100], &key, "has no END line"),
        (&certificate, &other.key, "the key text does not match"),
        (&section("CERTIFICATE"), &key, "the certificate text is unusable"),
        (&certificate, &section("PRIVATE KEY"), "the key text is unusable"),
        (&certificate, &section("ENCRYPTED PRIVATE KEY"), "holds an encrypted key"),
    ] {
        let error = TlsAcceptor::from_pem(chain, key).unwrap_err();
        assert!(error.to_string().contains(cause), "{error}");
    }
    assert!(TlsConnector::trusting_pem(section("CERTIFICATE")).is_err());

    let directory = tempfile::tempdir()?;
    let both = directory.path().join("both.pem");
    let missing = TlsAcceptor::from_pem_files(&both, &both).unwrap_err();
    assert!(missing.kind() == ErrorKind::NotFound && missing.to_string().contains("both.pem"));
    std::fs::write(&both, key + &certificate)?;
    TlsAcceptor::from_pem_files(&both, &both)?;
    TlsConnector::trusting_pem_file(&both).map(drop)
}
