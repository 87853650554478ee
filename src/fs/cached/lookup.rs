//! Describing, opening and reading a local file whose path is cached.

use std::fs::{File, Metadata, OpenOptions};
use std::future::poll_fn;
use std::io::{self, Read};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::sync::Arc;

use rustix::fs::{CWD, Mode, OFlags, ResolveFlags, openat2};

use super::mounts::Inode;
use super::{CachedReads, KERNEL};
use crate::fs::unblock;
use crate::io::threaded::{DEFAULT_LIMIT, has_queued_writes};
use crate::io::traits::Fill;
use crate::scheduler::budget;
use crate::sys::buffer::Chunk;

/// Copying more takes so long that a thread adds little to the wait, and frees the loop.
const LARGEST_WHOLE_READ: u64 = 16 << 20;

pub(crate) async fn metadata(path: &Path) -> Option<io::Result<Metadata>> {
    // Older kernels tell those who watch the file that it was opened, which `stat` does not.
    if *KERNEL < (6, 10) {
        return None;
    }
    Some(find(path).await?.0.metadata())
}

/// `options` must neither create nor truncate, and have no custom flags.
pub(crate) async fn open(path: &Path, options: &OpenOptions) -> Option<File> {
    let (_, inode) = find(path).await?;
    let file = open_regular(path, inode, options.clone())?;
    rustix::io::ioctl_fionbio(&file, false).ok().map(|()| file)
}

/// A thread reads the part that is not cached.
pub(crate) async fn read(path: &Path) -> Option<io::Result<Vec<u8>>> {
    let (_, inode) = find(path).await.filter(|(_, inode)| inode.size <= LARGEST_WHOLE_READ)?;
    let (mut bytes, mut reads) = (Vec::new(), CachedReads::default());
    // One byte more, in which to find the end. A file that fills it is growing.
    bytes.try_reserve_exact(inode.size as usize + 1).ok()?;
    let mut file = open_regular(path, inode, OpenOptions::new().read(true).clone())?;
    while bytes.len() < bytes.capacity() {
        match Chunk(&mut bytes).lend_unfilled(|room| reads.read(&file, room, DEFAULT_LIMIT)) {
            Some(Ok(0)) => return Some(Ok(bytes)),
            Some(Ok(count)) => budget::charge_for_copy(count),
            Some(Err(error)) => return Some(Err(error)),
            None => break,
        }
        poll_fn(|cx| budget::spend(cx)).await;
    }
    Some(unblock(move || file.read_to_end(&mut bytes).map(|_| bytes)).await)
}

/// A handle that only names the file. Really opening a FIFO or a device would have effects.
async fn find(path: &Path) -> Option<(Arc<File>, Inode)> {
    may_answer().await.then_some(())?;
    let (flags, resolve) = (OFlags::PATH | OFlags::CLOEXEC, ResolveFlags::CACHED);
    let handle = Arc::new(File::from(openat2(CWD, path, flags, Mode::empty(), resolve).ok()?));
    Inode::of_local(&handle).await.map(|inode| (handle, inode))
}

/// Spends budget, and says whether no write is queued. Programs that forget to flush count on their
/// next operation being no quicker than those.
pub(crate) async fn may_answer() -> bool {
    poll_fn(|cx| budget::spend(cx)).await;
    !has_queued_writes()
}

/// Does not wait for a lease to be broken, nor for a FIFO that has just taken the file's place.
fn open_regular(path: &Path, found: Inode, mut options: OpenOptions) -> Option<File> {
    let file = found.is_regular.then(|| options.custom_flags(libc::O_NONBLOCK).open(path))?.ok()?;
    Inode::of(&file)?.is_same(found).then_some(file)
}
