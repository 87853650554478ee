//! Listing and making directories.

use std::collections::VecDeque;
use std::ffi::OsString;
use std::fs::{self, FileType, Metadata};
use std::future::poll_fn;
use std::io;
use std::path::{Path, PathBuf};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use super::unblock;
use crate::RemoteTask;
use crate::scheduler::budget;

/// How many entries one trip to another thread brings back.
const ENTRIES_PER_JOB: usize = 256;

/// Lists a directory, in no set order and without `.` and `..`.
///
/// ```
/// uvio::run(async {
///     let mut entries = uvio::fs::read_dir(".").await?;
///     while let Some(entry) = entries.next_entry().await? {
///         println!("{}", entry.path().display());
///     }
///     std::io::Result::Ok(())
/// })?;
/// # std::io::Result::Ok(())
/// ```
///
/// # Errors
///
/// Those of [`fs::read_dir`].
pub async fn read_dir(path: impl AsRef<Path>) -> io::Result<ReadDir> {
    let path = path.as_ref().to_owned();
    let page = unblock(move || fs::read_dir(path).map(Page::read)).await?;
    Ok(ReadDir { page, next: None })
}

/// The entries of a directory, from [`read_dir`].
#[derive(Debug)]
#[must_use = "a listing does nothing until it is asked for entries"]
pub struct ReadDir {
    page: Page,
    next: Option<RemoteTask<Page>>,
}

#[derive(Debug)]
struct Page {
    entries: VecDeque<io::Result<DirEntry>>,
    rest: Option<fs::ReadDir>,
}

impl Page {
    fn read(mut listing: fs::ReadDir) -> Self {
        let entries = listing.by_ref().take(ENTRIES_PER_JOB);
        let entries: VecDeque<_> = entries.map(|entry| entry.map(DirEntry::new)).collect();
        Self { rest: (entries.len() == ENTRIES_PER_JOB).then_some(listing), entries }
    }
}

impl ReadDir {
    /// The next entry, or `None` after the last. Cancelling it loses no entry.
    ///
    /// # Errors
    ///
    /// The system failed to read the directory.
    pub async fn next_entry(&mut self) -> io::Result<Option<DirEntry>> {
        poll_fn(|cx| self.poll_next_entry(cx)).await
    }

    /// The polling form of [`next_entry`](Self::next_entry).
    pub fn poll_next_entry(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<Option<DirEntry>>> {
        ready!(budget::spend(cx));
        if let Some(rest) = self.page.rest.take_if(|_| self.page.entries.is_empty()) {
            self.next = Some(crate::to_thread(|| Page::read(rest)));
        }
        if let Some(next) = &mut self.next {
            let page = ready!(Pin::new(next).poll(cx));
            self.next = None;
            self.page = page?;
        }
        Poll::Ready(self.page.entries.pop_front().transpose())
    }
}

/// One name in a directory.
#[derive(Debug)]
pub struct DirEntry {
    std: Arc<fs::DirEntry>,
    /// Most file systems give this with the name.
    file_type: Option<FileType>,
}

impl DirEntry {
    fn new(std: fs::DirEntry) -> Self {
        Self { file_type: std.file_type().ok(), std: Arc::new(std) }
    }

    /// The directory's path, joined with the entry's name.
    pub fn path(&self) -> PathBuf {
        self.std.path()
    }

    /// The entry's name alone.
    pub fn file_name(&self) -> OsString {
        self.std.file_name()
    }

    /// The entry's inode number.
    #[cfg(unix)]
    pub fn ino(&self) -> u64 {
        std::os::unix::fs::DirEntryExt::ino(&*self.std)
    }

    /// Describes the entry itself, even if it is a symbolic link.
    ///
    /// # Errors
    ///
    /// Those of [`fs::DirEntry::metadata`].
    pub async fn metadata(&self) -> io::Result<Metadata> {
        let std = self.std.clone();
        unblock(move || std.metadata()).await
    }

    /// Whether the entry is a file, a directory or a symbolic link.
    ///
    /// # Errors
    ///
    /// Those of [`metadata`](Self::metadata), if the listing did not say.
    pub async fn file_type(&self) -> io::Result<FileType> {
        match self.file_type {
            Some(file_type) => Ok(file_type),
            None => Ok(self.metadata().await?.file_type()),
        }
    }
}

/// How to make directories.
///
/// ```
/// # let folder = tempfile::tempdir()?;
/// uvio::run(uvio::fs::DirBuilder::new().recursive(true).create(folder.path().join("a/b")))?;
/// # std::io::Result::Ok(())
/// ```
#[derive(Debug, Default)]
pub struct DirBuilder {
    recursive: bool,
    #[cfg(unix)]
    mode: Option<u32>,
}

impl DirBuilder {
    /// A builder that does what [`create_dir`](super::create_dir) does.
    pub fn new() -> Self {
        Self::default()
    }

    /// Also makes missing parents, and accepts a directory that exists.
    pub fn recursive(&mut self, recursive: bool) -> &mut Self {
        self.recursive = recursive;
        self
    }

    /// The permission bits of new directories, before the umask. The default is `0o777`.
    #[cfg(unix)]
    pub fn mode(&mut self, mode: u32) -> &mut Self {
        self.mode = Some(mode);
        self
    }

    /// Makes the directory at `path`.
    ///
    /// # Errors
    ///
    /// Those of [`fs::DirBuilder::create`].
    pub async fn create(&self, path: impl AsRef<Path>) -> io::Result<()> {
        let (mut builder, path) = (fs::DirBuilder::new(), path.as_ref().to_owned());
        builder.recursive(self.recursive);
        #[cfg(unix)]
        if let Some(mode) = self.mode {
            std::os::unix::fs::DirBuilderExt::mode(&mut builder, mode);
        }
        unblock(move || builder.create(path)).await
    }
}
