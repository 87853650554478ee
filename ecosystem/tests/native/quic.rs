//! quinn, through its `Runtime` trait.

use std::future::poll_fn;
use std::io::IoSliceMut;
use std::net::UdpSocket;
use std::sync::Arc;
use std::time::Instant;

use futures::future::{join, try_join, try_join_all};
use quinn::crypto::rustls::{QuicClientConfig, QuicServerConfig};
use quinn::udp::{EcnCodepoint, RecvMeta, Transmit};
use quinn::{ClientConfig, Connection, ConnectionError, Endpoint, Runtime as _, TransportConfig};
use uvio::compat::quinn::Runtime;
use uvio::create_task;

use crate::support::{Outcome, ms, payload, tls_configs};

fn socket() -> UdpSocket {
    UdpSocket::bind("127.0.0.1:0").unwrap()
}

/// Both ends of a connection.
async fn connect(transport: TransportConfig) -> Outcome<(Connection, Connection)> {
    let (server, client) = tls_configs();
    let server = quinn::ServerConfig::with_crypto(Arc::new(QuicServerConfig::try_from(server)?));
    let server = Endpoint::new(Default::default(), Some(server), socket(), Runtime::current()?)?;
    let mut config = ClientConfig::new(Arc::new(QuicClientConfig::try_from(client)?));
    config.transport_config(transport.into());
    let client = Endpoint::new(Default::default(), None, socket(), Runtime::current()?)?;
    let connecting = client.connect_with(config, server.local_addr()?, "localhost")?;
    Ok(try_join(connecting, async { server.accept().await.unwrap().await }).await?)
}

#[apply(on_every_loop!)]
async fn quinn_echoes_on_several_streams() -> Outcome {
    let (client, server) = connect(TransportConfig::default()).await?;
    let echoing = create_task(async move {
        while let Ok((mut writer, mut reader)) = server.accept_bi().await {
            create_task(async move { tokio::io::copy(&mut reader, &mut writer).await.unwrap() });
        }
        server.closed().await
    });
    let sent = &payload()[..500_000];
    let echo = async |_| {
        let (mut writer, mut reader) = client.open_bi().await?;
        let send = async move { writer.write_all(sent).await };
        let (written, received) = join(send, reader.read_to_end(sent.len())).await;
        written?;
        Outcome::Ok(received? == sent)
    };
    assert_eq!(try_join_all((0..3).map(echo)).await?, [true; 3]);
    client.close(7_u8.into(), b"done");
    let end = echoing.await?;
    assert!(matches!(&end, ConnectionError::ApplicationClosed(it) if it.reason == "done"), "{end}");
    Ok(())
}

#[apply(on_every_loop!)]
async fn quinn_times_out_an_idle_connection() -> Outcome {
    // The clock moves on only when nothing else can, so a slow handshake cannot time out.
    uvio::time::pause();
    let (start, real_start) = (uvio::time::Instant::now(), Instant::now());
    let mut transport = TransportConfig::default();
    transport.max_idle_timeout(Some(ms(25_000).try_into()?));
    let (client, _server) = connect(transport).await?;
    assert_eq!(client.closed().await, ConnectionError::TimedOut);
    assert!(start.elapsed() >= ms(25_000) && start.elapsed() > real_start.elapsed());
    Ok(())
}

#[cfg(target_os = "linux")]
#[apply(on_every_loop!)]
async fn the_socket_carries_ecn_and_segments() -> Outcome {
    let runtime = Runtime::current()?;
    let (sender, receiver) =
        (runtime.wrap_udp_socket(socket())?, runtime.wrap_udp_socket(socket())?);
    assert!(sender.max_transmit_segments() > 1 && !sender.may_fragment());
    let mut poller = sender.clone().create_io_poller();
    poll_fn(|cx| poller.as_mut().poll_writable(cx)).await?;
    let ecn = Some(EcnCodepoint::Ect0);
    let destination = receiver.local_addr()?;
    let contents = &[7; 300];
    sender.try_send(&Transmit {
        destination,
        ecn,
        contents,
        segment_size: Some(100),
        src_ip: None,
    })?;

    let (mut buffer, mut meta, mut left) = ([0; 1000], [RecvMeta::default()], contents.len());
    while left > 0 {
        poll_fn(|cx| receiver.poll_recv(cx, &mut [IoSliceMut::new(&mut buffer)], &mut meta))
            .await?;
        assert_eq!((meta[0].ecn, meta[0].stride), (ecn, 100));
        left -= meta[0].len;
    }
    Ok(())
}
