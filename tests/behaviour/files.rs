//! Files and directories.

use std::io::{self, ErrorKind, IoSlice, Read, SeekFrom};
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use futures::{AsyncReadExt, AsyncSeekExt, AsyncWriteExt, FutureExt};
use tempfile::TempDir;
use uvio::fs::{self, File};

use crate::support::{ms, numbered_bytes, wine};

/// A path in a new folder, which lasts as long as the first value.
fn scratch() -> (TempDir, PathBuf) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("file");
    (folder, path)
}

/// A file whose next read must wait for the disk, where the system lets a test arrange that.
async fn uncached(bytes: &[u8]) -> io::Result<File> {
    let mut file = File::from_std(tempfile::tempfile()?);
    file.write_all(bytes).await?;
    file.sync_all().await?;
    file.seek(SeekFrom::Start(0)).await?;
    #[cfg(target_os = "linux")]
    rustix::fs::fadvise(&file, 0, None, rustix::fs::Advice::DontNeed)?;
    Ok(file)
}

/// Starts a large read and drops it. Returns how many bytes it took, if it ended at once.
fn abandon_a_read(file: &mut File) -> usize {
    file.read(&mut [0; 1000]).now_or_never().map_or(0, Result::unwrap)
}

#[apply(on_every_loop!)]
async fn paths_are_written_copied_renamed_and_removed() -> io::Result<()> {
    let (folder, path) = scratch();
    let (nested, moved) = (folder.path().join("a/b"), folder.path().join("a/b/moved"));
    fs::write(&path, b"slice").await?;
    assert_eq!(fs::read(&path).await?, b"slice");
    fs::write(&path, String::from("owned")).await?;
    assert_eq!(fs::create_dir(&nested).await.unwrap_err().kind(), ErrorKind::NotFound);
    fs::DirBuilder::new().recursive(true).create(&nested).await?;
    let copied = fs::copy(&path, nested.join("copy")).await?;
    fs::rename(&path, &moved).await?;
    assert_eq!((fs::try_exists(&path).await?, fs::metadata(&moved).await?.len()), (false, 5));
    assert_eq!(fs::read_to_string(nested.join("copy")).await?, "owned");
    assert_eq!(File::create_new(&moved).await.unwrap_err().kind(), ErrorKind::AlreadyExists);
    fs::remove_dir_all(&nested).await?;
    assert_eq!(File::open(&moved).await.unwrap_err().kind(), ErrorKind::NotFound);
    wine::skip(wine::COPY);
    assert_eq!(copied, 5);
    Ok(())
}

#[apply(on_every_loop!)]
async fn a_long_listing_loses_no_entry_to_cancels() -> io::Result<()> {
    let (folder, _) = scratch();
    (0..512).try_for_each(|number| std::fs::write(folder.path().join(number.to_string()), ""))?;
    let (mut entries, mut numbers) = (fs::read_dir(&folder).await?, Vec::<u32>::new());
    loop {
        match entries.next_entry().now_or_never().transpose()? {
            Some(Some(entry)) => {
                assert!(entry.file_type().await?.is_file());
                numbers.push(entry.file_name().to_str().unwrap().parse().unwrap());
            }
            Some(None) => break,
            None => uvio::yield_now().await,
        }
    }
    numbers.sort_unstable();
    assert!(numbers.into_iter().eq(0..512));
    Ok(())
}

#[apply(on_every_loop!)]
async fn writes_of_every_size_keep_their_order() -> io::Result<()> {
    let (bytes, mut file) = (numbered_bytes(6 << 20), File::from_std(tempfile::tempfile()?));
    let (small, large) = bytes.split_at(30_000);
    for piece in small.chunks(3) {
        let parts = [IoSlice::new(&piece[..1]), IoSlice::new(&piece[1..])];
        assert_eq!(file.write_vectored(&parts).await?, 3);
    }
    file.write_all(large).await?;
    assert_eq!(file.metadata().await?.len(), bytes.len() as u64);
    file.seek(SeekFrom::Start(0)).await?;
    let mut read = Vec::new();
    file.read_to_end(&mut read).await?;
    assert!(read == bytes);
    Ok(())
}

#[apply(on_every_loop!)]
fn the_end_of_a_run_delivers_what_a_file_holds() -> io::Result<()> {
    let ((_folder, path), bytes) = (scratch(), numbered_bytes(4 << 20));
    for keep in [false, true] {
        let _file = uvio::run(async {
            let mut file = File::create(&path).await?;
            file.write_all(&bytes).await.map(|()| keep.then_some(file))
        })?;
        assert_eq!(std::fs::metadata(&path)?.len(), bytes.len() as u64);
    }
    Ok(())
}

#[apply(on_every_loop!)]
fn closing_the_loop_does_not_stop_a_write() -> io::Result<()> {
    let ((_folder, path), bytes) = (scratch(), numbered_bytes(4 << 20));
    let event_loop = uvio::new_event_loop()?;
    event_loop
        .run_until_complete(async { File::create(&path).await?.write_all(&bytes).await })??;
    event_loop.close()?;
    while std::fs::read(&path)? != bytes {
        std::thread::sleep(ms(2));
    }
    Ok(())
}

