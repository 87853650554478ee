//! The same stream through each crate's traits.

use std::io;
use std::thread::{self, JoinHandle};

use super::*;

/// A stream whose peer sends back what it got, but only after the end.
fn replying_after_the_end() -> io::Result<(TcpStream, JoinHandle<io::Result<()>>)> {
    use std::io::{Read, Write};

    let (stream, mut peer) = pair_with_std()?;
    let server = thread::spawn(move || {
        let mut request = Vec::new();
        peer.read_to_end(&mut request)?;
        peer.write_all(&request)
    });
    Ok((stream, server))
}

#[apply(on_every_loop!)]
async fn futures_close_sends_fin() -> io::Result<()> {
    use uvio::io::{AsyncReadExt, AsyncWriteExt};

    let (mut stream, server) = replying_after_the_end()?;
    stream.write_all(b"ping").await?;
    stream.close().await?;
    let mut reply = Vec::new();
    stream.read_to_end(&mut reply).await?;
    assert_eq!(reply, b"ping");
    stream.close().await?;
    server.join().unwrap()
}

/// tokio's and hyper's traits differ only in how the buffer is passed.
macro_rules! shutdown_test {
    ($feature:literal, $name:ident, $($module:ident)::+: $Read:ident $Write:ident, |$buf:ident| $pass:expr) => {
        #[cfg(feature = $feature)]
        #[apply(on_every_loop!)]
        async fn $name() -> io::Result<()> {
            use std::future::poll_fn;
            use std::pin::Pin;

            use $($module)::+::{$Read, $Write, ReadBuf};

            let (mut stream, server) = replying_after_the_end()?;
            assert!(stream.is_write_vectored());
            assert_eq!(poll_fn(|cx| Pin::new(&mut stream).poll_write(cx, b"ping")).await?, 4);
            poll_fn(|cx| Pin::new(&mut stream).poll_shutdown(cx)).await?;
            let mut space = [std::mem::MaybeUninit::uninit(); 16];
            let mut $buf = ReadBuf::uninit(&mut space);
            for _reply_then_end in 0..2 {
                poll_fn(|cx| Pin::new(&mut stream).poll_read(cx, $pass)).await?;
                assert_eq!($buf.filled(), b"ping");
            }
            server.join().unwrap()
        }
    };
}

shutdown_test!("tokio", tokio_shutdown_sends_fin, tokio::io: AsyncRead AsyncWrite, |buf| &mut buf);
shutdown_test!("hyper", hyper_shutdown_sends_fin, hyper::rt: Read Write, |buf| buf.unfilled());

#[cfg(feature = "tokio")]
#[apply(on_every_loop!)]
async fn a_read_zeroes_nothing() -> io::Result<()> {
    use std::future::poll_fn;
    use std::io::Write;

    use tokio::io::{AsyncRead, ReadBuf};

    let (mut stream, mut peer) = pair_with_std()?;
    peer.write_all(b"ab")?;
    let mut space = [std::mem::MaybeUninit::uninit(); 16];
    let mut buf = ReadBuf::uninit(&mut space);
    assert_eq!(poll_fn(|cx| stream.poll_peek(cx, &mut buf)).await?, 2);
    poll_fn(|cx| std::pin::Pin::new(&mut stream).poll_read(cx, &mut buf)).await?;
    assert_eq!(buf.initialized(), b"abab");
    Ok(())
}

#[test]
fn sockets_and_their_futures_can_go_to_other_threads() {
    fn shareable<T: Send + Sync + Unpin>() {}
    fn small_and_sendable(future: impl Future + Send) {
        assert!(size_of_val(&future) < 600, "{} bytes", size_of_val(&future));
    }
    shareable::<(TcpStream, TcpListener, TcpSocket, uvio::net::UdpSocket)>();
    shareable::<(uvio::net::tcp::OwnedReadHalf, uvio::net::tcp::OwnedWriteHalf)>();
    #[cfg(unix)]
    shareable::<(uvio::net::UnixStream, uvio::net::UnixListener, uvio::net::UnixDatagram)>();
    small_and_sendable(TcpStream::connect(ANY_PORT));
    small_and_sendable(TcpListener::bind(ANY_PORT));
}
