//! TCP and Unix connections.

use std::io;
use std::os::fd::AsRawFd;

use nix::libc::linger;
use nix::sys::socket::setsockopt;
use nix::sys::socket::sockopt::Linger;
use uvio_compare::echo::{self, Message};
use uvio_compare::job::{Job, Tally, check};

use super::api::net::{TcpListener, TcpStream, UnixListener};
use super::api::*;
use crate::workloads::script;

/// Gives each connection a task.
pub async fn serve<F>(
    listener: std::net::TcpListener,
    handle: impl Fn(TcpStream) -> F,
) -> io::Result<()>
where
    F: Future<Output: Spawnable> + Spawnable + 'static,
{
    listener.set_nonblocking(!is_on_io_uring())?;
    let listener = TcpListener::from_std(listener)?;
    loop {
        let (stream, _) = listener.accept().await?;
        stream.set_nodelay(true)?;
        detach(handle(stream));
    }
}

#[allow(dead_code, reason = "uvio's own API runs the server of uvio-compare")]
pub async fn serve_echo(listener: std::net::TcpListener, message: Message) -> io::Result<()> {
    serve(listener, |stream| echo::echo(Buffered::new(stream, message), message)).await
}

pub async fn serve_unix(
    listener: std::os::unix::net::UnixListener,
    message: Message,
) -> io::Result<()> {
    listener.set_nonblocking(!is_on_io_uring())?;
    let listener = UnixListener::from_std(listener)?;
    loop {
        detach(echo::echo(Buffered::new(listener.accept().await?.0, message), message));
    }
}

/// Echoes with next to no buffer, so that what a connection costs is the runtime's own.
pub async fn serve_bytes(listener: std::net::TcpListener, _: Message) -> io::Result<()> {
    serve(listener, |stream| answer(stream, one_byte())).await
}

/// Makes `job.size` connections at once, and passes a byte through each. An operation is one
/// connection, with both its ends.
pub async fn connect(job: Job) -> io::Result<Tally> {
    let listener = echo::listen()?;
    let (address, script) = (listener.local_addr()?, script(1));
    detach(serve_bytes(listener, Message::whole(1)));
    job.repeat(async || {
        let visit = |number| {
            spawn(async move {
                let mut stream = TcpStream::connect(address).await?;
                reset_on_close(&stream)?;
                ask(&mut stream, script.message(number), &mut one_byte()).await
            })
        };
        for visitor in Vec::from_iter((0..job.size).map(visit)) {
            visitor.await??;
        }
        Ok(job.size)
    })
    .await
}

/// Leaves no port in `TIME_WAIT`, where a round would use them all up.
pub(super) fn reset_on_close(stream: &TcpStream) -> io::Result<()> {
    // Not socket2, which needs `AsFd`: monoio's streams lack it.
    Ok(setsockopt(stream.as_raw_fd(), Linger, &linger { l_onoff: 1, l_linger: 0 })?)
}

pub(super) async fn ask(
    stream: &mut (impl AsyncRead + AsyncWrite + Unpin),
    message: &'static [u8],
    reply: &mut impl Buffer,
) -> io::Result<()> {
    outcome(stream.write_all(message).await)?;
    stream.flush().await?;
    lend!(stream.read_exact, *reply)?;
    check(reply.as_mut() == message, "wrong bytes came back")
}

/// Sends back each message that fills `buffer`.
pub(super) async fn answer(
    mut stream: impl AsyncRead + AsyncWrite + Unpin,
    mut buffer: impl Buffer,
) -> io::Result<()> {
    loop {
        lend!(stream.read_exact, buffer)?;
        lend!(stream.write_all, buffer)?;
        stream.flush().await?;
    }
}