#[apply(on_every_loop!)]
async fn a_failed_write_comes_out_of_flush_close_or_sync_once() -> io::Result<()> {
    let (_folder, path) = scratch();
    fs::write(&path, "").await?;
    let mut read_only = File::open(&path).await?;
    read_only.write_all(b"x").await?;
    assert!(read_only.flush().await.is_err());
    read_only.write_all(b"x").await?;
    assert!(read_only.sync_all().await.is_err());
    read_only.write_all(b"x").await?;
    assert_eq!(read_only.read(&mut [0]).await?, 0);
    assert!(read_only.close().await.is_err());
    read_only.flush().await
}

#[apply(on_every_loop!)]
fn a_failed_write_with_no_caller_reaches_the_exception_handler() -> io::Result<()> {
    let (_folder, path) = scratch();
    std::fs::write(&path, "")?;
    for pause in [ms(0), ms(20)] {
        let result = uvio::Runner::new().fail_fast(true).try_run(async {
            let mut read_only = File::open(&path).await.unwrap();
            read_only.write_all(b"x").await.unwrap();
            uvio::sleep(pause).await;
        });
        let error = result.unwrap_err().to_string();
        assert!(error.contains("bytes written to a file were lost"), "{error}");
    }
    Ok(())
}

#[apply(on_every_loop!)]
async fn a_cancelled_read_loses_nothing_and_moves_nothing() -> io::Result<()> {
    let bytes = numbered_bytes(5000);
    let mut file = uncached(&bytes).await?;
    let taken = abandon_a_read(&mut file);
    let mut few = [0; 10];
    file.read_exact(&mut few).await?;
    assert_eq!(few, bytes[taken..][..10]);
    assert!(file.seek(SeekFrom::Current(-9000)).await.is_err());
    assert_eq!(file.seek(SeekFrom::Current(5)).await?, taken as u64 + 15);

    let mut file = uncached(&bytes).await?;
    let taken = abandon_a_read(&mut file);
    file.write_all(b"mark").await?;
    file.seek(SeekFrom::Start(taken as u64)).await?;
    file.read_exact(&mut few).await?;
    assert_eq!(few[..4], *b"mark");

    let mut file = uncached(&bytes).await?;
    let taken = abandon_a_read(&mut file);
    file.into_std().await.read_exact(&mut few)?;
    assert_eq!(few, bytes[taken..][..10]);

    let mut file = uncached(&bytes).await?;
    abandon_a_read(&mut file);
    file.set_len(0).await?;
    assert_eq!(file.read(&mut few).await?, 0);
    Ok(())
}

#[apply(on_every_loop!)]
async fn a_cancelled_seek_has_no_effect() -> io::Result<()> {
    let mut file = File::from_std(tempfile::tempfile()?);
    file.write_all(&vec![0; 2 << 20]).await?;
    let position = file.seek(SeekFrom::Start(1)).now_or_never().unwrap_or(Ok(2 << 20))?;
    assert_eq!(file.stream_position().await?, position);
    Ok(())
}

#[apply(on_every_loop!)]
async fn settings_apply_after_the_writes_before_them() -> io::Result<()> {
    let mut file = File::from_std(tempfile::tempfile()?);
    let time = SystemTime::UNIX_EPOCH + Duration::from_secs(1_000_000_000);
    file.set_max_buf_size(3);
    assert_eq!(file.write(b"abcdef").await?, 3);
    file.set_modified(time).await?;
    assert_eq!(file.metadata().await?.modified()?, time);
    let mut clone = file.try_clone().await?;
    clone.seek(SeekFrom::Start(0)).await?;
    clone.write_all(b"ABCDEF").await?;
    clone.seek(SeekFrom::End(-6)).await?;
    assert_eq!(clone.read(&mut [0; 6]).await?, 3);
    assert!(clone.try_into_std().is_ok());
    Ok(())
}

#[apply(on_every_loop!)]
async fn reading_a_cached_file_lets_other_tasks_run() -> io::Result<()> {
    let mut file = File::from_std(tempfile::tempfile()?);
    file.write_all(b"cached").await?;
    file.flush().await?;
    let forever = async { while file.read(&mut [0; 8]).await.is_ok() {} };
    assert!(uvio::wait_for(forever, ms(5)).await.is_err());
    Ok(())
}

#[cfg(unix)]
#[apply(on_every_loop!)]
async fn a_stalled_file_makes_the_writer_wait_with_bounded_memory() -> io::Result<()> {
    let (mut reader, writer) = io::pipe()?;
    let (mut file, mut accepted) = (File::from(std::os::fd::OwnedFd::from(writer)), 0);
    let chunk = vec![0; 1 << 20];
    while let Ok(written) = uvio::wait_for(file.write(&chunk), ms(50)).await {
        accepted += written?;
        assert!(accepted <= 4 << 20);
    }
    drop(file);
    assert_eq!(io::copy(&mut reader, &mut io::sink())?, accepted as u64);
    Ok(())
}
