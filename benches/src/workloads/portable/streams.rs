//! TCP, Unix, TLS and pipe streams.

use std::io;
use std::time::Duration;

use futures::future::try_join;
use socket2::SockRef;
use uvio_compare::client::Script;
use uvio_compare::echo::{self, Message};
use uvio_compare::job::{Job, Tally, check};

use super::api::net::unix::pipe;
use super::api::net::{TcpListener, TcpStream, UnixListener};
use super::api::{self, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, Buffered, spawn};
use crate::workloads::certificate::Configs;

/// Gives each connection a task.
pub async fn serve<F>(
    listener: std::net::TcpListener,
    handle: impl Fn(TcpStream) -> F,
) -> io::Result<()>
where
    F: Future<Output: Send> + Send + 'static,
{
    let listener = TcpListener::from_std(listener)?;
    loop {
        let (stream, _) = listener.accept().await?;
        stream.set_nodelay(true)?;
        spawn(handle(stream));
    }
}

pub async fn serve_unix(
    listener: std::os::unix::net::UnixListener,
    message: Message,
) -> io::Result<()> {
    let listener = UnixListener::from_std(listener)?;
    loop {
        spawn(echo::echo(Buffered::new(listener.accept().await?.0, message), message));
    }
}

/// Echoes by the `copy` of the I/O traits, between a stream's halves.
pub async fn serve_by_copy(listener: std::net::TcpListener, _: Message) -> io::Result<()> {
    serve(listener, async |stream: TcpStream| {
        let (mut reader, mut writer) = stream.into_split();
        api::copy(&mut reader, &mut writer).await
    })
    .await
}

/// Echoes with next to no buffer, so that what a connection costs is the runtime's own.
pub async fn serve_bytes(listener: std::net::TcpListener, _: Message) -> io::Result<()> {
    serve(listener, |stream| answer(stream, [0])).await
}

/// Makes `job.size` connections at once, and passes a byte through each. An operation is one
/// connection, with both its ends.
pub async fn connect(job: Job) -> io::Result<Tally> {
    let listener = echo::listen()?;
    let address = listener.local_addr()?;
    spawn(serve_bytes(listener, Message::whole(1)));
    job.repeat(async || {
        let visit = |number| {
            spawn(async move {
                let mut stream = TcpStream::connect(address).await?;
                reset_on_close(&stream)?;
                ask(&mut stream, &[number as u8], &mut [0]).await
            })
        };
        for visitor in Vec::from_iter((0..job.size).map(visit)) {
            visitor.await??;
        }
        Ok(job.size)
    })
    .await
}

/// An operation sends `job.size` bytes over TLS and gets them back.
pub async fn tls(job: Job) -> io::Result<Tally> {
    let configs = Configs::new()?;
    let (client, server) = tcp_pair(&TcpListener::from_std(echo::listen()?)?).await?;
    let (mut client, server) =
        try_join(api::connect_tls(&configs, client), api::accept_tls(&configs, server)).await?;
    spawn(answer(server, vec![0; job.size]));
    let (script, mut reply) = (Script::new(Message::whole(job.size)), vec![0; job.size]);
    let mut turn = 0;
    job.repeat(async || {
        turn += 1;
        ask(&mut client, script.message(turn), &mut reply).await.map(|()| 1)
    })
    .await
}

/// An operation connects, shakes hands, sends `job.size` bytes there and back, and closes as TLS
/// says to, at both ends.
pub async fn tls_handshake(job: Job) -> io::Result<Tally> {
    let (configs, listener) = (Configs::new()?, TcpListener::from_std(echo::listen()?)?);
    let (script, mut reply) = (Script::new(Message::whole(job.size)), vec![0; job.size]);
    job.repeat(async || {
        let (client, server) = tcp_pair(&listener).await?;
        let (mut client, mut server) =
            try_join(api::connect_tls(&configs, client), api::accept_tls(&configs, server)).await?;
        spawn(async move {
            let _ended = answer(&mut server, vec![0; job.size]).await;
            api::close(&mut server).await
        });
        ask(&mut client, script.message(0), &mut reply).await?;
        api::close(&mut client).await?;
        check(client.read(&mut reply).await? == 0, "the server did not close").map(|()| 1)
    })
    .await
}

/// One task writes pieces of `job.size` bytes into a pipe, and another reads and checks them.
pub async fn pipes(job: Job) -> io::Result<Tally> {
    let (mut writer, mut reader) = pipe::pipe()?;
    let (script, mut piece) = (Script::new(Message::whole(job.size)), vec![0; job.size]);
    spawn(async move {
        let (script, mut turn) = (Script::new(Message::whole(job.size)), 0);
        while writer.write_all(script.message(turn)).await.is_ok() {
            turn += 1;
        }
    });
    let mut turns = 0..;
    job.repeat(async || {
        for turn in turns.by_ref().take(32) {
            reader.read_exact(&mut piece).await?;
            check(piece == script.message(turn), "wrong bytes came out of the pipe")?;
        }
        Ok(32)
    })
    .await
}

pub(super) async fn tcp_pair(listener: &TcpListener) -> io::Result<(TcpStream, TcpStream)> {
    let (client, (server, _)) =
        try_join(TcpStream::connect(listener.local_addr()?), listener.accept()).await?;
    client.set_nodelay(true)?;
    server.set_nodelay(true)?;
    reset_on_close(&client)?;
    Ok((client, server))
}

/// Leaves no port in `TIME_WAIT`, where a round would use them all up.
fn reset_on_close(stream: &TcpStream) -> io::Result<()> {
    SockRef::from(stream).set_linger(Some(Duration::ZERO))
}

async fn ask(
    stream: &mut (impl AsyncRead + AsyncWrite + Unpin),
    message: &[u8],
    reply: &mut [u8],
) -> io::Result<()> {
    stream.write_all(message).await?;
    stream.flush().await?;
    stream.read_exact(reply).await?;
    check(reply == message, "wrong bytes came back")
}

/// Sends back each message that fills `buffer`.
async fn answer(
    mut stream: impl AsyncRead + AsyncWrite + Unpin,
    mut buffer: impl AsMut<[u8]>,
) -> io::Result<()> {
    loop {
        stream.read_exact(buffer.as_mut()).await?;
        stream.write_all(buffer.as_mut()).await?;
        stream.flush().await?;
    }
}
