use std::io::{self, ErrorKind, Read, Write};
use std::rc::Rc;

use futures::FutureExt;
use uvio::io::{AsyncWriteExt, Interest, Ready};
use uvio::{create_task, sleep, wait_for};

use super::*;
use crate::support::ms;

const BOTH: Interest = Interest::READABLE.add(Interest::WRITABLE);

#[apply(on_every_loop!)]
async fn ready_tells_each_stage_of_a_connection() -> io::Result<()> {
    let (mut client, mut server) = pair().await?;
    assert_eq!(server.ready(BOTH).await?, Ready::WRITABLE);
    assert!(wait_for(server.ready(Interest::READABLE), ms(5)).await.is_err());

    client.write_all(b"a").await?;
    assert_eq!(server.ready(Interest::READABLE).await?, Ready::READABLE);
    assert_eq!(server.try_read(&mut [0])?, 1);
    assert!(wait_for(server.ready(Interest::READABLE), ms(5)).await.is_err());

    client.close().await?;
    let ready = server.ready(Interest::READABLE).await?;
    assert!(ready.is_readable() && (ready.is_read_closed() || cfg!(not(target_os = "linux"))));
    assert_eq!(server.ready(Interest::WRITABLE).await?, Ready::WRITABLE);

    server.close().await?;
    // Windows does not tell a socket of its own shutdown.
    assert!(server.ready(BOTH).await?.is_write_closed() || cfg!(windows));
    Ok(())
}

#[cfg(target_os = "linux")]
#[apply(on_every_loop!)]
async fn an_error_or_urgent_data_can_be_awaited_alone() -> io::Result<()> {
    let (client, server) = pair().await?;
    let send = async { socket2::SockRef::from(&client).send_out_of_band(b"!") };
    assert_eq!(futures::try_join!(server.ready(Interest::PRIORITY), send)?.0, Ready::PRIORITY);

    crate::support::skip_on("select", "select(2) tells of an error only a reader or a writer");
    let (client, mut server) = pair().await?;
    server.write_all(b"not an error").await?;
    assert!(wait_for(client.ready(Interest::ERROR), ms(5)).await.is_err());
    let reset = async move { server.set_zero_linger() };
    assert!(futures::try_join!(client.ready(Interest::ERROR), reset)?.0.is_error());
    assert_eq!(client.take_error()?.map(|error| error.kind()), Some(ErrorKind::ConnectionReset));
    Ok(())
}

#[apply(on_every_loop!)]
async fn a_new_stream_stays_writable_until_it_is_full() -> io::Result<()> {
    let (stream, mut peer) = pair_with_std()?;
    for _ in 0..1000 {
        stream.writable().now_or_never().expect("a check for readiness did not finish at once")?;
    }
    let written = fill(&stream)?;
    assert!(stream.writable().now_or_never().is_none());
    peer.read_exact(&mut vec![0; written])?;
    stream.writable().await
}

#[apply(on_every_loop!)]
async fn every_waiter_is_woken() -> io::Result<()> {
    let (stream, mut peer) = pair_with_std()?;
    let stream = Rc::new(stream);
    let wait = |stream: Rc<TcpStream>| create_task(async move { stream.readable().await });
    let waiters: Vec<_> = (0..3).map(|_| wait(stream.clone())).collect();
    sleep(ms(2)).await;
    peer.write_all(b"ab")?;
    for waiter in waiters {
        waiter.await??;
    }
    let mut received = Vec::with_capacity(8);
    assert_eq!((stream.try_read_buf(&mut received)?, &received[..]), (2, &b"ab"[..]));
    assert_eq!(stream.try_read(&mut [0]).unwrap_err().kind(), ErrorKind::WouldBlock);
    Ok(())
}

#[apply(on_every_loop!)]
async fn own_system_calls_wait_for_readiness() -> io::Result<()> {
    let (stream, mut peer) = pair_with_std()?;
    let read = || (&*socket2::SockRef::from(&stream)).read(&mut [0; 8]);
    assert_eq!(stream.try_io(Interest::READABLE, read).unwrap_err().kind(), ErrorKind::WouldBlock);
    let send = async { peer.write_all(b"abc") };
    assert_eq!(futures::try_join!(stream.async_io(Interest::READABLE, read), send)?.0, 3);
    Ok(())
}

#[apply(on_every_loop!)]
async fn unread_bytes_and_a_dead_peer_leave_the_loop_idle() -> io::Result<()> {
    let (stream, mut peer) = pair_with_std()?;
    fill(&stream)?;
    futures::try_join!(stream.readable(), async { peer.write_all(b"unread") })?;
    assert!(stream.writable().now_or_never().is_none());
    drop(peer);
    let turns = || uvio::get_running_loop().unwrap().metrics().turns;
    let before = turns();
    sleep(ms(50)).await;
    assert!(turns() - before < 20, "{} turns", turns() - before);
    Ok(())
}
