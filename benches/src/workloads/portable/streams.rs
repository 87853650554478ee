//! TLS, and copies into a stream.

use std::io;

use futures::future::try_join;
use uvio_compare::echo::{self, Message};
use uvio_compare::job::{Job, Tally, check};

use super::api::net::{TcpListener, TcpStream};
use super::api::{self, AsyncReadExt, spawn};
use super::files::{check_once, sample};
use super::sockets::{answer, ask, reset_on_close, serve};
use crate::workloads::certificate::Configs;
use crate::workloads::script;

/// Echoes by the `copy` of the I/O traits, between a stream's halves.
pub async fn serve_by_copy(listener: std::net::TcpListener, _: Message) -> io::Result<()> {
    serve(listener, async |stream: TcpStream| {
        let (mut reader, mut writer) = stream.into_split();
        api::copy(&mut reader, &mut writer).await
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
    let (script, mut reply) = (script(job.size), vec![0; job.size]);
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
    let (script, mut reply) = (script(job.size), vec![0; job.size]);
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

/// Sends a file down a connection, whose other end checks it.
pub async fn send_file(job: Job) -> io::Result<Tally> {
    let (file, content) = sample(job)?;
    let (mut client, mut server) = tcp_pair(&TcpListener::from_std(echo::listen()?)?).await?;
    let mut copy = vec![0; job.size];
    job.repeat(async || {
        try_join(api::send_file(&mut server, file.path()), client.read_exact(&mut copy)).await?;
        check_once(&copy, &content)
    })
    .await
}

async fn tcp_pair(listener: &TcpListener) -> io::Result<(TcpStream, TcpStream)> {
    let (client, (server, _)) =
        try_join(TcpStream::connect(listener.local_addr()?), listener.accept()).await?;
    client.set_nodelay(true)?;
    server.set_nodelay(true)?;
    reset_on_close(&client)?;
    Ok((client, server))
}
