//! Sockets that move between loops and threads, or outlive them.

use std::io::{self, ErrorKind, Read, Write};
use std::sync::{Arc, mpsc};
use std::thread;

use futures::executor::block_on;
use futures::{FutureExt, try_join};
use uvio::io::{AsyncReadExt, AsyncWriteExt};

use super::*;
use crate::support::ms;

/// Makes the stream wait on the running loop, then has the peer end the wait.
async fn wait_once(mut stream: &TcpStream, mut peer: &std::net::TcpStream) -> io::Result<()> {
    let mut byte = [0];
    try_join!(stream.read_exact(&mut byte), async { peer.write_all(b"a") }).map(drop)
}

/// Starts a read on a new thread, under `run`, and returns once it waits.
fn read_elsewhere(stream: Arc<TcpStream>, run: Run) -> thread::JoinHandle<io::Result<()>> {
    let (waiting, waits) = mpsc::channel();
    let reader = thread::spawn(move || {
        run(Box::pin(async move {
            let (mut stream, mut byte) = (&*stream, [0]);
            futures::join!(stream.read_exact(&mut byte), async { waiting.send(()).unwrap() }).0
        }))
    });
    waits.recv().unwrap();
    reader
}

type Run = fn(futures::future::LocalBoxFuture<'static, io::Result<()>>) -> io::Result<()>;

#[apply(on_every_loop!)]
fn a_socket_binds_anew_on_each_run_and_thread() -> io::Result<()> {
    let (stream, peer) = pair_with_std()?;
    for _ in 0..2 {
        uvio::run(wait_once(&stream, &peer))?;
        thread::scope(|scope| scope.spawn(|| uvio::run(wait_once(&stream, &peer))).join())
            .unwrap()?;
    }
    Ok(())
}

#[apply(on_every_loop!)]
fn a_socket_leaves_a_loop_that_has_stopped() -> io::Result<()> {
    let (stream, peer) = pair_with_std()?;
    let loops = [uvio::new_event_loop()?, uvio::new_event_loop()?];
    for event_loop in loops.iter().cycle().take(6) {
        event_loop.run_until_complete(wait_once(&stream, &peer))??;
        thread::scope(|scope| scope.spawn(|| uvio::run(wait_once(&stream, &peer))).join())
            .unwrap()?;
    }
    Ok(())
}

#[apply(on_every_loop!)]
async fn halves_work_on_two_running_loops() -> io::Result<()> {
    let (stream, peer) = pair_with_std()?;
    wait_once(&stream, &peer).await?;
    let echo = thread::spawn(move || io::copy(&mut &peer, &mut &peer));
    let (mut reader, mut writer) = stream.into_split();
    let write = thread::spawn(move || uvio::run(writer.write_all(&numbered(16 << 20))));
    let mut received = Vec::new();
    reader.read_to_end(&mut received).await?;
    assert!(received == numbered(16 << 20));
    write.join().unwrap().and(echo.join().unwrap()).map(drop)
}

#[apply(on_every_loop!)]
async fn a_running_loop_serves_a_thread_that_has_none() -> io::Result<()> {
    let (stream, mut peer) = pair_with_std()?;
    wait_once(&stream, &peer).await?;
    let reader = read_elsewhere(Arc::new(stream), block_on);
    peer.write_all(b"a")?;
    uvio::to_thread(|| reader.join().unwrap()).await?
}

#[apply(on_every_loop!)]
fn closing_a_loop_wakes_the_waiters_of_its_sockets() -> io::Result<()> {
    for (run, has_loop) in [(uvio::run as Run, true), (block_on, false)] {
        let (stream, mut peer) = pair_with_std()?;
        let stream = Arc::new(stream);
        let reader = uvio::run(async {
            wait_once(&stream, &peer).await?;
            io::Result::Ok(read_elsewhere(stream.clone(), run))
        })?;
        if has_loop {
            peer.write_all(b"a")?;
            reader.join().unwrap()?;
        } else {
            assert_fails(reader.join().unwrap(), ErrorKind::Other, "no running loop");
        }
    }
    Ok(())
}

#[apply(on_every_loop!)]
fn without_a_loop_only_waiting_fails() -> io::Result<()> {
    let (mut stream, mut peer) = pair_with_std()?;
    block_on(stream.write_all(b"a"))?;
    peer.read_exact(&mut [0])?;
    assert_fails(block_on(stream.read(&mut [0])), ErrorKind::Other, "no running loop");
    assert_fails(block_on(stream.readable()), ErrorKind::Other, "no running loop");
    let listener = block_on(TcpListener::bind(ANY_PORT))?;
    assert_fails(block_on(listener.accept()), ErrorKind::Other, "no running loop");
    let (_silent, address) = uvio::run(silent())?;
    let racing = block_on(TcpStream::connect(&[address; 2][..]));
    assert_fails(racing, ErrorKind::Other, "no running loop");
    uvio::run(wait_once(&stream, &peer))
}

#[apply(on_every_loop!)]
fn a_call_that_need_not_wait_does_not_need_the_stopped_loop() -> io::Result<()> {
    let event_loop = uvio::new_event_loop()?;
    let (mut stream, mut peer) = pair_with_std()?;
    event_loop.run_until_complete(wait_once(&stream, &peer))??;
    let written = fill(&stream)?;
    peer.read_exact(&mut vec![0; written])?;
    stream.write_all(b"a").now_or_never().expect("the write waited for the loop")
}

#[apply(on_every_loop!)]
async fn a_socket_dropped_on_another_thread_closes() -> io::Result<()> {
    let (mut client, mut server) = pair().await?;
    assert!(client.read(&mut [0]).now_or_never().is_none());
    let dropper = thread::spawn(move || {
        thread::sleep(ms(10));
        drop(client);
    });
    assert_eq!(server.read(&mut [0]).await?, 0);
    dropper.join().unwrap();
    Ok(())
}

#[apply(on_every_loop!)]
fn a_socket_dropped_between_runs_closes_at_once() -> io::Result<()> {
    let event_loop = uvio::new_event_loop()?;
    let (stream, mut peer) = pair_with_std()?;
    event_loop.run_until_complete(wait_once(&stream, &peer))??;
    drop(stream);
    assert_eq!(peer.read(&mut [0])?, 0);
    Ok(())
}

#[apply(on_every_loop!)]
fn a_stopped_loop_closes_a_socket_dropped_elsewhere_when_it_runs_or_closes() -> io::Result<()> {
    let event_loop = uvio::new_event_loop()?;
    for runs_again in [true, false] {
        let (stream, mut peer) = pair_with_std()?;
        event_loop.run_until_complete(wait_once(&stream, &peer))??;
        thread::spawn(move || drop(stream)).join().unwrap();
        if runs_again {
            event_loop.run_until_complete(async {})?
        } else {
            event_loop.close()?
        }
        assert_eq!(peer.read(&mut [0])?, 0);
    }
    Ok(())
}

#[apply(on_every_loop!)]
async fn a_dropped_listener_frees_its_port_at_once() -> io::Result<()> {
    let listener = TcpListener::bind(ANY_PORT).await?;
    let address = listener.local_addr()?;
    assert!(uvio::wait_for(listener.accept(), ms(1)).await.is_err());
    drop(listener);
    TcpListener::bind(address).await.map(drop)
}
