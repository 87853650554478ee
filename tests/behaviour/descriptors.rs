//! `AsyncFd`, and callbacks for any descriptor.

use std::cell::{Cell, RefCell};
use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;
use std::rc::Rc;

use futures::FutureExt;
use rustix::fs::{OFlags, fcntl_getfl};
use uvio::io::unix::AsyncFd;
use uvio::io::{Interest, Ready};

use crate::support::ms;

#[apply(on_every_loop!)]
async fn readiness_lasts_until_it_is_cleared() -> io::Result<()> {
    let (near, mut far) = UnixStream::pair()?;
    near.set_nonblocking(true)?;
    let mut near = AsyncFd::new(near)?;
    assert!(uvio::wait_for(near.readable(), ms(2)).await.is_err());
    far.write_all(b"ab")?;
    near.readable().await?.retain_ready();
    let mut guard = near.readable_mut().now_or_never().unwrap()?;
    assert_eq!(guard.ready(), Ready::READABLE);
    assert_eq!(guard.try_io(|it| it.get_mut().read(&mut [0; 8])).unwrap()?, 2);
    assert!(guard.try_io(|it| it.get_mut().read(&mut [0; 8])).is_err());
    assert!(guard.ready().is_empty());
    assert!(uvio::wait_for(near.readable(), ms(2)).await.is_err());

    uvio::create_task(async move { far.write_all(b"c") });
    assert_eq!(near.async_io(Interest::READABLE, |mut it| it.read(&mut [0; 8])).await?, 1);
    assert!(near.readable().await?.ready().is_read_closed());
    Ok(())
}

#[apply(on_every_loop!)]
async fn clearing_one_direction_keeps_the_other() -> io::Result<()> {
    let (near, mut far) = UnixStream::pair()?;
    far.write_all(b"a")?;
    let near = AsyncFd::new(near)?;
    near.readable().await?.retain_ready();
    near.writable().await?.retain_ready();
    let mut guard = near.ready(Interest::READABLE | Interest::WRITABLE).await?;
    guard.get_inner().read_exact(&mut [0])?;
    guard.clear_ready_matching(Ready::READABLE);
    assert_eq!(guard.ready(), Ready::WRITABLE);
    assert!(near.writable().now_or_never().is_some());
    assert!(near.readable().now_or_never().is_none());
    Ok(())
}

#[apply(on_every_loop!)]
async fn a_blocking_descriptor_stays_blocking_and_is_not_tried_early() -> io::Result<()> {
    let (reader, mut writer) = io::pipe()?;
    let reader = AsyncFd::with_interest(reader, Interest::READABLE)?;
    uvio::create_task(async move { writer.write_all(b"x") });
    assert_eq!(reader.async_io(Interest::READABLE, |mut it| it.read(&mut [0])).await?, 1);
    assert!(!fcntl_getfl(reader.get_ref())?.contains(OFlags::NONBLOCK));
    Ok(())
}

#[apply(on_every_loop!)]
async fn closing_a_watched_descriptor_aborts_nothing() -> io::Result<()> {
    let (near, mut far) = UnixStream::pair()?;
    let watched = AsyncFd::new(near.as_raw_fd())?;
    assert!(watched.readable().now_or_never().is_none());
    drop(near);
    let sentinel = tempfile::tempfile()?;
    far.write_all(b"x")?;
    watched.readable().await?.retain_ready();
    drop(watched);
    uvio::sleep(ms(1)).await;
    assert!(sentinel.metadata()?.is_file());
    Ok(())
}

#[apply(on_every_loop!)]
async fn what_cannot_be_watched_is_refused_and_handed_back() -> io::Result<()> {
    let (file, error) = AsyncFd::try_new(tempfile::tempfile()?).unwrap_err().into_parts();
    let callback_error = uvio::get_running_loop()?.add_reader(&file, || {}).unwrap_err();
    for error in [error, callback_error] {
        assert_eq!(error.kind(), ErrorKind::InvalidInput);
        assert!(error.to_string().contains("regular file"), "{error}");
    }
    assert_eq!(AsyncFd::new(-1).unwrap_err().raw_os_error(), Some(libc::EBADF));
    Ok(())
}

#[apply(on_every_loop!)]
async fn a_reader_is_called_for_as_long_as_bytes_are_left() -> io::Result<()> {
    let event_loop = uvio::get_running_loop()?;
    let (reader, mut writer) = io::pipe()?;
    let (reader, read) = (Rc::new(reader), Rc::new(RefCell::new(Vec::new())));
    event_loop.add_reader(&reader, || unreachable!("replaced"))?;
    let (source, sink) = (reader.clone(), read.clone());
    // The pipe blocks, so one call too many would hang.
    event_loop.add_reader(&reader, move || {
        (&*source).take(1).read_to_end(&mut sink.borrow_mut()).unwrap();
    })?;
    for expected in [3, 6] {
        writer.write_all(b"abc")?;
        while read.borrow().len() < expected {
            uvio::sleep(ms(1)).await;
        }
    }
    assert!(event_loop.remove_reader(&reader));
    assert!(!event_loop.remove_reader(&reader));
    writer.write_all(b"unread")?;
    uvio::sleep(ms(5)).await;
    assert_eq!(*read.borrow(), b"abcabc");
    Ok(())
}

#[apply(on_every_loop!)]
fn a_writer_starves_no_timer_and_may_remove_itself() -> io::Result<()> {
    let event_loop = uvio::new_event_loop()?;
    let (near, _far) = UnixStream::pair()?;
    let (near, is_late, calls) = (Rc::new(near), Rc::new(Cell::new(false)), Rc::new(Cell::new(0)));
    event_loop.add_reader(&near, || unreachable!("nothing is sent"))?;
    let shared = (event_loop.clone(), near.clone(), is_late.clone(), calls.clone());
    event_loop.add_writer(&near, move || {
        let (event_loop, near, is_late, calls) = &shared;
        calls.set(calls.get() + 1);
        assert!(!is_late.get() || event_loop.remove_writer(near));
    })?;
    event_loop.run_until_complete(async {
        while calls.get() < 3 {
            uvio::sleep(ms(1)).await;
        }
        is_late.set(true);
        let before = calls.get();
        while calls.get() == before {
            uvio::sleep(ms(1)).await;
        }
        uvio::sleep(ms(5)).await;
        assert_eq!(calls.get(), before + 1);
    })?;
    assert_eq!((event_loop.remove_writer(&near), event_loop.remove_reader(&near)), (false, true));
    Ok(event_loop.close()?)
}
