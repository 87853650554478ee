//! An open file.

use std::fmt;
use std::fs::{self, Metadata, Permissions};
use std::future::poll_fn;
use std::io::{self, SeekFrom};
use std::path::Path;
use std::sync::Arc;
use std::task::{Context, Waker};
use std::time::SystemTime;

use super::cached::{self, CachedReads};
use super::file_io::poll_give_back;
use super::{FileTimes, OpenOptions, unblock};
use crate::io::threaded::{DEFAULT_LIMIT, Queue, ReadAhead, WriteBehind};
use crate::io::traits::impl_handle;

/// An open file, to read, write and seek through the [I/O traits](crate::io).
///
/// A write returns once it is queued, and every later operation sees it. Queued writes go on after
/// the file is dropped, and [`run`](crate::run) waits for them. One that fails discards those
/// behind it. Its error comes out of the next write, flush, close or sync; if the file is dropped
/// first, it goes to the exception handler.
///
/// ```
/// use uvio::io::AsyncWriteExt;
///
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("greeting");
/// uvio::run(async {
///     let mut file = uvio::fs::File::create(path).await?;
///     file.write_all(b"hello").await?;
///     file.flush().await
/// })?;
/// # std::io::Result::Ok(())
/// ```
///
/// # Cancel safety
///
/// A cancelled read keeps its bytes for the next one, and leaves the position where it was.
pub struct File {
    pub(super) std: Arc<fs::File>,
    pub(super) reads: ReadAhead,
    pub(super) cached: CachedReads,
    /// Whether it is known to be on a local disk, so that describing it asks nobody.
    pub(super) is_local: bool,
    pub(super) writes: WriteBehind<Arc<fs::File>>,
    pub(super) limit: usize,
    /// A seek that tokio's `start_seek` has asked for.
    pub(super) started_seek: Option<SeekFrom>,
    /// Where the last such seek ended.
    pub(super) last_position: u64,
}

impl File {
    /// Opens a file for reading.
    ///
    /// # Errors
    ///
    /// Those of [`fs::File::open`].
    pub async fn open(path: impl AsRef<Path>) -> io::Result<Self> {
        Self::options().read(true).open(path).await
    }

    /// Opens a file for writing, emptying it or creating it.
    ///
    /// # Errors
    ///
    /// Those of [`fs::File::create`].
    pub async fn create(path: impl AsRef<Path>) -> io::Result<Self> {
        Self::options().write(true).create(true).truncate(true).open(path).await
    }

    /// Creates a file for reading and writing.
    ///
    /// # Errors
    ///
    /// Those of [`fs::File::create_new`], such as that it exists.
    pub async fn create_new<P: AsRef<Path>>(path: P) -> io::Result<Self> {
        Self::options().read(true).write(true).create_new(true).open(path).await
    }

    /// The same as [`OpenOptions::new`].
    #[must_use]
    pub fn options() -> OpenOptions {
        OpenOptions::new()
    }

    /// Takes over a file of std. It needs no running loop.
    pub fn from_std(std: fs::File) -> Self {
        Self {
            std: Arc::new(std),
            reads: ReadAhead::new(),
            cached: CachedReads::default(),
            is_local: false,
            writes: Queue::new("a file").handle(),
            limit: DEFAULT_LIMIT,
            started_seek: None,
            last_position: 0,
        }
    }

    /// Waits until the contents and the metadata are on the disk.
    ///
    /// # Errors
    ///
    /// That of an earlier write, and those of [`fs::File::sync_all`].
    pub async fn sync_all(&self) -> io::Result<()> {
        self.sync(fs::File::sync_all).await
    }

    /// Like [`sync_all`](Self::sync_all), but may leave out metadata that reading does not need.
    ///
    /// # Errors
    ///
    /// That of an earlier write, and those of [`fs::File::sync_data`].
    pub async fn sync_data(&self) -> io::Result<()> {
        self.sync(fs::File::sync_data).await
    }

    /// Cuts the file, or pads it with zeroes, to `size` bytes. The position stays.
    ///
    /// # Errors
    ///
    /// Those of [`fs::File::set_len`].
    pub async fn set_len(&self, size: u64) -> io::Result<()> {
        self.give_back().await;
        self.after_writes(move |std| std.set_len(size)).await
    }

    /// Describes the file.
    ///
    /// # Errors
    ///
    /// Those of [`fs::File::metadata`].
    pub async fn metadata(&self) -> io::Result<Metadata> {
        if self.is_local && cached::may_answer().await {
            return self.std.metadata();
        }
        self.after_writes(fs::File::metadata).await
    }

