//! Upgrading a transport.

use std::io::ErrorKind;

use uvio::io::AsyncWriteExt;
use uvio::tls::TlsAcceptor;

use super::tls::{Identity, NAME};
use super::*;

/// Logs its callbacks. With an acceptor, it starts TLS after its first line.
struct Recorder(Log, Option<TlsAcceptor>);

impl Protocol for Recorder {
    fn data_received(&mut self, transport: &Transport, data: &[u8]) -> io::Result<()> {
        let Some(acceptor) = self.1.take() else {
            self.0.add(data.escape_ascii());
            return Ok(());
        };
        transport.start_tls_server(&acceptor, data.strip_prefix(b"STARTTLS\n").unwrap())?;
        transport.write("welcome")
    }

    fn tls_established(&mut self, transport: &Transport) -> io::Result<()> {
        assert!(transport.with_connection(|it| it.tls().is_some())?);
        self.0.add("established");
        Ok(())
    }

    fn connection_lost(&mut self, error: Option<io::Error>) {
        self.0.add(format!("lost {:?}", error.map(|error| error.kind())));
    }
}

fn attach(stream: TcpStream, acceptor: Option<TlsAcceptor>) -> (Transport, Log) {
    let log = Log::default();
    (Transport::attach(stream, Recorder(log.clone(), acceptor)).unwrap(), log)
}

#[apply(on_every_loop!)]
async fn two_transports_upgrade_with_a_hello_that_was_read_early() -> io::Result<()> {
    let (identity, (client, server)) = (Identity::new(), tcp_pair().await);
    let (client, client_log) = attach(client, None);
    client.write("STARTTLS\n")?;
    client.start_tls_client(&identity.connector(), NAME, &[])?;
    client.write("secret")?;
    while server.peek(&mut [0; 32]).await? < 32 {
        uvio::sleep(ms(1)).await;
    }
    assert_eq!(client.peer_addr()?, server.local_addr()?);
    let again = client.start_tls_client(&identity.connector(), NAME, &[]);
    assert_eq!(again.unwrap_err().kind(), ErrorKind::ResourceBusy);

    let (server, server_log) = attach(server, Some(identity.acceptor()));
    client.flush().await?;
    assert_eq!(client_log.entries()[0], "established");
    client_log.wait_for("welcome").await;
    client.close();
    server.wait_closed().await?;
    assert_eq!(server_log.entries(), ["established", "secret", "lost None"]);
    Ok(())
}

#[apply(on_every_loop!)]
fn earlier_output_is_plain_and_later_output_survives_a_close_or_the_end_of_run() -> io::Result<()> {
    for closes in [false, true] {
        let identity = Identity::new();
        let connector = identity.connector();
        let (address, peer) = peer(move |mut stream| {
            let mut plain = vec![0; 8 * MIB];
            thread::sleep(ms(50));
            stream.read_exact(&mut plain)?;
            io::Result::Ok((plain, read_slowly(identity.blocking_server(stream))?))
        });
        uvio::Runner::new().fail_fast(true).run(async {
            let transport = uvio::create_connection(address, ignoring()).await?;
            transport.write(pattern(8 * MIB))?;
            let queued = transport.get_write_buffer_size();
            transport.start_tls_client(&connector, NAME, &[])?;
            transport.write(pattern(MIB))?;
            assert_eq!(transport.get_write_buffer_size(), queued + MIB);
            if closes {
                transport.close();
                transport.wait_closed().await?;
            }
            io::Result::Ok(())
        })?;
        assert!(peer.join().unwrap()? == (pattern(8 * MIB), pattern(MIB)));
    }
    Ok(())
}

#[apply(on_every_loop!)]
async fn plain_text_after_the_command_or_silence_fails_the_handshake() -> io::Result<()> {
    for (input, limit, kind) in [
        ("STARTTLS\nsmuggled command\n", LONG, ErrorKind::InvalidData),
        ("STARTTLS\n", ms(20), ErrorKind::TimedOut),
    ] {
        let (mut client, server) = tcp_pair().await;
        client.write_all(input.as_bytes()).await?;
        let (server, log) =
            attach(server, Some(Identity::new().acceptor().handshake_timeout(limit)));
        assert_eq!(server.wait_closed().await.unwrap_err().kind(), kind);
        log.assert_only(&format!("lost Some({kind:?})"));
    }
    Ok(())
}

#[apply(on_every_loop!)]
async fn a_client_that_cannot_verify_its_server_sends_nothing() -> io::Result<()> {
    let identity = Identity::new();
    for (name, kind) in
        [("other.test", ErrorKind::InvalidData), ("not a name", ErrorKind::InvalidInput)]
    {
        let (client, server) = tcp_pair().await;
        let ((client, log), (server, server_log)) = (attach(client, None), attach(server, None));
        server.start_tls_server(&identity.acceptor(), &[])?;
        let started = client.start_tls_client(&identity.connector(), name, &[]);
        assert_eq!(client.write("secret").is_ok(), started.is_ok());
        assert_eq!(client.flush().await.unwrap_err().kind(), kind);
        assert!(server.wait_closed().await.is_err() && client.wait_closed().await.is_err());
        log.assert_only(&format!("lost Some({kind:?})"));
        server_log.assert_only("lost Some");
    }
    Ok(())
}

#[apply(on_every_loop!)]
async fn closing_waits_for_a_handshake_only_while_output_needs_it() -> io::Result<()> {
    let acceptor = Identity::new().acceptor().handshake_timeout(Duration::MAX);
    for has_begun in [false, true] {
        let (client, server) = tcp_pair().await;
        let (server, _) = attach(server, None);
        server.write("go ahead")?;
        server.start_tls_server(&acceptor, &[])?;
        if has_begun {
            uvio::sleep(ms(5)).await;
        }
        server.set_close_timeout(Duration::MAX);
        server.close();
        assert_eq!(read_all(client).await?, b"go ahead");
        server.wait_closed().await?;
        assert!(server.start_tls_server(&acceptor, &[]).is_err());
    }

    let (_silent, server) = tcp_pair().await;
    let (server, _) = attach(server, None);
    server.start_tls_server(&acceptor, &[])?;
    server.write("secret")?;
    server.set_close_timeout(ms(20));
    server.close();
    let error = server.wait_closed().await.unwrap_err();
    assert!(error.kind() == ErrorKind::TimedOut && error.to_string().contains("not delivered"));
    Ok(())
}
