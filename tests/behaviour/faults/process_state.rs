//! Signals and stdio as a C host or a careless parent may leave them.

#![allow(unsafe_code)]

use std::io::{self, ErrorKind, IoSlice};
use std::os::fd::AsRawFd;
use std::process::Stdio;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};
use std::{mem, ptr, thread};

use uvio::io::{AsyncReadExt, AsyncWrite, AsyncWriteExt};
use uvio::net::{UnixDatagram, UnixStream};
use uvio::process::Command;
use uvio::{Exception, Protocol, Transport, sleep};

use super::{LARGE, assert_loop_works};
use crate::net::{ANY_PORT, is_disconnect, pair, restore_sigpipe};
use crate::support::{ms, numbered_bytes, subprocess};

#[apply(on_every_loop!)]
fn a_storm_of_signals_shortens_no_sleep_and_loses_no_byte() -> io::Result<()> {
    static CAUGHT: AtomicUsize = AtomicUsize::new(0);
    static IS_OVER: AtomicBool = AtomicBool::new(false);
    extern "C" fn count(_: libc::c_int) {
        CAUGHT.fetch_add(1, Relaxed);
    }
    // SAFETY: the handler only counts. Without `SA_RESTART`, it interrupts every call that waits.
    let loop_thread = unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        action.sa_sigaction = count as *const () as usize;
        libc::sigaction(libc::SIGUSR1, &action, ptr::null_mut());
        libc::pthread_self() as usize
    };
    let storm = thread::spawn(move || {
        while !IS_OVER.load(Relaxed) {
            // SAFETY: the loop's thread joins this one before it ends.
            unsafe {
                libc::pthread_kill(loop_thread as libc::pthread_t, libc::SIGUSR1);
                libc::kill(libc::getpid(), libc::SIGUSR1);
            }
            thread::sleep(Duration::from_micros(20));
        }
    });
    scopeguard::defer! {
        IS_OVER.store(true, Relaxed);
        storm.join().unwrap();
    }
    uvio::run(async {
        while CAUGHT.load(Relaxed) < 1000 {
            for delay in [Duration::from_micros(300), ms(3), ms(30)] {
                let start = Instant::now();
                sleep(delay).await;
                assert!(start.elapsed() >= delay);
            }
        }
        assert_loop_works().await;
        let (folder, bytes) = (tempfile::tempdir()?, numbered_bytes(1 << 20));
        let path = folder.path().join("file");
        let mut file = uvio::fs::File::create(&path).await?;
        file.write_all(&bytes).await?;
        file.close().await?;
        assert!(Command::new("cat").arg(&path).output().await?.stdout == bytes);
        Ok(())
    })
}

#[apply(on_every_loop!)]
fn closed_stdio_is_taken_by_no_socket_and_acts_as_dev_null() -> io::Result<()> {
    let status = subprocess(|| {
        for number in 0..3 {
            // SAFETY: nothing in this process owns the standard streams.
            unsafe { libc::close(number) };
        }
        uvio::run(async {
            let (client, mut server) = pair().await?;
            assert!(client.as_raw_fd() > 2);
            let mut stdout = uvio::io::stdout();
            stdout.write_all(b"for nobody\n").await?;
            stdout.flush().await?;
            uvio::get_running_loop()?.call_exception_handler(Exception::new("for nobody"));
            assert_eq!(uvio::io::stdin().read(&mut [0; 8]).await?, 0);
            assert!(Command::new("cat").status().await?.success());
            drop(client);
            assert_eq!(server.read(&mut [0]).await?, 0);
            assert_loop_works().await;
            io::Result::Ok(())
        })
        .unwrap();
    })
    .status()?;
    assert!(status.success(), "{status}");
    Ok(())
}

