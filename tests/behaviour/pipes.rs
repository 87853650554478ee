//! Pipes and FIFOs.

use std::io::{self, ErrorKind, IoSlice, Write};
use std::os::fd::{AsRawFd, OwnedFd};
use std::process::Command;
use std::thread;

use futures::future::try_join;
use futures::{AsyncReadExt, AsyncWriteExt, FutureExt};
use rustix::fs::{OFlags, fcntl_getfl};
use uvio::io::Interest;
use uvio::net::unix::pipe::{self, OpenOptions, Receiver, Sender};

use crate::signals::set_disposition;
use crate::support::{ms, numbered_bytes};

#[apply(on_every_loop!)]
async fn closing_the_sender_ends_the_stream() -> io::Result<()> {
    let ((mut sender, mut receiver), bytes) = (pipe::pipe()?, numbered_bytes(1 << 20));
    let mut read = Vec::new();
    let send = async {
        sender.write_all(&bytes).await?;
        sender.close().await
    };
    try_join(send, receiver.read_to_end(&mut read)).await?;
    assert!(read == bytes);
    assert!(receiver.ready(Interest::READABLE).await?.is_read_closed());
    assert_eq!(sender.try_write(b"x").unwrap_err().kind(), ErrorKind::BrokenPipe);
    sender.close().await
}

#[apply(on_every_loop!)]
async fn a_write_without_a_reader_is_an_error_with_sigpipe_at_its_default() -> io::Result<()> {
    set_disposition(libc::SIGPIPE, libc::SIG_DFL);
    let (mut sender, receiver) = pipe::pipe()?;
    uvio::create_task(async { drop(receiver) });
    let errors = [
        sender.write_all(&vec![0; 1 << 20]).await.unwrap_err(),
        sender.try_write(b"x").unwrap_err(),
        sender.write_vectored(&[IoSlice::new(b"x"); 2000]).await.unwrap_err(),
    ];
    assert!(errors.iter().all(|error| error.kind() == ErrorKind::BrokenPipe), "{errors:?}");
    Ok(())
}

#[apply(on_every_loop!)]
async fn every_byte_arrives_when_the_writer_closes_at_once() -> io::Result<()> {
    for _ in 0..10 {
        let (sender, mut receiver) = pipe::pipe()?;
        let mut sender = std::fs::File::from(sender.into_blocking_fd()?);
        let writer = thread::spawn(move || sender.write_all(&numbered_bytes(200 << 10)));
        let mut read = Vec::new();
        receiver.read_to_end(&mut read).await?;
        assert!(read == numbered_bytes(200 << 10));
        writer.join().unwrap()?;
    }
    Ok(())
}

#[cfg(target_os = "linux")]
#[apply(on_every_loop!)]
async fn every_byte_arrives_from_a_terminal_that_closes_at_once() -> io::Result<()> {
    use rustix::pty::{OpenptFlags, ioctl_tiocgptpeer, openpt, unlockpt};

    for _ in 0..10 {
        let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY;
        let master = openpt(flags)?;
        unlockpt(&master)?;
        let mut terminal = std::fs::File::from(ioctl_tiocgptpeer(&master, flags)?);
        let writer = thread::spawn(move || terminal.write_all(&vec![b'x'; 200 << 10]));
        rustix::io::ioctl_fionbio(&master, true)?;
        let mut read = Vec::new();
        let end = Receiver::from_owned_fd_unchecked(master)?.read_to_end(&mut read).await;
        // This is how Linux ends the stream of a terminal.
        assert_eq!((end.unwrap_err().raw_os_error(), read.len()), (Some(libc::EIO), 200 << 10));
        writer.join().unwrap()?;
    }
    Ok(())
}

#[apply(on_every_loop!)]
async fn an_adopted_pipe_is_closed_once_wherever_it_is_dropped() -> io::Result<()> {
    for turns in 0..4 {
        let (reader, mut writer) = io::pipe()?;
        let mut receiver = Receiver::from_owned_fd(reader.into())?;
        let number = receiver.as_raw_fd();
        let task = uvio::create_task(async move { receiver.read_exact(&mut [0; 9]).await });
        for _ in 0..turns {
            writer.write_all(b"x")?;
            uvio::sleep(ms(1)).await;
        }
        task.cancel();
        assert!(task.await.unwrap_err().is_cancelled());
        let sentinel = tempfile::tempfile()?;
        assert_eq!(sentinel.as_raw_fd(), number);
        uvio::sleep(ms(2)).await;
        assert!(sentinel.metadata()?.is_file());
    }
    Ok(())
}

#[apply(on_every_loop!)]
async fn a_fifo_serves_one_writer_after_another() -> io::Result<()> {
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("fifo");
    assert!(Command::new("mkfifo").arg(&path).status()?.success());
    let unheard = OpenOptions::new().open_sender(&path).unwrap_err();
    assert_eq!(unheard.raw_os_error(), Some(libc::ENXIO));
    let mut receiver = OpenOptions::new().open_receiver(&path)?;
    assert!(uvio::wait_for(receiver.read(&mut [0]), ms(5)).await.is_err(), "ended unopened");
    for word in ["first", "second"] {
        OpenOptions::new().open_sender(&path)?.write_all(word.as_bytes()).await?;
        let mut text = String::new();
        receiver.read_to_string(&mut text).await?;
        assert_eq!(text, word);
    }
    Ok(())
}

#[apply(on_every_loop!)]
async fn readiness_and_try_calls_agree() -> io::Result<()> {
    let (sender, receiver) = pipe::pipe()?;
    assert_eq!(receiver.try_read(&mut [0]).unwrap_err().kind(), ErrorKind::WouldBlock);
    assert!(receiver.try_io(|| -> io::Result<()> { unreachable!("it is empty") }).is_err());
    while sender.try_write(&[0; 4096]).is_ok() {}
    assert!(sender.writable().now_or_never().is_none());
    receiver.readable().await?;
    receiver.try_io(|| Ok(()))?;
    while receiver.try_read(&mut [0; 4096]).is_ok() {}
    sender.writable().await?;
    assert_eq!(sender.try_write(b"x")?, 1);
    Ok(())
}

#[test]
fn adopting_checks_the_kind_and_direction_and_sets_the_mode() -> io::Result<()> {
    let (reader, writer) = io::pipe()?;
    let (reader, writer) = (OwnedFd::from(reader), OwnedFd::from(writer));
    let refusals = [
        (Sender::from_file(tempfile::tempfile()?).unwrap_err(), "not a pipe"),
        (Sender::from_owned_fd(reader.try_clone()?).unwrap_err(), "not open for writing"),
        (Receiver::from_owned_fd(writer).unwrap_err(), "not open for reading"),
    ];
    for (error, cause) in refusals {
        assert_eq!(error.kind(), ErrorKind::InvalidInput);
        assert!(error.to_string().contains(cause), "{error}");
    }
    let receiver = Receiver::from_owned_fd(reader)?;
    assert!(fcntl_getfl(&receiver)?.contains(OFlags::NONBLOCK));
    assert!(!fcntl_getfl(receiver.into_blocking_fd()?)?.contains(OFlags::NONBLOCK));
    Ok(())
}
