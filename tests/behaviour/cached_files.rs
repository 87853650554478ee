//! What Linux can answer from memory is done on the loop's thread, with the same results.

use std::cell::Cell;
use std::io::{self, ErrorKind, Write};
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixDatagram;
use std::path::PathBuf;
use std::rc::Rc;

use futures::{AsyncReadExt, AsyncWriteExt};
use rustix::fs::{CWD, FileType, Mode, OFlags, fcntl_getfl, inotify, mknodat, statfs};
use tempfile::TempDir;
use uvio::fs::{self, File};
use uvio::thread::{DefaultExecutor, Executor};

use crate::support::harness::skip;
use crate::support::{ms, numbered_bytes};

/// A file that has just been written, on a mount that uvio has seen.
async fn cached(bytes: &[u8]) -> io::Result<(TempDir, PathBuf)> {
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("file");
    std::fs::write(&path, bytes)?;
    fs::metadata(&path).await.map(|_| (folder, path))
}

/// Counts the jobs that file operations give to a thread from now on.
fn count_jobs() -> Rc<Cell<usize>> {
    let count = Rc::new(Cell::new(0));
    let counter = count.clone();
    uvio::get_running_loop().unwrap().set_default_executor(move |job| {
        counter.update(|count| count + 1);
        DefaultExecutor.execute(job);
    });
    count
}

fn need_the_fast_path(folder: &TempDir) {
    let kind = statfs(folder.path()).unwrap().f_type as u32;
    let release = rustix::system::uname().release().to_string_lossy().into_owned();
    let is_old = release.split('.').map_while(|it| it.parse::<u32>().ok()).lt([6, 10]);
    if cfg!(uvio_portable) || is_old || ![0xef53, 0x5846_5342, 0x9123_683e].contains(&kind) {
        skip("it needs the fast paths, Linux 6.10 and a folder on ext4, XFS or Btrfs");
    }
}

#[apply(on_every_loop!)]
async fn a_cached_file_needs_no_thread() -> io::Result<()> {
    let (folder, path) = cached(b"text").await?;
    need_the_fast_path(&folder);
    let jobs = count_jobs();
    let mut rounds = 0;
    // Any other activity on the machine's mounts or folders can make a lookup give up.
    while rounds == 0 || (jobs.take() > 0 && rounds < 100) {
        assert_eq!(fs::read(&path).await?, b"text");
        assert_eq!(fs::read_to_string(&path).await?, "text");
        assert_eq!(fs::metadata(&path).await?.len(), 4);
        assert_eq!(File::open(&path).await?.metadata().await?.len(), 4);
        rounds += 1;
    }
    assert!(rounds < 100);
    Ok(())
}

#[apply(on_every_loop!)]
async fn whatever_could_block_goes_to_a_thread() -> io::Result<()> {
    let (_folder, path) = cached(&vec![0; (16 << 20) + 1]).await?;
    fs::read("/proc/version").await?;
    fs::metadata("/dev/null").await?;
    let jobs = count_jobs();
    assert!(fs::read("/proc/version").await?.starts_with(b"Linux"));
    assert_eq!(fs::read(&path).await?.len(), (16 << 20) + 1);
    File::open("/dev/null").await?;
    File::options().read(true).custom_flags(libc::O_NOATIME).open(&path).await?;
    fs::OpenOptions::from(std::fs::File::options().read(true).clone()).open(&path).await?;
    File::options().write(true).truncate(true).open(&path).await?;
    assert!(jobs.get() >= 6);
    Ok(())
}

#[apply(on_every_loop!)]
async fn a_whole_file_reads_the_same_however_much_of_it_is_cached() -> io::Result<()> {
    for length in [0, 1, 4096, (2 << 20) + 1, 9 << 20] {
        let bytes = numbered_bytes(length);
        let (_folder, path) = cached(&bytes).await?;
        assert!(fs::read(&path).await? == bytes);
        let file = std::fs::File::open(&path)?;
        file.sync_all()?;
        rustix::fs::fadvise(&file, length as u64 / 2, None, rustix::fs::Advice::DontNeed)?;
        assert!(fs::read(&path).await? == bytes);
    }
    Ok(())
}

