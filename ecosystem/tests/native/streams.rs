//! Crates that wrap a stream through futures' or tokio's I/O traits.

use async_tungstenite::tungstenite::Message;
use bytes::Bytes;
use futures::future::try_join;
use futures::{SinkExt, StreamExt, TryStreamExt};
use tokio_util::codec::{Framed, FramedRead, FramedWrite, LengthDelimitedCodec, LinesCodec};

use crate::support::{Outcome, payload, tcp_pair, tls_configs};

/// The two crates differ only in their names.
macro_rules! send_through_tls {
    ($tls:ident, $io:ident, $close:ident) => {{
        use $io::io::{AsyncReadExt, AsyncWriteExt};

        let ((near, far), (server, client)) = (tcp_pair().await?, tls_configs());
        let connecting = $tls::TlsConnector::from(client).connect("localhost".try_into()?, near);
        let accepting = $tls::TlsAcceptor::from(server).accept(far);
        let (mut client, mut server) = try_join(connecting, accepting).await?;
        let send = async {
            client.write_all(&payload()).await?;
            client.$close().await
        };
        let mut received = Vec::new();
        try_join(send, server.read_to_end(&mut received)).await?;
        assert!(received == payload());
        Ok(())
    }};
}

#[apply(on_every_loop!)]
async fn tokio_rustls_carries_a_large_message() -> Outcome {
    send_through_tls!(tokio_rustls, tokio, shutdown)
}

#[apply(on_every_loop!)]
async fn futures_rustls_carries_a_large_message() -> Outcome {
    send_through_tls!(futures_rustls, futures, close)
}

#[apply(on_every_loop!)]
async fn async_tungstenite_exchanges_messages_and_closes() -> Outcome {
    let (near, far) = tcp_pair().await?;
    let connecting = async_tungstenite::client_async("ws://localhost/", near);
    let ((mut client, _), mut server) =
        try_join(connecting, async_tungstenite::accept_async(far)).await?;
    for message in [Message::text("hello"), Message::binary(payload())] {
        let ((), received) = try_join(client.send(message.clone()), server.try_next()).await?;
        assert!(received == Some(message));
    }
    server.close(None).await?;
    assert_eq!(client.try_next().await?, Some(Message::Close(None)));
    Ok(())
}

#[apply(on_every_loop!)]
async fn tokio_util_frames_lines_and_lengths() -> Outcome {
    let (near, mut far) = tcp_pair().await?;
    let mut lines = Framed::new(near, LinesCodec::new());
    lines.send("one\ntwo").await?;
    let received = FramedRead::new(&mut far, LinesCodec::new()).take(2).try_collect::<Vec<_>>();
    assert_eq!(received.await?, ["one", "two"]);

    let mut reader = FramedRead::new(lines.into_inner(), LengthDelimitedCodec::new());
    let mut writer = FramedWrite::new(far, LengthDelimitedCodec::new());
    let ((), frame) = try_join(writer.send(Bytes::from(payload())), reader.try_next()).await?;
    assert!(frame.unwrap() == payload());
    drop(writer);
    assert_eq!(reader.try_next().await?, None);
    Ok(())
}