    /// Another handle to the same open file. The two share one position.
    ///
    /// # Errors
    ///
    /// Those of [`fs::File::try_clone`].
    pub async fn try_clone(&self) -> io::Result<Self> {
        self.give_back().await;
        let std = self.after_writes(fs::File::try_clone).await?;
        Ok(Self { limit: self.limit, ..Self::from_std(std) })
    }

    /// Waits for what is under way, and returns the file of std. Flush first to hear of a failed
    /// write here and not in the exception handler.
    pub async fn into_std(mut self) -> fs::File {
        poll_fn(|cx| self.poll_settle(cx)).await;
        loop {
            match self.try_into_std() {
                Ok(std) => return std,
                // An operation that was cancelled is still running, with nothing to wait on.
                Err(file) => self = file,
            }
            let _ = crate::thread::detached(|| std::thread::sleep(RETRY_PAUSE)).await;
        }
    }

    /// Like [`into_std`](Self::into_std), without waiting.
    ///
    /// # Errors
    ///
    /// Returns the file if an operation is under way.
    #[allow(clippy::result_large_err, reason = "the signature is tokio's")]
    pub fn try_into_std(mut self) -> Result<fs::File, Self> {
        if self.poll_settle(&Context::from_waker(Waker::noop())).is_pending() {
            return Err(self);
        }
        Arc::try_unwrap(self.std).map_err(|std| Self { std, ..self })
    }

    /// Changes the file's permissions.
    ///
    /// # Errors
    ///
    /// Those of [`fs::File::set_permissions`].
    pub async fn set_permissions(&self, perm: Permissions) -> io::Result<()> {
        self.after_writes(|std| std.set_permissions(perm)).await
    }

    /// Changes the file's timestamps.
    ///
    /// # Errors
    ///
    /// Those of [`fs::File::set_times`].
    pub async fn set_times(&self, times: FileTimes) -> io::Result<()> {
        self.after_writes(move |std| std.set_times(times.0)).await
    }

    /// Changes when the file was last written.
    ///
    /// # Errors
    ///
    /// Those of [`fs::File::set_times`].
    pub async fn set_modified(&self, time: SystemTime) -> io::Result<()> {
        self.set_times(FileTimes::new().set_modified(time)).await
    }

    /// Sets the most bytes that one read or write moves. The default is 2 MiB.
    ///
    /// # Panics
    ///
    /// If it is zero.
    #[track_caller]
    pub fn set_max_buf_size(&mut self, max_buf_size: usize) {
        assert!(max_buf_size > 0, "`max_buf_size` must be greater than 0");
        self.limit = max_buf_size;
    }

    /// The most bytes that one read or write moves.
    pub fn max_buf_size(&self) -> usize {
        self.limit
    }

    async fn sync(&self, sync: fn(&fs::File) -> io::Result<()>) -> io::Result<()> {
        let mut writes = self.writes.clone();
        poll_fn(|cx| writes.poll_flush(cx)).await?;
        self.after_writes(sync).await
    }

    /// Several tasks may be in these at once, so each waits on a clone of its own.
    async fn after_writes<T: Send + 'static>(
        &self,
        job: impl FnOnce(&fs::File) -> io::Result<T> + Send + 'static,
    ) -> io::Result<T> {
        let (writes, std) = (self.writes.clone(), self.std.clone());
        poll_fn(|cx| writes.poll_idle(cx)).await;
        unblock(move || job(&std)).await
    }

    async fn give_back(&self) {
        let reads = self.reads.clone();
        poll_fn(|cx| poll_give_back(cx, &reads, &self.std)).await;
    }
}

const RETRY_PAUSE: std::time::Duration = std::time::Duration::from_millis(1);

impl From<fs::File> for File {
    fn from(std: fs::File) -> Self {
        Self::from_std(std)
    }
}

#[cfg(unix)]
impl From<std::os::fd::OwnedFd> for File {
    fn from(fd: std::os::fd::OwnedFd) -> Self {
        Self::from_std(fd.into())
    }
}

#[cfg(windows)]
impl From<std::os::windows::io::OwnedHandle> for File {
    fn from(handle: std::os::windows::io::OwnedHandle) -> Self {
        Self::from_std(handle.into())
    }
}

impl_handle!(File, |file| &*file.std);

impl fmt::Debug for File {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // The facade re-exports this type under tokio's name, and tokio's tests read it here.
        let name = if cfg!(feature = "tokio") { "tokio::fs::File" } else { "File" };
        f.debug_struct(name).field("std", &self.std).finish()
    }
}