#[apply(on_every_loop!)]
async fn errors_and_modes_are_those_of_std() -> io::Result<()> {
    let (folder, path) = cached(b"\xff").await?;
    assert_eq!(fs::read_to_string(&path).await.unwrap_err().kind(), ErrorKind::InvalidData);
    assert_eq!(fs::read(&folder).await.unwrap_err().kind(), ErrorKind::IsADirectory);
    assert_eq!(fs::read("a\0b").await.unwrap_err().kind(), ErrorKind::InvalidInput);
    assert_eq!(File::options().open(&path).await.unwrap_err().kind(), ErrorKind::InvalidInput);
    let ours = File::options().append(true).open(&path).await?;
    let theirs = std::fs::File::options().append(true).open(&path)?;
    assert_eq!(fcntl_getfl(&ours)?, fcntl_getfl(&theirs)?);
    assert!(fcntl_getfl(&ours)?.contains(OFlags::APPEND));
    Ok(())
}

/// Closing a descriptor would release the process's locks on the file.
#[apply(on_every_loop!)]
async fn a_file_is_opened_once_even_if_it_is_growing_or_not_cached() -> io::Result<()> {
    let (folder, path) = cached(&[0; 8192]).await?;
    need_the_fast_path(&folder);
    let mut writer = std::fs::File::options().append(true).open(&path)?;
    writer.sync_all()?;
    rustix::fs::fadvise(&writer, 0, None, rustix::fs::Advice::DontNeed)?;
    let watcher = inotify::init(inotify::CreateFlags::NONBLOCK)?;
    inotify::add_watch(&watcher, &path, inotify::WatchFlags::OPEN | inotify::WatchFlags::CLOSE)?;
    let mut buffer = [MaybeUninit::uninit(); 4096];
    let mut events = inotify::Reader::new(&watcher, &mut buffer);
    let mut count_events = || std::iter::from_fn(|| events.next().ok().map(drop)).count();

    fs::read(&path).await?;
    assert_eq!(count_events(), 2);
    let grower = std::thread::spawn(move || {
        (0..50_000).try_for_each(|_| writer.write_all(b"x")).map(|()| writer)
    });
    while !grower.is_finished() {
        let file = File::options().append(true).open(&path).await?;
        assert_eq!(count_events(), 1);
        drop(file);
        count_events();
    }
    grower.join().unwrap().map(drop)
}

#[apply(on_every_loop!)]
async fn opening_a_fifo_waits_for_its_writer_off_the_loop() -> io::Result<()> {
    let (folder, _) = cached(b"").await?;
    let path = folder.path().join("fifo");
    mknodat(CWD, &path, FileType::Fifo, Mode::RWXU, 0)?;
    let opening = uvio::create_task(File::open(path.clone()));
    uvio::sleep(ms(20)).await;
    let was_waiting = !opening.done();
    std::fs::File::options().write(true).open(&path)?.write_all(b"late")?;
    let mut text = String::new();
    opening.await??.read_to_string(&mut text).await?;
    assert_eq!((was_waiting, &*text), (true, "late"));
    Ok(())
}

#[apply(on_every_loop!)]
async fn cached_operations_let_other_tasks_run() -> io::Result<()> {
    let (_folder, path) = cached(b"text").await?;
    let file = File::open(&path).await?;
    let describe = async { while file.metadata().await.is_ok() {} };
    let open = async { while File::open(&path).await.is_ok() {} };
    assert!(uvio::wait_for(describe, ms(5)).await.is_err());
    assert!(uvio::wait_for(open, ms(5)).await.is_err());
    Ok(())
}

#[apply(on_every_loop!)]
async fn nothing_is_answered_at_once_while_a_write_is_queued() -> io::Result<()> {
    let (_folder, path) = cached(b"text").await?;
    let (reader, writer) = io::pipe()?;
    let mut stalled = File::from(OwnedFd::from(writer));
    stalled.write_all(&vec![0; 1 << 20]).await?;
    let jobs = count_jobs();
    let read = fs::read(&path).await;
    drop(reader);
    assert!(stalled.flush().await.is_err());
    assert_eq!((read?, jobs.get()), (b"text".to_vec(), 1));
    Ok(())
}

#[apply(on_every_loop!)]
async fn writes_to_anything_but_a_plain_file_keep_their_bounds() -> io::Result<()> {
    let (near, far) = UnixDatagram::pair()?;
    let mut file = File::from(OwnedFd::from(near));
    for length in 1..=100 {
        file.write_all(&[0; 100][..length]).await?;
    }
    for length in 1..=100 {
        assert_eq!(far.recv(&mut [0; 8192])?, length);
    }
    file.flush().await
}
