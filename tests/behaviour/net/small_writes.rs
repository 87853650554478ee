//! Holding small writes back, and every way in which they are let go.

#![allow(unsafe_code)]

use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::{AsFd, AsRawFd};
use std::{env, process, thread};

use futures::FutureExt;
use socket2::SockRef;
use uvio::io::{AsyncReadExt, AsyncWriteExt};
use uvio::yield_now;

use super::*;
use crate::support::{ms, subprocess};

/// The bytes that the kernel has taken and not sent.
fn unsent(socket: impl AsFd) -> i32 {
    let mut count = 0;
    // SAFETY: this request writes one `int`.
    let result =
        unsafe { libc::ioctl(socket.as_fd().as_raw_fd(), libc::SIOCOUTQNSD as _, &mut count) };
    assert_eq!(result, 0);
    count
}

/// Makes two polls of two writes each, then writes once more. Says whether that write is held.
async fn write_in_bursts(mut stream: &TcpStream) -> io::Result<bool> {
    stream.set_nodelay(true)?;
    for _ in 0..2 {
        stream.write_all(b"a").await?;
        stream.write_all(b"b").await?;
        yield_now().await;
    }
    stream.write_all(b"!").await?;
    Ok(unsent(stream) > 0)
}

const WRITTEN: &[u8] = b"abab!";

/// A stream that holds a write in the current poll. A late acknowledgement can push it, so this may
/// take another try.
async fn holding() -> io::Result<(TcpStream, std::net::TcpStream)> {
    for _ in 0..20 {
        let (stream, peer) = pair_with_std()?;
        if write_in_bursts(&stream).await? {
            return Ok((stream, peer));
        }
    }
    panic!("no write is ever held");
}

/// Reads up to the end or a reset.
fn read_all(mut peer: std::net::TcpStream) -> Vec<u8> {
    let mut received = Vec::new();
    assert!(peer.read_to_end(&mut received).err().is_none_or(|error| is_disconnect(&error)));
    received
}

#[apply(on_every_loop!)]
async fn the_end_of_the_poll_pushes() -> io::Result<()> {
    let (stream, _peer) = holding().await?;
    yield_now().await;
    assert_eq!((unsent(&stream), stream.nodelay()?), (0, true));
    Ok(())
}

#[apply(on_every_loop!)]
async fn the_expected_last_write_pushes_and_a_further_one_is_not_stranded() -> io::Result<()> {
    let (mut stream, peer) = holding().await?;
    stream.write_all(b"?").await?;
    assert_eq!(unsent(&stream), 0);
    stream.write_all(b"more").await?;
    yield_now().await;
    assert_eq!(unsent(&stream), 0);
    drop(stream);
    assert_eq!(read_all(peer), [WRITTEN, b"?more"].concat());
    Ok(())
}

#[apply(on_every_loop!)]
async fn a_panic_pushes() -> io::Result<()> {
    let (keep, kept) = std::sync::mpsc::channel();
    let task = uvio::create_task(async move {
        keep.send(holding().await.unwrap()).unwrap();
        std::panic::resume_unwind(Box::new(()));
    });
    assert!(task.await.is_err_and(|error| error.is_panic()));
    assert_eq!(unsent(&kept.recv().unwrap().0), 0);
    Ok(())
}

#[apply(on_every_loop!)]
async fn flushing_closing_or_waiting_for_a_reply_pushes() -> io::Result<()> {
    let pushes: [fn(&mut TcpStream); 8] = [
        |stream| stream.flush().now_or_never().unwrap().unwrap(),
        |stream| stream.close().now_or_never().unwrap().unwrap(),
        |stream| assert!(stream.read(&mut [0]).now_or_never().is_none()),
        |stream| assert!(stream.peek(&mut [0]).now_or_never().is_none()),
        |stream| assert!(stream.readable().now_or_never().is_none()),
        |stream| assert_eq!(stream.try_read(&mut [0]).unwrap_err().kind(), ErrorKind::WouldBlock),
        |stream| stream.set_write_coalescing(false),
        |stream| {
            let write = || futures::executor::block_on(stream.write_all(b"from another thread"));
            thread::scope(|scope| scope.spawn(write).join()).unwrap().unwrap();
        },
    ];
    for (index, push) in pushes.into_iter().enumerate() {
        let (mut stream, _peer) = holding().await?;
        push(&mut stream);
        assert_eq!(unsent(&stream), 0, "way {index}");
    }
    let (stream, _peer) = holding().await?;
    assert_eq!(unsent(stream.into_std()?), 0);
    Ok(())
}

