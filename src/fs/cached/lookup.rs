//! Describing, opening and reading a local file whose path is cached.

use std::fs::{File, Metadata, OpenOptions};
use std::future::poll_fn;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::sync::Arc;

use rustix::fs::{CWD, Mode, OFlags, ResolveFlags, openat2};

use super::CachedReads;
use super::mounts::Inode;
use crate::io::threaded::{DEFAULT_LIMIT, has_queued_writes};
use crate::io::traits::Fill;
use crate::scheduler::budget;
use crate::sys::buffer::Chunk;

/// Copying more takes so long that a thread adds little to the wait, and frees the loop.
const LARGEST_WHOLE_READ: u64 = 16 << 20;

pub(crate) async fn metadata(path: &Path) -> Option<Metadata> {
    find(path).await?.0.metadata().ok()
}

pub(crate) async fn file_metadata(file: &Arc<File>) -> Option<Metadata> {
    take_turn().await?;
    Inode::of_local(file).await?;
    file.metadata().ok()
}

/// `options` must neither create nor truncate, and have no custom flags.
pub(crate) async fn open(path: &Path, options: &OpenOptions) -> Option<File> {
    let (_, inode) = find(path).await?;
    let file = open_regular(path, inode, options.clone())?;
    rustix::io::ioctl_fionbio(&file, false).ok().map(|()| file)
}

pub(crate) async fn read(path: &Path) -> Option<Vec<u8>> {
    let (_, inode) = find(path).await.filter(|(_, inode)| inode.size <= LARGEST_WHOLE_READ)?;
    let file = open_regular(path, inode, OpenOptions::new().read(true).clone())?;
    let (mut bytes, mut reads) = (Vec::new(), CachedReads::default());
    // One byte more, in which to find the end. A file that fills it is growing.
    bytes.try_reserve_exact(inode.size as usize + 1).ok()?;
    while bytes.len() < bytes.capacity() {
        let read = Chunk(&mut bytes).lend_unfilled(|room| reads.read(&file, room, DEFAULT_LIMIT));
        match read?.ok()? {
            0 => return Some(bytes),
            count => budget::charge_for_copy(count),
        }
        poll_fn(|cx| budget::spend(cx)).await;
    }
    None
}

/// A handle that only names the file. Really opening a FIFO or a device would have effects.
async fn find(path: &Path) -> Option<(Arc<File>, Inode)> {
    take_turn().await?;
    let (flags, resolve) = (OFlags::PATH | OFlags::CLOEXEC, ResolveFlags::CACHED);
    let handle = Arc::new(File::from(openat2(CWD, path, flags, Mode::empty(), resolve).ok()?));
    Inode::of_local(&handle).await.map(|inode| (handle, inode))
}

/// Programs that forget to flush count on a thread being no quicker than their queued writes.
async fn take_turn() -> Option<()> {
    poll_fn(|cx| budget::spend(cx)).await;
    (!has_queued_writes()).then_some(())
}

/// Does not wait for a lease to be broken, nor for a FIFO that has just taken the file's place.
fn open_regular(path: &Path, found: Inode, mut options: OpenOptions) -> Option<File> {
    let file = found.is_regular.then(|| options.custom_flags(libc::O_NONBLOCK).open(path))?.ok()?;
    (Inode::of(&file)? == found).then_some(file)
}