/// Writes in each way until it fails, as it must once the reader has gone.
async fn assert_writes_fail(mut writer: impl AsyncWrite + Unpin) {
    for is_vectored in [false, true] {
        let mut write = async || {
            match is_vectored {
                true => writer.write_vectored(&[IoSlice::new(b"a"); 2]).await?,
                false => writer.write(b"a").await?,
            };
            writer.flush().await
        };
        let error = loop {
            if let Err(error) = write().await {
                break error;
            }
        };
        assert!(is_disconnect(&error), "{error}");
    }
}

/// Plain sockets, pipes and `sendfile` have tests of their own.
#[apply(on_every_loop!)]
async fn no_kind_of_write_raises_sigpipe() -> io::Result<()> {
    struct Deaf;
    impl Protocol for Deaf {
        fn data_received(&mut self, _: &Transport, _: &[u8]) -> io::Result<()> {
            Ok(())
        }
        fn eof_received(&mut self, _: &Transport) -> io::Result<bool> {
            Ok(true)
        }
        fn connection_lost(&mut self, _: Option<io::Error>) {}
    }

    restore_sigpipe();
    let (stream, _) = pair().await?;
    assert_writes_fail(stream.into_split().1).await;
    assert_writes_fail(UnixStream::pair().map(|pair| pair.0)?).await;

    let (stream, _) = UnixStream::pair()?;
    assert!(is_disconnect(&stream.try_write(b"a").unwrap_err()));
    assert!(is_disconnect(&stream.try_write_vectored(&[IoSlice::new(b"a"); 2]).unwrap_err()));

    let (datagrams, _peer) = UnixDatagram::pair()?;
    datagrams.shutdown(std::net::Shutdown::Write)?;
    assert_eq!(datagrams.send(b"a").await.unwrap_err().kind(), ErrorKind::BrokenPipe);

    // Small writes in a row are held, and take another path.
    let (mut stream, peer) = pair().await?;
    let mut peer = Some(peer);
    for round in 0.. {
        if stream.write(b"a").await.and(stream.write(b"b").await).is_err() {
            break;
        }
        peer.take_if(|_| round > 4);
        uvio::yield_now().await;
    }
    assert_writes_fail(stream).await;

    let listener = uvio::TcpListener::bind(ANY_PORT).await?;
    let (_reader, writer) = uvio::open_connection(listener.local_addr()?).await?;
    drop(listener.accept().await?);
    assert_writes_fail(writer).await;

    let transport = uvio::create_connection(listener.local_addr()?, Deaf).await?;
    drop(listener.accept().await?);
    while transport.write(vec![0; LARGE]).is_ok() && transport.flush().await.is_ok() {}

    let mut child = Command::new("true").stdin(Stdio::piped()).spawn()?;
    let input = child.stdin.take().unwrap();
    child.wait().await?;
    assert_writes_fail(input).await;
    Ok(())
}

#[cfg(not(target_vendor = "apple"))]
#[apply(on_every_loop!)]
async fn a_file_that_is_a_pipe_raises_no_sigpipe() -> io::Result<()> {
    restore_sigpipe();
    let pipe = uvio::to_thread(|| io::pipe().map(|(_reader, writer)| writer)).await??;
    assert_writes_fail(uvio::fs::File::from_std(std::os::fd::OwnedFd::from(pipe).into())).await;
    Ok(())
}

#[cfg(not(target_vendor = "apple"))]
#[apply(on_every_loop!)]
fn output_with_no_reader_raises_no_sigpipe_even_at_exit() -> io::Result<()> {
    let unread = || io::pipe().map(|(_reader, writer)| writer);
    let mut command = subprocess(|| {
        restore_sigpipe();
        uvio::run(async {
            assert_writes_fail(uvio::io::stdout()).await;
            assert_writes_fail(uvio::io::stderr()).await;
            uvio::default_exception_handler(&Exception::new("for nobody"));
        });
    });
    let status = command.stdout(unread()?).stderr(unread()?).status()?;
    assert!(status.success(), "{status}");
    Ok(())
}