#[apply(on_every_loop!)]
async fn a_drop_with_unread_input_delivers_what_was_held() -> io::Result<()> {
    let (stream, mut peer) = pair_with_std()?;
    peer.write_all(b"unread")?;
    write_in_bursts(&stream).await?;
    drop(stream);
    // This blocks within the poll, so the socket must really be closed.
    assert_eq!(read_all(peer), WRITTEN);
    Ok(())
}

#[apply(on_every_loop!)]
fn an_exit_on_any_thread_delivers_what_was_held() -> io::Result<()> {
    let child = || {
        let exited: io::Result<()> = uvio::run(async {
            let stream = TcpStream::connect(env::var("ADDRESS").unwrap()).await?;
            stream.readable().await?;
            write_in_bursts(&stream).await?;
            if env::var("EXIT_ON").unwrap() == "another thread" {
                thread::spawn(|| process::exit(7)).join().unwrap()
            }
            process::exit(7)
        });
        exited.unwrap();
    };
    for exit_on in ["the loop's thread", "another thread"] {
        let listener = std::net::TcpListener::bind(ANY_PORT)?;
        let address = listener.local_addr()?.to_string();
        let mut child =
            subprocess(child).env("ADDRESS", address).env("EXIT_ON", exit_on).spawn()?;
        let (mut peer, _) = listener.accept()?;
        peer.write_all(b"unread")?;
        assert_eq!(child.wait()?.code(), Some(7));
        assert_eq!(read_all(peer), WRITTEN, "exit on {exit_on}");
    }
    Ok(())
}

#[apply(on_every_loop!)]
async fn a_long_hold_is_the_last() -> io::Result<()> {
    let (stream, _peer) = holding().await?;
    thread::sleep(ms(2));
    yield_now().await;
    assert!(!write_in_bursts(&stream).await?);
    Ok(())
}

#[apply(on_every_loop!)]
async fn a_task_that_blocks_on_a_held_write_is_not_stuck() -> io::Result<()> {
    let (_stream, mut peer) = holding().await?;
    peer.read_exact(&mut [0; WRITTEN.len()])
}

#[apply(on_every_loop!)]
async fn single_and_flushed_writes_are_never_held() -> io::Result<()> {
    let (mut stream, _peer) = pair_with_std()?;
    stream.set_nodelay(true)?;
    for round in 0..10 {
        stream.write_all(b"a").await?;
        assert_eq!(unsent(&stream), 0);
        if round < 5 { yield_now().await } else { stream.flush().await? }
    }
    Ok(())
}

#[apply(on_every_loop!)]
fn a_write_outside_a_task_is_never_held() -> io::Result<()> {
    let (mut stream, _peer) = uvio::run(holding())?;
    for _ in 0..3 {
        futures::executor::block_on(stream.write_all(b"a"))?;
        assert_eq!(unsent(&stream), 0);
    }
    Ok(())
}

#[apply(on_every_loop!)]
async fn either_setting_turns_it_off() -> io::Result<()> {
    let (stream, _peer) = pair_with_std()?;
    stream.set_write_coalescing(false);
    assert!(!write_in_bursts(&stream).await?);

    uvio::net::set_write_coalescing(false);
    let (stream, _peer) = pair_with_std()?;
    assert!(!write_in_bursts(&stream).await?);
    Ok(())
}

#[apply(on_every_loop!)]
async fn the_users_own_cork_stays() -> io::Result<()> {
    let (mut stream, _peer) = pair_with_std()?;
    SockRef::from(&stream).set_tcp_cork(true)?;
    write_in_bursts(&stream).await?;
    stream.flush().await?;
    yield_now().await;
    assert!(SockRef::from(&stream).tcp_cork()?);
    Ok(())
}
